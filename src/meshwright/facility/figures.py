"""The figures of the network that a cluster is known by."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from meshwright.fabric.fabric import Fabric
from meshwright.facility.bisection import bisection
from meshwright.facility.graph_figures import Network, measure_span


@dataclass(frozen=True)
class Figures:
    diameter: int
    shortest_paths: int
    bisection: float
    notes: tuple[str, ...]


def fabric_figures(fabric: Fabric) -> Figures:
    """Of the scale-out network, or of the scale-up one where a single domain holds every GPU."""
    graph = fabric.scale_out if fabric.gpus > fabric.domain_size else fabric.scale_up
    network = Network.of(graph)
    span = measure_span(network)
    numbers = np.arange(graph.endpoints)
    orders = [numbers, np.lexsort([numbers, *graph.locality()])]
    notes = []
    if not span.connected:
        notes.append(
            "No switch joins the rails or planes, so the diameter is that of one, and the "
            "bisection is the sum of theirs."
        )
    if graph is fabric.scale_up and fabric.gpus > 1:
        notes.append("One scale-up domain holds every GPU, so diameter and bisection are its own.")
    return Figures(span.diameter, span.shortest_paths, bisection(network, orders), tuple(notes))
