"""`import` as text. Each kind of result registers its own view."""

from __future__ import annotations

import functools
from collections import defaultdict

from meshwright.cli.views.text import heading, say, table
from meshwright.measurements.importing.formats import Imported
from meshwright.measurements.importing.surveys import ImportedTopology

_FINDINGS_SHOWN = 12


@functools.singledispatch
def show_imported(result: Imported) -> None:
    table(["<", "<"], result.to_dict().items(), header=False)


@show_imported.register
def _show_topology(result: ImportedTopology) -> None:
    counts = {"hosts": result.hosts, "switches": result.switches, "links": result.links}
    counts["blocks"] = result.facts.get("blocks", 0)
    say(
        f"{result.format}: " + ", ".join(f"{n:,} {noun}" for noun, n in counts.items() if n), "bold"
    )
    say(f"As a cluster: {result.gpus:,} GPUs in {result.system} nodes")
    by_kind = defaultdict(list)
    for finding in result.findings:
        by_kind[finding.kind].append(finding)
    for kind, findings in by_kind.items():
        heading(f"{kind.replace('-', ' ').capitalize()} ({len(findings)})")
        table(["<", "<"], ((f.subject, f.detail) for f in findings[:_FINDINGS_SHOWN]), header=False)
        if len(findings) > _FINDINGS_SHOWN:
            say(f"and {len(findings) - _FINDINGS_SHOWN} more, which --json lists", indent=2)
    heading("Assumptions")
    table(["<", "<"], (("-", text) for text in result.assumptions), header=False)
    say()
    say(f"Wrote {result.output}." if result.output else "Add -o FILE to write the cluster file.")
