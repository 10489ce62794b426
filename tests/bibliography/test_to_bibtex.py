import pytest
from bibliography.reading import PANDOC, source
from hypothesis import given
from hypothesis import strategies as st

from thesis_cite.bibliography.formats.exports import read_export
from thesis_cite.bibliography.formats.to_bibtex import to_bibtex
from thesis_cite.bibliography.identity import same_work
from thesis_cite.bibliography.variables import TYPES

pytestmark = pytest.mark.parametrize("biblatex", [False, True])

WORKS = [
    {
        "type": "chapter",
        "title": "Salt & <i>Spartina</i> in Europe | 50% of C# {x a_b $5",
        "author": [
            {"family": "King", "given": "Bo", "suffix": "Jr."},
            {"family": "Goethe", "given": "Ann", "dropping-particle": "von"},
            {"literal": "Food and Fish Office"},
            {"literal": "others"},
        ],
        "editor": [{"family": "Müller", "given": "Jo"}],
        "container-title": "Shores",
        "edition": "2",
        "page": "3-14",
        "publisher": "Salt and Sand",
        "issued": {"date-parts": [[2019, 3, 4]]},
        "DOI": "10.5555/a_b<1>",
        "URL": "https://sea.test/a_b%20c#d~e",
        "language": "de",
        "abstract": "On salt.",
    },
    {
        "type": "webpage",
        "container-title": "Sea News",
        "issued": "in press",
        "accessed": "2020-1-2",
    },
    {"type": "thesis", "genre": "Master’s thesis", "publisher": "Kiel", "issued": "2019/2021"},
    {"type": "report", "number": "12", "publisher": "Tide Office", "issued": "2019-05"},
    {"type": "article-journal", "container-title": "Coast", "issue": "2", "PMID": "7"},
    {"type": "book", "issued": {"date-parts": [[-334]]}},
]


def entries(works):
    return [source(**work).csl | {"id": f"cite_{n:03}"} for n, work in enumerate(works, 1)]


def round_trip(folder, written, biblatex):
    (folder / "r.bib").write_text(to_bibtex(written, PANDOC, biblatex=biblatex), encoding="utf-8")
    found = read_export(folder / "r.bib", PANDOC)
    assert not found.faults
    return [source.csl for source in found.sources]


def test_works_come_back_as_they_were(tmp_path, biblatex):
    written = entries([*WORKS, *({"type": kind} for kind in sorted(TYPES))])
    assert round_trip(tmp_path, written, biblatex) == written


def test_each_dialect_gets_its_own_fields(biblatex):
    text = to_bibtex(entries(WORKS[2:5]), PANDOC, biblatex=biblatex)
    own = ["@thesis{cite_001,", "date = {2019-05}", "journaltitle = {Coast}"]
    classic = ["@mastersthesis{cite_001,", "month = may", "journal = {Coast}"]
    assert [line in text for line in own + classic] == [biblatex] * 3 + [not biblatex] * 3


def test_markup_becomes_latex(tmp_path, biblatex):
    written = entries([{"title": "Growth of <i>E. coli</i> in CO<sub>2</sub>"}])
    assert r"\emph{E. coli} in CO\textsubscript{2}" in to_bibtex(written, PANDOC, biblatex=biblatex)
    assert round_trip(tmp_path, written, biblatex) == written


def test_a_particle_stays_part_of_the_surname(tmp_path, biblatex):
    (csl,) = round_trip(tmp_path, entries([{"author": "van der Berg, Ann"}]), biblatex)
    assert csl["author"] == [{"family": '"van der Berg"', "given": "Ann"}]


def test_any_text_gives_the_same_work(tmp_path, biblatex):
    pieces = [*"{}\\%$#&_^~\"'`<>|@=,[]-é日 ", " and ", "van ", "\\input", "<i>", "</i>", "A"]
    text = st.lists(st.sampled_from(pieces), max_size=6).map(lambda p: f"a{''.join(p)}z")
    works = []

    @given(text, text, text)
    def collect(title, name, link):
        author = [{"family": name, "given": title}, {"literal": name}]
        fields = {"title": title, "author": author, "publisher": name, "note": name}
        works.append(fields | {"URL": f"https://sea.test/{link}"})

    collect()
    written = entries(works)
    for before, after in zip(written, round_trip(tmp_path, written, biblatex), strict=True):
        assert before["id"] == after["id"] and len(after["author"]) == 2
        assert same_work(before | {"URL": ""}, after | {"URL": ""}) and "URL" in after
