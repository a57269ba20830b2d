version: 1
sources:
  meta: "Revisiting Reliability, arXiv 2410.21680, second-hand: 5 to 20 minutes"
  hpn: "Alibaba HPN, SIGCOMM 2024: the stall for one flap"
  stepfun: https://github.com/stepfun-ai/InfiniteHBD-Trace/blob/7aacdc8c3d2352c5b784bc0ea31756e1620daed1/fault_trace.json
  bloom: https://github.com/stas00/ml-engineering/blob/744d01e18b79512572f64a6bbd8b5f4a725203a7/training/fault-tolerance/README.md
  bytecheckpoint: "ByteCheckpoint, arXiv 2407.20143, Table 8, second-hand, at 14 bytes a parameter"
recovery:
  default:
    restart: {value: 5 min, source: meta}
    regroup: {value: 1 min, assumption: new communicators and a copy of one replica's state}
    reroute: {value: 9 s, source: hpn}
    repair_skew: {value: 6.5, source: stepfun}  # 5.54 days over 0.85
    snapshot: {value: 10 GB/s, assumption: all GPUs of a node copy into pinned memory at once}
    node_write: {value: 1.2 GB/s, source: bloom}  # 2.3 TB in 40 s from 384 writers, 8 a node
    write: {value: 111 GB/s, source: bytecheckpoint}  # 405B in 51 s
    read: {value: 44 GB/s, source: bytecheckpoint}  # 405B in 129 s
