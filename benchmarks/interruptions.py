"""Stop every command while it writes, or fill its disk, and look at the earlier output.

    uv run python benchmarks/interruptions.py [SEED [COMMAND...]]

Each run is a process of its own. It gets a real signal at a random one of its writes, renames,
removals or SQL statements, or a limit on the size of files. The data are simulated.
"""

import os
import pkgutil
import random
import shlex
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, chdir, closing, contextmanager
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import trialsift as ts
from trialsift.cli import main

OUTCOME = "--outcome y --better higher --covariates x* --n-jobs 1"
ANALYZE = f"analyze trial.csv --arm arm --control 0 {OUTCOME} --resamples 39"
INDEX = "prognostic train cohort.csv --outcome declined --covariates amyloid,grey_matter --n-jobs 1"
FORECASTER = "forecast train programmes.csv --split-year 2014 --n-jobs 1"
#: Each case's command, and the folders that it reads.
COMMANDS = {
    "demo": ("demo --quick --n-jobs 1 --out out", []),
    "analyze": (f"{ANALYZE} --out out", []),
    "analyze with two outcomes and a memory": ("analyze plan.toml --n-jobs 1 --out out", []),
    "assign": ("assign result trial.csv --out calls.csv", ["result"]),
    "ask": ("ask result --export facts.jsonl", ["result"]),
    "design": ("design result --simulations 100 --n-jobs 1", ["result"]),
    "personas single-arm": (f"personas single-arm trial.csv {OUTCOME} --out out", []),
    "personas classes": ("personas classes result --out result/new.csv", ["result"]),
    "personas export": ("personas export result --out result/new.txt", ["result"]),
    "prognostic train": (f"{INDEX} --out out", []),
    "prognostic apply": ("prognostic apply index cohort.csv --out indices.csv", ["index"]),
    "transfer train": (f"transfer train trial.csv {OUTCOME} --learners glm --out out", []),
    "forecast train": (f"{FORECASTER} --out out", []),
    "forecast predict": ("forecast predict forecaster programmes.csv --out out", ["forecaster"]),
    "forecast fetch": ("forecast fetch NCT00000001 --out new.json", []),
}
MAKERS = {"result": ANALYZE, "index": INDEX, "forecaster": FORECASTER}
PLAN = """
files = "trial.csv"
arm = "arm"
control = 0
covariates = "x*"
better = "higher"
resamples = 39
outcomes = [{outcome = "y"}, {outcome = "y", where = "x2 > -1"}]
strategist = {memory = "memory.db", trial = "A", rounds = 0}
"""
FAULTS = ("SIGINT", "SIGTERM", "SIGKILL", "SIGKILL", "full disk", "nearly full disk")


