"""The definitions of the macros that formulas keep, and a trial of each formula with them."""

import re
from collections.abc import Mapping, Sequence

from thesis_cite.conversion.latex.macros import Macro
from thesis_cite.conversion.latex.paragraphs import LIMITS
from thesis_cite.conversion.latex.reader import Reader
from thesis_cite.conversion.latex.spelling import respelled
from thesis_cite.conversion.latex.tokens import Tokens, lex, tex_of
from thesis_cite.conversion.latex.vocabulary import QUANTITIES
from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.writers.math import make_readable

_COMMAND = regex(r"\\[A-Za-z][A-Za-z@]*|\\.")
_ARGUMENT = r"(?:\[[^\]]*\]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})"
# A build takes these out before pandoc sees the formula.
_OURS = regex(
    rf"\\(?:{'|'.join(QUANTITIES)}){_ARGUMENT}+|\\(?:tag\*?|\w*ref){_ARGUMENT}|\\no(?:number|tag)\b"
)
_COLOUR = r"\\(?:text)?color\s*(?:\[\w*\])?\{[^{}]*\}"
# These mean nothing by themselves.
_GRAMMAR = regex(
    r"\\(?:\W|begin|end|(?:text)?color|left|right|middle|[bB]igg?[lrm]?|limits|choose|hline|not"
    r"|genfrac)"
)
_USES = ("%s{1}{1}{1}", "%s{1em}")


def write_definitions(kept: Mapping[str, Macro]) -> list[str]:
    """Return a line for each macro. `\\def` does not mind whether LaTeX has the name already."""
    lines = []
    for name, macro in sorted(kept.items(), key=lambda item: item[0].lower()):
        body = " ".join(tex_of(respelled(macro.body, frozenset(kept))).split())
        body += " " * body.endswith("\\")
        count = len(macro.parameters)
        if count and macro.parameters[0].kind == "o":
            default = tex_of(macro.parameters[0].tokens)
            lines.append(f"\\newcommand{{{name}}}[{count}][{default}]{{{body}}}")
        elif macro.is_new:
            lines.append(f"\\newcommand{{{name}}}{f'[{count}]' * bool(count)}{{{body}}}")
        else:
            lines.append(f"\\def{name}{''.join(f'#{n + 1}' for n in range(count))}{{{body}}}")
    return lines


def without_macros(tex: str, kept: Mapping[str, Macro]) -> str:
    tokens, result = Tokens(list(lex(TextFile.of(tex, ""), ()))), []
    for token in tokens:
        if macro := kept.get(token.text):
            tokens.push(macro.apply(macro.read_arguments(tokens, token), token))
        else:
            result.append(token)
    return tex_of(respelled(result)).strip()


def define_unknown(reader: Reader, kept: Mapping[str, Macro], pandoc: Pandoc) -> list[str]:
    """Return a definition for each command of math that pandoc lacks. It prints its name."""
    uses = [(" ".join(formula.rows()), formula.token) for formula in reader.facts.formulas]
    bodies = (macro.body for macro in kept.values() if macro.body)
    uses += [(tex_of(respelled(body, frozenset(kept))), body[0]) for body in bodies]
    found = [(name, at) for tex, at in uses for name in _COMMAND.findall(_OURS.sub("", tex))]
    names = sorted({name for name, _ in found if not _GRAMMAR.fullmatch(name)} - kept.keys())
    read = _readable([form % name for name in names for form in _USES], (), pandoc)
    unknown = [name for name in names if not any(form % name in read for form in _USES)]
    for name, token in found:
        if name in unknown:
            message = f"{name} is not known in a formula, and prints its name"
            hint = "Correct its definition under header-includes in thesis.yaml."
            reader.faults.add(token, message, hint)
    return [
        f"\\def{name}{{\\operatorname{{{name[1:]}}}}}" for name in unknown if name[1:].isalpha()
    ]


def try_formulas(reader: Reader, definitions: Sequence[str], pandoc: Pandoc) -> None:
    """Mark and report each formula that a build could not typeset."""
    formulas = reader.facts.formulas
    bare = [_OURS.sub("{}", "\\\\".join(formula.rows())) for formula in formulas]
    texts = [make_readable(" ".join(tex.split()), lambda _, body: body) for tex in bare]
    macros = [_OURS.sub("{}", re.sub(_COLOUR, "", line)) for line in definitions]
    read = _readable(list(dict.fromkeys(texts)), macros, pandoc)
    for formula, text in zip(formulas, texts, strict=True):
        if text and text not in read:
            formula.is_readable = False
            hint = "Simplify it, and put it between dollar signs again."
            reader.faults.add(formula.token, "a formula cannot be typeset, and is now code", hint)


def _readable(formulas: Sequence[str], definitions: Sequence[str], pandoc: Pandoc) -> set[str]:
    """Return the formulas that pandoc can convert."""
    text = "\n\n".join([*definitions, *(f"\\section*{{x}} \\[{tex} \\]" for tex in formulas)])
    options = ("-f", "latex-auto_identifiers", "-t", "html", "--mathml", "--quiet")
    try:
        written = pandoc.run([*LIMITS, *options], text).text.split("<h1")[1:]
    except (ToolError, InputError):
        written = []
    if len(written) == len(formulas):
        return {tex for tex, html in zip(formulas, written, strict=True) if "<math" in html}
    if not (half := len(formulas) // 2) or not _readable(["x"], definitions, pandoc):
        return set(formulas) if half else set()
    first, second = formulas[:half], formulas[half:]
    return _readable(first, definitions, pandoc) | _readable(second, definitions, pandoc)
