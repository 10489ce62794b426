"""`research` keeps works that exist, are not retracted and are what their files say."""

import functools
import json

import pytest
from documents import PROSE, article, pdf_of
from loopback import KEY, Response, Said

from thesis_cite.core.progress import Progress
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.research.run import count_sources, research
from thesis_cite.project.history import History
from thesis_cite.project.loading import Overrides, load_project

OUTLINE = "# Dunes\n\n# Marshes\n\n# Conclusion\n"
PAGE = f"<html><head><title>Küstenschutz on the islands</title></head><p>{PROSE * 3}</p></html>"


def title(name):
    return f"A field study of {name}"


@functools.cache
def paper(name):
    return article(title(name), PROSE * 2)


class Literature:
    """The services and the model. A query finds the works filed under its first word."""

    def __init__(self, server):
        self.server, self.openalex, self.scholar, self.scores, self.ranked = server, {}, {}, {}, []
        server.allow_links().model(self.answer)
        server.route(
            "/openalex/works", lambda r: {"results": self.hits(self.openalex, r, "search")}
        )
        server.route(
            "/semantic_scholar/paper/search",
            lambda r: {"total": 0, "data": self.hits(self.scholar, r, "query")},
        )

    def hits(self, filed, request, parameter):
        return filed.get(request.query[parameter].split()[0], [])

    def answer(self, _, data, schema):
        if "chapter" in data:
            word = data["chapter"]["title"].split()[0].lower()
            return {
                "native": [f"{word} eins", f"{word} zwei"],
                "english": [f"{word} a", f"{word} b"],
            }
        self.ranked.append(data["works"])
        names = {work["number"]: work["title"].split()[-1] for work in data["works"]}
        return {
            "scores": [{"number": n, "score": self.scores.get(w, 70)} for n, w in names.items()]
        }

    def link(self, name, file):
        self.server.route(f"/files/{name}", (lambda _: paper(name)) if file is None else file)
        return f"{self.server.url}/files/{name}"

    def record(self, name, file=None, **fields):
        return {
            "doi": f"https://doi.org/10.5555/{name}",
            "title": title(name),
            "publication_year": 2020,
            "authorships": [{"author": {"display_name": "Ann Ek"}}],
            "abstract_inverted_index": {"About": [0], name: [1]},
            "best_oa_location": {"pdf_url": self.link(name, file)},
        } | fields

    def add(self, word, name, file=None, score=70, **fields):
        self.scores[name] = score
        self.openalex.setdefault(word, []).append(self.record(name, file, **fields))

    def add_to_scholar(self, word, name):
        self.scholar.setdefault(word, []).append(
            {
                "title": title(name),
                "year": 2020,
                "authors": [{"name": "A. Ek"}],
                "externalIds": {"DOI": f"10.5555/{name.upper()}"},
                "openAccessPdf": {"url": self.link(name, None)},
            }
        )


@pytest.fixture
def world(work, serve):
    aim(work, 2)
    return Literature(serve())


def aim(work, count):
    work.write({"thesis.yaml": f"topic: dunes of the North Sea\nlang: de\nsource-count: {count}\n"})


def project():
    return load_project((), Overrides(), empty=True)


class Heard(Progress):
    def __init__(self):
        self.remarks = ""

    def say(self, remark):
        self.remarks += remark + "\n"


def run(**options):
    heard = Heard()
    research(project(), Author.of(project()), heard, **options)
    return heard.remarks


def kept(work):
    """The last word of each title, with the suffix of its file."""
    files = {path.stem: path.suffix for path in work.folder.glob("sources/*")}
    entries = project().bibliography.items()
    return {source.csl["title"].split()[-1]: files.get(key, "") for key, source in entries}


