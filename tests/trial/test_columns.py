import numpy as np
import pandas as pd
import pytest

from trialsift import InputError
from trialsift.trial.columns import read_column


def read(cells, **options):
    return read_column(pd.Series(cells, name="x"), **options)


def test_numbers_written_as_text_are_numbers():
    column = read([" 1.5", "-2e1", "", ".", "NA", "\N{MINUS SIGN}3", "-9.0"], missing=[-9])
    assert column.levels is None
    np.testing.assert_array_equal(column.values, [1.5, -20, np.nan, np.nan, np.nan, -3, np.nan])


def test_spellings_of_a_level_are_merged():
    assert read(["Male", "male ", "Male", "FEMALE", "None"]).levels == ("FEMALE", "Male", "None")
    assert read(["Y", "yes", "TRUE", "n", "No", "Y"]).values.tolist() == [1, 1, 1, 0, 0, 1]


@pytest.mark.parametrize("other", ["Zu\u0308rich", "Zürich.", "\uff3aürich", "Zürich\0"])
def test_a_stray_spelling_is_not_a_level_of_its_own(other):
    assert read(["Zürich", "Zürich", other]).levels == ("Zürich",)


def test_genotypes_keep_their_case():
    assert len(read(["AA", "Aa", "aa"]).levels) == 3


def test_doses_sort_by_size():
    assert read(["100 mg", "5 mg", "20 mg"]).levels == ("5 mg", "20 mg", "100 mg")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "<0.1", "3"], r'looks numeric but holds "<0.1" in row 2'),
        ([f"{i} kg" for i in range(50, 70)], "looks numeric"),
        ([f"2020-01-{i:02}" for i in range(1, 20)], "looks numeric"),
        ([1.0, np.inf], "infinite in row 1"),
        (pd.to_datetime(["2020-01-01"]), "dates"),
    ],
)
def test_a_numeric_column_never_becomes_categorical_in_silence(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_numbers_can_be_declared_labels():
    assert read([10, 2, 2.0], categorical=True).levels == ("2", "10")


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]"])
def test_single_precision_numbers_are_the_numbers_they_print_as(dtype):
    values = read(pd.Series([0.4, None], dtype=dtype)).values
    np.testing.assert_array_equal(values, [0.4, np.nan])


def test_inf_can_be_a_level():
    assert read(["Inf", "Inf", "Ant"]).levels == ("Ant", "Inf")
