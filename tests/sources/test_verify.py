"""`verify` fails only on firm evidence, and says what it could not check."""

import json
from itertools import zip_longest

import lxml.html
import pytest
from documents import article

from thesis_cite.core.progress import Progress
from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.services.catalogues.work import Work
from thesis_cite.sources.fulltext.numbering import cited_pages
from thesis_cite.sources.verify.run import Scope, verify
from thesis_cite.sources.verify.works import differences

DUNES = {
    "type": "article-journal",
    "title": "How young dunes move inland",
    "author": [{"family": "Ek", "given": "Ann"}, {"family": "van der Möhl", "given": "Bo"}],
    "issued": {"date-parts": [[2001]]},
    "DOI": "10.5555/dunes",
}
NO_DOI = {name: value for name, value in DUNES.items() if name != "DOI"}
NO_HITS = {
    "/crossref/works": {"message": {"items": []}},
    "/openalex/works": {"results": []},
    "/semantic_scholar/paper/search": {"total": 0},
}
QUOTE = "a dune moves about 4 metres in a stormy year"
PAPER = article(
    DUNES["title"],
    "Grass holds the sand in place on the seaward side of the ridge.",
    f"We found that {QUOTE}. Fences did little to slow it down.",
    "The ridge reached the village within one human lifetime.",
    first_page=41,
)


def cite(work, text="A <cite_001>.", *entries):
    listed = [entry | {"id": f"cite_00{n}"} for n, entry in enumerate(entries or [DUNES], 1)]
    return work.write({"a.md": text + "\n", "references.json": json.dumps(listed)})


def found(**scope):
    return verify(load_project([], Overrides()), Scope(**scope), Progress()).report.diagnostics


def codes(**scope):
    return [diagnostic.code for diagnostic in found(**scope)]


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        ({"title": "RETRACTED: HOW YOUNG DUNES MOVE INLAND."}, []),
        ({"title": "How young <i>dunes</i> move inland: a survey"}, []),
        ({"title": "Coastal Series / How young dunes move inland, revised"}, ["title"]),
        ({"title": "Как движутся дюны", "author": [{"family": "Эк"}]}, []),
        ({"author": [{"family": "Ann", "given": "Ek"}, {"family": "Moehl"}, {"family": "Oz"}]}, []),
        ({"author": [{"literal": "The Dune Consortium"}]}, []),
        ({"issued": {"date-parts": [[2002]]}}, []),
        ({"title": "How old dunes move inland"}, ["title"]),
        ({"author": [{"family": "Oz"}, {"family": "Um"}]}, ["authors"]),
        ({"issued": {"date-parts": [[2004]]}}, ["year"]),
    ],
)
def test_only_a_firm_difference_counts(record, fields):
    assert [difference.field for difference in differences(DUNES, Work(DUNES | record))] == fields


def test_a_mismatch_shows_both_values_and_a_second_run_asks_nobody(work, serve):
    server = serve({"/doi/10.5555/dunes": DUNES | {"title": "Reefs of the north"}})
    cite(work)
    (fault,) = found()
    assert (fault.code, fault.file) == ("source-mismatch", "references.json")
    assert DUNES["title"] in fault.message and "Reefs of the north" in fault.message
    asked = len(server.requests)
    assert found() == (fault,) and len(server.requests) == asked


def test_a_retraction_fails_unless_each_paragraph_that_cites_it_says_so(work, serve):
    retracted = DUNES | {"updated-by": [{"type": "correction"}, {"type": "retraction"}]}
    serve({"/doi/10.5555/dunes": DUNES, "/crossref/works/*": {"message": retracted}})
    known = "A <cite_001>. <!-- thesis-cite: ignore retracted-source -->"
    cite(work, f"{known}\n\nB <cite_001>.")
    assert codes() == ["retracted-source"]
    cite(work, known)
    assert codes() == []