def test_an_outline_gets_the_best_works_and_two_for_each_chapter(work, world):
    aim(work.write({"outline.md": OUTLINE}), 5)
    for name, score in {"sand": 60, "wind": 99, "grass": 98, "gulls": 97}.items():
        world.add("dunes", name, score=score)
    for name, score in {"spam": 39, "mud": 40, "tides": 45}.items():
        world.add("marshes", name, score=score)
    world.add_to_scholar("marshes", "tides")
    done = work.run("research")
    assert kept(work) == dict.fromkeys(["wind", "grass", "gulls", "mud", "tides"], ".pdf")
    assert done.stdout.split() == [f"<cite_00{n}>" for n in range(1, 6)]
    assert 'cite_001, "A field study of wind" (Ek, 2020). With its PDF.' in done.stderr
    assert len(world.server.asked("/openalex")) == len(world.server.asked("/semantic")) == 8
    assert [len(batch) for batch in world.ranked] == [7]
    assert [(v.command, v.model) for v in History(work.folder).versions()] == [
        ("research", "openai/test")
    ]
    asked = len(world.server.requests)
    assert "enough" in work.run("research").stderr and len(world.server.requests) == asked
    assert "Ek, A. (2020)" in work.write({"chapters/1.md": "<cite_001>"}).text()


@pytest.mark.parametrize(
    "file",
    [
        403,
        503,
        "<p>Buy this article</p>",
        b"%PDF-1.7 and no more",
        lambda _: paper("something else entirely"),
        lambda _: article("Other matters", f"As Ek says in {title('wind')}, sand moves. {PROSE}"),
        lambda _: pdf_of("#rect()"),
    ],
    ids=["paywall", "down", "html", "damaged", "other", "citing", "scan"],
)
def test_a_work_without_its_pdf_is_replaced_from_its_chapter(work, world, file):
    aim(work.write({"outline.md": OUTLINE}), 5)
    for name in ("grass", "gulls"):
        world.add("dunes", name, score=99)
    world.add("dunes", "wind", file, score=95)
    world.add("dunes", "sand", score=41)
    for name in ("mud", "tides", "creeks"):
        world.add("marshes", name)
    run()
    assert kept(work) == dict.fromkeys(["grass", "gulls", "sand", "mud", "tides"], ".pdf")


def test_abstracts_stand_in_when_the_candidates_run_out(work, world):
    aim(work, 4)
    world.add("dunes", "wind", 403)
    world.add("dunes", "bare", 403, abstract_inverted_index=None)
    world.add("dunes", "sand")
    run()
    assert kept(work) == {"sand": ".pdf", "wind": ""}
    assert count_sources(project()) == (2, 0)


def test_unpaywall_knows_another_copy(work, world, setenv):
    world.add("dunes", "wind", 403)
    place = {"url_for_pdf": world.link("copy", paper("wind"))}
    world.server.route("/unpaywall/10.5555/wind", {"best_oa_location": place})
    setenv("THESIS_CITE_EMAIL", "ann@coast.test")
    assert "Fewer than 2" in run()
    assert kept(work) == {"wind": ".pdf"}


def test_retracted_works_are_dropped_whoever_found_them(work, world):
    aim(work, 9)
    world.add("dunes", "wind", is_retracted=True)
    world.add("dunes", "wind", doi="https://doi.org/10.5555/preprint")
    world.add("dunes", "fog", title=f"RETRACTED: {title('fog')}")
    for name in ("wind", "grass", "gulls", "sand"):
        world.add_to_scholar("dunes", name)
    world.server.route(
        "/openalex/works/doi:10.5555/grass", world.record("grass", is_retracted=True)
    )
    notice = {"DOI": "10.5555/gulls", "updated-by": [{"type": "retraction"}]}
    world.server.route("/crossref/works/10.5555/gulls", {"message": notice})
    run()
    assert kept(work) == {"sand": ".pdf"}


def test_a_preprint_is_not_added_beside_its_article_nor_lends_it_its_pdf(work, world):
    world.add("dunes", "wind", best_oa_location=None)
    world.add("dunes", "wind", doi="https://doi.org/10.5555/preprint", type="preprint")
    run()
    assert [s.csl["DOI"] for s in project().bibliography.values()] == ["10.5555/preprint"]


