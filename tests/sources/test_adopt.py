import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SOURCES, notes_of

from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.project.registry.registry import Registry, open_registry
from thesis_cite.sources.adopt.run import adopt
from thesis_cite.sources.typed.addresses import Answers
from thesis_cite.sources.typed.reference import read_reference

CREEKS = "Dahl, E. (2018). *Creeks*. Dune Press."
BANKS = "Ek, O., & Falk, P. (2020). Sand banks. *Shore Review, 4*(2), 11-19."
MEMO = "2024, Mar 05. [Tides](https://news.test/t). Shore News. Published: 2024-03-05 | Updated: "
RECORD = {"type": "book", "title": "Ebb", "DOI": "10.5555/ebb", "issued": {"date-parts": [[2001]]}}


def run(*paths):
    """Adopts, and checks that doing so again changes nothing. Gives the reasons for what stays."""
    with open_registry(paths) as registry:
        done = adopt(registry, Answers())
        registry.commit("adopt")
    with open_registry(paths) as registry:
        adopt(registry, Answers())
        assert list(registry.diff()) == []
    return " | ".join(left.why for left in done.left)


def adopted(work, text):
    work.thesis(text)
    run()
    return work.read("a.md").removesuffix("\n")


def sources():
    return Registry(load_project([], Overrides(), empty=True)).sources


def summary(csl):
    people = csl.get("author", []) + csl.get("editor", [])
    names = "+".join(name.get("family") or name["literal"] for name in people)
    fields = "title container-title volume issue page edition publisher-place publisher DOI URL"
    year = csl["issued"]["date-parts"][0][0] if "issued" in csl else "n.d."
    return "|".join([names, str(year), *(csl[name] for name in fields.split() if name in csl)])


ARTICLE = "Ek+Falk|2020|Sand banks|Shore Review|4|2|11-19"
BOOK = "Dahl|2018|Creeks|2|Husum|Dune Press"
CHAPTER = "Dahl+Ek|2018|Creeks|Tidal Lands|4-9"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (BANKS, ARTICLE),
        (BANKS + " https://doi.org/10.5555/b_1.", ARTICLE + "|10.5555/b_1"),
        ("Ek, O., & Falk, P. (2020). Sand banks. Shore Review, 4(2), 11–19.", ARTICLE),
        ("Ek, O. and Falk, P. (2020) 'Sand banks', *Shore Review*, 4(2), pp. 11–19.", ARTICLE),
        ('Ek, Ola, and Pia Falk. 2020. "Sand banks." *Shore Review* 4 (2): 11–19.', ARTICLE),
        ("Ek, Ola, and Pia Falk. “Sand banks.” _Shore Review_ 4, no. 2 (2020): 11–19.", ARTICLE),
        ('O. Ek and P. Falk, "Sand banks," Shore Review, vol. 4, no. 2, pp. 11–19, 2020.', ARTICLE),
        ("Ek O, Falk PK. Sand banks. Shore Review. 2020;4(2):11-19.", ARTICLE),
        ("Ek, Ola; Falk, Pia (2020): Sand banks. In: Shore Review 4 (2), S. 11–19.", ARTICLE),
        ("Ek, O./Falk, P.: Sand banks, in: Shore Review, Jg. 4, Nr. 2, 2020, S. 11-19.", ARTICLE),
        ("Dahl, E., 2018. *Creeks*. 2nd edn. Husum: Dune Press.", BOOK),
        ("E. Dahl, Creeks, 2nd ed. Husum: Dune Press, 2018.", BOOK),
        ("Dahl, Eva (2018): Creeks, 2. Aufl., Husum: Dune Press.", BOOK),
        ("Eva Dahl, *Creeks*, 2nd ed. (Husum: Dune Press, 2018).", BOOK),
        ("Dahl, E. (2018). Creeks. In O. Ek (Ed.), *Tidal Lands* (pp. 4–9).", CHAPTER),
        ('Dahl, Eva. "Creeks." *Tidal Lands*, edited by Ola Ek, 2018, pp. 4-9.', CHAPTER),
        ("Dahl, Eva (2018): Creeks, in: Ek, Ola (Hrsg.): Tidal Lands, S. 4-9.", CHAPTER),
        ("Ek, O. (2020). Sand. Shore Review, 4, p.11-19", "Ek|2020|Sand|Shore Review|4|11-19"),
        ("Ek, O., ... & van Aken, B. (2020). *Why? Ebb*.", "Ek+van Aken+others|2020|Why? Ebb"),
        (
            'Blue Coast Watch, "Silt", https://b.test/s',
            "Blue Coast Watch|n.d.|Silt|https://b.test/s",
        ),
        (
            "Sea and Shore Trust. (n.d.). *Silt*. Retrieved May 2, 2021, from <https://s.test/a_b>",
            "Sea and Shore Trust|n.d.|Silt|https://s.test/a_b",
        ),
    ],
)
def test_a_reference_is_read_whole(typed, expected):
    reference = read_reference(typed)
    assert (summary(reference.csl), reference.rest) == (expected, "")


