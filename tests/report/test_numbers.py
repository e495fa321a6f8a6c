import pandas as pd
import pytest

from trialsift.report import numbers
from trialsift.report.spreadsheet import csv_bytes
from trialsift.report.templating import _with_code


@pytest.mark.parametrize(
    ("values", "is_ratio", "expected"),
    [
        ((67.033, 49.587, 84.479), False, ("67", "50 to 84")),
        ((-0.00004, -0.0123, 0.0122), False, ("0.000", "-0.012 to 0.012")),
        ((0.6949, 0.5438, 12.88), True, ("0.69", "0.54 to 12.9")),
    ],
)
def test_intervals(values, is_ratio, expected):
    interval = dict(zip(("estimate", "low", "high"), values, strict=True))
    assert numbers.parts(interval, is_ratio) == expected


def test_a_spreadsheet_runs_nothing():
    frame = pd.DataFrame({"=id": ["=1+1", "@x", "-2+3", "-7", "007"], "n": -1})
    lines = csv_bytes(frame).decode("utf-8-sig").split()
    assert lines == ["'=id,n", "'=1+1,-1", "'@x,-1", "'-2+3,-1", "-7,-1", "007,-1"]


def test_a_note_shows_settings_as_code_and_the_rest_as_text():
    assert _with_code("Name `<b>` <i>") == "Name <code>&lt;b&gt;</code> &lt;i&gt;"
