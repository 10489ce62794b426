"""JSON files: CSL-JSON, the list inside a `citation_database.json`, and Zotero's own items."""

import json
import re
from typing import Any

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats.tagged import best_date
from thesis_cite.bibliography.model import ALIASES, EntryList, Source
from thesis_cite.bibliography.names import ET_AL, GIVEN_NAMES, INITIALS, is_organisation
from thesis_cite.bibliography.normalise import entry_id, find_repeats, is_empty, normalise
from thesis_cite.bibliography.text import fold, is_list
from thesis_cite.bibliography.variables import by_alias, language_tag
from thesis_cite.core.diagnostics import InputError, over_limit, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

#: The keys under which YAML and JSON files keep their entries.
LIST_KEYS = ("references", "items", "citations")

_STYLES = {
    "apa": "apa",
    "ieee": "ieee",
    "mla": "mla",
    "harvard": "harvard",
    "chicago.*(?:note|biblio)": "chicago-notes",
    "chicago": "chicago",
    "deutsche": "deutsche-zitierweise",
}
# Numbers stay as typed (1.10), and a line break inside a string is let through.
_AS_TYPED: dict[str, Any] = {"parse_int": str, "parse_float": str, "parse_constant": str}
VALUES = json.JSONDecoder(**_AS_TYPED, strict=False)
_PAIRS = json.JSONDecoder(**_AS_TYPED, strict=False, object_pairs_hook=list)
_SPACE = regex(r"\s*")
_STRING_OR_TRAILING_COMMA = regex(r'("(?>(?:[^"\\]++|\\.)*)"?)|,(?=\s*[\]}])', re.DOTALL)
_HINT = "Look for a missing comma, bracket or double quote here or at the end of the line above."
_CAUSES = {
    "```|~~~": "This is a markdown code fence. Delete the first and the last line of the block.",
    r"//|/\*|#": "JSON has no comments. Delete this one, or keep the sources in YAML.",
    "['‘’“”„]": 'JSON takes only straight double quotes: "like these".',
    r"(?:True|False|None)\b": "JSON spells these as true, false and null.",
}
# Only those that `normalise` does not know by their Zotero name.
_ZOTERO_TYPES = {
    "artwork": "graphic",
    "audioRecording": "song",
    "computerProgram": "software",
    "dictionaryEntry": "entry-dictionary",
    "email": "personal_communication",
    "encyclopediaArticle": "entry-encyclopedia",
    "forumPost": "post",
    "letter": "personal_communication",
    "podcast": "broadcast",
    "presentation": "speech",
    "radioBroadcast": "broadcast",
    "tvBroadcast": "broadcast",
    "videoRecording": "motion_picture",
}
_ZOTERO_FIELDS = {
    "abstract": "abstractNote",
    "authority": "court issuingAuthority",
    "collection-number": "seriesNumber",
    "container-title": "publicationTitle proceedingsTitle websiteTitle blogTitle forumTitle "
    "encyclopediaTitle dictionaryTitle programTitle reporter code",
    "event-title": "conferenceName meetingName",
    "genre": "type thesisType reportType manuscriptType presentationType",
    "note": "extra",
    "number": "reportNumber patentNumber docketNumber billNumber publicLawNumber archiveID",
    "number-of-pages": "numPages",
    "publisher": "repository company distributor studio",
    "title": "caseName nameOfAct subject",
    "version": "versionNumber",
}
# A library also lists loose files and notes.
_NO_WORKS = ("attachment", "note", "annotation")
_NAME_OF = by_alias(_ZOTERO_FIELDS)
_ROLES = {
    "bookAuthor": "container-author",
    "seriesEditor": "collection-editor",
    "reviewedAuthor": "reviewed-author",
    **{role: role for role in ("contributor", "editor", "interviewer", "recipient", "translator")},
}


def defaults(metadata: Any) -> tuple[str | None, str | None]:
    """Return the style's name and the language tag. What is not known is left to the settings."""
    if not isinstance(metadata, dict):
        return None, None
    style = str(metadata.get("citation_style")).strip().lower()
    name = next((name for pattern, name in _STYLES.items() if re.match(pattern, style)), None)
    return name, language_tag(metadata.get("thesis_language"))


