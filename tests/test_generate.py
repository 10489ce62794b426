"""`generate` goes from a topic to a PDF, through outages and a kill, and pays for nothing twice."""

import email
import json
import socket
import subprocess
import threading
from collections import Counter

import pytest
from aiosmtpd.controller import Controller
from ghostwriter import coast_project, ghostwriter, paper, piece, sentence
from loopback import Response, in_turn
from serving import eventually
from support import pages_of

SMALL = "length: {words: 300}\nsource-count: 1\n"


def hit(number, url):
    return {
        "doi": f"https://doi.org/10.5555/coast{number}",
        "title": f"Moving coasts of region {number}",
        "publication_year": 2000 + number,
        "authorships": [{"author": {"display_name": f"Ann Ek{'s' * number}"}}],
        "best_oa_location": {"pdf_url": f"{url}/{number}.pdf"},
    }


@pytest.mark.parametrize(
    ("provider", "lang", "heading"),
    [("gemini", "de", "Literaturverzeichnis"), ("openai", "en", "References")],
)
def test_from_a_topic_to_a_pdf_through_limits_an_outage_and_a_kill(
    work, serve, provider, lang, heading
):
    answered, state = Counter(), {"pieces": 0, "down": False}
    is_waiting, release = threading.Event(), threading.Event()

    def model(instructions, data, schema):
        task = schema["title"]
        state["pieces"] += task == "Piece"
        if task == "Piece" and state["pieces"] == 1:
            return Response(429, headers={"Retry-After": "1"})
        if task == "Piece" and state["pieces"] == 3:
            is_waiting.set()
            release.wait(120)
            return Response(503)
        if task == "Rewritten" and state["down"]:
            return Response(503)
        answered[json.dumps(data)] += 1
        return ghostwriter(instructions, data, schema)

    server = serve({"/semantic_scholar/*": 503}).model(model, provider).allow_links()
    server.route(
        "/openalex/works", in_turn(429, {"results": [hit(n, server.url) for n in (1, 2, 3)]})
    )
    server.route("/1.pdf", "<title>Log in</title>")
    for number in (2, 3):
        server.route(f"/{number}.pdf", paper(f"Moving coasts of region {number}", 10 * number))
    settings = f"topic: Dunes\nlength: {{words: 1200}}\nsource-count: 2\nlang: {lang}\n"
    work.write({"thesis.yaml": settings})

    with subprocess.Popen(
        ["thesis-cite", "generate"], cwd=work.folder, env=work.env, stderr=subprocess.DEVNULL
    ) as first:
        eventually(lambda: is_waiting.is_set() or first.poll() is not None)
        assert "another `generate` is running" in work.run("generate", status=2).stderr
        first.kill()
    release.set()
    state["down"] = True
    assert "could not ask" in work.run("generate", status=2).stderr
    state["down"] = False
    assert "Wrote build/thesis.pdf" in work.run("generate", "--declare").stderr

    assert set(answered.values()) == {1}
    text = " ".join(pages_of(work.folder / "build/thesis.pdf"))
    assert heading in text and "There the" in text and f"{provider}/test" in text
    assert "region 2" in text and "region 1" not in text, "the paywalled work is replaced"
    work.run("check", "--strict")
    work.run("verify", "--offline", "--strict")


def test_a_dry_run_asks_nobody_and_writes_nothing(work, serve):
    server = serve().model(ghostwriter)
    plan = coast_project(work).run("generate", "--dry-run").stdout
    assert "1 of 10 sources" in plan and "600 words" in plan and "tokens" in plan
    assert not server.requests and not (work.folder / ".thesis-cite/jobs.sqlite").exists()


def test_a_spent_budget_stops_the_job_until_it_is_raised(work, serve):
    server = serve().model(ghostwriter)
    stopped = coast_project(work, SMALL).run(
        "generate", "--budget", "900", "--to", "html", status=2
    )
    assert "of 900 tokens are used" in stopped.stderr and len(server.requests) == 1
    assert "Wrote build/thesis.html" in work.run("generate", "--budget", "0").stderr


def test_a_writers_chapter_is_not_polished_and_an_open_claim_fails_the_job(work, serve):
    def model(instructions, data, schema):
        is_piece = schema["title"] == "Piece"
        return (
            piece(sentence("Seals vote.")) if is_piece else ghostwriter(instructions, data, schema)
        )

    serve().model(model)
    mine = "# Conclusion\n\nHere the writer has said in her own words all that there is to say.\n"
    done = (
        coast_project(work, SMALL)
        .write({"chapters/9.md": mine})
        .run("generate", "--to", "html", status=1)
    )
    assert "missing-source" in done.stderr and "MISSING" in work.read("build/thesis.html")
    assert work.read("chapters/9.md") == mine


def test_an_e_mail_tells_of_failure_and_of_success(work, serve, setenv):
    subjects = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            subjects.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content)["Subject"])
            )
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (inbox := Controller(Inbox(), hostname="127.0.0.1", port=port)).start()
    setenv("THESIS_CITE_SMTP_URL", f"smtp://127.0.0.1:{port}")
    setenv("THESIS_CITE_SMTP_TO", "writer@university.test")
    try:
        serve().model(lambda *_: Response(500))
        coast_project(work, SMALL).run("generate", "--to", "html", status=2)
        serve().model(ghostwriter)
        work.run("generate")
    finally:
        inbox.stop()
    assert subjects == [
        (["writer@university.test"], f"thesis-cite generate {end}: project")
        for end in ("failed", "done")
    ]
