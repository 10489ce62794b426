"""What the bibliography tests share."""

import json
import re

from thesis_cite.bibliography.read import read_bibliography
from thesis_cite.core.programs import Pandoc

PANDOC = Pandoc.find()


def read(folder, name, text, **options):
    (folder / name).write_text(text, encoding="utf-8")
    return read_bibliography([folder / name], PANDOC, **options)


def from_entries(*entries):
    return read_bibliography([], PANDOC, entries=entries)


def source(**fields):
    return from_entries({"id": "a", "title": "Tides"} | fields)["a"]


def printed(path, lang="en-US"):
    """Pandoc's reference list for a file, as HTML without the spans that do not show."""
    args = ["--citeproc", f"--bibliography={path}", "--wrap=none", f"--metadata=lang:{lang}"]
    html = PANDOC.run(args, '---\nnocite: "@*"\n---\n').text
    return re.sub(r'<span>|<span class="nocase">|</span>', "", html)


def printed_from(sources, folder, lang="en-US"):
    (folder / "ours.json").write_text(json.dumps([s.csl for s in sources]))
    return printed(folder / "ours.json", lang)
