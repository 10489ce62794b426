"""Gives the tokens of a whole thesis: its files joined, its conditions and macros followed."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from thesis_cite.conversion.latex.conditions import Conditions
from thesis_cite.conversion.latex.folder import Faults, Folder
from thesis_cite.conversion.latex.includes import Includes
from thesis_cite.conversion.latex.list_settings import inherited_options, read_setlist
from thesis_cite.conversion.latex.macros import Macro, read_definition
from thesis_cite.conversion.latex.packages import package_macros, seems_to_cite
from thesis_cite.conversion.latex.tokens import (
    Group,
    Token,
    Tokens,
    name_of,
    nesting,
    tex_of,
)
from thesis_cite.conversion.latex.vocabulary import CODE, DISPLAYS, DRAWINGS, LAYOUT, TITLE_PAGE
from thesis_cite.core.diagnostics import over_limit, shorten, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import read_text, start_of

_DEEPEST, _MOST_TOKENS, _LONGEST = 60, 3_000_000, 100_000
_NEW_CODE = {"lstnewenvironment": "moomm", "DefineVerbatimEnvironment": "mmm"}
_NEW_CODE |= {"excludecomment": "m", "newtcblisting": "omoom"}
_MATH_ENDS = {"\\(": "\\)", "\\[": "\\]", "$": "$"}
_TEXT = regex(r"\\(?:text(?:rm|sf|it|bf|tt|sc|normal)?|mbox|emph|(?:short)?intertext)")
_REGISTER = regex(r"\w*(?:sep|margini*|penalty|indent|badness|skip|width|height|depth)")
_STRUCTURE = regex(
    r"\\(?:(?:begin|end)\{.*|part|chapter|(?:sub)*(?:section|paragraph)|caption|label|\w*ref|item"
    r"|\w*cite\w*|footnote\w*|maketitle|abstract|appendix|\w+matter|tableofcontents|listof\w+|title"
    r"|author|date|includegraphics|print\w+|\w*rule|\w+page|\w*size|small|[lL]arge|\\)"
)
# With any of these, a macro is more than an abbreviation inside a formula.
_NOT_IN_KEPT = regex(
    r"[$&]|\\(?:[][()\\]|if\w*|If\w+|label|tag|nonumber|notag|\w*ref|\w*cite\w*|footnote\w*|def|let"
    r"|gls\w*|ac[slfp]*|intertext|index|(?:begin|end)\{.*)"
)


@dataclass(frozen=True)
class Expanded:
    preamble: Group
    body: Group
    kept: dict[str, Macro]
    """The macros that formulas still use."""
    macros: dict[str, Macro]
    expand: Callable[[Group], Group]
    list_options: dict[Token, str]
    """What each numbered list inherits, by its `\\begin`."""


def expand(path: Path, folder: Folder, faults: Faults, known: Collection[str]) -> Expanded:
    """`known` are the commands and `\\begin`s whose meaning no class or package may change."""
    expander = _Expander(folder, faults, known)
    file = folder.read(path) or read_text(path)
    tokens = expander.run(expander.files.opened(file))
    start = next((i for i, t in enumerate(tokens) if t.text == "\\begin{document}"), None)
    if start is None:
        hint = "Name the thesis's main file, which has \\documentclass and \\begin{document}."
        raise unreadable(start_of(path), "this file has no \\begin{document}", hint)
    preamble, body = tokens[:start], tokens[start + 1 :]
    return Expanded(
        preamble, body, expander.kept, expander.macros, expander.expand, expander.list_options
    )


class _Expander:
    def __init__(self, folder: Folder, faults: Faults, known: Collection[str]) -> None:
        self.folder, self.faults, self.known = folder, faults, known
        self._ours = package_macros()
        self.macros = dict(self._ours)
        #: What a class does with the words of the title page, which we read as well.
        self._setters: dict[str, Macro] = {}
        self._title_page = ""
        self.kept: dict[str, Macro] = {}
        self.conditions = Conditions(self.macros, known, self._doubt)
        self._aliases = {"comment": ""}
        self._kept_from: dict[str, Macro] = {}
        self.files = Includes(folder, faults, self.run)
        #: For each open group of the text, the meanings that its end brings back.
        self._scopes: list[dict[str, Macro | None]] = []
        #: The token that ends the open formula, and the number of groups around that formula.
        self._math: tuple[str, int] | None = None
        self._opener: Token | None = None
        self._count = 0
        self._open_lists: list[Token] = []
        self.list_options: dict[Token, str] = {}

    def run(self, tokens: Tokens) -> Group:
        result: Group = []
        for token in tokens:
            self._count += 1
            if self._count > _MOST_TOKENS:
                hint = "Look for a macro here that uses itself, and simplify it."
                raise over_limit(token.place, "the text grows without end here", hint)
            if token.text == "\\end{document}":
                break
            for done in self._command(token, tokens) if token.text[:1] == "\\" else (token,):
                self._track(done, tokens, result)
                result.append(done)
        return result

    def _track(self, token: Token, tokens: Tokens, before: Group) -> None:
        """Note where groups and formulas start and end."""
        text = token.text
        if text.isalnum() or text == " ":
            return
        self.files.in_body |= text == "\\begin{document}"
        if nesting(token) < 0 and self._scopes:
            for name, macro in self._scopes.pop().items():
                self.macros.pop(name, None)
                self.macros.update({name: macro} if macro else {})
        depth = len(self._scopes)
        is_second = text == "$" and bool(before) and before[-1].text == "$"
        if self._math:
            end, outer = self._math
            is_end = text == end or (end == "$$" and is_second)
            if end == "$" and is_second and before[-1] is self._opener:
                self._math = "$$", outer
            elif text == "\n\n" or depth < outer or (depth == outer and is_end):
                self._math = None
        elif text in _MATH_ENDS:
            self._math, self._opener = (_MATH_ENDS[text], depth), token
        elif token.opens and token.name.rstrip("*") in DISPLAYS:
            self._math = f"\\end{{{token.name}}}", depth
        if nesting(token) > 0 and self.files.in_body and text != "\\begin{document}":
            self._scopes.append({})

    def _command(self, token: Token, tokens: Tokens) -> Group:
        """Carry out a command. Return the tokens that need no more of that."""
        name = token.text[1:]
        if name in ("begin", "end"):
            tokens.push([token._replace(text=f"\\{name}{{{self._name(tokens.argument())}}}")])
        elif (defined := read_definition(token, tokens)) is not None:
            self._define(defined, token)
        elif name == "DeclareCiteCommand":
            self._new_citation(token, tokens)
        elif name == "setlist":
            self._define(read_setlist(tokens, self.macros), token)
        elif name == "jobname":
            return token.made(self.folder.main.stem)
        elif name == "let":
            self._let(token, tokens)
        elif not token.is_final and (macro := self.macros.get(token.text)):
            return self._expand(macro, token, tokens)
        elif token.text in self._setters and not (token.is_final or self.files.in_body):
            return self._set(self._setters[token.text], token, tokens)
        elif token.text not in self.known and self._is_citation(token, tokens):
            return token.made("\\citep")
        elif name in ("url", "href", "nolinkurl") and (address := tokens.peek()) and address.code:
            tokens.next()
            return [token, address._replace(code=self._address(address.code))]
        elif token.opens or token.closes:
            return self._environment(token, tokens)
        elif (left := self.files.follow(token, tokens)) is not None:
            self._math = self._math if self.files.in_body else None  # a package may leave one open
            return left
        elif name in _NEW_CODE or name == "newminted":
            self._new_code(name, tokens)
        elif name in ("DeclareOption", "IfFileExists"):
            self._choose(token, tokens)
        elif name == "maketitle" and self._title_page:
            message = "the title page is now ours, without the fixed words of the original's"
            hint = f"If you need them, add them yourself: {shorten(self._title_page, 200)}"
            self.faults.add(token, message, hint)
        elif name == "tikz":
            options, drawn = tokens.optional(), tokens.group() or tokens.until(";") or []
            return self._drawing(
                token, "tikzpicture", [*token.made(f"[{tex_of(options)}]"), *drawn]
            )
        elif self._math and _TEXT.fullmatch(token.text):
            outer, self._math = self._math, None
            words, self._math = self.expand(tokens.argument()), outer
            return [token, *token.made("{"), *words, *token.made("}")]
        elif name == "ensuremath":
            inner = tokens.argument()
            tokens.push(inner if self._math else [*token.made("\\("), *inner, *token.made("\\)")])
        elif not self.conditions.follow(token, tokens, in_math=bool(self._math)):
            if not _REGISTER.fullmatch(name) or not tokens.take("="):
                return [token]
            tokens.skip("d")
        return []

    def expand(self, tokens: Group) -> Group:
        return self.run(Tokens(tokens))

    def _name(self, tokens: Group) -> str:
        return name_of(self.expand(tokens))

    def _doubt(self, token: Token) -> None:
        if self.files.in_body:
            message = f"only TeX can decide {token.text}, so the text has both of its branches"
            self.faults.add(token, message, "Delete the one that you do not want.")

    def _define(self, defined: dict[str, Macro], definer: Token) -> None:
        """Define a command, or both ends of an environment."""
        text, first = next(iter(defined.items()))
        is_known = text.replace("*}", "}") in self.known
        if is_known and not _replaces_ours(text, first, definer):
            if text[1:] in TITLE_PAGE and first.parameters:
                self._setters[text] = first
            self._title_page = first.words if text == "\\maketitle" else self._title_page
            return
        if definer.name.lower().startswith("provide") and (is_known or text in self.macros):
            return
        if definer.name in ("edef", "xdef"):  # it may build on its own old meaning
            old = self.macros.get(text, Macro([])).body[:_LONGEST]
            body = [new for t in first.body for new in (old if t.text == text else [t])]
            defined = {text: replace(first, body=body)}
        for name, macro in defined.items():
            if self._scopes and definer.name not in ("gdef", "xdef"):
                self._scopes[-1].setdefault(name, self.macros.get(name))
            self.macros[name] = macro

    def _let(self, token: Token, tokens: Tokens) -> None:
        name = name_of(tokens.argument())
        tokens.take("=")
        meant = tokens.argument()
        alias = Macro([each._replace(is_final=True) for each in meant], is_new=False)
        if name_of(meant) in ("\\relax", "\\undefined"):
            self.macros.pop(name, None)
        else:
            self._define({name: self.macros.get(name_of(meant), alias)}, token)

    def _expand(self, macro: Macro, token: Token, tokens: Tokens) -> Group:
        if token.depth > _DEEPEST:
            self.macros[token.text] = macro = replace(macro, is_readable=False)
        if not self.files.in_body and macro.parameters and _is_setter(macro, token):
            return self._set(macro, token, tokens)
        if not macro.can_follow(self.macros):
            return self._outline(macro, token, tokens) if self.files.in_body else [token]
        if self._math and self.files.in_body and self._keep(token.text, macro):
            return [token]
        result = macro.apply(macro.read_arguments(tokens, token), token)
        if result and not macro.parameters and self._math:
            result[-1] = result[-1]._replace(gap=token.gap)
        # An environment is a group, unless it is another name for one that its macros open.
        is_group = not any(each.opens or each.closes for each in macro.body)
        if token.opens and is_group and self._pairs(token):
            result = [*token.made("\\begin{group}"), *result]
        elif token.closes and is_group and self._pairs(token):
            result += token.made("\\end{group}")
        tokens.push(result)
        return []

    def _set(self, macro: Macro, token: Token, tokens: Tokens) -> Group:
        """Let a class keep the words that it is given, and leave them for the settings too."""
        arguments = macro.read_arguments(tokens, token)
        words = self.expand(arguments[-1])
        tokens.push(macro.apply(arguments, token) if macro.can_follow(self.macros) else [])
        return [token, *token.made("{"), *words, *token.made("}")]

    def _is_citation(self, token: Token, tokens: Tokens) -> bool:
        """Take an unknown command for a citation if its name says so, lest its source be lost."""
        is_command = self.files.in_body and not (token.opens or token.closes)
        if not (is_command and seems_to_cite(token.name) and token.name not in LAYOUT):
            return False
        tokens.take("*")
        if is_citation := tokens.has_argument():
            message = f"{token.text} is not known, and was taken for a plain citation"
            self.faults.add(token, message, "Check how it reads.")
        return is_citation

    def _new_citation(self, token: Token, tokens: Tokens) -> None:
        tokens.take("*")
        name, wrapper = name_of(tokens.argument()), tex_of(tokens.optional())
        tokens.skip("mmmm")
        if name not in self.known:
            meant = "\\footcite" if "footnote" in wrapper else "\\parencite"
            self.macros[name] = Macro([each._replace(is_final=True) for each in token.made(meant)])

    def _address(self, address: str) -> str:
        """Apply the macros in a link's address, as hyperref does."""

        def meaning(found: re.Match[str]) -> str:
            macro = self.macros.get(found[1])
            return name_of(macro.body) if macro and not macro.parameters else found[0]

        for _ in range(5):
            address = re.sub(r"(\\[A-Za-z]+)(?:\{\}| *)", meaning, address[:_LONGEST])
        return address

    def _outline(self, macro: Macro, token: Token, tokens: Tokens) -> Group:
        has_only_keys = sum(parameter.kind == "m" for parameter in macro.parameters) < 2
        if has_only_keys and self._is_citation(token, tokens):
            return token.made("\\citep")
        if token.text in self._ours:  # its own definition is no better
            return self._expand(self._ours[token.text], token._replace(depth=0), tokens)
        if macro.words or macro.parameters or token.opens or token.depth > _DEEPEST:
            message = f"only TeX can follow {token.text}, so just the words given to it were kept"
            own = f" Its own words are missing: {shorten(macro.words, 200)}" * bool(macro.words)
            self.faults.add(token, message, f"Check how they read.{own}")
        edge = "\\begin{center}" if token.opens else "\\end{center}" if token.closes else ""
        edge += "\\refstepcounter{}" * any(t.name == "refstepcounter" for t in macro.body)
        kept = macro.outline(macro.read_arguments(tokens, token), token)
        tokens.push([*token.made("" if self._math else edge), *kept])
        return []

    def _pairs(self, token: Token) -> bool:
        """Tell whether both macros of an environment are whole in themselves."""
        macros = (self.macros.get(f"\\{edge}{{{token.name}}}") for edge in ("begin", "end"))
        is_edge = re.compile(r"\\(?:begin\{|end\{|[][()]$)|\$").match
        whole = (m and not any(is_edge(each.text) for each in m.body) for m in macros)
        return not self._math and all(whole)

    def _keep(self, name: str, macro: Macro) -> bool:
        """Keep a macro of math as a definition, if pandoc can apply it and its name is free."""
        if name not in self._kept_from and self._is_abbreviation(name, 0):
            self._kept_from[name] = macro
            self.kept[name] = replace(macro, body=self.expand(macro.body))
        return self._kept_from.get(name) is macro

    def _is_abbreviation(self, name: str, depth: int) -> bool:
        macro = self.macros[name]
        kinds = "".join(parameter.kind for parameter in macro.parameters)
        if depth > 8 or not (re.fullmatch(r"\\[A-Za-z]+", name) and re.fullmatch("o?m*", kinds)):
            return False
        if macro.parameters and any(_TEXT.fullmatch(token.text) for token in macro.body):
            return False
        is_free = name not in self.known and macro.is_plain and bool(macro.body)
        return is_free and not any(
            token.is_final
            or _NOT_IN_KEPT.fullmatch(token.text)
            or (token.text in self.macros and not self._is_abbreviation(token.text, depth + 1))
            for token in (*macro.body, *(t for p in macro.parameters for t in p.tokens))
        )

    def _environment(self, token: Token, tokens: Tokens) -> Group:
        name = token.name
        if name.rstrip("*") == "filecontents":
            if token.opens and (body := tokens.body(token)):
                self.folder.write(body[0])
            return []
        if name == "enumerate" and token.opens:
            self._open_lists.append(token)
        elif name == "enumerate" and (level := len(self._open_lists)):
            # A label may be defined inside its list, so it is read at the end.
            opener = self._open_lists.pop()
            self.list_options[opener] = inherited_options(token, level, self.macros, self.expand)
        if (alias := self._aliases.get(name)) is not None:
            code = tokens.body(token) if token.opens else None
            if not alias or not code:
                return []
            return [*token.made(f"\\begin{{{alias}}}"), *code, *token.made(f"\\end{{{alias}}}")]
        if token.opens and name in DRAWINGS and (body := tokens.body(token)) is not None:
            return self._drawing(token, name, body)
        return [token]

    def _drawing(self, token: Token, name: str, body: Group) -> Group:
        tex = f"\\begin{{{name}}}{tex_of(body)}\\end{{{name}}}\n"
        result = [*token.made("\\drawing@"), token._replace(text="", gap="", code=tex)]
        # Its citations go behind it.
        tokens = Tokens(body)
        for call in (each for each in tokens if self.files.in_body and self._cites(each)):
            written = [call, *call.made("*" * bool(tokens.take("*")))]
            while tokens.has_argument():
                edges, inner = (
                    ("[]", o) if (o := tokens.optional()) is not None else ("{}", tokens.group())
                )
                if inner is None:
                    break
                written += [*call.made(edges[0]), *inner, *call.made(edges[1])]
            result += [*call.made(" "), *self.expand(written)]
        return result

    def _cites(self, token: Token, depth: int = 0) -> bool:
        if (macro := self.macros.get(token.text)) and not token.is_final:
            return depth < 3 and any(self._cites(each, depth + 1) for each in macro.body)
        return token.text[:1] == "\\" and seems_to_cite(token.text)

    def _new_code(self, name: str, tokens: Tokens) -> None:
        if name == "newminted":
            chosen, language = name_of(tokens.optional()), name_of(tokens.argument())
            defined = chosen or f"{language}code"
            tokens.skip("m")
        else:
            before, _, after = _NEW_CODE[name].partition("m")
            tokens.skip(before)
            defined = name_of(tokens.argument())
            tokens.skip(after)
        self.files.verbatim.add(defined)
        if defined not in CODE:
            self._aliases[defined] = "" if name == "excludecomment" else "lstlisting"

    def _choose(self, token: Token, tokens: Tokens) -> None:
        is_default = tokens.take("*")
        name, then = "" if is_default else self._name(tokens.argument()), tokens.argument()
        if token.name == "DeclareOption":
            tokens.push(then if name in self.files.options else [])
        else:
            otherwise = tokens.argument()
            tokens.push(then if self.folder.find([name, f"{name}.tex"], token) else otherwise)


def _replaces_ours(name: str, macro: Macro, definer: Token) -> bool:
    """Tell whether a definition gives a name that we know another meaning, and not just a look."""
    if not macro.is_plain or definer.is_of_class or macro.is_setter:
        return False
    is_alias = len(macro.body) == 1 and bool(macro.body[0].name)
    return macro.is_new or is_alias or not _STRUCTURE.fullmatch(name)


def _is_setter(macro: Macro, call: Token) -> bool:
    """Tell whether the writer hands words to the class, which may print them on its title page."""
    is_of_class = any(token.is_of_class for token in macro.body[:1])
    return (is_of_class or not macro.is_plain) and call.is_own and not call.depth
