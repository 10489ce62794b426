"""An ID is given once and keeps its meaning, and the writer's bibliography stays as typed."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SOURCES, text_of

from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.core.diagnostics import InputError
from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.project.registry import removal
from thesis_cite.project.registry.registry import open_registry

DUNES = {"type": "book", "title": "Dunes", "author": "Ek, Ann", "issued": "2001"}
REEFS = {"type": "book", "title": "Reefs", "author": "Oz, Bo", "issued": "2002"}


def register(*entries, key=""):
    with open_registry() as registry:
        keys = [registry.register(entry, key) for entry in entries]
        registry.commit("test")
    return keys


def remove(*keys):
    with open_registry() as registry:
        removal.remove(registry, keys)
        registry.commit("test")


def sources():
    project = load_project([], Overrides(), empty=True)
    return {key: source.csl for key, source in project.bibliography.items()}


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"DOI": "https://doi.org/10.5555/DUNE", "title": "Sand"}, True),
        ({"DOI": None, "title": "DUNES."}, True),
        ({"DOI": None, "title": "Sand", "URL": "http://www.coast.test/d/?utm_source=x"}, True),
        ({"DOI": "10.5555/other"}, False),
        ({"edition": "2nd"}, False),
        ({"type": "chapter", "title": "Grass"}, False),
        ({"DOI": None, "URL": None, "issued": "2009"}, False),
        ({"DOI": None, "URL": None, "author": "Ek, A. B."}, True),
        ({"DOI": None, "URL": None, "author": "Ek, Bo"}, False),
        ({"title": "Reefs", "author": "Oz, Bo"}, False),
        ({"DOI": None, "title": "Reefs", "author": "Oz, Bo"}, False),
    ],
)
def test_what_counts_as_the_same_work(work, change, is_same):
    first = DUNES | {"DOI": "10.5555/dune", "URL": "https://coast.test/d"}
    for _ in range(2):
        assert register(first, first | change)[1] == ("cite_001" if is_same else "cite_002")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"URL": "https://law.test/a#1"}, {"URL": "https://law.test/a#2", "title": "Reefs"}),
        ({"container-title": "Coast", "page": "1"}, {"container-title": "Sea", "page": "7-9"}),
        ({"author": None, "publisher": "Port"}, {"author": None, "publisher": "Rail"}),
    ],
)
def test_parts_of_a_page_and_namesakes_are_two_works(work, one, other):
    assert register(DUNES | one, DUNES | other) == ["cite_001", "cite_002"]


def test_no_id_is_given_twice_after_a_very_high_one(work):
    register({"title": "Last"}, key="cite_999999999")
    assert len({*register(DUNES, REEFS), *register({"title": "Fjords"})}) == 3


def test_an_entry_without_a_doi_does_not_join_two_that_have_one(work):
    register(DUNES)
    keys = register(DUNES | {"DOI": "10.5555/a"}), register(DUNES | {"DOI": "10.5555/b"})
    assert keys == (["cite_001"], ["cite_002"])


def test_a_placeholder_identifies_nothing(work):
    fake = {"DOI": "10.1234/XXXXX", "URL": "https://example.com/paper"}
    assert register(DUNES | fake, REEFS | fake) == ["cite_001", "cite_002"]


LAYOUTS = {
    "block": "# top\nreferences:\n# one\n- id: cite_001\n  title: Old # mine\n  shelf: B2\n# end\n",
    "indented": "references:\n  - id: cite_001\n    title: Old\n    note: |\n      a\n\nlater: 1\n",
    "bare list": "-   id: cite_001\n    title: Old",
    "front matter": "---\nreferences:\n- {id: cite_001, title: Old}\n...\n",
    "flow": "references: [{id: cite_001, title: Old},]\n",
    "by key": "cite_001:\n  title: Old\n",
    "anchors": "- id: cite_001\n  author: &a [{family: X}]\n  title: Old\n  editor: *a\n",
    "windows": "\ufeffreferences:\r\n- id: cite_001\r\n  title: Old\r\n",
    "json": '[\n    {\n        "id": "cite_001",\n        "title": "Old",\n "x": 1.10\n    }\n]',
    "one-line json": '{"items": [{"id": "cite_001", "title": "Old"}], "mine": true}',
    "one json entry": '{"id": "cite_001", "title": "Old"}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writes_keep_all_that_was_typed(work, layout):
    name, typed = f"references.{'json' if 'json' in layout else 'yaml'}", LAYOUTS[layout]
    work.write({name: typed})
    assert register(DUNES, REEFS) == ["cite_002", "cite_003"]
    register(sources()["cite_001"], key="old1")
    register(sources()["cite_001"], key="old2")
    written = iter(Path(name).read_bytes().decode())
    assert all(sign in written for sign in typed), "the old text is in the new, in order"
    assert work.write({"a.md": "[@old1; @old2]"}).codes() == ["incomplete-source"]
    remove("cite_002")
    remove("cite_001")
    assert [csl["title"] for csl in sources().values()] == ["Reefs"]
    remove("cite_003")
    assert register(DUNES) == list(sources()) == ["cite_004"]


@pytest.mark.parametrize(
    "typed", ["", "# none yet", "references:", "references: [] # none\n", "[]"]
)
def test_an_empty_list_takes_entries(work, typed):
    work.write({"references.yaml": typed})
    assert register(DUNES) == list(sources()) == ["cite_001"]
    assert ("# none" in work.read("references.yaml")) == ("# none" in typed)


def test_a_change_that_would_touch_another_entry_is_refused(work):
    typed = "- id: cite_001\n  author: &a [{family: X}]\n- id: cite_002\n  author: *a\n"
    done = work.write({"references.yaml": typed}).run("remove", "cite_001", status=2)
    assert "anchors" in done.stderr and work.read("references.yaml") == typed


PIECES = [*"*_`\\$^~<>[](){}@#&:,-. ", "...", "a", "No", "ü", "<i>E. coli</i>", "CO<sub>2</sub>"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map(
        lambda p: " ".join(f"A {''.join(p)} z".split())
    )
)
def test_a_title_reads_back_as_it_was_given(tmp_path_factory, title):
    folder = tmp_path_factory.mktemp("titles")
    with open_registry([folder]) as registry:
        key = registry.register({"title": title})
        registry.commit("test")
    read = load_project([folder], Overrides(), empty=True).bibliography[key].csl["title"]
    assert read.replace("\xa0", " ") == registry.sources[key]["title"]


def test_an_id_that_a_text_or_a_file_still_uses_is_skipped(work):
    work.thesis("A <cite_005>.").write({"sources/cite_006.pdf": "x"})
    assert register(DUNES) == ["cite_007"]


def test_a_rollback_frees_no_id(work):
    work.thesis("A.")
    register(DUNES)
    work.write(
        {"references.yaml": work.read("references.yaml") + "- {id: cite_006, title: Typed}\n"}
    )
    work.run("rollback", 1)
    assert work.read("references.yaml") == SOURCES
    assert register(REEFS, DUNES) == ["cite_007", "cite_005"], "a lost work gets its own ID back"


def test_a_rollback_brings_back_what_an_id_meant(work):
    work.thesis("A <cite_002>.").run("lock")
    work.run("remove", "cite_001")
    work.write(
        {"references.yaml": work.read("references.yaml").replace("Das Wattenmeer", "Granit")}
    )
    assert "now means" in work.run("lock").stderr and work.codes() == []
    work.run("rollback", 2)
    assert work.read("references.yaml") == SOURCES and work.codes() == []


def test_processes_at_once_lose_nothing(work):
    work.write({f"{n}.json": json.dumps([{"title": f"Volume {n}"}]) for n in range(4)})
    with ThreadPoolExecutor(4) as pool:
        markers = list(pool.map(lambda n: work.run("import", f"{n}.json").stdout, range(4)))
    assert [sources()[marker.strip("<>\n")]["title"][-1] for marker in markers] == list("0123")


def test_a_regenerated_list_fails_the_build_and_the_filter_until_it_is_accepted(work):
    work.thesis("A <cite_002>.").run("lock")
    work.html()
    work.write(
        {"references.yaml": SOURCES.replace("Das Wattenmeer", "Granit").replace("Dredg", "Fish")}
    )
    register(DUNES)
    assert work.faults() == [("changed-source", "references.yaml", 9)], "cite_003 is not cited"
    assert "changed-source" in work.filter("a.md", status="fails").stderr
    work.run("lock")
    work.html()


def test_a_build_from_the_cache_notices_a_new_lock(work):
    work.thesis("A <cite_002>.").html()
    lock = {"version": 1, "sources": {}, "retired": {"cite_002": {"title": "Granit"}}}
    work.write({"references.lock": json.dumps(lock)}).run("build", "-o", "out.html", status=1)


@pytest.mark.parametrize("lock", ["{", '{"version": 1}', "<<<<<<< HEAD\n", "[]"])
def test_a_damaged_lock_is_named(work, lock):
    work.thesis("A.").write({"references.lock": lock})
    assert work.faults() == [("unreadable-file", "references.lock", 1)]


MARSH = {
    "title": "Growth of salt marshes in Denmark, part I",
    "author": [{"family": "Köhler"}, {"family": "Abel"}],
    "issued": {"date-parts": [[2019]]},
    "DOI": "10.5555/a",
}


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({"title": "The growth of salt marhses in Denmark, part I"}, True),
        ({"title": MARSH["title"] + ": a survey", "volume": "3"}, True),
        ({"author": [{"family": "Abel"}, {"family": "Koehler"}]}, True),
        ({"issued": {"date-parts": [[2018]]}}, True),
        ({"DOI": "10.5555/b"}, True),
        ({"DOI": "10.5555/a", "title": "Wachstum der Salzwiesen"}, True),
        ({"title": "Growth of salt marshes in Denmark, part II"}, False),
        ({"title": "Growth of salt marshes in Germany, part I"}, False),
        ({"author": [{"family": "Stein"}]}, False),
        ({"DOI": "10.5555/b", "issued": {"date-parts": [[2020]]}}, False),
        ({"DOI": "10.5555/a", "title": "Granite", "author": [{"family": "Stein"}]}, False),
    ],
)
def test_the_lock_tells_a_mended_entry_from_another_work(change, fits):
    assert Fingerprint.of(MARSH).fits(MARSH | {"DOI": ""} | change) is fits


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Hepatitis B in adults", "Hepatitis C in adults"),
        ("Comment on section 305", "Comment on section 305c"),
        ("Vitamin A and sleep", "Vitamin D and sleep"),
        ("Principles of microeconomics", "Principles of macroeconomics"),
        ("Hypertension in adults", "Hypotension in adults"),
        ("Organic chemistry today", "Inorganic chemistry today"),
    ],
)
def test_a_letter_or_a_prefix_is_no_typo(one, other):
    assert not Fingerprint(title=one).fits({"title": other})
    assert Fingerprint(title=one).fits({"title": one[:3] + one[4:]})


def test_an_entry_that_shares_nothing_with_the_locked_one_is_another_work():
    link = {"URL": "https://coast.test/d"}
    assert not Fingerprint.of(link).fits(MARSH) and not Fingerprint.of(MARSH).fits(link)
    assert Fingerprint.of(link).fits(MARSH | link)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<cite_004; cite_002>", "<cite_002>"),
        ("<see cite_004, p. 3; cite_002, p. 9>", "<see cite_002, p. 9>"),
        ("{cite_001, cite_004, cite_002}", "{cite_001, cite_002}"),
        ("[@cite_001; -@cite_004, 7]", "[@cite_001]"),
        ("<cite_004> <cite_002><cite_004>", "<cite_002>"),
        ("<contra cite_004; cite_002>", "<cite_002>"),
        (
            "<the opposite view in cite_004; cite_002>",
            "<cite_002> <cite_MISSING: was the opposite view in Tidal creeks (Abel, 2019)>",
        ),
        (
            "<cite_002; cite_004, who found the reverse>",
            "<cite_002> <cite_MISSING: was Tidal creeks (Abel, 2019), who found the reverse>",
        ),
        ("b:\n\n> C <cite_002;\n> cite_004, p. 9>", "b:\n\n> C <cite_002>"),
        ("b:\n\n- > C <see\n  > cite_004; cite_002>", "b:\n\n- > C <see cite_002>"),
        ("b:\n\n> C <cite_002>\n> <cite_004>", "b:\n\n> C <cite_002>"),
        ("<cite_002; cite_004\n>", "<cite_002\n>"),
        ("<vgl. cite_004, S. 3>", "<cite_MISSING: was vgl. Tidal creeks (Abel, 2019), S. 3>"),
        ("@cite_004 [p. 3]", "<cite_MISSING: was Tidal creeks (Abel, 2019), p. 3>"),
        ("@{cite_004}s", "<cite_MISSING: was Tidal creeks (Abel, 2019)>s"),
        ("b^[Cf. @cite_004.]", "b^[Cf. <cite_MISSING: was Tidal creeks (Abel, 2019)>.]"),
        ("[@cite_004; @cite_002; own data]", "[@cite_002; own data]"),
        ("<cite\\_004>", "<cite_MISSING: was Tidal creeks (Abel, 2019)>"),
        ("`<cite_004>` <!-- <cite_004> --> <cite_0040>", None),
    ],
)
def test_remove_takes_the_key_out_of_the_text(work, before, after):
    work.thesis(f"A {before}.")
    remove("cite_004")
    assert work.read("a.md") == f"A {after or before}.\n"


@pytest.mark.parametrize(
    ("command", "left"),
    [
        (("remove", "cite_004"), ["A <cite_002> b", "c", ""]),
        (("merge", "cite_003", "cite_004"), ["A <cite_002;", "cite_003, p. 4> b", "c"]),
    ],
)
def test_a_marker_that_wraps_in_a_table_takes_no_other_cell_along(work, command, left):
    def table(lines):
        rule = "+-------------------+------------+\n"
        rows = zip(lines, ["<cite_001>", "x y", "z"], strict=True)
        return rule + "".join(f"| {a:17} | {b:10} |\n" for a, b in rows) + rule

    work.thesis(table(["A <cite_002;", "cite_004, p. 4> b", "c"]))
    assert "a.md:3" in work.run("show", "cite_004").stdout
    work.run(*command)
    assert work.read("a.md") == table(left) + "\n"


def test_merge_reaches_the_caption_of_a_code_cell_but_not_its_code(work):
    cells = """```{r}
#| fig-cap: "Tides <cite_004,
#|   p. 3>"
plot("<cite_004>")
```

