version: 1
sources: {fit: '`meshwright fit`, on 310 measured runs'}
software:
  megatron-core:
    matmul_efficiency: {value: 0.974, source: fit}
    narrow_efficiency: {value: 0.97, source: fit}
    expert_efficiency: {value: 0.933, source: fit}
    attention_efficiency: {value: 0.906, source: fit}
    memory_efficiency: {value: 0.822, source: fit}
    collective_efficiency: {value: 0.917, source: fit}
    dispatch_efficiency: {value: 0.759, source: fit}
    gradient_efficiency: {value: 0.54, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 3.92 us, source: fit}
    send_overhead: {value: 374 us, source: fit}
    launch: {value: 87.5 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.18 ms, source: fit}
    routing_stall: {value: 248 us, source: fit}
    overlap_slowdown: {value: 0.149, source: fit}
    pass_overlap_slowdown: {value: 0.172, source: fit}
    step_overhead: {value: 43.3 ms, source: fit}
    error: {value: 0.0996, source: fit}
    expert_error: {value: 0.25, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2025:
    matmul_efficiency: {value: 0.974, source: fit}
    narrow_efficiency: {value: 0.961, source: fit}
    expert_efficiency: {value: 0.935, source: fit}
    attention_efficiency: {value: 0.908, source: fit}
    memory_efficiency: {value: 0.816, source: fit}
    collective_efficiency: {value: 0.909, source: fit}
    dispatch_efficiency: {value: 0.809, source: fit}
    gradient_efficiency: {value: 0.54, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 4.02 us, source: fit}
    send_overhead: {value: 541 us, source: fit}
    launch: {value: 81.6 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.08 ms, source: fit}
    routing_stall: {value: 203 us, source: fit}
    overlap_slowdown: {value: 0.149, source: fit}
    pass_overlap_slowdown: {value: 0.27, source: fit}
    step_overhead: {value: 48.8 ms, source: fit}
    error: {value: 0.0996, source: fit}
    expert_error: {value: 0.25, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2024:
    matmul_efficiency: {value: 0.975, source: fit}
    narrow_efficiency: {value: 0.968, source: fit}
    expert_efficiency: {value: 0.918, source: fit}
    attention_efficiency: {value: 0.913, source: fit}
    memory_efficiency: {value: 0.798, source: fit}
    collective_efficiency: {value: 0.918, source: fit}
    dispatch_efficiency: {value: 0.789, source: fit}
    gradient_efficiency: {value: 0.54, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 3.93 us, source: fit}
    send_overhead: {value: 369 us, source: fit}
    launch: {value: 84.1 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.13 ms, source: fit}
    routing_stall: {value: 225 us, source: fit}
    overlap_slowdown: {value: 0.165, source: fit}
    pass_overlap_slowdown: {value: 0.188, source: fit}
    step_overhead: {value: 52.8 ms, source: fit}
    error: {value: 0.0996, source: fit}
    expert_error: {value: 0.25, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-2022:
    matmul_efficiency: {value: 0.977, source: fit}
    narrow_efficiency: {value: 0.946, source: fit}
    expert_efficiency: {value: 0.89, source: fit}
    attention_efficiency: {value: 0.856, source: fit}
    memory_efficiency: {value: 0.818, source: fit}
    collective_efficiency: {value: 0.924, source: fit}
    dispatch_efficiency: {value: 0.741, source: fit}
    gradient_efficiency: {value: 0.534, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 4.19 us, source: fit}
    send_overhead: {value: 362 us, source: fit}
    launch: {value: 65.9 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.09 ms, source: fit}
    routing_stall: {value: 252 us, source: fit}
    overlap_slowdown: {value: 0.157, source: fit}
    pass_overlap_slowdown: {value: 0.219, source: fit}
    step_overhead: {value: 29.8 ms, source: fit}
    error: {value: 0.0507, source: fit}
    expert_error: {value: 0.241, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 2240, source: fit}
  megatron-2021:
    matmul_efficiency: {value: 0.963, source: fit}
    narrow_efficiency: {value: 0.946, source: fit}
    expert_efficiency: {value: 0.89, source: fit}
    attention_efficiency: {value: 0.856, source: fit}
    memory_efficiency: {value: 0.698, source: fit}
    collective_efficiency: {value: 0.929, source: fit}
    dispatch_efficiency: {value: 0.741, source: fit}
    gradient_efficiency: {value: 0.728, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 4.35 us, source: fit}
    send_overhead: {value: 367 us, source: fit}
    launch: {value: 65.9 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.09 ms, source: fit}
    routing_stall: {value: 252 us, source: fit}
    overlap_slowdown: {value: 0.157, source: fit}
    pass_overlap_slowdown: {value: 0.248, source: fit}
    step_overhead: {value: 26.5 ms, source: fit}
    error: {value: 0.059, source: fit}
    expert_error: {value: 0.241, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 3072, source: fit}
  megatron-deepspeed:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.946, source: fit}
    expert_efficiency: {value: 0.89, source: fit}
    attention_efficiency: {value: 0.856, source: fit}
    memory_efficiency: {value: 0.777, source: fit}
    collective_efficiency: {value: 0.928, source: fit}
    dispatch_efficiency: {value: 0.741, source: fit}
    gradient_efficiency: {value: 0.477, source: fit}
    remote_efficiency: {value: 0.733, source: fit}
    kernel_gap: {value: 4.24 us, source: fit}
    send_overhead: {value: 358 us, source: fit}
    launch: {value: 66 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.09 ms, source: fit}
    routing_stall: {value: 252 us, source: fit}
    overlap_slowdown: {value: 0.157, source: fit}
    pass_overlap_slowdown: {value: 0.248, source: fit}
    step_overhead: {value: 29.5 ms, source: fit}
    error: {value: 0.149, source: fit}
    expert_error: {value: 0.241, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 512, source: fit}
  nanotron:
    matmul_efficiency: {value: 0.965, source: fit}
    narrow_efficiency: {value: 0.946, source: fit}
    expert_efficiency: {value: 0.89, source: fit}
    attention_efficiency: {value: 0.796, source: fit}
    memory_efficiency: {value: 0.704, source: fit}
    collective_efficiency: {value: 0.887, source: fit}
    dispatch_efficiency: {value: 0.741, source: fit}
    gradient_efficiency: {value: 0.315, source: fit}
    remote_efficiency: {value: 0.519, source: fit}
    kernel_gap: {value: 4.37 us, source: fit}
    send_overhead: {value: 364 us, source: fit}
    launch: {value: 92.6 us, source: fit}
    peer_launch: {value: 320 us, source: fit}
    routing_launch: {value: 1.09 ms, source: fit}
    routing_stall: {value: 252 us, source: fit}
    overlap_slowdown: {value: 0.156, source: fit}
    pass_overlap_slowdown: {value: 0.248, source: fit}
    step_overhead: {value: 33.4 ms, source: fit}
    error: {value: 0.195, source: fit}
    expert_error: {value: 0.241, source: fit}
    measured_on:
      value: [h100]
      source: fit
    measured_gpus: {value: 128, source: fit}
  other:
    matmul_efficiency: {value: 0.964, source: fit}
    narrow_efficiency: {value: 0.946, source: fit}
    expert_efficiency: {value: 0.891, source: fit}
    attention_efficiency: {value: 0.841, source: fit}
    memory_efficiency: {value: 0.74, source: fit}
    collective_efficiency: {value: 0.875, source: fit}
    dispatch_efficiency: {value: 0.751, source: fit}
    gradient_efficiency: {value: 0.54, source: fit}
    remote_efficiency: {value: 0.691, source: fit}
    kernel_gap: {value: 4.29 us, source: fit}
    send_overhead: {value: 381 us, source: fit}
    launch: {value: 65.9 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.09 ms, source: fit}
    routing_stall: {value: 251 us, source: fit}
    overlap_slowdown: {value: 0.167, source: fit}
    pass_overlap_slowdown: {value: 0.267, source: fit}
    step_overhead: {value: 28.2 ms, source: fit}
    error: {value: 0.0903, source: fit}
    expert_error: {value: 0.161, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
accelerators:
  a100-80gb:
    sustained_bf16: {value: 0.966, source: fit}
    sustained_fp8: {value: 0.911, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.872, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00541, source: fit}
    transfer_error: {value: 0.359, source: fit}
  a100-40gb:
    sustained_bf16: {value: 0.946, source: fit}
    sustained_fp8: {value: 0.911, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.872, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00546, source: fit}
    transfer_error: {value: 0.359, source: fit}
  h100:
    sustained_bf16: {value: 0.897, source: fit}
    sustained_fp8: {value: 0.949, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.921, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00574, source: fit}
    transfer_error: {value: 0.359, source: fit}
  h100-96gb-500w:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.936, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.915, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00573, source: fit}
    transfer_error: {value: 0.359, source: fit}
  h800:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.936, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.915, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00573, source: fit}
    transfer_error: {value: 0.359, source: fit}
  h200:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.936, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.915, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00573, source: fit}
    transfer_error: {value: 0.359, source: fit}
  gh200:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.936, source: fit}
    sustained_fp4: {value: 0.82, source: fit}
    sustained_attention: {value: 0.915, source: fit}
    block_scaling: {value: 0.937, source: fit}
    speed_spread: {value: 0.00573, source: fit}
    transfer_error: {value: 0.359, source: fit}
  b200:
    sustained_bf16: {value: 0.69, source: fit}
    sustained_fp8: {value: 0.884, source: fit}
    sustained_fp4: {value: 0.808, source: fit}
    sustained_attention: {value: 0.693, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00565, source: fit}
    transfer_error: {value: 0.359, source: fit}
  gb200:
    sustained_bf16: {value: 0.794, source: fit}
    sustained_fp8: {value: 0.834, source: fit}
    sustained_fp4: {value: 0.814, source: fit}
    sustained_attention: {value: 0.711, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00564, source: fit}
    transfer_error: {value: 0.359, source: fit}
  b300:
    sustained_bf16: {value: 0.794, source: fit}
    sustained_fp8: {value: 0.897, source: fit}
    sustained_fp4: {value: 0.808, source: fit}
    sustained_attention: {value: 0.741, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00562, source: fit}
    transfer_error: {value: 0.359, source: fit}
  gb300:
    sustained_bf16: {value: 0.831, source: fit}
    sustained_fp8: {value: 0.943, source: fit}
    sustained_fp4: {value: 0.789, source: fit}
    sustained_attention: {value: 0.797, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00556, source: fit}
    transfer_error: {value: 0.359, source: fit}
