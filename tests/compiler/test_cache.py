"""Neither the cache nor a shortcut changes a result."""

import os
import subprocess
import sys

import pytest
from support import SOURCES

import thesis_cite
from thesis_cite.compiler import build
from thesis_cite.core import cache


@pytest.fixture
def builds(monkeypatch):
    """The builds that were really run."""
    runs, real = [], build.run_build
    monkeypatch.setattr(build, "run_build", lambda *a, **k: runs.append(a) or real(*a, **k))
    return runs


def svg(colour):
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
        f'<rect width="9" height="9" fill="{colour}"/></svg>'
    )


def test_an_unchanged_build_gives_its_files_and_warnings_again_without_running(work, builds):
    work.thesis("A <cite_001>.\n\n[^1]: Unused.")
    first = thesis_cite.build(to="html,pdf")
    contents = [path.read_bytes() for path in first.outputs]
    first.outputs[0].unlink()
    again = thesis_cite.build(to="html,pdf")
    assert again == first and again.warnings[0].place.excerpt == "[^1]: Unused."
    assert [path.read_bytes() for path in again.outputs] == contents
    assert len(builds) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"references.yaml": SOURCES.replace("2019", "2018")},
        {"shore.svg": svg("red")},
        {"chapters/shore.svg": svg("red")},
        {"chapters/2.md": "More."},
        {"thesis.yaml": "style: own.csl\nlang: de\ntitle: T\n"},
        {"own.csl": lambda style: style.replace('prefix="("', 'prefix="["')},
    ],
    ids=["source", "image", "nearer image", "new chapter", "setting", "style"],
)
def test_every_input_is_noticed_even_with_its_old_time(work, change):
    work.write({"own.csl": work.read(work.style_file("apa")), "references.yaml": SOURCES})
    work.write({"chapters/1.md": "A <cite_001>.\n\n![Shore](shore.svg)", "shore.svg": svg("tan")})
    before = work.write({"thesis.yaml": "style: own.csl\n"}).html()
    old = (work.folder / "own.csl").stat()
    for name, content in change.items():
        work.write({name: content(work.read(name)) if callable(content) else content})
        os.utime(name, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert before != work.html() == work.html(cache=False)


def test_a_file_that_only_raw_html_names_is_noticed(work):
    work.thesis('```{=html}\n<link rel="stylesheet" href="own.css">\n```')
    for colour in ("peru", "plum"):
        assert f"color: {colour}" in work.write({"own.css": f"p {{color: {colour}}}"}).html()


def test_a_template_and_a_filter_are_read_afresh(work):
    work.thesis("Word", "templates: {html: own.html}\nfilters: [own.lua]\n")
    for word in ("one", "two"):
        lua = f"function Str() return pandoc.Str('f-{word}') end"
        page = work.write({"own.html": f"t-{word} $body$", "own.lua": lua}).html()
        assert f"t-{word}" in page and f"f-{word}" in page


def test_a_draft_in_the_cache_does_not_pass_for_a_build(work):
    work.thesis("A <cite_999>.").build("out.html", draft=True)
    assert not thesis_cite.build(output="out.html").ok


@pytest.mark.parametrize(
    "damage", [lambda data: data[:90], lambda data: data.replace(b"Ab", b"Ob")]
)
def test_a_damaged_cache_is_rebuilt(work, damage):
    clean = work.thesis("A <cite_001>.").html()
    entries = [path for path in work.folder.glob(".thesis-cite/cache/**/*") if path.is_file()]
    for path in entries:
        path.write_bytes(damage(path.read_bytes()))
    assert len(entries) > 1 and work.html() == clean


def test_a_project_without_room_for_a_cache_builds(work):
    assert "(Abel" in work.thesis("A <cite_001>.").write({".thesis-cite": "a file"}).text()


def test_no_cache_writes_none(work):
    work.thesis("A <cite_001>.").run("build", "--no-cache", "-o", "out.html")
    assert not (work.folder / ".thesis-cite").exists()


def test_concurrent_builds_agree(work):
    clean = work.thesis("A <cite_001>.").html(cache=False)
    command = [sys.executable, "-m", "thesis_cite", "build", "-o", "out.html"]
    children = [subprocess.Popen(command) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    assert work.read("out.html") == clean == work.html()


def test_the_entries_used_longest_ago_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    store, keys = cache.Cache(tmp_path), [cache.digest(n) for n in range(4)]
    for age, key in enumerate(keys[:3]):
        store.put(key, bytes(1000))
        os.utime(tmp_path / key, (age, age))
    store.get(keys[0])
    store.put(keys[3], bytes(1000))
    assert [store.get(key) is not None for key in keys] == [True, False, True, True]


def test_a_build_in_which_libreoffice_failed_is_not_kept(work, builds, monkeypatch):
    monkeypatch.setenv("THESIS_CITE_LIBREOFFICE", sys.executable)  # it refuses those options
    work.thesis("# One", "layout: thesis")
    for _ in range(2):
        assert "could not lay" in thesis_cite.build(to="docx").warnings[0].message
    assert len(builds) == 2
