"""Several reference lists: by chapter, by file, by type or keyword, and the writer's own works."""

import re

import lxml.html
import pytest
from support import SOURCES, squeeze, text_of

from thesis_cite.core.workspace import Workspace

MORE = """\
- {id: law, type: legislation, title: Dike Act, title-short: DA, issued: 2012}
- {id: case, type: legal_case, title: Sluice case, authority: Court, issued: 2011}
- {id: mine, type: book, author: 'Zorn, Eva', title: My book, issued: 2024, keyword: 'own, new'}
- {id: also, type: book, author: 'Zorn, Eva', title: Next book, issued: 2025, keyword: Own}
"""
MINUTES = "@book{rat, author={Zeug, Al}, title={Ratsbuch}, year=1790}"
CHAPTERS = (
    "# One\n\nA <cite_004> <cite_002>.\n\n## References\n\n"
    "# Two\n\nB <cite_001>, c <cite_002>.\n\n## References"
)


def thesis(work, text, settings=None):
    return work.thesis(text, settings).write({"references.yaml": SOURCES + MORE})


def lists_of(html):
    """Each list's keys. No identifier is given twice, and no link leads nowhere."""
    page = lxml.html.fromstring(html)
    names = page.xpath("//@id")
    assert len(names) == len(set(names))
    assert {url[1:] for url in page.xpath("//a/@href") if url[0] == "#"} <= set(names)
    found = page.find_class("csl-bib-body")
    return [
        [re.sub(r"^ref\d*-", "", e.get("id")) for e in d.find_class("csl-entry")] for d in found
    ]


def test_each_chapter_lists_its_sources_and_links_to_its_own_list(work):
    html = thesis(work, CHAPTERS).html()
    assert lists_of(html) == [["cite_004", "cite_002"], ["cite_001", "cite_002"]]
    assert re.findall(r"2019[ab]?", text_of(html)) == ["2019b", "2019b", "2019a", "2019a"]
    assert re.findall(r'href="#(ref\d*-cite_002)"', html) == re.findall(
        r'id="(ref\d*-cite_002)"', html
    )


def test_a_source_has_one_number_in_all_lists(work):
    html = thesis(work, CHAPTERS + "\n\n# References").html(style="ieee")
    entries = lxml.html.fromstring(html).find_class("csl-entry")
    assert "".join(squeeze(entry.text_content())[1] for entry in entries) == "12" + "23" + "123"


def test_a_list_never_opens_with_a_dash_for_an_author_of_another(work):
    html = thesis(work, CHAPTERS).html(style="mla")
    assert text_of(html).count("Abel, Ida") == 2


def test_lists_take_their_types_and_the_plain_one_takes_the_rest(work):
    text = (
        "A [@law; @case; @cite_002].\n\n# Cases\n\n::: {#refs-cases type='legal_case'}\n:::\n\n"
        "# Statutes\n\n::: {#refs-laws type='legislation treaty'}\n:::\n\n# References"
    )
    assert lists_of(thesis(work, text).html()) == [["case"], ["law"], ["cite_002"]]


@pytest.mark.parametrize(
    "own",
    [
        "# List of Publications\n\n::: {#refs-own keyword=own}\n:::",
        "# Works\n\n::: {#refs-own keys='mine, also'}\n:::",
    ],
)
def test_own_publications_need_no_citation_and_a_cited_one_is_in_both_lists(work, own):
    html = thesis(work, f"{own}\n\n# One\n\nA [@mine; @cite_002].").html()
    assert lists_of(html) == [["mine", "also"], ["cite_002", "mine"]]
    assert html.index('id="ref-mine"') > html.index('id="ref-cite_002"')


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (f"# Zero\n\nA <cite_003>.\n\n{CHAPTERS}", [("unlisted-source", 3)]),
        (f"{CHAPTERS}\n\n# Three\n\nNone.\n\n## References", [("empty-section", 17)]),
        ("A [@case; @mine].\n\n::: {#refs-a type=case}\n:::", [("unlisted-source", 1)]),
        ("A [@case].\n\n::: {#refs-typo}\n:::", [("unlisted-source", 3)]),
        (
            "A [@case].\n\n::: {#refs-a keys='mien'}\n:::",
            [("empty-section", 3), ("undefined-citation", 3)],
        ),
    ],
)
def test_check_names_a_source_without_a_list_and_a_list_without_sources(work, text, faults):
    assert sorted((code, line) for code, _, line in thesis(work, text).faults()) == faults


