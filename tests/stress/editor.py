"""Makes seeded edits to a project in the scripted server's language."""

from itertools import count

from tests.stress.reference import FILES, HOMES, Problem, problems_in


class Editor:
    def __init__(self, chance):
        self._chance = chance
        self._serial = count()
        self.files = {path: [f"has {name}" for name, home in HOMES.items() if home == path] for path in FILES}
        self._old = {}
        for _ in range(30):
            self._change(chance.choice(FILES))
        self._old = problems_in(self.files)

    def text(self, path):
        return "".join(f"{line}\n" for line in self.files[path])

    def edit(self, root):
        """Returns the path."""
        path = self._chance.choice(FILES)
        before = self.files.get(path, [])[:]
        if path in self.files and self._chance.random() < 0.03:
            del self.files[path]
            (root / path).unlink()
            return path
        while self.files.setdefault(path, []) == before:
            self._change(path)
        return self._save(root, path)

    def remark(self, root, path):
        """An edit that breaks and fixes nothing."""
        self.files.setdefault(path, []).append(f"plain{next(self._serial)}")
        return self._save(root, path)

    def _save(self, root, path):
        draft = root.with_name("draft")  # a server that reads the disk must not see half a file
        draft.write_text(self.text(path))
        draft.replace(root / path)
        return path

    def _change(self, path):
        chance, lines, serial = self._chance, self.files[path], next(self._serial)
        match chance.choice(["error", "warning", "needs", "needs", "has", "has", "plain", *["remove"] * 4]):
            case "remove":
                if lines:
                    del lines[chance.randrange(len(lines))]
                return
            case "has":
                line = "has " + chance.choice([name for name, home in HOMES.items() if home == path])
                if line in lines:
                    lines.remove(line)
                    return
            case "needs":
                name = chance.choice(list(HOMES))
                is_twin = Problem(path, f"{name} is missing") in self._old  # it would be both old and new
                if is_twin or any(line.startswith(f"needs {name}") for line in lines):
                    return
                line = f"needs {name} from {HOMES[name].removesuffix('.x')} use{serial}"
            case "plain":
                line = f"plain{serial}"
            case severity:
                line = f"{severity}: flaw{serial}"
        lines.insert(chance.randint(0, len(lines)), line)