@pytest.mark.parametrize(
    "prose", ["Dahl (2018) says that creeks move.", "In fact, Dahl: It was in 2018.", "Ek (2020)"]
)
def test_a_sentence_is_no_reference(prose):
    assert read_reference(prose) is None


@given(st.sampled_from([CREEKS, BANKS]), st.integers(0, 20), st.sampled_from(["Zq", "zq.", "(77)"]))
def test_no_word_of_a_reference_is_dropped(typed, position, word):
    words = typed.split()
    words.insert(position, word)
    reference = read_reference(" ".join(words))
    assert reference is None or word.strip("().") in f"{reference.csl} {reference.rest}"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("(Köhler, 2015)", "<cite_002>"),
        ("(Köhler 2015: 4)", "<cite_002, 4>"),
        ("(vgl. Köhler 2015, S. 4 f.; Harbour Board 2021)", "<vgl. cite_002, S. 4 f.; cite_003>"),
        ("(see also\nKöhler, 2015, pp. 1999–2001)", "<see also cite_002, pp. 1999–2001>"),
        ("(Köhler, 2015; Nobody, 2001)", "(<cite_002>; Nobody, 2001)"),
        ("(for a survey, see Köhler, 2015)", "(for a survey, see <cite_002>)"),
        ("(Old, 1901, as cited in Köhler, 2015)", "(Old, 1901, as cited in <cite_002>)"),
        ("However, Köhler (2015, p. 4) agrees", "However, @cite_002 [p. 4] agrees"),
        ("by Uta Köhler (2015).", "by Uta @cite_002."),
        ("the Harbour Board (2021)", "the @cite_003"),
        ("Köhler's (2015) map", "Köhler's <-cite_002> map"),
        ("*Köhler* (2015) and", "*Köhler* <-cite_002> and"),
        ("Köhler (2015) [sic]", "Köhler <-cite_002> [sic]"),
        ("![Map (Köhler, 2015)](https://m.test/a.png)", "![Map <cite_002>](https://m.test/a.png)"),
    ],
)
def test_a_certain_citation_becomes_a_marker(work, typed, expected):
    assert adopted(work, f"So {typed}") == f"So {expected}"


def test_a_page_before_a_note_stays_in_its_citation(work):
    adopted(work, "So Köhler (2015, p. 4)[^1] says.\n\n[^1]: A note.")
    assert "Köhler (2015, p. 4)" in work.text()


