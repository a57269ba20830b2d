"""The ways to serve a model on a cluster, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.arrays import divisors
from meshwright.cluster.assembly import Cluster
from meshwright.errors import InputError
from meshwright.inference.replica import Costs, ReplicaModel
from meshwright.inference.request import Replica, Request
from meshwright.model.architecture import Model
from meshwright.network.flow_table import Flows
from meshwright.network.flows import finish_times
from meshwright.results import Result

MAX_TP = 32
MAX_BATCH = 4096
_STAGES = (1, 2, 4, 8, 16)
_PREFILL_CHOICES = 3


@dataclass(frozen=True)
class Deployment(Result):
    layout: Replica
    batch: int
    """Sequences that each attention group decodes in one step."""
    ttft_s: float
    tpot_s: float
    requests_per_s: float
    """For one decoding replica."""
    tokens_per_s_per_gpu: float
    """Output tokens, over the GPUs of both phases."""
    prefill_layout: Replica | None = None
    prefill_replicas_per_replica: float = 0.0
    kv_transfer_s: float = 0.0

    def gpus_for(self, load: float) -> int:
        """In whole replicas, for the requests that keep `load` decoding replicas busy."""
        prefills = math.ceil(load * self.prefill_replicas_per_replica)
        prefill_gpus = self.prefill_layout.gpus if self.prefill_layout else 0
        return math.ceil(load) * self.layout.gpus + prefills * prefill_gpus

    def lateness(self, request: Request) -> float:
        """The larger of the two latencies as a multiple of its target."""
        pairs = (self.ttft_s, request.ttft), (self.tpot_s, request.tpot)
        return max(
            (value / (target or math.ulp(1)) for value, target in pairs if target is not None),
            default=0.0,
        )


def replicas(model: Model, request: Request, stages: Sequence[int]) -> list[Replica]:
    """With experts, either tp splits each of them, or they are spread over a stage's ranks."""
    experts = math.gcd(*(part.count for part in model.experts)) or 1
    heads, found = model.common_heads, []
    for flag, value, whole in (("--tp", request.tp, heads), ("--ep", request.ep, experts)):
        if value and whole % value:
            what = "attention heads" if flag == "--tp" else "experts"
            raise InputError(
                f"does not divide the {what}",
                field=flag,
                value=value,
                remedy=f"Use a divisor of {whole}.",
            )
    for tp in [request.tp] if request.tp else [d for d in divisors(heads) if d <= MAX_TP]:
        for ep in [request.ep] if request.ep else divisors(experts):
            for pp in [request.pp] if request.pp else stages:
                dp = max(1, ep // tp)
                if (
                    (ep == 1 or ep % tp == 0)
                    and tp * dp * pp <= request.gpus
                    and pp <= len(model.layers)
                ):
                    found.append(Replica(tp, pp, dp, ep, tp * dp * pp))
    if not found:
        remedy = (
            "Keep pp x max(tp, ep) within the GPUs, pp within the layers, and ep a multiple of tp."
        )
        raise InputError(
            "no replica has these degrees", field="--gpus", value=request.gpus, remedy=remedy
        )
    return found


def deployments(model: Model, cluster: Cluster, costs: Costs, request: Request) -> list[Deployment]:
    """Every replica and batch that fits in memory."""
    # Other pipeline depths multiply the search, so they are tried only when memory calls for them.
    for stages in (_STAGES, range(1, _STAGES[-1] + 1)):
        layouts = replicas(model, request, stages)
        candidates = [ReplicaModel(model, cluster, costs, request, one) for one in layouts]
        if fitting := [one for one in candidates if one.sequences_held(request.tokens)]:
            break
    if not request.disaggregate:
        return [deployment for one in fitting for deployment in _together(one)]
    ranked = sorted(fitting, key=lambda one: _prefill_order(one, request))
    options = (
        deployment
        for decode in fitting
        for prefill in [p for p in ranked if p.replica.gpus + decode.replica.gpus <= request.gpus][
            :_PREFILL_CHOICES
        ]
        for deployment in _apart(prefill, decode, cluster)
    )
    least = 2 * min((one.replica.gpus for one in fitting), default=0)
    if least > request.gpus:
        problem = "is too few for a replica of each phase"
        raise InputError(
            problem,
            field="--gpus",
            value=request.gpus,
            remedy=f"Use {least} or more, or serve both together.",
        )
    found = list(options)
    if request.request_rate:
        return found
    return [one for one in found if one.gpus_for(1) <= request.gpus] or found


def choose(options: list[Deployment], request: Request) -> Deployment:
    """The most tokens for a GPU within the targets, or else the nearest to the targets."""
    return min(
        options, key=lambda one: (max(1.0, one.lateness(request)), -one.tokens_per_s_per_gpu)
    )


def frontier(options: list[Deployment]) -> list[Deployment]:
    """Those that no other beats in both time for a token and throughput."""
    best: list[Deployment] = []
    for one in sorted(options, key=lambda one: (one.tpot_s, -one.tokens_per_s_per_gpu)):
        if not best or one.tokens_per_s_per_gpu > best[-1].tokens_per_s_per_gpu:
            best.append(one)
    return best


def _steps(one: ReplicaModel) -> Iterator[tuple[int, int, float]]:
    """Each batch, the sequences that an attention group then has in flight, and a token's time."""
    request, pp = one.request, one.replica.pp
    held = one.sequences_held(request.tokens)
    most = min(MAX_BATCH, max(1, held // pp))
    ladder = {size << shift for size in (2, 3) for shift in range(12)} | {1, most}
    for batch in (
        [request.batch] if request.batch else sorted(size for size in ladder if size <= most)
    ):
        if batch <= held:
            stages, in_flight = one.decode_seconds(batch), min(pp, held // batch)
            yield batch, batch * in_flight, max(sum(stages), in_flight * max(stages))


def _together(one: ReplicaModel) -> Iterator[Deployment]:
    """A sequence's tokens also wait while the prompts of those beside it are prefilled."""
    prefill, outputs, replica = one.prefill_seconds(), one.request.output_tokens, one.replica
    for batch, sequences, step in _steps(one):
        tpot = step + (sequences - 1) * max(prefill) / outputs
        rate = sequences * replica.dp / (sum(prefill) + (outputs - 1) * tpot + tpot - step)
        yield Deployment(replica, batch, sum(prefill), tpot, rate, rate * outputs / replica.gpus)


def _prefill_order(one: ReplicaModel, request: Request) -> tuple[float, float]:
    stages = one.prefill_seconds()
    late = sum(stages) / request.ttft if request.ttft else 0.0
    return max(1.0, late), max(stages) * one.replica.gpus / one.replica.dp


def _apart(prefill: ReplicaModel, decode: ReplicaModel, cluster: Cluster) -> Iterator[Deployment]:
    request, stages = decode.request, prefill.prefill_seconds()
    transfers: dict[int, float] = {}
    for batch, sequences, step in _steps(decode):
        rate = sequences * decode.replica.dp / (request.output_tokens * step)
        ratio = rate * max(stages) / prefill.replica.dp
        senders = _prefill_gpus(prefill.replica, decode.replica, ratio, request.gpus)
        if senders not in transfers:
            transfers[senders] = transfer_seconds(prefill, cluster, senders, request.gpus - senders)
        transfer = transfers[senders]
        # A replica whose links are slower than its prefill is held to their pace.
        ratio *= max(1.0, transfer / max(stages))
        throughput = (
            rate * request.output_tokens / (decode.replica.gpus + ratio * prefill.replica.gpus)
        )
        yield Deployment(
            decode.replica,
            batch,
            sum(stages) + transfer,
            step,
            rate,
            throughput,
            prefill.replica,
            ratio,
            transfer,
        )


def _prefill_gpus(prefill: Replica, decode: Replica, ratio: float, gpus: int) -> int:
    """The job's GPUs split between the phases, to the nearest eighth, in whole replicas."""
    share = round(8 * ratio * prefill.gpus / (ratio * prefill.gpus + decode.gpus)) / 8
    count = min(round(share * gpus / prefill.gpus), (gpus - decode.gpus) // prefill.gpus)
    return max(1, count) * prefill.gpus


def transfer_seconds(
    prefill: ReplicaModel, cluster: Cluster, senders: int, receivers: int
) -> float:
    """Every prefill rank hands over one prompt's cache at once, to the GPUs after its pool."""
    fabric, replica, source = cluster.fabric, prefill.replica, np.arange(senders)
    by_stage = np.array(prefill.stage_cache_bytes(prefill.request.prompt_tokens))
    sizes = by_stage[source % replica.gpus // (replica.tp * replica.dp)]
    flows = Flows(source, senders + source % receivers, sizes, np.zeros(senders))
    demands, delays = flows.route(fabric)
    return float((finish_times(demands, fabric.links.capacity, sizes, flows.start) + delays).max())
