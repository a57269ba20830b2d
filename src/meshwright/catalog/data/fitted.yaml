version: 1
sources: {fit: '`meshwright fit`, on 479 measured runs'}
software:
  megatron-core:
    matmul_efficiency: {value: 0.966, source: fit}
    narrow_efficiency: {value: 0.967, source: fit}
    expert_efficiency: {value: 0.916, source: fit}
    attention_efficiency: {value: 0.908, source: fit}
    memory_efficiency: {value: 0.851, source: fit}
    collective_efficiency: {value: 0.875, source: fit}
    dispatch_efficiency: {value: 0.75, source: fit}
    launch: {value: 87.1 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 303 us, source: fit}
    overlap_slowdown: {value: 0.275, source: fit}
    pass_overlap_slowdown: {value: 0.195, source: fit}
    step_overhead: {value: 41.1 ms, source: fit}
    error: {value: 0.125, source: fit}
    expert_error: {value: 0.345, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2025:
    matmul_efficiency: {value: 0.965, source: fit}
    narrow_efficiency: {value: 0.961, source: fit}
    expert_efficiency: {value: 0.914, source: fit}
    attention_efficiency: {value: 0.916, source: fit}
    memory_efficiency: {value: 0.854, source: fit}
    collective_efficiency: {value: 0.858, source: fit}
    dispatch_efficiency: {value: 0.811, source: fit}
    launch: {value: 112 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 211 us, source: fit}
    overlap_slowdown: {value: 0.257, source: fit}
    pass_overlap_slowdown: {value: 0.273, source: fit}
    step_overhead: {value: 44.2 ms, source: fit}
    error: {value: 0.125, source: fit}
    expert_error: {value: 0.345, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2024:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.966, source: fit}
    expert_efficiency: {value: 0.894, source: fit}
    attention_efficiency: {value: 0.928, source: fit}
    memory_efficiency: {value: 0.854, source: fit}
    collective_efficiency: {value: 0.879, source: fit}
    dispatch_efficiency: {value: 0.776, source: fit}
    launch: {value: 98.5 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 257 us, source: fit}
    overlap_slowdown: {value: 0.314, source: fit}
    pass_overlap_slowdown: {value: 0.196, source: fit}
    step_overhead: {value: 47.3 ms, source: fit}
    error: {value: 0.125, source: fit}
    expert_error: {value: 0.345, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-2022:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.823, source: fit}
    memory_efficiency: {value: 0.826, source: fit}
    collective_efficiency: {value: 0.877, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 89.8 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.255, source: fit}
    pass_overlap_slowdown: {value: 0.245, source: fit}
    step_overhead: {value: 27.3 ms, source: fit}
    error: {value: 0.0662, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 2240, source: fit}
  megatron-2021:
    matmul_efficiency: {value: 0.956, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.823, source: fit}
    memory_efficiency: {value: 0.695, source: fit}
    collective_efficiency: {value: 0.892, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 89.9 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.255, source: fit}
    pass_overlap_slowdown: {value: 0.28, source: fit}
    step_overhead: {value: 26.3 ms, source: fit}
    error: {value: 0.0621, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 3072, source: fit}
  megatron-deepspeed:
    matmul_efficiency: {value: 0.961, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.823, source: fit}
    memory_efficiency: {value: 0.715, source: fit}
    collective_efficiency: {value: 0.81, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 102 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.255, source: fit}
    pass_overlap_slowdown: {value: 0.28, source: fit}
    step_overhead: {value: 28.2 ms, source: fit}
    error: {value: 0.211, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 512, source: fit}
  torchtitan:
    matmul_efficiency: {value: 0.954, source: fit}
    narrow_efficiency: {value: 0.932, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.681, source: fit}
    memory_efficiency: {value: 0.787, source: fit}
    collective_efficiency: {value: 0.555, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.247, source: fit}
    pass_overlap_slowdown: {value: 0.484, source: fit}
    step_overhead: {value: 23.7 ms, source: fit}
    error: {value: 0.168, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [h100-96gb-500w, h200]
      source: fit
    measured_gpus: {value: 512, source: fit}
  fsdp:
    matmul_efficiency: {value: 0.897, source: fit}
    narrow_efficiency: {value: 0.936, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.525, source: fit}
    memory_efficiency: {value: 0.664, source: fit}
    collective_efficiency: {value: 0.814, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 89.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.386, source: fit}
    pass_overlap_slowdown: {value: 0.28, source: fit}
    step_overhead: {value: 33.9 ms, source: fit}
    error: {value: 0.086, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [a100-40gb, a100-80gb, h100]
      source: fit
    measured_gpus: {value: 512, source: fit}
  nanotron:
    matmul_efficiency: {value: 0.953, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.764, source: fit}
    memory_efficiency: {value: 0.702, source: fit}
    collective_efficiency: {value: 0.702, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    launch: {value: 96.8 us, source: fit}
    peer_launch: {value: 304 us, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.255, source: fit}
    pass_overlap_slowdown: {value: 0.28, source: fit}
    step_overhead: {value: 30.7 ms, source: fit}
    error: {value: 0.293, source: fit}
    expert_error: {value: 0.309, source: fit}
    measured_on:
      value: [h100]
      source: fit
    measured_gpus: {value: 128, source: fit}
  maxtext:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.935, source: fit}
    expert_efficiency: {value: 0.489, source: fit}
    attention_efficiency: {value: 0.947, source: fit}
    memory_efficiency: {value: 0.76, source: fit}
    collective_efficiency: {value: 0.857, source: fit}
    dispatch_efficiency: {value: 0.783, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.236, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 23.8 ms, source: fit}
    error: {value: 0.189, source: fit}
    expert_error: {value: 0.225, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2025:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.935, source: fit}
    expert_efficiency: {value: 0.787, source: fit}
    attention_efficiency: {value: 0.928, source: fit}
    memory_efficiency: {value: 0.768, source: fit}
    collective_efficiency: {value: 0.855, source: fit}
    dispatch_efficiency: {value: 0.81, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.245, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 24 ms, source: fit}
    error: {value: 0.189, source: fit}
    expert_error: {value: 0.225, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2024:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.933, source: fit}
    expert_efficiency: {value: 0.697, source: fit}
    attention_efficiency: {value: 0.928, source: fit}
    memory_efficiency: {value: 0.783, source: fit}
    collective_efficiency: {value: 0.855, source: fit}
    dispatch_efficiency: {value: 0.783, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.217, source: fit}
    pass_overlap_slowdown: {value: 0.233, source: fit}
    step_overhead: {value: 23.8 ms, source: fit}
    error: {value: 0.189, source: fit}
    expert_error: {value: 0.225, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2023:
    matmul_efficiency: {value: 0.971, source: fit}
    narrow_efficiency: {value: 0.935, source: fit}
    expert_efficiency: {value: 0.697, source: fit}
    attention_efficiency: {value: 0.926, source: fit}
    memory_efficiency: {value: 0.782, source: fit}
    collective_efficiency: {value: 0.862, source: fit}
    dispatch_efficiency: {value: 0.783, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.224, source: fit}
    pass_overlap_slowdown: {value: 0.21, source: fit}
    step_overhead: {value: 24 ms, source: fit}
    error: {value: 0.189, source: fit}
    expert_error: {value: 0.225, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  other:
    matmul_efficiency: {value: 0.955, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.824, source: fit}
    attention_efficiency: {value: 0.817, source: fit}
    memory_efficiency: {value: 0.748, source: fit}
    collective_efficiency: {value: 0.799, source: fit}
    dispatch_efficiency: {value: 0.757, source: fit}
    launch: {value: 89.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_stall: {value: 271 us, source: fit}
    overlap_slowdown: {value: 0.259, source: fit}
    pass_overlap_slowdown: {value: 0.286, source: fit}
    step_overhead: {value: 26.3 ms, source: fit}
    error: {value: 0.102, source: fit}
    expert_error: {value: 0.199, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
accelerators:
  a100-80gb:
    sustained_bf16: {value: 0.964, source: fit}
    sustained_fp8: {value: 0.906, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.916, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00521, source: fit}
    transfer_error: {value: 0.344, source: fit}
  a100-40gb:
    sustained_bf16: {value: 0.948, source: fit}
    sustained_fp8: {value: 0.906, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.909, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00526, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100:
    sustained_bf16: {value: 0.88, source: fit}
    sustained_fp8: {value: 0.943, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.912, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00553, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100-96gb-500w:
    sustained_bf16: {value: 0.89, source: fit}
    sustained_fp8: {value: 0.915, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.879, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00553, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h800:
    sustained_bf16: {value: 0.891, source: fit}
    sustained_fp8: {value: 0.927, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.9, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00551, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h200:
    sustained_bf16: {value: 0.892, source: fit}
    sustained_fp8: {value: 0.933, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.91, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00551, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gh200:
    sustained_bf16: {value: 0.891, source: fit}
    sustained_fp8: {value: 0.927, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.9, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00551, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b200:
    sustained_bf16: {value: 0.694, source: fit}
    sustained_fp8: {value: 0.893, source: fit}
    sustained_fp4: {value: 0.784, source: fit}
    sustained_attention: {value: 0.679, source: fit}
    block_scaling: {value: 0.933, source: fit}
    speed_spread: {value: 0.00536, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb200:
    sustained_bf16: {value: 0.771, source: fit}
    sustained_fp8: {value: 0.819, source: fit}
    sustained_fp4: {value: 0.78, source: fit}
    sustained_attention: {value: 0.701, source: fit}
    block_scaling: {value: 0.933, source: fit}
    speed_spread: {value: 0.00538, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b300:
    sustained_bf16: {value: 0.807, source: fit}
    sustained_fp8: {value: 0.897, source: fit}
    sustained_fp4: {value: 0.784, source: fit}
    sustained_attention: {value: 0.734, source: fit}
    block_scaling: {value: 0.933, source: fit}
    speed_spread: {value: 0.00535, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb300:
    sustained_bf16: {value: 0.825, source: fit}
    sustained_fp8: {value: 0.938, source: fit}
    sustained_fp4: {value: 0.768, source: fit}
    sustained_attention: {value: 0.782, source: fit}
    block_scaling: {value: 0.933, source: fit}
    speed_spread: {value: 0.00531, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5e:
    sustained_bf16: {value: 0.951, source: fit}
    sustained_fp8: {value: 0.906, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.897, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00532, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5p:
    sustained_bf16: {value: 0.926, source: fit}
    sustained_fp8: {value: 0.906, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.882, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00538, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v6e:
    sustained_bf16: {value: 0.884, source: fit}
    sustained_fp8: {value: 0.906, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.904, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00544, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v7x:
    sustained_bf16: {value: 0.943, source: fit}
    sustained_fp8: {value: 0.903, source: fit}
    sustained_fp4: {value: 0.804, source: fit}
    sustained_attention: {value: 0.961, source: fit}
    block_scaling: {value: 0.932, source: fit}
    speed_spread: {value: 0.00528, source: fit}
    transfer_error: {value: 0.344, source: fit}
