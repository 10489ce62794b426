"""A new project, from the skeleton in `templates/project`."""

import json
import re
from pathlib import Path

from thesis_cite.bibliography.styles import find_style
from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import resource, write_files
from thesis_cite.core.languages import language
from thesis_cite.core.settings import Setting
from thesis_cite.project import discovery

# A skeleton file that had its real name would take effect in this repository.
_REAL_NAMES = {"gitignore": ".gitignore", "workflow.yml": ".github/workflows/thesis.yml"}


def create_project(
    folder: Path, lang: str, style: str, source: str | None
) -> tuple[list[Path], list[Path]]:
    """Write the files that are lacking. Return those, and the ones that were there already."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file", "Name a folder.")
    chosen = language(lang) or Setting("--lang", lang).refuse("Give a tag such as de.")
    find_style(style, [folder])
    values = {
        "lang": _yaml(chosen.tag),
        "style": _yaml(style),
        "source": _yaml(source) if source else "${{ vars.THESIS_CITE_SOURCE }}",
    }
    own_text = folder.is_dir() and discovery.chapters_in(folder)
    own_sources = discovery.default_bibliography(folder)
    files, kept = {}, []
    skeletons = resource("templates", "project")
    code = chosen.code if (skeletons / chosen.code).is_dir() else "en"
    for skeleton in (skeletons / "all", skeletons / code):
        for template in sorted(path for path in skeleton.rglob("*") if path.is_file()):
            name = template.relative_to(skeleton).as_posix()
            path = folder / _REAL_NAMES.get(name, name)
            # The sample chapters cite the sample sources, and would hide a writer's own files.
            is_sample = name.startswith("chapters/") and (own_text or own_sources)
            if path.exists() or (name == "thesis.yaml" and discovery.settings_file(folder)):
                kept += [path] if path.exists() else []
            elif not is_sample and not (name == "references.yaml" and (own_text or own_sources)):
                text = template.read_text(encoding="utf-8")
                files[path] = re.sub(r"@(\w+)@", lambda key: values[key[1]], text).encode()
    if own_sources and not own_text:
        files[folder / "chapters" / "01.md"] = b"# 1\n"
    write_files(files)
    return list(files), kept


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"[a-z][\w./-]*", text) and text not in ("no", "on", "off", "yes", "null")
    return text if plain else json.dumps(text)
