"""`pandoc --filter thesis-cite`: the build's checks and citeproc, on a tree from pandoc."""

from dataclasses import dataclass, replace
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography.styles import Style
from thesis_cite.compiler.checking import CheckedDocument, Checker, as_one_part
from thesis_cite.compiler.citing.formatting import Citing, format_citations
from thesis_cite.compiler.citing.listing import Lister, Listing
from thesis_cite.compiler.citing.reference_list import insert_reference_lists
from thesis_cite.compiler.filter.inputs import Input, Reparser
from thesis_cite.compiler.filter.invocation import Invocation, pandoc_version
from thesis_cite.compiler.index import Numbering
from thesis_cite.compiler.passes.markers import lift_references
from thesis_cite.compiler.passes.notes import consolidate_notes
from thesis_cite.compiler.passes.tex_citations import is_tex_citation
from thesis_cite.compiler.passes.typography import part_adjacent_marks
from thesis_cite.compiler.resolving import Wording
from thesis_cite.compiler.section import Reading
from thesis_cite.core.diagnostics import InputError, Place, Report, ToolError
from thesis_cite.core.text import display_name
from thesis_cite.markdown.limits import depth_limited
from thesis_cite.markdown.nodes import unmark_files
from thesis_cite.markdown.tree import clone, dumps, dumps_for, find, meta
from thesis_cite.project import discovery
from thesis_cite.project.history import History
from thesis_cite.writers.spans import family, lower_spans, refer_by_tex, write_numbers


@dataclass(frozen=True)
class Filtered:
    report: Report
    ast: str | None
    """None if an error stopped the document."""


def run_filter(ast: str, target: str, invocation: Invocation) -> Filtered:
    try:
        with depth_limited():
            return _Filter(Input(ast, invocation), target).run()
    except InputError as error:
        return Filtered(Report(error.diagnostics), None)


