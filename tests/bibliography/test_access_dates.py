import pytest


@pytest.mark.parametrize(("lang", "word"), [("en", "Retrieved"), ("de", "Abgerufen")])
def test_retrieved_is_printed_only_with_a_date(work, lang, word):
    entries = """@online{a, title = {Tides}, url = {https://sea.test/a}}
    @online{b, title = {Waves}, url = {https://sea.test/b}, urldate = {2020-03-04}}"""
    text = work.write({"a.md": "[@a; @b]", "references.bib": entries}).text(lang=lang)
    assert ". https://sea.test/a" in text
    assert text.count(word) == 1 and "2020" in text.partition(word)[2]
