"""Tells TeX how to draw each character beyond Latin, so that none is dropped in silence."""

import re
import unicodedata

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element, rewrite
from thesis_cite.writers.latex.inlines import tex


def _pairs(text: str, form: str) -> dict[str, str]:
    return {pair[0]: form.format(pair[1:]) for pair in text.split()}


_MATH = _pairs(
    r"""
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu
    ν\nu ξ\xi οo π\pi ρ\rho ς\varsigma σ\sigma τ\tau υ\upsilon φ\varphi χ\chi ψ\psi ω\omega
    ϵ\epsilon ϑ\vartheta ϕ\phi ϖ\varpi ϱ\varrho ϰ\varkappa Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi
    Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega ∆\Delta ℓ\ell ℏ\hbar ℵ\aleph ℘\wp ℜ\Re ℑ\Im
    ≤\leq ≥\geq ⩽\leqslant ⩾\geqslant ≦\leqq ≧\geqq ≠\neq ≈\approx ≡\equiv ≢\not\equiv ∼\sim
    ≃\simeq ≅\cong ≪\ll ≫\gg ≲\lesssim ≳\gtrsim ≺\prec ≻\succ ∝\propto ≜\triangleq ≔:= ≮\nless
    ≯\ngtr ≰\nleq ≱\ngeq ≙\mathrel{\widehat{=}} −- ±\pm ∓\mp ×\times ÷\div ⋅\cdot ∙\bullet ∘\circ
    ∗\ast ⋆\star ∕/ ⁄/ ∖\setminus √\surd ∞\infty ∂\partial ∇\nabla ∑\sum ∏\prod ∫\int ∬\iint
    ∮\oint ∈\in ∉\notin ∋\ni ⊂\subset ⊃\supset ⊆\subseteq ⊇\supseteq ⊊\subsetneq ∪\cup ∩\cap
    ∅\emptyset ⌀\varnothing ∀\forall ∃\exists ∄\nexists ¬\neg ∧\wedge ∨\vee ⊕\oplus ⊖\ominus
    ⊗\otimes ⊙\odot ⊥\perp ⊤\top ⊢\vdash ⊨\models ∥\parallel ‖\| ∣\mid ∠\angle ∴\therefore
    ∵\because ∶: ′{}' ″{}'' ‴{}''' ⟨\langle ⟩\rangle ⌈\lceil ⌉\rceil ⌊\lfloor ⌋\rfloor ⋯\cdots
    ⋮\vdots ⋱\ddots →\rightarrow ←\leftarrow ↑\uparrow ↓\downarrow ↔\leftrightarrow
    ↕\updownarrow ⇒\Rightarrow ⇐\Leftarrow ⇑\Uparrow ⇓\Downarrow ⇔\Leftrightarrow ↦\mapsto
    ↗\nearrow ↘\searrow ↙\swarrow ↖\nwarrow ⟶\longrightarrow ⟵\longleftarrow ⟹\Longrightarrow
    ⟸\Longleftarrow ⟷\longleftrightarrow ⟺\Longleftrightarrow ⇌\rightleftharpoons
    ⇄\rightleftarrows ↩\hookleftarrow ↪\hookrightarrow ⇝\rightsquigarrow ⬆\uparrow ⬇\downarrow
    ⬅\leftarrow □\square ☐\square ☒\boxtimes ▪\blacksquare ∎\blacksquare △\triangle
    ▽\triangledown ▶\blacktriangleright ►\blacktriangleright ▸\blacktriangleright
    ◀\blacktriangleleft ◄\blacktriangleleft ◊\lozenge ◇\lozenge ○\bigcirc ◦\circ ♭\flat ♮\natural
    ♯\sharp
    """,
    "\\ensuremath{{{}}}",
)
_MATH |= _pairs("ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX", "\\ensuremath{{\\mathrm{{{}}}}}")
_TEXT = _pairs(
    "✓51 ✔52 ✅52 ✕53 ✖54 ❌54 ✗55 ✘56 ★72 ⭐72 ☆73 ●108 ■110 ▲115 ▼116 ◆117 ♣168 ♦169 ♥170 ❤170 "
    "♠171 ☎37 ✉41 ✂34 ☞43 ➔212 ➜220 ➡225 ➢226 ➤228",
    "\\ding{{{}}}",
)
_TEXT |= {chr(0x2460 + n): f"\\ding{{{172 + n}}}" for n in range(10)}
_TEXT |= _pairs(
    r"""
    ‐- ‑\mbox{-} ‒\textendash ―\textemdash ─\textemdash ━\textemdash │\textbar ├\textbar ┼+ ┌+ ┐+
    └+ ┘+ ┬+ ┴+ ┤\textbar ʼ\textquoteright ʻ\textquoteleft ʿ\textquoteleft ʾ\textquoteright
    ‛\textquoteleft ‟\textquotedblleft ‣\textbullet ⁃- ℃\textcelsius №\textnumero
    ☑\rlap{\ensuremath{\square}}\ding{51} ə\rotatebox[origin=c]{180}{e}
    ħ\rlap{\raisebox{0.4ex}{-}}h
    """,
    "{{{}}}",
)
_SPACES = {
    **dict.fromkeys("\u2000\u2002", "\\enskip"),
    **dict.fromkeys("\u2001\u2003\u3000", "\\quad"),
    **dict.fromkeys("\u2004\u2005\u2008\u205f\u2028\u2029", "\\ "),
    **dict.fromkeys("\u2006\u2009\u200a", "\\hspace{0.167em}"),
    "\u2007": "\\enspace",
    "\u202f": "\\,",
    "\u200b": "\\hspace{0pt}",
    "\u2060": "\\nobreak",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\u0331",
        "`'^~=u.\"rHvdckb",
        strict=True,
    )
) | {"\u0326": "textcommabelow"}
_MATH_ACCENTS = {"\u0301": "acute", "\u0300": "grave", "\u0308": "ddot", "\u0342": "tilde"}
_FORMS = {"<sub>": "\\textsubscript{{{}}}", "<super>": "\\textsuperscript{{{}}}"}
_ALPHABETS = {"DOUBLE-STRUCK CAPITAL": "mathbb", "SCRIPT CAPITAL": "mathcal", "BOLD": "mathbf"}
_LATIN_EXTRAS = frozenset("–—‘’‚“”„…•€‹›†‡‰™")
_IN_LATEX = frozenset("₡₤₦₩₫₱฿ƒˆˇ˘˙˛˜˝‱※‽℗℞℠℧℮␢␣◯♪")
_CONTROLS = regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def is_latin(char: str) -> bool:
    """Tell whether every engine prints a character from an ordinary text font."""
    return (char < "\u0180" and char not in "ĦħŦŧĸŉĿŀſ") or char in _LATIN_EXTRAS


