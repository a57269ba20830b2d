"""Gradients of the main layouts on 8 ranks, against the plain decoder in one process."""

import pytest
from run_specs import dense, launch, once, sparse, spec

CUBE = {"tp": 2, "pp": 2}
LAYOUTS = {
    "gpipe": (dense(2), 4, CUBE | {"schedule": "gpipe"}),
    "1f1b": (dense(2), 6, CUBE | {"schedule": "1f1b"}),
    "interleaved": (dense(4), 4, CUBE | {"schedule": "interleaved"}),
    "zero-bubble": (dense(2), 6, CUBE | {"schedule": "zero-bubble"}),
    "dualpipe": (dense(4), 8, CUBE | {"schedule": "dualpipe"}),
    "fsdp": (dense(1), 8, {"zero": 3}),
    "context": (dense(1), 2, {"cp": 2, "tp": 2, "order": "tp-dp-cp-pp"}),
    "expert": (sparse(1), 4, {"ep": 4, "tp": 2}),
    "uneven": (dense(4), 4, {"pp": 4, "stage_layers": "1,2,1,0", "order": "tp-cp-pp-dp"}),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    jobs = {
        name: ("train", spec(model, 8, batch, {"steps": 1}, **layout))
        for name, (model, batch, layout) in LAYOUTS.items()
    }
    return once("eight-ranks", tmp_path_factory, lambda _: launch(8, jobs))


@pytest.mark.parametrize("name", LAYOUTS)
def test_gradients_match_one_process(outcomes, name):
    error, where = outcomes[name].worst
    assert 0 < error < 1e-5, where
