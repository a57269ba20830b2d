import pytest
from helpers import small_model

from meshwright import simulate

JOB = {"gpus": 8, "global_batch": 16, "seq_len": 1024}


@pytest.mark.parametrize(
    ("saved", "flags", "same_as"),
    [
        ({}, {"tp": 2}, {"tp": 2}),
        ({"pp": 2}, {"vpp": 2}, {"pp": 2, "vpp": 2}),
        ({"pp": 2}, {"schedule": "dualpipe"}, {"pp": 2, "schedule": "dualpipe"}),
        ({"pp": 2, "vpp": 2}, {"vpp": 1}, {"pp": 2}),
        ({"pp": 2, "vpp": 2}, {"schedule": "1f1b"}, {"pp": 2}),
        ({"pp": 2, "vpp": 2}, {"pp": 1}, {}),
        ({"pp": 2, "stage_layers": "5,3"}, {"pp": 2}, {"pp": 2, "stage_layers": "5,3"}),
        ({"zero": 3, "fsdp_group": 4}, {"gpus": 8}, {"zero": 3, "fsdp_group": 4}),
    ],
)
def test_a_flag_beside_a_plan_file_acts_as_it_would_have_at_first(saved, flags, same_as, tmp_path):
    path = tmp_path / "plan.json"
    simulate(small_model(), "dgx-h100", output=path, **JOB, **saved)
    expected = simulate(small_model(), "dgx-h100", **JOB, **same_as)
    assert simulate(path, **flags).layout == expected.layout
