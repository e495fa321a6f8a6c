"""A pretrained text encoder, run on this machine. Only the model itself is ever downloaded."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np

from trialsift.core.arrays import Floats, Ints
from trialsift.core.errors import InputError
from trialsift.core.extras import require_extra
from trialsift.core.parallel import mapping_with, parallel_map
from trialsift.language.bert import Bert, is_plain_bert
from trialsift.language.vector_cache import cached

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
# In order of preference. Quantized files are passed over: their vectors depend on the batch.
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
_SETTINGS = ("config.json", "tokenizer.json", "1_Pooling/config.json")
_WINDOW = 128
_TOKENS_PER_BATCH = 512
_TEXTS_PER_STEP = 1000
_BAR = 20


@dataclass(frozen=True)
class _Model:
    tokenizer: Any
    #: Texts x tokens to texts x tokens x dimensions.
    run: Callable[[Ints], Floats]
    first_token_pools: bool
    digest: str


class Encoder:
    """`name` is a model on the Hugging Face hub, or a folder that holds one."""

    def __init__(
        self,
        name: str = DEFAULT_ENCODER,
        cache: Path | None = None,
        n_jobs: int = 1,
        announce: Callable[[str], object] = lambda stage: None,
    ) -> None:
        require_extra("text", "Reading notes and events")
        folder = Path(name).expanduser()
        #: What finds the model again, and what to call it in a shared report.
        self.source = str(folder.resolve()) if folder.is_dir() else name
        self.label = folder.resolve().name if folder.is_dir() else name
        self._model = _load(folder.resolve() if folder.is_dir() else _download(name), name)
        self._cache, self._n_jobs, self._announce = cache, n_jobs, announce
        self.digest = self._model.digest

    def embed(self, texts: Sequence[str]) -> Floats:
        """Unit vectors. A text longer than the model's window is the mean of its pieces."""
        distinct = sorted(set(texts), key=lambda text: (len(text), text))

        def compute() -> bytes:
            steps = []
            for start in range(0, len(distinct), _TEXTS_PER_STEP):
                bar = ("█" * (_BAR * start // len(distinct))).ljust(_BAR, "░")
                self._announce(f"Embedding texts {bar} {start:,} of {len(distinct):,}")
                steps.append(self._compute(distinct[start : start + _TEXTS_PER_STEP]))
            # Half precision hides the last digits, which depend on a text's place in its batch.
            return np.vstack(steps).astype("<f2").tobytes()

        content = cached(self._cache, self.digest, distinct, compute) if self._cache else compute()
        vectors = np.frombuffer(content, "<f2").reshape(len(distinct), -1)
        place = {text: i for i, text in enumerate(distinct)}
        return vectors[[place[text] for text in texts]].astype(np.float32)

    def _compute(self, texts: Sequence[str]) -> Floats:
        model = self._model
        by_length = defaultdict(list)  # so that nothing is padded
        for owner, text in enumerate(texts):
            for ids in _windows(model.tokenizer.encode(text.encode(errors="replace").decode()).ids):
                by_length[len(ids)].append((owner, ids))
        batches = [
            pieces[start : start + _TOKENS_PER_BATCH // length]
            for length, pieces in by_length.items()
            for start in range(0, len(pieces), _TOKENS_PER_BATCH // length)
        ]

        def pooled(batch: list[tuple[int, list[int]]]) -> Floats:
            states = model.run(np.array([ids for _, ids in batch], np.int64))
            return states[:, 0] if model.first_token_pools else states.sum(axis=1)

        with mapping_with(lambda function, items: None):  # notes never go to a cluster
            pieces = np.vstack(parallel_map(pooled, batches, self._n_jobs))
        vectors = np.zeros((len(texts), pieces.shape[1]), np.float32)
        np.add.at(vectors, [owner for batch in batches for owner, _ in batch], pieces)
        return unit(vectors)


def unit(vectors: Floats) -> Floats:
    """Rows of length one; a row of zeros stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def _windows(ids: list[int]) -> Iterator[list[int]]:
    first, *inner, last = ids
    for start in range(0, max(len(inner), 1), _WINDOW - 2):
        yield [first, *inner[start : start + _WINDOW - 2], last]


def _download(name: str) -> Path:
    """The model's folder. The hub is contacted only if the model is not here yet."""
    import huggingface_hub as hub

    try:
        for weights in _WEIGHTS:
            paths = [hub.try_to_load_from_cache(name, file) for file in (weights, *_SETTINGS[:2])]
            if all(isinstance(path, str) for path in paths):
                return Path(paths[1]).parent
        files = hub.list_repo_files(name)
        wanted = [*_SETTINGS, *[f"{file}*" for file in _WEIGHTS if file in files][:1]]
        return Path(hub.snapshot_download(name, allow_patterns=wanted))
    except Exception as error:  # the hub's errors and those of its HTTP library share no base
        raise InputError(
            f'The encoder "{name}" is no folder here, and cannot be fetched from the Hugging Face '
            f"hub ({type(error).__name__}). Check the name and the connection, or download the "
            "model elsewhere and name its folder as `encoder`."
        ) from error


@lru_cache(maxsize=1)
def _load(folder: Path, name: str) -> _Model:
    from tokenizers import Tokenizer

    remedy = f"Export it with: optimum-cli export onnx --task feature-extraction -m {name} FOLDER"
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise InputError(
            f'The encoder "{name}" needs tokenizer.json, and model.onnx or model.safetensors. '
            + remedy
        )
    try:
        config, pooling = _json(folder / "config.json"), _json(folder / "1_Pooling/config.json")
        if weights.suffix != ".onnx" and not is_plain_bert(config):
            raise ValueError("only BERT runs without an ONNX file")
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = tokenizer.truncation = None
        compiled = tokenizer.compile()
        run = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights, config)
        if run(np.array([compiled.encode("fever").ids], np.int64)).ndim != 3:
            raise ValueError("its first output is not one vector for each token")
    except Exception as error:  # ONNX Runtime's errors derive from Exception alone
        raise InputError(f'Cannot run the encoder "{name}" ({error}). {remedy}') from error
    with weights.open("rb") as file:
        digest = file_digest(file, "sha256")
    digest.update((folder / "tokenizer.json").read_bytes())
    return _Model(compiled, run, bool(pooling.get("pooling_mode_cls_token")), digest.hexdigest())


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _onnx(weights: Path) -> Callable[[Ints], Floats]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # batches share the cores instead, which changes no sum
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def run(ids: Ints) -> Floats:
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, {put.name: feed[put.name] for put in session.get_inputs()})[0]

    return run
