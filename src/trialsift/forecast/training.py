"""Choose what may be learned, validate on the rest, and fit the model."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import Field
from threadpoolctl import threadpool_limits

import trialsift
from trialsift.core.checks import workers
from trialsift.core.documents import Frozen, validated
from trialsift.core.errors import InputError, in_rows
from trialsift.forecast import splits
from trialsift.forecast.features.named import checked_features
from trialsift.forecast.featurizer import Featurizer
from trialsift.forecast.groups import choose_groups, undated_omics, unused_tables
from trialsift.forecast.model import Model
from trialsift.forecast.names import Names
from trialsift.forecast.predictions import smiles_notes
from trialsift.forecast.predictor import Predictor, fit_predictor
from trialsift.forecast.programmes import (
    open_programmes,
    places,
    read_programmes,
    with_outcomes,
)
from trialsift.forecast.record import FORMAT, AssayScore, Labels, Record, Validation
from trialsift.forecast.saving import content_hash, to_files
from trialsift.forecast.sources import Sources, read_sources
from trialsift.forecast.synonyms import Synonyms, read_synonyms
from trialsift.forecast.validation import held_out_forecasts, validate
from trialsift.trial.table import as_list, is_simulated

_TWINS = "Each row counts, but none is validated against its twin."


class _Settings(Frozen):
    split_year: Annotated[int, Field(ge=1900, le=2200)] | None
    labels: Labels | None
    seed: Annotated[int, Field(ge=0)]


def train(
    table: Any,
    *,
    split_year: int | None = None,
    features: Sequence[str] = (),
    without: Sequence[str] = (),
    labels: Labels | None = None,
    protocols: Any = None,
    assays: Any = None,
    corpus: Any = None,
    documents: Any = None,
    synonyms: Any = None,
    network: Any = None,
    pathways: Any = None,
    expression: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Model:
    """Learn which programmes succeed, and measure how well. Any table may be a file's path.

    Args:
        table: id, start, end, phase, success, and any of drugs, smiles, targets, indications,
            icd_codes, criteria and the protocol fields.
        split_year: learn only from programmes that ended before it, and validate on the rest.
        features: other columns to learn from; they must have been known at the start.
        without: groups of features to leave out.
        labels: "advance" if success means reaching the next phase, "trial" if it is one trial's.
            By default "advance" when phases read like "2 to 3" or an id has several phases.
        protocols: ClinicalTrials.gov records, which fill the table's blank cells by id.
        assays: a list of tables of smiles and results, or of (table, columns) pairs.
        corpus: date, text; for word vectors.
        documents: date, kind, text, funding; for counts of publications, patents and grants.
        synonyms: name, synonym.
        network: source, target; genes that interact.
        pathways: pathway, source, target, effect.
        expression: disease, gene, log2fc, p.
        seed: fixes folds, trees and resamples.
        n_jobs: threads; by default one per core. It never changes the model.
        progress: called with the name of each stage.
    """
    chosen = {"split_year": split_year, "labels": labels, "seed": seed}
    settings, n_jobs = validated(_Settings, chosen, "the settings"), workers(n_jobs)
    others = {
        "assays": (assays or None) if isinstance(assays, list | None) else [assays],
        "corpus": corpus,
        "documents": documents,
        "network": network,
        "pathways": pathways,
        "expression": expression,
    }
    progress("Reading the programmes")
    opened = open_programmes(table, protocols, for_training=True)
    named = opened.expand(features)
    names = Synonyms(None if synonyms is None else read_synonyms(synonyms))
    programmes = with_outcomes(read_programmes(opened, names, named), opened)
    learned, later, notes = _divide(programmes, settings.split_year)
    groups, others = choose_groups(learned, as_list(without), others)
    numeric = checked_features(learned, named if "named" in groups else [])

    with threadpool_limits(1):
        progress("Reading the other tables")
        sources = read_sources(others, names, settings.seed)
        plan = Featurizer(groups, sources, numeric)
        unparsed = plan.unparsed_smiles(programmes)
        notes += sources.notes + undated_omics(learned, sources)

        def fit(rows: pd.DataFrame) -> Predictor:
            return fit_predictor(rows, plan, settings.seed, n_jobs)

        progress("Fitting the model")
        predictor = fit(learned)
        progress("Validating")
        validation = _validation(predictor, fit, learned, later, settings)

    notes += unused_tables(others, predictor)
    repeated = _repeated_rows(programmes)
    files = to_files(predictor)
    advances = learned["transition"].any() or learned.groupby("id")["phase"].nunique().max() > 1
    record = Record(
        format=FORMAT,
        version=trialsift.__version__,
        hash=content_hash(files),
        files=list(files),
        seed=settings.seed,
        split_year=settings.split_year,
        labels=settings.labels or ("advance" if advances else "trial"),
        n=len(learned),
        successes=int(learned["success"].sum()),
        groups={
            group: [label for owner, label in predictor.codings if owner == group]
            for group in predictor.featurizer.groups
        },
        linear_weight=predictor.learner.stack[1],
        trees_weight=predictor.learner.stack[2],
        assays=_assay_scores(sources),
        validation=validation,
        notes=notes + _counted_faults(repeated, unparsed),
        simulated=is_simulated(table),
    )
    if repeated:
        notes.append(f'Column "id" repeats within a phase {in_rows(repeated)}. {_TWINS}')
    return Model(record, files, notes + smiles_notes(programmes, unparsed))


def _repeated_rows(programmes: pd.DataFrame) -> list[Any]:
    known = programmes.dropna(subset="success")
    return list(known["row"][places(known).duplicated(keep=False)])


def _counted_faults(repeated: list[Any], unparsed: list[Names]) -> list[str]:
    """For the shared card: a row's label may be an id, and a mistyped SMILES a secret structure."""
    faults = {
        f"repeat an id within a phase. {_TWINS}": len(repeated),
        "hold a SMILES that cannot be parsed, which is treated as missing.": sum(
            map(bool, unparsed)
        ),
    }
    return [f"{count:,} of the table's rows {fault}" for fault, count in faults.items() if count]