def translate(entry: dict[str, Any]) -> dict[str, Any]:
    fields = entry | {"language": language_tag(entry.get("language"))}
    authors = entry.get("authors")
    if isinstance(authors, list) and all(isinstance(author, str) for author in authors):
        names = [name for author in authors if (name := author.strip()) and not is_empty(name)]
        people = [name for name in names if not ET_AL.fullmatch(name)]
        more = ["et al."] if people != names else []
        if _alternate(people, from_index=bool(entry.get("api_source") or entry.get("doi"))):
            pairs = zip(people[::2], people[1::2], strict=True)
            fields["authors"] = [*({"family": a, "given": b} for a, b in pairs), *more]
        else:
            fields["authors"] = [*map(_author, people), *more]
    return fields


def _author(name: str) -> Any:
    """Read one name. Without a sign to the contrary, "Toye Scott" is one surname here."""
    if "," in name or is_organisation(name) or _has_initial(name):
        return name
    return {"family": name}


def _alternate(names: list[str], from_index: bool) -> bool:
    """Return whether the list is surname, given name, surname, …. A wrong yes drops an author."""
    families, givens = names[::2], names[1::2]
    if not names or len(families) != len(givens) or any(map(_has_initial, families)):
        return False
    if any("," in name or is_organisation(name) for name in families):
        return False
    if any(INITIALS.fullmatch(given.split()[-1]) and "." in given for given in givens):
        return True
    # An index such as Crossref gives surnames only, however much one looks like a given name.
    return not from_index and 2 * sum(map(_is_given, givens)) >= len(givens)


def _has_initial(name: str) -> bool:
    return any(INITIALS.fullmatch(word) for word in name.split())


def _is_given(name: str) -> bool:
    words = [word for word in re.split(r"[\s-]+", name) if not INITIALS.fullmatch(word)]
    return bool(words) and all(fold(word) in GIVEN_NAMES for word in words)


def read(file: TextFile, _: Converter) -> EntryList:
    document = parse(file)
    if document.zotero:
        hint = 'Run `thesis-cite import` on it, or export again as "Better CSL JSON".'
        raise unreadable(file.whole, "this is Zotero's own JSON, not CSL-JSON", hint)
    return entry_list(file, document)


def entry_list(file: TextFile, document: "JsonEntries") -> EntryList:
    if not document.holds_entries:
        hint = 'Write a list of entries: [{"id": "cite_001", "title": "…"}].'
        raise unreadable(file.whole, "the file holds no list of sources", hint)
    ids = document.ids

    def source(index: int) -> Source:
        start = document.starts[index]
        fields, end = VALUES.raw_decode(document.text, start)
        if not isinstance(fields, dict):
            return Source.unreadable("", file.place(start, end), "it has no fields")
        problems = find_repeats(_PAIRS.raw_decode(document.text, start)[0])
        if "citations" in document.members:
            fields = translate(fields)
        return normalise(ids[index], fields, file.place(start, end), problems)

    def typed(index: int) -> dict[str, Any]:
        fields = VALUES.raw_decode(document.text, document.starts[index])[0]
        return fields if isinstance(fields, dict) else {}

    style, lang = defaults(document.members.get("metadata"))
    return EntryList(
        ids, lambda chosen: list(map(source, chosen)), style, lang, document.aliases.copy, typed
    )


def parse(file: TextFile) -> "JsonEntries":
    try:
        try:
            return JsonEntries(file.text)
        except json.JSONDecodeError:
            return JsonEntries(without_trailing_commas(file.text))
    except json.JSONDecodeError as error:
        raise syntax_error(file, error, error.pos) from None
    except RecursionError:
        hint = "Write the values out flat."
        raise over_limit(file.whole, "the JSON nests too deeply", hint) from None


def without_trailing_commas(text: str) -> str:
    """Replace each trailing comma with a space, which keeps every offset."""
    return _STRING_OR_TRAILING_COMMA.sub(lambda match: match[1] or " ", text)


def syntax_error(file: TextFile, error: json.JSONDecodeError, offset: int) -> InputError:
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    message = f"invalid JSON: {reason[0].lower()}{reason[1:]}"
    hint = next((h for p, h in _CAUSES.items() if re.match(p, file.text[offset:])), _HINT)
    return unreadable(file.place(offset), message, hint)


