"""Several tables as one: subject-level ones, and at most one with several rows per patient."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import pandas as pd

from trialsift.core.errors import InputError, in_rows, quoted
from trialsift.reading.files import WORKBOOKS, read_table
from trialsift.trial import adam
from trialsift.trial.columns import id_texts, level_key, name_key
from trialsift.trial.table import Table


def read_sources(
    files: Sequence[Path], sheets: Sequence[str], expected: Sequence[str], encoding: str | None
) -> dict[str, pd.DataFrame]:
    """Each file, or each named sheet of a workbook, by a name fit for messages."""
    any_workbook = any(file.suffix.lower() in WORKBOOKS for file in files)
    sources = {}
    for file in files:
        named = sheets if file.suffix.lower() in WORKBOOKS or not any_workbook else ()
        for sheet in named or [""]:
            name = f"{file}, sheet {sheet}" if sheet else str(file)
            sources[name] = read_table(file, expected, sheet or None, encoding)
    return sources


def joined(
    sources: Mapping[str, pd.DataFrame], id: str | None, parameter: str | None
) -> pd.DataFrame:
    """Every patient of any table is kept. Rows are numbered as in the longest one."""
    if len(sources) == 1:
        return next(iter(sources.values()))
    tables = _for_parameter({name: Table(frame) for name, frame in sources.items()}, parameter)
    key = id or adam.SUBJECT
    ids = {name: _ids(name, table, key) for name, table in tables.items()}
    as_text = [n for n in tables if isinstance(tables[n].cells(key).dtype, pd.StringDtype)]
    for name in tables.keys() - as_text if as_text else ():
        ids[name] = _respelled(ids[name], pd.concat(ids[other] for other in as_text))
    long = [name for name in tables if ids[name].duplicated().any()]
    if len(long) > 1:
        raise InputError(
            f'{quoted(long)} each repeat patients in "{key}", so their rows cannot be paired. '
            "Only one table may have several rows per patient."
        )
    main = (long or [n for n in tables if adam.PARAMETER in tables[n]] or list(tables))[0]
    everyone = pd.concat(ids.values()).drop_duplicates()
    keys = pd.concat([ids[main], everyone[~everyone.isin(ids[main])]])
    is_adam = adam.PARAMETER in tables[main]

    columns = [keys.rename(tables[main].resolve(key)).reset_index(drop=True)]
    seen = {name_key(key): columns[0]}
    # ADSL comes first: the copies of its columns in other data sets give way to it.
    for name in sorted(tables, key=lambda name: name == main):
        frame = tables[name].frame.loc[ids[name].index]
        if name == main:
            frame = frame.reset_index(drop=True).reindex(range(len(keys)))
        else:
            if is_adam and len(strangers := ids[main][~ids[main].isin(ids[name])].unique()):
                raise InputError(
                    f'"{main}" has patients who are not in "{name}": {quoted(strangers, 3)}. '
                    "Use data sets from the same study and the same cut of the data."
                )
            frame = frame.set_axis(ids[name]).reindex(keys).reset_index(drop=True)
        for column, cells in frame.items():
            earlier = seen.setdefault(name_key(column), cells)
            # Copies that disagree both stay, so that naming the column is an error.
            if earlier is cells or not (is_adam or earlier is columns[0] or _agree(earlier, cells)):
                columns.append(cells)
    result = pd.concat(columns, axis="columns")
    result.index = keys.index
    for kind in ("labels", "value_labels"):
        found = (sources[name].attrs.get(kind, {}) for name in tables)
        result.attrs[kind] = {column: value for one in found for column, value in one.items()}
    result.attrs["simulated"] = any(table.simulated for table in tables.values())
    return result


def _for_parameter(tables: dict[str, Table], parameter: str | None) -> dict[str, Table]:
    """Of several ADaM data sets with parameters, only the one that holds the chosen one."""
    codes = {
        name: table.column(adam.PARAMETER, categorical=True)
        for name, table in tables.items()
        if adam.PARAMETER in table
    }
    holding = [name for name, c in codes.items() if parameter and c.find(parameter) is not None]
    if len(codes) > 1 and len(holding) != 1:
        raise InputError(
            "Choose a `parameter` that exactly one of the data sets holds: "
            + "; ".join(f"{name} has {quoted(c.labels(), 30)}" for name, c in codes.items())
            + "."
        )
    return {
        n: table for n, table in tables.items() if len(codes) < 2 or n not in codes or n in holding
    }


def _ids(name: str, table: Table, key: str) -> pd.Series:
    if key not in table:
        raise InputError(
            f'"{name}" has no column "{key}" to join it on. Name the column that identifies '
            "patients in every table as `id`."
        )
    ids = id_texts(table.cells(key))
    if (ids == "").any():
        raise InputError(
            f'"{name}" has no "{key}" {in_rows(ids.index[ids == ""])}. Give every patient an id, '
            "or remove rows that are not patients."
        )
    return ids


def _respelled(ids: pd.Series, written: pd.Series) -> pd.Series:
    """An id that was stored as the number 7 is the one that another file writes as 007."""
    spelling = {level_key(text): text for text in written[~written.isin(ids)].unique()}
    return ids.where(ids.isin(written), ids.map(lambda text: spelling.get(level_key(text), text)))


def _agree(first: pd.Series, second: pd.Series) -> bool:
    return first.equals(second) or id_texts(first).equals(id_texts(second))


def converted(
    frame: pd.DataFrame,
    rename: Mapping[str, str],
    rescale: Mapping[str, str],
    missing: Sequence[str],
) -> pd.DataFrame:
    """Columns under new names, and then in other units."""
    if not (rename or rescale):
        return frame
    names = {Table(frame).resolve(old): new for old, new in rename.items()}
    attrs, frame = frame.attrs, frame.rename(columns=names)
    for kind in ("labels", "value_labels"):
        frame.attrs[kind] = {names.get(name, name): v for name, v in attrs.get(kind, {}).items()}
    table = Table(frame, missing)
    for name, factor in rescale.items():
        column = table.column(name).as_numbers()
        try:
            if column.levels is not None or not (number := float(Fraction(factor.strip()))):
                raise ValueError
        except (ValueError, ZeroDivisionError, OverflowError):
            raise InputError(
                f'Cannot rescale "{name}" by {factor}. It needs a column of numbers, and a factor '
                'such as 0.0555 or "1/18".'
            ) from None
        frame[column.name] = column.values * number
        for kind in ("labels", "value_labels"):  # a label may state the old unit
            frame.attrs[kind].pop(column.name, None)
    return frame
