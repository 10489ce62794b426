"""An entry prints as its file has it, in every format and after a conversion."""

import json

import pytest
from bibliography.reading import read

BIB = r"""
@article{ek, author = {Ek, Ann and van der Berg, Lu and {Tide Office}}, journal = {Coast Letters},
  title = {Salt Marshes of the {{Baltic}} vs. Those of {St. Kilda}, 1700\textendash 1800},
  year = 2019, volume = {12.0}, number = {NaN}, eid = {e4711}, doi = {10.5555/salt\_marsh}}
@book{ek-again, author = {Ek, Ann}, title = {Dunes and Their Grasses}, year = 2001,
  note = {OCLC: 12345}, publisher = {Sand \& Sons}, address = {Kiel}}
@book{ek-twice, author = {Ek, Ann}, title = {Dunes and Their Grasses}, year = 2001}
@book{ek-again, author = {Ek, Ann}, title = {Dunes and Their Grasses}, year = 2001, edition = 1}
@incollection{um, author = {Um, Cy}, title = {Die Küste im Winter}, langid = {nswissgerman},
  booktitle = {Das Meer}, editor = {Oz, Bo}, date = {2003-05}, pages = {3--9},
  note = {The \emph{second} "printing" of Um's text}}
@misc{page, author = {Harbour Research Group}, title = {{Tide Tables}}, year = {n.d.},
  howpublished = {\url{https://tides.test/a\_b}}, urldate = {March 3, 2020}}
@techreport{de Wit2020, author = {de Wit, Jo}, title = {CO$_2$ in "Wet Sand: 5% of Plot #1},
  institution = {Dike Board}, number = {2.0}, year = 2020, funding_text 1 = {A grant}}
"""
RIS = """\
TY  - JOUR
ID  - ek
AU  - Ek, Ann
AU  - Tide Research Group
TI  - Salt marshes.
T2  - Coast Letters
PY  - 2019/02/30/
C7  - e4711
LA  - eng
ER  -
"""


def text_with(work, name, content, style="apa", output="out.html"):
    settings = f"bibliography: {name}\nstyle: {style}\n"
    return work.write({"a.md": "A [@a].", name: content, "thesis.yaml": settings}).text(output)


@pytest.mark.parametrize("lang", ["en", "de"])
@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [("r.bib", BIB, "ek ek-again ek-twice um page deWit2020"), ("r.ris", RIS, "ek")],
    ids=["bib", "ris"],
)
def test_a_conversion_changes_nothing_in_print(work, name, content, keys, lang):
    text = " ".join(f"A [@{key}, p. 3]." for key in keys.split())
    work.write({name: content, "a.md": text, "thesis.yaml": f"bibliography: {name}\nlang: {lang}"})

    def printed():
        styles = ("apa", "chicago", "ieee", "din-1505-2", "deutsche-zitierweise")
        return [work.text(style=style) for style in styles], sorted(work.codes())

    before = printed()
    assert "e4711" in before[0][0]
    work.run("import", name)
    assert name not in work.read("thesis.yaml") and printed() == before
    again = work.run("import", name).stderr
    assert "0 new sources" in again and "differs" not in again and "Updated" not in again


@pytest.mark.parametrize(
    ("title", "printed"),
    [
        ("Salt Marshes of the {Baltic}", "Salt marshes of the Baltic."),
        ("Salt marshes of the Baltic", "Salt marshes of the Baltic."),
    ],
)
def test_an_export_keeps_its_capitals_unless_it_has_braces_for_them(work, title, printed):
    work.write({"a.md": "[@a]", "x.bib": f"@book{{a, title = {{{title}}}, year = 2001}}"})
    work.run("import", "x.bib")
    assert printed in work.text()


def test_tex_in_bibtex_becomes_text(tmp_path):
    titles = {
        r"1\textendash 2 3\textendash{}4 5{\textendash}6 7\textendash8": "1–2 3–4 5–6 7–8",
        r"A \textemdash b\textquoteright s": "A — b’s",
        r"\textalpha-ray 5\;\textmu m\textsuperscript{\textregistered}": "α-ray 5 μm<sup>®</sup>",
        r"A\_b {\_} 5% of #1 for US$ 3": "A_b _ 5% of #1 for US$ 3",
        r"$5 and $6": "$5 and $6",
        r"\noopsort{z}\relax A \glqq b\grqq{} \textcolor{red}{c}": "A „b“ c",
        r"Mart\'{\i}n {\textbackslash}textendash \unknown{a}{b}": "Martín – a b",
        r"A \begin{b}": r"A \beginb",
    }
    text = "".join(f"@book{{k{n}, title = {{{title}}}}}\n" for n, title in enumerate(titles))
    found = read(tmp_path, "r.bib", text, lang="de").values()
    assert [source.csl["title"] for source in found] == list(titles.values())


