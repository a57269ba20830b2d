version: 1
name: llama3-24k
source: Meta, arXiv 2407.21783, section 3.3.1. The switch radix is an assumption.
system: dgx-h100
gpus: 24576
fabric:
  topology: clos
  switch: {ports: 256, speed: 400 Gb/s}
  leaf_gpus: 16
  pod_gpus: 3072
  oversubscription: [1, 7]
  planes: 1
  transport: roce
  routing: ecmp
  queue_pairs: 16
  in_network_reduction: false
  optics: pluggable
