"""Reads the snapshots that an editor has sent for a folder, which a recorder keeps in a file beside it."""

import json
from hashlib import sha256

from tests.support.agent import PATIENCE, eventually


class Sent:
    """The snapshots that a folder's process has been sent since this was made."""

    def __init__(self, root):
        self.root = root
        self._skipped = 0
        self._skipped = len(self.all())

    def all(self):
        record = self.root.with_name(f"{self.root.name}.sent")
        lines = record.read_bytes().split(b"\n")[:-1] if record.exists() else []
        return [json.loads(line) for line in lines[self._skipped :]]

    def of(self, name):
        return [file for snapshot in self.all() for file in snapshot["files"] if file["path"] == str(self.root / name)]

    def until(self, condition):
        """The latest snapshot, once it meets *condition*."""
        return eventually(lambda: next(filter(condition, self.all()[-1:]), None), PATIENCE)

    def until_file(self, name, condition):
        return eventually(lambda: next(filter(condition, self.of(name)[-1:]), None), PATIENCE)

    def settled(self, name):
        """The file's entry, once it has diagnostics for what is on disk."""
        on_disk = digest((self.root / name).read_bytes())
        return self.until_file(name, lambda file: file.get("sha256") == on_disk and "diagnostics" in file)


def digest(content):
    return sha256(content).hexdigest()


def messages(file):
    return [diagnostic["message"] for diagnostic in file.get("diagnostics", [])]
