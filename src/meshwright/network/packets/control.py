"""Congestion control: how a stream's rate and window answer marks, delay and loss."""

from __future__ import annotations

import math

from meshwright.arrays import Number
from meshwright.compiled import inlined
from meshwright.network.packets.state import AIMD, DCQCN, DELAY, NSCC, SECOND, Record

_NSCC_BDP = 150e3
_NSCC_DELAY = 12e6
"""NSCC's gains are stated for 100 Gb/s and 12 us."""
_CALM_DELAY = 1e6
_DELAY_GAIN = 0.0125


@inlined
def on_ack(stream: Record, law: Record, ack: Record) -> None:
    if stream.control == DCQCN:
        if ack.marked:
            _dcqcn_cut(stream, law, ack.time)
    elif stream.control == NSCC:
        _nscc(stream, law, ack)
    elif stream.control == DELAY:
        _follow_delay(stream, law, ack)
    elif stream.control == AIMD:
        if ack.marked:
            _cut_once(stream, law, ack.time, 0.5)
        else:
            stream.delay = ack.value
            _resize(stream, law, stream.window + law.payload * ack.size / stream.window)


@inlined
def on_loss(stream: Record, law: Record, size: Number, now: Number) -> None:
    if stream.control == NSCC:
        stream.troubled = True
        stream.ignored -= size
        _resize(stream, law, stream.window - size)
    elif stream.control in (DELAY, AIMD):
        _cut_once(stream, law, now, 0.5)


@inlined
def catch_up(stream: Record, law: Record, size: Number, now: Number) -> None:
    """Run DCQCN's increase timer and byte counter up to this packet, so they need no events."""
    stream.counted += size
    while stream.rate < stream.line:
        if now - stream.raised_at >= law.increase_timer:
            stream.raised_at += law.increase_timer
            stream.timer_steps += 1
            if math.isinf(law.byte_counter):
                stream.byte_steps = stream.timer_steps - 1
        elif stream.counted >= law.byte_counter:
            stream.counted -= law.byte_counter
            stream.byte_steps += 1
        else:
            break
        hyper = min(stream.timer_steps, stream.byte_steps) - law.fast_recovery_steps
        if hyper > 0:
            stream.target += hyper * law.hyper_step
        elif max(stream.timer_steps, stream.byte_steps) > law.fast_recovery_steps:
            stream.target += law.additive_step
        stream.target = min(stream.target, stream.line)
        stream.rate = min((stream.rate + stream.target) / 2 + 1, stream.line)


@inlined
def _dcqcn_cut(stream: Record, law: Record, now: Number) -> None:
    if stream.decayed_at >= 0:
        quiet = max(now - stream.decayed_at, 0) // law.alpha_timer
        stream.alpha *= (1 - law.alpha_gain) ** float(quiet)
    if law.clamp_target or stream.timer_steps or stream.byte_steps:
        stream.target = stream.rate
    stream.rate = max(stream.rate * (1 - stream.alpha / 2), min(law.min_rate, stream.line))
    stream.alpha += law.alpha_gain * (1 - stream.alpha)
    stream.raised_at = stream.decayed_at = now
    stream.timer_steps = stream.byte_steps = 0
    stream.counted = 0


@inlined
def _follow_delay(stream: Record, law: Record, ack: Record) -> None:
    """One cut takes the window to what would have met the target, so it acts in a round trip."""
    target = law.target_delay
    stream.delay = ack.value
    stream.calm = stream.calm + ack.size if ack.value < target / 2 else 0.0
    if ack.value > target:
        _cut_once(stream, law, ack.time, (stream.rtt + target) / (stream.rtt + ack.value))
    elif stream.calm > stream.window:
        _resize(stream, law, stream.window + ack.size / 8)
    else:
        step = max(law.payload, stream.cap / 256)
        _resize(stream, law, stream.window + step * ack.size / stream.window)


@inlined
def _nscc(stream: Record, law: Record, ack: Record) -> None:
    target, delay, now = law.target_delay, ack.value, ack.time
    scale = stream.line * stream.rtt / SECOND / _NSCC_BDP
    stream.delay += _DELAY_GAIN * (delay - stream.delay)
    if _quick_adapt(stream, law, ack):
        return
    stream.calm = stream.calm + ack.size if delay < _CALM_DELAY and not ack.marked else 0.0
    window = stream.window
    if ack.marked:
        if delay >= target and stream.delay > target and now - stream.cut_at >= stream.rtt:
            window *= max(0.5, 1 - 0.8 * (stream.delay - target) / stream.delay)
            stream.cut_at = now
    elif delay >= target:
        stream.growth += 5 * law.payload * scale * ack.size
    elif stream.calm > window:
        window += 0.25 * scale * ack.size
    else:
        stream.growth += 4 * law.payload * scale * (target - delay) / _NSCC_DELAY * ack.size
    stream.counted += ack.size
    due = now - stream.raised_at >= stream.rtt
    if due or stream.counted >= 8 * law.payload:
        window += stream.growth / window
        stream.growth = stream.counted = 0.0
    if due:
        window += 0.15 * law.payload * scale
        stream.raised_at = now
    _resize(stream, law, window)


@inlined
def _quick_adapt(stream: Record, law: Record, ack: Record) -> bool:
    """Under heavy congestion take the window down to what got through, and skip stale marks."""
    stream.achieved += ack.size
    stream.ignored -= ack.size
    if stream.ignored > 0 and ack.marked:
        return True
    if ack.time < stream.period_end:
        return False
    troubled = stream.troubled or ack.value > 4 * law.target_delay
    adapts = stream.period_end > 0 and troubled and stream.achieved < stream.cap / 8
    if adapts:
        _resize(stream, law, stream.achieved)
        stream.ignored = stream.flight
    stream.achieved, stream.troubled = 0.0, False
    stream.period_end = ack.time + stream.rtt + law.target_delay
    return bool(adapts)


@inlined
def _cut_once(stream: Record, law: Record, now: Number, factor: float) -> None:
    if now >= stream.period_end:
        _resize(stream, law, stream.window * factor)
        stream.period_end = now + stream.rtt + stream.delay


@inlined
def _resize(stream: Record, law: Record, window: float) -> None:
    stream.window = max(min(window, stream.cap), law.payload)


@inlined
def update_fair_rate(port: Record, extra: Record, law: Record, now: Number) -> None:
    """The rate that a long-haul port tells its senders, set anew every other local round trip.

    It is scaled by the port's capacity over what was offered, less a part to drain the queue.
    """
    elapsed = now - extra.measured_at
    if elapsed < 2 * law.rtt:
        return
    capacity = elapsed / port.ps_per_byte
    excess = port.queued - law.target_delay / port.ps_per_byte
    wanted = max(capacity - excess / 4, 0.9 * capacity)
    change = min(max(wanted / max(extra.offered, 1), 0.25), 2.0) ** 0.5
    extra.fair_rate = min(max(extra.fair_rate * change, law.min_rate), law.line)
    extra.measured_at, extra.offered = now, 0
