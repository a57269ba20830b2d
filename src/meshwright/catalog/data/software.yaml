version: 1
software:
  megatron-core:
    features:
      value: [fused-attention, fused-loss, fused-accumulation, sequence-parallel, tp-overlap, dp-overlap, pp-overlap]
      assumption: the settings of NVIDIA's tuned recipes
    launcher: {value: megatron, source: Megatron-LM d98e8a64}
    selective: {value: attention, source: Megatron-LM d98e8a64}
    vocabulary_multiple: {value: 128, source: "Megatron-LM d98e8a64, training/vocab_utils.py"}
    matmul_efficiency: {value: 0.87, assumption: clocks fall under sustained load}
    attention_efficiency: {value: 0.8, assumption: below the best kernel on the best shape}
    memory_efficiency: {value: 0.7, assumption: typical of element-wise kernels}
    launch: {value: 30 us, assumption: Python and dispatch for one operation}
    overlap_slowdown: {value: 0.15, assumption: communication kernels take some multiprocessors}
    step_overhead: {value: 10 ms, assumption: "logging, loading and the gradient norm"}
