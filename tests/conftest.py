"""Every test gets its own data folder. tests/settings.py keeps the real one, and real keys, out of reach."""

import pytest

pytest_plugins = ["tests.fixtures"]


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path_factory):
    settings.DATA_DIR = tmp_path_factory.mktemp("data")
    return settings.DATA_DIR
