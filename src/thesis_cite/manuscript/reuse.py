"""Which marks print their note, and which refer back to it. For the build and `assemble`."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from thesis_cite.manuscript.keys import addresses

_IBID = re.compile(
    r"(?i)[\W_]*(?:(?:see|cf|vgl|siehe|s|voir|véase|also|auch)[\W_]+){0,2}"
    r"(?:(?:ib[ií]d(?:em)?|ebd|ebenda|idem|a\.\s?a\.\s?O|loc\.\s?cit)(?![^\W_])|id\.)"
)


@dataclass(frozen=True)
class Use:
    """One mark. Uses with equal keys are one note."""

    key: Hashable
    is_ibid: bool = False

    @classmethod
    def of(cls, identity: Hashable, words: str, content: str) -> "Use":
        """`content` is the note in any form in which equal notes are equal."""
        is_ibid = bool(_IBID.match(words))
        return cls(content if addresses(content) and not is_ibid else identity, is_ibid)


def plan_reuse(uses: Sequence[Use], *, repeat: bool = False) -> list[int]:
    """For each use, the index of the use that prints its note."""
    plan = []
    printed: dict[Hashable, int] = {}
    last_source: Hashable = None
    for index, use in enumerate(uses):
        # An "Ibid." speaks of the note printed above it, which must be the one that it meant.
        before_ibid = index + 1 < len(uses) and uses[index + 1].is_ibid
        misleads = before_ibid and not use.is_ibid and last_source != use.key
        if use.key not in printed or repeat or misleads:
            printed[use.key] = index
            last_source = last_source if use.is_ibid else use.key
        plan.append(printed[use.key])
    return plan
