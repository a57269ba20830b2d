version: 1
sources: {fit: '`meshwright fit`, on 479 measured runs'}
software:
  megatron-core:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.965, source: fit}
    expert_efficiency: {value: 0.943, source: fit}
    attention_efficiency: {value: 0.911, source: fit}
    memory_efficiency: {value: 0.811, source: fit}
    collective_efficiency: {value: 0.913, source: fit}
    dispatch_efficiency: {value: 0.722, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.27 us, source: fit}
    send_overhead: {value: 239 us, source: fit}
    launch: {value: 91.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.07 ms, source: fit}
    routing_stall: {value: 302 us, source: fit}
    overlap_slowdown: {value: 0.224, source: fit}
    pass_overlap_slowdown: {value: 0.198, source: fit}
    step_overhead: {value: 19 ms, source: fit}
    error: {value: 0.0989, source: fit}
    expert_error: {value: 0.261, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2025:
    matmul_efficiency: {value: 0.965, source: fit}
    narrow_efficiency: {value: 0.952, source: fit}
    expert_efficiency: {value: 0.949, source: fit}
    attention_efficiency: {value: 0.913, source: fit}
    memory_efficiency: {value: 0.806, source: fit}
    collective_efficiency: {value: 0.9, source: fit}
    dispatch_efficiency: {value: 0.784, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.41 us, source: fit}
    send_overhead: {value: 299 us, source: fit}
    launch: {value: 86.5 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 968 us, source: fit}
    routing_stall: {value: 228 us, source: fit}
    overlap_slowdown: {value: 0.225, source: fit}
    pass_overlap_slowdown: {value: 0.347, source: fit}
    step_overhead: {value: 19.4 ms, source: fit}
    error: {value: 0.0989, source: fit}
    expert_error: {value: 0.261, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2024:
    matmul_efficiency: {value: 0.966, source: fit}
    narrow_efficiency: {value: 0.961, source: fit}
    expert_efficiency: {value: 0.931, source: fit}
    attention_efficiency: {value: 0.918, source: fit}
    memory_efficiency: {value: 0.801, source: fit}
    collective_efficiency: {value: 0.914, source: fit}
    dispatch_efficiency: {value: 0.774, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.32 us, source: fit}
    send_overhead: {value: 284 us, source: fit}
    launch: {value: 91.4 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 252 us, source: fit}
    overlap_slowdown: {value: 0.258, source: fit}
    pass_overlap_slowdown: {value: 0.218, source: fit}
    step_overhead: {value: 19.8 ms, source: fit}
    error: {value: 0.0989, source: fit}
    expert_error: {value: 0.261, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-2022:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.938, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.809, source: fit}
    memory_efficiency: {value: 0.795, source: fit}
    collective_efficiency: {value: 0.907, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.579, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.42 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.239, source: fit}
    pass_overlap_slowdown: {value: 0.261, source: fit}
    step_overhead: {value: 13.8 ms, source: fit}
    error: {value: 0.0512, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 2240, source: fit}
  megatron-2021:
    matmul_efficiency: {value: 0.951, source: fit}
    narrow_efficiency: {value: 0.938, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.809, source: fit}
    memory_efficiency: {value: 0.692, source: fit}
    collective_efficiency: {value: 0.921, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.786, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.57 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.239, source: fit}
    pass_overlap_slowdown: {value: 0.294, source: fit}
    step_overhead: {value: 12.7 ms, source: fit}
    error: {value: 0.0579, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 3072, source: fit}
  megatron-deepspeed:
    matmul_efficiency: {value: 0.96, source: fit}
    narrow_efficiency: {value: 0.938, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.809, source: fit}
    memory_efficiency: {value: 0.765, source: fit}
    collective_efficiency: {value: 0.915, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.494, source: fit}
    remote_efficiency: {value: 0.74, source: fit}
    kernel_gap: {value: 4.47 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.3 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.239, source: fit}
    pass_overlap_slowdown: {value: 0.294, source: fit}
    step_overhead: {value: 13.2 ms, source: fit}
    error: {value: 0.154, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 512, source: fit}
  torchtitan:
    matmul_efficiency: {value: 0.951, source: fit}
    narrow_efficiency: {value: 0.93, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.693, source: fit}
    memory_efficiency: {value: 0.774, source: fit}
    collective_efficiency: {value: 0.717, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 162 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.233, source: fit}
    pass_overlap_slowdown: {value: 0.492, source: fit}
    step_overhead: {value: 12.4 ms, source: fit}
    error: {value: 0.143, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [h100-96gb-500w, h200]
      source: fit
    measured_gpus: {value: 512, source: fit}
  fsdp:
    matmul_efficiency: {value: 0.882, source: fit}
    narrow_efficiency: {value: 0.944, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.528, source: fit}
    memory_efficiency: {value: 0.561, source: fit}
    collective_efficiency: {value: 0.876, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.372, source: fit}
    pass_overlap_slowdown: {value: 0.294, source: fit}
    step_overhead: {value: 25.6 ms, source: fit}
    error: {value: 0.0836, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [a100-40gb, a100-80gb, h100]
      source: fit
    measured_gpus: {value: 512, source: fit}
  nanotron:
    matmul_efficiency: {value: 0.952, source: fit}
    narrow_efficiency: {value: 0.938, source: fit}
    expert_efficiency: {value: 0.849, source: fit}
    attention_efficiency: {value: 0.694, source: fit}
    memory_efficiency: {value: 0.706, source: fit}
    collective_efficiency: {value: 0.866, source: fit}
    dispatch_efficiency: {value: 0.748, source: fit}
    gradient_efficiency: {value: 0.416, source: fit}
    remote_efficiency: {value: 0.536, source: fit}
    kernel_gap: {value: 4.59 us, source: fit}
    send_overhead: {value: 162 us, source: fit}
    launch: {value: 93.5 us, source: fit}
    peer_launch: {value: 318 us, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.24, source: fit}
    pass_overlap_slowdown: {value: 0.294, source: fit}
    step_overhead: {value: 14.4 ms, source: fit}
    error: {value: 0.172, source: fit}
    expert_error: {value: 0.238, source: fit}
    measured_on:
      value: [h100]
      source: fit
    measured_gpus: {value: 128, source: fit}
  maxtext:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.933, source: fit}
    expert_efficiency: {value: 0.475, source: fit}
    attention_efficiency: {value: 0.892, source: fit}
    memory_efficiency: {value: 0.742, source: fit}
    collective_efficiency: {value: 0.892, source: fit}
    dispatch_efficiency: {value: 0.775, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.221, source: fit}
    pass_overlap_slowdown: {value: 0.253, source: fit}
    step_overhead: {value: 12.5 ms, source: fit}
    error: {value: 0.14, source: fit}
    expert_error: {value: 0.185, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2025:
    matmul_efficiency: {value: 0.966, source: fit}
    narrow_efficiency: {value: 0.933, source: fit}
    expert_efficiency: {value: 0.806, source: fit}
    attention_efficiency: {value: 0.895, source: fit}
    memory_efficiency: {value: 0.749, source: fit}
    collective_efficiency: {value: 0.892, source: fit}
    dispatch_efficiency: {value: 0.8, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.235, source: fit}
    pass_overlap_slowdown: {value: 0.253, source: fit}
    step_overhead: {value: 12.6 ms, source: fit}
    error: {value: 0.14, source: fit}
    expert_error: {value: 0.185, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2024:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.93, source: fit}
    expert_efficiency: {value: 0.69, source: fit}
    attention_efficiency: {value: 0.89, source: fit}
    memory_efficiency: {value: 0.762, source: fit}
    collective_efficiency: {value: 0.892, source: fit}
    dispatch_efficiency: {value: 0.775, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.211, source: fit}
    pass_overlap_slowdown: {value: 0.253, source: fit}
    step_overhead: {value: 12.5 ms, source: fit}
    error: {value: 0.14, source: fit}
    expert_error: {value: 0.185, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2023:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.933, source: fit}
    expert_efficiency: {value: 0.69, source: fit}
    attention_efficiency: {value: 0.879, source: fit}
    memory_efficiency: {value: 0.757, source: fit}
    collective_efficiency: {value: 0.895, source: fit}
    dispatch_efficiency: {value: 0.775, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.48 us, source: fit}
    send_overhead: {value: 161 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 274 us, source: fit}
    overlap_slowdown: {value: 0.217, source: fit}
    pass_overlap_slowdown: {value: 0.232, source: fit}
    step_overhead: {value: 12.6 ms, source: fit}
    error: {value: 0.14, source: fit}
    expert_error: {value: 0.185, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  other:
    matmul_efficiency: {value: 0.951, source: fit}
    narrow_efficiency: {value: 0.939, source: fit}
    expert_efficiency: {value: 0.861, source: fit}
    attention_efficiency: {value: 0.785, source: fit}
    memory_efficiency: {value: 0.722, source: fit}
    collective_efficiency: {value: 0.86, source: fit}
    dispatch_efficiency: {value: 0.766, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.51 us, source: fit}
    send_overhead: {value: 163 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 272 us, source: fit}
    overlap_slowdown: {value: 0.245, source: fit}
    pass_overlap_slowdown: {value: 0.28, source: fit}
    step_overhead: {value: 13 ms, source: fit}
    error: {value: 0.0794, source: fit}
    expert_error: {value: 0.165, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
  other-2024:
    matmul_efficiency: {value: 0.95, source: fit}
    narrow_efficiency: {value: 0.938, source: fit}
    expert_efficiency: {value: 0.857, source: fit}
    attention_efficiency: {value: 0.769, source: fit}
    memory_efficiency: {value: 0.715, source: fit}
    collective_efficiency: {value: 0.856, source: fit}
    dispatch_efficiency: {value: 0.757, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.699, source: fit}
    kernel_gap: {value: 4.51 us, source: fit}
    send_overhead: {value: 164 us, source: fit}
    launch: {value: 67.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.01 ms, source: fit}
    routing_stall: {value: 273 us, source: fit}
    overlap_slowdown: {value: 0.249, source: fit}
    pass_overlap_slowdown: {value: 0.285, source: fit}
    step_overhead: {value: 13 ms, source: fit}
    error: {value: 0.0794, source: fit}
    expert_error: {value: 0.165, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
accelerators:
  a100-80gb:
    sustained_bf16: {value: 0.978, source: fit}
    sustained_fp8: {value: 0.902, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.909, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00568, source: fit}
    transfer_error: {value: 0.344, source: fit}
  a100-40gb:
    sustained_bf16: {value: 0.959, source: fit}
    sustained_fp8: {value: 0.902, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.896, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00574, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100:
    sustained_bf16: {value: 0.891, source: fit}
    sustained_fp8: {value: 0.943, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.9, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00616, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100-96gb-500w:
    sustained_bf16: {value: 0.894, source: fit}
    sustained_fp8: {value: 0.88, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.85, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00615, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h800:
    sustained_bf16: {value: 0.899, source: fit}
    sustained_fp8: {value: 0.917, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.885, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00613, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h200:
    sustained_bf16: {value: 0.9, source: fit}
    sustained_fp8: {value: 0.926, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.898, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00612, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gh200:
    sustained_bf16: {value: 0.899, source: fit}
    sustained_fp8: {value: 0.916, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.884, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00613, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b200:
    sustained_bf16: {value: 0.664, source: fit}
    sustained_fp8: {value: 0.846, source: fit}
    sustained_fp4: {value: 0.813, source: fit}
    sustained_attention: {value: 0.702, source: fit}
    block_scaling: {value: 0.941, source: fit}
    speed_spread: {value: 0.00589, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb200:
    sustained_bf16: {value: 0.795, source: fit}
    sustained_fp8: {value: 0.842, source: fit}
    sustained_fp4: {value: 0.823, source: fit}
    sustained_attention: {value: 0.69, source: fit}
    block_scaling: {value: 0.942, source: fit}
    speed_spread: {value: 0.00587, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b300:
    sustained_bf16: {value: 0.787, source: fit}
    sustained_fp8: {value: 0.891, source: fit}
    sustained_fp4: {value: 0.813, source: fit}
    sustained_attention: {value: 0.73, source: fit}
    block_scaling: {value: 0.941, source: fit}
    speed_spread: {value: 0.00587, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb300:
    sustained_bf16: {value: 0.853, source: fit}
    sustained_fp8: {value: 0.952, source: fit}
    sustained_fp4: {value: 0.792, source: fit}
    sustained_attention: {value: 0.78, source: fit}
    block_scaling: {value: 0.94, source: fit}
    speed_spread: {value: 0.00581, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5e:
    sustained_bf16: {value: 0.959, source: fit}
    sustained_fp8: {value: 0.902, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.878, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00589, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5p:
    sustained_bf16: {value: 0.932, source: fit}
    sustained_fp8: {value: 0.902, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.857, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00593, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v6e:
    sustained_bf16: {value: 0.875, source: fit}
    sustained_fp8: {value: 0.902, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.918, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00599, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v7x:
    sustained_bf16: {value: 0.952, source: fit}
    sustained_fp8: {value: 0.903, source: fit}
    sustained_fp4: {value: 0.824, source: fit}
    sustained_attention: {value: 0.909, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.0059, source: fit}
    transfer_error: {value: 0.344, source: fit}
