import json

import pytest
from loopback import Said, in_turn
from support import SOURCES

from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.sources.extract.run import CHUNK, extract

EBB = {
    "type": "book",
    "title": "Ebb and flood",
    "author": [{"family": "Dahl", "given": "Eva"}],
    "DOI": "10.5555/ebb",
    "issued": {"date-parts": [[2001]]},
}


@pytest.fixture
def server(serve):
    return serve({"/doi/10.5555/ebb": EBB})


def run(work, text, name="notes.md"):
    work.write({f"research/{name}": text})
    result = extract(work.folder, [work.folder / "research" / name])
    sources = Registry(load_project([], Overrides(), empty=True)).sources
    return [sources[key] for key in result.keys], " ".join(result.remarks)


def evidence(work, key="cite_001"):
    return work.read(f"sources/{key}.notes.md").removesuffix("\n").split("\n\n")


def test_each_source_gets_one_marker_and_a_known_one_keeps_its_id(work, server):
    notes = "See doi:10.5555/ebb. Also (https://doi.org/10.5555/EBB) and `10.5555/marsh`.\n"
    work.thesis("").write({"n.txt": notes})
    for _ in range(2):
        assert work.run("extract", "n.txt").stdout == "<cite_005>\n<cite_001>\n"
    assert work.read("references.yaml").startswith(SOURCES)
    assert "Ebb and flood" in work.read("references.yaml")
    assert len(server.requests) == 1 and len(work.run("history").stdout.split("extract")) == 2


def test_links_footnotes_and_references_need_no_service(work, server):
    notes = """\
Silt builds up.[^1] Read [Tide Tables 2020](https://a.test/t?utm_source=x) or [this](https://a.test/u).

![map](https://a.test/map) `https://a.test/code` <!-- https://a.test/hidden -->

- Ek, O. (2020). Sand banks. *Shore Review, 4*(2), 11-19. Worth a look.
  - Banks move east.
- Ek (2020): Banks are moving.

[^1]: 2024, Mar 05. [Silt](https://a.test/s). Shore News. Published: 2024-03-05 | Updated: N/A
"""
    sources, remarks = run(work, notes)
    assert [s.get("title") for s in sources] == ["Tide Tables 2020", None, "Sand banks", "Silt"]
    assert "only an address" in remarks and server.requests == []
    assert evidence(work, "cite_003")[0].endswith("Worth a look.\n  - Banks move east.")
    assert evidence(work, "cite_004")[0].startswith("Silt builds up.")


def test_an_unknown_doi_and_placeholders_are_named_and_skipped(work, server):
    sources, remarks = run(work, "10.5555/none, 10.5555/XXXXX and https://example.com/a")
    assert sources == [] and "notes.md:1:1: skipped: the DOI 10.5555/none does not exist" in remarks
    assert remarks.count("is a placeholder") == 2
    assert not (work.folder / "references.yaml").exists()


def test_in_an_outage_the_notes_own_words_are_registered(work, serve):
    serve({"/doi/*": 403})
    notes = (
        "## Paper 1: Silt loads\n**Authors:** Ola Ek, Pia Falk\n**DOI:** 10.5555/silt\n\nIt sinks."
    )
    (source,), remarks = run(work, notes)
    assert (source["title"], source["author"][1]["family"]) == ("Silt loads", "Falk")
    assert "could not ask" in remarks and evidence(work)[0].endswith("It sinks.")


def test_a_real_doi_on_an_invented_work_is_skipped(work, server):
    record = {"title": "Moon mining", "authors": ["Ola Ek"], "doi": "10.5555/ebb"}
    sources, remarks = run(work, f"```json\n{json.dumps({'papers': [record]})}\n```\n")
    assert sources == [] and '"Ebb and flood"' in remarks


PAGES = [
    {"id": 4, "title": "Silt", "url": "https://a.test/s", "snippet": "It sinks.", "date": "2020"},
    {"id": 9, "title": "Sand", "url": "https://a.test/b"},
]


