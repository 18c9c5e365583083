"""Input at ten times the usual size, and past each limit: `python -m tests.stress.scale`.

Each case runs in a process of its own, under a cap on memory and time, against the scripted server.
"""

import json
import re
import resource
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median

from passive_lsp import SettingsError, Workspace
from tests.support.agent import Agent
from tests.support.harness import temporary_home, verdict

MEMORY_CAP, TIME_CAP = 2 * 2**30, 120
LINEAR = 15  # ten times the input may cost this many times as much
FLOOR = 0.02  # seconds of CPU, below which a ratio is noise
QUICK = 2.0  # seconds for a refusal


def lines(word, number):
    return "".join(f"{word} {line}\n" for line in range(number))


def files_in_the_tree(start, size):
    agent = start({f"d{number // 100}/{number}.x": "fine\n" for number in range(size)})
    yield
    agent.write("d0/0.x", "error: new\n")
    assert agent.sees() == ["d0/0.x:1"]


def files_changed_at_once(start, size):
    agent = start({f"{number}.x": "fine\n" for number in range(size)})
    for number in range(size):
        agent.write(f"{number}.x", f"fine\nerror: new {number}\n")
    yield
    assert agent.turn().omitted == size - 30


def old_problems_in_a_file(start, size):
    agent = start({"a.x": lines("error: old", size)})
    agent.write("a.x", "error: new\n" + lines("error: old", size))
    yield
    assert agent.sees() == ["a.x:1"]


def old_problems_on_one_line(start, size):
    line = ", ".join(f"bad_{number}" for number in range(size))
    agent = start({"a.x": f"é, {line}\n"})
    agent.write("a.x", f"é, bad_new, {line}\n")
    yield
    assert agent.sees() == ["a.x:1"]


def old_problems_that_move(start, size):
    agent = start({"a.x": lines("stays", size * 2) + "error: old\n" * size, "b.x": "fine\n"})
    agent.write("a.x", lines("stays", size * 2))
    agent.write("b.x", "fine\nerror: new\n" + "error: old\n" * size)
    yield
    assert agent.sees() == ["b.x:2"]


def identical_new_problems(start, size):
    agent = start({"a.x": "error: same\n" * size})
    agent.write("a.x", "error: same\nfine\n" * size * 2)
    yield
    assert agent.turn().omitted == size - 10


def lines_all_rewritten(start, size):
    agent = start({"a.x": "error: old\n" + lines("before", size)})
    agent.write("a.x", lines("after", size) + "error: old\nerror: new\n")
    yield
    assert agent.sees() == [f"a.x:{size + 2}"]


def characters_in_a_message(start, size):
    agent = start({})
    agent.write("a.x", f"error: {'é ' * (size // 2)}\n")
    yield
    assert len(agent.turn().text) < 600


def characters_in_a_word(start, size):
    agent = start({"a.x": f'old "{"y" * size}"\n'}, reach="project")
    agent.write("a.x", f'new "{"y" * size}"\nerror: new\n')
    yield
    assert agent.sees() == ["a.x:2"]


def conversations(start, size):
    agent = start({"a.x": lines("error: old", 20)})
    chats = [agent.workspace.conversation() for _ in range(size)]
    agent.append("a.x", "error: new\n")
    yield
    assert all(len(chat.before_turn(wait=TIME_CAP).diagnostics) == 1 for chat in chats)


def a_source_file_of_1_gb(start, _):
    agent = start({})
    with (agent.root / "a.x").open("wb") as file:
        file.truncate(2**30)
    yield
    assert "limit of 4 MB" in agent.turn().text


def a_message_of_1_tb(start, _):
    agent = start({"a.x": ""})
    (agent.server.folder / "garble").write_text("huge")
    agent.write("a.x", "fine\n")
    yield
    assert "limit is 64 MB" in agent.turn().text


def a_message_nested_100_000_deep(start, _):
    agent = start({"a.x": ""}, "deep")
    agent.write("a.x", "deep\n")
    yield
    assert "limit of 200 levels" in agent.turn().text


def ten_thousand_changed_files(start, _):
    agent = start({})
    for number in range(10_000):
        agent.write(f"{number}.x", "fine\n")
    yield
    assert "limit of 5,000 files" in agent.turn(wait=0).text


def fifty_thousand_findings_in_one_turn(start, _):
    agent = start({f"{number}.x": lines("error: old", 500) for number in range(100)})
    other = agent.workspace.conversation()
    for number in range(100):
        agent.write(f"{number}.x", "error: new\n" + lines("error: old", 500))
    other.before_turn(wait=TIME_CAP)
    yield
    told = agent.turn(wait=0)
    assert len(told.diagnostics) + told.omitted + len(told.unchecked) == 100  # What is not judged yet is named.


def the_top_folder(start, _):
    yield
    try:
        Workspace("/")
    except SettingsError:
        return
    raise AssertionError("it was not refused")


USUAL = {
    files_in_the_tree: 2000,
    files_changed_at_once: 400,
    old_problems_in_a_file: 1000,
    old_problems_on_one_line: 1000,
    old_problems_that_move: 1000,
    identical_new_problems: 500,
    lines_all_rewritten: 10_000,
    characters_in_a_message: 200_000,
    characters_in_a_word: 100_000,
    conversations: 20,
}
PAST_A_LIMIT = [
    a_source_file_of_1_gb,
    a_message_of_1_tb,
    a_message_nested_100_000_deep,
    ten_thousand_changed_files,
    fifty_thousand_findings_in_one_turn,
    the_top_folder,
]


def play(name, size):
    """A case prepares until its `yield`, and is measured from there."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    agents, serial = [], count()
    with temporary_home() as folder:

        def start(files, *habits, reach="file"):
            agents.append(Agent(folder / f"project{next(serial)}", files))
            return agents[-1].script("pull", "moody", *habits, server={"reach": reach, "max_restarts": 0}).warmed()

        steps = globals()[name](start, size)
        next(steps)
        cpu, clock = time.process_time(), time.monotonic()
        next(steps, None)
        figures = [time.process_time() - cpu, time.monotonic() - clock]
        for agent in agents:
            agent.close()
    print(json.dumps([*figures, peak_memory_mb()]))


def peak_memory_mb():
    """`getrusage` would count the peak of the process that started this one."""
    if sys.platform == "darwin":  # It counts in bytes. Linux's count would include the parent's.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(case, size=0):
    command = [sys.executable, "-m", __spec__.name, case.__name__, str(size)]
    runs = [json.loads(subprocess.check_output(command, timeout=TIME_CAP)) for _ in range(3)]
    return list(map(median, zip(*runs, strict=True)))


def main():
    missed = []
    for case, size in USUAL.items():
        (cpu, _, memory), (more_cpu, _, more_memory) = measure(case, size), measure(case, 10 * size)
        print(f"{case.__name__}, {size} and 10x: {cpu:.2f} and {more_cpu:.2f} s of CPU", end=", ")
        print(f"{memory:.0f} and {more_memory:.0f} MB", flush=True)
        if more_cpu > LINEAR * max(cpu, FLOOR) or more_memory > LINEAR * memory:
            missed.append(f"{case.__name__} grows faster than its input")
    for case in PAST_A_LIMIT:
        _, seconds, memory = measure(case)
        print(f"{case.__name__}: refused in {seconds:.2f} s, {memory:.0f} MB", flush=True)
        if seconds > QUICK:
            missed.append(f"{case.__name__} is refused slowly")
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(play(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main())