@pytest.mark.parametrize(("host", "markers"), [("stats.test", 2), ("other.test", 0)])
def test_letters_never_come_to_mean_one_work(work, host, markers):
    line = "Statista. (2020{}). *Tides*. https://{}\n\n".format
    listed = line("a", "stats.test/1") + line("b", f"{host}/2")
    text = adopted(work, f"A (Statista, 2020a). B (Statista, 2020b).\n\n# References\n\n{listed}")
    found = re.findall(r"<cite_\d+>", text)
    assert len(set(found)) == len(found) == markers


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("(Abel & Brandt, 2019)", "several works fit: cite_001, cite_004"),
        ("(Köhler, 2016)", "no source"),
        ("(Köhler et al., 2015)", "no source"),
        ("(Abel, 2019)", "no source"),
        ("(Abel et al., 2019)", "no source"),
        ("(Köhler, 2015b)", "which work 2015b"),
        ("Dahl and Köhler (2015)", "Dahl may be"),
        ("by Dahl, Köhler (2015)", "Dahl may be"),
        ("by Hans Köhler (2015)", "Hans may be"),
        ("# On Köhler (2015)", ""),
        ("# Mud (Köhler, 2015)", "heading"),
        ("[a map (Köhler, 2015)](https://m.test)", "link"),
        ("---\nabstract: Mud (Köhler, 2015)\n---", "metadata"),
        ("`(Köhler, 2015)` $x (Köhler, 2015)$ <!-- (Köhler, 2015) -->", ""),
        ('[a](https://m.test "(Köhler, 2015)") \\emph{(Köhler, 2015)}', ""),
    ],
)
def test_what_is_not_certain_stays(work, typed, why):
    work.thesis(typed)
    assert why in run()
    assert work.read("a.md") == typed + "\n"


def test_a_list_gives_way_to_the_built_one(work):
    text = f"Mud (Dahl, 2018). Ek and Falk (2020) agree.\n\n# References\n\n{CREEKS}\n{BANKS}"
    before = work.write({"a.md": text}).text()
    assert run() == ""
    assert work.read("a.md") == "Mud <cite_001>. @cite_002 agree.\n\n# References\n"
    assert work.text().replace("–", "-").replace("Ek & Falk", "Ek and Falk") == before


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (CREEKS + " Read this first.", 'no field for "Read this first"'),
        (CREEKS + " <!-- check -->", "no field"),
        (CREEKS + " https://a.test/1 https://a.test/2", "no field"),
        (CREEKS + " https://example.com/x", "placeholder"),
        (BANKS, "no marker cites"),
        ("Köhler, U. (2015). *Das Wattenmeer*. Other Press.", "cite_002 lacks its publisher"),
        ("Letters in the town archive.", "not read"),
    ],
)
def test_a_line_that_its_entry_would_not_replace_stays(work, line, why):
    other = "Gram, I. (2001). *Silt*. Dune Press."
    work.thesis(f"(Dahl, 2018; Köhler, 2015; Gram, 2001)\n\n# References\n\n{line}\n\n{other}")
    assert why in run()
    assert work.read("a.md").endswith(f"# References\n\n{line}\n")


def test_a_work_in_nocite_needs_no_line(work):
    work.thesis(f"# References\n\n{CREEKS}", settings='nocite: "@*"\n')
    run()
    assert work.read("a.md") == "# References\n" and "Creeks" in work.text()


def test_letters_are_those_of_the_typed_list(work):
    lines = "- Dahl, E. (2018a). *Zander*. Dune Press.\n- ———. (2018b). *Algae*. Dune Press."
    text = adopted(work, f"A (Dahl, 2018b). B (Dahl, 2018a, b).\n\n## Works Cited\n\n{lines}")
    assert text == "A <cite_006>. B <cite_005; cite_006>.\n\n## Works Cited"
    assert sources()["cite_006"]["title"] == "Algae"


def test_each_chapter_means_its_own_list(work):
    def chapter(title):
        return (
            f"# {title}\n\nA (Dahl, 2018).\n\n## References\n\n{CREEKS.replace('Creeks', title)}\n"
        )

    work.write({"a.md": chapter("Mud"), "b.md": chapter("Sand"), "c.md": "C (Dahl, 2018).\n"})
    assert "several works" in run()
    assert work.read("a.md") == "# Mud\n\nA <cite_001>.\n"
    assert work.read("b.md") == "# Sand\n\nA <cite_002>.\n"


def test_two_works_with_one_address_are_not_cited_as_one(work):
    lines = "Port. (2020). *Fees*. https://p.test/f\n\nPort. (2021). *New fees*. https://p.test/f"
    text = adopted(work, f"A (Port, 2020). B (Port, 2021).\n\n# References\n\n{lines}")
    assert text.startswith("A <cite_005>. B (Port, 2021).") and "New fees" in text


