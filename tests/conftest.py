"""Every test gets its own data folder. tests/settings.py keeps the real one, and real keys, out of reach."""

import pytest

pytest_plugins = ["tests.fixtures"]


def pytest_addoption(parser):
    parser.addoption("--installed", help="An installed `iagenify` for tests/launcher/test_demo.py to run.")


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path_factory):
    settings.DATA_DIR = tmp_path_factory.mktemp("data")
    return settings.DATA_DIR
