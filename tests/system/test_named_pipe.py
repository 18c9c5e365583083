"""The transport on Windows. pywin32 reads back what the product sets up through ctypes."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from passive_lsp.daemon.client import DaemonClient, NotRunning
from passive_lsp.daemon.stop import stop
from passive_lsp.system.listener import Listener
from passive_lsp.system.transport import Transport
from tests.support.agent import PATIENCE, eventually, is_gone
from tests.support.platforms import WINDOWS, windows_only

if WINDOWS:
    import win32api
    import win32file
    import win32job
    import win32pipe
    import win32security

    from passive_lsp.system.windows.client import PIPE_PREFIX, base_python

pytestmark = windows_only

TOKEN = os.urandom(16)
START_DAEMON = """
import sys
from passive_lsp.system.transport import Transport
print(Transport(input()).start_daemon(120) or "started", flush=True)
input()
"""


@pytest.fixture
def transport(tmp_path):
    yield Transport(str(tmp_path))
    stop(tmp_path)


def serve_mock(transport, descriptor=None):
    """Returns a pipe at the workspace's address. Nothing reads from it but the test."""
    attributes = win32security.SECURITY_ATTRIBUTES()
    attributes.SECURITY_DESCRIPTOR = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        descriptor or f"O:{win32security.ConvertSidToStringSid(own_user())}D:(A;;GA;;;WD)", 1
    )
    Path(transport.address).write_bytes(TOKEN)
    name = PIPE_PREFIX + TOKEN.hex()
    return closing(win32pipe.CreateNamedPipe(name, 3, 0, 255, 4096, 4096, 0, attributes))


def own_user():
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    return win32security.GetTokenInformation(token, win32security.TokenUser)[0]


def test_the_pipe_belongs_to_its_user_and_admits_nobody_else(transport):
    Listener(transport.address)
    name = PIPE_PREFIX + Path(transport.address).read_bytes().hex()
    parts = win32security.OWNER_SECURITY_INFORMATION | win32security.DACL_SECURITY_INFORMATION
    with closing(win32file.CreateFile(name, win32file.GENERIC_READ, 0, None, win32file.OPEN_EXISTING, 0, None)) as pipe:
        descriptor = win32security.GetSecurityInfo(pipe, win32security.SE_KERNEL_OBJECT, parts)
    admitted = descriptor.GetSecurityDescriptorDacl()
    assert descriptor.GetSecurityDescriptorOwner() == own_user()
    assert [admitted.GetAce(number)[2] for number in range(admitted.GetAceCount())] == [own_user()]


def test_a_pipe_of_another_owner_is_sent_nothing_and_keeps_no_daemon_from_starting(transport):
    with serve_mock(transport, "O:BAD:(A;;GA;;;WD)") as pipe, DaemonClient(transport.root, PATIENCE) as client:
        with pytest.raises(ConnectionRefusedError, match="belongs to another user"):
            transport.connect()
        with pytest.raises(win32file.error) as ended:
            win32file.ReadFile(pipe, 1)
        assert ended.value.winerror == 109  # The pipe has ended, with nothing in it.
        with pytest.raises(NotRunning):
            client.ask({"op": "status"}, start=False)
        assert client.ask({"op": "status"})["pid"] == transport.recorded_pid()


@pytest.mark.parametrize("size", [10, 500_000], ids=["no reply", "no room to write"])
def test_a_deadline_holds_on_a_pipe_that_nobody_reads(transport, size):
    with serve_mock(transport), DaemonClient(transport.root, 1.5) as client, pytest.raises(TimeoutError):
        client.ask({"op": "greet", "padding": "x" * size})


def test_a_write_that_timed_out_goes_on_without_repeating_a_byte(transport):
    message = os.urandom(200_000)

    def read_all(pipe):
        received = b""
        while not received.endswith(b"the end"):
            received += win32file.ReadFile(pipe, 4096)[1]
        return received

    with serve_mock(transport) as pipe, closing(transport.connect()) as connection, ThreadPoolExecutor() as pool:
        connection.settimeout(0.05)
        with pytest.raises(TimeoutError):
            connection.send(message)
        received = pool.submit(read_all, pipe)
        connection.settimeout(PATIENCE)
        assert connection.send(message) == len(message)
        connection.send(b"the end")
        assert received.result() == message + b"the end"


@pytest.mark.parametrize("may_leave", [True, False])
def test_the_daemon_leaves_the_hosts_job_if_it_may_and_starts_in_it_if_not(transport, may_leave):
    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK if may_leave else 0
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    # Without the launcher, the process that joins the job is the one that runs the code.
    environment = os.environ | {"__PYVENV_LAUNCHER__": sys.executable}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([base_python(), "-c", START_DAEMON], env=environment, **streams) as hook:
        win32job.AssignProcessToJobObject(job, win32api.OpenProcess(0x101, False, hook.pid))
        print(transport.root, file=hook.stdin, flush=True)
        assert hook.stdout.readline() == "started\n"
        daemon = transport.recorded_pid()
        win32job.TerminateJobObject(job, 1)
    if may_leave:
        with DaemonClient(transport.root, PATIENCE) as client:
            assert client.ask({"op": "status"}, start=False)["pid"] == daemon
    else:
        eventually(lambda: is_gone(daemon))
