"""The package as an application meets it."""

import inspect
import subprocess
import sys
import textwrap

import pytest
import structlog
from structlog.testing import capture_logs

import passive_lsp
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.languages import LANGUAGES


def run(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


def check_prints(script, expected, cwd):
    assert run("-c", textwrap.dedent(script), cwd=cwd) == expected


def test_every_export_resolves_and_no_other_name_does():
    assert [getattr(passive_lsp, name).__name__ for name in dir(passive_lsp)] == passive_lsp.__all__
    with pytest.raises(AttributeError, match="Workspaces"):
        _ = passive_lsp.Workspaces


def test_importing_the_package_loads_nothing_else(tmp_path):
    script = """
        import sys
        before = set(sys.modules)
        import passive_lsp
        print(*set(sys.modules) - before)
        from passive_lsp import AttachmentBuilder, Registry
        print({"lsprotocol", "structlog", "asyncio"} & set(sys.modules))
    """
    check_prints(script, "passive_lsp\nset()\n", tmp_path)


def test_the_library_prints_nothing_and_leaves_logging_alone(tmp_path):
    script = """
        import logging, pathlib, structlog
        from passive_lsp.blocking import Workspace

        with Workspace(".", plugins=["no-such-plugin"]) as workspace:
            chat = workspace.conversation()
            pathlib.Path("a.py").write_text("missing")
            assert chat.before_turn(wait=60).diagnostics
        assert not structlog.is_configured()
        assert (logging.root.handlers, logging.root.level) == ([], logging.WARNING)
    """
    check_prints(script, "", tmp_path)


def test_events_follow_the_application_s_set_up(tmp_path, caplog, request):
    params = {"uri": (tmp_path / "a.py").as_uri(), "diagnostics": [{}]}
    request.addfinalizer(structlog.reset_defaults)
    structlog.reset_defaults()
    passive_lsp.from_lsp(params, tmp_path)
    assert "event='diagnostics.dropped'" in caplog.text
    with capture_logs() as events:
        passive_lsp.from_lsp(params, tmp_path)
    assert [event["event"] for event in events] == ["diagnostics.dropped"]


@pytest.mark.real
def test_a_type_checker_sees_through_the_lazy_exports(tmp_path):
    usage = """
        from typing import assert_type

        import passive_lsp
        from passive_lsp import Attachment, Diagnostic, Severity, Workspace, blocking

        async def with_await() -> None:
            async with Workspace(".", config={"wait": 1}) as workspace:
                chat = await workspace.conversation(keep=lambda d: d.severity is Severity.ERROR)
                assert_type(await chat.before_turn(wait=1), Attachment | None)
                assert_type(chat.standing(), list[Diagnostic])

        with blocking.Workspace(".") as workspace:
            if attachment := workspace.conversation().before_stop():
                assert_type(attachment.diagnostics[0].line, int)

        passive_lsp.Misspelt
    """
    (tmp_path / "usage.py").write_text(textwrap.dedent(usage))
    output = run("-m", "ty", "check", "--python", sys.prefix, "--output-format", "concise", cwd=tmp_path)
    findings = [line for line in output.splitlines() if line.startswith("usage.py")]
    assert ["Misspelt" in finding for finding in findings] == [True], output


def test_the_builders_defaults_are_those_of_the_settings(tmp_path):
    parameters, settings = (
        inspect.signature(passive_lsp.AttachmentBuilder).parameters,
        Catalog(tmp_path, LANGUAGES).settings,
    )
    defaults = {name: parameters[name].default for name in parameters.keys() - {"registry", "keep"}}
    assert defaults == {name: getattr(settings, name) for name in defaults}
