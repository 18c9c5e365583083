"""Puts a benchmark's project under git."""

from tests.benchmarks.common.shell import run

_SETTINGS = (
    "user.name=Benchmark",
    "user.email=benchmark@example.invalid",
    "commit.gpgsign=false",
    "gc.auto=0",  # Git would pack a large first commit behind the measurement.
)


def commit_all(root):
    git = ["git", *(word for setting in _SETTINGS for word in ("-c", setting))]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message=Release"]):
        run(*git, *arguments, cwd=root)
