"""Libraries that come with an optional extra."""

from importlib.util import find_spec

from trialsift.core.errors import InputError

_MODULES = {
    "text": ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors", "umap"),
    "llm": ("openai",),
    "transfer": ("stochtree", "skops"),
    "forecast": ("rdkit", "mordred", "gensim", "httpx"),
    "cluster": ("distributed",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def install_hint(extra: str) -> str:
    return (
        f'In a clone of trialsift, run: pip install ".[{extra}]" '
        f"(or: uv sync --inexact --extra {extra})"
    )


def require_extra(extra: str, purpose: str) -> None:
    """Call before importing an extra's library. `purpose` starts the sentence."""
    if not has_extra(extra):
        raise InputError(f'{purpose} needs the "{extra}" extra. {install_hint(extra)}')
