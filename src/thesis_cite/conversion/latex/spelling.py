"""Spells math that TeX takes, and pandoc does not, in a way that both take."""

import re

from thesis_cite.conversion.latex.macros import read_definitions
from thesis_cite.conversion.latex.tokens import Group, Token, Tokens, nesting, tex_of
from thesis_cite.conversion.latex.vocabulary import LAYOUT
from thesis_cite.core.regex import regex

_SPELLINGS = r"""
\def\mathds{\mathbb} \def\mathbbm{\mathbb} \def\Bbb{\mathbb} \def\bm{\boldsymbol}
\def\hdots{\ldots} \def\dotsc{\ldots} \def\dotso{\ldots} \def\textnormal{\text} \def\textup{\text}
\def\textsc{\text} \def\emph{\textit} \def\hbox{\text} \def\textsl{\textit} \def\mathnormal{}
\def\nicefrac#1#2{{#1}/{#2}} \def\sfrac#1#2{{#1}/{#2}} \def\cfrac{\dfrac} \def\slash{/}
\def\mathclap{} \def\mathllap{} \def\mathrlap{} \def\clap{\text} \def\lefteqn{} \def\shoveleft{}
\def\shoveright{} \def\vcenter{} \def\mathlarger{} \def\mathsmaller{} \def\ensuremath{}
\newcommand\smash[1][]{} \newcommand\MoveEqLeft[1][]{} \def\hfill{\quad} \def\xspace{}
\def\hphantom{\phantom} \def\cancelto#1#2{\overset{#1}{\cancel{#2}}} \def\fbox#1{\boxed{\text{#1}}}
\def\textendash{-} \def\thinspace{\,} \def\medspace{\:} \def\thickspace{\;} \def\negthinspace{\!}
\def\negmedspace{\!} \def\negthickspace{\!} \def\enskip{\ } \def\>{\:} \def\mathstrut{}
\def\nolimits{} \def\displaylimits{} \def\newline{} \def\textsuperscript#1{{}^{\text{#1}}}
\def\textsubscript#1{{}_{\text{#1}}} \def\degree{{}^\circ} \def\multicolumn#1#2{}
\def\prescript#1#2{{}^{#1}_{#2}} \def\mathchoice#1#2#3#4{#2}
\newcommand\raisebox[1]{\text} \newcommand\scalebox[1]{\text} \newcommand\resizebox[2]{\text}
\newcommand\makebox[1][]{\text} \def\hdashline{} \def\hidewidth{} \def\cr{\\}
\def\idotsint{\int\cdots\int} \def\detokenize{} \def\bordermatrix#1{\begin{matrix}#1\end{matrix}}
\def\textbackslash{\backslash} \def\intertext#1{\text{#1}\\} \def\colorbox#1{\text}
"""
_SWITCHES = {"bf": "mathbf", "rm": "mathrm", "it": "mathit", "cal": "mathcal", "sf": "mathsf"}
_SWITCHES |= {"tt": "mathtt", "boldmath": "boldsymbol"}
_IN_TEXT = {"bf": "textbf", "bfseries": "textbf", "it": "textit", "em": "textit"}
_ENVIRONMENTS = {"dcases": "cases", "multlined": "gathered", "alignedat": "aligned"}
_ENVIRONMENTS |= {"subarray": "array", "psmallmatrix": "pmatrix", "bsmallmatrix": "bmatrix"}
_INFIXES = {"\\over": "\\frac", "\\atop": "\\genfrac{}{}{0pt}{}"}
_ACCENT = regex(r"(?:wide)?(?:hat|tilde)|bar|vec|d*dot|check|breve|(?:over|under)line")
_SIZE = regex(r"left|right|[bB]igg?[lr]?")
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
# These have a meaning in a formula, which pandoc knows.
_OF_MATH = regex(r"text(?:rm|sf|color)?|mbox|color|phantom|hline|!")
_LENGTH = regex(r"\\(?:hspace|hskip|kern|mkern|mskip|mspace)")
_MACROS = read_definitions(_SPELLINGS)


def respelled(formula: Group, own: frozenset[str] = frozenset()) -> Group:
    """`own` names the macros that the thesis defines itself."""
    tokens, result = Tokens(_without_infixes(formula)), []
    for token in tokens:
        name = token.name
        if token.text in own or not name:
            result.append(token)
        elif token.opens or token.closes:
            result += _edge(token, tokens)
        elif macro := _MACROS.get(token.text):
            new = macro.apply(macro.read_arguments(tokens, token), token)
            tokens.push([*new[:-1], *(last._replace(gap=token.gap) for last in new[-1:])])
        elif name in _SWITCHES:
            rest = respelled(_rest_of_group(tokens), own)
            result += [*token.made(f"\\{_SWITCHES[name]}"), *_braced(token, rest)]
        elif re.fullmatch(r"text(?:rm|sf|it|bf|tt)?|mbox", name):
            result += _text(token, tokens.argument(), own)
        elif _ACCENT.fullmatch(name):
            result.append(token)
            _brace_command(tokens, own)
        elif _SIZE.fullmatch(name) and (sign := tokens.take("<", ">")):
            result += [token, *token.made("\\langle " if sign.text == "<" else "\\rangle ")]
        elif _LENGTH.fullmatch(token.text):
            result += token.made(_space(name, tokens))
        elif name in LAYOUT and not _OF_MATH.fullmatch(name):
            tokens.skip(LAYOUT[name])
        else:
            result.append(token)
    return result