@pytest.mark.parametrize(
    ("entry", "routes", "expected"),
    [
        (DUNES, {"/doi/10*": DUNES}, []),
        (DUNES, {}, ["source-not-found"]),
        (DUNES, {"/doi/*": 503, "/crossref/*": 503, "/crossref/works": 503}, ["not-checked"]),
        (DUNES, {"/doi/*": 503, "/crossref/works/*": {"message": DUNES}}, []),
        (DUNES, {"/doi/10*": DUNES, "/crossref/works/*": 429, "/openalex/*": 429}, ["not-checked"]),
        (NO_DOI, {}, ["not-checked"]),
        (NO_DOI, {"/crossref/works": {"message": {"items": [DUNES]}}}, []),
        (DUNES | {"DOI": "10.1234/XXXXX"}, {}, ["placeholder-source"]),
    ],
)
def test_sources(work, serve, entry, routes, expected):
    serve(NO_HITS | routes)
    cite(work, "A <cite_001>.", entry, DUNES | {"DOI": "10.5555/uncited", "title": "Uncited"})
    assert codes() == expected


def test_the_nearest_hit_is_only_a_hint(work, serve):
    other = DUNES | {"author": [{"family": "Oz"}]}
    serve(NO_HITS | {"/crossref/works": {"message": {"items": [other]}}})
    cite(work, "A <cite_001>.", NO_DOI)
    (fault,) = found()
    assert fault.code == "not-checked" and "(Oz, 2001), DOI 10.5555/dunes" in fault.hint


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (200, []),
        (404, ["dead-link"]),
        (410, ["dead-link"]),
        (403, ["not-checked"]),
        (429, ["not-checked"]),
    ],
)
def test_a_link_is_dead_only_on_404_or_410(work, serve, status, expected):
    url = serve({"/a_(b)": status}).allow_links().url + "/a_(b)"
    cite(
        work,
        f"A <cite_001>.[^1] B.^[{url}.]\n\n[^1]: [{url[:-3]}…]({url}).",
        {"title": "T", "URL": url},
    )
    assert codes() == expected * 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('So "{}" <cite_001, p. 42>.', []),
        ("So „{}“ <vgl. cite_001, S. 41 f.>.", []),
        ("So ‘{}.’ [@cite_001, 41-42]", []),
        ('So "*a dune* moves […] in a\nstormy year" <cite_002; cite_001>.', []),
        ('So "{}" <cite_001, p. 43>.', ["wrong-page"]),
        ('@cite_001 [p. 41] writes: "{}". Others agree <cite_002>.', ["wrong-page"]),
        ('So "{}".[^1]\n\n[^1]: Vgl. <cite_001, S. 41>.', ["wrong-page"]),
        ("As it says <cite_001, p. 43>:\n\n> {}.", ["wrong-page"]),
        ("> {}.\n> Fences did little. <cite_001, p. 41>", ["wrong-page"]),
        ("> {}.\n\n<cite_001, p. 41>", ["wrong-page"]),
        ('So "a dune moves about 5 metres in a stormy year" <cite_001>.', ["quote-not-found"]),
        ('So "the sea is made of soup. It is warm." <cite_001>', ["quote-not-found"]),
        ('So "the sea is made of soup" <cite_001; cite_002>.', ["not-checked"]),
        (
            'So "die Düne wandert vier Meter im Jahr" <cite_001, S. 42, eigene Übersetzung>.',
            ["not-checked"],
        ),
        ('The question "what shall we do with it" is still asked <cite_001>.', ["not-checked"]),
        ('It is a "walking hill" <cite_001>, as in "The Lore of the Northern Sea" <cite_001>.', []),
        ("In \"How young dunes move inland\" <cite_001>, it's the dunes' turn.", []),
        ('So "{}" <cite_001, chap. 7>.', []),
        ('@cite_001 says that "{}" (p. 42).', []),
        ('@cite_001 says that "{}" (p. 43).', ["wrong-page"]),
        ('Dunes move <cite_001>. Indeed, "{}" (S. 43).', ["wrong-page"]),
        ("@cite_001 says:\n\n> {}. (p. 42)", []),
        ("@cite_001 says:\n\n> {}. (p. 43)", ["wrong-page"]),
        (
            "Dunes move <cite_002,\np. 7>.\n\n> **Note:** so <cite_002,\n> p. 7>.",
            ["wrong-page"] * 2,
        ),
        ("Dunes move <cite_002, p. 7; cite_002, pp. 103-5; cite_002, 2. Aufl.>.", ["wrong-page"]),
    ],
)
def test_quotes_and_pages(work, text, expected):
    other = {"type": "article-journal", "title": "Reefs", "page": "101-19"}
    cite(work, text.replace("{}", QUOTE), DUNES, other).write({"sources/cite_001.pdf": PAPER})
    assert codes(offline=True) == expected


