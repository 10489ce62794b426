"""TeX commands in the fields of an entry, as the signs that they stand for."""

import re
import unicodedata

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
).split()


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

_BIBTEX_TOKEN = re.compile(
    r"(?P<kept>\$(?!\d[^$\\]* \$\d)(?:[^$\\]|\\.)+\$|\\\(.*?\\\)"  # but not "$5 and $6"
    r"|\\ensuremath\{[^{}]*\}|\\(?:url|href|path)\{[^{}]*\})"
    r"|(?P<unprinted>\\(?:noopsort|noop|SortNoop|hspace|vspace|textcolor|color)\*?\{[^{}]*\})"
    r"|\\(?P<name>[A-Za-z]+)(?P<end>\{\}|\s*)|\\(?P<sign>.)|(?P<bare>[%$#])",
    re.DOTALL,
)
# A sign alone in a formula, or one that a reference manager has escaped a second time.
_SIGN_NAME = rf"(text(?:{'|'.join(_TEXT_SIGNS)}))\b"
_WRAPPED_SIGN = re.compile(rf"\$\\{_SIGN_NAME}\$|\{{\\textbackslash\}}{_SIGN_NAME}")
_TEXT_COMMAND = re.compile(r"(\{)?\\text([A-Za-z]+)(\{\}| ?)(?(1)\})")
_ESCAPE = re.compile(r"(\{)?\\([_&%#$])(?(1)\})")
_LINK_ESCAPE = re.compile(r"\$\\sim\$|(\{)?\\~(?:\{\})?(?(1)\})|(\{)?\\-(?(2)\})")
_ACCENT = re.compile(r"""(\{)?\\([`'^~=."]|[uvHckr](?=[{ ])) ?(\{)?\\?([A-Za-z])(?(3)\})(?(1)\})""")
_STYLE = re.compile(r"\\(emph|text(?:it|bf|sc|rm|tt|su(?:per|b)script)|url)\{([^{}]*)\}")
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
        gap = "{}" * bool(
            re.search(r"\\[A-Za-z]+\Z", value[max(token.start() - 30, 0) : token.start()])
        )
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
