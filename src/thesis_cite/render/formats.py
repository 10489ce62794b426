"""The output formats, by name and by file extension."""

from pathlib import Path

from thesis_cite.diagnostics import UsageError
from thesis_cite.diagnostics.hints import did_you_mean

#: Each name is also the module of this package that renders it.
EXTENSIONS = {"pdf": ".pdf", "docx": ".docx", "html": ".html", "latex": ".tex", "markdown": ".md"}
_OTHER_NAMES = {"tex": "latex", "md": "markdown", "htm": "html", "word": "docx"}


def named_format(name: str) -> str:
    name = name.strip().lower()
    if (name := _OTHER_NAMES.get(name, name)) not in EXTENSIONS:
        hint = f"{did_you_mean(name, EXTENSIONS)}Choose from: {', '.join(EXTENSIONS)}."
        raise UsageError(f"no such format: {name}", hint)
    return name


def format_of(path: Path) -> str:
    try:
        return named_format(path.suffix[1:])
    except UsageError:
        hint = f"End its name with one of: {', '.join(EXTENSIONS.values())}."
        raise UsageError(f"cannot tell the format of {path}", hint) from None
