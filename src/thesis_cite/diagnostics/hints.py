"""Wording that messages and hints share."""

from collections.abc import Collection


def nearest(word: str, candidates: Collection[str], cutoff: int = 75) -> str | None:
    """The candidate that `word` is most likely a typing error for."""
    from rapidfuzz import fuzz, process

    match = process.extractOne(
        word, list(candidates), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=cutoff
    )
    return match[0] if match else None


def did_you_mean(word: str, candidates: Collection[str]) -> str:
    """A sentence with a trailing space, or nothing."""
    match = nearest(word, candidates)
    return f"Did you mean {match}? " if match else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, width: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"
