"""The server's guards, and its API as a script uses it."""

import threading

import httpx
from documents import article
from ghostwriter import coast_project, ghostwriter
from serving import TOKEN, eventually
from support import SOURCES

from thesis_cite.drafting.jobs import runner
from thesis_cite.drafting.jobs.store import JobStore
from thesis_cite.ui.preview.session import Session, word_diff


def test_only_the_holder_of_the_token_on_this_origin_is_served(work, preview):
    work.thesis("A.")
    served = preview()
    port = httpx.URL(served.url).port
    with httpx.Client(base_url=served.url, trust_env=False) as browser:
        for path in ("/", "/main.js", "/api/document", "/api/openapi.json", "/?token=wrong"):
            assert browser.get(path).status_code == 401
        cookie = browser.get(f"/?token={TOKEN}").headers["set-cookie"].lower()
        assert "httponly" in cookie and "samesite=strict" in cookie
        assert "script-src 'self';" in browser.get("/").headers["content-security-policy"]
        for header, status in [
            ({}, 200),
            ({"Origin": served.url}, 200),
            ({"Authorization": "Bearer wrong"}, 401),
            ({"Sec-Fetch-Site": "same-site"}, 401),
            ({"Origin": "null"}, 403),
            ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
            ({"Host": f"other.test:{port}"}, 421),
        ]:
            assert browser.get("/api/versions", headers=header).status_code == status, header


def test_no_path_leaves_the_project(work, preview):
    (secret := work.folder.parent / "secret.md").write_text("secret")
    work.thesis("A.").write({"sources/keep": ""})
    (work.folder / "sources/cite_001.md").symlink_to(secret)
    (work.folder / "outline.yaml").symlink_to(secret)
    served = preview()
    passage = {"file": "../secret.md", "start": 0, "end": 1, "digest": ""}
    replies = [
        served.api.get("/sources/cite_001/text"),
        served.api.get("/sources/..%2F..%2Fsecret/text"),
        served.api.get(f"{served.url}/%2e%2e/%2e%2e/pyproject.toml"),
        served.api.post("/sources", json={"identifier": str(secret)}),
        served.api.post("/edits", json={"passage": passage, "text": "x"}),
        served.api.put("/thesis", json={"style": str(secret)}),
        served.api.put("/thesis", json={"outline": "# One"}),
    ]
    assert [reply.status_code for reply in replies] == [404, 404, 404, 400, 409, 400, 400]
    assert secret.read_text() == "secret"


def test_bad_requests_get_a_message(work, preview):
    api = preview().api
    for status, reply in [
        (422, api.post("/jobs", json={"command": "rm"})),
        (422, api.post("/jobs", content=b"{")),
        (404, api.get("/jobs/none")),
        (400, api.get("/versions/7/diff")),
        (400, api.put("/thesis", json={"words": 3})),
        (400, api.put("/thesis", json={"words": 0})),
        (404, api.post("/edits/none/approve")),
        (422, api.put("/thesis", json={"outline": "- ["})),
        (422, api.post("/sources/pdf", content=b"<html>")),
    ]:
        assert (reply.status_code, bool(reply.json()["error"])) == (status, True), reply.text
    assert not (work.folder / "thesis.yaml").exists()


def test_a_pdf_is_added_from_its_first_page_in_an_outage(work, serve, preview):
    server = serve({"/doi/*": 503})
    pdf = article("How young dunes move inland", "doi:10.5555/dunes")
    reply = preview().api.post("/sources/pdf", content=pdf)
    assert "could not be looked up" in reply.json()["remarks"][0] and server.requests
    assert (work.folder / "sources" / f"{reply.json()['id']}.pdf").read_bytes() == pdf


def test_the_description_names_the_jobs_and_their_states(work, preview):
    description = preview().api.get("/openapi.json").json()
    assert {"/api/jobs", "/api/jobs/{name}"} <= description["paths"].keys()
    states = description["components"]["schemas"]["JobStatus"]["enum"]
    assert states == ["queued", "running", "done", "failed"]


def test_a_build_that_fails_says_why(work, preview):
    work.thesis("A <cite_999>.")
    served = preview()
    job = served.finished(served.api.post("/jobs", json={"command": "build"}).json())
    assert job["status"] == "failed" and "a.md:1:3: undefined-citation" in job["error"]


def test_jobs_that_were_stored_without_their_faults_are_read(work, preview):
    work.thesis("A.")
    job = JobStore(work.folder).create("verify", {}, 0)
    api = (served := preview()).api
    assert api.get(f"/jobs/{job.id}").json()["faults"] == []
    assert api.get("/findings").json() == {"verify": [], "export": []}
    work.thesis("A <cite_999>.")
    (fault,) = served.finished(api.post("/jobs", json={"command": "build"}).json())["faults"]
    assert fault["place"] == "a.md:1:3" and "Add the source" in fault["hint"]


