"""A trial's calls under other names: response classes, or a preference between two drugs."""

from typing import Any

import pandas as pd

from trialsift.analysis.patients import NO_CALL, calls
from trialsift.analysis.record import Comparison
from trialsift.analysis.result import Result


def response_classes(result: Result, patients: Any = None, **options: Any) -> pd.DataFrame:
    """For each treated arm: "responder", "non-responder" or "no call".

    A responder is in a supported subgroup that benefits, and a non-responder in one that does
    better on control. By default the patients are the trial's; the options are those of `assign`.
    """
    return _renamed(result, patients, options, lambda _: ("responder", "non-responder"))


def preferences(result: Result, patients: Any = None, **options: Any) -> pd.DataFrame:
    """Where the control is an active drug too: "prefers A", "prefers B" or "no call"."""

    def names(comparison: Comparison) -> tuple[str, str]:
        return f"prefers {comparison.arm}", f"prefers {comparison.control}"

    return _renamed(result, patients, options, names)


def _renamed(result: Result, patients: Any, options: dict[str, Any], names: Any) -> pd.DataFrame:
    if patients is None:
        members = result.patients.pipe(lambda table: table.set_index(table.columns[0]))
    else:
        members = result.assign(patients, **options)
    columns = {}
    for comparison in result.comparisons:
        said = calls(result.record.model_copy(update={"comparisons": [comparison]}), members)
        wording = dict(
            zip(("benefit", "harm", NO_CALL), (*names(comparison), NO_CALL), strict=True)
        )
        columns[f"{comparison.arm} against {comparison.control}"] = said.map(wording)
    return pd.DataFrame(columns)
