"""Whatever stops a command, its earlier output stays whole."""

import errno
import os
import shlex
import shutil
from contextlib import chdir
from functools import cache

import pytest
from interruptions import (
    COMMANDS,
    MAKERS,
    age,
    before_each_step,
    contents,
    outputs,
    without_the_registry,
    write_inputs,
)
from typer.main import get_command
from typer.testing import CliRunner

import trialsift as ts
from trialsift.cli import app
from trialsift.language.vector_cache import cached


def run(folder, line):
    with chdir(folder), without_the_registry():
        return CliRunner().invoke(app, shlex.split(line))


def once(compute):
    """Only the saving needs to be repeated."""
    answers = []

    def first_answer(*arguments, **keywords):
        if not answers:
            answers.append(compute(*arguments, **keywords))
        return answers[0]

    return first_answer


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)

    @cache
    def make(name):
        assert run(folder, f"{MAKERS[name]} --out {name}").exit_code == 0

    def holding(needs):
        for name in needs:
            make(name)
        return folder

    return holding


def test_no_command_is_forgotten():
    names = set()
    for name, command in get_command(app).commands.items():
        names |= {f"{name} {inner}".strip() for inner in getattr(command, "commands", [""])}
    assert names - COMMANDS.keys() == {"init"}  # it only prints


@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_is_the_old_or_the_new_at_every_step(name, inputs, tmp_path, monkeypatch):
    line, needs = COMMANDS[name]
    folder = shutil.copytree(inputs(needs), tmp_path / "work")

    for slow in ("analyze", "train_index", "train_transfer", "design"):
        monkeypatch.setattr(ts, slow, once(getattr(ts, slow)))

    def watch():
        """What is on the disk before a step is what a kill at that step would leave."""
        old, seen = outputs(folder), []
        with before_each_step(lambda: (now := outputs(folder)) in seen or seen.append(now)):
            done = run(folder, line)
        assert done.exit_code == 0, done.output
        assert seen == [old, outputs(folder)]
        assert not list(folder.rglob(".trialsift-*"))
        return old

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    age(folder, watch())
    earlier = contents(folder)
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        done = run(folder, line)
    assert (done.exit_code, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("Error: Cannot save in")
    assert "No space left" in done.stderr
    assert contents(folder) | {"memory.db": None} == earlier | {"memory.db": None}
    watch()


def test_the_cache_of_embeddings_is_whole_at_every_step(tmp_path):
    def read(text, computed=b"missed"):
        return cached(tmp_path / "cache", "model", [text], lambda: computed)

    read("a", b"1")
    seen = []
    with before_each_step(lambda: seen.append(outputs(tmp_path))):
        read("b", b"2")
    assert all(files in (seen[0], outputs(tmp_path)) for files in seen)
    assert (len(seen[0]), read("a"), read("b")) == (1, b"1", b"2")