def _braced(at: Token, tokens: Group) -> Group:
    return [*at.made("{"), *tokens, *at.made("}")]


def _without_infixes(formula: Group) -> Group:
    """Write `{a \\over b}` as a fraction."""
    if not any(token.text in _INFIXES for token in formula):
        return formula
    tokens, result = Tokens(formula), list[Token]()
    for token in tokens:
        if token.text in _INFIXES:
            above, below = _braced(token, result), _braced(token, _without_infixes(list(tokens)))
            return [*token.made(_INFIXES[token.text]), *above, *below]
        group = tokens.until("}") if token.text == "{" else None
        result += [token] if group is None else _braced(token, _without_infixes(group))
    return result


def _edge(token: Token, tokens: Tokens) -> Group:
    """Return the start or the end of an environment, without the options that pandoc lacks."""
    name = token.name.rstrip("*")
    ours = _ENVIRONMENTS.get(name, name)
    result = token.made(token.text.replace(f"{{{token.name}}}", f"{{{ours}}}"))
    if name.endswith("rcases"):
        return token.made("\\left.\\begin{aligned}" if token.opens else "\\end{aligned}\\right\\}")
    if token.opens and (following := tokens.peek()) and following.text == "[":
        option = tokens.optional() or []
        has_options = token.name.endswith(("*", "ed", "array", "edat"))
        if not (has_options or ((following := tokens.peek()) and following.text == "\n")):
            tokens.push([*token.made("["), *option, *token.made("]")])  # it is the first cell
    if token.opens and name == "alignedat":
        tokens.skip("m")
    elif token.opens and ours == "array":
        columns = re.sub(r"[@!<>]" + _GROUP, "", tex_of(tokens.argument()))
        result += token.made("{" + re.sub(r"[pmb]" + _GROUP, "l", columns).replace(":", "|") + "}")
    return result


def _brace_command(tokens: Tokens, own: frozenset[str]) -> None:
    """Put braces around a command under an accent, as in `\\hat\\mathbf{x}`."""
    if (command := tokens.peek()) and re.fullmatch(
        r"math\w+|boldsymbol|bm|operatorname", command.name
    ):
        tokens.next()
        tokens.push(_braced(command, [command, *_braced(command, tokens.argument())]))
    elif command and command.text in own:
        tokens.next()
        has_argument = (following := tokens.peek()) and following.text == "{"
        tokens.push([command] if has_argument else _braced(command, [command._replace(gap="")]))


def _space(name: str, tokens: Tokens) -> str:
    """Return a space of about that width. One that leads back is left out."""
    if "space" in name:
        tokens.skip("*")
        length = tex_of(tokens.argument())
    else:
        length = following.text if (following := tokens.peek()) else ""
        tokens.skip("d")
    return "" if length.startswith("-") else "\\quad " if re.search("cm|em|in", length) else "\\,"


def _rest_of_group(tokens: Tokens) -> Group:
    rest: Group = []
    depth = 0
    for token in tokens:
        depth += nesting(token) + (token.text == "\\left") - (token.text == "\\right")
        if depth < 0 or (not depth and token.text in ("&", "\\\\")):
            tokens.push([token])
            break
        rest.append(token)
    return rest


def _text(command: Token, words: Group, own: frozenset[str]) -> Group:
    """Write text as runs without inner commands, with the formulas in it between them."""
    result: Group = []
    run: Group = []
    tokens, style = Tokens(words), command.text

    def close() -> None:
        result.extend([*command.made(f"{style}{{"), *run, *command.made("}")] if run else [])
        run.clear()

    for token in tokens:
        name = token.name
        inner = tokens.until("$", "\\)") if token.text in ("$", "\\(") else None
        if inner is not None:
            close()
            result += respelled(inner, own)
        elif name in _IN_TEXT:
            close()
            style = f"\\{_IN_TEXT[name]}"
        elif name in LAYOUT:
            tokens.skip(LAYOUT[name])
        elif name.endswith("ref") or name in tuple("'`^\"~=.cvuH"):
            run += [token, *_braced(token, tokens.argument())]
        elif name.isalpha():
            close()
            call = [token]
            while (following := tokens.peek()) and following.text == "{" and (g := tokens.group()):
                call += _braced(token, g)
            result += respelled(call, own)
        elif token.text not in ("{", "}"):
            run += token.made(" ") if token.text in ("\\\\", "\\ ", "\\,", "\\;", "\n") else [token]
    close()
    is_single = sum(token.text == "{" for token in result) == 1 and result[-1].text == "}"
    return result if is_single else _braced(command, result)
