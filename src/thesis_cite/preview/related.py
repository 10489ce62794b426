"""The paragraphs that are about the same thing as a passage."""

from collections.abc import Container

from thesis_cite.evidence.embeddings import embedder_for
from thesis_cite.evidence.fulltext import FullText, Kind, Page
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.manuscript.prose import count_words
from thesis_cite.preview.snapshot import Snapshot
from thesis_cite.storage.cache import digest

_MOST = 3
_FEWEST_WORDS = 8


def related_blocks(snapshot: Snapshot, text: str, own: Container[int]) -> list[int]:
    """A paragraph's key is its content, so the index cuts and embeds only those that changed."""
    project, blocks = snapshot.loaded, snapshot.blocks
    numbers = {
        digest(block.text): number
        for number, block in enumerate(blocks)
        if count_words(block.text) >= _FEWEST_WORDS
    }
    texts = [
        FullText(key, Kind.TEXT, None, (Page(blocks[number].text),), key)
        for key, number in numbers.items()
    ]
    others = [key for key, number in numbers.items() if number not in own]
    with PassageIndex(project.root, embedder_for(project), "paragraphs") as index:
        index.update(texts)
        # A long paragraph is several passages.
        keys = dict.fromkeys(passage.key for passage in index.search(text, others, 3 * _MOST))
    return [numbers[key] for key in keys][:_MOST]
