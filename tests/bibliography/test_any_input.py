import contextlib

from bibliography.reading import from_entries, printed_from, read
from hypothesis import given, settings
from hypothesis import strategies as st

from thesis_cite.bibliography.checks import check_sources
from thesis_cite.bibliography.variables import VARIABLES
from thesis_cite.core.diagnostics import InputError


def joined(pieces, size):
    return st.lists(st.sampled_from(pieces.split("|")), max_size=size).map("".join)


TEXT = joined('2019|0|13|-|/|.|,|;| | and |A|Jr.|van|May|et al.|<i>|&#0;|"|{|}|²|\n|issued:', 6)
KEYS = ["family", "given", "literal", "name", "date-parts", "year", "month", "raw", "season"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=5,
)
FIELDS = st.sampled_from(["author", "issued", "note", "year"]) | st.sampled_from(sorted(VARIABLES))
FILES = {
    "r.yaml": "- |id: a|\n|  |title: |references:|{|}|[|]|, |&x |*x|<<: |? |~|'*a*'|---",
    "r.json": '[|]|{|}|,|"id":"a"|"title":|"citations":|"authors":|"metadata":|null|1|"x"',
    "r.bib": '@book{a,|@string{|@comment{|title=|crossref={a}|{|}|"|,|\n|%|x|$|\\|)',
}


def test_pandoc_accepts_whatever_an_entry_holds(tmp_path):
    entries = []

    @settings(max_examples=settings().max_examples * 12)
    @given(st.dictionaries(FIELDS, VALUES, max_size=4))
    def collect(fields):
        entries.append(fields | {"id": f"k{len(entries)}"})

    collect()
    bibliography = from_entries(*entries)
    check_sources(bibliography, list(bibliography))
    assert 'id="refs"' in printed_from(bibliography.values(), tmp_path)


@settings(max_examples=settings().max_examples * 6)
@given(name=st.sampled_from(sorted(FILES)), data=st.data())
def test_any_file_is_read_or_refused(tmp_path_factory, name, data):
    with contextlib.suppress(InputError):
        bibliography = read(
            tmp_path_factory.getbasetemp(), name, data.draw(joined(FILES[name], 12))
        )
        check_sources(bibliography, list(bibliography))
