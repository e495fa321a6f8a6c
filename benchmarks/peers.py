"""trialsift and its peers on the same trials. Each answer is kept, so a run can be resumed.

    TRIALSIFT_DATA=/path/to/data uv run python benchmarks/peers.py TOOL [TRIALS_PER_CELL]

TOOL is trialsift, R (Rscript with grf and coin) or EconML (ECONML_PYTHON names its interpreter);
`table` prints what has been measured. `level` gives the false findings of trialsift and Bonferroni
on real survival times. After changing trialsift, delete trialsift.jsonl and level.jsonl from
runs/peers.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scenes import ENDPOINTS, REAL, SCENARIOS, SHAPES, benchtm, planted_in_real

import trialsift as ts

HERE = Path(__file__).parent
RUNS = HERE / "runs" / "peers"
FIRST_SEED = 9000  # no setting was tuned on these
PLANTED_Z = 4.0
KEY = ["study", "endpoint", "scene", "seed"]


def jobs(trials):
    for seed in range(FIRST_SEED, FIRST_SEED + trials):
        # Trials with nothing to find take a fifth of the seeds.
        for null in (False, True)[: 1 + (seed % 5 == 0)]:
            for endpoint in ENDPOINTS:
                for scenario in SCENARIOS:
                    yield "benchtm" + " null" * null, endpoint, scenario, seed
                for shape in SHAPES if endpoint in REAL else ():
                    yield "real" + " null" * null, endpoint, shape, seed


def draw(study, endpoint, scene, seed):
    present = not study.endswith("null")
    if study.startswith("benchtm"):
        return benchtm(endpoint, scene, 2 * present, seed)
    return planted_in_real(endpoint, scene, PLANTED_Z * present, seed)


def tracking(simulated, members):
    """The correlation of a subgroup's membership with each patient's true benefit."""
    benefit = simulated.effect[1] * (-1 if "time" in simulated.frame else 1)
    return float(np.corrcoef(members, benefit)[0, 1]) if benefit.std() > 1e-9 else None


def ours(simulated):
    result = ts.analyze(simulated.trial(), resamples=199, n_jobs=1)
    members = result.assign(simulated.frame).iloc[:, 0]
    return {"p": {"trialsift": result.heterogeneity_p}, "tracking": tracking(simulated, members)}


@contextmanager
def outside(*command):
    """A function that hands one trial to a running peer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as peer, tempfile.TemporaryDirectory() as folder:

        def ask(simulated):
            simulated.frame.to_csv(path := Path(folder, "trial.csv"), index=False)
            print(path, file=peer.stdin, flush=True)
            found = json.loads(peer.stdout.readline())
            if benefit := found.pop("benefit", None):
                found["tracking"] = tracking(simulated, benefit > np.median(benefit))
            return found

        yield ask


def saved(tool):
    path = RUNS / f"{tool}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def measure(tool, answer, wanted):
    RUNS.mkdir(parents=True, exist_ok=True)
    done = {tuple(row[name] for name in KEY) for row in saved(tool)}
    for job in (job for job in wanted if job not in done):
        row = dict(zip(KEY, job, strict=True)) | answer(draw(*job))
        with (RUNS / f"{tool}.jsonl").open("a") as file:
            print(json.dumps(row), file=file)


def spread(values, scale=100, places=1):
    return f"{scale * values.mean():.{places}f} ± {scale * values.sem():.{places}f}"


def table():
    tools = {tool: saved(tool) for tool in ("trialsift", "R", "EconML")}
    rows = {
        tool: pd.json_normalize(found).astype({"scene": str}).set_index(KEY)
        for tool, found in tools.items()
        if found
    }
    shared = rows["trialsift"].index.intersection(rows["R"].index)
    p = pd.concat([found.filter(like="p.") for found in rows.values()], axis=1).loc[shared]
    p = p.apply(pd.to_numeric, errors="coerce").rename(columns=lambda name: name[2:])
    differs = (p <= 0.05).astype(float).mask(p.isna())
    cells = differs.groupby(["study", "endpoint"])
    print(cells.agg(spread).assign(trials=cells.size()).T.to_string(), end="\n\n")
    print((100 * differs.groupby(KEY[:3]).mean().loc[["benchtm", "real"]]).round().to_string())
    for name, cell in cells:
        if not name[0].endswith("null"):
            best = cell.drop(columns="trialsift").mean().idxmax()
            ratio = cell.trialsift.mean() / cell[best].mean()
            tracks = [rows[tool].tracking[cell.index] for tool in ("trialsift", "R")]
            lead = spread(cell.trialsift - cell[best])
            print(
                f"{' '.join(name)}: {ratio:.2f} times {best}, {lead} "
                f"points; tracking {spread(tracks[0], 1, 3)}, grf {spread(tracks[1], 1, 3)}"
            )


def level(trials):
    """Bonferroni's detection, were its threshold lowered until it holds 5% on each source trial."""
    seeds = range(FIRST_SEED, FIRST_SEED + trials)
    with outside("Rscript", HERE / "peers.R", "1", "Bonferroni") as ask:
        wanted = [("real null", "survival", shape, seed) for seed in seeds for shape in SHAPES]
        measure("level", lambda trial: {"p": ours(trial)["p"] | ask(trial)["p"]}, wanted)

    def rows(tool, study):
        found = pd.json_normalize(saved(tool)).query(f"study == '{study}' & endpoint == 'survival'")
        files = [REAL["survival"][seed % len(REAL["survival"])][0] for seed in found.seed]
        return found.filter(like="p.").set_axis(files)

    null, planted = rows("level", "real null"), rows("R", "real")["p.Bonferroni"].astype(float)
    differs = null <= 0.05
    print(differs.groupby(level=0).agg(spread), differs.agg(spread), sep="\n")
    threshold = null["p.Bonferroni"].groupby(level=0).quantile(0.05).clip(upper=0.05)
    print("Bonferroni at a true 5%:", spread(planted <= threshold[planted.index]))


def main(tool, trials="50"):
    wanted = list(jobs(int(trials)))
    if tool == "trialsift":
        measure(tool, ours, wanted)
    elif tool == "R":
        with outside("Rscript", HERE / "peers.R", "1") as ask:
            measure(tool, ask, wanted)
    elif tool == "EconML":
        with outside(os.environ["ECONML_PYTHON"], HERE / "peers_econml.py") as ask:
            measure(tool, ask, [job for job in wanted if job[1] != "survival"])
    elif tool == "level":
        level(int(trials))
    else:
        table()


if __name__ == "__main__":
    main(*sys.argv[1:])
