"""Models on this machine, from a folder or from Hugging Face. They need the `local` extra."""

import contextlib
import importlib.util
import json
import math
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from thesis_cite.core.cache import digest, stamp
from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.core.files import is_file
from thesis_cite.core.programs import whole_number
from thesis_cite.core.regex import regex
from thesis_cite.core.text import encodable
from thesis_cite.services.http import quotable

LOCAL = "local"
THREADS = "THESIS_CITE_THREADS"
MAX_TOKENS = 512

_PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_WEIGHTS = "model.safetensors"
_HUB_NAME = regex(r"\w[\w.-]*(?:/\w[\w.-]*)?", re.ASCII)
_POOLING = "1_Pooling/config.json"
_CARD = "README.md"
_CARD_HEAD = regex(rb"(?s)\s*---(.*?)\n---")
_WORDS_AT_ONCE = 70
_EXPORT = "Choose another, or export it with `optimum-cli export onnx` and name that folder."
# numpy's libraries for linear algebra read these when they are loaded.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS")


def is_local(choice: str) -> bool:
    return choice.partition("/")[0] == LOCAL


@dataclass(frozen=True)
class _Loaded:
    folder: Path
    tokenizer: Any
    #: Takes the tokenizer's result. Gives a classifier's logits, or a vector for each token.
    network: Callable[[Any], Any]


class LocalModel:
    """Runs a model, fetched on first use. Raises ToolError. Threads may share it."""

    def __init__(self, choice: str, default: str, root: Path, *, offline: bool = False) -> None:
        """Take `local`, `local/HF-NAME` or `local/FOLDER` as `choice`. Raises UsageError.

        With `offline`, nothing is ever downloaded.
        """
        if not all(map(importlib.util.find_spec, _PACKAGES)):
            hint = "Install thesis-cite again with it: `pip install '.[local]'` in its folder."
            raise UsageError("local models need the extra `local`, which is not installed", hint)
        self._source = choice.partition("/")[2] or default
        self.name = f"{LOCAL}/{self._source}"
        self._folder: Path | None = None
        if is_file((folder := root / self._source) / "config.json"):
            self._folder = folder
        elif not _HUB_NAME.fullmatch(self._source):
            message = f"{self._source!r} is neither a model's folder nor a name at Hugging Face"
            raise UsageError(message, "Write local/OWNER/NAME, or local/./FOLDER.")
        self._threads = whole_number(THREADS, 0, range(1000))  # 0 leaves it to the libraries
        if self._threads:
            os.environ.update(dict.fromkeys(_BLAS_THREADS, str(self._threads)))
        self._offline = offline
        self._loaded: _Loaded | None = None
        self._failure: ToolError | None = None
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        """Return its name, and for a folder a mark that changes with the model in it."""
        if self._folder is None:
            return self.name
        stamps = [stamp(self._folder / file)[1:] for file in (*_GRAPHS, _WEIGHTS)]
        return f"{self.name}@{digest(stamps)[:8]}"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        with self._running() as model:
            is_first_token = bool(_json(model.folder / _POOLING).get("pooling_mode_cls_token"))
            return [_embed(model, text, is_first_token) for text in texts]

    def labels(self) -> list[str]:
        """Return what a classifier calls its classes, in lower case."""
        with self._running() as model:
            names = _json(model.folder / "config.json").get("id2label", {})
            return [str(names[number]).lower() for number in sorted(names, key=int)]

    def languages(self) -> list[str]:
        """Return the codes of the languages that its model card names, if any."""
        with self._running() as model:
            card = model.folder / _CARD
            head = _CARD_HEAD.match(card.read_bytes()) if is_file(card) else None
        try:
            named = yaml.load(head[1], yaml.BaseLoader)["language"] if head else []
        except (yaml.YAMLError, KeyError, TypeError):
            return []
        return [str(code) for code in named] if isinstance(named, list) else [str(named)]

    def count_tokens(self, text: str) -> int:
        """Return how many tokens a text adds to an input, up to about `MAX_TOKENS`."""
        with self._running() as model:
            return len(_encode(model, text).ids) - len(_encode(model, "").ids)

    def classify(self, first: str, second: str) -> dict[str, float]:
        """Return the probability of each of its `labels`."""
        import numpy

        labels = self.labels()
        with self._running() as model:
            logits = _run(model, first, second)
            weights = numpy.exp(logits - logits.max())
            return dict(zip(labels, map(float, weights / weights.sum()), strict=True))

    @contextlib.contextmanager
    def _running(self) -> Iterator[_Loaded]:
        with self._lock:
            # One failed download is enough for a thesis of a thousand claims.
            if self._failure:
                raise self._failure
            try:
                self._loaded = self._loaded or self._load()
                yield self._loaded
            except ToolError as error:
                self._failure = error
                raise
            except Exception as error:  # onnxruntime and tokenizers have no narrower class
                message = f"{self.name} cannot be run: {quotable(str(error))}"
                hint = "Check that it is the right kind of model, and that its files are whole."
                raise ToolError(message, hint) from None

    def _load(self) -> _Loaded:
        from tokenizers import Tokenizer, Truncation

        folder = self._folder or _downloaded(self._source)
        if folder is None and self._offline:
            hint = "Run once without --offline to download it."
            raise ToolError(f"{self.name} is not on this machine yet", hint)
        folder = folder or _download(self._source)
        if not (file := _network_file(folder)):
            wanted = f"onnx/model.onnx, nor the {_WEIGHTS} of a BERT or DeBERTa-v3"
            raise ToolError(f"{self.name} has no {wanted}, with a tokenizer.json", _EXPORT)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MAX_TOKENS)
        if file.name == _WEIGHTS:
            network = _Encoder(_json(folder / "config.json"), _read_safetensors(file)).run
            return _Loaded(folder, tokenizer.compile(), network)
        session = _open_onnx(file, self._threads)
        return _Loaded(folder, tokenizer.compile(), partial(_run_onnx, session))


