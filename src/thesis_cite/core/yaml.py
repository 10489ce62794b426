"""YAML with positions, and with every scalar kept as it was typed (`No`, `0042`, `1.10`)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from thesis_cite.core.diagnostics import InputError, Place, over_limit, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

MAX_DEPTH = 50
MAX_ALIASED_VALUES = 1_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NUMBER_SIGN = regex(r" #\d")
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
# The C composer recurses on the machine's stack, so nesting is refused before it runs.
_NESTED = regex(rf"(?:[\[{{][^\[\]{{}}]{{0,20}}){{{MAX_DEPTH}}}|(?:- +){{{MAX_DEPTH}}}")


@dataclass(frozen=True)
class Value:
    """A YAML node that knows its place in a file."""

    node: yaml.Node
    file: TextFile
    first_line: int = 1

    @property
    def place(self) -> Place:
        return self.file.place(self.start, self.end)

    @property
    def start(self) -> int:
        return self._offset(self.node.start_mark)

    @property
    def end(self) -> int:
        """Return the offset after its last character. YAML's own mark lies past later comments."""
        value = self
        while not value.is_flow and (children := value._children()):
            *_, before, last = value, *children
            if last.start <= before.start:  # an alias has the marks of its anchor
                text = self.file.text[value.start : value._offset(value.node.end_mark)]
                bare = re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), text)
                return value.start + len(bare.rstrip())
            value = last
        return value._offset(value.node.end_mark)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.node, "flow_style", False))

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def pairs(self) -> Iterator[tuple["Value", "Value"]]:
        """Yield a mapping's keys and values as written, repeated keys included."""
        for key, value in self.node.value if self.is_mapping else ():
            yield self._at(key), self._at(value)

    def elements(self) -> Iterator["Value"]:
        return map(self._at, self.node.value if self.is_list else ())

    def plain(self) -> Any:
        """Return dicts, lists, strings and None. Raises InputError for aliases that explode."""
        budget = MAX_ALIASED_VALUES + len(self.file.text)

        def convert(node: yaml.Node, depth: int) -> Any:
            nonlocal budget
            budget -= 1
            if isinstance(node, yaml.ScalarNode):
                return None if node.tag == _NULL and node.value in ("", "~", "null") else node.value
            if budget < 0 or depth > MAX_DEPTH:
                raise _too_deep(self.place)
            if isinstance(node, yaml.SequenceNode):
                return [convert(item, depth + 1) for item in node.value]
            inherited: dict[str, Any] = {}
            own: dict[str, Any] = {}
            for key, item in node.value:
                value = convert(item, depth + 1)
                if key.tag == _MERGE:
                    for parent in reversed(value) if isinstance(value, list) else [value]:
                        inherited |= parent if isinstance(parent, dict) else {}
                else:
                    own[str(convert(key, depth + 1))] = value
            return inherited | own

        return convert(self.node, 0)

    def scalar_spans(self) -> Iterator[tuple[int, int]]:
        """Yield the offsets of every scalar in the value, in order."""
        self.plain()  # refuses aliases that loop or multiply
        stack = [self]
        while stack:
            if isinstance((value := stack.pop()).node, yaml.ScalarNode):
                yield value.start, value.end
            stack += reversed(value._children())

    def as_yaml(self, key: str) -> str:
        """Return `key: value` as YAML text, with each scalar's quoting as it was."""
        name = yaml.ScalarNode("tag:yaml.org,2002:str", key)
        mapping = yaml.MappingNode("tag:yaml.org,2002:map", [(name, self.node)])
        text: str = yaml.serialize(mapping, allow_unicode=True, width=10**9)
        return text.removesuffix("...\n")

    def _children(self) -> list["Value"]:
        return [*self.elements(), *(part for pair in self.pairs() for part in pair)]

    def _offset(self, mark: Any) -> int:
        return self.file.offset(self.first_line + mark.line, mark.column + 1)

    def _at(self, node: yaml.Node) -> "Value":
        return Value(node, self.file, self.first_line)


def compose(file: TextFile, start: int = 0, end: int | None = None) -> list[Value]:
    """Parse the non-empty documents between two offsets. Raises InputError for bad syntax."""
    text = file.text[start:end]
    first_line = file.text.count("\n", 0, start) + 1
    if nested := _NESTED.search(text):
        raise _too_deep(file.place(start + nested.start(), start + nested.end()))
    try:
        nodes = [n for n in yaml.compose_all(text, Loader=_LOADER) if n.tag != _NULL]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, first_line, error) from None
    except yaml.reader.ReaderError as error:
        found = start + (max(text.find(chr(error.character)), 0) if error.character > 0 else 0)
        message = "YAML cannot hold this control character"
        raise unreadable(file.place(found, found + 1), message, "Delete it.") from None
    if _NUMBER_SIGN.search(text):
        _keep_number_signs(nodes, text.split("\n"))
    return [Value(node, file, first_line) for node in nodes]


def _keep_number_signs(nodes: list[yaml.Node], lines: list[str]) -> None:
    """Restore the end of `title: Study #2 of tides`, which YAML takes for a comment."""
    stack, seen = list(nodes), set()
    while stack:
        if id(node := stack.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            stack += node.value
        elif isinstance(node, yaml.MappingNode):
            stack += [value for key, value in node.value if str(key.value).lower() != "id"]
        elif not getattr(node, "style", None) and node.tag.endswith(":str"):
            line, column = node.end_mark.line, node.end_mark.column
            rest = lines[line][column:] if line < len(lines) else ""
            node.value += rest.rstrip() if _NUMBER_SIGN.match(rest) else ""


def _syntax_error(file: TextFile, first_line: int, error: yaml.MarkedYAMLError) -> InputError:
    problem = error.problem or "bad syntax"
    # A quote that is never closed, or a line that is no `key: value`, is noticed only later.
    noticed_late = "end of stream" in problem or "expected ':'" in problem
    mark = (error.context_mark if noticed_late else None) or error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    place = file.place(file.offset(first_line + line, column + 1))
    if "\t" in place.excerpt[: column + 1]:
        hint = "Indent with spaces: YAML does not allow tabs."
    elif place.excerpt.startswith("```"):
        hint = "Delete the lines of backticks around the YAML."
    elif ":\xa0" in file.text:
        hint = "A colon is followed by a no-break space, as in text copied from a page. Retype it."
    elif "mapping values" in problem:
        hint = 'Put a value that holds ": " in quotes: title: "Tides: a study".'
    else:
        hint = 'Check the indentation, and quote values that start with a sign such as @ [ { * ".'
    return unreadable(place, f"invalid YAML: {problem}", hint)


def _too_deep(place: Place) -> InputError:
    message = f"the YAML nests more than {MAX_DEPTH} deep, or its aliases multiply"
    return over_limit(place, message, "Write the values out flat.")
