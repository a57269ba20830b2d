version: 1
sources: {fit: '`meshwright fit`, on 479 measured runs'}
software:
  megatron-core:
    matmul_efficiency: {value: 0.967, source: fit}
    narrow_efficiency: {value: 0.968, source: fit}
    expert_efficiency: {value: 0.904, source: fit}
    attention_efficiency: {value: 0.914, source: fit}
    memory_efficiency: {value: 0.809, source: fit}
    collective_efficiency: {value: 0.91, source: fit}
    dispatch_efficiency: {value: 0.754, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.04 us, source: fit}
    send_overhead: {value: 195 us, source: fit}
    launch: {value: 90.9 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.08 ms, source: fit}
    routing_stall: {value: 269 us, source: fit}
    overlap_slowdown: {value: 0.234, source: fit}
    pass_overlap_slowdown: {value: 0.181, source: fit}
    step_overhead: {value: 24.3 ms, source: fit}
    error: {value: 0.101, source: fit}
    expert_error: {value: 0.267, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2025:
    matmul_efficiency: {value: 0.966, source: fit}
    narrow_efficiency: {value: 0.956, source: fit}
    expert_efficiency: {value: 0.91, source: fit}
    attention_efficiency: {value: 0.913, source: fit}
    memory_efficiency: {value: 0.805, source: fit}
    collective_efficiency: {value: 0.899, source: fit}
    dispatch_efficiency: {value: 0.805, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.15 us, source: fit}
    send_overhead: {value: 229 us, source: fit}
    launch: {value: 86 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 991 us, source: fit}
    routing_stall: {value: 213 us, source: fit}
    overlap_slowdown: {value: 0.227, source: fit}
    pass_overlap_slowdown: {value: 0.301, source: fit}
    step_overhead: {value: 24.4 ms, source: fit}
    error: {value: 0.101, source: fit}
    expert_error: {value: 0.267, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-core-2024:
    matmul_efficiency: {value: 0.968, source: fit}
    narrow_efficiency: {value: 0.964, source: fit}
    expert_efficiency: {value: 0.891, source: fit}
    attention_efficiency: {value: 0.919, source: fit}
    memory_efficiency: {value: 0.796, source: fit}
    collective_efficiency: {value: 0.913, source: fit}
    dispatch_efficiency: {value: 0.794, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.08 us, source: fit}
    send_overhead: {value: 217 us, source: fit}
    launch: {value: 90.2 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.03 ms, source: fit}
    routing_stall: {value: 230 us, source: fit}
    overlap_slowdown: {value: 0.264, source: fit}
    pass_overlap_slowdown: {value: 0.196, source: fit}
    step_overhead: {value: 25.4 ms, source: fit}
    error: {value: 0.101, source: fit}
    expert_error: {value: 0.267, source: fit}
    measured_on:
      value: [b200, b300, gb200, gb300, h100]
      source: fit
    measured_gpus: {value: 2304, source: fit}
  megatron-2022:
    matmul_efficiency: {value: 0.972, source: fit}
    narrow_efficiency: {value: 0.94, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.814, source: fit}
    memory_efficiency: {value: 0.801, source: fit}
    collective_efficiency: {value: 0.911, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.591, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.2 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.246, source: fit}
    pass_overlap_slowdown: {value: 0.244, source: fit}
    step_overhead: {value: 14.4 ms, source: fit}
    error: {value: 0.056, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 2240, source: fit}
  megatron-2021:
    matmul_efficiency: {value: 0.954, source: fit}
    narrow_efficiency: {value: 0.94, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.814, source: fit}
    memory_efficiency: {value: 0.698, source: fit}
    collective_efficiency: {value: 0.923, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.787, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.35 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.246, source: fit}
    pass_overlap_slowdown: {value: 0.281, source: fit}
    step_overhead: {value: 13.3 ms, source: fit}
    error: {value: 0.0588, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 3072, source: fit}
  megatron-deepspeed:
    matmul_efficiency: {value: 0.962, source: fit}
    narrow_efficiency: {value: 0.94, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.814, source: fit}
    memory_efficiency: {value: 0.769, source: fit}
    collective_efficiency: {value: 0.916, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.503, source: fit}
    remote_efficiency: {value: 0.742, source: fit}
    kernel_gap: {value: 4.26 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67.1 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.246, source: fit}
    pass_overlap_slowdown: {value: 0.281, source: fit}
    step_overhead: {value: 13.8 ms, source: fit}
    error: {value: 0.156, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [a100-80gb]
      source: fit
    measured_gpus: {value: 512, source: fit}
  torchtitan:
    matmul_efficiency: {value: 0.953, source: fit}
    narrow_efficiency: {value: 0.931, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.679, source: fit}
    memory_efficiency: {value: 0.768, source: fit}
    collective_efficiency: {value: 0.71, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.28 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.239, source: fit}
    pass_overlap_slowdown: {value: 0.479, source: fit}
    step_overhead: {value: 12.8 ms, source: fit}
    error: {value: 0.145, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [h100-96gb-500w, h200]
      source: fit
    measured_gpus: {value: 512, source: fit}
  fsdp:
    matmul_efficiency: {value: 0.886, source: fit}
    narrow_efficiency: {value: 0.945, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.53, source: fit}
    memory_efficiency: {value: 0.559, source: fit}
    collective_efficiency: {value: 0.878, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.28 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.381, source: fit}
    pass_overlap_slowdown: {value: 0.281, source: fit}
    step_overhead: {value: 26.1 ms, source: fit}
    error: {value: 0.084, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [a100-40gb, a100-80gb, h100]
      source: fit
    measured_gpus: {value: 512, source: fit}
  nanotron:
    matmul_efficiency: {value: 0.954, source: fit}
    narrow_efficiency: {value: 0.94, source: fit}
    expert_efficiency: {value: 0.823, source: fit}
    attention_efficiency: {value: 0.699, source: fit}
    memory_efficiency: {value: 0.705, source: fit}
    collective_efficiency: {value: 0.868, source: fit}
    dispatch_efficiency: {value: 0.761, source: fit}
    gradient_efficiency: {value: 0.417, source: fit}
    remote_efficiency: {value: 0.541, source: fit}
    kernel_gap: {value: 4.37 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 93.4 us, source: fit}
    peer_launch: {value: 318 us, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.247, source: fit}
    pass_overlap_slowdown: {value: 0.281, source: fit}
    step_overhead: {value: 15 ms, source: fit}
    error: {value: 0.174, source: fit}
    expert_error: {value: 0.246, source: fit}
    measured_on:
      value: [h100]
      source: fit
    measured_gpus: {value: 128, source: fit}
  maxtext:
    matmul_efficiency: {value: 0.969, source: fit}
    narrow_efficiency: {value: 0.934, source: fit}
    expert_efficiency: {value: 0.499, source: fit}
    attention_efficiency: {value: 0.899, source: fit}
    memory_efficiency: {value: 0.711, source: fit}
    collective_efficiency: {value: 0.894, source: fit}
    dispatch_efficiency: {value: 0.789, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.27 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.246, source: fit}
    pass_overlap_slowdown: {value: 0.239, source: fit}
    step_overhead: {value: 12.9 ms, source: fit}
    error: {value: 0.173, source: fit}
    expert_error: {value: 0.196, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2025:
    matmul_efficiency: {value: 0.968, source: fit}
    narrow_efficiency: {value: 0.935, source: fit}
    expert_efficiency: {value: 0.788, source: fit}
    attention_efficiency: {value: 0.899, source: fit}
    memory_efficiency: {value: 0.729, source: fit}
    collective_efficiency: {value: 0.894, source: fit}
    dispatch_efficiency: {value: 0.815, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.27 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.252, source: fit}
    pass_overlap_slowdown: {value: 0.239, source: fit}
    step_overhead: {value: 13 ms, source: fit}
    error: {value: 0.173, source: fit}
    expert_error: {value: 0.196, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2024:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.933, source: fit}
    expert_efficiency: {value: 0.702, source: fit}
    attention_efficiency: {value: 0.897, source: fit}
    memory_efficiency: {value: 0.749, source: fit}
    collective_efficiency: {value: 0.894, source: fit}
    dispatch_efficiency: {value: 0.789, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.27 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.223, source: fit}
    pass_overlap_slowdown: {value: 0.239, source: fit}
    step_overhead: {value: 12.9 ms, source: fit}
    error: {value: 0.173, source: fit}
    expert_error: {value: 0.196, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  maxtext-2023:
    matmul_efficiency: {value: 0.97, source: fit}
    narrow_efficiency: {value: 0.935, source: fit}
    expert_efficiency: {value: 0.702, source: fit}
    attention_efficiency: {value: 0.889, source: fit}
    memory_efficiency: {value: 0.745, source: fit}
    collective_efficiency: {value: 0.898, source: fit}
    dispatch_efficiency: {value: 0.789, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.27 us, source: fit}
    send_overhead: {value: 143 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 259 us, source: fit}
    overlap_slowdown: {value: 0.23, source: fit}
    pass_overlap_slowdown: {value: 0.219, source: fit}
    step_overhead: {value: 13 ms, source: fit}
    error: {value: 0.173, source: fit}
    expert_error: {value: 0.196, source: fit}
    measured_on:
      value: [h100, tpu-v5e, tpu-v5p, tpu-v6e, tpu-v7x]
      source: fit
    measured_gpus: {value: 8192, source: fit}
  other:
    matmul_efficiency: {value: 0.953, source: fit}
    narrow_efficiency: {value: 0.941, source: fit}
    expert_efficiency: {value: 0.829, source: fit}
    attention_efficiency: {value: 0.804, source: fit}
    memory_efficiency: {value: 0.731, source: fit}
    collective_efficiency: {value: 0.865, source: fit}
    dispatch_efficiency: {value: 0.778, source: fit}
    gradient_efficiency: {value: 0.593, source: fit}
    remote_efficiency: {value: 0.702, source: fit}
    kernel_gap: {value: 4.3 us, source: fit}
    send_overhead: {value: 144 us, source: fit}
    launch: {value: 67 us, source: fit}
    peer_launch: {value: 0 ns, source: fit}
    routing_launch: {value: 1.02 ms, source: fit}
    routing_stall: {value: 257 us, source: fit}
    overlap_slowdown: {value: 0.252, source: fit}
    pass_overlap_slowdown: {value: 0.278, source: fit}
    step_overhead: {value: 13.4 ms, source: fit}
    error: {value: 0.0863, source: fit}
    expert_error: {value: 0.172, source: fit}
    measured_on:
      value: [h100, h800]
      source: fit
    measured_gpus: {value: 16384, source: fit}
accelerators:
  a100-80gb:
    sustained_bf16: {value: 0.97, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.905, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00525, source: fit}
    transfer_error: {value: 0.344, source: fit}
  a100-40gb:
    sustained_bf16: {value: 0.954, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.895, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00531, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100:
    sustained_bf16: {value: 0.889, source: fit}
    sustained_fp8: {value: 0.939, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.895, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00565, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h100-96gb-500w:
    sustained_bf16: {value: 0.895, source: fit}
    sustained_fp8: {value: 0.908, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.865, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00565, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h800:
    sustained_bf16: {value: 0.897, source: fit}
    sustained_fp8: {value: 0.923, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.886, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00563, source: fit}
    transfer_error: {value: 0.344, source: fit}
  h200:
    sustained_bf16: {value: 0.898, source: fit}
    sustained_fp8: {value: 0.929, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.897, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00563, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gh200:
    sustained_bf16: {value: 0.896, source: fit}
    sustained_fp8: {value: 0.923, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.886, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00563, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b200:
    sustained_bf16: {value: 0.679, source: fit}
    sustained_fp8: {value: 0.872, source: fit}
    sustained_fp4: {value: 0.803, source: fit}
    sustained_attention: {value: 0.685, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00549, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb200:
    sustained_bf16: {value: 0.786, source: fit}
    sustained_fp8: {value: 0.832, source: fit}
    sustained_fp4: {value: 0.806, source: fit}
    sustained_attention: {value: 0.693, source: fit}
    block_scaling: {value: 0.94, source: fit}
    speed_spread: {value: 0.00548, source: fit}
    transfer_error: {value: 0.344, source: fit}
  b300:
    sustained_bf16: {value: 0.791, source: fit}
    sustained_fp8: {value: 0.892, source: fit}
    sustained_fp4: {value: 0.803, source: fit}
    sustained_attention: {value: 0.728, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00546, source: fit}
    transfer_error: {value: 0.344, source: fit}
  gb300:
    sustained_bf16: {value: 0.827, source: fit}
    sustained_fp8: {value: 0.94, source: fit}
    sustained_fp4: {value: 0.785, source: fit}
    sustained_attention: {value: 0.778, source: fit}
    block_scaling: {value: 0.939, source: fit}
    speed_spread: {value: 0.00541, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5e:
    sustained_bf16: {value: 0.949, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.883, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00544, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v5p:
    sustained_bf16: {value: 0.924, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.865, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.0055, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v6e:
    sustained_bf16: {value: 0.883, source: fit}
    sustained_fp8: {value: 0.904, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.901, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00556, source: fit}
    transfer_error: {value: 0.344, source: fit}
  tpu-v7x:
    sustained_bf16: {value: 0.937, source: fit}
    sustained_fp8: {value: 0.898, source: fit}
    sustained_fp4: {value: 0.817, source: fit}
    sustained_attention: {value: 0.901, source: fit}
    block_scaling: {value: 0.938, source: fit}
    speed_spread: {value: 0.00548, source: fit}
    transfer_error: {value: 0.344, source: fit}
