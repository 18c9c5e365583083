"""Our own files are written whole while other processes use them."""

import logging
import os
import subprocess
import sys
import time
from contextlib import closing

from passive_lsp.daemon import logs
from passive_lsp.system.exclusive import Exclusive, try_lock
from passive_lsp.system.state_dir import write_private
from tests.support.agent import PATIENCE

APPEND = """
import os, sys
from passive_lsp.system.transport import open_to_append
file = open_to_append(sys.argv[1])
print(flush=True)
sys.stdin.read()
for number in range(500):
    os.write(file, f"{sys.argv[2]}{number} ".encode())
"""


def test_a_record_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    write_private(record := tmp_path / "record", b"old")
    with record.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_private(record, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"]


def test_a_full_log_that_is_being_read_loses_no_line(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_LOG_BYTES", 60)
    monkeypatch.setattr(logging, "raiseExceptions", True)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    monkeypatch.setattr(logging.getLogger("passive_lsp"), "level", logging.NOTSET)
    logs.log_to_file(tmp_path)
    with closing(logging.getLogger().handlers[0]), logs.log_file(tmp_path).open():
        for word in ("first", "sécond 名"):
            logging.getLogger("passive_lsp").warning(word)
    kept = "".join(file.read_text("utf-8") for file in logs.log_file(tmp_path).parent.iterdir())
    assert "first" in kept and "sécond 名" in kept


def test_processes_that_append_at_once_overwrite_nothing(tmp_path):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", APPEND, tmp_path / "José"]
    with subprocess.Popen([*command, "a"], **streams) as one, subprocess.Popen([*command, "b"], **streams) as two:
        assert one.stdout.readline() and two.stdout.readline()
        one.stdin.close()
        if "WINEPREFIX" in os.environ:  # Wine's appends are not atomic, so there the two only have it open at once.
            one.wait(PATIENCE)
        two.stdin.close()
    assert len(set((tmp_path / "José").read_text().split())) == 1000


def test_a_lock_keeps_others_out_until_it_is_left_and_its_file_stays_readable(tmp_path):
    (file := tmp_path / "lock").write_text("123")
    with file.open() as other:
        with Exclusive(os.fspath(file), time.monotonic() + PATIENCE):
            assert not try_lock(other.fileno()) and other.read() == "123"
        assert try_lock(other.fileno())
