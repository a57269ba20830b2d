version: 1
sources:
  deepseek: "solved from the end-to-end latencies within and across leaves in DeepSeek, arXiv 2505.09343"
  meta: Meta, RDMA over Ethernet for Distributed AI Training at Meta Scale, SIGCOMM 2024
  htsim: https://github.com/ultraethernet/uet-htsim/blob/40ccb0526bb6297eeb22ab33f9934fb35278dbaf/htsim/sim/uec.cpp
transports:
  infiniband:
    routing: {value: adaptive, assumption: the default of current InfiniBand clusters}
    efficiency: {value: 0.98, assumption: "headers and acknowledgements on 4,096-byte payloads"}
    nic_latency: {value: 1.175 us, source: deepseek}
    switch_latency: {value: 0.45 us, source: deepseek}
  roce:
    routing: {value: ecmp, source: meta}
    efficiency: {value: 0.975, assumption: "Ethernet, IP and UDP headers on 4,096-byte payloads"}
    nic_latency: {value: 1.3 us, source: deepseek}
    switch_latency: {value: 1 us, source: deepseek}
  spectrum-x:
    base: roce
    routing: {value: spray, assumption: from public descriptions}
  uec:
    base: roce
    routing: {value: spray, source: htsim}
  tcp:
    base: roce
    efficiency: {value: 0.94, assumption: "Ethernet, IP and TCP headers on 1,500-byte frames"}
    nic_latency: {value: 15 us, assumption: the kernel's socket path at each end}
    rdma: {value: false, assumption: data is copied through host memory}
