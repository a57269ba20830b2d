"""A step in the Trace Event format, which Perfetto and chrome://tracing open."""

from __future__ import annotations

import json
from typing import Any

from meshwright.report.timeline import Span, passes, transfers
from meshwright.simulation.step import Simulation
from meshwright.version import VERSION

TRACE_VERSION = 1


def trace_json(step: Simulation) -> str:
    events: list[dict[str, Any]] = []
    for stage in range(len(step.timeline.actions)):
        process = stage + 1  # Perfetto keeps process 0 for the kernel's idle task
        tracks = {"compute": passes(step, stage)} | transfers(step, stage)
        events.append(_label("process_name", process, name=f"stage {stage}"))
        events.append(_label("process_sort_index", process, sort_index=stage))
        for thread, (name, spans) in enumerate(tracks.items(), 1000 * process):
            events.append(_label("thread_name", process, name=name) | {"tid": thread})
            events += [_slice(span, name) | {"pid": process, "tid": thread} for span in spans]
    about = {
        "version": TRACE_VERSION,
        "meshwright": VERSION,
        "model": step.model,
        "cluster": step.cluster,
        "layout": step.layout.to_dict(),
        "step_time_s": step.step_time_s,
    }
    trace = {"traceEvents": events, "displayTimeUnit": "ms", "otherData": about}
    return json.dumps(trace, separators=(",", ":"), allow_nan=False) + "\n"


def _label(kind: str, process: int, **values: object) -> dict[str, Any]:
    return {"ph": "M", "name": kind, "pid": process, "args": values}


def _slice(span: Span, category: str) -> dict[str, Any]:
    # Both ends are rounded to nanoseconds first, so that neighbours cannot come to overlap.
    start, end = round(span.start * 1e9), round(span.end * 1e9)
    times = {"ts": start / 1e3, "dur": (end - start) / 1e3}
    return {"ph": "X", "name": span.name, "cat": category, **times, "args": span.details}