@pytest.mark.parametrize(
    "reply",
    [
        {
            "citations": [page["url"] for page in PAGES],
            "search_results": PAGES,
            "choices": [{"message": {"content": "Slowly.[1]\n\nIt drifts.[2]"}}],
        },
        {
            "output": [
                {"type": "search_results", "results": PAGES},
                {"type": "message", "content": [{"text": "Slowly.[web:4]\n\nIt drifts.[9]"}]},
            ]
        },
    ],
)
def test_a_saved_perplexity_reply(work, server, reply):
    sources, _ = run(work, json.dumps(reply), "answer.json")
    assert [source["title"] for source in sources] == ["Silt", "Sand"]
    assert [passage.partition("[")[0] for passage in evidence(work)] == ["It sinks.", "Slowly."]


def test_pasted_answers_each_count_their_own_sources(work, server):
    notes = (
        "Silt sinks.[1]\n\nCitations:\n[1] Silt in rivers https://a.test/s\n\n"
        "Sand drifts.[1]\n\nCitations:\n[1] https://a.test/b\n"
    )
    sources, _ = run(work, f"```markdown\n{notes}```\n")
    assert [source.get("title") for source in sources] == ["Silt in rivers", None]
    assert "Sand drifts.[1]" in evidence(work, "cite_002")
    assert "Sand" not in "".join(evidence(work)) and "Silt" not in "".join(
        evidence(work, "cite_002")
    )


def test_passages_are_appended_once(work, server):
    run(work, "First https://a.test/s\r\n".encode("utf-16"))
    run(work, "First  https://a.test/s\n\nSecond https://a.test/s\n")
    assert evidence(work) == ["First https://a.test/s", "Second https://a.test/s"]


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_a_model_is_believed_only_where_the_notes_agree(work, server, provider):
    real = {"title": "Sand banks", "authors": ["Ek, Ola", "Nobody, N."], "year": "2020"}
    padded = real | {"container": "Nature", "doi": "10.5555/ebb"}
    server.model(lambda *_: {"sources": [padded, {"title": "Invented dunes"}]}, provider)
    sources, remarks = run(work, "Ek wrote *Sand Banks* in 2020.\n\nAnother is 10.5555/ebb.")
    assert sources[0] == {
        "id": "cite_001",
        "type": "article-journal",
        "author": [{"family": "Ek"}],
        "title": "Sand banks",
        "issued": {"date-parts": [[2020]]},
    }
    assert len(sources) == 2 and "Invented dunes" in remarks


def test_long_notes_go_in_chunks_and_a_bad_answer_is_asked_again(work, server):
    turns = in_turn(Said("not JSON"), None)

    def answer(instructions, data, schema):
        assert len(data["notes"]) <= CHUNK and "Mud" not in instructions
        return turns(None) or {"sources": [{"title": "Sand banks"}] * ("Sand" in data["notes"])}

    server.model(answer)
    sources, _ = run(work, "Mud and more mud.\n\n" * 600 + "Read Sand banks.")
    assert [source["title"] for source in sources] == ["Sand banks"]


def test_a_failing_model_writes_nothing(work, server):
    server.model(lambda *_: Said("", "blocked"))
    work.write({"n.txt": "https://a.test/s"})
    assert "--no-model" in work.run("extract", "n.txt", status=2).stderr
    assert not (work.folder / "references.yaml").exists()
    assert work.run("extract", "n.txt", "--no-model").stdout == "<cite_001>\n"


def test_notes_that_cannot_be_read(work, server):
    work.write({"a.json": '{"citations":\n[1,', "b.txt": b"\x89PNG\r\n" + b"x" * 200 + b"\0"})
    assert "a.json:2" in work.run("extract", "a.json", status=1).stderr
    assert "not a text file" in work.run("extract", "b.txt", status=1).stderr
    assert "no such file" in work.run("extract", "c.txt", status=2).stderr
