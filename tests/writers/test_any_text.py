"""Any text that pandoc reads gives a draft in every format, or a diagnostic."""

import os
import random

import awkward
import pytest
from word_files import dangling_links

import thesis_cite
from thesis_cite.writers.formats import EXTENSIONS

_LONG_RUN = int(os.environ.get("THESIS_CITE_EXAMPLES", 0))
_FIRST = random.Random(os.getppid()).randrange(10**9) if _LONG_RUN else 0


@pytest.mark.parametrize("number", range(_LONG_RUN or 6))
def test_awkward_text_gives_a_draft_or_a_diagnostic(work, number):
    settings, blocks = awkward.Writer(seed := _FIRST + number).manuscript(20)
    print(f"Seed {seed}")
    work.thesis("\n\n".join(blocks), settings).write(awkward.files())
    result = thesis_cite.build(".", to=EXTENSIONS, draft=True)
    if result.ok:
        assert len(result.outputs) == len(EXTENSIONS)
        assert dangling_links(work.folder / "build" / "thesis.docx") == []
    else:
        # A program that hangs is over a limit too, but has no place.
        assert result.errors and all(error.line for error in result.errors)
