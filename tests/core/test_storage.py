import errno
import os
import shutil
import sys
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from interruptions import before_each_step, contents, shown

from trialsift import InputError
from trialsift.core.staging import recover
from trialsift.core.storage import check_file, write_file, write_files, write_folder

OLD = {"private/a": b"old a", "b": b"old b"}
NEW = {"private/a": b"new a", "b": b"new b"}


def test_other_files_survive_a_rewrite(tmp_path):
    write_files(tmp_path, OLD, private=["private"])
    (tmp_path / "private" / "mine").write_bytes(b"keep")
    write_files(tmp_path, NEW, private=["private"])
    assert contents(tmp_path) == NEW | {"private/mine": b"keep"}


def test_an_earlier_output_goes_with_its_subfolders(tmp_path):
    write_folder(tmp_path, "result", OLD | {"1-y/tables/c": b"c"})
    write_folder(tmp_path, "result", NEW)
    assert {path.name for path in tmp_path.iterdir()} == {".result-files", "private", "b"}


@pytest.mark.parametrize("exists", [False, True])
def test_private_files_are_for_their_owner_only(tmp_path, exists):
    folder = tmp_path if exists else tmp_path / "deep" / "out"
    write_files(folder, NEW, private=["private"])
    assert (folder / "private").stat().st_mode & 0o777 == 0o700
    assert (folder / "private/a").stat().st_mode & 0o777 == 0o600


@pytest.fixture(params=["new folder", "exchange", "moves", "lone file"])
def saving(request, tmp_path, monkeypatch):
    """For each way of saving: its name, and a function that lays out a fresh case."""
    way, cases = request.param, count()
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr("trialsift.core.staging._SECONDS_TO_LOCK", 0)

    def lay_out():
        root = tmp_path / str(next(cases))
        root.mkdir()
        if way != "new folder":
            write_folder(root / "out", "result", OLD | {"stale/c": b"old c"}, ["private"])
            mine = root / ("out/mine/notes" if way == "moves" else "out/notes")
            mine.parent.mkdir(exist_ok=True)
            mine.write_bytes(b"keep")
        if way == "lone file":
            return root, partial(write_file, root / "out/notes", b"new")
        return root, partial(write_folder, root / "out", "result", NEW, ["private"])

    return way, lay_out


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_fault_at_any_step_leaves_the_old_files_or_the_new(saving, fault):
    def fail_at(steps, step):
        if next(steps) == step:
            raise fault

    root, save = saving[1]()
    old, steps = contents(root), count()
    with before_each_step(lambda: next(steps)):
        save()
    new = contents(root)
    for step in range(next(steps)):
        root, save = saving[1]()
        with suppress(type(fault)), before_each_step(partial(fail_at, count(), step)):
            save()
        assert contents(root, hidden=False) in (shown(old), shown(new))
        save()
        assert contents(root) == new


def test_a_kill_at_any_step_loses_nothing(saving, tmp_path):
    way, (root, save), stills = saving[0], saving[1](), []
    old = contents(root)
    with before_each_step(
        lambda: stills.append(shutil.copytree(root, tmp_path / f"still{len(stills)}"))
    ):
        save()
    new = contents(root)
    for still in stills:
        seen = contents(still, hidden=False).items()
        if way == "moves" or not sys.platform.startswith(("linux", "darwin")):
            assert seen <= old.items() or seen <= new.items()
        else:
            assert dict(seen) in (shown(old), shown(new))
        recover(still / "out")
        recover(still)
        assert contents(still) in (old, new)


def test_a_save_under_way_is_not_taken_for_a_dead_one(saving):
    root, save = saving[1]()
    with before_each_step(lambda: [recover(root), recover(root / "out")]):
        save()
    assert {b"new", b"new b"} & set(contents(root).values())


def test_a_rewrite_keeps_the_folder_s_mode_its_links_and_the_working_directory(
    tmp_path, monkeypatch
):
    out = tmp_path / "out"
    write_folder(out, "result", OLD, ["private"])
    out.chmod(0o750)
    (out / "link").symlink_to("b")
    (tmp_path / "alias").symlink_to(out)
    write_folder(tmp_path / "alias", "result", NEW, ["private"])
    assert (out / "link").read_bytes() == b"new b"
    assert [(out / name).stat().st_mode & 0o777 for name in ("", "private")] == [0o750, 0o700]
    monkeypatch.chdir(out)
    write_folder(Path(), "result", OLD, ["private"])
    assert Path("b").read_bytes() == b"old b"


def test_a_lone_file_spares_every_file_of_a_saved_input(tmp_path):
    write_folder(tmp_path, "result", OLD)
    (tmp_path / "calls").touch()
    check_file(tmp_path / "calls", [tmp_path, None])
    with pytest.raises(InputError, match="overwrite an input"):
        check_file(tmp_path / "private/a", [tmp_path])


def test_a_file_is_not_taken_for_a_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        write_files(tmp_path / "out", NEW)


def test_a_nested_private_folder_can_go_into_an_existing_one(tmp_path):
    write_files(tmp_path, {"one/private/a": b"a"}, private=["one/private"])
    assert contents(tmp_path) == {"one/private/a": b"a"}
