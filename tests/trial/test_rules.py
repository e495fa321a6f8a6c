import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialsift import InputError
from trialsift.trial.columns import Column
from trialsift.trial.parsing import parse_rule
from trialsift.trial.rules import Cut, Missing, OneOf, everyone_else, join

rng = np.random.default_rng(0)
LEVELS = ("a", 'say "b"', "c, d\\")
COLUMNS = {
    "age": Column("age", rng.choice([-1.5, 0, 2, 1e-7, 60, np.nan], 200)),
    "in": Column("in", rng.normal(size=200)),
    "odd `name` (kg)": Column("odd `name` (kg)", rng.choice([0, 1, 2, np.nan], 200), LEVELS),
}
conditions = (
    st.builds(
        Cut,
        st.sampled_from(["age", "in"]),
        st.sampled_from(["<", "<=", ">", ">="]),
        st.sampled_from([-1.5, 0.0, 1e-7, 60.0]) | st.floats(-3, 3),
    )
    | st.builds(
        OneOf,
        st.just("odd `name` (kg)"),
        st.lists(st.sampled_from(LEVELS), min_size=1).map(tuple),
        st.booleans(),
    )
    | st.builds(Missing, st.sampled_from(list(COLUMNS)), st.booleans())
)
rules = st.recursive(
    conditions,
    lambda inner: st.builds(join, st.sampled_from(["and", "or"]), inner, inner),
    max_leaves=6,
)


def select(text):
    return parse_rule(text, list(COLUMNS)).select(COLUMNS.get)


@given(rules)
def test_a_printed_rule_selects_the_same_patients(rule):
    np.testing.assert_array_equal(select(str(rule)), rule.select(COLUMNS.get))


@given(rules)
def test_everyone_else_is_the_exact_complement(rule):
    rest = everyone_else(rule, COLUMNS.get)
    np.testing.assert_array_equal(select(str(rest)), ~rule.select(COLUMNS.get))


@given(st.text("age in01.<>=()[],'\"`\\not", max_size=15))
def test_any_text_is_a_rule_or_a_clear_error(text):
    try:
        assert select(text).dtype == bool
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize("text", ["0 < age <= 60", "AGE>0 & not age>60", "60 ≥ age and age > 0"])
def test_ways_to_write_an_interval(text):
    age = COLUMNS["age"].values
    np.testing.assert_array_equal(select(text), (age > 0) & (age <= 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee > 1", 'Did you mean "age"'),
        ("age >", "expected a number, found the end"),
        ("__import__('os')", "Cannot read the rule"),
        ("`odd ``name`` (kg)` > 1", "is categorical"),
        ("`odd ``name`` (kg)` == z", 'no value "z"'),
        ("(" * 500, "less nesting"),
    ],
)
def test_bad_rules_name_their_fault(text, message):
    with pytest.raises(InputError, match=message):
        select(text)
