"""The tables of `decompose`."""

from ...core.texts import Text
from ..evaluation.components import Decomposed
from ..evaluation.numbers import FOUR_PLACES, Number, numbers_of
from .table import Row, Table


def component_tables(found: Decomposed) -> list[Table]:
    rows = [
        Row({"component": Text("name.component", number=number), **numbers_of(measures)})
        for number, measures in enumerate(found.measures, 1)
    ]
    tables = [Table("decomposition", list(rows[0].cells), rows)]
    if found.centres:
        rows = [
            Row({"modes": str(modes), **{f"ω{k}": Number(centre, FOUR_PLACES) for k, centre in enumerate(centres, 1)}})
            for modes, centres in found.centres.items()
        ]
        tables.append(Table("centres", list(rows[-1].cells), rows))
    return tables
