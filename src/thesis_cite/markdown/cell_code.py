"""What the code of a cell says without being run: its constants, and whether it prints at all."""

import re
from collections.abc import Iterator
from itertools import accumulate

from thesis_cite.core.regex import regex

#: A text, several of them, or None for an expression that would have to be run.
Constant = str | list[str] | None

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TOKEN = regex(rf"(?s){_STRING}|#[^\n]*|.")
_CALL = regex(r"(?s)(?:\w+:::?)?(?P<name>[\w.$]+)\s*\((?P<arguments>.*)\)")
_NAMED = regex(r"(?s)([\w.-]+)\s*=(?!=)(.*)")
_CHOICE = regex(rf"(?s)if\s*\((.*)\)\s*({_STRING})(?:\s*else\s*({_STRING}))?")
_JOINERS = {"here": "/", "file.path": "/", "paste": " ", "paste0": ""}
_MOST_WRAPPERS = 4
_DEFINITION = regex(
    r"(?:import|from|def|class|using)\s|[%@]|[\w.$]+\s*(?:<<?-|=)\s*(?:function\b|lambda\b|\\\()"
)
_ASSIGNMENT = regex(r"""[\w.$@,"'\[\] ]+?\s*(?:<<?-|%<>%|[-+*/]?=(?!=))""")
_QUIET = regex(
    r"library|require|source|(?:tar|p)_load\w*|load(?:_all|d|fonts)?|data|set\.seed|options|rm"
    r"|(?:opts_\w+|knit_hooks)\$set|theme_set|invisible|save\w*|ggsave|setwd|Sys\.s(?:et\w+|leep)"
    r"|read_chunk|[\w.]*(?:\.use|\.seed|\.update|filterwarnings)"
    r"|[\w.]*\.set(?:_(?:option|theme|style|context|palette|printoptions)|Level)?"
)
_TEXT = regex(r"cat|str|summary|head|glimpse|message|writeLines|kable|sessionInfo")
# These print or draw even where their value is assigned or hidden.
_EMITS = regex(
    r"\b(?:print|cat|writeLines|display|show|plot|hist|(?:bar|box|corr|q)plot|grid\.(?:arrange|draw)"
    r"|sns\.\w+plot)\s*\(|,\s*(?:print|plot)\s*[,)]"
)


def split(code: str, signs: str) -> Iterator[str]:
    """Cut code at the signs that stand in no brackets or quotes. Comments are left out."""
    piece, depth = "", 0
    for token in _TOKEN.findall(code):
        depth += (token in "([{") - (token in ")]}")
        if token in signs and not depth:
            yield piece
            piece = ""
        elif token[0] != "#":
            piece += token
    yield piece


def arguments(written: str) -> dict[str, str]:
    """Return the arguments of a call as they are written. The first without a name is under ""."""
    found: dict[str, str] = {}
    for piece in filter(None, map(str.strip, split(written, ","))):
        name, value = named.groups() if (named := _NAMED.fullmatch(piece)) else ("", piece)
        found.setdefault(name, value.strip())
    return found


def constant(expression: str) -> Constant:
    """Return the value of an R expression that needs no R. A format is taken to be the PDF's."""
    text = expression.strip()
    if re.fullmatch(f"(?s){_STRING}", text):
        return re.sub(r"(?s)\\(.)", lambda pair: "\n" if pair[1] == "n" else pair[1], text[1:-1])
    if text == "NULL":
        return []
    if re.fullmatch(r"(?i)t|f|true|false|[\d.]+", text):
        return {"t": "true", "f": "false"}.get(text.lower(), text.lower())
    if choice := _CHOICE.fullmatch(text):
        is_met = _is_met(choice[1])
        return None if is_met is None else constant((choice[2] if is_met else choice[3]) or '""')
    if (call := _CALL.fullmatch(text)) and call["name"] in ("c", *_JOINERS):
        values = [constant(piece) for piece in split(call["arguments"], ",") if piece.strip()]
        values = [value for value in values if value != []]
        texts = [value for value in values if isinstance(value, str)]
        if len(texts) < len(values):
            return None
        return texts if call["name"] == "c" else _JOINERS[call["name"]].join(texts)
    return None if (is_met := _is_met(text)) is None else str(is_met).lower()


