"""Bytes become the text that was typed, and a fault in a file has its range."""

from pathlib import Path

import pytest

import thesis_cite
from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.core.text import decode, encode_like

CORRECT = [
    "# L’ÉTÉ\xa0: «\xa0il est passé\xa0», «CAFÉ», «\xa0voilà\xa0», âgé…\xa0»",
    "“AMANHÃ”, «MAÇÃ», IRMÃ… NÃO, a letra “Ã”, CÂMARA",
    "„ÞAÐ“ er það… Þórður, „Fuß“",
    "”PÅ” Åland, 12 Å², 5 Å\xa0thick, ”HYVÄ”",
]


def span(fault):
    return fault.file, fault.line, fault.column, fault.end_line, fault.end_column


@pytest.mark.parametrize("text", ["°C µm²", "№ 5", "€", "# ⇔ ⅋", "a\u200bb", ""])
def test_odd_utf8_is_still_utf8(text):
    assert decode(Path("a.md"), text.encode()).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_correct_accents_are_not_taken_for_garbled_ones(work, encoding):
    work.write({"a.md": "\n\n".join(CORRECT).encode(encoding)})
    assert work.faults() == []


@pytest.mark.parametrize("word", ["Größe", "voilà", "a – b", "”so”", "wziąć", "Берег", "海岸", "α"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_stray_windows_byte_is_an_error_at_its_place(word, mark):
    with pytest.raises(InputError) as raised:
        decode(Path("a.md"), f"{mark}{word}\r\n".encode() + "Maß.".encode("cp1252"))
    assert span(raised.value.diagnostics[0]) == ("a.md", 2, 3, 2, 4)


@pytest.mark.parametrize("data", [b"PK\x03\x04\0\0", b"\x89PNG\r\n\x1a\n\0\x81"])
def test_binary_data_is_refused(data):
    with pytest.raises(InputError, match="not a text file"):
        decode(Path("a.md"), data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_rewritten_file_keeps_its_mark_and_byte_order(encoding):
    file = decode(Path("a.md"), "\ufeffä\r\n".encode(encoding))
    assert encode_like(file, "ä\nö\n") == "\ufeffä\r\nö\r\n".encode(encoding)


def test_columns_count_the_characters_that_the_file_has():
    file = decode(Path("a.md"), "\ufeffx\r\nu\u0308ber all".encode())
    place = file.place(start := file.text.index("all"), len(file.text))
    assert (place.line, place.column, place.end_column) == (2, 7, 10)
    assert file.offset(2, 7) == start


def test_pasted_garbling_is_reported_in_prose_and_in_cited_entries(work):
    entry = "- {{id: {}, title: KÃ¼ste, author: Berg, issued: 2020}}\n".format
    text = "Für `Ã¼`.\n\nDie DÃ¼ne ist grÃ¼n [@a].\n"
    work.write({"a.md": text, "references.yaml": entry("a") + entry("b")})
    report = thesis_cite.check()
    assert [(fault.code, *span(fault)[:3]) for fault in report.warnings] == [
        ("garbled-text", "a.md", 3, 6),
        ("garbled-text", "references.yaml", 1, 3),
    ]
    assert "ü" in report.warnings[0].hint and not report.errors


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("references.yaml", "- id: a\n  title: Dunes\n# end\n", (1, 3, 2, 15)),
        ("references.json", '[{"id": "a",\n "title": "Dunes"}]', (1, 2, 2, 19)),
        ("references.bib", "@book{a,\n title = {Dunes}}\n", (1, 1, 2, 18)),
        ("references.ris", "TY  - BOOK\nID  - a\nTI  - Dunes\nER  -\n\n", (1, 1, 4, 6)),
    ],
)
def test_a_fault_of_an_entry_spans_the_entry(work, name, text, expected):
    work.write({"a.md": "So [@a].", "thesis.yaml": f"bibliography: {name}", name: text})
    (fault,) = thesis_cite.check().warnings
    assert span(fault) == (name, *expected)


def test_a_model_that_is_no_text_is_refused(work):
    work.write({"a.md": "So.", "thesis.yaml": "model: [a, b]"})
    with pytest.raises(UsageError, match="model cannot be"):
        thesis_cite.check()
