"""Texts into vectors, by a service."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from thesis_cite.services.errors import BadAnswer
from thesis_cite.storage.text import encodable

BATCH = 100


@dataclass(frozen=True)
class Embedder:
    name: str
    embed_batch: Callable[[Sequence[str]], list[list[float]]]

    def embed(self, texts: Iterable[str]) -> list[list[float]]:
        """One vector for each text, in order. Raises Unavailable or BadAnswer."""
        # Both services refuse a whole batch for one empty text.
        wanted = [encodable(text) or " " for text in texts]
        vectors: list[list[float]] = []
        for start in range(0, len(wanted), BATCH):
            batch = wanted[start : start + BATCH]
            found = self.embed_batch(batch)
            vectors += found
            if len(found) != len(batch) or not all(
                vector and len(vector) == len(vectors[0]) and all(map(math.isfinite, vector))
                for vector in found
            ):
                message = f"{self.name} did not give one vector of one length for each text"
                raise BadAnswer(message, "Check that it is an embedding model.")
        return vectors