class JsonEntries:
    """Walks the outer two levels itself, because the decoder does not say where a value began."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.ids: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.list_end: int | None = None
        self.aliases: list[tuple[str, str]] = []
        self.members: dict[str, Any] = {}
        self.holds_entries = True
        self.zotero = False
        self._at = 0
        if self._next() == "{":
            self._object()
        elif self._next():
            self._list()
        if self._next():
            raise json.JSONDecodeError("Text after the end", text, self._at)

    def _object(self) -> None:
        start = self._at
        self._expect("{")
        while self._next() != "}":
            if self._next() != '"':
                raise json.JSONDecodeError("Expecting a name in double quotes", self.text, self._at)
            key = self._value().lower()
            self._expect(":")
            if key in LIST_KEYS and self._next() == "[":
                self._list()
                self.members[key] = None
            else:
                self.members[key] = self._value()
            if self._next() != "}":
                self._expect(",")
        self._expect("}")
        lists = [self.members[key] for key in LIST_KEYS if key in self.members]
        if not self.ids and entry_id(self.members):
            self._add(start, self.members)
        elif self.members and (not lists or any(lists)):
            self.holds_entries = False

    def _list(self) -> None:
        self._expect("[")
        while self._next() != "]":
            self._add(self._at, self._value())
            if self._next() != "]":
                self._expect(",")
        self.list_end = self._at
        self._expect("]")

    def _add(self, start: int, value: Any) -> None:
        self.starts.append(start)
        self.ends.append(self._at)
        self.ids.append(entry_id(value))
        if isinstance(value, dict) and (listed := value.get(ALIASES)):
            names = listed if isinstance(listed, list) else [listed]
            self.aliases += [(str(name), self.ids[-1]) for name in names]
        self.zotero |= isinstance(value, dict) and "itemType" in value and "creators" in value

    def _value(self) -> Any:
        self._next()
        value, self._at = VALUES.raw_decode(self.text, self._at)
        return value

    def _next(self) -> str:
        if space := _SPACE.match(self.text, self._at):
            self._at = space.end()
        return self.text[self._at : self._at + 1]

    def _expect(self, sign: str) -> None:
        if self._next() != sign:
            raise json.JSONDecodeError(f"Expecting '{sign}'", self.text, self._at)
        self._at += 1


def zotero_entries(file: TextFile, document: JsonEntries) -> EntryList:
    """Read Zotero's own items, as in a "BetterBibTeX JSON" export."""
    sources: list[Source] = []
    for start, end in zip(document.starts, document.ends, strict=True):
        item, place = VALUES.raw_decode(document.text, start)[0], file.place(start, end)
        if not isinstance(item, dict):
            sources.append(Source.unreadable("", place, "it has no fields"))
        elif item.get("itemType") not in _NO_WORKS:
            key = str(item.get("citationKey") or item.get("citekey") or "").strip()
            sources.append(normalise(key, _from_zotero(item), place))
    return EntryList([s.id for s in sources], lambda indexes: [sources[i] for i in indexes])


def _from_zotero(item: dict[str, Any]) -> dict[str, Any]:
    # An item's `version` counts its edits.
    fields = {_NAME_OF.get(name, name): v for name, v in item.items() if v and name != "version"}
    kind = str(item.get("itemType"))
    fields["type"] = _ZOTERO_TYPES.get(kind, kind)
    if isinstance(date := fields.get("date") or fields.get("dateDecided"), str):
        fields["issued"] = best_date([date])
    roles: dict[str, list[Any]] = {}
    for creator in _listed(item, "creators"):
        if isinstance(creator, dict):
            name = {"literal": creator["name"]} if creator.get("name") else creator
            role = _ROLES.get(str(creator.get("creatorType")), "author")
            roles.setdefault(role, []).append(name)
    fields["keyword"] = [t.get("tag") if isinstance(t, dict) else t for t in _listed(item, "tags")]
    return fields | roles


def _listed(item: dict[str, Any], field: str) -> list[Any]:
    return item[field] if is_list(item.get(field)) else []
