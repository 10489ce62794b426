"""A table's cells on their grid. HTML allows short rows and long spans; pandoc's writers do not."""

import panflute as pf

from thesis_cite.passes.tree import Element


def square(table: Element) -> list[tuple[int, int, Element]]:
    """Gives every row all columns. Returns the cells that it had, each after its row and column."""
    bodies = (rows for body in table.content.list for rows in (body.head, body.content))
    groups = [table.head.content, *bodies, table.foot.content]
    rows = [(row, len(group.list) - i) for group in groups for i, row in enumerate(group.list)]
    cells = []
    taken: list[set[int]] = [set() for _ in rows]
    for index, (row, rows_left) in enumerate(rows):
        column = 0
        for cell in row.content.list:
            while column in taken[index]:
                column += 1
            cells.append((index, column, cell))
            free = (later - column for later in taken[index] if later > column)
            cell.colspan = min([cell.colspan, *free])
            cell.rowspan = min(cell.rowspan, rows_left)
            for spanned in taken[index : index + cell.rowspan]:
                spanned.update(range(column, column + cell.colspan))
    columns = max([len(table.colspec), *(max(used, default=0) + 1 for used in taken)])
    table.colspec += [("AlignDefault", "ColWidthDefault")] * (columns - len(table.colspec))
    for (row, _), used in zip(rows, taken, strict=True):
        row.content.list += [pf.TableCell() for _ in range(columns - len(used))]
    return cells