def test_a_pdf_is_attached_only_to_an_entry_that_has_none(work, preview):
    work.thesis("A.").write({"sources/cite_001.pdf": (own := article("Own", "Some words."))})
    work.write({"references.yaml": SOURCES + "- {id: ../out, type: book, title: Out}\n"})
    api, pdf = preview().api, article("Other", "Some words.")
    for key, data, status in [
        ("cite_001", pdf, 400),
        ("cite_999", pdf, 400),
        ("..%2Fout", pdf, 400),
        ("cite_002", b"<html>", 422),
    ]:
        assert api.put(f"/sources/{key}/pdf", content=data).status_code == status
    assert [path.read_bytes() for path in work.folder.rglob("*.pdf")] == [own]


def test_a_job_survives_a_restart(work, serve, preview):
    asked, release = [], threading.Event()

    def model(instructions, data, schema):
        asked.append(schema["title"])
        if schema["title"] == "Piece":
            release.wait(60)
        return ghostwriter(instructions, data, schema)

    serve().model(model)
    coast_project(work, "length: {words: 300}\nsource-count: 1\n")
    served = preview()
    job = served.api.post("/jobs", json={"command": "generate", "to": ["html"]}).json()
    eventually(lambda: "Piece" in asked)
    assert served.api.get(f"/jobs/{job['id']}").json()["progress"]["step"] == "draft"
    served.kill()
    served.restart()
    release.set()
    job = served.finished(job)
    assert (job["status"], job["outputs"], asked.count("Plan")) == (
        "done",
        ["build/thesis.html"],
        1,
    )


def test_a_diff_shows_a_moved_line_end_only_if_nothing_else_differs():
    def changed(new):
        pieces = word_diff("It can\nsettle this old matter", new)
        return [piece.text for piece in pieces if piece.mark != "same"]

    assert changed("It can settle this old question") == ["matter", "question"]
    assert changed("It can settle this old matter") == ["\nsettle", " settle"]


def test_starting_anew_leaves_nothing_of_the_old_thesis_and_waits_for_a_running_job(work, preview):
    settings = "chapters: [chapters/a.md]\nabstract-de: Alt.\nauthor: Ann\n"
    texts = {"chapters/a.md": "# A\n\nMine.\n", "chapters/cut.md": "Cut.\n", "notes.md": "Note.\n"}
    work.write({"thesis.yaml": settings, **texts})
    api = preview().api
    met = api.post("/thesis/earlier", json={}).json()
    assert (met["files"], met["others"]) == (["chapters/a.md"], ["chapters/cut.md", "notes.md"])
    with runner.turn(JobStore(work.folder), "generate"):
        assert "`generate` is running" in api.post("/thesis/set-aside").json()["error"]
    assert "no model is set" in api.post("/thesis/set-aside", json={}).json()["error"]
    assert all((work.folder / name).exists() for name in texts)
    assert api.post("/thesis/set-aside").json() == {"version": 1}
    assert work.read("thesis.yaml").strip() == "author: Ann"
    assert {name: work.read(f"earlier/1/{name}") for name in texts} == texts
    assert not any((work.folder / name).exists() for name in texts)


def test_the_contents_have_every_heading_of_the_text(work, preview):
    work.thesis("# Job title\n\nA.\n\n::: box\n## Boxed\n\nB.\n:::", "toc: true\n")
    headings = preview().api.get("/document").json()["headings"]
    assert [heading["id"] for heading in headings] == ["job-title", "boxed"]


def test_a_version_holds_what_faulty_settings_name(work, preview):
    settings = "chapters: [parts/*.md]\nbibliography: lit/mine.yaml\ntitle: [\n"
    files = {"parts/a.md": "![A](map.svg)\n", "map.svg": "<svg/>", "lit/mine.yaml": "[]\n"}
    work.write({"thesis.yaml": settings, **files})
    api = preview().api
    api.post("/versions", json={})
    work.write(dict.fromkeys(files, "lost"))
    api.post("/versions/1/rollback")
    assert {name: work.read(name) for name in files} == files


def test_going_back_shows_exactly_the_files_that_it_changes(work, preview):
    work.write({"thesis.yaml": "", "chapters/a.md": "A.\n"})
    api = preview().api
    api.post("/versions", json={})
    work.write({"references.yaml": "[]\n", "chapters/b.md": "B.\n"})
    shown = [each["file"] for each in api.get("/versions/1/diff?to=rollback").json()]
    api.post("/versions/1/rollback")
    assert shown == api.get("/versions").json()[-1]["files"] == ["chapters/b.md"]


def test_a_page_that_no_longer_follows_saves_says_so(tmp_path):
    session = Session(tmp_path / "gone")
    with session.running():
        snapshot = session.snapshot()
    (fault,) = snapshot.report.diagnostics
    assert fault.message.startswith("saves are no longer followed") and snapshot.is_outdated
