"""A corrected export reaches the entry or is reported, and the writer's corrections stay."""

import shutil

import pytest

BIB = """@article{lind, author = {Lind, Per and Oz, Bo}, title = {Heat in cells}, journal = {Cells},
  year = 2010, volume = 4, pages = {1--9}}"""
RIS = "TY  - JOUR\nAU  - Lind, Per\nTI  - Heat in cells\nJF  - Cells\nPY  - 2010\nSP  - 1\nER  -\n"


def imported(work, text, *options, name="x.bib"):
    said = work.write({name: text}).run("import", name, *options).stderr
    work.write({"a.md": "<cite_001>"})
    return said


def edit(work, old, new):
    assert old in work.read("references.yaml")
    work.write({"references.yaml": work.read("references.yaml").replace(old, new)})


@pytest.mark.parametrize(
    ("old", "new", "printed"),
    [
        ("1--9", "101--109", "101–109"),
        ("2010", "2011", "(2011)"),
        ("Heat in", "Heats in", "Heats in cells"),
        ("Oz, Bo", "Oz, Cy and Um, Di", "Oz, C., & Um, D."),
        ("volume = 4", "volume = 4, number = 2", "4(2)"),
    ],
)
def test_a_correction_reaches_an_untouched_entry(work, old, new, printed):
    imported(work, BIB)
    said = imported(work, BIB.replace(old, new))
    assert "Updated cite_001" in said and "0 new sources" in said
    assert printed in work.text()
    assert "cite_001" not in imported(work, BIB.replace(old, new))


def test_a_correction_reaches_a_json_list_from_a_record_without_a_key(work):
    imported(work.write({"references.json": "[]"}), RIS, name="x.ris")
    imported(work, RIS.replace("SP  - 1", "SP  - 77"), name="x.ris")
    assert "Cells, 77." in work.text()


def test_the_writers_correction_stays_while_another_field_is_updated(work):
    imported(work, BIB)
    edit(work, "container-title: Cells", "container-title: Cell Letters # checked")
    said = imported(work, BIB.replace("1--9", "11--19"))
    assert "keeps its own container-title" in said
    assert "Cell Letters, 4, 11–19" in work.text() and "# checked" in work.read("references.yaml")


def test_where_both_changed_a_field_the_writer_chooses(work):
    imported(work, BIB)
    edit(work, "1-9", "2-9")
    said = imported(work, BIB.replace("1--9", "3--9"))
    assert all(part in said for part in ("page", '"2-9"', '"3-9"', "--update"))
    assert "2–9" in work.text()
    imported(work, BIB.replace("1--9", "3--9"), "--update")
    assert "3–9" in work.text()


def test_without_a_record_of_the_last_import_nothing_is_overwritten(work):
    imported(work, BIB)
    shutil.rmtree(work.folder / ".thesis-cite")
    assert "differs" not in imported(work, BIB)
    shutil.rmtree(work.folder / ".thesis-cite")
    assert "differs" in imported(work, BIB.replace("1--9", "3--9")) and "1–9" in work.text()


def test_another_export_of_the_work_overwrites_nothing(work):
    imported(work, BIB)
    said = imported(work, RIS, name="x.ris")
    assert "differs" in said and "Oz, B." in work.text()


def test_a_field_that_the_export_has_lost_is_reported(work):
    imported(work, BIB)
    assert 'volume "4"' in imported(work, BIB.replace("volume = 4, ", ""))


def test_another_work_under_the_same_key_does_not_replace_the_entry(work):
    imported(work, BIB)
    said = imported(work, BIB.replace("Heat in cells", "Granite"), "--update")
    assert "means another work" in said and "Heat in cells" in work.text()


def test_a_record_without_a_key_that_has_a_new_year_is_pointed_out(work):
    imported(work, RIS, name="x.ris")
    assert "merge cite_002 cite_001" in imported(work, RIS.replace("2010", "2011"), name="x.ris")


def test_an_entry_in_a_file_that_is_only_read_is_reported(work):
    work.write({"references.bib": BIB})
    assert "by hand" in imported(work, BIB.replace("1--9", "3--9"), "--update")