def grid(*rows):
    """A grid table. Each row is a list of cells, with line breaks where they wrap."""
    border = "+" + "+".join(["-" * 42] * len(rows[0])) + "+"
    lines = [border]
    for row in rows:
        parts = zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
        lines += [*("".join(f"| {part:41}" for part in line) + "|" for line in parts), border]
    return "\n".join(lines)


WRAPPED = '"a dune moves about 4 metres\nin a stormy year" [see\n@berg, p. 43].'


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (f'As @{{berg}} [p. 43] puts it: "{QUOTE}".', "@{berg} [p. 43]"),
        (f'So "{QUOTE}" [see @berg, p. 43].', "[see @berg, p. 43]"),
        (f'So "{QUOTE}".^[See [@berg, p. 43].]', "[@berg, p. 43]"),
        (f'Dunes move.^[Indeed, "{QUOTE}" [@berg, p. 43].]', "[@berg, p. 43]"),
        (grid(["One\ntwo\nthree", WRAPPED], ["Four", "five"]), "[see\n@berg, p. 43]"),
        (grid(["", "Zero"], [WRAPPED, 'A "6" pipe\nand\nmore']), "[see\n@berg, p. 43]"),
    ],
)
def test_every_form_of_marker_backs_its_quote(work, text, written):
    files = {"references.json": json.dumps([DUNES | {"id": "berg"}]), "sources/berg.pdf": PAPER}
    work.write(files | {"a.md": text + "\n"})
    result = verify(load_project([], Overrides()), Scope(offline=True), Progress())
    assert [citation.marker for citation in result.citations if citation.keys] == [written]
    (fault,) = result.report.diagnostics
    assert "on page 42 of berg, not on 43" in fault.message
    assert marked(work, fault).startswith('"a dune') and marked(work, fault).endswith('year"')


def test_a_sentence_in_a_table_does_not_run_across_the_lines_of_other_cells(work):
    cite(work, grid(["Fences slow\na dune <cite_001,\np. 42>.", "Grass is\ncheaper\nby far."]))
    (citation,) = verify(load_project([], Overrides()), Scope(offline=True), Progress()).citations
    assert citation.sentence == "Fences slow a dune."
    assert (citation.place.line, citation.place.end_line) == (3, 4)


def marked(work, fault):
    lines = work.read(fault.file).split("\n")[fault.line - 1 : fault.end_line]
    lines[-1] = lines[-1][: fault.end_column - 1]
    return "\n".join(lines)[fault.column - 1 :]


@pytest.mark.parametrize(
    "text",
    [
        'So «"a dune never moves in a stormy year"» <cite_001>. More.',
        "«> A dune never moves\n> in a stormy year» <cite_001>.",
        'Dunes move <cite_001>. So «"a dune never moves in a stormy year"», they say.',
        "Dunes move «<cite_001, p. 99>» far.",
        "Dunes move.^[See («https://example.com/a\\_b»), too.]",
    ],
)
def test_a_fault_spans_the_text_that_it_is_about(work, text):
    cite(work, text.replace("«", "").replace("»", "")).write({"sources/cite_001.pdf": PAPER})
    (fault,) = found(offline=True)
    assert marked(work, fault) == text[text.index("«") + 1 : text.index("»")]