```{r map, fig.cap="After @cite_004"}
```"""
    work.thesis(cells).run("merge", "cite_001", "cite_004")
    assert work.read("a.md") == cells.replace("004,", "001,").replace('004"}', '001"}') + "\n"


def test_markers_in_two_cells_are_no_group(work):
    work.thesis("A            B\n-----------  -----------\n<cite_002>   <cite_004>\n")
    remove("cite_004")
    assert "<cite_002>   <cite_MISSING" in work.read("a.md")


def test_remove_reaches_the_settings_and_keeps_them_readable(work):
    work.thesis("A.", 'abstract: Grows <cite_004>.\nnocite: "@cite_004, @cite_002"\n')
    assert "1 claim" in work.run("remove", "<cite_004>").stderr
    assert work.read("thesis.yaml") == 'abstract: Grows <cite_MISSING>.\nnocite: "@cite_002"\n'
    assert "retired" in work.run("show", "cite_004", status=2).stderr


def test_merge_moves_markers_fields_aliases_and_the_full_text(work):
    twin = "- {id: cite_005, title: Das Wattenmeer, author: Köhler, ISBN: '12', aliases: [uta]}\n"
    work.thesis("<cite_002; cite_005> <-cite_005, p. 3> @cite_005 [@uta]")
    work.write({"references.yaml": SOURCES + twin, "sources/cite_005.txt": "Watt"})
    work.run("merge", "cite_002", "cite_005")
    assert work.read("a.md") == "<cite_002> <-cite_002, p. 3> @cite_002 [@uta]\n"
    assert sources()["cite_002"]["ISBN"] == "12" and work.read("sources/cite_002.txt") == "Watt"
    assert work.codes() == [] and register(DUNES) == ["cite_006"]


@pytest.mark.parametrize(
    "typed",
    [
        "- id: cite_001\n  title: Dunes\n  aliases:\n  - a # one\n  - b\n"
        "- id: cite_002 # two\n  title: Dunes\n  # three\n  shelf: 'B #2'\n  aliases: [c]\n",
        "[{id: cite_002, # two\n  title: Dunes, shelf: 'B #2', aliases: [c]}, # three\n"
        " {id: cite_001, title: Dunes, aliases: [a, # one\n  b]}]\n",
    ],
)
def test_merge_keeps_comments_and_the_writers_own_fields(work, typed):
    work.write({"references.yaml": typed, "a.md": "[@a; @b; @c]"}).run("merge", "a", "c")
    text = work.read("references.yaml")
    assert all(text.count(part) == 1 for part in ("# one", "# two", "# three", "shelf", "#2"))
    assert list(sources()) == ["cite_001"] and work.codes() == ["incomplete-source"]


@pytest.mark.parametrize("command", [("remove", "cite_004"), ("merge", "cite_001", "cite_004")])
def test_an_id_with_two_works_is_neither_removed_nor_merged(work, command):
    work.thesis("A <cite_004>.").write({"references.yaml": SOURCES + "- {id: cite_004, title: X}"})
    assert "two works" in work.run(*command, status=2).stderr


def test_merge_moves_a_page_offset_and_names_the_remarks_that_it_cannot_keep(work):
    entry = "- {{id: cite_00{0}, title: Dunes, note: read {0}, shelf: B{0}, box: A}}\n".format
    work.write({"references.yaml": entry(1) + entry(2), "sources/cite_002.txt": "Sand"})
    work.write({"a.md": "<cite_002>", "thesis.yaml": "page-offsets:\n  cite_002: 34 # scan\n"})
    said = work.run("merge", "cite_001", "cite_002").stderr
    assert "note of cite_002: read 2" in said and "shelf of cite_002: B2" in said
    assert said.count("does not get") == 2
    assert work.read("thesis.yaml") == "page-offsets:\n  cite_001: 34 # scan\n"


def test_a_file_may_end_in_a_block_scalar_without_a_line_end(work):
    typed = "- id: cite_001\n  title: Reefs\n  note: >\n    Mine."
    work.write({"references.yaml": typed})
    assert register(DUNES) == ["cite_002"] and work.read("references.yaml").startswith(typed)


def test_merging_two_works_warns_and_mixes_nothing(work):
    assert "two works" in work.thesis("A <cite_001>.").run("merge", "cite_002", "cite_001").stderr
    assert "DOI" not in sources()["cite_002"]


BIB = """\
@book{ek2001, author = {Ek, Ann}, title = {Dunes}, year = 2001}
@book{cite_009, author = {Oz, Bo}, title = {Reefs}, year = 2002}
@book{cite_002, author = {Um, Cy}, title = {Fjords}, year = 2003}
"""


def test_import_keeps_free_ids_and_foreign_keys(work):
    done = work.thesis("A [@ek2001] <cite_010>.").write({"x.bib": BIB}).run("import", "x.bib")
    assert done.stdout.split() == ["<cite_011>", "<cite_009>", "<cite_012>"]
    assert "x.bib:3" in done.stderr and "cite_002 means another work" in done.stderr
    work.write({"a.md": "A [@ek2001]. B <cite_011>."})
    for html in (work.html(), work.filter("a.md", "-M", "csl=apa").stdout):
        assert text_of(html).count("(Ek, 2001)") == 2 and text_of(html).count("Dunes") == 1


def test_two_works_under_one_id_fail_the_build_though_they_share_a_link(work):
    entry = "- {{id: cite_001, title: {0}, author: {0}, URL: 'https://portal.test/login'}}\n"
    work.write(
        {"a.md": "<cite_001>", "references.yaml": entry.format("Sand") + entry.format("Reef")}
    )
    assert "duplicate-id" in work.codes()


def test_two_works_under_one_alias_fail_the_build(work):
    typed = "- {id: cite_005, title: A, aliases: [x]}\n- {id: cite_006, title: B, aliases: x}\n"
    assert "duplicate-id" in work.thesis("[@x]").write({"references.yaml": SOURCES + typed}).codes()


@pytest.mark.parametrize("settings", ["title: T\n", "bibliography: [references.bib] # mine\n"])
def test_a_bibtex_bibliography_says_how_to_convert_it(work, settings):
    work.write({"references.bib": BIB, "a.md": "[@ek2001] <cite_002>", "thesis.yaml": settings})
    before = work.text()
    assert "import references.bib" in work.run("remove", "cite_009", status=2).stderr
    work.run("import", "references.bib")
    work.run("remove", "cite_009")
    assert work.text() == before and work.read("references.bib") == BIB


SHARING = """\
@book{ek, author = {Ek, Ann}, title = {Dunes}, year = 2001, url = {https://ek.test/all}}
@book{eq:ek, author = {Ek, Ann}, title = {Reefs}, year = 2002, url = {https://ek.test/all}}
"""


def test_two_works_under_one_id_are_not_removed_for_sharing_a_link(work):
    entry = "- {{id: cite_001, title: {}, author: {}, URL: 'https://ek.test/all'}}\n"
    typed = entry.format("Dunes", "Ann Ek") + entry.format("Reefs", "Bo Oz")
    work.write({"references.yaml": typed, "a.md": "A <cite_001>."})
    assert "stands for two works" in work.run("remove", "cite_001", status=2).stderr
    assert work.read("references.yaml") == typed


def test_a_conversion_binds_every_key_as_before(work):
    other = "@book{ek, author = {Ek, Bo}, title = {Fjords}, year = 2011}"
    work.write({"references.bib": SHARING, "x.bib": other, "a.md": "[@ek] and [@eq:ek]"})
    before = work.text()
    done = work.run("import", "x.bib", "references.bib")
    assert done.stdout.split() == ["<cite_003>", "<cite_001>", "<cite_002>"]
    assert work.text() == before


def test_a_conversion_keeps_the_keys_that_pandoc_made_for_ris(work):
    record = "TY  - BOOK\nAU  - Ek, Ann\nTI  - {}\nPY  - 2020\nER  - \n\n"
    work.write({"a.ris": record.format("Dunes") + record.format("Reefs")})
    work.write({"thesis.yaml": "bibliography: a.ris\n", "a.md": "[@Ek_2020a] and [@Ek_2020]"})
    before = work.text()
    work.run("import", "a.ris")
    assert work.text() == before and "a.ris" not in work.read("thesis.yaml")


def test_a_conversion_that_would_rebind_a_cited_key_is_refused(work):
    work.write({"references.bib": SHARING, "thesis.yaml": "bibliography: references.bib\n"})
    work.write({"a.md": "[@ek]", "references.yaml": "- {id: ek, title: Fjords}\n"})
    assert "the text cites ek" in work.run("import", "references.bib", status=1).stderr
    assert work.read("thesis.yaml") == "bibliography: references.bib\n"


def test_a_shared_link_does_not_join_two_titles_that_have_keys(work):
    for _ in range(2):
        done = work.write({"x.bib": SHARING}).run("import", "x.bib")
        assert done.stdout.split() == ["<cite_001>", "<cite_002>"]


def test_import_says_when_it_takes_another_title_for_a_known_work(work):
    one_doi = SHARING.replace("url = {https://ek.test/all}", "doi = {10.5555/all}")
    done = work.write({"x.bib": one_doi}).run("import", "x.bib")
    assert "x.bib:2" in done.stderr and "has the address of cite_001" in done.stderr


def test_import_keeps_the_aliases_of_a_list(work):
    entry = {"id": "cite_007", "title": "Dunes", "aliases": ["ek", "cite_001"]}
    work.thesis("A.").write({"x.json": json.dumps([entry])}).run("import", "x.json")
    assert json.loads(work.run("show", "ek", "--format", "json").stdout)[0]["aliases"] == ["ek"]


def test_list_prints_a_title_without_an_author_once(work):
    register({"title": "Dunes", "issued": "2001"}, REEFS | {"author": ["Oz, Bo", "et al."]})
    assert work.run("list").stdout.splitlines()[::2] == [
        "<cite_001> Dunes. (2001).",
        "<cite_002> Oz, B. et al. (2002). Reefs.",
    ]


def test_a_converted_database_prints_as_before(work):
    entry = {"authors": ["Ek"], "year": 2001, "title": "Dünen", "doi": "10.5555/d"}
    database = {
        "metadata": {"citation_style": "IEEE", "thesis_language": "german"},
        "citations": [entry | {"id": "cite_004"}, entry | {"id": "cite_002", "title": "Riffe"}],
    }
    work.write({"citation_database.json": json.dumps(database), "a.md": "<cite_002>, <cite_004>"})
    before = work.text()
    work.run("import", "citation_database.json")
    assert list(sources()) == ["cite_004", "cite_002"] and work.text() == before


def test_list_searches_and_says_where_a_source_is_cited(work):
    work.thesis("A <cite_002>.\n\nB <cite_001; cite_002>.")
    assert work.run("list", "kohler", "2015").stdout == (
        "<cite_002> Köhler, U. (2015). Das Wattenmeer. Deichverlag.\n"
        "    cited 2 times: a.md:1, a.md:3\n"
    )
    assert "a.md:3: B <cite_001; cite_002>." in work.run("show", "cite_001").stdout
    assert json.loads(work.run("list", "--format", "json").stdout) == list(sources().values())


def test_sources_come_back_from_their_bibtex(work):
    work.write({"x.bib": work.thesis("A.").run("list", "--format", "bibtex").stdout})
    assert work.run("import", "x.bib").stdout.split() == [f"<cite_00{n}>" for n in range(1, 5)]


@pytest.mark.parametrize("name", ["references.yaml", "own.json"])
def test_a_source_that_cannot_be_printed_is_reported_at_the_file_it_was_meant_for(work, name):
    work.write({"a.md": "Text."})
    if name == "own.json":
        work.write({name: "[]", "thesis.yaml": f"bibliography: {name}"})
    with pytest.raises(InputError) as raised:
        register(DUNES | {"issued": "2001-02-31"})
    assert [(d.code, d.file) for d in raised.value.diagnostics] == [("invalid-source", name)]
