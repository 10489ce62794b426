"""What `init` wrote as an example. While it is unchanged, it is not the writer's text."""

from functools import cache

import yaml

from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.project import Project
from thesis_cite.storage.resources import resource

# The only chapter of a project that was made around a bibliography.
_EMPTY = "# 1\n"


def sample_chapters(project: Project) -> list[Chapter]:
    """None where the settings list the chapters, since those files must go on existing."""
    listed = "chapters" in project.values
    return [] if listed else [c for c in project.chapters if c.text in _chapters()]


def is_unset(project: Project, name: str) -> bool:
    setting = project.values.get(name)
    return setting is None or str(setting.value).strip() in _values(name)


@cache
def _chapters() -> set[str]:
    paths = resource("templates", "project").glob("*/chapters/*.md")
    return {_EMPTY, *(path.read_text(encoding="utf-8") for path in paths)}


def _values(name: str) -> set[str]:
    paths = resource("templates", "project").glob("*/thesis.yaml")
    # `@lang@` is a blank to fill in, and no YAML.
    texts = (path.read_text(encoding="utf-8").replace("@", "") for path in paths)
    return {yaml.safe_load(text)[name].strip() for text in texts}