def test_a_chapter_that_reviews_the_literature_is_no_list(work):
    text = f"# Literature\n\nKöhler (2015) maps it.\n\nOthers do not.\n\n{CREEKS}"
    assert adopted(work, text) == text.replace("Köhler (2015)", "@cite_002")


def test_numbers_mean_the_numbered_list(work):
    work.write(
        {
            "a.md": "A [2, p. 4]. B [1]–[2]. C \\[1\\]. See [1](https://x.test) and [9].\n",
            "b.md": f"# References\n\n[1] {CREEKS}\n[2] {BANKS}\n",
        }
    )
    assert run() == "the list lacks that number"
    expected = "A <cite_002, p. 4>. B <cite_001; cite_002>. C <cite_001>. See [1](https://x.test)"
    assert work.read("a.md") == expected + " and [9].\n"


def test_an_interval_is_no_citation(work):
    text = f"In the interval [1, 2], x[1] grows.\n\n# References\n\n1. {CREEKS}\n2. {BANKS}"
    assert adopted(work, text) == text


def test_numbers_are_converted_all_or_none(work):
    text = f"A [1]. B [2].\n\n# References\n\n1. {CREEKS}\n2. A talk with the pilot."
    assert adopted(work, text) == text


def test_a_list_stays_for_a_file_that_was_not_named(work):
    work.write({"a.md": "A [1].\n", "b.md": f"B [1].\n\n# References\n\n1. {CREEKS}\n"})
    assert "not named" in run(work.folder / "b.md")
    assert work.read("b.md").startswith("B [1].") and CREEKS in work.read("b.md")


def test_memo_notes_print_as_before(work):
    note = MEMO + "2024-04-01"
    work.write({"a.md": f"A.[^1] B.[^2]\n\n### Notes\n\n[^1]: {note}\n\n[^2]: {note}\n"})
    before = notes_of(work.html())
    run()
    assert work.read("a.md") == "A.<cite_001> B.<cite_001>\n"
    assert [n.rstrip(".") for n in notes_of(work.html(style="memo"))] == before


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("<https://a.test/1>", "<cite_005>"),
        ("See [Tide tables](https://a.test/1).", "<See cite_005>"),
        ("https://a.test/1; https://a.test/2", "<cite_005; cite_006>"),
        ("doi:10.5555/MARSH", "<cite_001>"),
        ("Eva Dahl, *Creeks* (Husum: Dune Press, 2018), 45.", "<cite_005, 45>"),
        ("Vgl. Köhler (2015), S. 4 f.", "<Vgl. cite_002, S. 4 f.>"),
    ],
)
def test_a_source_note_becomes_a_marker(work, note, expected):
    assert adopted(work, f"A.[^n]\n\n[^n]: {note}") == f"A.{expected}"
    assert "undefined-citation" not in work.codes()


@pytest.mark.parametrize(
    "rest",
    [
        "\n\n[^1]: https://a.test/1, though this is disputed.",
        f"\n\n[^1]: {CREEKS} A fine book.",
        f"\n\n[^1]: {MEMO}N/A\n\n    More on this.",
        f"\n\n[^1]: {MEMO.replace('2024-03-05', '2020-01-01')}N/A",
        "\n\n[^1]: Dahl (2018): Creeks are moving east.",
        "\n\n[^1]: https://example.com/x",
        " B.[^2]\n\n[^1]: https://a.test/1\n\n[^2]: Ibid., 4.",
        " B.[^2]\n\n[^1]: https://a.test/1\n\n[^2]: But see note 1.",
        "\n\n[^1]: https://a.test/1\n\n[^1]: https://a.test/2",
    ],
)
def test_a_note_that_says_more_or_is_needed_stays(work, rest):
    assert adopted(work, f"A.[^1]{rest}") == f"A.[^1]{rest}"
    assert work.read("references.yaml") == SOURCES


def test_foreign_keys_take_pandocs_syntax(work):
    bibliography = SOURCES.replace("cite_002", "koehler15")
    work.write({"a.md": "A (Köhler, 2015, p. 4). Köhler (2015).", "references.yaml": bibliography})
    run()
    assert work.read("a.md") == "A [@koehler15, p. 4]. @koehler15."


