"""`outline.yaml`, or a writer's headings: the sections and their word budgets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, did_you_mean
from thesis_cite.core.text import TextFile, read_text, refuse_conflict
from thesis_cite.core.yaml import Value, compose
from thesis_cite.markdown.blocks import find_blocks, headed_spans, headings, is_reference_title
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import scan

OUTLINE_FILES = ("outline.yaml", "outline.yml", "outline.md")
MAX_SECTIONS = 500

_KEYS = ("title", "words", "about", "closing", "sections")
_OTHER_KEYS = {"subsections": "sections", "heading": "title", "description": "about"}
# The word alone, or before "and" or a colon. "Abstract algebra" is a topic.
_CLOSING = re.compile(
    r"(?i)[\d. ]*(?:(?:executive|general|final|overall) )?"
    r"(?:(?:dis[ck]ussion|outlook|ausblick) (?:and|und|&) )?(?:summary|abstract|conclusions?"
    r"|concluding \w+|zusammenfassung|kurzfassung|fazit|resümee|résumé"
    r"|schluss(?:folgerung|betrachtung|bemerkung|wort|teil|kapitel)?(?:en)?)"
    r"(?:$|\s*[:,&/–—]|\s+(?:-|and|und|of|der|mit)\s)"
)
# A build makes these, and the reference list.
_GENERATED = re.compile(
    r"(?i)[\d. ]*(?:bibliogra\w+|(?:table of )?contents"
    r"|(?:inhalts|abbildungs|tabellen)verzeichnis|list of (?:figures|tables))"
)
_YAML_KEY = re.compile(r"(?im)^(?:chapters|sections|outline): *(?:$|[\[#])|^- title:")
_BUDGET = re.compile(r"(?i)\s*\((\d{1,6}) (?:words|wörter)\)$")


@dataclass
class Section:
    #: Markdown.
    title: str
    #: With its subsections. 0 is not set.
    words: int = 0
    about: str = ""
    #: A summary or a conclusion: written last, and cites only what the rest cites.
    closing: bool = False
    sections: list["Section"] = field(default_factory=list)

    def walk(self, level: int = 1) -> Iterator[tuple[int, "Section"]]:
        yield level, self
        for section in self.sections:
            yield from section.walk(level + 1)


@dataclass
class Outline:
    chapters: list[Section]
    question: str = ""

    def budgeted(self, words: int) -> "Outline":
        """Budgets that are set stay. The other sections share what is left of `words`."""
        return replace(self, chapters=_filled(self.chapters, words))

    @property
    def words(self) -> int:
        return sum(chapter.words for chapter in self.chapters)

    def headings(self) -> list[str]:
        return [f"{'#' * n} {s.title}" for chapter in self.chapters for n, s in chapter.walk()]

    def text(self) -> str:
        def fields(section: Section) -> dict[str, Any]:
            values = vars(section) | {"sections": list(map(fields, section.sections))}
            return {name: value for name, value in values.items() if value}

        record = {"question": self.question} if self.question else {}
        chapters = {"chapters": list(map(fields, self.chapters))}
        text: str = yaml.safe_dump(
            record | chapters, allow_unicode=True, sort_keys=False, width=100
        )
        return text


def is_outline(path: Path) -> bool:
    return path.name.lower() in OUTLINE_FILES


def outline_name(text: str) -> str:
    """Of the file for an outline that was typed into a form."""
    # To YAML, a later line with `#` is a comment.
    found = headings(find_blocks(TextFile(Path(), text), text))
    has_headings = text.lstrip().startswith("#") or any("\n" in h.range.text for h in found)
    return "outline.md" if has_headings and not _YAML_KEY.search(text) else "outline.yaml"


def outline_file(root: Path) -> Path | None:
    """In any case of its name. Of two that differ only in that, the one that we write."""
    found = filter(Path.is_file, sorted(filter(is_outline, root.iterdir()), reverse=True))
    return min(found, key=lambda path: OUTLINE_FILES.index(path.name.lower()), default=None)


def read_outline(file: TextFile) -> Outline:
    """Raises InputError, with the place."""
    refuse_conflict(file)
    # To YAML, markdown headings are comments.
    documents = [] if file.path.suffix.lower() == ".md" else compose(file)
    outline = _from_yaml(documents[0]) if documents else Outline(_from_headings(file))
    outline.chapters = [chapter for chapter in outline.chapters if not is_generated(chapter.title)]
    if not outline.chapters:
        raise _fault(file.place(0), "the outline has no chapters")
    if len(outline.headings()) > MAX_SECTIONS:
        message, hint = f"the outline has more than {MAX_SECTIONS} sections", "Draft it in parts."
        raise InputError(Diagnostic(Code.OVER_LIMIT, file.place(0), message, hint))
    return outline


def load_outline(root: Path) -> Outline | None:
    path = outline_file(root)
    return read_outline(read_text(path)) if path else None


def is_closing(title: str) -> bool:
    return bool(_CLOSING.match(plain(title)))


def is_generated(title: str) -> bool:
    words = plain(title)
    return is_reference_title(words, surely=True) or bool(_GENERATED.fullmatch(words))


def shares(weights: Sequence[float], total: int) -> list[int]:
    """Whole numbers that add up to `total`."""
    ends = [round(total * sum(weights[: n + 1]) / sum(weights)) for n in range(len(weights))]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]


def _filled(sections: Sequence[Section], words: int) -> list[Section]:
    def stated(section: Section) -> int:
        parts = list(map(stated, section.sections))
        return section.words or (sum(parts) if all(parts) else 0)

    def leaves(section: Section) -> int:
        return sum(map(leaves, section.sections)) or 1

    weights = [leaves(section) for section in sections if not stated(section)]
    # A section without a budget is still written, even if the others have used up the length.
    left = iter(shares(weights, max(words - sum(map(stated, sections)), 50 * sum(weights))))
    filled = []
    for section in sections:
        budget = stated(section) or next(left)
        parts = _filled(section.sections, budget)
        filled.append(
            replace(section, words=max(budget, sum(p.words for p in parts)), sections=parts)
        )
    return filled


def _from_yaml(document: Value) -> Outline:
    values = document.plain()
    fields = {str(key.plain()).lower(): value for key, value in document.pairs()}
    listed = fields.get("chapters") or fields.get("sections") or fields.get("outline")
    question = values.get("question") if listed else None
    chapters = _sections(listed or document)
    return Outline(chapters, question if isinstance(question, str) else "")


def _sections(value: Value) -> list[Section]:
    """A list of titles, of `title: [subsections]`, or of mappings with our keys."""
    if value.is_mapping:
        return [_titled(_text(title), _sections(parts)) for title, parts in value.pairs()]
    if not value.is_list and value.plain() is not None:
        raise _fault(value.place, "this is not a list of sections")
    return [section for item in value.elements() for section in _item(item)]


def _item(item: Value) -> list[Section]:
    if not item.is_mapping:
        return [_titled(_text(item))]
    names = [str(key.plain()).lower() for key, _ in item.pairs()]
    fields = {_OTHER_KEYS.get(n, n): pair[1] for n, pair in zip(names, item.pairs(), strict=True)}
    if "title" not in fields:
        (title, rest), *others = item.pairs()
        # "- Method: a survey" is a title with a colon.
        is_title = not others and isinstance(rest.plain(), str)
        return [_titled(f"{_text(title)}: {_text(rest)}")] if is_title else _sections(item)
    for name in fields.keys() - set(_KEYS):
        if hint := did_you_mean(name, _KEYS):
            raise _fault(fields[name].place, f"a section has no {name}", hint)
    section = _titled(
        _text(fields["title"]), _sections(fields["sections"]) if "sections" in fields else []
    )
    if "words" in fields:
        if not re.fullmatch(r"[0-9]{1,6}", words := _text(fields["words"])):
            raise _fault(fields["words"].place, "words must be a whole number")
        section.words = int(words)
    section.about = str(fields["about"].plain() or "") if "about" in fields else ""
    if "closing" in fields:
        section.closing = _text(fields["closing"]).lower() in ("true", "yes")
    return [section]


def _titled(title: str, sections: Sequence[Section] = ()) -> Section:
    budget = _BUDGET.search(title)
    title = _BUDGET.sub("", title)
    return Section(title, int(budget[1]) if budget else 0, "", is_closing(title), list(sections))


def _text(value: Value) -> str:
    if not isinstance(text := value.plain(), str) or not text.strip():
        raise _fault(value.place, "text is missing here")
    return " ".join(text.split())


def _from_headings(file: TextFile) -> list[Section]:
    """What stands under a heading says what the section is about."""
    # An outline is never built, so a `#` directly under text is no number sign.
    file = replace(file, text=file.text.replace("\n#", "\n\n#"))
    top = Section("")
    path = [(0, top)]
    for heading, below in headed_spans(scan(file).checked().blocks):
        section = _titled(heading.title)
        section.about = plain(file.text[slice(*below)])
        while path[-1][0] >= heading.level:
            path.pop()
        path[-1][1].sections.append(section)
        path.append((heading.level, section))
    # One heading above all others is the title of the whole.
    is_title = len(top.sections) == 1 and len(top.sections[0].sections) > 1
    return top.sections[0].sections if is_title else top.sections


def _fault(place: Place, message: str, hint: str = "") -> InputError:
    hint = hint or "Under `chapters:`, begin each with `- title: …`, or write markdown headings."
    return InputError(Diagnostic(Code.UNREADABLE_FILE, place, message, hint))
