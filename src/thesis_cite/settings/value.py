"""One setting as the writer typed it, and the kinds of value that it may be asked for."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from thesis_cite.diagnostics import Place, UsageError
from thesis_cite.diagnostics.hints import did_you_mean


@dataclass(frozen=True)
class Setting:
    """A value as the writer typed it: dicts, lists and strings."""

    name: str
    value: Any
    place: Place = field(default_factory=Place)

    def refuse(self, expected: str) -> NoReturn:
        where = f"{self.place}: " if self.place.file else ""
        raise UsageError(f"{where}{self.name} cannot be {self.value!r}", expected)

    def text(self) -> str:
        if not isinstance(self.value, str):
            self.refuse("Give one value, in quotes if it holds a colon or brackets.")
        return self.value

    def texts(self) -> tuple[str, ...]:
        values = self.value if isinstance(self.value, list) else [self.value]
        if not all(isinstance(value, str) for value in values):
            self.refuse("Give a value or a list of values.")
        return tuple(values)

    def choice(self, choices: Collection[str]) -> str:
        value = str(self.value).lower()
        if value not in choices:
            self.refuse(f"{did_you_mean(value, choices)}Choose from: {', '.join(choices)}.")
        return value

    def flag(self) -> bool:
        return self.choice(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    def members(self, known: Collection[str]) -> Iterator[tuple[str, "Setting"]]:
        if not isinstance(self.value, dict):
            self.refuse("Give indented `name: value` lines below it.")
        for name, value in self.value.items():
            key = Setting(f"a key of {self.name}", name, self.place).choice(known)
            yield key, Setting(f"{self.name}.{key}", value, self.place)