def test_named_files_get_their_lists_in_the_build_and_the_filter_and_stay_apart(work):
    settings = "bibliography: {quellen: quellen.bib, literatur: references.yaml}\n"
    text = "A <cite_002> [@rat].\n\n::: {#refs-quellen}\n:::\n\n::: {#refs-literatur}\n:::"
    thesis(work, text, settings).write({"quellen.bib": MINUTES})
    filtered = work.filter("a.md", "--metadata-file=thesis.yaml").stdout
    assert lists_of(work.html()) == lists_of(filtered) == [["rat"], ["cite_002"]]

    work.run("import", "quellen.bib")
    work.write({"new.bib": "@book{new, author={Neu, Bo}, title={Neues}, year=2001}"})
    work.run("import", "new.bib")
    assert "quellen: quellen.yaml" in work.read("thesis.yaml")
    assert "Ratsbuch" in work.read("quellen.yaml")
    assert "Neues" in work.read("references.yaml")


def test_biblatex_formats_only_the_latex_of_a_build(work):
    thesis(work, CHAPTERS, "cite-method: biblatex\n").run("build", "--to", "latex,html")
    assert "Köhler, 2015" in text_of(work.read("build/thesis.html"))
    assert "2015" not in work.read("build/thesis.tex")


def test_a_rebuild_follows_the_lists(work):
    text = "# One\n\nA [@law, § 3].\n\nB <cite_002>.\n\nMore.\n\n# Two\n\nC <cite_002>.\n\nEnd."
    by_chapter = text.replace("More.", "## References").replace("End.", "## References")
    statutes = f"{text}\n\n# Laws\n\n::: {{#refs-a type=legislation}}\n:::\n\n# References"
    workspace = Workspace()
    for version in (text, statutes, text, by_chapter, text):
        thesis(work, version)
        assert work.html(workspace=workspace) == work.html(cache=False)


@pytest.mark.parametrize(
    ("title", "listed"),
    [("Papers on the commons", []), ("Publications arising from this thesis", ["mine", "also"])],
)
def test_only_a_whole_title_asks_for_uncited_works(work, title, listed):
    text = f"# {title}\n\nA <cite_001>.\n\n## Sources\n\n::: {{#refs-b keyword=own}}\n:::"
    html = thesis(work, f"{text}\n\n# References").html()
    assert [key for key in ("mine", "also") if f'id="ref-{key}"' in html] == listed


def test_merge_and_remove_follow_the_keys_of_a_list(work):
    div = "A <cite_001>.\n\n# Works\n\n::: {{#refs-own keys={}}}\n:::\n"
    thesis(work, div.format('"@also, cite_002 mine"'), "title: T")
    work.run("merge", "cite_003", "cite_002")
    assert work.read("a.md").strip() == div.format('"@also, cite_003 mine"').strip()
    work.run("merge", "mine", "also")
    assert work.read("a.md").strip() == div.format('"@mine, cite_003"').strip()
    work.run("remove", "mine")
    assert work.read("a.md").strip() == div.format('"cite_003"').strip()
    assert work.faults() == []


def test_a_source_in_two_lists_has_one_plain_identifier(work):
    chapter = "# {}\n\nEbb <cite_002>.\n\n## References\n"
    html = work.thesis(chapter.format("One")).write({"b.md": chapter.format("Two")}).html()
    assert re.findall(r'id="(ref\d*-[^"]+)"', html) == ["ref-cite_002", "ref2-cite_002"]
    assert 'href="#ref2-cite_002"' in html


def test_a_table_of_cases_is_no_chapter_and_takes_its_rulings_from_their_file(work):
    sources = (
        "- {id: case, type: legal_case, authority: BGH, number: I ZR 1/18, issued: 2019}\n"
        "- {id: book, type: book, author: [{family: Roe}], title: Salt, issued: 2001}\n"
    )
    text = (
        "# One\n\nSo [@case; @book].\n\n# Entscheidungen\n\n"
        "::: {#refs-cases type=legal_case}\n:::\n\n"
        "# Literatur\n\n::: {#refs-works}\n:::"
    )
    work.thesis(text, "layout: thesis\nbibliography: {works: references.yaml}\n")
    page = lxml.html.fromstring(work.write({"references.yaml": sources}).html())
    assert page.xpath("//*[@id='refs-cases']/*/@id") == ["ref-case"]
    assert page.xpath("//*[@id='refs-works']/*/@id") == ["ref-book"]
    assert page.xpath("string(//h1[@id='entscheidungen'])") == "Entscheidungen"
