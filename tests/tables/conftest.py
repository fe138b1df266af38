import pytest

from beamgap.backends.tables import rows


@pytest.fixture(params=["general search first", pytest.param("dynamic programme only", marks=pytest.mark.slow)])
def solver(request, monkeypatch):
    if request.param == "dynamic programme only":
        monkeypatch.setattr(rows, "_SMALL_WORK", -1)
