import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.tools import workspace as module
from runs.tools.workspace import WorkspaceError, WrittenFile, unique_name
from tests.tools.samples import workspace_with


@pytest.fixture
def workspace(tmp_path):
    return workspace_with(tmp_path, {"Relatório.PDF": "one", "avó.txt": "two", "avô.txt": "three"})


@pytest.mark.parametrize(
    ("uploaded", "taken", "name"),
    [
        ("C:\\Users\\Ana\\Preços.xlsx", [], "Preços.xlsx"),
        (unicodedata.normalize("NFD", "Preços.xlsx"), ["preços.XLSX"], "Preços (2).xlsx"),
        ("a.csv", ["a.csv", "a (2).csv"], "a (3).csv"),
        (" a\x00\n\u202eb?.txt ", [], "a b_.txt"),
        ("..", [], "file"),
        ("é" * 500 + ".pdf", [], "é" * 98 + ".pdf"),
    ],
)
def test_uploaded_names_are_cleaned_and_kept_apart(uploaded, taken, name):
    assert unique_name(uploaded, taken) == name


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=300))
def test_any_name_becomes_one_that_the_tools_can_find(name):
    first = unique_name(name, [])
    assert module.flat_name(first) == first
    assert 0 < len(first.encode()) <= module.MAX_NAME_BYTES
    assert unique_name(name, [first]).casefold() != first.casefold()


@pytest.mark.parametrize(
    "path", ["Relatório.PDF", "relatorio.pdf", "./RELATÓRIO.pdf", "/Relato\u0301rio.PDF"]
)
def test_names_resolve_in_any_case_and_accent(workspace, path):
    assert workspace.resolve(path)[0] == "Relatório.PDF"


def test_an_ambiguous_name_is_not_guessed(workspace):
    assert workspace.resolve("AVÔ.txt")[0] == "avô.txt"
    with pytest.raises(WorkspaceError, match=r"could mean 'avó\.txt' or 'avô\.txt'"):
        workspace.resolve("avo.txt")


def test_the_folder_appears_with_the_first_file_and_holds_only_written_ones(workspace):
    assert (workspace.written(), workspace.root.exists()) == ([], False)
    workspace.write("out/Notes.md", "old")
    workspace.write("out/notes.md", "olá")
    assert workspace.written() == [WrittenFile("out_Notes.md", 4)]
    assert workspace.written_path("out_Notes.md").read_text() == "olá"
    assert workspace.resolve("out/notes.md")[0] == "out_Notes.md"


@pytest.mark.parametrize("path", ["../../attachment-0", "a\\..\\..\\b", "", ".", "relatório.pdf"])
def test_nothing_is_written_outside_or_over_an_attachment(workspace, path):
    with pytest.raises(WorkspaceError):
        workspace.write(path, "changed")
    assert workspace.written_path(path) is None
    assert workspace.attachments["Relatório.PDF"].read_text() == "one"


def test_an_absolute_path_stays_inside(workspace, tmp_path):
    with pytest.raises(WorkspaceError, match="no file named"):
        workspace.resolve(str(tmp_path / "attachment-0"))
    assert workspace.write("/data/a.txt", "x").name == "data_a.txt"


def test_a_full_disk_leaves_the_earlier_version(workspace, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    workspace.write("a.txt", "kept")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        workspace.write("a.txt", "lost")
    assert [file.read_text() for file in workspace.root.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("limit", "most"), [("MAX_WRITTEN_FILES", 1), ("MAX_WRITTEN_FILE_BYTES", 4), ("MAX_WRITTEN_BYTES", 8)]
)
def test_writing_is_bounded_but_a_file_can_be_replaced(workspace, monkeypatch, limit, most):
    monkeypatch.setattr(module, limit, most)
    workspace.write("a.txt", "1234")
    with pytest.raises(WorkspaceError, match="can"):
        workspace.write("b.txt", "12345")
    assert workspace.write("a.txt", "4321") == WrittenFile("a.txt", 4)
