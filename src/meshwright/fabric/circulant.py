"""Joining groups each to each, alike from every group."""

from __future__ import annotations

import numpy as np

from meshwright.arrays import Ints


def join_groups(groups: int, ports: int) -> tuple[Ints, Ints]:
    """For each wired port: how many groups ahead it leads, and the port at which it arrives.

    Ports go round the other groups in turn. Those left over pair off towards the nearest groups,
    and an odd one goes to the opposite group if there is one.
    """
    if groups < 2:
        return np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
    rounds, spare = divmod(ports, groups - 1)
    lap, place = np.divmod(np.arange(rounds * (groups - 1)), groups - 1)
    ahead, peer = list(place + 1), list(lap * (groups - 1) + groups - 2 - place)
    for distance in range(1, spare // 2 + 1):
        peer += [len(ahead) + 1, len(ahead)]
        ahead += [distance, groups - distance]
    if spare % 2 and groups % 2 == 0:
        peer.append(len(ahead))
        ahead.append(groups // 2)
    return np.array(ahead, dtype=np.int64), np.array(peer, dtype=np.int64)
