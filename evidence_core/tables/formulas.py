"""Telling from a spreadsheet's formula that it sums up the column in which it stands."""

import re
from collections.abc import Mapping

_TEXT = re.compile(r'"[^"]*"')
_ON_ANOTHER_SHEET = re.compile(r"('[^']*'|[\w.\[\]]+)![$\w:]+")
# B2, B2:C9, B:B or 2:9.
_CELLS = re.compile(r"(?<![\w.])([A-Z]{0,3})(\d*)(?::([A-Z]{0,3})(\d*))?(?![\w.(\[])")
_OF_A_TABLE_COLUMN = re.compile(
    r"(SUBTOTAL|AGGREGATE|AVERAGE|MEAN|MEDIAN|SUM|STDEV|VAR|MIN|MAX|COUNT)[\w.]*\([^()]*\["
)
_LAST_ROW = 2**20


def sums_up_its_column(formula: str, cell: str, sheet: str, names: Mapping[str, str]) -> bool:
    """Whether the formula in `cell`, such as B5, draws on two or more other cells of column B.

    One such cell is how rows are numbered. `names` gives the workbook's named ranges.
    """
    if not (place := re.fullmatch(r"([A-Z]+)(\d+)", cell)):
        return False
    column, row = _order(place[1]), int(place[2])
    formula = re.sub(r"[\w.]+", lambda w: names.get(w[0].casefold(), w[0]), _TEXT.sub("", formula))
    formula = re.sub(rf"(?<![\w\]])'?{re.escape(sheet)}'?!", "", formula)
    formula = _ON_ANOTHER_SHEET.sub("", formula).replace("$", "")
    rows: set[int] = set()
    uses_own_row = "@" in formula or "#This Row" in formula
    for left, top, right, bottom in _CELLS.findall(re.sub(r"\[[^\]]*\]", "[]", formula)):
        if not (right or bottom):
            if not (left and top):
                continue
            right, bottom = left, top
        first, last = int(top or 1), int(bottom or _LAST_ROW)
        uses_own_row |= first == last == row
        if _order(left) <= column <= _order(right or "XFD"):
            rows.update(range(first, last + 1)[:3])
    # A table's total row names its column, as in SUBTOTAL(101,Table1[ri]).
    return len(rows - {row}) > 1 or bool(_OF_A_TABLE_COLUMN.search(formula) and not uses_own_row)


def _order(column: str) -> tuple[int, str]:
    return len(column), column
