"""Finds the files that a chapter includes, and writes code and tables as markdown."""

import csv
import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from thesis_cite.core.diagnostics import did_you_mean
from thesis_cite.core.files import find_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.prose import escape

TABLES = (".csv", ".tsv")
_MOST_CELLS = 100_000
_NO_TITLE = "Let the first line name each column, and write a title below the include: `: Title`."
_NUMBER = regex(r"[-+−±<>≤≥~$€£ ]*\d[\d.,'’ \xa0]*(?:[eE][-+]?\d+)? ?[%€‰]?")


class Broken(Exception):
    """An include cannot be followed. It has a message and a hint."""


def find_included(name: str, folders: Iterable[Path], root: Path) -> Path:
    """Return the file that a name means. One with a slash in front starts at the project."""
    folders = [root] if name.startswith("/") else [*folders, root]
    path = find_file(name.lstrip("/"), folders) or find_file(name, folders)
    refuse_outside(path or folders[0] / name.lstrip("/"), name, root)
    if path is None:
        wanted = Path(name.lstrip("/")[:200])
        others = [p.name for folder in folders for p in (folder / wanted.parent).glob("*.*")]
        hint = f"{did_you_mean(wanted.name, others)}A path starts beside this file."
        raise Broken(f"there is no file {name} to include", hint)
    return path


def refuse_outside(path: Path, name: str, root: Path) -> None:
    """A chapter may come from a model or a stranger, and must not print a private file."""
    real, top = path.resolve(), root.resolve()
    if not real.is_relative_to(top):
        raise Broken(f"{name} lies outside the project", "Copy the file into the project's folder.")
    if any(part.startswith(".") for part in real.relative_to(top).parts):
        raise Broken(f"{name} is a hidden file", "To print it, copy it to a name without the dot.")


def as_code(file: TextFile, options: Mapping[str, str]) -> str:
    """Return the lines that `snippet`, `start-line` and `end-line` choose."""
    lines = file.text.rstrip("\n").split("\n")
    if name := options.get("snippet"):
        marks = (rf"\b{word} snippet {re.escape(name)}(?![\w-])" for word in ("start", "end"))
        found = [next((i for i, x in enumerate(lines) if re.search(m, x)), None) for m in marks]
        if found[0] is None or found[1] is None:
            hint = f"Mark it with the comments `start snippet {name}` and `end snippet {name}`."
            raise Broken(f"{file.name} has no snippet {name}", hint)
        lines = lines[found[0] + 1 : found[1]]
    first = options.get("start-line") or options.get("startLine") or "1"
    last = options.get("end-line") or options.get("endLine") or str(len(lines) or 1)
    is_sound = all(re.fullmatch(r"\d{1,9}", number) for number in (first, last))
    if not (is_sound and 1 <= int(first) <= int(last) <= max(len(lines), 1)):
        message = f"{file.name} has no lines {first} to {last}"
        raise Broken(message, f"Give numbers from 1 to {len(lines)}.")
    code = "\n".join(lines[int(first) - 1 : int(last)])
    return textwrap.dedent(code) if "dedent" in options else code


def as_table(file: TextFile) -> str:
    """Return a spreadsheet's file as a table. Its first row is the head, and its cells are text."""
    rows = _rows(file)
    used = sorted({index for _, row in rows for index, cell in enumerate(row) if cell})
    if not used:
        raise Broken(f"{file.name} has no cells", "Save the sheet with the table as CSV.")
    if len(rows) * len(used) > _MOST_CELLS:
        raise Broken(f"{file.name} has over {_MOST_CELLS:,} cells", "Hand it in as a data file.")
    (line, head), *body = rows
    filled = [index for index, cell in enumerate(head) if cell]
    # In a table of two columns, the first often has no name.
    if body and len(filled) == 1 < len(used) and (len(used) > 2 or filled[0] == used[0]):
        raise Broken(f"line {line} of {file.name} is a title, and no row of the table", _NO_TITLE)
    if wider := next((number for number, row in body if any(row[len(head) :])), None):
        message = f"line {wider} of {file.name} has more cells than its head in line {line}"
        raise Broken(message, f"Put a cell that holds a comma in quotes. {_NO_TITLE}")
    cells = [[row[index] if index < len(row) else "" for index in used] for _, row in rows]
    columns = list(zip(*cells, strict=True))
    is_numeric = (any(c[1:]) and all(map(_NUMBER.fullmatch, filter(None, c[1:]))) for c in columns)
    # Pandoc shares out the page's width by the dashes.
    widths = (min(max(3, *map(len, column)), 40) for column in columns)
    rule = ["-" * width + ":" * right for width, right in zip(widths, is_numeric, strict=True)]
    written = [[_as_text(cell) for cell in row] for row in cells]
    return "\n".join(f"| {' | '.join(row)} |" for row in (written[0], rule, *written[1:]))


def _as_text(cell: str) -> str:
    return re.sub(r"(?<=-)-", r"\\-", escape(cell))


def _rows(file: TextFile) -> list[tuple[int, list[str]]]:
    """Return the rows that hold anything, each after the number of its first line."""
    named = re.match(r'"?sep=(.)"?\n', file.text)
    text = "\n" + file.text[named.end() :] if named else file.text

    def read(delimiter: str, *, strict: bool = False) -> list[tuple[int, list[str]]]:
        lines = io.StringIO(text)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        rows, line = [], 1
        try:
            for row in reader:
                rows.append((line, [" ".join(cell.split()) for cell in row]))
                line = reader.line_num + 1
        except csv.Error:
            message = f"a quote in line {line} of {file.name} is not closed at the end of its cell"
            hint = 'Write a cell that holds quotes as "a ""b"" c", or save the sheet again as CSV.'
            raise Broken(message, hint) from None
        return [(line, row) for line, row in rows if "".join(row).strip(",; ")]

    def evenness(delimiter: str) -> tuple[int, bool]:
        """Count the rows with the most common number of cells, and tell if the first is cut."""
        rows = read(delimiter)
        widths = Counter(len(row) for _, row in rows)
        count, width = max(((n, width) for width, n in widths.items()), default=(0, 0))
        is_cut = any(len(row) > 1 for _, row in rows[:1])
        return count * (width > 1), is_cut

    # In "1,5;2,5" both cut evenly. Then the comma is that of decimals.
    rows = read(max(named[1] if named else "\t;,", key=evenness), strict=True)
    if rows and len(rows[0][1]) == 1 and all("," not in r[0] for _, r in rows):
        is_decimal = all(re.fullmatch(r"-?\d+(?:,\d+)?", ",".join(row)) for _, row in rows[1:])
        return [(line, [",".join(row)]) for line, row in rows] if is_decimal else rows
    return rows
