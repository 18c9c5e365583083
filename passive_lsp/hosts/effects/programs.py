"""What well-known programs do to files. A program that is not listed may change any file.

These are guesses. To take a writer for a reader leaves the author unknown, and the problem is still told.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PRINTERS = _names("cat head tail nl bat less more sed type get-content gc")
_CHANGE_FOLDER = _names("cd pushd chdir set-location push-location sl")
_READERS = _names("""
    : [ [[ ack ag awk basename cmp column comm curl cut date df diff dir dirname du echo egrep exit export false fd
    fgrep file find findstr for grep hexdump hostname id jobs jq kill ls lsof md5sum mkdir od pgrep pkill popd printenv
    printf ps pwd read readlink realpath rg seq set sha256sum shasum sleep sort ss stat strings tac test tr tree true
    uname uniq unset wait wc where which whoami xxd yq
    format-list format-table gci measure-object out-null out-string pop-location resolve-path select select-object
    select-string sls sort-object start-sleep test-path where-object write-host write-output
""")
_TESTS_AND_CHECKS = _names("""
    ava ctest jest mocha phpunit py.test pytest rspec tox unittest vitest
    basedpyright clang-tidy eslint flake8 mypy passive-lsp pylint pyrefly pyright shellcheck svelte-check ty
""")
_TASK_RUNNERS = _names("bun deno gradle gradlew just make mvn mvnw npm pnpm task yarn")
_READING_TASKS = _names("check lint list ls outdated t test tests typecheck type-check verify view why")
_READING_SUBCOMMANDS = {
    "cargo": _names("bench build check clippy metadata nextest test tree"),
    "docker": _names("images inspect logs ps"),
    "dotnet": _names("build test"),
    "git": _names("""
        add blame branch cat-file check-ignore config describe diff fetch grep log ls-files ls-remote ls-tree
        merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag
    """),
    "go": _names("build doc env list test version vet"),
    "manage.py": _names("check test"),
    "pip": _names("check freeze list show"),
    "playwright": _names("test"),
    "ruff": _names("check"),
}
_READING_ACTIONS = _names("checks diff list show status view")  # as in `git stash list` and `gh pr view`
_FORMATTERS = _names("black isort rustfmt")
_FORMATTERS_WITH_FLAG = {"clang-format": "-i", "gofmt": "-w", "goimports": "-w", "prettier": "-w", "yq": "-i"}
_CHECKING_FLAGS = _names("--check --check-only --diff --dry-run --help --noEmit --version")
_FIXING_FLAGS = _names("--fix --fix-only --in-place --inplace --write")
_UPDATING_FLAGS = ("--update", "--snapshot-update", "--inline-snapshot", "-update")
_OUTPUT_FLAGS = _names("-o --out --outFile --outfile --output --output-file")
_FLAGS_WITH_VALUE = _names("""
    -c -C -e -f --config --cwd --dir --directory --exclude --expression --extra --file --filter --from --group
    --package --prefix --project --python --reference --with
""")
_WRITERS = _names("tee touch truncate")
_REMOVERS = _names("del erase remove-item rm unlink")
_COPIERS = _names("copy copy-item cp ln")
_MOVERS = _names("move move-item mv ren rename-item")
_WRITING_CMDLETS = _names("add-content clear-content new-item out-file set-content tee-object")
_KEYWORDS = _names("! { } do done elif else fi if then until while")
_LAUNCHERS = _names("bunx command env exec nice nohup npx setsid stdbuf sudo time timeout uvx xargs xvfb-run")
_LAUNCHING_SUBCOMMANDS = {
    **dict.fromkeys(("coverage", "hatch", "pdm", "pipenv", "pipx", "pixi", "poetry", "uv"), "run"),
    **dict.fromkeys(("bundle", "npm", "pnpm", "yarn"), "exec"),
}
_SHELLS = _names("bash cmd dash powershell pwsh sh zsh")
_DETACHERS = _names("daemonize pm2 screen setsid start-job start-process tmux")


class Use:
    """What one simple command does. Paths are spelt as in the command."""

    def __init__(self, words: list[str]) -> None:
        self.read: list[str] = []
        self.written: list[str] = []
        """The files that it writes. If one of them proves to be a folder or a pattern, it may write any file."""
        self.removed: list[str] = []
        self.copied: list[str] = []
        """The files that it copies or moves to the one place in `written`, which may be a folder."""
        self.may_write = False
        """It may change files that it does not name."""
        self.detaches = False
        self.new_folder: str | None = None
        self.script = ""
        """The text that it gives to another shell."""
        self.program, arguments = self._launched(words)
        self._read_arguments(arguments)

    def _launched(self, words: list[str]) -> tuple[str, list[str]]:
        """The program that runs in the end, and its arguments."""
        at, is_launched = 0, False
        while at < len(words):
            word, program, following = words[at], _program(words[at]), words[at + 1 : at + 2]
            self.detaches |= program in _DETACHERS
            if word == "-v" and words[at - 1] == "command":
                break
            if is_launched and word.startswith("-"):
                at += word in _FLAGS_WITH_VALUE
            elif following == [_LAUNCHING_SUBCOMMANDS.get(program)]:
                at, is_launched = at + 1, True
            elif program in _LAUNCHERS or (program in ("python", "py") and _runs_known_module(words[at + 1 : at + 4])):
                is_launched = True
                if program == "xargs":  # It adds operands that nobody can know.
                    words = [*words, "$"]
            elif not (word in _KEYWORDS or word.partition("=")[0].isidentifier() & ("=" in word) or word[:1].isdigit()):
                return program, words[at + 1 :]
            at += 1
        return "true", []

    def _read_arguments(self, arguments: list[str]) -> None:
        program, operands = self.program, _operands(arguments)
        flags = {word.partition("=")[0] for word in arguments if word.startswith("-")}
        if program == "git" and operands[:1] in (["mv"], ["rm"]) and not flags & {"-C", "--cached"}:
            program, *operands = operands
        letters = {letter for flag in flags if not flag.startswith("--") for letter in flag.partition(".")[0][1:]}
        if program in _CHANGE_FOLDER:
            self.new_folder = operands[0] if operands else "~"
        elif program in _SHELLS and (script := _script_in(arguments)):
            self.script = script
        elif program in _WRITERS:
            self.written = _operands(arguments, with_value=("-d", "-r", "-s", "-t"))
        elif program in _WRITING_CMDLETS:
            self.written = _values(arguments, ("-path", "-literalpath", "-filepath")) or _positional(arguments)[:1]
            self.may_write = not self.written
        elif program in _REMOVERS:
            self.removed = _operands(arguments, with_value=())
            self.may_write = not self.removed or ("r" in letters and "-Force" not in flags) or "R" in letters
        elif program in _COPIERS | _MOVERS:
            paths = [path for path in _operands(arguments, with_value=()) if path != program]
            self.copied, self.written, self.may_write = paths[:-1], paths[-1:], len(paths) < 2 or "-t" in flags
            self.removed = self.copied if program in _MOVERS else []
        elif program in ("sed", "gsed", "perl") and (flags & _FIXING_FLAGS or any(map(_is_in_place, flags))):
            has_script = flags & {"-e", "--expression", "-f", "--file"}
            self._rewrite(operands if has_script else operands[1:])
        elif _only_checks(program, flags):
            return
        elif flags & _FIXING_FLAGS or _FORMATTERS_WITH_FLAG.get(program) in flags or program in _FORMATTERS:
            self._rewrite(operands[1:] if program in ("biome", "cargo", "ruff", "yq") else operands)
        elif program == "ruff" and operands[:1] == ["format"]:
            self._rewrite(operands[1:])
        else:
            self.read = operands if program in _PRINTERS else []
            self.may_write = not _only_reads(program, arguments, operands, flags)
            if self.may_write or program in ("curl", "sort"):
                self.written = _values(arguments, _OUTPUT_FLAGS)
            self.detaches |= program in ("docker", "docker-compose", "podman") and bool(flags & {"-d", "--detach"})

    def _rewrite(self, files: list[str]) -> None:
        self.written, self.may_write = files, not files


def _program(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    name = name.removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")
    return name.rstrip("0123456789.") if name.startswith(("python", "pip")) else name


def _runs_known_module(arguments: list[str]) -> bool:
    return "-m" in arguments[:2] or any(word.endswith("manage.py") for word in arguments[:1])


def _is_in_place(flag: str) -> bool:
    """As in `-i`, `-i.bak`, `-Ei` and `-0pi`."""
    return flag[1:].lstrip("0123456789Elnprswz").startswith("i")


def _only_checks(program: str, flags: set[str]) -> bool:
    if flags & _CHECKING_FLAGS:
        return not flags & _FIXING_FLAGS
    return program == "node" and "--test" in flags


def _only_reads(program: str, arguments: list[str], operands: list[str], flags: set[str]) -> bool:
    if program == "find":
        starts = (at + 1 for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok"))
        runs = (_program(word) for at in starts for word in arguments[at : at + 1])
        return "-delete" not in flags and all(name in _READERS | _PRINTERS - {"sed"} for name in runs)
    if program == "fd":
        return not flags & {"-x", "-X", "--exec", "--exec-batch"}
    if program == "awk":
        return not any(sign in word for word in arguments for sign in ("inplace", "system(", '> "', '>"'))
    # In PowerShell, an expression can go on after a bracket with an operator such as `-replace`.
    if program in _READERS | _PRINTERS or program in _FORMATTERS_WITH_FLAG or program.startswith(("get-", "-")):
        return True
    if any(flag.startswith(_UPDATING_FLAGS) or (flag == "-u" and program != "git") for flag in flags):
        return False
    if program in _TASK_RUNNERS:
        tasks = [word for word in operands if word != "run" and "=" not in word]
        tasks = tasks if program in ("gradle", "gradlew", "make", "mvn", "mvnw") else tasks[:1]
        return bool(tasks) and all(map(_is_reading_task, tasks))
    if program == "tox":
        return not any(word in name for name in arguments for word in ("fix", "fmt", "format", "gen"))
    if program in ("gh", "git") and _READING_ACTIONS.intersection(operands[1:2]):
        return program == "gh" or operands[0] in ("stash", "submodule", "worktree")
    return program in _TESTS_AND_CHECKS or not _READING_SUBCOMMANDS.get(program, _names("")).isdisjoint(operands[:1])


def _is_reading_task(task: str) -> bool:
    """As `test`, `test:unit` or `jest`, and unlike `lint:fix`."""
    parts = task.replace(":", "-").split("-")
    is_reading = task in _READING_TASKS | _TESTS_AND_CHECKS or parts[0] in _READING_TASKS
    return is_reading and not {"fix", "update", "write"}.intersection(parts)


def _operands(arguments: list[str], with_value: "frozenset[str] | tuple[str, ...]" = _FLAGS_WITH_VALUE) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if word and not word.startswith("-") and before not in with_value]


def _positional(arguments: list[str]) -> list[str]:
    """The arguments of a cmdlet that follow no parameter with a value."""
    switches = ("-append", "-force", "-nonewline")
    return _operands(arguments, tuple(word for word in arguments if word[:1] == "-" and word.lower() not in switches))


def _values(arguments: list[str], flags: "frozenset[str] | tuple[str, ...]") -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before in flags or (len(before) > 2 and before.lower() in flags)]


def _script_in(arguments: list[str]) -> str:
    for at, word in enumerate(arguments):
        if word.lower() in ("-command", "/c"):
            return " ".join(arguments[at + 1 :])
        if word in ("-c", "-lc", "-ic", "-ec", "-xc", "-euc"):
            return "".join(arguments[at + 1 : at + 2])
    return ""
