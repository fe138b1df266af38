"""From a table as it was sent or saved, in any shape, to a model."""

from beamgap.backends.base import Model
from beamgap.backends.tables.csv.model import compile_csv
from beamgap.backends.tables.ctc.model import CtcModel
from beamgap.backends.tables.model import TableModel
from beamgap.limits import Limits
from beamgap_schemas import Table


def compile_table(table: Table, limits: Limits) -> Model:
    if table.csv is not None:
        return compile_csv(table.csv, table, limits)
    return TableModel(table, limits) if table.blank is None else CtcModel(table, limits)
