"""A scratch project, the commands that users type in it, and readers for what they produce."""

import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import lxml.html
import pypdfium2
import pytest
from lxml import etree

import thesis_cite
from thesis_cite.bibliography.styles import find_style
from thesis_cite.core.programs import Pandoc

ROOT = Path(__file__).resolve().parent.parent
PANDOC = Pandoc.find().executable

SOURCES = """\
references:
- id: cite_001
  type: article-journal
  author: [{family: Abel, given: Ida}, {family: Brandt, given: Tom}]
  title: Salt marsh growth
  container-title: Coastal Notes
  issued: 2019
  DOI: 10.5555/marsh
- id: cite_002
  type: book
  author: [{family: Köhler, given: Uta}]
  title: Das Wattenmeer
  publisher: Deichverlag
  issued: 2015
- id: cite_003
  type: report
  author: [{literal: Harbour Board}]
  title: Dredging figures
  issued: 2021
- id: cite_004
  type: article-journal
  author: [{family: Abel, given: Ida}, {family: Brandt, given: Tom}]
  title: Tidal creeks
  container-title: Coastal Notes
  issued: 2019
"""


def require(program):
    """The path of a program. Without it the test is skipped, except in CI."""
    found = shutil.which(program or "")
    if not found:
        missing = pytest.fail if os.environ.get("THESIS_CITE_TEST_ALL") else pytest.skip
        missing(f"{program or 'an optional program'} is not installed")
    return found


def squeeze(text):
    return " ".join(text.split())


def text_of(html):
    page = lxml.html.fromstring(f"<div>{html}</div>" if "<html" not in html else html)
    for element in page.xpath("//head | //script | //style | //a[starts-with(@href, '#fnref')]"):
        element.drop_tree()
    for element in page.iter("p", "div", "li", "td", "th", "h1", "h2", "h3", "br", "caption"):
        element.tail = " " + (element.tail or "")
    return squeeze(page.text_content())


def notes_of(html):
    """The text that each footnote mark leads to, in reading order."""
    page = lxml.html.fromstring(html)
    targets = [page.get_element_by_id(a.get("href")[1:]) for a in page.find_class("footnote-ref")]
    return [text_of(lxml.html.tostring(note, encoding="unicode")) for note in targets]


class Work:
    """The tests run with `folder` as their current directory."""

    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def thesis(self, text, settings=None):
        files = {"a.md": text + "\n", "references.yaml": SOURCES}
        return self.write(files | ({"thesis.yaml": settings} if settings else {}))

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def call(self, *command, status=0, stdin=""):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        if status == "fails":
            assert done.returncode != 0, done.stdout
        else:
            assert done.returncode == status, done.stderr + done.stdout
        return done

    def run(self, *args, **options):
        return self.call("thesis-cite", *args, **options)

    def filter(self, *args, pandoc=PANDOC, **options):
        return self.call(pandoc, *args, "--filter", "thesis-cite", "--wrap=none", **options)

    def style_file(self, name):
        self.write({f"{name}.csl": find_style(name, []).xml})
        return f"{name}.csl"

    def faults(self, *paths, **options):
        result = thesis_cite.check(paths or ".", **options)
        return [(d.code, d.file, d.line) for d in result.diagnostics]

    def codes(self, *paths, **options):
        return [code for code, _, _ in self.faults(*paths, **options)]

    def build(self, output, *paths, **options):
        result = thesis_cite.build(paths or ".", output=output, **options)
        assert result.ok, result.diagnostics
        return self.folder / output

    def html(self, *paths, **options):
        return self.build("out.html", *paths, **options).read_text(encoding="utf-8")

    def text(self, output="out.html", **options):
        """What a reader sees in a fresh build."""
        return read_output(self.build(output, **options))


def pages_of(path):
    document = pypdfium2.PdfDocument(Path(path).read_bytes())
    texts = (page.get_textpage().get_text_range() for page in document)
    return [squeeze(re.sub("[\ufffe\xad\x02]", "", text)) for text in texts]


def docx_part(path, part="word/document.xml"):
    with zipfile.ZipFile(io.BytesIO(Path(path).read_bytes())) as archive:
        return archive.read(part).decode()


def read_output(path):
    if path.suffix == ".pdf":
        return " ".join(pages_of(path))
    if path.suffix == ".docx":
        parts = (docx_part(path, f"word/{name}.xml") for name in ("document", "footnotes"))
        paragraphs = [p for part in parts for p in etree.fromstring(part.encode()).iter("{*}p")]
        return squeeze(" ".join("".join(t.text or "" for t in p.iter("{*}t")) for p in paragraphs))
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".tex":
        return squeeze(text.replace("\\&", "&").replace("~", " "))
    return text_of(text) if path.suffix == ".html" else squeeze(text)
