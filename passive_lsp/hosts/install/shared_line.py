"""The line of a committed hook. It names nothing of this machine, and finds the program when it runs.

Invariant: it exits with 0, and without the program it tells the person once in a session. It names no variable of the
environment, since Gemini CLI and Qwen Code put their values into the text without quotes.
"""

import json
import re

from passive_lsp import hosts
from passive_lsp.hosts.installed import SHARED, TOLD_SESSIONS
from passive_lsp.hosts.quoting import for_powershell

PROGRAM = "passive-lsp"
TOOL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")
"""Where uv, pipx and Homebrew put programs. A host that was started from the desktop may not have them on PATH."""
_NOTICE = (
    "passive-lsp: This project has edits checked by passive-lsp, which is not installed here. "
    "Install it with: uv tool install {source}"
)
_SOURCE = re.compile(r"[\w+.:/@~%=#-]+", re.ASCII)
_SESSION = "(session_id|conversation_id)[^,]*"
_READ_INPUT = "[Console]::In.ReadToEnd()"
_CALL = re.compile(rf"passive-lsp.* hook \w+ {SHARED} ")


def shared_command(host: str) -> list[str]:
    return [PROGRAM, "hook", host, SHARED]


def is_shared(line: str) -> bool:
    return bool(_CALL.search(line))


def notice_reply(host: str) -> tuple[str, list[dict[str, object]]]:
    """The event at which a missing program is told of, and the lines of that reply."""
    entry, notice = hosts.load(host), _NOTICE.format(source=_own_source())
    return entry.event_at(*entry.notice_moments), list(filter(None, entry.with_notice({}, notice)))


def for_every_shell(host: str, event: str) -> str:
    """Each shell runs its own part, and takes the others for a comment, or for text that is echoed to nowhere."""
    first = f"' >nul & {_for_cmd(host, event)} & rem ' " if hosts.load(host).windows_shell == "cmd" else ""
    return rf"echo {first}\'' <#' >/dev/null; {for_sh(host, event)} #> *>$null; {for_windows(host, event)}"


def for_sh(host: str, event: str) -> str:
    """Fish reads it too, so the script has no backslash before a quote or another backslash."""
    search = f"command -v {PROGRAM} || {{ PATH={':'.join(TOOL_FOLDERS)}; command -v {PROGRAM}; }}"
    script = f'p=$({search}) && "$p" hook {host} {SHARED} 2>/dev/null'
    if lines := _notice_at(host, event):
        printed = " ".join(json.dumps(line) for line in lines)
        script += (
            f'; [ "$p" ] || {{ s=$(grep -Eo "{_SESSION}"); f=~/.cache/{TOLD_SESSIONS}; grep -qsF "$s" "$f" || '
            f'{{ mkdir -p ~/.cache; echo "$s" >>"$f"; printf "%s\\n" {printed}; }}; }} 2>/dev/null'
        )
    return f"exec /bin/sh -c '{script}; exit 0'"


def for_windows(host: str, event: str) -> str:
    """There are no double quotes, which hosts escape in different ways."""
    is_piped, missing = hosts.load(host).windows_shell == "pipeline", ""
    # The line's first command has used up a pipeline's input.
    rewind, feed, read = ("$input.Reset(); ", "$input | ", "@($input)") if is_piped else ("", "", _READ_INPUT)
    if lines := _notice_at(host, event):
        printed = "; ".join(f"{for_powershell(line.replace(chr(34), '|'))}.Replace('|', [char]34)" for line in lines)
        missing = (
            f" else {{ $s = [regex]::Match({read}, '{_SESSION}').Value; "
            f"$f = [IO.Path]::GetTempPath() + '{TOLD_SESSIONS}'; "
            f"if (@(Get-Content -LiteralPath $f -EA 0) -notcontains $s) "
            f"{{ {printed}; Add-Content -LiteralPath $f $s }} }}"
        )
    return (
        f"try {{ {rewind}$p = Get-Command {PROGRAM}, "
        f"([Environment]::GetFolderPath('UserProfile') + '/.local/bin/{PROGRAM}') -Type Application -EA 0; "
        f"if ($p) {{ {feed}& @($p)[0] hook {host} {SHARED} 2>$null }}{missing} }} catch {{}}; exit 0"
    )


def _for_cmd(host: str, event: str) -> str:
    """It cannot read the session's id, so it gives the notice at each such event."""
    notice = "".join(f"(where {PROGRAM} >nul 2>nul || echo {line}) & " for line in _notice_at(host, event))
    search = r"set PATH=%PATH%;%USERPROFILE%\.local\bin"
    return f"{search}& {PROGRAM} hook {host} {SHARED} 2>nul & {notice}exit 0"


def _notice_at(host: str, event: str) -> list[str]:
    told_at, lines = notice_reply(host)
    return list(map(json.dumps, lines)) if event == told_at else []


def _own_source() -> str:
    """The git address that this copy was installed from, without a login. A folder would name this machine."""
    from importlib.metadata import distribution
    from urllib.parse import urlsplit

    origin = json.loads(distribution(PROGRAM).read_text("direct_url.json") or "{}")
    address = urlsplit(origin.get("url", ""))
    login = "git@" if address.username == "git" else ""
    source = f"git+{address.scheme}://{login}{address.netloc.rpartition('@')[2]}{address.path}"
    is_remote = "vcs_info" in origin and address.scheme != "file" and _SOURCE.fullmatch(source)
    return source if is_remote else "git+URL, with the address of its repository"
