import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialsift.methods.personas.conditions import axes_of
from trialsift.methods.personas.cutoffs import roundest
from trialsift.methods.personas.family import personas
from trialsift.trial.columns import Column
from trialsift.trial.parsing import parse_rule


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (63.2, 66.1, 65),
        (0.4812, 0.53, 0.5),
        (-0.02, 0.3, 0),
        (7, 8, 7),
        (1180, 1260, 1200),
        (0.29, 0.31, 0.3),
    ],
)
def test_cutoffs_are_round(low, high, expected):
    assert roundest(low, high, low) == expected


numbers = st.floats(-1e12, 1e12) | st.sampled_from([0.0, 0.1, 0.3, 0.1 + 0.2, 1.0, np.nan])
level_codes = st.integers(0, 49).map(float) | st.just(np.nan)
LEVELS = tuple(f"site {i}" for i in range(50))


@given(
    st.lists(numbers, min_size=2, max_size=60).map(lambda v: Column("x", np.array(v)))
    | st.lists(level_codes, min_size=2, max_size=90).map(lambda v: Column("x", np.array(v), LEVELS))
)
def test_each_printed_condition_selects_the_patients_that_were_searched(column):
    if column.codes.max() == 0:
        return
    for axis in axes_of(column):
        assert axis.prior.sum() == pytest.approx(1)
        for condition in range(0, len(axis.rules), 1 + len(axis.rules) // 20):
            selected = parse_rule(str(axis.rules[condition]), ["x"]).select(lambda name: column)
            np.testing.assert_array_equal(selected, axis.members(condition))


@pytest.mark.parametrize(
    ("count", "depth", "exhaustive", "grown"),
    [
        (1, None, 1, False),
        (13, None, 3, False),
        (14, None, 2, True),
        (14, 2, 2, False),
        (5, 4, 4, False),
    ],
)
def test_three_variables_are_searched_in_full_where_that_is_cheap(count, depth, exhaustive, grown):
    family = personas([Column(f"x{i}", np.arange(50.0)) for i in range(count)], depth)
    assert (family.tiers[-1].depth, family.growth is not None) == (exhaustive, grown)
