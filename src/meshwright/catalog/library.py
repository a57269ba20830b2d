"""What the catalog knows of collective libraries."""

from __future__ import annotations

from meshwright.documents.schema import Document, Efficiency, Seconds


class Protocol(Document):
    """One way to run an algorithm: its start-up, its cost at each hop and its share of a link."""

    base: Seconds
    local_hop: Seconds
    network_hop: Seconds
    local_efficiency: Efficiency = 1.0
    network_efficiency: Efficiency = 1.0


class Library(Document):
    """Protocols by name, for each family of algorithms."""

    ring: dict[str, Protocol]
    tree: dict[str, Protocol]
    switch: dict[str, Protocol]
    direct: dict[str, Protocol]
