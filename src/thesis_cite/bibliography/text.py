"""Text values: their TeX and tags, cleaning them for print, and folding them for comparison."""

import html
import html.entities
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from thesis_cite.bibliography.model import FieldError
from thesis_cite.core.regex import regex

NOCASE = '<span class="nocase">{}</span>'
SMALL_CAPS = '<span style="font-variant:small-caps;">{}</span>'

# Only with the semicolon: `&copy=1` in a URL is no entity.
_ENTITY = regex(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_BLANK = regex("[\x00-\x20\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]+")
_SURROGATE = regex("[\ud800-\udfff]")
_HTML_TAG = regex(
    r"(?i)<(/?)(?:jats:|ce:)?(i|b|sc|su[bp]|inf|em|italic|strong|bold|scp|span|u|underline|a|p|br|tt"
    r"|div|font|small|cite|code|monospace|ext-link|named-content|inline-formula|mml:\w+)"
    r"((?: [^<>]*)?/?)>"
)
_CSL_TAG = {"em": "i", "italic": "i", "strong": "b", "bold": "b", "scp": "sc", "inf": "sub"}
_CSL_TAG |= {name: name for name in _CSL_TAG.values()} | {"sup": "sup"}
_CSL_SPANS = {
    "nocase": NOCASE,
    "small-caps": SMALL_CAPS,
    "nodecor": '<span class="nodecor">{}</span>',
}
# Unicode does not take these apart into a letter and an accent.
_STROKED = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "þ": "th", "æ": "ae", "œ": "oe"}
)
_TAG = regex(r"</?(?:i|b|sc|sub|sup|span)(?: [^<>]*)?>")

_NO_LETTERS = regex(r"[^\w+#]+|_")

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
).split()


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple))


def scalar(value: Any) -> str:
    """Return one line of text. Raises FieldError for a list or a mapping."""
    if type(value) is not str and (is_list(value) or isinstance(value, Mapping)):
        raise FieldError("is a list or a mapping, not text")
    text = "" if value is None else str(value)
    if text.isascii() and text.isprintable() and "&" not in text:
        return " ".join(text.split())
    # Twice, because some exports escape what was escaped already.
    for _ in range(2):
        text = _ENTITY.sub(_character, text)
    text = _BLANK.sub(" ", _SURROGATE.sub("\ufffd", text)).strip()
    # TeX puts an accent on the dotless i, which Unicode does not join with it.
    return unicodedata.normalize("NFC", re.sub("ı(?=[\u0300-\u036f])", "i", text))


def _character(entity: re.Match[str]) -> str:
    name = entity[0][1:]
    return html.unescape(entity[0]) if name[0] == "#" else html.entities.html5.get(name, entity[0])


def with_csl_tags(text: str) -> str:
    """Turn HTML into the tags of CSL, and take out those for which CSL has none."""
    if "<" not in text:
        return text
    # A tag without its partner may be what a title is about, as in "The <div> element", and stays.
    parts: list[str] = []
    opened: list[tuple[str, int, str]] = []
    end = 0
    for tag in _HTML_TAG.finditer(text):
        parts.append(text[end : tag.start()])
        name, end = tag[2].lower(), tag.end()
        # `List<B>` is no markup.
        is_markup = tag[1] or tag[3] or (tag[2] in _CSL_TAG and tag[2] != "b")
        parts.append(" " if name == "br" else "" if is_markup else tag[0])
        if not tag[1]:
            opened.append((name, len(parts) - 1, _csl_markup(name, tag[3])))
        elif name in (names := [each[0] for each in opened]):
            depth = len(names) - 1 - names[::-1].index(name)
            _, start, markup = opened[depth]
            parts[start], parts[-1] = markup.split("{}")
            del opened[depth:]
    return re.sub("  +", " ", "".join([*parts, text[end:]])).strip(" ") if parts else text


def _csl_markup(name: str, attributes: str) -> str:
    if name in _CSL_TAG:
        return f"<{_CSL_TAG[name]}>{{}}</{_CSL_TAG[name]}>"
    plain = " {} " if name in ("p", "div") else "{}"
    return next((span for word, span in _CSL_SPANS.items() if word in attributes), plain)


def strip_markup(text: str) -> str:
    return _TAG.sub("", text)


def fold(text: str) -> str:
    """Return text without case, accents, markup, spaces and punctuation, but for + and #."""
    letters = unicodedata.normalize("NFKD", strip_markup(text).replace("&", "and").casefold())
    # C, C# and C++ stay apart.
    return _NO_LETTERS.sub("", letters).translate(_STROKED)


def _signs(table: str) -> dict[str, str]:
    words = table.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_LETTERS = {name: chr(code) for code, name in enumerate(_GREEK, ord("α"))}
