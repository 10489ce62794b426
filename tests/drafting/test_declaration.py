"""The appendix on models tells sections apart, and never replaces one that says more."""

import re
import shutil

import pytest
from ghostwriter import coast_project, ghostwriter

APPENDIX = "appendices/use-of-models.md"
OUTLINE = "# Dunes\n\n## Overview\n\n## Sand\n\n# Marshes\n\n## Overview\n"


@pytest.fixture
def drafted(work, serve):
    serve().model(ghostwriter)
    coast_project(work, "length: {words: 300}\n").write({"outline.md": OUTLINE}).run("draft")
    return work


def test_a_section_has_one_row_and_a_name_of_its_own(drafted):
    drafted.run("polish", "chapters/02-marshes.md", "--write")
    drafted.run("declare")
    assert re.findall(r"(?m)^\| (.*?) \| (.*?) \| openai/test", drafted.read(APPENDIX)) == [
        ("Dunes: Overview", "Text drafted"),
        ("Sand", "Text drafted"),
        ("Marshes: Overview", "Text drafted, Prose polished"),
        ("Abstract", "Text drafted"),
    ]


@pytest.mark.parametrize("is_copy", [False, True])
def test_an_appendix_that_this_history_did_not_write_stays(drafted, is_copy):
    drafted.run("declare")
    if is_copy:
        shutil.rmtree(drafted.folder / ".thesis-cite")
    else:
        drafted.write({APPENDIX: drafted.read(APPENDIX) + "\nI also used a translator.\n"})
    before = drafted.read(APPENDIX)
    drafted.run("polish", "chapters/02-marshes.md", "--write")
    assert "by hand" in drafted.run("declare", status=2).stderr
    assert drafted.read(APPENDIX) == before
