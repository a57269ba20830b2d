"""A collective as messages that wait for one another, timed by the packet engine."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from meshwright.arrays import Floats, Ints, offsets, runs
from meshwright.cluster.assembly import Cluster
from meshwright.collectives.algorithms import ALGORITHMS, Collective
from meshwright.collectives.footprint import arrange
from meshwright.collectives.hops import Hop, hops
from meshwright.collectives.pricing import Price
from meshwright.fabric.fabric import Fabric
from meshwright.network.flow_table import Flows
from meshwright.network.packets.cabling import Cabling
from meshwright.network.packets.figures import figures_of, require_few, require_few_packets
from meshwright.network.packets.messages import Messages
from meshwright.network.packets.run import Run

MAX_TRANSFERS = 2_500_000
_SLICE_BYTES = 32 * 1024
_MOST_SLICES = 2_000_000


class _Stage(NamedTuple):
    """Transfers, cut wherever any of them starts or ends, and which must arrive before which."""

    src: Ints
    dst: Ints
    share: Floats
    wire: Ints
    order: Ints


def require_playable(cluster: Cluster, kind: Collective, ranks: int, sizes: Iterable[int]) -> None:
    """Refuse a sweep before its first size, by the fewest bytes that any algorithm sends."""
    figures = figures_of(cluster, Cabling(cluster.fabric).nic_speed)
    senders = 1 if kind.kind == "send" else ranks - 1
    require_few_packets(sum(sizes) * senders / figures.payload, figures)


def play(
    cluster: Cluster,
    kind: Collective,
    gpus: Ints,
    price: Price,
    size: int,
    background: Flows | None = None,
    fail: Iterable[str] = (),
) -> tuple[float, Run]:
    """The packets' time, plus what the library takes beyond its links' time in the flow engine."""
    messages = as_messages(cluster.fabric, kind, gpus, price, size)
    run = Run(cluster, messages.beside(background), fail).advance()
    footprint, (local, network) = price.footprint, price.efficiency
    on_links = size * np.maximum(footprint.local / local, footprint.network / network).sum()
    library = max(float(price.seconds(size)[0] - on_links - footprint.wire[0]), 0.0)
    return float(run.finish_times[: len(messages)].max()) + library, run


def as_messages(fabric: Fabric, kind: Collective, gpus: Ints, price: Price, size: int) -> Messages:
    """Each member begins a stage when all that it sent and received in the last has arrived."""
    shape, _, (gpus,) = next(arrange(fabric, gpus[None, :]))
    if price.algorithm in ("ring", "direct") and not kind.kind.startswith("send"):
        square = kind.kind not in ("broadcast", "reduce")
        require_few(shape.size ** (1 + square), MAX_TRANSFERS, "or more transfers", 500)
    wires: dict[tuple[int, ...], int] = {(): -1}
    stages = [
        _order(
            list(_counted(step for pattern in stage for step in hops(fabric, pattern, gpus))), wires
        )
        for stage in ALGORITHMS[kind.kind][price.algorithm].build(shape, kind)
    ]
    queue_pairs = fabric.scale_out.paths.queue_pairs
    total = size * sum(stage.share.sum() for stage in stages)
    piece = max(_SLICE_BYTES, 4096 * queue_pairs, total * queue_pairs / _MOST_SLICES)
    columns: list[tuple[Ints, Ints, Floats, Ints]] = []
    order, count, joins = [], 0, np.zeros(0, dtype=np.int64)
    for stage in stages:
        row, sizes, edges = _slice(stage, size, piece)
        src, dst, own = stage.src[row], stage.dst[row], count + np.arange(len(row))
        order += [edges + count, *([np.stack([joins[src], own])] if len(joins) else [])]
        joins = np.zeros(fabric.gpus, dtype=np.int64)
        joins[gpus] = count + len(row) + np.arange(len(gpus))
        if count:
            order.append(np.stack([joins[gpus] - len(row) - len(gpus), joins[gpus]]))
        order += [np.stack([own, joins[end]]) for end in (src, dst)]
        columns += [(src, dst, sizes, stage.wire[row]), (gpus, gpus, 0.0 * gpus, 0 * gpus - 1)]
        count += len(row) + len(gpus)
    src, dst, sizes, wire = (np.concatenate(column) for column in zip(*columns, strict=True))
    paths = tuple(wires)[1:]
    outside = np.array([*(path[0] >= fabric.first_host_link for path in paths), False])[wire]
    outside |= fabric.domain_of(src) != fabric.domain_of(dst)
    zeros = np.zeros(count, dtype=np.int64)
    # A protocol's flags and stalls take link time, so they are sent as bytes.
    sizes = sizes / np.where(outside, price.efficiency[1], price.efficiency[0])
    return Messages(
        src, dst, sizes, 0.0 * zeros, zeros, zeros, zeros == 0, wire, paths, np.hstack(order)
    )


def _counted(steps: Iterator[list[Hop]]) -> Iterator[list[Hop]]:
    count = 0
    for step in steps:
        count += len(step)
        require_few(count, MAX_TRANSFERS, "or more transfers", 500)
        yield step


def _order(steps: list[list[Hop]], wires: dict[tuple[int, ...], int]) -> _Stage:
    """A transfer waits for those that wrote the bytes that it reads."""
    cuts = sorted({edge for step in steps for hop in step for edge in (hop.start, hop.end)})
    rows: list[tuple[int, int, int, int]] = []
    order: list[tuple[int, int]] = []
    writers: dict[tuple[Hashable, int], list[int]] = {}
    for step in steps:
        written = []
        for hop in step:
            wire = wires.setdefault(hop.wire, len(wires) - 1)
            for cut in range(bisect_left(cuts, hop.start), bisect_left(cuts, hop.end)):
                order += [(before, len(rows)) for before in writers.get((hop.reads, cut), ())]
                written.append(((hop.writes, cut), len(rows)))
                rows.append((hop.src, hop.dst, cut, wire))
        for place, row in written:
            writers.setdefault(place, []).append(row)
    src, dst, piece, wire_of = np.array(rows, dtype=np.int64).reshape(-1, 4).T
    edges = np.array(order, dtype=np.int64).reshape(-1, 2).T
    return _Stage(src, dst, np.diff(cuts)[piece], wire_of, edges)


def _slice(stage: _Stage, size: int, piece: float) -> tuple[Ints, Floats, Ints]:
    """Each slice's transfer, its bytes, and the order. Early slices get the low numbers."""
    whole = stage.share * size
    counts = np.ceil(whole / (piece if stage.order.size else np.inf)).clip(1).astype(np.int64)
    row, place = runs(counts)
    sizes = np.where(place + 1 < counts[row], piece, whole[row] - place * piece)
    ranked = np.argsort(place / counts[row], kind="stable")
    number = np.empty_like(ranked)
    number[ranked] = np.arange(len(ranked))
    edge, within = runs(counts[stage.order[0]])
    return row[ranked], sizes[ranked], number[offsets(counts)[stage.order[:, edge]] + within]
