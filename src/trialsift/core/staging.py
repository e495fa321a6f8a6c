"""Putting new files in the place of old ones, so that a stop at any moment loses neither.

Files are first written to a scratch folder on the output's disk. One rename then publishes a new
folder or a lone file, and one exchange publishes a folder in place of an earlier one. Where no
exchange is possible, the old files move out and the new ones in: the two never stand side by side,
and `recover` finishes what a killed process left.
"""

import ctypes
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX = ".trialsift-"
# In a scratch folder: files being written, files that were moved out, and files due to move in.
_NEW, _OLD, _READY, _LOCK = "new", "old", "ready", "lock"
_SECONDS_TO_LOCK = 1
_AT_FDCWD, _EXCHANGE = -100, 2


def create(folder: Path, files: Mapping[str, bytes], private: Collection[str]) -> None:
    with _scratch(folder.parent) as scratch:
        _stage(scratch / _NEW, files, private)
        (scratch / _NEW).replace(folder)


def exchange(
    folder: Path, files: Mapping[str, bytes], private: Collection[str], stale: Collection[str]
) -> bool:
    """Swap `folder` for a twin that has the new files and links to the others, if that can be."""
    gone, found = {folder / name for name in (*files, *stale)}, folder.stat()
    # On another disk, private files might not be safe even for a moment.
    if sys.platform == "win32" or found.st_dev != folder.parent.stat().st_dev:
        return False
    try:
        with _scratch(folder.parent) as scratch:
            twin = scratch / _NEW
            twin.mkdir()
            os.chown(twin, found.st_uid, found.st_gid)
            shutil.copystat(folder, twin)
            _stage(twin, files, ())
            shutil.copytree(
                folder,
                twin,
                symlinks=True,
                ignore=lambda parent, names: [n for n in names if Path(parent, n) in gone],
                copy_function=os.link,
                dirs_exist_ok=True,
            )
            _restrict(twin, private)
            _swap(twin, folder)
            _move_absent(twin, folder, gone)  # whatever another program has just put there
    except OSError:
        return False
    return True


def move_in(
    folder: Path, files: Mapping[str, bytes], private: Collection[str], stale: Collection[str]
) -> None:
    with _scratch(folder) as scratch:
        _stage(scratch / _NEW, files, private)
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in private:
            if (folder / name).is_dir():
                (folder / name).chmod(0o700)
        if len(files) == 1 and not stale:
            (name,) = files
            (scratch / _NEW / name).replace(folder / name)
            return
        for name in (*stale, *files):
            if (folder / name).is_file():
                (scratch / _OLD / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(scratch / _OLD / name)
        (scratch / _NEW).replace(scratch / _READY)


def recover(folder: Path) -> None:
    """Finish or undo the saves of processes that were killed, and clear their scratch folders."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        # One that is locked is in use, and one that cannot be opened is somebody else's.
        with suppress(OSError):
            parts = [path for path in scratch.iterdir() if path.name != _LOCK]
            may_be_starting = not parts and time.time() - scratch.stat().st_mtime < _SECONDS_TO_LOCK
            if may_be_starting or any(p.is_symlink() for p in (scratch, scratch / _LOCK, *parts)):
                continue
            with (scratch / _LOCK).open("ab") as lock:
                _lock(lock)
                _settle(scratch)
            shutil.rmtree(scratch)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with (scratch / _LOCK).open("ab") as lock:
            with suppress(OSError):  # a disk without locks can still be written to
                _lock(lock)
            yield scratch
            _settle(scratch)
    finally:
        _settle(scratch)  # again, after a fault; if this fails too, `recover` has the files
        shutil.rmtree(scratch, ignore_errors=True)


def _settle(scratch: Path) -> None:
    """Move the new files in if all the old ones are out, and otherwise the old ones back."""
    _move_absent(scratch / (_READY if (scratch / _READY).exists() else _OLD), scratch.parent)
    shutil.rmtree(scratch / _OLD, ignore_errors=True)  # first, or they could yet be moved back


def _move_absent(source: Path, folder: Path, unwanted: Collection[Path] = ()) -> None:
    for path in [path for path in source.rglob("*") if not path.is_dir()]:
        target = folder / path.relative_to(source)
        if not (target in unwanted or target.exists()):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)


def _stage(folder: Path, files: Mapping[str, bytes], private: Collection[str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    _restrict(folder, private)


def _restrict(folder: Path, private: Collection[str]) -> None:
    for name in private:
        for path in (folder / name, *(folder / name).rglob("*")):
            if not path.is_symlink():
                path.chmod(0o700 if path.is_dir() else 0o600)


def _swap(one: Path, other: Path) -> None:
    """Python has no call of its own that exchanges two folders."""
    library = ctypes.CDLL(None)
    if hasattr(library, "renameat2"):  # Linux
        failed = library.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _EXCHANGE)
    elif hasattr(library, "renamex_np"):  # macOS
        failed = library.renamex_np(bytes(one), bytes(other), _EXCHANGE)
    else:
        failed = True
    if failed:
        raise OSError("this disk cannot exchange folders")


def _lock(file: BinaryIO) -> None:
    """Held until the file is closed or its process dies."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
