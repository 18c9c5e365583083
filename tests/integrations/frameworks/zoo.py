"""The story that every framework plays: a tool breaks a caller in a project that has an old error."""

from tests.support.samples import PYTHON

STORY = ["widen", "look", "mend", "done"]
"""What the model does, turn by turn. Any step that is no tool is its final answer."""
TOOLS = {"widen", "look", "mend", "botch"}
BROKEN = f"{PYTHON.caller}:9 error"


class Zoo:
    def __init__(self, agent):
        self.agent = agent
        self.root = agent.root
        self.meanwhile = lambda: None
        self.mistakes = 0

    def with_a_person(self):
        """While the agent looks, somebody saves a half-typed line."""
        self.meanwhile = lambda: self.agent.write("notes.py", "def nowhere(\n")
        return self

    def act(self, step: str) -> str:
        """Work on the project."""
        if step == "widen":
            self.agent.replace(PYTHON.library, *PYTHON.widen)
        elif step == "look":
            self.meanwhile()
        elif step == "mend":
            self.agent.replace("keeper.py", "(80)", "(80, 3)")
        elif step == "botch":
            self.mistakes += 1
            self.agent.write(f"botched_{self.mistakes}.py", f"print(mistake_{self.mistakes})\n")
        return "ok"


def edits_of(tool, arguments):
    return {"widen": [PYTHON.library], "look": [], "mend": ["keeper.py"]}[arguments["step"]] if tool == "act" else None


def mentions(requests):
    """How often each request names the broken caller. None may list the old error."""
    assert not any("nowhere" in str(request) or "notes.py:" in str(request) for request in requests)
    return [str(request).count(BROKEN) for request in requests]


def assert_story(requests):
    assert mentions(requests) == [0, 1, 1, 1]
    assert [str(request).count("Diagnostics:") for request in requests] == [0, 1, 1, 2]
    assert "Fixed 1; none remain" in str(requests[-1])
