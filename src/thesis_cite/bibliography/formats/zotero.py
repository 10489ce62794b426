"""Zotero's own items, as in a "BetterBibTeX JSON" export, in CSL's terms."""

from typing import Any

from thesis_cite.bibliography.formats import csl_json
from thesis_cite.bibliography.formats.tagged import best_date
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.bibliography.text import is_list
from thesis_cite.bibliography.variables import by_alias
from thesis_cite.core.text import TextFile

# Only those that `normalise` does not know by their Zotero name.
_TYPES = {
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
_FIELDS = {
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
_NAME_OF = by_alias(_FIELDS)
_ROLES = {
    "bookAuthor": "container-author",
    "seriesEditor": "collection-editor",
    "reviewedAuthor": "reviewed-author",
    **{role: role for role in ("contributor", "editor", "interviewer", "recipient", "translator")},
}


def entry_list(file: TextFile, document: csl_json.JsonEntries) -> EntryList:
    sources: list[Source] = []
    for start, end in zip(document.starts, document.ends, strict=True):
        item, place = csl_json.VALUES.raw_decode(document.text, start)[0], file.place(start, end)
        if not isinstance(item, dict):
            sources.append(Source.unreadable("", place, "it has no fields"))
        elif item.get("itemType") not in _NO_WORKS:
            key = str(item.get("citationKey") or item.get("citekey") or "").strip()
            sources.append(normalise(key, _translate(item), place))
    return EntryList([s.id for s in sources], lambda indexes: [sources[i] for i in indexes])


def _translate(item: dict[str, Any]) -> dict[str, Any]:
    # An item's `version` counts its edits.
    fields = {_NAME_OF.get(name, name): v for name, v in item.items() if v and name != "version"}
    kind = str(item.get("itemType"))
    fields["type"] = _TYPES.get(kind, kind)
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
