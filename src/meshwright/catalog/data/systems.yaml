version: 1
sources:
  network: https://github.com/stas00/ml-engineering/blob/744d01e18b79512572f64a6bbd8b5f4a725203a7/network/README.md
  scaling-book: https://github.com/jax-ml/scaling-book/blob/1234196bdaf49fcffc08be540bdb500d173189e7/gpus.md
  superpod: NVIDIA's DGX SuperPOD reference architectures
  gb200: https://docs.nvidia.com/dgx-superpod/reference-architecture-scalable-infrastructure-gb200/latest/network-fabrics.html
  nvl72: NVIDIA's NVL72 AI Factory reference architecture, second-hand
  deepseek: DeepSeek, arXiv 2505.09343
systems:
  dgx-a100:
    accelerator: {value: a100-80gb, source: superpod}
    gpus_per_node: {value: 8, source: scaling-book}
    scale_up: {value: 300 GB/s, source: network}
    scale_up_efficiency: {value: 0.78, source: network}
    scale_up_latency: {value: 0.3 us, assumption: "one way through the switch, without software"}
    nic: {value: 200 Gb/s, source: superpod}
    host_link: {value: 31.5 GB/s, assumption: 16 lanes of PCIe 4}
    tcp_bandwidth: {value: 100 Gb/s, assumption: a few socket threads for each NIC}
    topology: {value: rail-optimized, source: superpod}
    switch: {value: qm8700, source: superpod}
  dgx-a100-40gb:
    base: dgx-a100
    accelerator: {value: a100-40gb, source: superpod}
  dgx-h100:
    base: dgx-a100
    accelerator: {value: h100, source: superpod}
    scale_up: {value: 450 GB/s, source: network}
    scale_up_efficiency: {value: 0.82, source: network}
    scale_up_reduction_efficiency: {value: 0.69, source: network}
    nic: {value: 400 Gb/s, source: superpod}
    host_link: {value: 63 GB/s, assumption: 16 lanes of PCIe 5}
    switch: {value: qm9700, source: superpod}
  dgx-h200:
    base: dgx-h100
    accelerator: {value: h200, source: superpod}
  dgx-h800:
    base: dgx-h100
    accelerator: {value: h800, source: deepseek}
    scale_up: {value: 200 GB/s, source: deepseek}
    scale_up_efficiency: {value: 0.8, source: deepseek}
  dgx-b200:
    base: dgx-h100
    accelerator: {value: b200, source: superpod}
    scale_up: {value: 900 GB/s, source: network}
    scale_up_efficiency: {value: 0.76, source: network}
    scale_up_reduction_efficiency: {value: 0.6, source: network}
  dgx-b300:
    base: dgx-b200
    accelerator: {value: b300, source: superpod}
    nic: {value: 800 Gb/s, source: network}
    host_link: {value: 121 GB/s, assumption: 16 lanes of PCIe 6}
    switch: {value: q3400, source: superpod}
  gb200-nvl72:
    base: dgx-b200
    accelerator: {value: gb200, source: gb200}
    gpus_per_node: {value: 4, source: gb200}
    scale_up_domain: {value: 72, source: scaling-book}
    nic: {value: 400 Gb/s, source: gb200}
  gb300-nvl72:
    base: gb200-nvl72
    accelerator: {value: gb300, source: nvl72}
    scale_up: {value: 900 GB/s, source: nvl72}
    nic: {value: 800 Gb/s, source: nvl72}
    host_link: {value: 121 GB/s, assumption: 16 lanes of PCIe 6}
    switch: {value: q3400, source: superpod}
