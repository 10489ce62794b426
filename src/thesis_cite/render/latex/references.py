"""The reference list, in commands that no template can have defined for another pandoc."""

import panflute as pf

from thesis_cite.passes.tree import Element, Inlines, find, has_class, plain_text, rewrite
from thesis_cite.render.latex.raw import Blocks, tex, weave
from thesis_cite.render.spans import tex_label


def write_references(holder: Element) -> Blocks:
    entries = [block for block in holder.content.list if has_class(block, "csl-entry")]
    own = [block for block in holder.content.list if not has_class(block, "csl-entry")]
    result = [pf.Div(*own, identifier=holder.identifier)]
    if not entries:
        return result
    labels = [_label(entry) for entry in entries]
    widest = max(map(plain_text, labels), key=len).strip()
    result += weave("\\begin{thesisreferences}{", pf.Str(widest), "}")
    for entry, label in zip(entries, labels, strict=True):
        rewrite(entry, pf.Span, _unwrap)
        item = ["\\item[{", pf.Str(plain_text(label).strip()), "}]"] if label else ["\\item"]
        anchor = f"\\leavevmode\\phantomsection\\label{{{tex_label(entry.identifier)}}}"
        result += weave(*item, anchor, entry.content.list)
    return result + weave("\\end{thesisreferences}")


def _label(entry: Element) -> Inlines:
    return [span for span in find(entry, pf.Span) if has_class(span, "csl-left-margin")]


def _unwrap(span: Element) -> Inlines | None:
    if has_class(span, "csl-left-margin"):
        return []
    if has_class(span, "csl-block") or has_class(span, "csl-indent"):
        return [tex("\\unskip\\hfil\\break "), *span.content.list]
    return list(span.content.list) if has_class(span, "csl-right-inline") else None
