"""`trialsift ask`: questions about a result, answered from its computed facts."""

from pathlib import Path
from typing import Annotated

import typer

from trialsift.cli import options as flag
from trialsift.cli.options import given, llm_settings, option
from trialsift.cli.running import say
from trialsift.core.errors import InputError
from trialsift.core.storage import write_file


def add_commands(app: typer.Typer) -> None:
    app.command()(ask)


def ask(
    result: flag.ResultFolder,
    question: Annotated[str | None, typer.Argument(help="Such as: Who is in C2?")] = None,
    export: Annotated[
        Path | None, option("Write the facts as JSON Lines, for fine-tuning.", "FILE")
    ] = None,
    llm_url: flag.LlmUrl = None,
    llm_model: flag.LlmModel = None,
    llm_key_variable: flag.LlmKeyVariable = None,
) -> None:
    """Answer a question about a result, from its facts alone."""
    llm = llm_settings(given(locals()))
    from trialsift.analysis.result import read_record
    from trialsift.language.client import LanguageModel
    from trialsift.language.narrative import Narrator
    from trialsift.methods.phenotypes import facts
    from trialsift.report.wording import SIMULATED

    if not (export or (question or "").strip()):
        raise InputError("Give a question, or a file to write with --export.")
    if export and export.suffix != ".jsonl":
        raise InputError(f'--export writes JSON Lines. Give "{export}" the ending .jsonl.')
    # Only the shareable record is opened, so no patient's row can reach a server.
    record = read_record(result).model_dump(mode="json")
    narrator = Narrator(LanguageModel(llm, record["seed"]) if llm else None)
    if record["simulated"]:
        say(SIMULATED)
    if export:
        write_file(export, facts.training_lines(record))
        say(f"Wrote {export}")
    if question:
        told = facts.answer(record, question, narrator)
        say(told.text)
        if told.note:
            say(f"Note: {told.note}", error=True)
