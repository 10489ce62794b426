"""Bookmarks as Word wants them: each id and name once, and names of at most 40 word characters."""

import re

from thesis_cite.render.docx.ooxml import Node, w

_LEGAL = re.compile(r"[A-Za-z_]\w{0,39}", re.ASCII)


def settle_bookmarks(stories: tuple[Node, ...]) -> None:
    marks = [m for story in stories for m in story.iter(w("bookmarkStart"), w("bookmarkEnd"))]
    names: dict[str, str] = {}
    taken: set[str] = set()
    open_ids: dict[str, str] = {}
    for serial, mark in enumerate(marks):
        name, old = mark.get(w("name"), ""), mark.get(w("id"))
        if mark.tag == w("bookmarkEnd") and old in open_ids:
            mark.set(w("id"), open_ids.pop(old))
        elif mark.tag == w("bookmarkEnd") or name in names:
            mark.getparent().remove(mark)
        else:
            names[name] = _legal(name, serial, taken)
            open_ids[old] = str(serial)
            mark.attrib.update({w("id"): str(serial), w("name"): names[name]})
    for link in (link for story in stories for link in story.iter(w("hyperlink"))):
        if (anchor := link.get(w("anchor"))) in names:
            link.set(w("anchor"), names[anchor])


def _legal(name: str, serial: int, taken: set[str]) -> str:
    new = name if _LEGAL.fullmatch(name) else "_" + re.sub(r"\W", "_", name, flags=re.ASCII)[:39]
    if new.lower() in taken:  # Word does not tell their cases apart
        new = f"{new[:30]}_{serial}"
    taken.add(new.lower())
    return new
