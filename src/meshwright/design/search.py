"""From a budget to the clusters that no other beats in time to train, cost and power at once."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field

from meshwright.catalog.hardware import System
from meshwright.cluster.document import MAX_GPUS
from meshwright.cluster.surveying import survey_cluster
from meshwright.design.sweep import Sweep, Task
from meshwright.design.tasks import Record, Study
from meshwright.design.variants import ClusterFile, improvements, variants
from meshwright.errors import InputError

_SIZE_STEPS = 16
"""Sizes are multiples of about this share of the largest, so that batches can divide among them."""
_PROBE_GPUS = 1024
_ESTIMATE_ERROR = 0.01
_SCALING = (0.25, 0.5, 1, 2)


@dataclass
class Point:
    cluster: ClusterFile
    cost_usd: float
    power_w: float
    estimate: Record = field(default_factory=dict)
    appraisal: Record | None = None


def largest_size(study: Study, system: System) -> int:
    """A first guess, from a small reference cluster."""
    brief, gpus = study.brief, max(1, _PROBE_GPUS // system.domain) * system.domain
    built = survey_cluster(study.cluster({"system": brief.system, "gpus": gpus}), study.catalog)
    sites = max(brief.sites, default=2)
    power = brief.power or (brief.site_power and brief.site_power * sites)
    limits = (power, built.power["total"]), (brief.budget, built.cost["total"]), (brief.gpus, gpus)
    most = min(limit / amount * gpus for limit, amount in limits if limit)
    if most * min(brief.scale, default=1) > MAX_GPUS:
        problem = f"would buy more than the limit of {MAX_GPUS:,} GPUs"
        raise InputError(problem, field="budget", remedy="Lower it, or add --gpus N.")
    return int(most)


class DesignSearch:
    def __init__(self, study: Study, system: System, start: int, sweep: Sweep) -> None:
        self.study, self.system, self.start, self.sweep = study, system, start, sweep
        self.rejected: Counter[str] = Counter()
        self._refusal: Record = {}
        self.quantum = max(
            system.gpus_per_node, 1 << (max(1, start // _SIZE_STEPS).bit_length() - 1)
        )
        self.points = self._estimated(self._sized())

    def pareto(self) -> list[Point]:
        """Simulate whatever could be on the front, until only simulated points are."""
        while True:
            days = self._days()
            ranked = sorted(
                range(len(days)),
                key=lambda i: (days[i], self.points[i].cost_usd, self.points[i].power_w),
            )
            front: list[Point] = []
            for point in (self.points[index] for index in ranked):
                if not any(
                    f.cost_usd <= point.cost_usd and f.power_w <= point.power_w for f in front
                ):
                    front.append(point)
            if not front:
                raise self._nothing_left()
            if not (unknown := [point for point in front if point.appraisal is None]):
                return front
            tasks = [
                ("simulate", {"cluster": p.cluster, "layout": p.estimate["layout"]})
                for p in unknown
            ]
            for point, result in zip(unknown, self._run(tasks), strict=True):
                point.appraisal = result
                if result is None:
                    self.points.remove(point)

    def marginals(self, point: Point) -> list[Record]:
        """Each change is planned anew, and compared with the design planned the same way.

        Goodput is held equal, since the noise of its trials would hide a small saving.
        """
        changes = [("", point.cluster), *improvements(point.cluster, self.system)]
        base, *results = self.sweep([("simulate", {"cluster": cluster}) for _, cluster in changes])
        return [
            {"change": name, "refused": result.get("refused") or base["refused"]}
            if "refused" in result or "refused" in base
            else {
                "change": name,
                "days_saved": base["days_to_train"]
                * (1 - result["step_time_s"] / base["step_time_s"]),
                "added_cost_usd": result["cost_usd"]["total"] - base["cost_usd"]["total"],
                "added_power_w": result["power_w"]["total"] - base["power_w"]["total"],
            }
            for (name, _), result in zip(changes[1:], results, strict=True)
        ]

    def scaling(self, point: Point) -> list[Record]:
        """The same fabric and batch at other sizes. Efficiency is against the smallest."""
        clusters = [
            point.cluster | {"gpus": int(point.cluster["gpus"] * share)} for share in _SCALING
        ]
        results = self.sweep(
            [(task, {"cluster": cluster}) for cluster in clusters for task in ("simulate", "tiers")]
        )
        rows = [
            {
                "gpus": run["gpus"],
                "tokens_per_s": run["plan"]["tokens_per_s"],
                "days_to_train": run["days_to_train"],
            }
            | height
            for run, height in zip(results[::2], results[1::2], strict=True)
            if "refused" not in run and "refused" not in height
        ]
        return [
            row
            | {
                "efficiency": row["tokens_per_s"]
                / row["gpus"]
                * rows[0]["gpus"]
                / rows[0]["tokens_per_s"]
            }
            for row in rows
        ]

    def _sized(self) -> list[Point]:
        asked = [
            (cluster, share)
            for cluster in variants(self.study.brief, self.system)
            for share in self.study.brief.scale
        ]
        common = {"start": self.start, "quantum": self.quantum}
        sizes = self._run(
            [("size", {"cluster": cluster, "share": share} | common) for cluster, share in asked]
        )
        points = {}
        for (cluster, _), found in zip(asked, sizes, strict=True):
            if found:
                named = cluster | {
                    "name": f"{found['gpus']}-{cluster['name']}",
                    "gpus": found["gpus"],
                }
                points[named["name"]] = Point(named, found["cost_usd"], found["power_w"])
        return list(points.values())

    def _estimated(self, points: list[Point]) -> list[Point]:
        """Layouts come from one whole search for each size, domain and number of sites."""

        def reference(point: Point) -> str:
            return json.dumps(
                {k: v for k, v in point.cluster.items() if k in ("system", "gpus", "sites")}
            )

        references = list(dict.fromkeys(map(reference, points)))
        searched = dict(
            zip(
                references,
                self._run([("layouts", {"cluster": json.loads(r)}) for r in references]),
                strict=True,
            )
        )
        planned = [
            (point, found["layouts"]) for point in points if (found := searched[reference(point)])
        ]
        tasks = [
            ("estimate", {"cluster": point.cluster, "candidates": layouts})
            for point, layouts in planned
        ]
        for (point, _), estimate in zip(planned, self._run(tasks), strict=True):
            point.estimate = estimate or {}
        return [point for point in points if point.estimate]

    def _days(self) -> list[float]:
        """An unsimulated point is given the best ratio of days to estimate seen at its size."""
        ratios: dict[int, float] = {}
        for point in self.points:
            if point.appraisal:
                ratio, gpus = (
                    point.appraisal["days_to_train"] / point.estimate["step_time_s"],
                    point.cluster["gpus"],
                )
                ratios[gpus] = min(ratio, ratios.get(gpus, ratio))
        hopeful = min(ratios.values(), default=1.0) * (1 - _ESTIMATE_ERROR)
        return [
            point.appraisal["days_to_train"]
            if point.appraisal
            else point.estimate["step_time_s"]
            * (1 - _ESTIMATE_ERROR)
            * ratios.get(point.cluster["gpus"], hopeful)
            for point in self.points
        ]

    def _run(self, tasks: list[Task]) -> list[Record | None]:
        results = self.sweep(tasks)
        for result in results:
            if "refused" in result:
                self.rejected[result["refused"]] += 1
                self._refusal = result
        return [None if "refused" in result else result for result in results]

    def _nothing_left(self) -> InputError:
        last = self._refusal
        return InputError(
            f"no design can run the job: {last['refused']}",
            field=last["field"],
            remedy=last["remedy"],
        )
