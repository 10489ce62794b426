"""A real embedder from Hugging Face, and a toy classifier in the real runtime."""

import hashlib
import importlib.util
import json
import os
import sys

import pytest
from loopback import Response

from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.services.models.local import LocalModel
from thesis_cite.services.models.model import Embedder
from thesis_cite.sources.evidence.claims import Judgement, Label, open_judge
from thesis_cite.sources.evidence.index import PassageIndex, embedder_for
from thesis_cite.sources.evidence.passages import Passage
from thesis_cite.sources.fulltext.pages import FullText, Page, TextKind

SMALLEST = "Xenova/all-MiniLM-L6-v2"
LABELS = ("CONTRADICTION", "ENTAILMENT", "NEUTRAL")
CLAIM = "The salt marsh grows."


def lack(reason):
    (pytest.fail if os.environ.get("THESIS_CITE_TEST_ALL") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def extra(monkeypatch):
    monkeypatch.setenv("THESIS_CITE_THREADS", "1")
    for name in ("huggingface_hub", "onnx", "onnxruntime", "tokenizers"):
        if not importlib.util.find_spec(name):
            lack(f"{name} is not installed")


def toy_files(labels=LABELS):
    """It is neutral, unless the first text has "indeed" or "never"."""
    import onnx.parser

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        toy (int64[1, n] input_ids, int64[1, n] token_type_ids) => (float[1, 3] logits)
        <float[3, 3] table = {0,0,0, 0,9,0, 9,0,0}, float[3] bias = {0,0,5}, int64[1] one = {1}> {
            is_first = Sub(one, token_type_ids)
            first = Mul(input_ids, is_first)
            rows = Gather(table, first)
            total = ReduceSum<keepdims = 0>(rows, one)
            logits = Add(total, bias)
        }
    """)
    vocabulary = {"?": 0, "indeed": 1, "never": 2}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    return {
        "config.json": json.dumps({"id2label": dict(enumerate(labels))}).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "onnx/model.onnx": graph.SerializeToString(),
    }


def project_of(work, files=None, settings=None):
    work.write({f"toy/{name}": data for name, data in (files or toy_files()).items()})
    return load_project([work.thesis("Text.", settings).folder], Overrides())


def passages(*texts):
    return [Passage("a", TextKind.PDF, text, str(n), n) for n, text in enumerate(texts, 1)]


def test_a_real_embedder_finds_a_passage_by_its_meaning(tmp_path):
    model = LocalModel(f"local/{SMALLEST}", "", tmp_path)
    try:
        model.labels()
    except ToolError as error:
        lack(error.message)
    texts = ["Dredging deepened the fairway. " * 30, "Physicians treated the sick.", "[SEP] \ud800"]
    with PassageIndex(tmp_path, Embedder(model.identity, model.embed)) as index:
        index.update([FullText("a", TextKind.PDF, None, tuple(map(Page, texts, (1, 2, 3))))])
        assert index.search("doctors and hospitals")[0].sheet == 2
        assert index.search("digging a shipping channel")[0].sheet == 1
    assert len(model.embed(["x-" * 5000])[0]) == 384


@pytest.mark.parametrize(
    ("texts", "label", "number"),
    [
        (["Seals rest.", "Gulls call. The marsh grows indeed."], Label.SUPPORTED, 1),
        (["The marsh never grows.", "The marsh grows indeed."], Label.SUPPORTED, 1),
        (["The marsh is wet.", "The marsh never grows."], Label.CONTRADICTED, 1),
        (["Seals never sing.", "Gulls call."], Label.UNRELATED, None),
        (["Die Robben ruhen.", "Die Wiese wächst indeed."], Label.SUPPORTED, 1),
    ],
)
def test_the_local_judge_gives_the_deciding_passage(work, texts, label, number):
    offered = passages(*texts)
    judgement = open_judge(project_of(work), "local/toy").judge(CLAIM, offered)
    assert judgement == Judgement(label, judgement.passage if number is None else offered[number])


def test_the_passage_is_the_premise_and_the_claim_is_not(work):
    judge = open_judge(project_of(work), "local/./toy")
    assert judge.judge("The marsh grows indeed.", passages(CLAIM)).label is Label.UNRELATED


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"onnx/model.onnx": b"version https://git-lfs"}, "cannot be run"),
        ({"tokenizer.json": b"{"}, "cannot be run"),
        ({"config.json": b"[]"}, "cannot be run"),
        ({"config.json": b'{"id2label": {"0": "POSITIVE"}}'}, "no class named entailment"),
        ({"onnx/model.onnx": None}, "has no onnx/model.onnx"),
    ],
)
def test_a_wrong_or_damaged_model_is_a_clear_error(work, change, message):
    files = {name: data for name, data in (toy_files() | change).items() if data}
    with pytest.raises(ToolError, match=message):
        open_judge(project_of(work, files), "local/toy").judge(CLAIM, passages(CLAIM))


def test_a_classifier_is_no_embedder(work):
    with pytest.raises(ToolError, match="no vector for each token"):
        embedder_for(project_of(work, settings="embeddings: local/toy")).embed(["Tide."])


def test_a_folder_that_is_not_there_is_not_asked_for_at_the_hub(work):
    with pytest.raises(UsageError, match="neither a model's folder nor a name"):
        open_judge(project_of(work), "local/./missing")


def test_without_the_extra_the_error_names_it(work, monkeypatch):
    project = project_of(work, settings="embeddings: local")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for opening in (open_judge, embedder_for):
        with pytest.raises(UsageError, match="the extra `local`"):
            opening(project)


@pytest.fixture
def hub(work, serve, setenv):
    """A stand-in for Hugging Face, and a command that judges a claim by a model from there."""
    server = serve(services=False)
    setenv("HF_ENDPOINT", server.url)
    setenv("HF_HOME", str(work.folder.parent / "hub"))
    setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    work.thesis("The salt marsh grows every year <cite_003>.")
    work.write({"sources/cite_003.txt": "The salt marsh never grows."})
    command = ("verify", "--offline", "--claims", "--judge", "local/coast/toy")
    return server, lambda **options: work.run(*command, **options)


@pytest.mark.parametrize("error_code", [{"X-Error-Code": "EntryNotFound"}, {}])
def test_a_model_is_downloaded_once(work, hub, error_code):
    server, verify = hub
    commit = {"X-Repo-Commit": "a" * 40}
    missing = Response(404, headers=commit | error_code)
    server.route("/coast/toy/resolve/main/1_Pooling/*", missing)
    for name, data in toy_files().items():
        headers = commit | {"ETag": hashlib.sha256(data).hexdigest()}
        for revision in ("main", "a" * 40):
            server.route(f"/coast/toy/resolve/{revision}/{name}", Response(200, data, headers))
    done = verify()
    assert "contradict" in done.stdout + done.stderr
    server.requests.clear()
    work.write({"sources/cite_003.txt": "The salt marsh grows indeed."})
    done = verify()
    assert "unsupported-claim" not in done.stdout + done.stderr and not server.requests


def test_a_failed_download_stops_the_command(hub):
    server, verify = hub
    server.route("/coast/*", 403)
    assert "could not download coast/toy from Hugging Face" in verify(status=2).stderr
