"""Projects that declare checks, and the real tools for them."""

import json
import os
import subprocess

from tests.support.agent import SERVERS

GO_MOD = {"go.mod": "module shop\n\ngo 1.22\n"}
CRATE = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'}
OPTIONS = {"strict": True, "types": [], "lib": ["es5"], "module": "esnext", "moduleResolution": "bundler"}


def workflow(*commands, **step):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": command, **step} for command in commands]}
    return {".github/workflows/ci.yml": json.dumps({"on": ["push"], "jobs": {"lint": job}})}


def hooks(*listed, repo="local", **top):
    return {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": repo, "rev": "v1", "hooks": listed}], **top})}


def manifest(at="", **fields):
    return {f"{at}package.json": json.dumps({"type": "module", **fields})}


def tsconfig(at="", include=("src",), **options):
    return {f"{at}tsconfig.json": json.dumps({"compilerOptions": OPTIONS | options, "include": include})}


def with_packages(agent, part="node_checks"):
    """Gives the project a node_modules of its own. Each package and program is a link, which a test may replace."""
    shared = SERVERS / part / "node_modules"
    groups = [shared, shared / ".bin", *shared.glob("@*")]
    for group in groups:
        (own := agent.root / "node_modules" / group.relative_to(shared)).mkdir()
        for entry in set(group.iterdir()).difference(groups):
            (own / entry.name).symlink_to(entry)
    return agent


def passes(agent, command):
    """Whether the project's own command passes."""
    env = os.environ | {"PATH": f"{agent.root / 'node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"}
    return not subprocess.run(command, shell=True, cwd=agent.root, env=env, capture_output=True).returncode


def changed_files(agent):
    """All that differs from the commit, ignored files too."""
    status = ["git", "status", "--porcelain", "--ignored"]
    lines = subprocess.check_output(status, cwd=agent.root, text=True).splitlines()
    return {line[3:] for line in lines} - {"node_modules/"}