def test_one_outage_is_a_remark_and_all_are_a_failure(work, world):
    aim(work.write({"sources/mine.pdf": paper("fog")}), 3)
    world.add_to_scholar("dunes", "sand")
    search = world.server.routes["/semantic_scholar/paper/search"]
    world.server.route("/openalex/works", Response(429, headers={"Retry-After": "9000"}))
    world.server.route("/semantic_scholar/paper/search", 503)
    said = work.run("research", status=2).stderr
    assert "Semantic Scholar" in said and "set `source-count: 1`" in said
    assert not History(work.folder).versions()
    (work.folder / "sources/mine.pdf").unlink()
    world.server.route("/semantic_scholar/paper/search", search)
    assert "OpenAlex did not answer 4 of 4" in run()
    assert kept(work) == {"sand": ".pdf"}


def test_no_hits_is_no_outage(work, world):
    done = work.run("research", "nothing")
    assert (done.stdout, done.stderr) == ("", "Nothing was found.\n")
    assert "Sources at hand: 0." in work.run("research").stderr


@pytest.mark.parametrize(
    "said",
    [
        Said("no JSON"),
        Said("", "blocked"),
        {"scores": [{"number": n, "score": 5} for n in (0, -1, 77)]},
        {"scores": [{"number": 1, "score": 900}]},
    ],
)
def test_bad_answers_leave_the_services_order(work, world, said):
    for name in ("wind", "sand", "grass"):
        world.add("dunes", name)
    world.server.model(lambda *_: said)
    remarks = run()
    assert "by its title" in remarks and "3 of 3 works no score" in remarks
    assert list(kept(work)) == ["wind", "sand"]


def test_a_long_outline_stays_within_the_budgets(work, world):
    work.write({"outline.md": "".join(f"# c{n}\n\n" for n in range(25))})
    for n in range(400):
        world.add(f"c{n % 25}", f"w{n}", score=0)
    assert "80 of 100 queries" in run()
    searched = [request.query["search"] for request in world.server.asked("/openalex")]
    assert len(searched) == 80 and len({query.split()[0] for query in searched}) == 25
    assert [len(batch) for batch in world.ranked] == [50] * 7
    asked = len(world.server.requests)
    run()
    assert len(world.server.requests) == asked and not kept(work)


def test_a_batch_too_long_for_the_model_is_halved(work, world):
    for n in range(16):
        world.add("dunes", f"w{n}", score=90 * (n > 13))
    too_long = Response(400, {"error": {"message": "context length exceeded"}})
    world.server.model(
        lambda _, data, s: too_long if len(data.get("works", ())) > 8 else world.answer(_, data, s)
    )
    run()
    assert list(kept(work)) == ["w14", "w15"]


def test_own_pdfs_count_once(work, serve):
    server = serve()
    aim(work, 2)
    files = {"wind.pdf": paper("wind"), "Kopie.PDF": paper("wind"), "sand.pdf": paper("sand")}
    work.write({f"sources/{name}": data for name, data in (files | {"bad.pdf": b"x"}).items()})
    assert count_sources(project()) == (0, 2)
    done = work.run("research")
    assert done.stdout == "<cite_001>\n<cite_002>\n" and "bad.pdf is not used" in done.stderr
    work.write({"sources/sand.pdf": paper("sand") + b"\n% annotated\n"})
    assert count_sources(project()) == (2, 0)
    assert work.run("research").stdout == "" and not server.requests
    assert (work.folder / "sources/wind.pdf").read_bytes() == paper("wind")


def test_own_pdfs_are_registered_without_a_network(work, serve):
    serve({"/doi/*": 503, "/crossref/*": 503})
    aim(work, 2)
    marked = article(title("wind"), f"doi:10.5555/wind {PROSE * 2}")
    work.write({"sources/a.pdf": paper("sand"), "sources/b.pdf": marked})
    assert "cite_002. Its DOI could not be looked up" in work.run("research").stderr
    assert kept(work) == {"sand": ".pdf", "wind": ".pdf"}


