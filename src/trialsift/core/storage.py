"""Output that is written whole or not at all, and never at the cost of other files."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from trialsift.core import staging
from trialsift.core.errors import InputError

_MANIFESTS = ".*-files"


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


def check_file(path: Path, inputs: Iterable[Path | None]) -> None:
    """A lone file may replace anything but an input, or part of an output that was saved in one."""
    check_destination(path.parent, [path.name])
    for given in filter(None, inputs) if path.exists() else ():
        parts = [given / name for found in given.glob(_MANIFESTS) for name in _listed(found)]
        if any(part.exists() and path.samefile(part) for part in (given, *parts)):
            raise InputError(f'Writing "{path}" would overwrite an input. Choose another file.')


def check_folder(folder: Path, kind: str, names: Collection[str]) -> list[str]:
    """Refuse to overwrite anything but an earlier output of this `kind`, and list its files."""
    check_destination(folder, names)
    staging.recover(folder)
    earlier = _listed(folder / manifest_name(kind))
    for name in names:
        if name not in earlier and (folder / name).exists():
            raise InputError(
                f'"{folder}" holds a {name} that is not part of a {kind} that trialsift saved '
                "there. Move it away or choose another folder."
            )
    return earlier


def write_folder(
    folder: Path, kind: str, files: Mapping[str, bytes], private: Collection[str] = ()
) -> None:
    """Save a "result", a "model" or the like, in place of all files of an earlier one."""
    stale = [name for name in check_folder(folder, kind, files) if name not in files]
    listed = {manifest_name(kind): json.dumps(list(files)).encode()}
    write_files(folder, listed | dict(files), private, stale)


def copy_outputs(source: Path, folder: Path) -> None:
    """Save in `folder`, as one step, every output that `write_folder` put under `source`."""
    files, stale = {}, []
    for manifest in source.rglob(_MANIFESTS):
        inside, names = manifest.parent.relative_to(source), _listed(manifest)
        kind = manifest.name.removeprefix(".").removesuffix("-files").replace("-", " ")
        stale += [(inside / name).as_posix() for name in check_folder(folder / inside, kind, names)]
        for name in (manifest.name, *names):
            files[(inside / name).as_posix()] = (source / inside / name).read_bytes()
    private = [path.relative_to(source).as_posix() for path in source.rglob("private")]
    write_files(folder, files, private, [name for name in stale if name not in files])


def write_file(path: Path, content: bytes, private: bool = False) -> None:
    write_files(path.parent, {path.name: content}, [path.name] * private)


def write_files(
    folder: Path,
    files: Mapping[str, bytes],
    private: Collection[str] = (),
    stale: Collection[str] = (),
) -> None:
    """Write all `files` (by relative path) into `folder`, or leave it as it was.

    The files and subfolders named in `private` can be read by their owner only. Files named
    in `stale` are removed in the same step.
    """
    check_destination(folder, files)
    real = folder.resolve()
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        staging.recover(real.parent)
        staging.recover(real)
        if not real.exists():
            staging.create(real, files, private)
            return
        is_exchangeable = len(files) > 1 and _is_output_folder(real)
        if not (is_exchangeable and staging.exchange(real, files, private, stale)):
            staging.move_in(real, files, private, stale)
    except OSError as error:
        raise OSError(
            error.errno,
            f'Cannot save in "{folder}": {error.strerror}. Nothing that was there is lost. Put '
            "that right or choose another place, and run this again.",
        ) from error
    for emptied in sorted({p for name in stale for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something else
            (real / emptied).rmdir()


def manifest_name(kind: str) -> str:
    """The hidden file that lists what an output of this kind wrote."""
    return f".{kind.replace(' ', '-')}-files"


def _listed(manifest: Path) -> list[str]:
    try:
        names = [str(name) for name in json.loads(manifest.read_bytes())]
    except (FileNotFoundError, ValueError, TypeError):
        return []
    # The list is read from disk, so it is not trusted to stay inside the folder.
    folder = manifest.parent.resolve()
    return [name for name in names if folder in (folder / name).resolve().parents]


def _is_output_folder(folder: Path) -> bool:
    """A folder in which the user works, or has subfolders of their own, must stay the same one."""
    ours = {Path(name).parts[0] for found in folder.glob(_MANIFESTS) for name in _listed(found)}
    if not ours or Path.cwd().is_relative_to(folder):
        return False
    others = (path for path in folder.iterdir() if path.is_dir() and path.name not in ours)
    return all(any(path.glob(_MANIFESTS)) or not any(path.glob("*")) for path in others)