def is_invisible(char: str) -> bool:
    is_selector = "\ufe00" <= char <= "\ufe0f"
    return is_selector or unicodedata.category(char) in ("Cf", "Zs", "Zl", "Zp")


def in_math(char: str) -> str:
    """Spell a character for a formula, whose fonts lack even ä and °."""
    return _MATH.get(char) or f"{{\\text{{{char}}}}}"


def spell(char: str) -> str | None:
    if known := _MATH.get(char) or _TEXT.get(char) or _SPACES.get(char):
        return known
    if is_invisible(char):
        return "\\relax"
    form, *codes = unicodedata.decomposition(char).split() or [""]
    if not codes:
        return None
    if not form.startswith("<"):
        return _accented(chr(int(form, 16)), chr(int(codes[0], 16)))
    parts = [_part(chr(int(code, 16))) for code in codes]
    if None in parts:
        return None
    text = "".join(filter(None, parts))
    if form == "<font>" and text.isalnum():
        name = unicodedata.name(char)
        alphabet = next((a for words, a in _ALPHABETS.items() if words in name), "mathit")
        return f"\\ensuremath{{\\{alphabet}{{{text}}}}}"
    return _FORMS.get(form, "{}").format(text)


def _part(char: str) -> str | None:
    if char in "#$%&\\^_{}~":
        return f"\\symbol{{{ord(char)}}}"
    return char if is_latin(char) else spell(char)


def _accented(base: str, accent: str) -> str | None:
    if base in _MATH and accent in _MATH_ACCENTS:
        return f"\\ensuremath{{\\{_MATH_ACCENTS[accent]}{{{_MATH[base]}}}}}"
    letter = None if base in _MATH else _part(base)
    return f"\\{_ACCENTS[accent]}{{{letter}}}" if letter and accent in _ACCENTS else None


def normalise(text: str) -> str:
    """Compose accents and remove control codes, since TeX takes neither."""
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text))


def beyond_pdflatex(text: str) -> list[str]:
    return [char for char in _beyond_latin(text) if not (spell(char) or char in _IN_LATEX)]


def declarations(text: str) -> str:
    return "".join(map(_declaration, _beyond_latin(text)))


def spell_out(root: Element) -> None:
    """Turn characters into commands, in text that a template reads before the declarations."""

    def split(word: pf.Str) -> list[Element]:
        pieces = re.split(r"([^\x00-\x7f])", normalise(word.text))
        return [
            tex(f"\\thesischar{{{ord(piece):04X}}}")
            if len(piece) == 1 and not is_latin(piece) and spell(piece)
            else pf.Str(piece)
            for piece in pieces
        ]

    rewrite(root, pf.Str, split)


def _beyond_latin(text: str) -> list[str]:
    return sorted(char for char in set(text) if not is_latin(char))


def _declaration(char: str) -> str:
    category, spelled = unicodedata.category(char), spell(char)
    is_wide = unicodedata.east_asian_width(char) in "WF" and category[0] == "L"
    kind = "wide" if is_wide else "letter" if category in ("Ll", "Lu", "Lo") else "symbol"
    copied = char.encode("utf-16-be").hex().upper() if spelled and not is_invisible(char) else ""
    line = f"\\thesisdeclare{{{char}}}{{{ord(char):04X}}}{{{kind}}}{{{copied}}}{{{spelled or ''}}}"
    # Borrowed one by one from another font, such letters would be unjoined or in the wrong order.
    is_shaped = category[0] == "M" or "\u0590" <= char < "\u10a0" or "\u1780" <= char < "\u18b0"
    return f"\\ifPDFTeX{line}\\fi\n" if is_shaped and not spelled else f"{line}\n"