def _is_met(condition: str) -> bool | None:
    """Answer a question about the output's format, such as `knitr::is_html_output()`."""
    asks = re.fullmatch(
        r"\s*(?P<not>!?)\s*(?:knitr:::?)?(?:is_(?P<named>html|latex)_output\([^()]*\)"
        r"""|identical\(\s*(?:knitr:::?)?pandoc_to\(\),\s*["'](?P<quoted>\w+)["']\s*\))\s*""",
        condition,
    )
    return ((asks["named"] or asks["quoted"]) == "latex") != bool(asks["not"]) if asks else None


def printing_statements(code: str) -> list[str]:
    """Return the statements that may print. The others assign, load or set up."""
    statements: list[str] = []
    for line in (line for line in split(code, "\n;") if line.strip()):
        goes_on = statements and re.search(r"[-+%>,=|&\\:]\s*$", statements[-1])
        if statements and (
            goes_on or statements[-1].startswith(("def ", "class ")) * line[0] == " "
        ):
            statements[-1] += f"\n{line}"
        else:
            statements.append(line.strip())
    return [bare for bare in map(_unwrapped, statements) if not _is_quiet(bare)]


def _call(statement: str) -> re.Match[str] | None:
    """Match a statement that is one call, and not `a(x) |> b()`."""
    call = _CALL.fullmatch(statement)
    signs = _TOKEN.findall(call["arguments"]) if call else ()
    depths = accumulate((sign == "(") - (sign == ")") for sign in signs)
    return call if min(depths, default=0) >= 0 else None


def _unwrapped(statement: str) -> str:
    """Return what `suppressWarnings(…)` and its kin enclose. They hide no result."""
    for _ in range(_MOST_WRAPPERS):
        if (call := _call(statement)) and call["name"].startswith("suppress"):
            statement = next(split(call["arguments"], ",")).strip()
    return statement


def _is_quiet(statement: str) -> bool:
    call = _call(statement)
    if _DEFINITION.match(statement):
        return True
    if call and call["name"].startswith("write"):  # without a file, it writes to the page
        given = arguments(call["arguments"])
        unnamed = [p.strip() for p in split(call["arguments"], ",") if not _NAMED.match(p.strip())]
        files = [*unnamed[1:2], *(given[name] for name in ("con", "file", "path") if name in given)]
        return bool(files) and files[0] not in ("stdout()", '""', "''")
    if statement.startswith("{") and statement.endswith("}") and "{" not in statement[1:]:
        return not printing_statements(statement[1:-1])
    is_hidden = _ASSIGNMENT.match(statement) or (call and _QUIET.fullmatch(call["name"]))
    code = re.sub(_STRING, "", statement)
    return bool(is_hidden) and ("capture.output" in code or not _EMITS.search(code))


def may_draw(code: str) -> bool:
    """Tell whether code may make a picture, which `results: hide` does not hide."""
    calls = map(_call, printing_statements(code))
    return not all(call and _TEXT.fullmatch(call["name"]) for call in calls)


def shown_files(code: str) -> list[str]:
    """Return the pictures of a cell that does nothing but `include_graphics("map.png")`."""
    names: list[str] = []
    for statement in printing_statements(code):
        call = _call(statement)
        given = arguments(call["arguments"]) if call and call["name"] == "include_graphics" else {}
        if not (value := constant(given.get("path") or given.get("", ""))):
            return []
        names += [value] if isinstance(value, str) else value
    return names


def options_set(code: str) -> dict[str, Constant]:
    """Return the options that `opts_chunk$set(…)` gives the later cells."""
    calls = (
        _CALL.fullmatch(piece.strip()) for piece in split(code * ("opts_chunk" in code), "\n;")
    )
    given = (call["arguments"] for call in calls if call and call["name"] == "opts_chunk$set")
    return {name: constant(text) for each in given for name, text in arguments(each).items()}


def caption_in(code: str) -> str | None:
    """Return the caption that code gives to a table: "" if it is computed, None if it has none."""
    found = re.search(rf"(?s)\bcaption\s*=\s*({_STRING})?", code)
    return str(constant(found[1] or '""')) if found else None
