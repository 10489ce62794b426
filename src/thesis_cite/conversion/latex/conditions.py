"""Follows TeX's conditions, such as `\\iffalse`, as far as that is possible without TeX."""

import operator
import re
from collections.abc import Callable, Collection, Mapping

from thesis_cite.conversion.latex.macros import LOOKS_AHEAD, NO_VALUE, STARRED, Macro
from thesis_cite.conversion.latex.tokens import BLANK_LINE, Group, Token, Tokens, name_of, tex_of
from thesis_cite.conversion.latex.vocabulary import TITLE_PAGE
from thesis_cite.core.regex import regex

_PRIMITIVE = regex(
    r"if(?:true|false|x|num|dim|odd|case|cat|[hvm]mode|inner|void|[hv]box|eof|defined|csname"
    r"|pdf|(?i:(?:pdf|xe|lua)tex)|@\w+|)"
)
_COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_WITH_BRANCHES = regex(
    r"ifthenelse|iftoggle|ifbool|ifstrempty|ifblank|ifstrequal|ifdef|ifundef"
    r"|ifglsentryexists"
    r"|If(?:NoValue|Value|Boolean)(?:TF|T|F)"
)


class Conditions:
    def __init__(
        self, macros: Mapping[str, Macro], known: Collection[str], doubt: Callable[[Token], None]
    ) -> None:
        """`doubt` is told of a condition that cannot be decided. Both branches are then read."""
        self._macros, self._known, self._doubt = macros, known, doubt
        self._flags = {"true": True, "false": False, "pdf": True, "standalone": False}
        #: For each open condition, whether it was decided.
        self._open: list[bool] = []

    def follow(self, token: Token, tokens: Tokens, *, in_math: bool) -> bool:
        """Carry out a token that belongs to a condition. Return whether it was one."""
        name = token.text[1:]
        setter = re.fullmatch(r"(.+)(true|false)", name)
        if name == "newif":
            self._flags[name_of(tokens.argument())[3:]] = False
        elif re.fullmatch(r"(?:new|provide)(?:boolean|toggle|bool)", name):
            self._flags.setdefault(name_of(tokens.argument()), False)
        elif name in ("setboolean", "settoggle", "setbool"):
            flag = name_of(tokens.argument())
            self._flags[flag] = name_of(tokens.argument()).lower() == "true"
        elif setter and setter[1] in ("toggle", "bool"):
            self._flags[name_of(tokens.argument())] = setter[2] == "true"
        elif setter and setter[1] in self._flags:
            self._flags[setter[1]] = setter[2] == "true"
        elif token.text in LOOKS_AHEAD:
            _look_ahead(token, tokens)
        elif _WITH_BRANCHES.fullmatch(name):
            self._choose(token, tokens)
        elif self._is_test(token, tokens):
            holds = in_math if name == "ifmmode" else self._test(name, tokens)
            if holds is None and not _only_lays_out(token, tokens):
                self._doubt(token)
            if holds is not False or self._skip(tokens, "\\else", "\\fi") == "\\else":
                self._open.append(holds is not None)
        elif name == "else" and self._open and self._open[-1]:
            self._skip(tokens, "\\fi")
            self._open.pop()
        elif name == "fi":
            del self._open[-1:]
        else:
            return name in ("else", "or")
        return True

    def _is_test(self, token: Token, tokens: Tokens) -> bool:
        """Tell whether a `\\fi` belongs to a token. A package's own test takes groups instead."""
        name = token.text[1:]
        if not token.text.startswith("\\if") or name == "iff" or _WITH_BRANCHES.fullmatch(name):
            return False
        if name[2:] in self._flags or _PRIMITIVE.fullmatch(name):
            return True
        following = tokens.peek()
        return token.text not in self._macros and not (following and following.text in "{[")

    def _skip(self, tokens: Tokens, *ends: str) -> str | None:
        """Drop a branch. One without an end is kept, lest the rest of the thesis go with it."""
        seen: Group = []
        depth = 0
        for token in tokens:
            if token.text in ends and not depth:
                return token.text
            is_named = bool(seen) and seen[-1].text == "\\newif"
            depth += (self._is_test(token, tokens) and not is_named) - (token.text == "\\fi")
            seen.append(token)
        tokens.push(seen)
        return None

    def _test(self, name: str, tokens: Tokens) -> bool | None:
        if name == "ifdefined":
            return self._is_defined(tokens.argument())
        if name in ("ifx", "if"):
            first, second = (self._meaning(tokens.argument()) for _ in range(2))
            return first == second
        if name in ("ifnum", "ifdim"):
            left, sign, right = _comparison(tokens)
            first, second = self._meaning(left), self._meaning(right)
            if first.isdecimal() and second.isdecimal() and sign in _COMPARISONS:
                return bool(_COMPARISONS[sign](int(first), int(second)))
        return self._flags.get(name[2:])

    def _is_defined(self, tokens: Group) -> bool:
        name = name_of(tokens)
        is_known = name in self._known and name[1:] not in TITLE_PAGE
        return is_known or name in self._macros or name == "\\pdfoutput"

    def _meaning(self, tokens: Group) -> str:
        """Return a macro's text. All commands that we do not know count as undefined."""
        written = name_of(tokens)
        if macro := self._macros.get(written):
            return name_of(macro.body)
        if written != "\\relax" and self._is_defined(tokens):
            return written
        return "" if written == "\\empty" else "\\" if written.startswith("\\") else written

    def _choose(self, token: Token, tokens: Tokens) -> None:
        name, test = token.name, tokens.argument()
        holds: bool | None
        if name == "ifthenelse":
            holds = self._evaluate(Tokens(test))
        elif name == "ifglsentryexists":  # the reader reports a term that does not
            holds = True
        elif name == "ifstrequal":
            holds = name_of(test) == name_of(tokens.argument())
        elif name.startswith("If"):
            sign = STARRED if "Boolean" in name else NO_VALUE
            holds = (name_of(test) == sign) != name.startswith("IfValue")
        elif name.endswith("def"):
            holds = self._is_defined(test) == (name == "ifdef")
        else:
            is_flag = name in ("iftoggle", "ifbool")
            holds = self._flags.get(name_of(test)) if is_flag else not tex_of(test).strip()
        branches = found[0] if (found := re.search("TF$|[TF]$", name)) else "TF"
        if holds is None:
            self._doubt(token)
        given = [(branch == "T", tokens.argument()) for branch in branches]
        tokens.push([t for when, group in given if holds in (None, when) for t in group])

    def _evaluate(self, test: Tokens) -> bool | None:
        name, first = name_of(test.argument()), test.argument()
        holds = None
        if name == "\\boolean":
            holds = self._flags.get(name_of(first))
        elif name == "\\equal":
            holds = self._meaning(first) == self._meaning(test.argument())
        elif name in ("\\isempty", "\\isundefined"):
            holds = not first if name == "\\isempty" else not self._is_defined(first)
        return None if test.argument() else holds


