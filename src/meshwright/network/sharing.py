"""Max-min sharing of links among the demands that are active, kept up to date piece by piece.

A demand's speed is a share of the speed that it has alone. Only a link that would be over its
capacity at full speeds can bind, so a change is solved over the demands that such links join.
Starting and finishing touch one number for each link, because memory traffic is what they cost.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from meshwright.arrays import Bools, Floats, Ints, Number, offsets
from meshwright.compiled import inlined, lean_kernel
from meshwright.network.demands import Demands
from meshwright.network.heap import Heap, first_key, new_heap, pop, put

FULL = 1.0 + 1e-9
_CHANGED, _ACTIVE, _ACTIVE_ENTRIES = range(3)
_FREE, _PULL, _LEVEL = range(3)


class Problem(NamedTuple):
    """Room for one solve: its demands, and their entries on overloaded links, numbered anew."""

    demand: Ints
    has_demand: Bools
    start: Ints
    link: Ints
    usage: Floats
    fabric_link: Ints
    own_link: Ints
    """Each link's number here, or -1."""
    fill: Floats
    """For each link: the share left, the unfixed demands' use for a unit of rate, their ratio."""
    limits: Heap


class Sharing(NamedTuple):
    start: Ints
    link: Ints
    usage: Floats
    """The share of the link that the demand takes at full speed."""
    first_user: Ints
    user: Ints
    """The same entries by link."""
    pace: Floats
    """Each demand's bytes a second at full speed, which is what fairness equalises."""
    active: Bools
    active_list: Ints
    active_place: Ints
    speed: Floats
    remaining: Floats
    """Seconds of work at full speed that were left at the time `since`."""
    since: Floats
    events: Heap
    """An active demand's finish. The caller may keep an idle demand's next start here."""
    offered: Floats
    counters: Ints
    problem: Problem


def new_sharing(usage: Demands, pace: Floats, links: int) -> Sharing:
    count, entries = len(usage), len(usage.link)
    start, link = usage.start.astype(np.int64, copy=False), usage.link.astype(np.int32, copy=False)
    first_user, user = offsets(np.bincount(link, minlength=links)), np.zeros(entries, np.int32)
    _list_users(start, link, first_user.copy(), user)
    problem = Problem(
        demand=np.zeros(count, np.int32),
        has_demand=np.zeros(count, dtype=bool),
        start=np.zeros(count + 1, np.int64),
        link=np.zeros(entries, np.int32),
        usage=np.zeros(entries),
        fabric_link=np.zeros(links, np.int32),
        own_link=np.full(links, -1, np.int32),
        fill=np.zeros((links, 3)),
        limits=new_heap(count),
    )
    return Sharing(
        start=start,
        link=link,
        usage=usage.weight,
        first_user=first_user,
        user=user,
        pace=pace,
        active=np.zeros(count, dtype=bool),
        active_list=np.zeros(count, np.int32),
        active_place=np.zeros(count, np.int32),
        speed=np.ones(count),
        remaining=np.zeros(count),
        since=np.zeros(count),
        events=new_heap(count),
        offered=np.zeros(links),
        counters=np.zeros(3, np.int64),
        problem=problem,
    )


@inlined
def is_stale(state: Sharing) -> bool:
    return bool(state.counters[_CHANGED] > 0)


@inlined
def begin(state: Sharing, demand: Number, work: float, now: float) -> None:
    """Start a demand. Until the next solve it takes a share in proportion to its usage."""
    worst, offered = 1.0, state.offered
    for entry in range(state.start[demand], state.start[demand + 1]):
        link = np.uint32(state.link[np.uint64(entry)])
        offered[link] += state.usage[np.uint64(entry)]
        worst = max(worst, offered[link])
    state.active[demand] = True
    state.active_list[state.counters[_ACTIVE]] = demand
    state.active_place[demand] = state.counters[_ACTIVE]
    state.counters[_ACTIVE] += 1
    state.counters[_ACTIVE_ENTRIES] += state.start[demand + 1] - state.start[demand]
    state.speed[demand], state.remaining[demand], state.since[demand] = 1 / worst, work, now
    put(state.events, demand, now + work * worst)
    if worst > FULL:
        _include(state, demand)


@inlined
def finish(state: Sharing, demand: Number) -> None:
    worst, offered = 1.0, state.offered
    for entry in range(state.start[demand], state.start[demand + 1]):
        link = np.uint32(state.link[np.uint64(entry)])
        worst = max(worst, offered[link])
        offered[link] -= state.usage[np.uint64(entry)]
    state.active[demand] = False
    state.counters[_ACTIVE] -= 1
    state.counters[_ACTIVE_ENTRIES] -= state.start[demand + 1] - state.start[demand]
    last, place = state.active_list[state.counters[_ACTIVE]], state.active_place[demand]
    state.active_list[place], state.active_place[last] = last, place
    if worst > FULL:
        _include(state, demand)