_LETTERS |= {name.title(): letter.upper() for name, letter in _LETTERS.items()}
# Each of these follows `\text`.
_TEXT_SIGNS = _LETTERS | _signs(r"""
    endash – emdash — hyphen - minus − twelveudash — threequartersemdash — underscore _ bar |
    brokenbar ¦ bardbl ‖ slash / fractionsolidus ⁄ backslash \ braceleft { braceright } less <
    greater > langle ⟨ rangle ⟩ asciitilde ~ tildelow ~ asciicircum ^ asciigrave ` asciiacute ´
    asciimacron ¯ asciidieresis ¨ asteriskcentered * quoteleft ‘ quoteright ’ quotesingle '
    quotedblleft “ quotedblright ” quotedbl " quotestraightdblbase „ ellipsis … bullet •
    openbullet ◦ periodcentered · dagger † daggerdbl ‡ section § paragraph ¶ pilcrow ¶ numero №
    exclamdown ¡ questiondown ¿ interrobang ‽ ordfeminine ª ordmasculine º copyright © copyleft 🄯
    registered ® trademark ™ servicemark ℠ degree ° celsius ℃ ohm Ω micro µ pm ± times × div ÷
    lnot ¬ surd √ perthousand ‰ pertenthousand ‱ percent % ampersand & numbersign # onehalf ½
    onequarter ¼ threequarters ¾ onesuperior ¹ twosuperior ² threesuperior ³ leftarrow ←
    rightarrow → uparrow ↑ downarrow ↓ dollar $ sterling £ euro € yen ¥ cent ¢ currency ¤ florin ƒ
    won ₩ naira ₦ peso ₱ lira ₤ baht ฿ dong ₫ born ∗ died † married ⚭ musicalnote ♪ checkmark ✓
    visiblespace ␣ prime ′ approx ≈ leq ≤ geq ≥ schwa ə thorn þ
""")  # fmt: skip
_TEXT_SIGNS |= {"compwordmark": "", "nonbreakingspace": "\xa0"}
# A path such as `C:\data\alpha` holds these names too, so they count in BibTeX only.
_BIBTEX_SIGNS = _LETTERS | _signs("""
    endash – emdash — hyphen - nbhyphen ‑ slash / dots … ldots … cdots ⋯ cdot · times × pm ± mp ∓
    sim ∼ approx ≈ leq ≤ le ≤ geq ≥ ge ≥ neq ≠ infty ∞ to → rightarrow → leftarrow ← prime ′
    degree ° celsius ℃ micro µ permil ‰ euro € pounds £ copyright © dag † ddag ‡ varepsilon ε
    varphi φ vartheta ϑ glqq „ grqq “ glq ‚ grq ‘ flqq « frqq » flq ‹ frq › guillemotleft «
    guillemotright » guillemetleft « guillemetright » guilsinglleft ‹ guilsinglright › lq ‘ rq ’
    quotedblbase „ quotesinglbase ‚ dq " dh ð DH Ð dj đ DJ Đ th þ TH Þ ng ŋ NG Ŋ adddot . addcomma ,
    addcolon : addsemicolon ; addperiod . BibTeX BibTeX XeTeX XeTeX LuaTeX LuaTeX LaTeXe LaTeX2ε
""")  # fmt: skip
_BIBTEX_SIGNS |= {f"text{name}": sign for name, sign in _TEXT_SIGNS.items()}
_BIBTEX_SIGNS |= dict.fromkeys(
    "; : > space addspace quad qquad enspace thinspace par newline linebreak break".split(), " "
)
_BIBTEX_SIGNS |= dict.fromkeys(
    "- ! @ relax protect unskip allowbreak nobreak ignorespaces xspace isdot sc rm sf upshape "
    "normalfont tiny scriptsize footnotesize small normalsize large Large".split(),
    "",
)
# The astronomers' database ADS writes journals as commands.
_BIBTEX_SIGNS |= {
    "aap": "Astronomy and Astrophysics",
    "aj": "The Astronomical Journal",
    "apj": "The Astrophysical Journal",
    "apjl": "The Astrophysical Journal Letters",
    "apjs": "The Astrophysical Journal Supplement Series",
    "araa": "Annual Review of Astronomy and Astrophysics",
    "mnras": "Monthly Notices of the Royal Astronomical Society",
    "nat": "Nature",
    "pasp": "Publications of the Astronomical Society of the Pacific",
    "prd": "Physical Review D",
    "prl": "Physical Review Letters",
}
_ESCAPED = {sign: f"\\{sign}" for sign in "{}_%&#$"}
_ESCAPED |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPED |= {"`": r"\textasciigrave{}"}
_ACCENTS = _signs(
    "` \u0300 ' \u0301 ^ \u0302 ~ \u0303 = \u0304 u \u0306 . \u0307 \" \u0308 r \u030a H \u030b "
    "v \u030c c \u0327 k \u0328"
)

