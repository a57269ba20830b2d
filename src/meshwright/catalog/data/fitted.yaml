version: 1
sources: {fit: '`meshwright fit`, on 479 measured runs'}
software:
  megatron-core:
    matmul_efficiency: {value: 0.964, source: fit}
    narrow_efficiency: {value: 0.966, source: fit}
    expert_efficiency: {value: 0.908, source: fit}
    attention_efficiency: {value: 0.902, source: fit}
    memory_efficiency: {value: 0.855, source: fit}
    collective_efficiency: {value: 0.906, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 95.5 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 752 us, source: fit}
    routing_stall: {value: 234 us, source: fit}
    overlap_slowdown: {value: 0.276, source: fit}
    pass_overlap_slowdown: {value: 0.191, source: fit}
    step_overhead: {value: 30.6 ms, source: fit}
    error: {value: 0.115, source: fit}
    expert_error: {value: 0.297, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2025:
    matmul_efficiency: {value: 0.964, source: fit}
    narrow_efficiency: {value: 0.955, source: fit}
    expert_efficiency: {value: 0.914, source: fit}
    attention_efficiency: {value: 0.909, source: fit}
    memory_efficiency: {value: 0.856, source: fit}
    collective_efficiency: {value: 0.893, source: fit}
    dispatch_efficiency: {value: 0.819, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 110 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 656 us, source: fit}
    routing_stall: {value: 180 us, source: fit}
    overlap_slowdown: {value: 0.266, source: fit}
    pass_overlap_slowdown: {value: 0.313, source: fit}
    step_overhead: {value: 32.5 ms, source: fit}
    error: {value: 0.115, source: fit}
    expert_error: {value: 0.297, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2024:
    matmul_efficiency: {value: 0.965, source: fit}
    narrow_efficiency: {value: 0.965, source: fit}
    expert_efficiency: {value: 0.896, source: fit}
    attention_efficiency: {value: 0.919, source: fit}
    memory_efficiency: {value: 0.856, source: fit}
    collective_efficiency: {value: 0.913, source: fit}
    dispatch_efficiency: {value: 0.803, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 115 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 682 us, source: fit}
    routing_stall: {value: 197 us, source: fit}
    overlap_slowdown: {value: 0.312, source: fit}
    pass_overlap_slowdown: {value: 0.192, source: fit}
    step_overhead: {value: 32.9 ms, source: fit}
    error: {value: 0.115, source: fit}
    expert_error: {value: 0.297, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-2022:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.805, source: fit}
    memory_efficiency: {value: 0.823, source: fit}
    collective_efficiency: {value: 0.898, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.613, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.258, source: fit}
    pass_overlap_slowdown: {value: 0.24, source: fit}
    step_overhead: {value: 25.5 ms, source: fit}
    error: {value: 0.0592, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 2240, source: fit}
  megatron-2021:
    matmul_efficiency: {value: 0.953, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.805, source: fit}
    memory_efficiency: {value: 0.711, source: fit}
    collective_efficiency: {value: 0.911, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.761, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.258, source: fit}
    pass_overlap_slowdown: {value: 0.277, source: fit}
    step_overhead: {value: 23.4 ms, source: fit}
    error: {value: 0.065, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 3072, source: fit}
  megatron-deepspeed:
    matmul_efficiency: {value: 0.961, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.805, source: fit}
    memory_efficiency: {value: 0.757, source: fit}
    collective_efficiency: {value: 0.84, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.576, source: fit}
    launch: {value: 89.3 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.258, source: fit}
    pass_overlap_slowdown: {value: 0.277, source: fit}
    step_overhead: {value: 25.1 ms, source: fit}
    error: {value: 0.191, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 512, source: fit}
  torchtitan:
    matmul_efficiency: {value: 0.954, source: fit}
    narrow_efficiency: {value: 0.932, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.68, source: fit}
    memory_efficiency: {value: 0.798, source: fit}
    collective_efficiency: {value: 0.708, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.247, source: fit}
    pass_overlap_slowdown: {value: 0.47, source: fit}
    step_overhead: {value: 20.8 ms, source: fit}
    error: {value: 0.154, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [h100-96gb-500w, h200]
      source: fit
    measured_gpus: {value: 512, source: fit}
  fsdp:
    matmul_efficiency: {value: 0.89, source: fit}
    narrow_efficiency: {value: 0.937, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.527, source: fit}
    memory_efficiency: {value: 0.681, source: fit}
    collective_efficiency: {value: 0.855, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.394, source: fit}
    pass_overlap_slowdown: {value: 0.277, source: fit}
    step_overhead: {value: 35.9 ms, source: fit}
    error: {value: 0.0861, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [a100-40gb, a100-80gb, h100]
      source: fit
    measured_gpus: {value: 512, source: fit}
  nanotron:
    matmul_efficiency: {value: 0.952, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.825, source: fit}
    attention_efficiency: {value: 0.742, source: fit}
    memory_efficiency: {value: 0.731, source: fit}
    collective_efficiency: {value: 0.786, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.525, source: fit}
    launch: {value: 95.8 us, source: fit}
    peer_launch: {value: 314 us, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.258, source: fit}
    pass_overlap_slowdown: {value: 0.277, source: fit}
    step_overhead: {value: 26.3 ms, source: fit}
    error: {value: 0.284, source: fit}
    expert_error: {value: 0.272, source: fit}
    measured_on:
      value: [h100]
      source: fit
    measured_gpus: {value: 128, source: fit}
  maxtext:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.937, source: fit}
    expert_efficiency: {value: 0.504, source: fit}
    attention_efficiency: {value: 0.889, source: fit}
    memory_efficiency: {value: 0.78, source: fit}
    collective_efficiency: {value: 0.878, source: fit}
    dispatch_efficiency: {value: 0.791, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.241, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 21.5 ms, source: fit}
    error: {value: 0.16, source: fit}
    expert_error: {value: 0.21, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2025:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.936, source: fit}
    expert_efficiency: {value: 0.782, source: fit}
    attention_efficiency: {value: 0.889, source: fit}
    memory_efficiency: {value: 0.789, source: fit}
    collective_efficiency: {value: 0.878, source: fit}
    dispatch_efficiency: {value: 0.815, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.252, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 21.6 ms, source: fit}
    error: {value: 0.16, source: fit}
    expert_error: {value: 0.21, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2024:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.934, source: fit}
    expert_efficiency: {value: 0.703, source: fit}
    attention_efficiency: {value: 0.886, source: fit}
    memory_efficiency: {value: 0.8, source: fit}
    collective_efficiency: {value: 0.878, source: fit}
    dispatch_efficiency: {value: 0.791, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.222, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 21.5 ms, source: fit}
    error: {value: 0.16, source: fit}
    expert_error: {value: 0.21, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2023:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.936, source: fit}
    expert_efficiency: {value: 0.703, source: fit}
    attention_efficiency: {value: 0.881, source: fit}
    memory_efficiency: {value: 0.799, source: fit}
    collective_efficiency: {value: 0.883, source: fit}
    dispatch_efficiency: {value: 0.791, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 236 us, source: fit}
    overlap_slowdown: {value: 0.228, source: fit}
    pass_overlap_slowdown: {value: 0.211, source: fit}
    step_overhead: {value: 21.6 ms, source: fit}
    error: {value: 0.16, source: fit}
    expert_error: {value: 0.21, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  other:
    matmul_efficiency: {value: 0.954, source: fit}
    narrow_efficiency: {value: 0.94, source: fit}
    expert_efficiency: {value: 0.833, source: fit}
    attention_efficiency: {value: 0.803, source: fit}
    memory_efficiency: {value: 0.767, source: fit}
    collective_efficiency: {value: 0.844, source: fit}
    dispatch_efficiency: {value: 0.787, source: fit}
    gradient_efficiency: {value: 0.616, source: fit}
    launch: {value: 84.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 769 us, source: fit}
    routing_stall: {value: 234 us, source: fit}
    overlap_slowdown: {value: 0.262, source: fit}
    pass_overlap_slowdown: {value: 0.267, source: fit}
    step_overhead: {value: 23.6 ms, source: fit}
    error: {value: 0.0958, source: fit}
    expert_error: {value: 0.197, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
accelerators:
  a100-80gb:
    sustained_bf16: {value: 0.968, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.914, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00542, source: fit}
    transfer_error: {value: 0.345, source: fit}
  a100-40gb:
    sustained_bf16: {value: 0.952, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.906, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00548, source: fit}
    transfer_error: {value: 0.345, source: fit}
  h100:
    sustained_bf16: {value: 0.884, source: fit}
    sustained_fp8: {value: 0.934, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.908, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00588, source: fit}
    transfer_error: {value: 0.345, source: fit}
  h100-96gb-500w:
    sustained_bf16: {value: 0.894, source: fit}
    sustained_fp8: {value: 0.905, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.877, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00587, source: fit}
    transfer_error: {value: 0.345, source: fit}
  h800:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.92, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.898, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00585, source: fit}
    transfer_error: {value: 0.345, source: fit}
  h200:
    sustained_bf16: {value: 0.896, source: fit}
    sustained_fp8: {value: 0.927, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.907, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00584, source: fit}
    transfer_error: {value: 0.345, source: fit}
  gh200:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.92, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.898, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00585, source: fit}
    transfer_error: {value: 0.345, source: fit}
  b200:
    sustained_bf16: {value: 0.686, source: fit}
    sustained_fp8: {value: 0.867, source: fit}
    sustained_fp4: {value: 0.792, source: fit}
    sustained_attention: {value: 0.699, source: fit}
    block_scaling: {value: 0.935, source: fit}
    speed_spread: {value: 0.00567, source: fit}
    transfer_error: {value: 0.345, source: fit}
  gb200:
    sustained_bf16: {value: 0.778, source: fit}
    sustained_fp8: {value: 0.826, source: fit}
    sustained_fp4: {value: 0.79, source: fit}
    sustained_attention: {value: 0.71, source: fit}
    block_scaling: {value: 0.935, source: fit}
    speed_spread: {value: 0.00566, source: fit}
    transfer_error: {value: 0.345, source: fit}
  b300:
    sustained_bf16: {value: 0.792, source: fit}
    sustained_fp8: {value: 0.889, source: fit}
    sustained_fp4: {value: 0.792, source: fit}
    sustained_attention: {value: 0.743, source: fit}
    block_scaling: {value: 0.935, source: fit}
    speed_spread: {value: 0.00564, source: fit}
    transfer_error: {value: 0.345, source: fit}
  gb300:
    sustained_bf16: {value: 0.827, source: fit}
    sustained_fp8: {value: 0.939, source: fit}
    sustained_fp4: {value: 0.777, source: fit}
    sustained_attention: {value: 0.792, source: fit}
    block_scaling: {value: 0.935, source: fit}
    speed_spread: {value: 0.00558, source: fit}
    transfer_error: {value: 0.345, source: fit}
  tpu-v5e:
    sustained_bf16: {value: 0.953, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.893, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00558, source: fit}
    transfer_error: {value: 0.345, source: fit}
  tpu-v5p:
    sustained_bf16: {value: 0.927, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.872, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00566, source: fit}
    transfer_error: {value: 0.345, source: fit}
  tpu-v6e:
    sustained_bf16: {value: 0.886, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.909, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00573, source: fit}
    transfer_error: {value: 0.345, source: fit}
  tpu-v7x:
    sustained_bf16: {value: 0.936, source: fit}
    sustained_fp8: {value: 0.908, source: fit}
    sustained_fp4: {value: 0.809, source: fit}
    sustained_attention: {value: 0.91, source: fit}
    block_scaling: {value: 0.934, source: fit}
    speed_spread: {value: 0.00564, source: fit}
    transfer_error: {value: 0.345, source: fit}
