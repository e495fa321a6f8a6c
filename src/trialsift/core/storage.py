"""Output that is written whole or not at all, and never at the cost of other files."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trialsift.core.errors import InputError


def check_destination(folder: Path, names: Collection[str]) -> None:
    """Refuse early, before any long computation, a place where `names` cannot be written."""
    for name in names:
        target = folder / name
        if target.is_dir():
            raise InputError(
                f'"{target}" is a folder, but a file must go there. Choose another path.'
            )
        nearest = next(parent for parent in target.absolute().parents if parent.exists())
        if not nearest.is_dir():
            raise InputError(
                f'"{nearest}" is a file, but a folder must go there. Choose another path.'
            )
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f'You may not write in "{nearest}". Choose another path.')


def write_files(folder: Path, files: Mapping[str, bytes], private: Collection[str] = ()) -> None:
    """Write all `files` (by relative path) into `folder`, or leave it as it was.

    The files and subfolders named in `private` can be read by their owner only.
    """
    check_destination(folder, files)
    is_new = not folder.exists()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(folder.parent if is_new else folder) as scratch:
        staged = scratch / "new"
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            with (staged / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in private:
            for path in (staged / name, *(staged / name).rglob("*")):
                path.chmod(0o700 if path.is_dir() else 0o600)
        if is_new:
            staged.rename(folder)
            return
        for name in private:
            if (staged / name).is_dir():
                (folder / name).mkdir(exist_ok=True)
                (folder / name).chmod(0o700)
        _swap(list(files), staged, folder, scratch)


def _swap(names: list[str], staged: Path, folder: Path, scratch: Path) -> None:
    """Move the old files out, then the new ones in: the two never stand side by side."""
    moves = [
        (folder / n, scratch / f"old{i}") for i, n in enumerate(names) if (folder / n).exists()
    ]
    moves = moves[::-1] + [(staged / name, folder / name) for name in names]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if target.exists():
                target.replace(source)
        raise


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """An owner-only folder on the same disk as the output, so that moves are atomic."""
    path = Path(tempfile.mkdtemp(prefix=".trialsift-", dir=parent))
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
