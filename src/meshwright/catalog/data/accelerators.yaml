version: 1
sources:
  ml-engineering: https://github.com/stas00/ml-engineering/blob/744d01e18b79512572f64a6bbd8b5f4a725203a7/compute/accelerator/README.md
  h800: notes on the H800 that cite arXiv 2505.09343, Tencent Cloud and the DeepGEMM README
  a100: NVIDIA's A100 datasheet, second-hand
  nvl72: NVIDIA's NVL72 AI Factory reference architecture, second-hand
  torchtitan: https://github.com/pytorch/torchtitan/tree/b5bcd76c/benchmarks
accelerators:
  a100-80gb:
    bf16: {value: 312 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 271.2 TFLOP/s, source: ml-engineering}
    attention_bf16: {value: 225 TFLOP/s, assumption: about 72% of the peak with FlashAttention-2}
    processors: {value: 108, assumption: the commonly quoted count of multiprocessors}
    memory: {value: 79.3 GiB, assumption: "sold as 80 GB, counted in GiB less the driver's share"}
    memory_bandwidth: {value: 2.0 TB/s, source: ml-engineering}
    power: {value: 400 W, source: ml-engineering}
  a100-40gb:
    base: a100-80gb
    memory: {value: 39.5 GiB, assumption: "sold as 40 GB, counted in GiB less the driver's share"}
    memory_bandwidth: {value: 1.555 TB/s, source: a100}
  h100:
    bf16: {value: 989 TFLOP/s, source: ml-engineering}
    fp8: {value: 1979 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 794.5 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 1402.6 TFLOP/s, source: ml-engineering}
    attention_bf16: {value: 650 TFLOP/s, assumption: about two thirds of the peak with a causal mask}
    processors: {value: 132, assumption: the commonly quoted count of multiprocessors}
    memory: {value: 85520809984, source: the byte count that an 80 GB H100 reports}
    memory_bandwidth: {value: 3.35 TB/s, source: ml-engineering}
    power: {value: 700 W, source: ml-engineering}
  h100-96gb-500w:
    base: h100
    matmul_bf16: {value: 690 TFLOP/s, assumption: "the H100's, scaled by the cube root of power less idle"}
    matmul_fp8: {value: 1220 TFLOP/s, assumption: scaled as bf16 is}
    attention_bf16: {value: 565 TFLOP/s, assumption: scaled as bf16 is}
    memory: {value: 95 GiB, assumption: "sold as 96 GB, counted in GiB less the driver's share"}
    memory_bandwidth: {value: 2.4 TB/s, source: torchtitan}
    power: {value: 500 W, source: torchtitan}
  h800:
    base: h100
    bf16: {value: 989 TFLOP/s, source: h800}
    fp8: {value: 1979 TFLOP/s, assumption: equal to the H100}
  h200:
    base: h100
    matmul_fp8: {value: 1453.4 TFLOP/s, source: ml-engineering}
    memory: {value: 139.8 GiB, assumption: "sold as 141 GB, counted in GiB less the driver's share"}
    memory_bandwidth: {value: 4.8 TB/s, source: ml-engineering}
  gh200:
    base: h100
    memory: {value: 95 GiB, assumption: the 96 GB part}
    memory_bandwidth: {value: 4.0 TB/s, assumption: the 96 GB part}
  b200:
    bf16: {value: 2250 TFLOP/s, source: ml-engineering}
    fp8: {value: 4500 TFLOP/s, source: ml-engineering}
    fp4: {value: 9000 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 1745 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 3432.5 TFLOP/s, source: ml-engineering}
    matmul_fp4: {value: 6100 TFLOP/s, assumption: "68% of the peak, a step below fp8's share"}
    attention_bf16: {value: 1400 TFLOP/s, assumption: "the same share of the best matrix rate as on the H100"}
    processors: {value: 148, assumption: the commonly quoted count of multiprocessors}
    memory: {value: 178.3 GiB, assumption: "sold as 180 GB, counted in GiB less the driver's share"}
    memory_bandwidth: {value: 8.0 TB/s, source: ml-engineering}
    power: {value: 1000 W, source: ml-engineering}
  gb200:
    base: b200
    bf16: {value: 2500 TFLOP/s, source: ml-engineering}
    fp8: {value: 5000 TFLOP/s, source: ml-engineering}
    fp4: {value: 10000 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 1822 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 3615.6 TFLOP/s, source: ml-engineering}
    matmul_fp4: {value: 6800 TFLOP/s, assumption: "68% of the peak, as on the B200"}
    attention_bf16: {value: 1490 TFLOP/s, assumption: "the same share of the best matrix rate as on the H100"}
    processors: {value: 152, assumption: the commonly quoted count of multiprocessors}
    memory: {value: 186 GB, source: ml-engineering}
    power: {value: 1200 W, source: ml-engineering}
  b300:
    base: b200
    fp4: {value: 12600 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 1769 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 3353.3 TFLOP/s, source: ml-engineering}
    matmul_fp4: {value: 7200 TFLOP/s, assumption: "57% of the peak, since power binds before the wider units do"}
    attention_bf16: {value: 1600 TFLOP/s, assumption: "90% of the best matrix rate, with twice the B200's exponential units"}
    memory: {value: 288 GB, source: ml-engineering}
  gb300:
    base: gb200
    fp4: {value: 15000 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 1965 TFLOP/s, assumption: "the B300's share of the peak"}
    matmul_fp8: {value: 3900 TFLOP/s, assumption: "the GB200's ratio to bf16"}
    matmul_fp4: {value: 8550 TFLOP/s, assumption: "the B300's share of the peak"}
    attention_bf16: {value: 1770 TFLOP/s, assumption: "the B300's share of the best matrix rate"}
    memory: {value: 288 GB, source: nvl72}
    power: {value: 1400 W, source: ml-engineering}
  mi300x:
    bf16: {value: 1300 TFLOP/s, source: ml-engineering}
    fp8: {value: 2610 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 668.4 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 1200 TFLOP/s, assumption: 1.8 times bf16 as on the H100}
    attention_bf16: {value: 470 TFLOP/s, assumption: 70% of the best matrix rate}
    processors: {value: 304, assumption: the commonly quoted count of compute units}
    memory: {value: 192 GiB, assumption: "sold as 192 GB, counted in GiB"}
    memory_bandwidth: {value: 5.3 TB/s, source: ml-engineering}
    power: {value: 750 W, source: ml-engineering}
  mi355x:
    bf16: {value: 2500 TFLOP/s, source: ml-engineering}
    fp8: {value: 5000 TFLOP/s, source: ml-engineering}
    fp4: {value: 10100 TFLOP/s, source: ml-engineering}
    matmul_bf16: {value: 1565 TFLOP/s, source: ml-engineering}
    matmul_fp8: {value: 3000 TFLOP/s, assumption: 60% of the peak}
    matmul_fp4: {value: 5500 TFLOP/s, assumption: 55% of the peak}
    attention_bf16: {value: 1100 TFLOP/s, assumption: 70% of the best matrix rate}
    processors: {value: 256, assumption: the commonly quoted count of compute units}
    memory: {value: 288 GB, source: ml-engineering}
    memory_bandwidth: {value: 8.0 TB/s, source: ml-engineering}
    power: {value: 1400 W, source: ml-engineering}
