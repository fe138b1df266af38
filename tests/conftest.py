import pytest

from tests.support.server import serving


@pytest.fixture(scope="session")
def server():
    """A server with default settings: the built-in tables, and GPT-2 and T5-small on first use."""
    with serving() as running:
        yield running


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the torch device for the tests under tests/neural")
