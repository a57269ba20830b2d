# Small and slow enough to build from network namespaces: two leaves with one uplink each.
version: 1
name: emulated
system: {base: dgx-h100, gpus_per_node: 1, nic: 25 Mb/s}
gpus: 8
fabric:
  topology: clos
  switch: {ports: 8, speed: 25 Mb/s}
  leaf_gpus: 4
  oversubscription: 4
  transport: tcp
