"""A sentence-embedding model that runs in this process, from the extra `recall`."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from engine.errors import EngineError, Interrupted

PREFIX = "onnx:"

_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_MOST_TOKENS = 256
_BATCH = 32


def embed(name: str, texts: Sequence[str], stop: threading.Event | None = None) -> list[list[float]]:
    """The mean of each text's token vectors. Texts of one length go together, so that none needs padding."""
    session, tokenizer = _load(name)
    import numpy

    alike: dict[int, list[tuple[int, list[int]]]] = defaultdict(list)
    for place, text in enumerate(texts):
        tokens = tokenizer.encode(text.encode(errors="replace").decode()).ids
        alike[len(tokens)].append((place, tokens))
    vectors: dict[int, list[float]] = {}
    for group in alike.values():
        for start in range(0, len(group), _BATCH):
            if stop and stop.is_set():
                raise Interrupted("stopped while embedding")
            places, rows = zip(*group[start : start + _BATCH], strict=True)
            ids = numpy.array(rows, dtype="int64")
            given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            states = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
            vectors |= zip(places, states.mean(axis=1).tolist(), strict=True)
    return [vectors[place] for place in range(len(texts))]


@cache
def _load(name: str) -> tuple[Any, Any]:
    try:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        weights, words = _file(name, _WEIGHTS), _file(name, _TOKENIZER)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # There is a worker for each core.
        session, tokenizer = onnxruntime.InferenceSession(weights, options), Tokenizer.from_file(words)
    except ImportError:
        raise EngineError(
            f"`embeddings: {PREFIX}{name}` needs the extra `recall`: "
            "install with pip install 'path/to/probe-engine[recall]'."
        ) from None
    except Exception as error:  # The runtime and the tokenizer raise no narrower type.
        raise EngineError(
            f"The embeddings model {name} cannot be loaded. It must be a folder or a Hugging Face repository "
            f"with {_WEIGHTS} and {_TOKENIZER}. {str(error).partition(chr(10))[0]}"
        ) from None
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
    return session, tokenizer.compile()


def _file(name: str, file: str) -> str:
    """Once it is downloaded it is not looked up again: what memories hold must go on matching it."""
    if name.startswith(("/", "~")):
        return str(Path(name, file).expanduser())
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    held = try_to_load_from_cache(name, file)
    return held if isinstance(held, str) else str(hf_hub_download(name, file))