def test_a_fault_names_the_right_page_or_the_nearest_passage(work):
    text = (
        f'A "{QUOTE}" <cite_001, p. 41>.\n\nB "{QUOTE.replace("moves", "never moves")}" <cite_001>.'
    )
    cite(work, text).write({"sources/cite_001.pdf": PAPER})
    page, quote = found(offline=True)
    assert "on page 42" in page.message and (page.line, page.column) == (1, 3)
    assert QUOTE in quote.hint and "page 42" in quote.hint


def test_an_unknown_page_is_no_error_until_the_writer_states_the_offset(work):
    cite(work, f'A "{QUOTE}" <cite_001, p. 9>.').write({"sources/cite_001.txt": f"One.\f{QUOTE}."})
    assert codes(offline=True) == ["not-checked"]
    work.write({"thesis.yaml": "page-offsets: {cite_001: 10}\n"})
    assert codes(offline=True) == ["wrong-page"] and work.codes() == []


def test_a_damaged_full_text_is_named_but_fails_nothing(work):
    cite(work, f'A "{QUOTE}" <cite_001>.').write({"sources/cite_001.pdf": PAPER[:200]})
    (fault,) = found(offline=True)
    assert fault.code == "not-checked" and "damaged" in fault.message


def test_claims_are_advice_with_the_best_passage(work, serve):
    def judge(_, data, schema):
        return {"passage": 1, "label": "contradicted" if "stop" in data["claim"] else "supported"}

    serve().model(judge)
    cite(work, "Fences stop a dune entirely <cite_001>. Fences did little good <cite_001>.")
    done = work.write({"sources/cite_001.pdf": PAPER}).run("verify", "--offline", "--claims")
    assert done.stdout.count("unsupported-claim") == 1
    assert "on page 42" in done.stdout and "Fences did little to slow it down" in done.stdout


def test_remove_invalid_takes_only_what_is_firmly_gone_and_can_be_undone(work, serve):
    routes = {"/doi/10.5555/down": 503, "/doi/api/*": 503, "/doi/10.5555/real": DUNES, "/here": 200}
    url = serve(NO_HITS | routes | {"/busy": 429}).allow_links().url
    text = f"""\
A <cite_001>. B <cite_001; cite_002>. C <cite_003>. D.[^1] E.[^1][^2] F.[^3] G.[^4]

[^1]: [Old news]({url}/gone).
[^2]: [News]({url}/here).
[^3]: [Busy]({url}/busy).
[^4]: We disagree with most of what {url}/gone has to say."""
    entries = (
        DUNES,
        DUNES | {"DOI": "10.5555/down"},
        DUNES | {"DOI": "10.5555/real", "URL": f"{url}/x"},
    )
    before = cite(work, text, *entries).read("references.json")
    assert "Kept the note" in work.run("verify", "--remove-invalid", status=1).stderr
    assert work.read("a.md").startswith(
        "A <cite_MISSING: was How young dunes move inland (Ek, 2001)>. B <cite_002>. C <cite_003>. "
        "D. <cite_MISSING: was Old news> E.[^2] F.[^3] G.[^4]\n\n[^2]: "
    )
    assert work.codes() == ["missing-source"] * 2
    work.run("rollback", 1)
    assert (work.read("a.md"), work.read("references.json")) == (text + "\n", before)


def test_a_real_work_with_a_mistyped_doi_is_not_removed(work, serve):
    serve({"/crossref/works": {"message": {"items": [DUNES]}}})
    cite(work, "A <cite_001>.", DUNES | {"DOI": "10.5555/dnues"})
    done = work.run("verify", "--remove-invalid", status=1)
    assert "under the DOI 10.5555/dunes" in done.stdout and work.read("a.md") == "A <cite_001>.\n"


