"""Every image is a file that can be read. A remote one is never fetched."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import did_you_mean
from thesis_cite.passes.files import file_started_by
from thesis_cite.passes.findings import Fault, Finding, Sighting, missing
from thesis_cite.passes.tree import Element, find, plain_text, rewrite
from thesis_cite.storage.images import image_type
from thesis_cite.storage.paths import is_file, spellings

_REMOTE = re.compile(r"(?i)(?:[a-z][a-z0-9+.-]+:)?//")


def resolve_images(
    doc: pf.Doc, folders: Callable[[int | None], Sequence[Path]], *, pandocs: Sequence[Path] = ()
) -> tuple[list[Finding], set[Path]]:
    """`folders` says where to look from a file of the manuscript. Each URL becomes a full path.

    With `pandocs`, the folders that pandoc searches, what it can find or fetch is left to it.
    Returns the faults, and every place where an image may be.
    """
    findings = []
    absent = {}
    places: set[Path] = set()
    file = None
    for element in find(doc, (pf.Div, pf.Image)):
        if isinstance(element, pf.Div):
            file = file_started_by(element) or file
            continue
        url = element.url
        if url.startswith("data:") or (
            pandocs and (_REMOTE.match(url) or any(map(is_file, _places(url, pandocs))))
        ):
            continue
        possible = [] if _REMOTE.match(url) else _places(url, folders(file))
        places.update(possible)
        path = next(filter(is_file, possible), None)
        if path and (pandocs or image_type(path)):
            element.url = (path if pandocs else path.absolute()).as_posix()
            continue
        needle = unquote(url).strip() or "![" + plain_text(element.content.list)[:20].strip()
        findings.append(Finding(Sighting(needle, "](", ")"), _fault(url, path, folders(file))))
        absent[id(element)] = [missing(unquote(url) or "image")]
    if absent:
        rewrite(doc, pf.Image, lambda image: _in_place_of(image, absent.get(id(image))))
    return findings, places


def _places(url: str, folders: Sequence[Path]) -> list[Path]:
    names = [name for w in (unquote(url), url, unquote(url).lstrip("/")) for name in spellings(w)]
    return [folder / name for name in dict.fromkeys(names) for folder in folders]


def _fault(url: str, path: Path | None, folders: Sequence[Path]) -> Fault:
    if _REMOTE.match(url):
        hint = "A build never uses the network. Save the image in the project, and name that file."
        return Fault(Code.MISSING_IMAGE, f"the image {url} is remote", hint)
    if path:
        hint = "Save it as PNG, JPEG, GIF, WebP, SVG or PDF."
        return Fault(Code.MISSING_IMAGE, f"{url} is no image that can be printed", hint)
    wanted = Path(unquote(url)[:200])
    names = [file.name for folder in folders for file in (folder / wanted.parent).glob("*.*")]
    hint = f"{did_you_mean(wanted.name, names)}Paths start beside the chapter or at the project."
    return Fault(Code.MISSING_IMAGE, f"there is no image {unquote(url)}", hint)


def _in_place_of(image: Element, shown: list[Element] | None) -> list[Element] | None:
    if shown is None:
        return None
    alt = [*image.content.list, pf.Space()] if image.content.list else []
    return [pf.Span(*alt, *shown, identifier=image.identifier)]
