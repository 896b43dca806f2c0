"""Every test gets its own data folder. tests/settings.py keeps the real one, and real keys, out of reach."""

import pytest

pytest_plugins = ["tests.fixtures"]


def pytest_addoption(parser):
    parser.addoption("--installed", help="An installed `iagenify` for tests/launcher/test_demo.py to run.")
    parser.addoption("--model-url", help="An OpenAI-compatible server for tests/browser/test_real_model.py.")
    parser.addoption("--model-id", default="default", help="The model to ask that server for.")


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path_factory):
    settings.DATA_DIR = tmp_path_factory.mktemp("data")
    return settings.DATA_DIR
