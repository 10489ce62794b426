"""Rewrite the table of codes in `diagnostics.md` from the program's own."""

from pathlib import Path

from thesis_cite.core.codes import Code

HEADER = "| Code | Default | When |\n|---|---|---|\n"


def updated(page: str) -> str:
    rows = (f"| `{code}` | {code.severity} | {code.description} |\n" for code in Code)
    return page.partition(HEADER)[0] + HEADER + "".join(rows)


if __name__ == "__main__":
    path = Path(__file__).with_name("diagnostics.md")
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
