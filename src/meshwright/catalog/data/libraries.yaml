# benchmarks/bench_collective_accuracy.py --write refits these.
version: 1
sources:
  fit: "NCCL 2.30.7's tuning constants (src/graph/tuning.cc), refitted within bounds to the published nccl-tests sweeps"
libraries:
  nccl:
    launch: {value: 4.88 us, source: fit}
    ring:
      source: fit
      value:
        LL: {base: 0 us, local_hop: 537 ns, network_hop: 3.61 us, local_efficiency: 0.356, network_efficiency: 0.5, network_cap: 16.1 GB/s, overlap: 0.195, network_post: 2.7 us}
        LL128: {base: 10.5 us, local_hop: 939 ns, network_hop: 6.77 us, local_efficiency: 0.902, network_efficiency: 0.92, overlap: 0.195, local_fill: 7.58 us, network_fill: 10.2 us, network_post: 2.7 us}
        Simple: {base: 1.75 us, local_hop: 2.92 us, network_hop: 8.86 us, overlap: 0.355, local_fill: 7.58 us, network_fill: 10.2 us, network_post: 10.2 us}
    tree:
      source: fit
      value:
        LL: {base: 0 us, local_hop: 537 ns, network_hop: 3.61 us, local_efficiency: 0.24, network_efficiency: 0.24, network_cap: 16.1 GB/s}
        LL128: {base: 10.5 us, local_hop: 939 ns, network_hop: 8.77 us, local_efficiency: 0.792, network_efficiency: 0.86, local_fill: 5.51 us, network_fill: 13.7 us}
        Simple: {base: 1.75 us, local_hop: 2.92 us, network_hop: 15.8 us, local_efficiency: 0.791, network_efficiency: 0.92, local_fill: 5.51 us, network_fill: 13.7 us}
    switch_tree:
      source: fit
      value:
        Simple: {base: 48.6 us, local_hop: 0 us, network_hop: 35.5 us, network_efficiency: 1.0, local_fill: 5.51 us, network_fill: 13.7 us, local_efficiency: 0.911}
    switch:
      source: fit
      value:
        Simple: {base: 48.6 us, local_hop: 0 us, network_hop: 35.5 us, network_efficiency: 0.92, local_fill: 2.32 us}
    fan_in_cost: {value: 0.0979, source: fit}
    copy_cost: {value: 0.184, source: fit}
    direct:
      source: fit
      value:
        Simple: {base: 2.11 us, local_hop: 0 us, network_hop: 14 us, local_fill: 3.63 us, local_efficiency: 1.0, network_efficiency: 0.924, network_peer: 3.91 us}
  nccl-ampere:
    base: nccl
    launch: {value: 9.98 us, source: fit}
    hop_scale: {value: 1.18, source: fit}
  nccl-blackwell:
    base: nccl
    launch: {value: 8.32 us, source: fit}
    hop_scale: {value: 1.95, source: fit}
  # Not fitted:
  xla:
    ring:
      assumption: transfers are compiled into the program, so a hop costs little more than its link
      value:
        DMA: {base: 5 us, local_hop: 0.5 us, network_hop: 20 us}
    tree:
      assumption: as the ring
      value:
        DMA: {base: 5 us, local_hop: 0.5 us, network_hop: 20 us}
    switch:
      assumption: as the ring
      value:
        DMA: {base: 5 us, local_hop: 0.5 us, network_hop: 20 us}
    direct:
      assumption: as the ring
      value:
        DMA: {base: 5 us, local_hop: 0.5 us, network_hop: 20 us}
