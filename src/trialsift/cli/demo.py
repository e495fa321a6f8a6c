"""`trialsift demo`: every system that the installed extras allow, on simulated data."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import trialsift as ts
from trialsift.cli import options as flag
from trialsift.cli.options import given, option
from trialsift.cli.running import progress, say
from trialsift.core.extras import has_extra, install_hint
from trialsift.core.storage import copy_outputs

REPORT = "report.html"


def demo(
    out: Annotated[Path, option("The folder to write (default trialsift-demo).", "DIR")] = Path(
        "trialsift-demo"
    ),
    quick: Annotated[bool, typer.Option("--quick", help="The first analysis only.")] = False,
    seed: flag.Seed = None,
    n_jobs: flag.Jobs = None,
) -> None:
    """Show every system on simulated data."""
    options = given(locals(), "out", "quick")
    from trialsift.analysis.result import check_output_folder

    check_output_folder(out)
    pages = [f"Report: {out / REPORT}", f"Prognostic index: {out / 'prognostic' / REPORT}"]
    # The pages are gathered elsewhere, so that an interrupted demo leaves an earlier one whole.
    with TemporaryDirectory(prefix="trialsift-demo-") as draft:
        with progress() as announce:
            announce("Learning a prognostic index in a cohort")
            result = _failed_trial(Path(draft), options | {"progress": announce})
        say(f"{result}\n\nPlanted: 50 mg helps slow progressors.\n")
        for name, extra, show in () if quick else _STOPS:
            if extra and not has_extra(extra):
                pages.append(f'{name}: needs the "{extra}" extra. {install_hint(extra)}')
                continue
            try:
                with progress() as announce:
                    announce(name)
                    pages.append(f"{name}: {out / show(Path(draft), options).relative_to(draft)}")
            except ts.TrialsiftError as error:
                if extra != "text":  # only its encoder has to be downloaded
                    raise
                pages.append(f"{name}: not shown. {error}")
        copy_outputs(Path(draft), out)
    say("\n".join(pages))


def _failed_trial(out: Path, options: dict[str, Any]) -> "ts.Result":
    index = ts.train_index(
        ts.simulate.alzheimer_cohort(),
        outcome="declined",
        covariates=["amyloid", "apoe4_alleles", "grey_matter"],
        adjust=["age", "sex", "education_years"],
        rate="tau_slope",
        **given(options, "seed", "progress"),
    )
    later = {"amyloid": "amyloid_w104", "grey_matter": "grey_matter_w104"}
    trial = ts.simulate.alzheimer_trial().trial()
    result = ts.analyze(trial, prognostic={"model": index, "later": later}, **options)
    result.save(out)
    index.save(out / "prognostic")
    return result


def _design(out: Path, options: dict[str, Any]) -> Path:
    return ts.design(out, **options).save(out) / "design.html"


def _wide(out: Path, options: dict[str, Any]) -> Path:
    result = ts.analyze(ts.simulate.wide_trial().trial(), strategist={}, resamples=199, **options)
    return result.save(out / "wide") / REPORT


def _transfer(out: Path, options: dict[str, Any]) -> Path:
    first, second = (ts.simulate.planted_trial(shape="pair", benefit=2, seed=s) for s in (1, 2))
    learners = ["glm", "elastic_net", "boosting", "cart"]
    model = ts.train_transfer(first.frame, **first.roles, learners=learners, **options)
    model.save(out / "transfer-model")
    return ts.analyze(second.trial(), transfer=model, **options).save(out / "transfer") / REPORT


def _notes(out: Path, options: dict[str, Any]) -> Path:
    return ts.analyze(ts.simulate.history_trial().trial(), **options).save(out / "notes") / REPORT


def _forecast(out: Path, options: dict[str, Any]) -> Path:
    programmes = ts.simulate.programmes("protocol")
    model = ts.forecast.train(programmes, split_year=2014, **options)
    model.save(out / "forecast-model")
    model.predict(programmes[programmes.start >= "2014-01-01"], out / "forecast")
    return out / "forecast" / "dashboard.html"


#: What is shown, the extra that it needs, and the function that writes its page.
_STOPS: list[tuple[str, str | None, Callable[[Path, dict[str, Any]], Path]]] = [
    ("The next trial", None, _design),
    ("Personas among 300 covariates", None, _wide),
    ("A score learned in another trial", None, _transfer),
    ("Phenotypes from clinical notes", "text", _notes),
    ("Forecasts for drug programmes", "forecast", _forecast),
]
