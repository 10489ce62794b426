"""One target's check: the diagnostics of `thesis-cite check`, for the editor's text."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import panflute as pf
from lsprotocol import types

from thesis_cite.compiler.build import check_project, run_build
from thesis_cite.compiler.index import Index
from thesis_cite.compiler.passes.private import depends_on_format
from thesis_cite.compiler.resolving import Wording, link_to
from thesis_cite.core.cache import stamp
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, ThesisCiteError, UsageError
from thesis_cite.core.files import is_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import start_of
from thesis_cite.project import discovery
from thesis_cite.project.git.branches import check_merges
from thesis_cite.project.loading import Project
from thesis_cite.project.model_appendix import with_declared_uses
from thesis_cite.ui.lsp.documents import Documents, Locator
from thesis_cite.ui.lsp.projects import FORESEEN, Target, load, source_files
from thesis_cite.ui.lsp.verdicts import Finding, QuoteVerdicts, SourceVerdicts, verdicts_folder

NAME = "thesis-cite"

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}
# A setting's fault is a UsageError, whose message starts with its place.
_PLACED = regex(r"(?s)(?P<file>.+?):(?P<line>\d+)(?::(?P<column>\d+))?: (?P<message>.*)")


@dataclass
class Checked:
    """What a check gave. After a fault that stopped it, the index is that of an earlier one."""

    project: Project | None = None
    index: Index = field(default_factory=Index)
    names: dict[str, str] = field(default_factory=dict)
    """What a reference to each numbered label prints, such as "Figure 3"."""
    images: Sequence[Path] = ()
    by_uri: dict[str, list[types.Diagnostic]] = field(default_factory=dict)


class TargetChecker:
    """Checks one target again and again. `run` and `has_disk_changed` belong to one thread."""

    def __init__(self, target: Target, documents: Documents) -> None:
        self.target, self._documents = target, documents
        self.last = Checked()
        self.quotes = QuoteVerdicts()
        self._verdicts = SourceVerdicts()
        self._merged: Sequence[Diagnostic] | None = None
        self._stamps: object = None

    def has_disk_changed(self) -> bool:
        """Tell whether a file has changed since the last call.

        Looking at a few dozen files works on any file system, and needs no recursive watch on the
        folder of a stray file.
        """
        root, project = self.target.root, self.last.project
        paths = [root, verdicts_folder(root), *self.last.images]
        with contextlib.suppress(*FORESEEN):
            paths += filter(None, (self.target.file, discovery.project_file(root)))
            paths += [*source_files(project)] if project else []
            if not self.target.file:
                chapters = discovery.project_chapters(root, self._documents.workspace)
                paths += [*chapters, *sorted({path.parent for path in chapters})]
        before, self._stamps = self._stamps, {stamp(path) for path in paths}
        if before != self._stamps:
            self._verdicts, self._merged = SourceVerdicts(), None
        return before != self._stamps

    def run(self) -> Checked:
        """Check the target as it is now. Whatever goes wrong becomes a diagnostic."""
        checked = replace(self.last, project=None)
        faults: list[Diagnostic] = []
        findings: list[Finding] = []
        try:
            checked.project = project = load(self.target, self._documents)
            if not all(chapter.is_settings for chapter in project.chapters):
                faults, findings = self._check(project, checked)
        except Exception as error:
            faults = [*(checked.project.faults if checked.project else ()), *_faults_of(error)]
        checked.by_uri = self._convert(checked.project, faults, findings)
        return checked

    def _check(self, project: Project, checked: Checked) -> tuple[list[Diagnostic], list[Finding]]:
        whole = with_declared_uses(project)
        document = check_project(whole)
        report = document.report()
        checked.index, checked.images = document.index, list(document.named_files)
        checked.names = _printed_names(project, document.index)
        if any(map(depends_on_format, project.chapters)):
            report = run_build(whole, {}).report
        # Asking git takes as long as the check. Only a merge's faults move with the text.
        if self._merged is None or self._merged:
            self._merged = check_merges(project)
        faults = [*self._merged, *report.diagnostics, *self.quotes.diagnostics(project)]
        return faults, list(self._verdicts.findings(project, document.sources))

    def _convert(
        self, project: Project | None, faults: Sequence[Diagnostic], findings: Sequence[Finding]
    ) -> dict[str, list[types.Diagnostic]]:
        files = [chapter.file for chapter in project.chapters] if project else []
        locator, by_uri = Locator(self._documents, files), defaultdict(list)

        def add(place: Place, severity: Severity, message: str, code: str) -> None:
            place = place if place.file else start_of(self._main_file(project))
            try:
                location = locator.location_of(place)
            except InputError:  # a file that is no text has no lines
                start, uri = types.Position(0, 0), self._documents.uri_of(Path(place.file or ""))
                location = types.Location(uri, types.Range(start, start))
            by_uri[location.uri].append(
                types.Diagnostic(location.range, message, _SEVERITIES[severity], code, source=NAME)
            )

        for fault in faults:
            add(
                fault.place,
                fault.severity,
                f"{fault.message}\n{fault.hint}".strip(),
                fault.code.value,
            )
        for finding in findings:
            add(*finding, "verify")
        return dict(by_uri)

    def _main_file(self, project: Project | None) -> Path:
        """Return where a fault of the whole run is shown: if possible, in an open file."""
        root = self.target.root
        paths = [self.target.file, discovery.project_file(root)]
        paths += [chapter.file.path for chapter in project.chapters] if project else []
        paths += [] if project else discovery.project_chapters(root, self._documents.workspace)
        found = [path for path in paths if path]
        return next(filter(self._documents.at, found), found[0] if found else root)


def _faults_of(error: Exception) -> Sequence[Diagnostic]:
    if isinstance(error, InputError):
        return error.diagnostics
    message, place = str(error), Place()
    hint = error.hint if isinstance(error, ThesisCiteError) else ""
    if not isinstance(error, FORESEEN):
        logging.getLogger(NAME).error("the check failed", exc_info=error)
        message, hint = f"the check failed: {error!r}", "This is a bug. The server's log has more."
    placed = _PLACED.match(message) if isinstance(error, UsageError) else None
    if placed and is_file(Path(placed["file"])):
        place = Place(placed["file"], int(placed["line"]), int(placed["column"] or 1))
        message = placed["message"]
    return [Diagnostic(Code.UNREADABLE_FILE, place, message, hint)]


def _printed_names(project: Project, index: Index) -> dict[str, str]:
    wording = Wording(project.language, has_chapters=project.settings.layout.name == "thesis")
    numbered = (name for name in index.targets if index.numbered(name))
    links = {name: link_to(name, index, wording, bare=False) for name in numbered}
    texts = {name: link.content.list for name, link in links.items()}
    # A title in quotation marks says nothing new, and a note has no number yet.
    return {
        name: text[0].text.replace("\xa0", " ")
        for name, text in texts.items()
        if len(text) == 1 and isinstance(text[0], pf.Str)
    }
