"""From a table as it was sent or saved, in any shape, to a model."""

from beamgap.backends.base import Model
from beamgap.backends.tables.ctc.model import CtcModel
from beamgap.backends.tables.model import TableModel
from beamgap.limits import Limits
from beamgap_schemas import Table


def compile_table(table: Table, limits: Limits) -> Model:
    return TableModel(table, limits) if table.blank is None else CtcModel(table, limits)