def _network_files(folder: Path) -> tuple[str, ...]:
    """Return the files from which a model can be run, in the order to ask for them."""
    return (_WEIGHTS, *_GRAPHS) if _Encoder.knows(_json(folder / "config.json")) else _GRAPHS


def _network_file(folder: Path) -> Path | None:
    """Return the file to run, if the model is complete. An export to ONNX goes first."""
    if not (is_file(folder / "tokenizer.json") and is_file(folder / "config.json")):
        return None
    files = sorted(_network_files(folder), key=_WEIGHTS.__eq__)
    return next((folder / file for file in files if is_file(folder / file)), None)


def _downloaded(name: str) -> Path | None:
    """Return the folder of a model that is here in full, without asking anybody."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and _network_file(folder) else None


def _download(name: str) -> Path:
    """Fetch a model from Hugging Face, and return its folder."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except EntryNotFoundError as error:
            # That is raised for an outage too, and a mirror sends none of the hub's error codes.
            reply = getattr(error, "response", getattr(error.__cause__, "response", None))
            if reply is None or reply.status_code != 404:
                raise
            return None

    try:
        folder = Path(hf_hub_download(name, "config.json")).parent
        # The weights come last, so that a folder which has them is complete.
        for file in ("tokenizer.json", _POOLING, _CARD):
            fetch(file)
        any(map(fetch, _network_files(folder)))
    except Exception as error:  # the hub's client passes on those of its HTTP library
        cause = quotable(str(error.__cause__ or error))
        hint = "Check the name and the network, or name a folder that holds the model."
        raise ToolError(f"could not download {name} from Hugging Face: {cause}", hint) from None
    return folder


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if is_file(path) else {}


def _encode(model: _Loaded, *texts: str) -> Any:
    whole = [encodable(text) for text in texts]
    # A source may print "[SEP]" or "</s>". That is text, not a signal to the model.
    return model.tokenizer.encode(whole if whole[1:] else whole[0], encode_special_tokens=True)


def _run(model: _Loaded, *texts: str) -> Any:
    return model.network(_encode(model, *texts))


def _embed(model: _Loaded, text: str, is_first_token: bool) -> list[float]:
    """Return the mean vector of a text's parts, since small models learn from short texts."""
    import numpy

    words = text.split() or [""]
    size = math.ceil(len(words) / math.ceil(len(words) / _WORDS_AT_ONCE))
    # Without padding nothing has to be masked, and a CPU gains little from batches.
    outputs = [_run(model, " ".join(words[at : at + size])) for at in range(0, len(words), size)]
    if outputs[0].ndim != 2:
        raise ValueError("it gives no vector for each token")
    vectors = [output[0] if is_first_token else output.mean(axis=0) for output in outputs]
    return list(map(float, numpy.mean(vectors, axis=0)))


def _open_onnx(graph: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _run_onnx(session: Any, tokens: Any) -> Any:
    import numpy

    offered = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
    }
    inputs = {
        wanted.name: numpy.array([offered[wanted.name]], numpy.int64)
        for wanted in session.get_inputs()
    }
    return session.run(None, inputs)[0][0]


_WORD_VECTORS = "embeddings.word_embeddings.weight"


def _read_safetensors(path: Path) -> dict[str, Any]:
    """Return a file's weights by name. The vocabulary's stay on the disk, as few rows are used."""
    import numpy

    weights = {}
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > path.stat().st_size:
            raise ValueError(f"{path.name} is not in the format safetensors")
        header = json.loads(file.read(start - 8))
    for written, entry in header.items():
        if kind := {"F16": "<f2", "F32": "<f4"}.get(entry.get("dtype")):
            name = re.sub(r"^(?:bert|deberta)\.", "", written)
            name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
            at = start + entry["data_offsets"][0]
            stored = numpy.memmap(path, kind, "r", at, tuple(entry["shape"]))
            weights[name] = stored if name == _WORD_VECTORS else numpy.array(stored, "f4")
    return weights


