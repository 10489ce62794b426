"""Pandoc's citeproc behind one function, on the cited entries only."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography import Csl
from thesis_cite.pandoc import Pandoc
from thesis_cite.passes.tree import Element, dumps, has_class, loads
from thesis_cite.render.styles import Style


@dataclass(frozen=True)
class Request:
    """`blocks` hold the citations, in the document's order."""

    blocks: Sequence[Element]
    sources: Sequence[Csl]
    style: Style
    metadata: Mapping[str, Element]
    api_version: tuple[int, ...]


@dataclass(frozen=True)
class Formatted:
    blocks: list[Element]
    reference_list: Element
    """The Div `#refs`."""
    warnings: tuple[str, ...]


def run_citeproc(request: Request, pandoc: Pandoc) -> Formatted:
    doc = pf.Doc(
        *request.blocks,
        pf.Div(identifier="refs"),
        metadata=request.metadata,
        api_version=request.api_version,
    )
    with tempfile.TemporaryDirectory(prefix="thesis-cite-") as name:
        sources, style = Path(name, "sources.json"), Path(name, "style.csl")
        sources.write_text(json.dumps(request.sources), encoding="utf-8")
        args: list[str | Path] = ["-f", "json", "-t", "json", "--citeproc"]
        args += ["--bibliography", sources]
        if request.style.xml is not None:
            style.write_text(request.style.xml, encoding="utf-8")
            args += ["--csl", style]
        output = pandoc.run(args, dumps(doc))
    *blocks, reference_list = loads(output.text).content.list
    if not has_class(reference_list, "csl-bib-body"):
        reference_list.content.list = []
    return Formatted(blocks, reference_list, output.warnings)
