"""Writes nccl-tests output from known times, so that what a reader should find is known."""

from meshwright.collectives.algorithms import Collective

PROGRAMS = {"all-to-all": "alltoall", "send-recv": "sendrecv"}
HEADER = (
    "#       size         count      type   redop    root     time   algbw   busbw  #wrong"
    "     time   algbw   busbw  #wrong"
)


def row(kind, ranks, size, seconds, wrong=0):
    blocks = ranks if kind in ("all-gather", "reduce-scatter", "all-to-all") else 1
    count = size // 4 // blocks
    size = count * 4 * blocks
    operation = "none" if kind in ("all-gather", "all-to-all", "broadcast") else "sum"
    root = 0 if kind in ("broadcast", "reduce") else -1
    algbw = size / seconds / 1e9
    time = f"{seconds * 1e6:.{2 if seconds < 0.01 else 0}f}"
    figures = f"{time:>7}  {algbw:6.2f}  {algbw * Collective(kind).bus_factor(ranks):6.2f}"
    in_place = "N/A" if kind in PROGRAMS else wrong
    return (
        f"{size:12}  {count:12}  {'float':>8}  {operation:>6}  {root:6}  "
        f"{figures}  {wrong:6}  {figures}  {in_place:>6}"
    )


def log(kind, ranks, times, per_node=8, device="NVIDIA H100 80GB HBM3", wrong=0):
    """`times` maps sizes to seconds."""
    program = PROGRAMS.get(kind, kind.replace("-", "_")) + "_perf"
    lines = [
        f"# Collective test starting: {program}",
        f"# nThread 1 nGpus 1 minBytes {min(times)} maxBytes {max(times)} step: 2(factor)",
        *(
            f"#  Rank {rank:2} Group  0 Pid {4000 + rank:6} on node-{rank // per_node:02} "
            f"device {rank % per_node:2} [0x{rank % per_node:02x}] {device}"
            for rank in range(ranks)
        ),
        HEADER,
        *(row(kind, ranks, size, seconds, wrong) for size, seconds in times.items()),
        f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}",
        f"# Collective test concluded: {program}",
    ]
    return "\n".join(lines) + "\n"
