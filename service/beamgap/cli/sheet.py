"""--out: the results as a CSV file that a spreadsheet can open safely."""

import csv
import re
from pathlib import Path

from beamgap.cli.inputs import Input
from beamgap.cli.outcome import Json, Stop, failed
from beamgap.cli.study import Study

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001


class Sheet:
    def __init__(self, path: Path, study: Study) -> None:
        self._study = study
        try:
            # Without the byte-order mark, Excel takes the file for a local encoding.
            self._file = path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="")
        except OSError as error:
            raise Stop(f"--out {path}: {error.strerror}.") from None
        columns = ["line", "id", "prompt", "reference", *study.columns, "error"]
        csv.writer(self._file).writerow(columns)
        self._file.flush()
        self._writer = csv.DictWriter(self._file, columns, restval=None, quoting=csv.QUOTE_STRINGS)

    def write(self, given: Input, answer: Json) -> None:
        """Each input's rows go out at once, so that a run which is cut short keeps them."""
        name = given.line if given.id is None else given.id
        about = {"line": given.line, "id": name, "prompt": given.request.get("prompt"), "reference": given.reference}
        for row in [{"error": answer["detail"]}] if failed(answer) else self._study.rows(answer):
            self._writer.writerow({column: _cell(value) for column, value in (about | row).items()})
        self._file.flush()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, int | float | None):
        return value
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text
