"""Text that would hang pandoc is defused or refused, and no child outlives its limits."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import thesis_cite
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.programs import run_program
from thesis_cite.markdown import limits


@pytest.fixture(autouse=True)
def short_time_limit(monkeypatch):
    monkeypatch.setenv("THESIS_CITE_TIMEOUT", "60")


@pytest.mark.parametrize("piece", ["[0, 1)", "![a", "*[a*", "x<y"])
@pytest.mark.parametrize(
    "frame",
    [
        "{} <cite_001> [link](https://a.test).",
        "Noted <cite_001>.[^1]\n\n[^1]: {} [link](https://a.test).",
        "---\nabstract: 'A <cite_001> {} [link](https://a.test).'\n---\n\nText.",
    ],
    ids=["paragraph", "note", "abstract"],
)
def test_openers_that_close_nothing_are_printed(work, frame, piece):
    text = work.thesis(frame.format(f"{piece} " * 40)).text()
    assert text.count(piece.strip("*")) == 40 and "(Abel & Brandt, 2019)" in text
    assert 'href="https://a.test"' in work.read("out.html")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 30 + "a" + "]" * 30,
        "[0, 1) " * 20 + "(0, 1] " * 20,
        "<span>a " * 30,
        "\"a 'b " * 30,
        ">" * 2000 + " a",
        "> " * 51 + "a",
        "- " * 500 + "a",
        "".join(f"{'  ' * n}- a\n" for n in range(100)),
        "::: a\n" * 200 + "a\n" + ":::\n" * 200,
        "<div>\n" * 200 + "a\n" + "</div>\n" * 200,
    ],
    ids=lambda text: text[:6],
)
def test_deep_nesting_is_refused_with_its_place(work, text):
    ((code, file, line),) = work.thesis(f"Fine.\n\n{text}").faults()
    assert (code, file) == ("over-limit", "a.md") and line >= 3


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{'  ' * n}- a\n" for n in range(limits.MAX_NESTED_BLOCKS)),
        "* " * 60,
        "```\n" + "[" * 30 + "]" * 30 + "\n```",
        "\"Quoted\" and 'quoted' in the '90s, „so“ und ‚so‘. " * 30,
        "| a |\n|---|\n" + "| [0, 1) |\n" * 20 + "| (0, 1] |\n" * 20,
    ],
    ids=["list", "rule", "code", "quotes", "table"],
)
def test_what_is_within_the_limits_builds(work, text):
    assert thesis_cite.build(work.thesis(text).folder, to="html,docx").ok


def test_nesting_that_only_the_parse_shows_is_refused_in_the_filter(work):
    done = work.thesis("").filter(stdin="::: a\n" * 900 + "a\n" + ":::\n" * 900, status="fails")
    assert "over-limit" in done.stderr


def test_a_manuscript_past_the_size_limit_is_refused(work, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 15)
    work.write({"a.md": "Ten signs.", "b.md": "Ten signs."})
    assert work.faults() == [("over-limit", "b.md", 1)]


@pytest.mark.parametrize(
    ("variable", "value"), [("THESIS_CITE_TIMEOUT", "1"), ("THESIS_CITE_MEMORY_MB", "100")]
)
def test_a_program_past_a_limit_is_stopped(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError) as raised:
        run_program([sys.executable, "-c", "import time; held = b'x' * 2**27; time.sleep(600)"])
    (fault,) = raised.value.diagnostics
    assert fault.code == "over-limit" and variable in fault.hint


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_no_child_and_the_old_output(work, tmp_path, number):
    endless = "io.open('started', 'w'):close()\nwhile true do end"
    work.thesis("Text.", "filters: [endless.lua]\n").write(
        {"endless.lua": endless, "o.html": "old"}
    )
    (scratch := tmp_path / "scratch").mkdir()
    build = psutil.Popen(
        [sys.executable, "-m", "thesis_cite", "build", "-o", "o.html"],
        env=work.env | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (work.folder / "started").exists():
        assert build.poll() is None
        time.sleep(0.05)
    children = build.children(recursive=True)
    build.send_signal(number)
    assert b"Traceback" not in build.communicate()[1] and build.returncode == 128 + number
    assert children and not any(child.is_running() for child in children)
    assert work.read("o.html") == "old" and not list(scratch.iterdir())