_BIBTEX_TOKEN = regex(
    r"(?P<kept>\$(?!\d[^$\\]* \$\d)(?:[^$\\]|\\.)+\$|\\\(.*?\\\)"  # but not "$5 and $6"
    r"|\\ensuremath\{[^{}]*\}|\\(?:url|href|path)\{[^{}]*\})"
    r"|(?P<unprinted>\\(?:noopsort|noop|SortNoop|hspace|vspace|textcolor|color)\*?\{[^{}]*\})"
    r"|\\(?P<name>[A-Za-z]+)(?P<end>\{\}|\s*)|\\(?P<sign>.)|(?P<bare>[%$#])",
    re.DOTALL,
)
# A sign alone in a formula, or one that a reference manager has escaped a second time.
_SIGN_NAME = rf"(text(?:{'|'.join(_TEXT_SIGNS)}))\b"
_WRAPPED_SIGN = regex(rf"\$\\{_SIGN_NAME}\$|\{{\\textbackslash\}}{_SIGN_NAME}")
_TEXT_COMMAND = regex(r"(\{)?\\text([A-Za-z]+)(\{\}| ?)(?(1)\})")
_ESCAPE = regex(r"(\{)?\\([_&%#$])(?(1)\})")
_LINK_ESCAPE = regex(r"\$\\sim\$|(\{)?\\~(?:\{\})?(?(1)\})|(\{)?\\-(?(2)\})")
_ACCENT = regex(r"""(\{)?\\([`'^~=."]|[uvHckr](?=[{ ])) ?(\{)?\\?([A-Za-z])(?(3)\})(?(1)\})""")
_STYLE = regex(r"\\(emph|text(?:it|bf|sc|rm|tt|su(?:per|b)script)|url)\{([^{}]*)\}")
_TAGS = _signs("emph i textit i textbf b textsc sc textsuperscript sup textsubscript sub")


def for_pandoc(value: str) -> str:
    """Replace the commands of a BibTeX value that pandoc would drop or leave raw."""

    def replace(token: re.Match[str]) -> str:
        if token["unprinted"]:
            return ""
        if token["bare"]:
            # Pandoc would drop the field, or the rest of its line. Outside braces, # joins texts.
            before = value[: token.start()]
            return "\\" * (before.count("{") > before.count("}")) + token[0]
        sign = _BIBTEX_SIGNS.get(token["name"] or token["sign"])
        if sign is None:
            return token[0]
        # The empty group keeps a letter from lengthening the name of a command before it.
        before = value[max(token.start() - 30, 0) : token.start()]
        gap = "{}" * bool(re.search(r"\\[A-Za-z]+\Z", before))
        return gap + _ESCAPED.get(sign, sign) + _space_after(token, token["end"] or "", sign)

    value = _WRAPPED_SIGN.sub(lambda m: f"{{\\{m[1] or m[2]}}}", value)
    return _BIBTEX_TOKEN.sub(replace, value)


def without_tex(text: str) -> str:
    """Replace the TeX that converters leave in text. What could be a path or code is kept."""
    if "\\" not in text:
        return text

    def as_sign(command: re.Match[str]) -> str:
        sign = _TEXT_SIGNS.get(command[2])
        return command[0] if sign is None else sign + _space_after(command, command[3], sign)

    def as_markup(command: re.Match[str]) -> str:
        tag = _TAGS.get(command[1])
        return f"<{tag}>{command[2]}</{tag}>" if tag else command[2]

    text = _ESCAPE.sub(r"\2", _TEXT_COMMAND.sub(as_sign, with_accents(text)))
    return _STYLE.sub(as_markup, text)


def link_without_tex(link: str) -> str:
    """Undo the escapes in a URL, a DOI or another identifier."""
    if "\\" not in link:
        return link
    return without_tex(_LINK_ESCAPE.sub(lambda escape: "" if "-" in escape[0] else "~", link))


def with_accents(text: str) -> str:
    """Replace `{\\"u}` and `\\"{u}`. Without braces, the backslash may be markdown's."""

    def as_letter(accent: re.Match[str]) -> str:
        letter = unicodedata.normalize("NFC", accent[4] + _ACCENTS[accent[2]])
        return letter if accent[1] or accent[3] else accent[0]

    return _ACCENT.sub(as_letter, text).replace(r"{\ss}", "ß")


def _space_after(command: re.Match[str], end: str, sign: str) -> str:
    """Return the space that TeX would swallow, if the sign is set off by a space before it."""
    is_set_off = command.string[: command.start()][-1:].isspace() and sign in ("–", "—", "|", "/")
    return " " * (is_set_off and end.isspace())