@dataclass
class _Filter:
    input: Input
    target: str

    def run(self) -> Filtered:
        self._refuse_half_written_files()
        draft = self.input.flag("thesis-cite-draft", default=False)
        reparser = Reparser(self.input)
        repaired = reparser.repaired()
        doc = self.input.doc if repaired is None else repaired
        pristine = clone(self.input.doc) if self.input.binding and repaired is None else None
        invocation = self.input.invocation
        if invocation.leaves_citations_to_tex:
            for raw in filter(is_tex_citation, find(doc, (pf.RawInline, pf.RawBlock))):
                raw.format = "latex"  # it is then marked as TeX, and stays
        reading = Reading(
            self.input.bibliography,
            self.input.binding,
            joined=repaired is not None,
            is_whole=lambda: pristine is None or reparser.is_parse_of_files(pristine),
            fallback=Place(
                display_name(self.input.files[0]) if len(self.input.files) == 1 else None
            ),
            quarto=self.input.quarto,
            reads_citations=self.input.quarto or self.input.invocation.reads_citations,
            raw_format=family(self.target),
            crossrefs=self.input.flag("thesis-cite-crossref", default=not invocation.runs_crossref),
            is_markdown=invocation.reader == "markdown",
            reads_more=invocation.reads_more,
        )
        faults = list(reparser.unrepaired()) if repaired is None else []
        checker = Checker(reading, self.input.lock, self.input.settings)
        checked = checker.check(doc, as_one_part(doc, reading))
        checked.diagnostics += faults
        has_numbers = not self.input.quarto and self._link(checked, reading)
        checked.join_sections()
        if not self.input.quarto:
            tex_cites = invocation.leaves_citations_to_tex
            checked.add_lost_content(doc, family(self.target), tex_cites=tex_cites)
        if checked.report().errors and not draft:
            return Filtered(checked.report(), None)
        self._render(checked)
        if checked.report().errors and not draft:  # `rules` may make an error of a late warning
            return Filtered(checked.report(), None)
        if has_numbers:
            self._write_numbers(doc)
        self._take_out_our_keys(doc)
        wraps = invocation.options.get("wrap") != "none"
        ast = dumps_for(self.target, doc, wraps=wraps) if invocation.is_plain else dumps(doc)
        return Filtered(checked.report(), ast)

    def _refuse_half_written_files(self) -> None:
        """Pandoc has read the files before we can put them back."""
        folders = {file.parent: file for file in self.input.files if file.is_file()}
        roots = {discovery.find_root([file]) for file in folders.values()}
        if [root for root in roots if History(root).recover()]:
            message = "an earlier thesis-cite was cut off while it wrote these files"
            raise ToolError(message, "The old files are back. Run pandoc again.")

    def _link(self, checked: CheckedDocument, reading: Reading) -> bool:
        """Leave headings as they are. Number the captions, and return True, if one is cited."""
        invocation = self.input.invocation
        has_numbers = reading.crossrefs and any(s.facts.references for s in checked.sections)
        if reading.crossrefs:
            headings = has_numbers and invocation.is_set("number-sections")
            numbering = Numbering(headings, captions=has_numbers, as_pandoc=True)
            checked.link(numbering, Wording(self.input.language))
        if self.input.binding:  # other input may carry its images inside it
            beside = [file.parent for file in self.input.files]
            output = Path(invocation.options.get("output-file", "-")).parent
            pandocs = [*invocation.folders, *[output] * (family(self.target) == "html")]
            checked.find_files(lambda index: [beside[index], *beside], pandocs=pandocs)
        return has_numbers

    def _write_numbers(self, doc: pf.Doc) -> None:
        if family(self.target) == "latex":
            refer_by_tex(doc)
        elif self.target == "typst":
            doc.content.list.insert(0, pf.RawBlock("#set figure(numbering: none)", "typst"))
        write_numbers(doc, self.input.language, headings=False)

    def _take_out_our_keys(self, doc: pf.Doc) -> None:
        """Only where the value shows that it is ours: pandoc-crossref has a `chapters` too."""
        ours = {"notes": dict, "rules": dict, "chapters": list, "appendices": list}
        for key, kind in ours.items():
            if isinstance(self.input.values.get(key), kind) and not self.input.quarto:
                del meta(doc)[key]
        for key in ("host", "sources", "project") if self.input.quarto else ():
            meta(doc).pop(f"thesis-cite-{key}", None)  # Word would keep the paths as properties

    def _plan_lists(self, checked: CheckedDocument, style: Style) -> Listing:
        """Plan as a build does. In the styles of others, statutes stay listed, as in pandoc."""
        known, form = self.input.bibliography, style.form
        lists_statutes = self.input.flag("list-statutes", default=not form.primary_forms)
        named = {
            name: known.ids_in(files) for name, files in self.input.named_files.items() if name
        }
        listing = Lister(
            checked.doc,
            checked.sources,
            known,
            named,
            lists_statutes or not (form.notes or form.author_date),
            prints_lists=style.has_list
            and self.input.values.get("suppress-bibliography") != "true",
            as_pandoc=True,
        ).plan()
        checked.diagnostics += listing.faults
        return listing

    def _render(self, checked: CheckedDocument) -> None:
        doc = checked.doc
        unmark_files(doc)
        lift_references(doc)
        formats = self.input.flag("thesis-cite-citeproc", default=not self.input.quarto)
        formats = formats and not self.input.invocation.leaves_citations_to_tex
        style = self.input.style if formats else Style()
        # Where someone else adds notes after us, we cannot know the number that a repeat shows.
        counted = formats or family(self.target) in ("latex", "typst")
        repeat = (
            self.input.settings.notes.repeat
            or not counted
            or "id-prefix" in self.input.invocation.options
        )
        listing = self._plan_lists(checked, style) if formats else None
        consolidate_notes(doc, repeat=repeat, citations_are_notes=style.form.notes)
        if listing:
            pandoc = self.input.invocation.pandoc
            citing = Citing(
                listing.sources,
                style if listing.is_one_list else style.naming_every_author,
                self.input.language if self.input.texts("lang") else style.default_language,
                pandoc,
                adjust_native=False,
                notes=replace(self.input.settings.notes, repeat=repeat, restart=False),
            )
            formatted = format_citations(doc, citing)
            checked.add_warnings(formatted.warnings)
            checked.diagnostics += formatted.faults
            insert_reference_lists(doc, listing, formatted.reference_list())
        part_adjacent_marks(doc)
        lower_spans(doc, self.target, citeproc_macro=pandoc_version() >= (3, 1, 8))