def test_the_report_shows_each_citation_with_its_evidence_as_text(work):
    text = f'First. So 1 <img src=x onerror=y> "{QUOTE}" <cite_001, p. 42>. Last.'
    cite(work, text, DUNES | {"title": "<script>alert(1)</script>"})
    work.write({"sources/cite_001.pdf": PAPER})
    page = lxml.html.fromstring(work.run("verify", "--offline", "--format", "html").stdout)
    citation = page.xpath("//article")[0]
    assert citation.get("class") == "confirmed" and not page.xpath("//script | //img")
    assert citation.find_class("sentence")[0].text_content().startswith("So 1 <img")
    assert citation.find("blockquote").text_content() == f"We found that {QUOTE}.cite_001, page 42"


ALTERED = QUOTE.replace("4", "5")
INVENTED = "the sea is made of warm soup"


def verdict_on(work, text):
    other = {"type": "article-journal", "title": "Reefs"}
    text = text.replace("QUOTE", QUOTE).replace("ALTERED", ALTERED).replace("INVENTED", INVENTED)
    reefs = "Reefs are built by very small animals."
    cite(work, text, DUNES, other).write(
        {"sources/cite_001.pdf": PAPER, "sources/cite_002.txt": reefs}
    )
    return codes(offline=True)


@pytest.mark.parametrize(
    "text",
    [
        "> QUOTE (emphasis added) <cite_001, p. 42>",
        "> QUOTE. (Hervorhebung im Original) <cite_001, S. 42>",
        "> QUOTE.\n> — A. Ek et al. <cite_001, p. 42>",
        "> QUOTE (Ek 2001) <cite_001, p. 42>",
        '> "QUOTE", as she puts it <cite_001, p. 42>',
        "> QUOTE <cite_001, p. 42>.\n>\n> Reefs are built by very small animals <cite_002>.",
        "> **Definition 1.** A dune is a hill of sand <cite_001, p. 42>.",
        "> [!NOTE]\n> Dunes matter <cite_001>.",
        "„a dune (die Düne, d. Verf.) moves about 4 metres“ <cite_001, S. 42>.",
        r'"a \emph{dune} moves \ldots{} in a stormy year" <cite_001, p. 42>.',
        '"QUOTE" <cite_001, pp. 41 to 43>, "QUOTE" <cite_001, S. 41 bis 43>.',
        '"QUOTE" <cite_001, p. 41 et seq.>, "QUOTE" <cite_001, S. 41, S. 42>.',
        'Ek <cite_001, p. 41> is clear. "QUOTE."',
        '@cite_001, unlike @cite_002, holds that "QUOTE" (p. 42).',
        'As @cite_002 showed, Ek is wrong that "QUOTE" (p. 42) <cite_001>.',
        "@cite_001 writes, following @cite_002:\n\n> QUOTE (p. 42)",
        'While @cite_001 says "QUOTE", @cite_002 says less.',
        '@cite_001 [p. 42] speaks of "QUOTE"; @cite_002 does not.',
    ],
)
def test_the_writer_s_own_words_beside_a_quote_are_not_held_against_it(work, text):
    assert verdict_on(work, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Following <cite_001>, we ask:\n\n> Is INVENTED?",
        'Some say "INVENTED" <cf. cite_001>.',
        'Some say "INVENTED" <but see cite_001>.',
        'Some say "INVENTED".[^1]\n\n[^1]: For a different view, see <cite_001, p. 42>.',
        "Sie sei „ein Hügel, der sich mit dem Wind bewegt“ <cite_001, S. 42>.",
        '@cite_001 [p. 42] is calm, but a farmer told me "INVENTED".',
        '@cite_001 [p. 42] denies "INVENTED".[^1]\n\n[^1]: A farmer, in conversation.',
        'Ek <cite_001, p. 42> is clear. "ALTERED."',
        "Ek <cite_001, p. 42> is clear.\n\n> ALTERED.",
        '"ALTERED" [@unknown, p. 42].',
        "Dunes move <cite_001, p. 300>.",
    ],
)
def test_what_is_in_doubt_neither_fails_nor_passes_silently(work, text):
    assert verdict_on(work, text) == ["not-checked"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"So {marks.replace('_', 'ALTERED')} <cite_001>."
            for marks in ("‚_‘", "›_‹", ',,_"', "``_''", '“_"', '"_”', '"_ "', r"\enquote{_}")
        ),
        'According to the article, "ALTERED" <cite_001, p. 42>.',
        '@cite_001 [p. 42] argues that "INVENTED".',
        '@cite_001 argues that "INVENTED" (p. 42).',
        '@cite_001 says "QUOTE" <cite_002>.',
        "„ALTERED“ <vgl. cite_001, S. 42>, wie die Übersicht zeigt.",
        'A <cite_001>. "ALTERED" (ibid.).',
        "A.[^1] „ALTERED“[^2]\n\n[^1]: <cite_001>.\n\n[^2]: Ebd., S. 42.",
        '"ALTERED".[^1]\n\n[^1]: <cite_001>. For a very different view of it all, see <cite_002>.',
        "> ALTERED <cite_001, p. 42>, emphasis added.",
        "> ALTERED.\n\n— Ek <cite_001, p. 42>",
        "> QUOTE — and never any further <cite_001, p. 42>",
    ],
)
def test_an_altered_quote_fails_however_it_is_marked_and_cited(work, text):
    assert verdict_on(work, text) == ["quote-not-found"]


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "»«"])
@pytest.mark.parametrize("repeats_the_mark", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("4 metres", "little", []),
        ("5 metres", "little", [("quote-not-found", 1)]),
        ("4 metres", "much", [("quote-not-found", 3)]),
    ],
)
def test_a_quote_may_run_over_paragraphs(work, marks, repeats_the_mark, first, second, expected):
    opening, closing = marks
    text = (
        f"She found that {opening}a dune moves about {first} in a stormy year.\n\n"
        f"{opening * repeats_the_mark}Fences did {second} to slow it down{closing} <cite_001, 42>."
    )
    cite(work, text).write({"sources/cite_001.pdf": PAPER})
    assert [(fault.code, fault.line) for fault in found(offline=True)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Say "INVENTED.\n\n"QUOTE" <cite_001, p. 42>.', ["not-checked"]),
        ('Say "INVENTED.\n\nShe found "QUOTE" <cite_001, p. 42>.', []),
        ('Say "INVENTED.\n\n# Pipes\n\nIt is as wide as 5" <cite_001>.', []),
        ('Say "INVENTED <cite_001>.\n\nIt is as wide as 5" <cite_001>.', []),
    ],
)
def test_a_forgotten_closing_mark_fails_nothing(work, text, expected):
    assert verdict_on(work, text) == expected


