# benchmarks/bench_collective_accuracy.py --write refits these.
version: 1
sources:
  fit: "NCCL 2.30.7's tuning constants (src/graph/tuning.cc), refitted within bounds to the published nccl-tests sweeps"
libraries:
  nccl:
    launch: {value: 4.87 us, source: fit}
    ring:
      source: fit
      value:
        LL: {base: 0 us, local_hop: 545 ns, network_hop: 4.21 us, local_efficiency: 0.354, network_efficiency: 0.5, network_cap: 16.1 GB/s, overlap: 0.2}
        LL128: {base: 9.05 us, local_hop: 1.1 us, network_hop: 6.8 us, local_efficiency: 0.91, network_efficiency: 0.92, overlap: 0.2, local_fill: 7.77 us, network_fill: 10.2 us}
        Simple: {base: 1.63 us, local_hop: 3.45 us, network_hop: 12.1 us, overlap: 0.413, local_fill: 7.77 us, network_fill: 10.2 us}
    tree:
      source: fit
      value:
        LL: {base: 0 us, local_hop: 545 ns, network_hop: 4.21 us, local_efficiency: 0.24, network_efficiency: 0.24, network_cap: 16.1 GB/s}
        LL128: {base: 9.05 us, local_hop: 1.1 us, network_hop: 7.38 us, local_efficiency: 0.614, network_efficiency: 0.86, local_fill: 10.2 us, network_fill: 6.59 us}
        Simple: {base: 1.63 us, local_hop: 3.45 us, network_hop: 15 us, local_efficiency: 0.791, network_efficiency: 0.92, local_fill: 10.2 us, network_fill: 6.59 us}
    switch_tree:
      source: fit
      value:
        Simple: {base: 45.2 us, local_hop: 0 us, network_hop: 35.5 us, network_efficiency: 1.0, local_fill: 10.2 us, network_fill: 6.59 us, local_efficiency: 0.935}
    switch:
      source: fit
      value:
        Simple: {base: 45.2 us, local_hop: 0 us, network_hop: 35.5 us, network_efficiency: 0.92, local_fill: 2.46 us}
    fan_in_cost: {value: 0.0999, source: fit}
    copy_cost: {value: 0.182, source: fit}
    direct:
      source: fit
      value:
        Simple: {base: 2.12 us, local_hop: 0 us, network_hop: 14 us, local_fill: 3.64 us, local_efficiency: 1.0, network_efficiency: 0.924, network_peer: 3.91 us}
  nccl-ampere:
    base: nccl
    launch: {value: 9.93 us, source: fit}
    hop_scale: {value: 1.12, source: fit}
  nccl-blackwell:
    base: nccl
    launch: {value: 8.33 us, source: fit}
    hop_scale: {value: 1.91, source: fit}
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
