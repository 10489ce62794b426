"""Gives LaTeX's labels names that our markdown accepts, and that say what kind they are on."""

import re
from dataclasses import dataclass, field

from thesis_cite.conversion.latex.folder import Faults
from thesis_cite.conversion.latex.tokens import Token
from thesis_cite.core.codes import Code
from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind

_USUAL_PREFIX = regex(
    r"(?i)(?:fig(?:ure)?|tab(?:le)?|tbl|eqn?|lst|listing|alg(?:o|orithm)?|th(?:m|eorem)|lem(?:ma)?"
    r"|cor(?:ollary)?|pro?p(?:osition)?|def(?:n|inition)?|ex(?:m|ample)?|rem(?:ark)?)[:-](?=.)"
)


@dataclass(eq=False)
class Target:
    """A thing that labels stand for. It has one identifier, however many they are."""

    kind: Kind | None
    """None for a heading or a mere place in the text."""
    identifier: str = ""
    has_caption: bool = False
    numbered_as: "Target | None" = None
    """The section whose number LaTeX prints for a heading that has none."""
    is_doubtful: bool = False
    """Whether LaTeX may have given this place a number that we do not know."""
    typed: str = ""
    """A number for which our markdown has no label: that of a line of code, or "RQ1"."""
    word: str = "line"
    """What `\\cref` prints before such a number."""


@dataclass
class Labels:
    faults: Faults
    _targets: dict[str, Target] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)

    def add(self, name: str, target: Target, token: Token) -> None:
        name = name.strip("{}")
        if self._targets.get(name, target) is not target:
            message = f"the label {name} is given twice, and references lead to this last one"
            hint = "Check that they are meant to."
            self.faults.add(token, message, hint, Code.DUPLICATE_LABEL)
        elif target.identifier and target.kind in (Kind.FIGURE, Kind.TABLE):
            message = f"{name} is a second label of one figure or table"
            self.faults.add(token, message, "Both now print its number. Check that they should.")
        self._targets[name] = target
        self.identify(target, name)
        if target.numbered_as:
            self.identify(target.numbered_as, f"{name}-section")

    def identify(self, target: Target, name: str = "") -> str:
        """Return a target's identifier. One that has none yet is named after `name`."""
        if not target.identifier:
            stem = candidate = _identifier(name, target.kind)
            count = 1
            while candidate in self._taken:
                candidate = f"{stem}-{(count := count + 1)}"
            self._taken.add(candidate)
            target.identifier = candidate
        return target.identifier

    def has(self, identifier: str) -> bool:
        return identifier in self._taken

    def typed(self, name: str) -> Target | None:
        return target if (target := self._targets.get(name)) and target.typed else None

    def resolve(self, name: str, token: Token, *, for_number: bool = False) -> str:
        """Return the identifier for a reference. Call it once all labels are known."""
        if target := self._targets.get(name.strip("{}")):
            if for_number and target.is_doubtful:
                message = "this reference now prints a section's number, and may have meant another"
                hint = "Its label is in something that LaTeX counted, such as an example."
                self.faults.add(token, message, hint, Code.UNDEFINED_REFERENCE)
            return self.identify((for_number and target.numbered_as) or target)
        hint = "Give something that label, or delete the reference."
        self.faults.add(token, f"nothing has the label {name}", hint, Code.UNDEFINED_REFERENCE)
        clean = _identifier(name, Kind.of_label(name))
        return f"{clean}-undefined" if clean in self._taken else clean


def _identifier(name: str, kind: Kind | None) -> str:
    clean = re.sub(r"[^\w:.-]+", "-", name).strip(":.-")
    if kind:
        own = Kind.of_label(clean) is kind
        rest = clean[len(kind.prefix) + 1 :] if own else _without_prefix(clean)
        return f"{kind.prefix}:{rest or kind.counter}"
    is_misleading = Kind.of_label(clean) not in (None, Kind.SECTION, Kind.NOTE, Kind.PART)
    if is_misleading or re.match(r"(?:tab|eqn)[:-]", clean) or not clean[:1].isalpha():
        return f"sec:{_without_prefix(clean) or 'unnamed'}"
    return clean


def _without_prefix(name: str) -> str:
    return name[found.end() :] if (found := _USUAL_PREFIX.match(name)) else name