def _divide(
    programmes: pd.DataFrame, year: int | None
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The rows to learn from and the later ones, in an order that is not the table's; and notes."""
    known = programmes.dropna(subset="success")
    order = ["id", "phase", *known.columns.drop(["id", "phase", "row"])]
    known = known.sort_values(order, key=lambda column: column.map(str), ignore_index=True)
    learned, later, notes = known, known.iloc[:0], []
    if unknown := len(programmes) - len(known):
        notes.append(f'{unknown:,} programmes with a blank "success" were left out.')
    if year is not None:
        if known["end"].isna().all():
            raise InputError(
                'A split year needs dates in column "end". Add them, or give no split year.'
            )
        learned, later = (known[side] for side in splits.split_at(known, year))
        if unplaced := len(known) - len(learned) - len(later):
            notes.append(f"{unplaced:,} programmes cannot be placed before or after {year}.")
    if (backwards := learned["end"] < learned["start"]).any():
        raise InputError(
            f'Column "end" is before "start" {in_rows(learned["row"][backwards])}. '
            "Correct the dates."
        )
    if not splits.is_enough(learned["success"]):
        raise InputError(
            f'Column "success" has {(learned["success"] == 1).sum()} successes and '
            f"{(learned['success'] == 0).sum()} failures"
            + (f" that ended before {year}" if year else "")
            + f". Training needs {splits.FEWEST_PROGRAMMES} programmes, with "
            f"{splits.FEWEST_OF_EACH} of each. Add more{' or split later' if year else ''}."
        )
    return learned, later, notes


def _validation(
    predictor: Predictor,
    fit: Callable[[pd.DataFrame], Predictor],
    learned: pd.DataFrame,
    later: pd.DataFrame,
    settings: _Settings,
) -> Validation | None:
    """The model itself on later programmes; or else a twin on the latest; or twins by unit."""
    unit, seed = splits.unit_of(learned), settings.seed
    if splits.is_enough(later["success"]):
        parts = [held_out_forecasts(predictor, later)]
        return validate(parts, settings.split_year, unit, refitted=False, seed=seed)
    if year := splits.latest_split(learned):
        earlier, later = (learned[side] for side in splits.split_at(learned, year))
        parts = [held_out_forecasts(fit(earlier), later)]
        return validate(parts, year, unit, refitted=True, seed=seed)
    parts = [
        held_out_forecasts(fit(learned[train]), learned[test]).assign(
            has_relative=splits.has_relative(learned[test], learned[train]),
            # A fold's own base rate is low just where its held-out rows did well: too easy to beat.
            base_rate=predictor.base_rate(learned["phase"][test]),
        )
        for train, test in splits.folds_by_unit(learned, unit, seed)
    ]
    return validate(parts, None, unit, refitted=True, seed=seed)


def _assay_scores(sources: Sources) -> list[AssayScore]:
    if "assays" not in sources.tables:
        return []
    scores = sources.tables["assays"].drop(columns="trees").replace({float("nan"): None})
    return [AssayScore(**row) for row in scores.to_dict("records")]