def test_a_first_page_that_the_model_cannot_read_is_read_by_rule(work, serve):
    serve().model(lambda *_: Said("no JSON"))
    aim(work.write({"sources/a.pdf": paper("sand")}), 1)
    assert "Tokens" in work.run("research").stderr
    assert project().bibliography["cite_001"].csl["title"] == title("sand")


def test_a_query_needs_no_model_and_adds_nothing_twice(work, world, setenv):
    (work.folder / "thesis.yaml").unlink()
    setenv("THESIS_CITE_MODEL", "gemini/without-a-key")
    for name in ("wind", "sand", "grass"):
        world.add("dunes", name)
    for _ in range(2):
        assert work.run("research", "dunes", "why?", "--limit", "2").stdout.count("<cite_") == 2
    assert list(kept(work)) == ["wind", "sand"]
    work.run("remove", "cite_001")
    assert work.run("research", "dunes").stdout == "<cite_002>\n<cite_003>\n"
    assert list(kept(work)) == ["sand", "grass"]
    assert "no words" in work.run("research", "?", status=2).stderr


def test_what_is_missing_is_named(work, serve):
    serve()
    assert "no topic" in work.run("research", status=2).stderr
    aim(work, 2)
    assert "research QUERY" in work.run("research", status=2).stderr


def test_an_entry_gets_its_text_and_a_stray_file_no_entry(work, world):
    entry = {"id": "ek", "type": "article-journal", "title": title("wind"), "DOI": "10.5555/wind"}
    work.write({"references.json": json.dumps([entry]), "sources/cite_001.txt": "Left over."})
    world.add("dunes", "wind")
    world.add("dunes", "sand")
    run()
    assert list(project().bibliography) == ["ek", "cite_002"]
    assert (work.folder / "sources/ek.pdf").read_bytes() == paper("wind")


def test_a_web_source_is_its_page_and_not_the_snippet(work, world, setenv):
    aim(work, 9)
    setenv("PERPLEXITY_API_KEY", KEY)
    pages = {
        "open": Response(200, PAGE.encode("cp1252"), {"Content-Type": "text/html"}),
        "wall": f"<title>Sign in</title><p>{'Please accept our cookies. ' * 20}",
        "gone": 404,
        "landing": '<meta name="citation_doi" content="10.5555/wind"><title>Wind</title>',
    }
    results = [
        {"url": world.link(name, page), "title": "Küstenschutz on the islands", "snippet": "SNIP"}
        for name, page in pages.items()
    ]
    output = [{"type": "search_results", "results": results}]
    world.server.route("/perplexity", {"status": "completed", "output": output})
    world.server.route("/openalex/works/doi:10.5555/wind", world.record("wind"))
    run()
    assert kept(work) == {"islands": ".html", "wind": ".pdf"}
    assert "SNIP" not in work.read("references.yaml") and world.ranked[0][0]["about"] == "SNIP"
    assert "Küstenschutz" in work.read("sources/cite_001.html")


def test_the_limit_and_the_room_for_downloads_hold(work, world, monkeypatch):
    aim(work.write({"outline.md": OUTLINE}), 20)
    for n in range(12):
        world.add(("dunes", "marshes")[n % 2], f"w{n}")
    run(limit=1)
    assert len(kept(work)) == 1
    monkeypatch.setattr("thesis_cite.drafting.research.run.MAX_TOTAL_BYTES", 1)
    assert "Run it again" in run()
    assert 1 < len(kept(work)) < 12


def test_cancelling_writes_nothing(work, world):
    class Cancelling(Progress):
        def update(self, step, done, total):
            if step == "Fetching" and done:
                raise InterruptedError

    world.add("dunes", "wind")
    with pytest.raises(InterruptedError):
        research(project(), Author.of(project()), Cancelling())
    assert not History(work.folder).versions()
