"""Progress, messages and the exit status of a command."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from trialsift.core.errors import InputError, TrialsiftError


class Commands(TyperGroup):
    """Every command ends a fault that it foresees with one message, and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            raise
        except (TrialsiftError, OSError) as error:
            is_sentence = isinstance(error, OSError) and error.strerror and not error.filename
            say(f"Error: {error.args[1] if is_sentence else error}", error=True)
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def add_group(app: typer.Typer, name: str, text: str, *commands: Callable[..., None]) -> None:
    group = typer.Typer(help=text, no_args_is_help=True, rich_markup_mode=None)
    for command in commands:
        group.command()(command)
    app.add_typer(group, name=name)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. Logs get nothing, so that an error stands alone there."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        yield lambda stage: status.update(f"{stage} ...")


def say(text: str, error: bool = False) -> None:
    # Control characters from a user's file must not reach the terminal.
    typer.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text), err=error)
