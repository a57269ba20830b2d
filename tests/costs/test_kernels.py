"""The cost of an operation obeys the hardware's limits, and moves as the mechanisms say."""

import numpy as np
import pytest
from helpers import small_model

from meshwright import simulate
from meshwright.catalog.hardware import Accelerator
from meshwright.catalog.software import Software
from meshwright.catalog.store import Catalog
from meshwright.costs.kernels import Kernels
from meshwright.model.operations import Attend, Matmul, normalize

CATALOG = Catalog()


def kernels(chip="h100", features=(), **job):
    software = CATALOG.get(Software, "megatron-core", "").with_features(features)
    return Kernels(CATALOG.get(Accelerator, chip, ""), software, **job)


def attention(tokens=8192, heads=32, width=128):
    return Attend("attention", tokens, tokens, heads, heads, width, width, (tokens + 1) / 2)


@pytest.mark.parametrize("chip", CATALOG.entries("accelerators"))
def test_no_product_beats_the_roofline(chip):
    costs, random = kernels(chip), np.random.default_rng(0)
    for rows, inner, columns in (2 ** random.uniform(0, 15, (50, 3))).astype(int).tolist():
        op, moved = (
            Matmul("x", rows, inner, columns),
            2 * (rows * inner + inner * columns + rows * columns),
        )
        floor = max(op.flops / costs.accelerator.bf16, moved / costs.accelerator.memory_bandwidth)
        assert all(costs.seconds(op, phase) >= floor for phase in ("forward", "input", "weight"))


def test_small_products_are_less_efficient():
    products = [Matmul("x", side, side, side) for side in (256, 1024, 4096, 16384)]
    rates = [op.flops / kernels().seconds(op, "forward") for op in products]
    assert rates == sorted(rates)
    assert rates[0] < 0.05 * rates[-1]
    assert 0.55 < rates[-1] / 989e12 < 0.8


def test_attention_kernels_rank_by_how_they_are_written():
    tuned, portable, unfused = (
        kernels(features=x).seconds(attention(), "forward")
        for x in ([], ["no-tuned-attention"], ["no-fused-attention"])
    )
    assert 1.3 * tuned < portable < unfused / 2
    on_ampere = {
        kernels("a100-80gb", x).seconds(attention(), "input") for x in ([], ["no-tuned-attention"])
    }
    assert len(on_ampere) == 1


def test_narrow_heads_pay_more_for_their_softmax():
    wide, narrow = attention(heads=32, width=128), attention(heads=64, width=64)
    assert wide.flops == narrow.flops
    assert kernels().seconds(narrow, "forward") > 1.1 * kernels().seconds(wide, "forward")


def test_a_compiler_or_a_fused_kernel_saves_passes_over_memory():
    norm = normalize("norm", 2**26)
    fused, eager, compiled = (
        kernels(features=x).seconds(norm, "forward")
        for x in ([], ["no-fused-pointwise"], ["no-fused-pointwise", "compile"])
    )
    assert eager > 4 * fused
    assert compiled <= fused


def test_the_pace_is_that_of_the_slowest_of_the_chips():
    spread, random = kernels().accelerator.speed_spread, np.random.default_rng(0)
    assert kernels(gpus=1).pace == 1
    for gpus in (8, 1024):
        slowest = random.normal(0, spread, (2000, gpus)).max(axis=1).mean()
        assert 1 / kernels(gpus=gpus).pace - 1 == pytest.approx(slowest, rel=0.04)


def test_the_host_shows_only_when_kernels_are_short():
    def share(micro_batch, **options):
        job = {"gpus": 8, "global_batch": 256, "seq_len": 1024, "micro_batch": micro_batch}
        result = simulate(small_model(), "dgx-h100", **job, **options)
        return result.breakdown_s.get("launch", 0) / result.step_time_s

    assert share(1) > 0.2
    assert share(32) < 0.01
    assert share(1, features=["cuda-graphs"]) == 0