@inlined
def solve(state: Sharing, now: float) -> int:
    """Progressive filling with a lazy heap. Returns the entries visited, as a measure of cost."""
    problem = state.problem
    links, visited = _collect(state)
    for own in range(links):
        problem.fill[own, _LEVEL] = 1 / problem.fill[own, _PULL]
        problem.own_link[problem.fabric_link[own]] = -1
    for place in range(state.counters[_CHANGED]):
        problem.has_demand[problem.demand[place]] = False
        if state.active[problem.demand[place]]:
            put(problem.limits, place, _limit(state, place))
    state.counters[_CHANGED] = 0
    while problem.limits.size[0]:
        first = np.int64(problem.limits.item[0])
        level = _limit(state, first)
        # A limit only rises as other rates are fixed, so a stale one is renewed when it comes up.
        if level > first_key(problem.limits) * (1 + 1e-10):
            put(problem.limits, first, level)
        else:
            _fix(state, pop(problem.limits), level, now)
    return visited


@inlined
def _include(state: Sharing, demand: Number) -> None:
    if not state.problem.has_demand[demand]:
        state.problem.has_demand[demand] = True
        state.problem.demand[state.counters[_CHANGED]] = demand
        state.counters[_CHANGED] += 1


@inlined
def _collect(state: Sharing) -> tuple[int, int]:
    """Spread from the changed demands over overloaded links, and write the problem down."""
    problem, changed = state.problem, state.counters[_CHANGED]
    place = entries = links = visited = 0
    # Looking for neighbours must not cost more than solving for every active demand would.
    allowance = state.counters[_ACTIVE_ENTRIES] // 2
    while place < state.counters[_CHANGED]:
        demand = problem.demand[place]
        active, per_rate = state.active[demand], 1 / state.pace[demand]
        for entry in range(
            state.start[demand], state.start[demand + 1] if active or allowance >= 0 else 0
        ):
            link = np.uint32(state.link[np.uint64(entry)])
            # A changed demand may have relieved a link, whose other users can then speed up.
            spreads = place < changed
            if active and state.offered[link] > FULL:
                if problem.own_link[link] < 0:
                    problem.own_link[link], problem.fabric_link[links] = links, link
                    problem.fill[links, _FREE], problem.fill[links, _PULL] = 1.0, 0.0
                    links, spreads = links + 1, True
                own = np.uint32(problem.own_link[link])
                problem.link[entries], problem.usage[entries] = own, state.usage[entry]
                problem.fill[own, _PULL] += state.usage[entry] * per_rate
                entries += 1
            if spreads and allowance >= 0:
                allowance = _spread(state, np.int64(link), allowance)
        visited += active * (state.start[demand + 1] - state.start[demand])
        place += 1
        problem.start[place] = entries
    return links, visited + (state.counters[_ACTIVE_ENTRIES] // 2 - max(allowance, 0)) // 4


@inlined
def _spread(state: Sharing, link: Number, allowance: int) -> int:
    allowance -= state.first_user[link + 1] - state.first_user[link]
    users = state.active_list if allowance < 0 else state.user
    first = 0 if allowance < 0 else state.first_user[link]
    for slot in range(
        first, state.counters[_ACTIVE] if allowance < 0 else state.first_user[link + 1]
    ):
        if state.active[users[slot]]:
            _include(state, np.int64(users[slot]))
    return int(allowance)


@inlined
def _limit(state: Sharing, place: Number) -> float:
    problem = state.problem
    level: float = state.pace[problem.demand[place]]
    for entry in range(problem.start[place], problem.start[place + 1]):
        level = min(level, problem.fill[np.uint32(problem.link[np.uint64(entry)]), _LEVEL])
    return level


@inlined
def _fix(state: Sharing, place: Number, rate: float, now: float) -> None:
    problem, fill = state.problem, state.problem.fill
    demand = np.int64(problem.demand[place])
    per_rate = 1 / state.pace[demand]
    speed = rate * per_rate
    for entry in range(problem.start[place], problem.start[place + 1]):
        own, usage = np.uint32(problem.link[np.uint64(entry)]), problem.usage[np.uint64(entry)]
        fill[own, _FREE] -= usage * speed
        fill[own, _PULL] -= usage * per_rate
        # Rounding must not lower a level; once the last user is fixed, nothing reads it.
        fill[own, _LEVEL] = max(fill[own, _LEVEL], fill[own, _FREE] / fill[own, _PULL])
    if abs(speed - state.speed[demand]) > 1e-13 * speed:
        done = state.speed[demand] * (now - state.since[demand])
        state.remaining[demand] = max(0.0, state.remaining[demand] - done)
        state.speed[demand], state.since[demand] = speed, now
        put(state.events, demand, now + state.remaining[demand] / speed)


@lean_kernel
def _list_users(start: Ints, link: Ints, next_slot: Ints, user: Ints) -> None:
    for demand in range(len(start) - 1):
        for entry in range(start[demand], start[demand + 1]):
            user[next_slot[link[entry]]] = demand
            next_slot[link[entry]] += 1