@pytest.mark.parametrize(
    ("quote", "word"),
    [
        ("The fence did […] stop the sand", "not"),
        ("The fence [could] stop the sand", "not"),
        ("the sand, which [never] rose each year", "never"),
        ("The fence did not […] the sand", None),
        ("The fence [didn't] stop the sand", None),
        ("which rose each year. […] The village moved", None),
    ],
)
def test_a_marked_change_that_turns_a_quote_round_is_named(work, quote, word):
    source = (
        "The fence did not stop the sand, which rose each year. "
        "No one had thought that it could do so. The village moved."
    )
    cite(work, f'So "{quote}" <cite_001>.').write({"sources/cite_001.txt": source})
    faults = found(offline=True)
    assert [fault.code for fault in faults] == ["not-checked"] * bool(word)
    assert all(f'"{word}"' in fault.message and "the sand" in fault.hint for fault in faults)


@pytest.mark.parametrize("locator", ["p. 1,384", "S. 1.384", "pp. 1,383–1,385", "pp. 2, 1384"])
def test_a_thousands_separator_is_part_of_a_page(locator):
    assert "1384" in cited_pages(locator) and "384" not in cited_pages(locator)


def test_ibid_has_a_page_of_its_own(work):
    assert verdict_on(work, 'A <cite_001, p. 41>. "QUOTE" (ibid., p. 42).') == []
    assert verdict_on(work, 'A <cite_001, p. 42>. "QUOTE" (ibid., p. 43).') == ["wrong-page"]


