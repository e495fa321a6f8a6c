"""Time the default analysis and the commands on simulated trials.

    TRIALSIFT_DATA=/path/to/data uv run python benchmarks/speed.py grf|scaling|commands|functions

`grf` needs Rscript with grf and coin.
"""

import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import HERE, outside
from real_trials import timed_command
from scenes import benchtm

import trialsift as ts

ROLES = "--arm arm --control 0 --outcome y --better higher --covariates x*"
COMMANDS = {
    "demo": "demo",
    "init": "init trial.csv",
    "analyze": f"analyze trial.csv {ROLES} --out result",
    "assign": "assign result trial.csv --out calls.csv",
    "design": "design result",
    "ask": "ask result 'Which phenotypes are there?'",
    "personas classes": "personas classes result --out classes.csv",
    "personas export": "personas export result --out personas.txt",
    "personas single-arm": "personas single-arm trial.csv --outcome y --better higher "
    "--covariates x* --out one-arm",
    "prognostic train": "prognostic train cohort.csv --outcome declined "
    "--covariates amyloid,apoe4_alleles,grey_matter --adjust age,sex --out index",
    "prognostic apply": "prognostic apply index cohort.csv --out indices.csv",
    "transfer train": f"transfer train trial.csv {ROLES} --out transfer",
    "forecast train": "forecast train programmes.csv --split-year 2014 --out forecaster",
    "forecast predict": "forecast predict forecaster programmes.csv --out forecasts",
}
# The public functions that no command above times. Each line is run as it stands.
FUNCTIONS = (
    "ts.read_table('trial.csv')",
    "ts.Trial(trial, arm='arm', control=0, outcome=ts.Continuous('y', 'higher'), covariates='x*')",
    "ts.load('result')",
    "ts.preferences(ts.load('result'), trial)",
    "ts.persona_jsonl(ts.load('result'))",
    "ts.mmrm('y ~ x1 + C(arm) * week', visits.frame, subject='id', visit='week').ls_means()",
    "ts.trajectories(visits.trial(), by='x1 > 0.5')",
    "ts.GMLVQ().fit(x, trial.y > 0)",
    "ts.SuperLearner().fit(x, trial.y > 0)",
    "ts.sample_size(0.5), ts.binary_sample_size(0.3, 0.45), ts.survival_events(0.7), "
    "ts.survival_sample_size(0.7, median=12, accrual=18, follow_up=12), "
    "ts.repeated_sample_size(0.4, retention=[1, 0.9, 0.7], correlation=0.6)",
)
TIMER = """
import timeit, trialsift as ts
trial = ts.simulate.planted_trial(n={n}, covariates=30).frame
x = trial.select_dtypes(float).filter(like="x").iloc[:, :12]
visits = ts.simulate.repeated_trial(n={n})
first, second = timeit.repeat(lambda: ({call}), repeat=2, number=1)
print(f"{n:,} rows, first {{first:.3f}} s, second {{second:.3f}} s:", {call!r})
"""


def timed_analysis(simulated):
    start = time.perf_counter()
    ts.analyze(simulated.trial())
    return time.perf_counter() - start


def warm_up():
    timed_analysis(ts.simulate.planted_trial(covariates=20))


def grf():
    """One default forest with its calibration test and RATE, on every core, turn by turn."""
    warm_up()
    with outside("Rscript", HERE / "peers.R", str(os.cpu_count()), "forest") as ask:
        ask(benchtm("continuous", 1, 1, 0, n=200))
        for n, trials in ((1000, 8), (10_000, 2)):
            drawn = [benchtm("continuous", 1 + s % 4, s % 3, 9000 + s, n) for s in range(trials)]
            runs = [(timed_analysis(trial), ask(trial)["seconds"]) for trial in drawn]
            ours, theirs = (statistics.mean(seconds) for seconds in zip(*runs, strict=True))
            print(f"{n:,} x 30: {ours:.2f} s, grf {theirs:.2f} s, {theirs / ours:.1f}x", flush=True)


def scaling(n=None):
    """Each size in a process of its own, so that its peak memory can be read."""
    if n is None:
        for size in (25_000, 100_000, 400_000):
            subprocess.run([sys.executable, __file__, "scaling", str(size)], check=True)
        return
    warm_up()
    seconds = timed_analysis(ts.simulate.planted_trial(benefit=3, n=int(n), covariates=30))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{int(n):,} x 30: {seconds:.1f} s, {megabytes:,.0f} MB", flush=True)


def commands(*sizes):
    for n in map(int, sizes or (1000, 10_000)):
        with tempfile.TemporaryDirectory() as folder:
            trial = ts.simulate.planted_trial(n=n, covariates=30).frame
            tables = {"trial": trial, "cohort": ts.simulate.alzheimer_cohort(n=n)}
            tables["programmes"] = ts.simulate.programmes("protocol", n).drop(columns="quality")
            for name, table in tables.items():
                table.to_csv(Path(folder, f"{name}.csv"), index=False)
            for name, line in COMMANDS.items():
                seconds, megabytes = timed_command(*shlex.split(line), cwd=folder)
                print(f"{n:,} rows, {name}: {seconds:.1f} s, {megabytes:,.0f} MB", flush=True)


def functions(*sizes):
    """Each in a new process, so that the first call pays for its imports."""
    for n in map(int, sizes or (1000, 10_000)):
        with tempfile.TemporaryDirectory() as folder:
            trial = ts.simulate.planted_trial(n=n, covariates=30).frame
            trial.to_csv(Path(folder, "trial.csv"), index=False)
            timed_command(*shlex.split(COMMANDS["analyze"]), cwd=folder)
            for call in FUNCTIONS:
                script = TIMER.format(n=n, call=call)
                subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (grf, scaling, commands, functions)}
    studies[sys.argv[1]](*sys.argv[2:])
