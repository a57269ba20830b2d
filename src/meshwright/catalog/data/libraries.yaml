version: 1
sources:
  tuning: NCCL 2.30.7 (5067397c), src/graph/tuning.cc
libraries:
  nccl:
    ring:
      source: tuning
      value:
        LL: {base: 6.6 us, local_hop: 0.6 us, network_hop: 2.7 us, local_efficiency: 0.38, network_efficiency: 0.25}
        LL128: {base: 14 us, local_hop: 1.9 us, network_hop: 4 us, local_efficiency: 0.8, network_efficiency: 0.92}
        Simple: {base: 8.4 us, local_hop: 3.4 us, network_hop: 14 us}
    tree:
      source: tuning
      value:
        LL: {base: 6.8 us, local_hop: 0.6 us, network_hop: 5 us, local_efficiency: 0.24, network_efficiency: 0.24}
        LL128: {base: 14 us, local_hop: 1.25 us, network_hop: 8.5 us, local_efficiency: 0.7, network_efficiency: 0.86}
        Simple: {base: 8.4 us, local_hop: 4 us, network_hop: 14 us, local_efficiency: 0.8, network_efficiency: 0.92}
    switch:
      source: tuning
      value:
        Simple: {base: 0 us, local_hop: 12.5 us, network_hop: 20.9 us, network_efficiency: 0.92}
    direct:
      assumption: NCCL scores no send or receive; these are the ring's Simple figures
      value:
        Simple: {base: 8.4 us, local_hop: 3.4 us, network_hop: 14 us}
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