def test_a_claim_that_no_search_can_reach_is_not_checked(work, serve):
    serve().model(lambda *_: {"passage": 1, "label": "unrelated"})
    cite(work, "Die Küste wird von dem Wind geformt <cite_001>. The soup is warm <cite_001>.")
    work.write({"sources/cite_001.pdf": PAPER})
    assert codes(offline=True, claims=True) == ["not-checked", "unsupported-claim"]


@pytest.mark.parametrize("doi", ["{10.5555/dunes}", "10.5555/dunes/full", "10.5555/dunes [doi]"])
def test_what_was_copied_along_with_a_doi_is_no_part_of_it(work, serve, doi):
    serve(NO_HITS | {"/doi/10.5555/dunes": DUNES})
    cite(work, "A <cite_001>.", DUNES | {"DOI": doi})
    assert codes() == []


def test_a_link_is_dead_only_if_each_reading_of_it_is(work, serve):
    url = serve({"/Inc.": 200, "/a b": 200, "/here": 200}).allow_links().url
    notes = f"A.^[[Inc]({url}/Inc.)] B.^[[b](<{url}/a b>)] C.^[{url}/here;{url}/here]"
    cite(work, f"{notes} <cite_001>", {"type": "webpage", "URL": f"{url}/here (seen in May)"})
    assert codes() == []


@pytest.mark.parametrize("title", [None, "Как движутся дюны", "Wie die Dünen wandern"])
def test_a_record_that_cannot_be_compared_confirms_nothing(work, serve, title):
    serve({"/doi/10.5555/dunes": DUNES | {"title": title}})
    cite(work)
    assert codes() == ["not-checked"]


def test_a_source_note_without_a_link_is_not_checked(work, serve):
    serve()
    cite(work, "A.[^1] B.[^2]\n\n[^1]: Ann Ek, *Dunes* (Oxford: OUP, 2001).\n\n[^2]: Or so.")
    assert codes() == ["not-checked"]


@pytest.mark.parametrize(
    ("routes", "files"),
    [
        ({"/crossref/works": 503}, {}),
        ({}, {"sources/cite_001.pdf": PAPER}),
    ],
)
def test_a_work_with_a_false_doi_stays_while_it_may_be_real(work, serve, routes, files):
    serve(NO_HITS | routes)
    done = cite(work).write(files).run("verify", "--remove-invalid", status=1)
    assert "Kept cite_001" in done.stderr and "Nothing was removed" in done.stderr
    assert work.read("a.md") == "A <cite_001>.\n"


def test_a_dead_link_removes_no_book_and_misleads_no_ibid(work, serve):
    url = serve(NO_HITS).allow_links().url
    text = f"""\
A <cite_001>. B.[^1] C.[^2] D.[^3] E.[^4]

[^1]: Ann Ek, *Dunes* (Oxford: OUP, 2001), 4, {url}/gone.
[^2]: [Old]({url}/gone); Ek, *Reefs* (Oxford: OUP, 2003).
[^3]: [Old]({url}/gone).
[^4]: Ibid., 4."""
    cite(work, text, NO_DOI | {"type": "book", "URL": f"{url}/gone"})
    assert work.run("verify", "--remove-invalid", status=1).stderr.count("Kept") == 4
    assert work.read("a.md") == text + "\n"


def test_no_note_is_removed_while_one_is_named_by_its_number(work, serve):
    url = serve(NO_HITS).allow_links().url
    text = f"A.[^1] B.[^2] C.[^3]\n\n[^1]: [Old]({url}/gone).\n[^2]: Ek.\n[^3]: See note 1."
    assert "by its number" in cite(work, text).run("verify", "--remove-invalid", status=1).stderr
    assert work.read("a.md") == text + "\n"
