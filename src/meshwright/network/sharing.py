"""Max-min sharing of links among the demands that are active, kept up to date piece by piece.

A demand's speed is a share of the speed that it has alone. Only a link that would be over its
capacity at full speeds can bind, so a change is solved over the demands that such links join.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from meshwright.arrays import Bools, Floats, Ints, Number, offsets
from meshwright.compiled import inlined
from meshwright.network.demands import Demands
from meshwright.network.heap import Heap, first_key, new_heap, pop, put

FULL = 1.0 + 1e-9
_CHANGED, _ROUND = range(2)


class Sharing(NamedTuple):
    start: Ints
    link: Ints
    usage: Floats
    """The share of the link that the demand takes at full speed."""
    pace: Floats
    """Each demand's bytes a second at full speed, which is what fairness equalises."""
    active: Bools
    speed: Floats
    remaining: Floats
    """Seconds of work at full speed that were left at the time `since`."""
    since: Floats
    events: Heap
    """An active demand's finish. The caller may keep an idle demand's next start here."""
    offered: Floats
    first_user: Ints
    users: Ints
    user: Ints
    user_pull: Floats
    """Link l's active demands are the `users[l]` from `first_user[l]` on, in no order."""
    user_entry: Ints
    entry_slot: Ints
    counters: Ints
    changed: Ints
    is_changed: Bools
    demand_round: Ints
    free: Floats
    pull: Floats
    level: Floats
    """During a solve, the rate that each overloaded link could give its unfixed demands."""
    collected: Ints
    levels: Heap


def new_sharing(usage: Demands, pace: Floats, links: int) -> Sharing:
    count, entries = len(usage), len(usage.link)
    return Sharing(
        start=usage.start.astype(np.int64, copy=False),
        link=usage.link.astype(np.int32, copy=False),
        usage=usage.weight,
        pace=pace,
        active=np.zeros(count, dtype=bool),
        speed=np.ones(count),
        remaining=np.zeros(count),
        since=np.zeros(count),
        events=new_heap(count),
        offered=np.zeros(links),
        first_user=offsets(np.bincount(usage.link, minlength=links)),
        users=np.zeros(links, np.int32),
        user=np.zeros(entries, np.int32),
        user_pull=np.zeros(entries),
        user_entry=np.zeros(entries, np.int32),
        entry_slot=np.zeros(entries, np.int32),
        counters=np.zeros(2, np.int64),
        changed=np.zeros(links, np.int32),
        is_changed=np.zeros(links, dtype=bool),
        demand_round=np.zeros(count, np.int64),
        free=np.zeros(links),
        pull=np.zeros(links),
        level=np.full(links, np.inf),
        collected=np.zeros(count, np.int32),
        levels=new_heap(count),
    )


@inlined
def is_stale(state: Sharing) -> bool:
    return bool(state.counters[_CHANGED] > 0)


@inlined
def begin(state: Sharing, demand: Number, work: float, now: float) -> None:
    """Start a demand. Until the next solve it takes a share in proportion to its usage."""
    worst = 1.0
    for entry in range(state.start[demand], state.start[demand + 1]):
        link = state.link[entry]
        slot = state.first_user[link] + state.users[link]
        state.users[link] += 1
        state.user[slot], state.user_pull[slot] = demand, state.usage[entry] / state.pace[demand]
        state.user_entry[slot], state.entry_slot[entry] = entry, slot
        state.offered[link] += state.usage[entry]
        if state.offered[link] > FULL:
            worst = max(worst, state.offered[link])
            _mark(state, link)
    state.active[demand] = True
    state.speed[demand], state.remaining[demand], state.since[demand] = 1 / worst, work, now
    put(state.events, demand, now + work * worst)


@inlined
def finish(state: Sharing, demand: Number) -> None:
    state.active[demand] = False
    for entry in range(state.start[demand], state.start[demand + 1]):
        link = state.link[entry]
        if state.offered[link] > FULL:
            _mark(state, link)
        state.users[link] -= 1
        slot, last = state.entry_slot[entry], state.first_user[link] + state.users[link]
        state.user[slot], state.user_pull[slot] = state.user[last], state.user_pull[last]
        state.user_entry[slot] = state.user_entry[last]
        state.entry_slot[state.user_entry[slot]] = slot
        state.offered[link] = state.offered[link] - state.usage[entry] if state.users[link] else 0.0


@inlined
def solve(state: Sharing, now: float) -> int:
    """Progressive filling with a lazy heap. Returns the entries visited, as a measure of cost."""
    state.counters[_ROUND] += 1
    demands, visited = _collect(state, state.counters[_ROUND])
    for place in range(demands):
        put(state.levels, np.int64(state.collected[place]), _limit(state, state.collected[place]))
    while state.levels.size[0]:
        demand = np.int64(state.levels.item[0])
        level = _limit(state, demand)
        # A limit only rises as other rates are fixed, so a stale one is renewed when it comes up.
        if level > first_key(state.levels) * (1 + 1e-10):
            put(state.levels, demand, level)
        else:
            _fix(state, pop(state.levels), level / state.pace[demand], now)
    for place in range(state.counters[_CHANGED]):
        state.is_changed[state.changed[place]] = False
        state.level[state.changed[place]] = np.inf
    state.counters[_CHANGED] = 0
    return visited


@inlined
def _mark(state: Sharing, link: int) -> None:
    if not state.is_changed[link]:
        state.is_changed[link] = True
        state.changed[state.counters[_CHANGED]] = link
        state.counters[_CHANGED] += 1


@inlined
def _collect(state: Sharing, current: int) -> tuple[int, int]:
    """Spread from the changed links over overloaded ones, and list the demands on them."""
    demands = visited = done = 0
    while done < state.counters[_CHANGED]:
        link = state.changed[done]
        done += 1
        pull = 0.0
        for slot in range(state.first_user[link], state.first_user[link] + state.users[link]):
            demand = state.user[slot]
            pull += state.user_pull[slot]
            if state.demand_round[demand] == current:
                continue
            state.demand_round[demand], state.collected[demands] = current, demand
            demands += 1
            visited += state.start[demand + 1] - state.start[demand]
            for entry in range(state.start[demand], state.start[demand + 1]):
                if state.offered[state.link[entry]] > FULL:
                    _mark(state, state.link[entry])
        if state.offered[link] > FULL:
            state.free[link], state.pull[link], state.level[link] = 1.0, pull, 1 / pull
    return demands, visited


@inlined
def _limit(state: Sharing, demand: Number) -> float:
    level: float = state.pace[demand]
    for entry in range(state.start[demand], state.start[demand + 1]):
        level = min(level, state.level[state.link[entry]])
    return level


@inlined
def _fix(state: Sharing, demand: Number, speed: float, now: float) -> None:
    for entry in range(state.start[demand], state.start[demand + 1]):
        link = state.link[entry]
        if state.level[link] < np.inf:
            state.free[link] -= state.usage[entry] * speed
            state.pull[link] -= state.usage[entry] / state.pace[demand]
            # Rounding must not lower a level; once the last user is fixed, nothing reads it.
            state.level[link] = max(state.level[link], state.free[link] / state.pull[link])
    if speed != state.speed[demand]:
        done = state.speed[demand] * (now - state.since[demand])
        state.remaining[demand] = max(0.0, state.remaining[demand] - done)
        state.speed[demand], state.since[demand] = speed, now
        put(state.events, demand, now + state.remaining[demand] / speed)