def _only_lays_out(test: Token, tokens: Tokens) -> bool:
    """Tell whether a test is about the page, and has no words in its branches."""
    if test.name not in ("ifdim", "ifvmode", "ifhmode"):
        return False
    if (branches := tokens.until("\\fi", limit=BLANK_LINE)) is None:
        return False
    tokens.push([*branches, *test.made("\\fi")])
    return not Macro(branches).words


def _comparison(tokens: Tokens) -> tuple[Group, str, Group]:
    """Take the two sides of `\\ifnum` or `\\ifdim`, and the sign between them."""
    left: Group = []
    while len(left) < 12 and (token := tokens.next()):
        if token.text in _COMPARISONS:
            tokens.take(" ")
            right = [first] if (first := tokens.next()) else []
            tokens.skip("m" * (name_of(right) == "\\value"))
            return left, token.text, right
        left.append(token)
    tokens.push(left)
    return [], "", []


def _look_ahead(token: Token, tokens: Tokens) -> None:
    """Follow `\\@ifnextchar`, or `\\@ifstar`, which also takes the star."""
    sign = "*" if token.name == "@ifstar" else name_of(tokens.argument())
    then, otherwise = tokens.argument(), tokens.argument()
    found = tokens.take(sign)
    tokens.push([*then, *[found] * (token.name != "@ifstar")] if found else otherwise)
