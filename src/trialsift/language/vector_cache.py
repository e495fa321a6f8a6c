"""Embeddings kept between runs, which only someone who holds the texts can read.

A short text can be recovered from its vector, or from its own hash, by trying likely ones. So a
whole set of texts shares one file, which is named and enciphered by hashes of all of them.
"""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256, shake_256
from pathlib import Path

import numpy as np

from trialsift.core.errors import InputError
from trialsift.core.storage import write_files

_SUFFIX = ".vectors-1"
_MOST_FILES = 100


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trialsift"


def cached(folder: Path, model: str, texts: Sequence[str], compute: Callable[[], bytes]) -> bytes:
    """What `compute` gave for this model and these texts, computed now if it is not there whole."""
    secret = sha256(json.dumps([model, *texts]).encode()).digest()
    name = sha256(b"name" + secret).hexdigest() + _SUFFIX
    with suppress(OSError):
        content = _ciphered((folder / name).read_bytes(), secret)
        if content[:32] == sha256(content[32:]).digest():
            return content[32:]
    vectors = compute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_files(folder, {name: _ciphered(sha256(vectors).digest() + vectors, secret)}, [name])
    except (OSError, InputError) as error:
        raise InputError(
            f'Cannot write to the cache of embeddings "{folder}". Set `cache` in the phenotypes '
            "settings to another folder, or to false."
        ) from error
    with suppress(OSError):  # another run may be clearing the same files
        for old in sorted(folder.glob(f"*{_SUFFIX}"), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()
    return vectors


def _ciphered(content: bytes, secret: bytes) -> bytes:
    """Its own inverse."""
    pad = shake_256(b"pad" + secret).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(pad, np.uint8)).tobytes()
