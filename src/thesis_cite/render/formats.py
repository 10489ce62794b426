"""The output formats, by name and by file extension."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from thesis_cite.diagnostics import Report, UsageError
from thesis_cite.diagnostics.hints import did_you_mean
from thesis_cite.render.machine import find_libreoffice, font_paths

if TYPE_CHECKING:
    from thesis_cite.render.job import Files, Job
    from thesis_cite.settings import Layout

#: Each name is also the module of this package that renders it.
EXTENSIONS = {"pdf": ".pdf", "docx": ".docx", "html": ".html", "latex": ".tex", "markdown": ".md"}
_OTHER_NAMES = {"tex": "latex", "md": "markdown", "htm": "html", "word": "docx"}


@dataclass(frozen=True)
class Built:
    report: Report
    files: "Files" = field(default_factory=dict)
    """Empty if the gate stopped the build."""
    inputs: dict[Path, str | None] = field(default_factory=dict)
    """The digest of each file that the text names, and None where one was looked for in vain."""
    repeatable: bool = True
    """False if a program failed that may work the next time."""
    cited: tuple[str, ...] = ()
    """The keys that the text cites, as it has them."""


@dataclass(frozen=True)
class Format:
    name: str
    function: str = "render"

    def target(self, layout: "Layout") -> str:
        """The pandoc writer that the format goes through."""
        if self.name == "pdf":
            return "typst" if layout.engine == "typst" else "latex"
        return self.name

    def machine_inputs(self, root: Path) -> list[Path]:
        office = None
        with contextlib.suppress(UsageError):  # it is raised again if LibreOffice is needed
            office = find_libreoffice() if self.name == "docx" else None
        fonts = font_paths(root) if office or self.name == "pdf" else ()
        return [*fonts, *([Path(office).resolve()] if office else [])]

    def render(self, job: "Job") -> "Files":
        """A format's libraries are imported only when it is asked for."""
        module = "tex_pdf" if self.name == "pdf" and job.layout.engine != "typst" else self.name
        render: Callable[[Job], Files] = getattr(
            import_module(f"{__package__}.{module}"), self.function
        )
        from thesis_cite.render.private import drop_keys, private_keys

        if not (job.has_own_options or self.target(job.layout) in job.layout.templates):
            # Pandoc prints a note even from a value that no template names.
            drop_keys(job.doc, private_keys(job.doc))
        return render(job)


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
