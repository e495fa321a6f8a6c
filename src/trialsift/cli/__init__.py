"""The command line: parse, call, print. Heavy imports wait until a command runs."""

import gc
import signal
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

import trialsift
from trialsift.cli import systems
from trialsift.cli.demo import demo as _demo
from trialsift.cli.running import Commands
from trialsift.cli.trials import analyze, assign, init

app = typer.Typer(
    cls=Commands,
    help="Who responds in a randomized trial, whether that is real, and by how much.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A pretty traceback could show patients' values.
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"trialsift {trialsift.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


for _command in (_demo, init, analyze, assign):
    app.command()(_command)
# Each of these modules adds its own commands, and imports nothing heavy until one runs.
for _module in iter_modules(systems.__path__):
    import_module(f"{systems.__name__}.{_module.name}").add_commands(app)


def main() -> None:
    # Like Ctrl-C, a request to stop must let a half-finished save be cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The libraries make half a million objects that live as long as the command. Searching them
    # for garbage, as they load and again on the way out, would take longer than a small report.
    gc.set_threshold(100_000)
    try:
        app(prog_name="trialsift")
    finally:
        gc.freeze()
