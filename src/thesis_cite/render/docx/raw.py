"""The writer's own `{=openxml}`, which pandoc passes on unread."""

from lxml import etree

from thesis_cite.passes.tree import Element, lists
from thesis_cite.render.job import Job
from thesis_cite.render.raw import is_raw, refuse_raw

# The prefixes that pandoc declares on the document.
_OPENER = "<x " + " ".join(f'xmlns:{p}="urn:{p}"' for p in "w m r o v w10 a pic wp".split()) + ">"
_HINT = "Close each tag, in this block or in a later one beside it, and write & as &amp;."


def refuse_broken_xml(job: Job) -> None:
    """Report and highlight the pieces that are not well-formed, alone or with those beside them."""
    for items, _ in lists(job.doc):
        places = [i for i, item in enumerate(items.list) if is_raw(item, "openxml")]
        while places:
            length = _well_formed_run([items.list[place] for place in places])
            if not length:
                raw = items.list[places[0]]
                items.list[places[0]] = refuse_raw(job, raw, "it is not well-formed XML", _HINT)
            del places[: length or 1]


def _well_formed_run(pieces: list[Element]) -> int:
    """Count the fewest pieces, from the first, that close what they open. Return 0 if none do."""
    xml = _OPENER
    for count, piece in enumerate(pieces, 1):
        xml += piece.text
        try:
            etree.fromstring(f"{xml}</x>")
        except etree.XMLSyntaxError:
            continue
        return count
    return 0
