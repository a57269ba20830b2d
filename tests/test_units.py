import pytest
from hypothesis import given
from hypothesis import strategies as st

from meshwright import InputError
from meshwright.units import BANDWIDTH, LENGTH, PORT_SPEED, POWER, SIZE, TIME


@pytest.mark.parametrize(
    ("dimension", "text", "amount"),
    [
        (BANDWIDTH, "400 Gb/s", 50e9),
        (BANDWIDTH, "50 GB/s", 50e9),
        (BANDWIDTH, "400G", 50e9),
        (SIZE, "1G", 2**30),
        (SIZE, "1GiB", 2**30),
        (SIZE, "32 GB", 32e9),
        (SIZE, 12, 12),
        (TIME, "5 us", 5e-6),
        (LENGTH, "100 km", 1e5),
        (POWER, "30MW", 3e7),
    ],
)
def test_quantities(dimension, text, amount):
    assert dimension.parse(text) == amount


@pytest.mark.parametrize(
    ("dimension", "text"),
    [
        (BANDWIDTH, "400 gb/s"),
        (BANDWIDTH, 400),
        (SIZE, "1 Gb"),
        (SIZE, "-1"),
        (SIZE, "nan"),
        (TIME, "1e999 s"),
    ],
)
def test_nothing_is_guessed(dimension, text):
    with pytest.raises(InputError):
        dimension.parse(text)


@given(st.sampled_from([SIZE, BANDWIDTH, PORT_SPEED, TIME, POWER]), st.floats(1e-9, 1e18))
def test_what_is_written_reads_back_exactly(dimension, amount):
    assert dimension.parse(dimension.write(amount)) == amount