class _Encoder:
    """Runs a BERT or a DeBERTa-v3 from its publisher's own weights, without PyTorch.

    DeBERTa is BERT with distances between tokens in place of their positions (arXiv:2006.03654).
    """

    @staticmethod
    def knows(config: Mapping[str, Any]) -> bool:
        """Return whether a model is exactly of a kind that this class computes."""
        is_bert = (
            config.get("model_type") == "bert"
            and config.get("position_embedding_type", "absolute") == "absolute"
        )
        is_deberta = (
            config.get("model_type") == "deberta-v2"
            and all(map(config.get, ("relative_attention", "share_att_key")))
            and not any(map(config.get, ("conv_kernel_size", "type_vocab_size")))
            and not config.get("position_biased_input", True)
            and config.get("position_buckets", 0) > 0
            and config.get("max_relative_positions", 0) < 1
            and config.get("norm_rel_ebd") == "layer_norm"
            and config.get("pooler_hidden_act", "gelu") == "gelu"
            and config.get("pos_att_type") in ("p2c|c2p", ["p2c", "c2p"], ["c2p", "p2c"])
        )
        is_readable = "bfloat16" not in (config.get("dtype"), config.get("torch_dtype"))
        return (is_bert or is_deberta) and is_readable and config.get("hidden_act") == "gelu"

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        self._config = config
        self._weights = weights
        self._is_deberta = config["model_type"] != "bert"
        self._layers = [f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        #: For each layer, the distances as queries and as keys. No text changes them.
        self._distances: dict[str, list[Any]] = {}
        if self._is_deberta:
            table = self._norm(weights["encoder.rel_embeddings.weight"], "encoder")
            for layer in self._layers:
                self._distances[layer] = [self._heads(table, layer, r) for r in ("query", "key")]

    def run(self, tokens: Any) -> Any:
        import numpy

        weights = self._weights
        x = numpy.array(weights[_WORD_VECTORS][list(tokens.ids)], "f4")
        if not self._is_deberta:
            x += weights["embeddings.position_embeddings.weight"][: len(x)]
            x += weights["embeddings.token_type_embeddings.weight"][list(tokens.type_ids)]
        x = self._norm(x, "embeddings")
        for layer in self._layers:
            attended = self._linear(self._attend(x, layer), f"{layer}.attention.output.dense")
            x = self._norm(x + attended, f"{layer}.attention.output")
            inner = _gelu(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output")
        if "classifier.weight" not in weights:
            return x
        activate = _gelu if self._is_deberta else numpy.tanh
        return self._linear(activate(self._linear(x[0], "pooler.dense")), "classifier")

    def _attend(self, x: Any, layer: str) -> Any:
        import numpy

        query, key, value = (self._heads(x, layer, role) for role in ("query", "key", "value"))
        scores = query @ key.swapaxes(1, 2)
        if self._is_deberta:
            as_query, as_key = self._distances[layer]
            ahead = numpy.arange(2 * len(x)) - (len(x) - 1)
            scores += _by_pair(query, as_key[:, self._buckets(-ahead)])
            scores += _by_pair(key, as_query[:, self._buckets(ahead)]).swapaxes(1, 2)
        scores /= math.sqrt(query.shape[-1] * (3 if self._is_deberta else 1))
        scores -= scores.max(-1, keepdims=True)
        numpy.exp(scores, out=scores)
        return (scores @ value / scores.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(x.shape)

    def _buckets(self, distances: Any) -> Any:
        """Return each distance's row in the table. Far ones share rows, on a logarithmic scale."""
        import numpy

        span = self._config["position_buckets"]
        near, longest = span // 2, self._config["max_position_embeddings"] - 1
        size = abs(distances)
        far = numpy.log(size.clip(near) / near) / math.log(longest / near) * (near - 1)
        rows = numpy.sign(distances) * (size.clip(0, near) + numpy.ceil(far).astype(int))
        return (span + rows).clip(0, 2 * span - 1)

    def _heads(self, x: Any, layer: str, role: str) -> Any:
        name = f"{layer}.attention.self.{role}{'_proj' if self._is_deberta else ''}"
        heads = self._config["num_attention_heads"]
        return self._linear(x, name).reshape(len(x), heads, -1).swapaxes(0, 1)

    def _linear(self, x: Any, name: str) -> Any:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, x: Any, name: str) -> Any:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        x = x - x.mean(-1, keepdims=True)
        variance = (x * x).mean(-1, keepdims=True) + self._config["layer_norm_eps"]
        return x / variance**0.5 * weight + bias


def _by_pair(tokens: Any, distances: Any) -> Any:
    """Return the product of each token i with the vector for its distance to each token j.

    That vector is number n - 1 - i + j of 2n. Rereading rows of 2n as rows of 2n - 1 shifts each by
    one more place, which is many times faster than picking the entries.
    """
    heads, n, _ = tokens.shape
    products = (tokens @ distances.swapaxes(1, 2)).reshape(heads, -1)
    return products[:, n - 1 : -1].reshape(heads, n, -1)[:, :, :n]


def _gelu(x: Any) -> Any:
    """Return GELU by the usual approximation, since numpy has no error function."""
    import numpy

    return 0.5 * x * (1 + numpy.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