def write_inputs(folder):
    tables = {
        "trial": ts.simulate.planted_trial(n=200, covariates=6, benefit=2).frame,
        "cohort": ts.simulate.alzheimer_cohort(n=80),
        "programmes": ts.simulate.programmes("protocol", 120).drop(columns=["smiles", "quality"]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "plan.toml").write_text(PLAN)


def without_the_registry():
    return patch("trialsift.forecast.client.fetch_studies", lambda ids, server: [{"ids": ids}] * 9)


def contents(folder, hidden=True):
    found = {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
    return found if hidden else shown(found)


def shown(files):
    return {name: content for name, content in files.items() if "/." not in f"/{name}"}


def outputs(folder):
    """All that a user sees there, but for the memory, which is saved in a step of its own."""
    return {n: c for n, c in contents(folder, hidden=False).items() if "memory.db" not in n}


def age(folder, before):
    """Make what a command has just written differ from what it will write next time."""
    for name in outputs(folder).keys() - before.keys():
        if Path(name).stem == "new":  # these commands overwrite nothing
            (folder / name).unlink()
        else:
            with (folder / name).open("ab") as file:
                file.write(b" ")


@contextmanager
def before_each_step(action):
    """Call `action` before each change to the disk, other than those that it makes itself."""
    busy = []

    def stepping(function):
        def step(*arguments, **keywords):
            if not busy:
                busy.append(True)
                try:
                    action()
                finally:
                    busy.clear()
            return function(*arguments, **keywords)

        return step

    class Connection(sqlite3.Connection):
        execute = stepping(sqlite3.Connection.execute)
        executemany = stepping(sqlite3.Connection.executemany)

    connect = sqlite3.connect
    with ExitStack() as stack:
        for name in ("mkdir", "fsync", "link", "replace", "rename", "unlink", "rmdir"):
            stack.enter_context(patch.object(os, name, stepping(getattr(os, name))))
        stack.enter_context(
            patch("sqlite3.connect", lambda *a, **k: connect(*a, **k, factory=Connection))
        )
        yield


def child(folder, line, pipe, stop, most_bytes):
    import resource

    steps = []

    def step():
        steps.append(None)
        if stop and len(steps) == stop[1]:
            os.kill(os.getpid(), stop[0])

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.argv, sys.dont_write_bytecode = ["trialsift", *shlex.split(line)], True
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(pipe, 2)
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        with chdir(folder), without_the_registry(), before_each_step(step):
            main()
    finally:
        print(f"steps: {len(steps)}", file=sys.stderr)


def run(folder, line, stop=None, most_bytes=None):
    """The exit status, the lines of complaint, and the number of steps that changed the disk."""
    reading, writing = os.pipe()
    process = get_context("fork").Process(
        target=child, args=(folder, line, writing, stop, most_bytes)
    )
    process.start()
    os.close(writing)
    with os.fdopen(reading) as pipe:
        lines = [text for text in pipe.read().splitlines() if text]
    process.join()
    counts = [int(text.split()[1]) for text in lines if text.startswith("steps: ")]
    return process.exitcode, [t for t in lines if not t.startswith("steps: ")], sum(counts)


def memory(folder):
    if not (folder / "memory.db").exists():
        return None
    with closing(sqlite3.connect(folder / "memory.db")) as database:
        return sorted(database.iterdump())


def study(inputs, work, line, rng):
    """For each fault: what became of the earlier output, and all that was wrong."""
    earlier, trying = shutil.copytree(inputs, work / "earlier"), work / "trying"
    status, complaints, _ = run(earlier, line)
    assert status == 0, complaints
    new, kept, names = outputs(earlier), memory(earlier), contents(earlier).keys()
    age(earlier, outputs(inputs))
    old = outputs(earlier)
    largest = max(len(content) for name, content in new.items() if old.get(name) != content)
    steps = run(shutil.copytree(earlier, trying), line)[2]
    for fault in FAULTS:
        shutil.rmtree(trying)
        shutil.copytree(earlier, trying)
        if is_signal := fault.startswith("SIG"):
            status, complaints, _ = run(
                trying, line, (signal.Signals[fault], rng.randint(1, steps))
            )
        else:
            limit = largest // 2 if "nearly" in fault else 64  # a thread's semaphore needs 32
            status, complaints, _ = run(trying, line, most_bytes=limit)
        left = outputs(trying)
        checks = {
            "not stopped": status == 0,
            "output broken": left not in (old, new),
            "memory broken": memory(trying) != kept,
            "unclear": [text[:18] for text in complaints]
            != ["Error: Cannot save"] * (not is_signal),
        }
        if left == new:
            age(trying, outputs(inputs))
        time.sleep(fault == "SIGKILL")  # an empty scratch folder is given a second to come alive
        checks["rerun failed"] = run(trying, line)[0] != 0 or outputs(trying) != new
        checks["leftovers"] = contents(trying).keys() != names
        wrong = [text for text, failed in checks.items() if failed]
        yield fault, "unchanged" if left == old else "replaced", wrong, complaints


def survey(seed=0, *chosen):
    # Loaded once, here, so that each run starts at once.
    for module in pkgutil.walk_packages(ts.__path__, "trialsift."):
        if module.name.split(".")[1] in ("analysis", "planning", "report"):
            __import__(module.name)
    tally, rng = Counter(), random.Random(int(seed))
    with tempfile.TemporaryDirectory() as root:
        inputs = Path(root, "inputs")
        inputs.mkdir()
        tempfile.tempdir = root
        write_inputs(inputs)
        for name, line in MAKERS.items():
            assert run(inputs, f"{line} --out {name}")[0] == 0
        for name in chosen or COMMANDS:
            for fault, state, wrong, said in study(
                inputs, Path(root, name), COMMANDS[name][0], rng
            ):
                tally[fault, "FAILED" if wrong else state] += 1
                print(f"{name}, {fault}: {state}", *wrong, *said, sep="; ", flush=True)
    for (fault, state), number in sorted(tally.items()):
        print(f"{fault}, {state}: {number}")
    return any(state == "FAILED" for _, state in tally)


if __name__ == "__main__":
    sys.exit(survey(*sys.argv[1:]))
