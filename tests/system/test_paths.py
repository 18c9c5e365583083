import os

import pytest

from passive_lsp.system.paths import check_arguments, find_program, program_files, search_folders, uri_to_path


@pytest.mark.parametrize(
    "uri",
    [
        "file:///C:/My%20Shop/a.py",
        "file:///c%3A/My%20Shop/a.py",
        "file:///c:/My Shop/lib/../a.py",
        "file://c:/My%20Shop/a.py",
        "file://localhost/C:/My%20Shop/a.py",
        "FILE:/C:\\My Shop\\a.py",
    ],
)
def test_every_spelling_of_a_windows_file(uri):
    assert uri_to_path(uri, windows=True) == "C:\\My Shop\\a.py"


@pytest.mark.parametrize(
    ("uri", "path"),
    [("file:///D:/%C3%A9%23%25/a.py", "D:\\é#%\\a.py"), ("file://nas/share/a.py", "\\\\nas\\share\\a.py")],
)
def test_our_own_windows_uris_come_back(uri, path):
    assert uri_to_path(uri, windows=True) == path


def test_a_drive_is_an_ordinary_folder_elsewhere():
    assert uri_to_path("file:///c%3A/a.py", windows=False) == "/c:/a.py"
    assert uri_to_path("untitled:a.py", windows=False) is None


def test_windows_takes_the_launcher_not_the_shell_script_beside_it():
    assert program_files("tsc", windows=True) == ["tsc.exe", "tsc.com", "tsc.cmd", "tsc.bat"]
    assert program_files("tsc.CMD", windows=True) == ["tsc.CMD"]
    assert program_files("tsc", windows=False) == ["tsc"]


def test_no_search_folder_is_relative():
    assert search_folders('.;C:bin;\\bin;;"C:\\My Tools";bin', windows=True) == ["C:\\My Tools"]
    assert search_folders(".::bin:/usr/bin", windows=False) == ["/usr/bin"]


def test_the_current_folder_is_never_searched(tmp_path, monkeypatch):
    (program := tmp_path / program_files("tool")[0]).touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{os.pathsep}.")
    assert find_program("tool") is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_program("tool") == program


def test_shell_syntax_is_refused_for_a_batch_file_alone():
    check_arguments(["C:\\tools\\server.exe", "a&b"], windows=True)
    check_arguments(["C:\\Program Files (x86)\\server.cmd", "--stdio"], windows=True)
    with pytest.raises(ValueError, match="a&b"):
        check_arguments(["C:\\tools\\server.cmd", "a&b"], windows=True)