def test_a_table_keeps_its_columns(work):
    table = "Work             Size\n---------------- ----\n(Köhler, 2015)   large\n"
    assert adopted(work, table) == table.replace("(Köhler, 2015)", "<cite_002>    ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding_and_line_ends(work, encoding):
    work.thesis("").write({"a.md": "Öl (Köhler, 2015).\r\n\r\nEnde.\r\n".encode(encoding)})
    run()
    assert (work.folder / "a.md").read_bytes() == "Öl <cite_002>.\r\n\r\nEnde.\r\n".encode(encoding)


def test_nothing_is_written_unless_asked_and_then_as_one_version(work):
    text = f"A (Dahl, 2018).\n\nB (Nobody, 2001).\n\n# References\n\n{CREEKS}\n"
    done = work.write({"a.md": text}).run("adopt")
    assert "+A <cite_001>." in done.stdout and re.search(r"a\.md:3:\d+: .*Nobody", done.stderr)
    assert [path.name for path in work.folder.iterdir()] == ["a.md"]
    work.run("adopt", "--write")
    work.run("rollback", "1")
    assert work.read("a.md") == text and not (work.folder / "references.yaml").exists()


def test_dois_as_keys_are_looked_up(work, serve):
    serve({"/doi/10.5555/ebb": RECORD, "/doi/10.5555/down": 403})
    rest = "[@doi:10.5555/none] [@doi:10.5555/down]\n"
    text = "A [see @doi:10.5555/ebb, p. 3; @cite_002]. @doi:10.5555/marsh."
    done = work.thesis(f"{text} {rest}").run("adopt", "--write")
    assert work.read("a.md") == f"A <see cite_005, p. 3; cite_002>. @cite_001. {rest}\n"
    assert "10.5555/none does not exist" in done.stderr and "could not ask" in done.stderr
    assert sources()["cite_005"]["title"] == "Ebb"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("[@doi:10.5555/a(20)3-5, p. 3]", "<cite_005, p. 3>"),
        ("[@{doi:10.5555/a(20)3-5}; @{cite_002}]", "<cite_005; cite_002>"),
        ("@{doi:10.5555/a(20)3-5} [p. 3]", "@cite_005 [p. 3]"),
        ("^[See [@doi:10.5555/a(20)3-5].]", "^[See <cite_005>.]"),
    ],
)
def test_a_doi_key_is_adopted_in_every_form_of_marker(work, serve, typed, expected):
    serve({"/doi/10.5555/a*": RECORD | {"DOI": "10.5555/a(20)3-5"}})
    work.thesis(f"A {typed}.").run("adopt", "--write")
    assert work.read("a.md") == f"A {expected}.\n"


def test_a_marker_that_wraps_in_a_table_hides_no_citation_in_the_next_cell(work):
    border = "+----------------+------------------+"
    rows = "| A <cite_001,   | B (Köhler, 2015) |\n| p. 3>          |                  |"
    text = adopted(work, f"{border}\n{rows}\n{border}")
    assert text == f"{border}\n{rows}\n{border}".replace("(Köhler, 2015)", "<cite_002>    ")


def test_a_line_that_was_not_read_may_be_the_work_meant(work):
    work.thesis("A (Köhler, 2015).\n\n# References\n\n1. Köhler 2015, letter to the editor")
    assert "could not be read may be meant" in run()
    assert work.read("a.md").startswith("A (Köhler, 2015).")


def test_two_references_with_one_link_or_one_title_are_not_cited_as_one(work):
    lines = [
        "Abel, A. (2017a). *Creeks*. https://abel.test/all",
        "Abel, A. (2017b). *Rivers*. https://abel.test/all",
        "Ng, A. (2015a). *Annual report*. Port Press.",
        "Ng, B. (2015b). *Annual report*. Rail Press.",
    ]
    text = "A (Abel, 2017a), B (Abel, 2017b), C (Ng, 2015a), D (Ng, 2015b)."
    work.write({"a.md": "\n\n".join([text, "# References", *lines])}).run("adopt", "--write")
    assert work.read("a.md").startswith(
        "A <cite_001>, B (Abel, 2017b), C <cite_002>, D <cite_003>."
    )
