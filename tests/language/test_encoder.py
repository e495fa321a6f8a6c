import stat

import numpy as np
import pytest

from trialsift import InputError
from trialsift.language.encoder import Encoder

pytestmark = pytest.mark.usefixtures("embedding")
TEXTS = ["kidney disease", "renal failure", "a broken wrist", ""]


def test_a_rerun_embeds_nothing_unless_the_cache_is_damaged(tmp_path):
    stages = []
    first, second = (Encoder(cache=tmp_path / "c", announce=stages.append) for _ in range(2))
    vectors = first.embed(TEXTS)
    assert vectors[0] @ vectors[1] > 0.6 > 0.3 > vectors[0] @ vectors[2]
    assert (second.embed(TEXTS[::-1]) == vectors[::-1]).all()
    assert len(stages) == 1
    (file,) = (tmp_path / "c").iterdir()
    file.write_bytes(file.read_bytes()[::-1])
    assert (second.embed(TEXTS) == vectors).all()
    assert len(stages) == 2
    with pytest.raises(InputError, match="Set `cache`"):
        Encoder(cache=file).embed(TEXTS)


def test_the_cache_is_private_and_a_guess_at_a_text_matches_nothing_in_it(tmp_path):
    folder = tmp_path / "c"
    vector = Encoder(cache=folder).embed(TEXTS)[0].astype("<f2").tobytes()
    (file,) = folder.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, file)] == [0o700, 0o600]
    Encoder(cache=folder).embed(TEXTS[:3])
    (guess,) = (path.read_bytes() for path in folder.iterdir() if path != file)
    for content in (b"kidney disease", vector, guess):
        assert not any(content[i : i + 8] in file.read_bytes() for i in range(len(content) - 7))


def test_the_end_of_a_long_text_counts():
    start = "the wrist is broken " * 140
    plain, longer, ending = Encoder().embed([start, start + "kidney disease " * 99, TEXTS[0]])
    assert longer @ ending > plain @ ending + 0.1


def test_safetensors_give_the_vectors_of_onnx(tmp_path):
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "tokenizer.json", "model.safetensors"]
    folder = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=wanted)
    for name in wanted:
        (tmp_path / name).symlink_to(f"{folder}/{name}")
    local = Encoder(str(tmp_path), n_jobs=2)
    assert local.label == tmp_path.name
    assert np.allclose(local.embed(TEXTS), Encoder().embed(TEXTS), atol=1e-3)


def test_a_missing_or_broken_model_is_named(tmp_path):
    with pytest.raises(InputError, match="is no folder here"):
        Encoder(str(tmp_path / "absent"))
    with pytest.raises(InputError, match=r"needs tokenizer\.json"):
        Encoder(str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(InputError, match="Cannot run the encoder"):
        Encoder(str(tmp_path))