FIELDS = {
    "title": r"Salt\textendash{}sand a\_b <em>in</em> <u>M{\"u}ritz</u>",
    "note": r'<span class="nocase">OCLC: 1</span> <i>rare</i>',
    "url": r"https://sea.test/a\_b{\_}c\%20d",
    "author": "<b>Ek</b>, Ann",
}
MARKED_UP = {
    "r.bib": "@book{a, year = 2001, "
    + ", ".join(f"{k} = {{{v}}}" for k, v in FIELDS.items())
    + "}",
    "r.json": json.dumps([{"id": "a", "type": "book", "year": 2001} | FIELDS]),
    "r.yaml": json.dumps([{"id": "a", "type": "book", "year": 2001} | FIELDS]),
}


@pytest.mark.parametrize(
    ("name", "output"),
    [*((name, "out.html") for name in MARKED_UP), ("r.bib", "out.docx"), ("r.bib", "out.pdf")],
)
def test_neither_tex_nor_tags_are_printed(work, name, output):
    text = text_with(work, name, MARKED_UP[name], "din-1505-2", output)
    assert "salt–sand a_b in müritz" in text.lower() and "OCLC: 1 rare" in text
    assert set("<>\\{}").isdisjoint(text)
    assert "https://sea.test/a_b_c%20d" in work.text(style="apa")


@pytest.mark.parametrize(
    ("fields", "printed"),
    [
        ("eid = {104522}", "Cells, 12, 104522."),
        ("art_number = {104522}, eid = {2-s2.0-85}", "Cells, 12, 104522."),
        ("articleno = {7}, pages = {1--9}", "Article 7"),
        ("eid = {2-s2.0-85}", "Cells, 12."),
    ],
)
def test_an_article_number_is_printed(work, fields, printed):
    entry = f"@article{{a, title = {{Heat}}, journal = {{Cells}}, volume = 12, {fields}}}"
    assert printed in text_with(work, "r.bib", entry)


@pytest.mark.parametrize("empty", ["NaN", "nan", "None", "null", "N/A"])
def test_what_a_table_leaves_behind_is_mended(tmp_path, empty):
    bare = empty if empty in ("NaN", "null") else f'"{empty}"'
    fields = f""""id": "a", "title": "Heat", "authors": ["Nan"], "journal": "Cells", "year": 2019.0,
      "volume": 12.0, "issue": {bare}, "pages": "5.0", "doi": {bare}, "publisher": {bare},
      "editor": {bare}, "date": {bare}"""
    files = {
        "r.json": f"[{{{fields}}}]",
        "r.yaml": f"[{{{fields}}}]",
        "citation_database.json": f'{{"citations": [{{{fields}}}]}}',
        "r.bib": f"""@article{{a, title = {{Heat}}, author = {{Nan}}, journal = {{Cells}},
          year = {{2019.0}}, month = {{{empty}}}, volume = 12.0, number = {empty},
          editor = {{{empty}}}, pages = {{5.0--{empty}}}, doi = {{{empty}}},
          publisher = "{empty}"}}""",
        "r.ris": "TY  - JOUR\nID  - a\nTI  - Heat\nAU  - Nan\nJF  - Cells\nPY  - 2019.0\n"
        + "".join(f"{tag}  - {empty}\n" for tag in ("AU", "IS", "EP", "DO", "PB", "DA"))
        + "VL  - 12.0\nSP  - 5.0\nER  - \n",
    }
    for name, text in files.items():
        source = read(tmp_path, name, text)["a"]
        assert not source.problems, name
        assert source.csl == {
            "id": "a",
            "type": "article-journal",
            "title": "Heat",
            "author": [{"family": "Nan"}],
            "container-title": "Cells",
            "issued": {"date-parts": [[2019]]},
            "volume": "12",
            "page": "5",
        }, name


def test_real_values_that_look_like_those_of_a_table_stay(tmp_path):
    entry = {
        "id": "a",
        "type": "software",
        "title": "None",
        "author": [{"family": "Null", "given": "Nan"}, {"family": "Na", "given": "NA"}],
        "version": "2.0",
        "edition": "3.0",
        "publisher-place": "Nan",
    }
    for name in ("r.json", "r.yaml"):
        assert read(tmp_path, name, json.dumps([entry]))["a"].csl == entry


def test_scopus_records_are_read(work):
    records = """Scopus
EXPORT DATE: 3 May 2020

@ARTICLE{Van der Berg2019,
author={Van der Berg, A.},
funding_text\xa01={A grant},
Funding details={Tide Office},
title={Salt},
year={2019},
}
"""
    work.write({"a.md": "[@VanderBerg2019]", "x.bib": records})
    before = work.text(bibliography=["x.bib"])
    work.run("import", "x.bib")
    assert "(2019). Salt." in before and work.text() == before


@pytest.mark.parametrize("style", ["apa", "chicago"])
@pytest.mark.parametrize("command", ["textit", "emph", "textbf", "mkbibemph", "enquote"])
def test_the_argument_of_a_command_keeps_its_case(work, command, style):
    name = rf"\{command}{{E. coli}}"
    fields = f"title = {{{name} Near {name}}}, journal = {{On {name}}}"
    entry = f"@article{{a, author = {{Ek, Ann}}, year = 2001, {fields}}}"
    text = text_with(work, "r.bib", entry, style, "out.html")
    assert text.count("E. coli") == 3
    assert ("near" if style == "apa" else "Near") in text
