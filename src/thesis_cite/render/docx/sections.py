"""Each section's page numbers, header and footer."""

from copy import deepcopy
from dataclasses import dataclass
from xml.sax.saxutils import escape

from lxml import etree

from thesis_cite.render.docx.ooxml import Node, R, W, build, legal, merge, remove, w
from thesis_cite.render.docx.package import Package
from thesis_cite.render.docx.reference import Reference
from thesis_cite.render.job import Job
from thesis_cite.render.spans import word_field

_PAGE = word_field("PAGE", "1")
_LONGEST_HEAD = 80


@dataclass(frozen=True)
class Head:
    text: str
    number: str | None = None
    is_heading: bool = False
    """Whether Word can take it from the chapter's heading."""


@dataclass(frozen=True)
class Section:
    is_roman: bool = False
    is_title: bool = False
    restarts: bool = False
    head: Head | None = None


def write_sections(
    job: Job, package: Package, reference: Reference, sections: list[Section]
) -> None:
    final = package.body.find(w("sectPr"))
    ends = [end for end in package.body.iter(w("sectPr")) if not len(end)]
    model = deepcopy(final)
    for end, section in [*zip(ends, sections[:-1], strict=False), (final, sections[-1])]:
        end[:] = deepcopy(model)
        numbers = {"_fmt": "upperRoman" if section.is_roman else "decimal"}
        merge(end, {"pgNumType": numbers | ({"_start": 1} if section.restarts else {})})
        if job.first_note > 1:
            merge(end, {"footnotePr": {"numStart": job.first_note}})
        if not reference.has_marginals:
            _add_marginals(job, package, reference, section, end)
        elif section.is_title and job.layout.name != "apa":
            merge(end, {"titlePg": None})
        elif section is not sections[0]:  # a letterhead is for the first page only
            remove(end, "titlePg")


def _add_marginals(
    job: Job, package: Package, reference: Reference, section: Section, end: Node
) -> None:
    def add(kind: str, pages: str, runs: str = "", style: str | None = None) -> None:
        tag = "hdr" if kind == "header" else "ftr"
        properties = (
            f'<w:pPr><w:pStyle w:val="{reference.style_ids[style or kind.title()]}"/></w:pPr>'
        )
        root = etree.fromstring(f'<w:{tag} xmlns:w="{W}"><w:p>{properties}{runs}</w:p></w:{tag}>')
        link = build(f"{kind}Reference", {"_type": pages})
        link.set(f"{{{R}}}id", package.add(kind, root))
        end.append(link)

    head = section.head
    if job.layout.name == "apa":
        text = _run(_shortened(head.text, 50).upper()) if head else ""
        add("header", "default", f"{text}<w:r><w:tab/></w:r>{_PAGE}")
    elif not section.is_title:
        add("footer", "default", _PAGE)
        if head:
            add("header", "default", _running_head(head), "RunningHead")
            add("header", "first")
            add("footer", "first", _PAGE)
            merge(end, {"titlePg": None})


def _running_head(head: Head) -> str:
    # "STYLEREF 1" means the first heading style in a Word of any language.
    number = word_field("STYLEREF 1 \\n", head.number) + _run("\u2002") if head.number else ""
    text = _shortened(head.text, _LONGEST_HEAD)
    is_live = head.is_heading and text == head.text
    return (number if head.is_heading else "") + (
        word_field("STYLEREF 1", escape(legal(text))) if is_live else _run(text)
    )


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rsplit(" ", 1)[0] + "…"


def _run(text: str) -> str:
    return f'<w:r><w:t xml:space="preserve">{escape(legal(text))}</w:t></w:r>'
