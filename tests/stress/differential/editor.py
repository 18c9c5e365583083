"""Writes a random project, and changes it at random.

Each statement ends in a comment with a number of its own. The number stays when the statement is moved, its body is
edited or a name in it is renamed, so the judge can follow an error without comparing texts. A module imports only those
with a lower number in their name, since a checker's answer about a cycle can depend on the order of its work.
"""

import posixpath
import re
from itertools import count

from tests.stress.differential.languages import Style

NAME = re.compile(r"\b[cfk]\d+\b")  # Classes start with c, functions with f, and constants with k.
_DEFINITION = r"^(def|export (declare )?function) f|^(export (declare )?const )?k|^[a-z ]*(class|interface) c"
_STATEMENT = re.compile(r"(?s:export \{\};|(?:#|//) A remark\.|\S.*?(?:#|//) s\d+)$", re.MULTILINE)
_IN_BODY = re.compile(r'(?:(?<=return )|(?<=size = ))(?:1|"a")|(?<=size: )[a-z]+')
_GENERATED = ("g0", "gen/g1")
IGNORED = "node_modules\n.venv\n/g0.*\n/gen/\n"


def statements_in(text):
    """Each statement of a text, as a match. It may span several lines."""
    return list(_STATEMENT.finditer(text))


def is_generated(path):
    return path.startswith(("g0.", "gen/"))


class Editor:
    """Each public method but `files` and `build` is one kind of step. It returns a false value if it did nothing."""

    def __init__(self, root, language, random):
        self._root, self._language, self._random = root, language, random
        self._numbers = count(1)
        self.style = Style(wraps=random.random() < 0.6, has_semicolons=random.random() < 0.5)

    def files(self):
        """The text of every source file."""
        sources = (path for path in self._walk() if path.suffix in (".py", ".pyi", ".ts"))
        return {path.relative_to(self._root).as_posix(): path.read_text() for path in sources}

    def build(self):
        language, random = self._language, self._random
        self._root.mkdir()
        for path, text in {".gitignore": IGNORED, **language.settings}.items():
            (self._root / path).write_text(text)
        for module in _GENERATED:
            self._fill(module + language.suffix)
        for rank in range(2, random.randint(7, 11)):
            path = f"{self._some_folder()}m{rank}"
            self._fill(
                path + random.choice([language.suffix] * 4 + [f"/{language.package_file}", language.stub_suffix])
            )

    def add_statements(self):
        if path := self._some_file():
            self._write(path, self._lines(path) + self._statements(path))
        return path

    def remove_statement(self):
        path, lines, index = self._some_line()
        if path:
            self._write(path, lines[:index] + lines[index + 1 :])
        return path

    def repeat_statement(self):
        path, lines, index = self._some_line(r"\bv\d+:")
        if path:
            code = re.sub(r"\bv\d+", self._name("v"), lines[index].rpartition(self._language.comment)[0].rstrip())
            lines.insert(self._random.randint(index, len(lines)), self._numbered(code))
            self._write(path, lines)
        return path

    def move_statement(self):
        path, lines, index = self._some_line(r"\bv\d+:")
        if path and (target := self._some_file()) and not self._is_stub(target):
            moved = lines.pop(index)
            self._write(path, lines)
            self._write(target, [*self._lines(target), moved])
            return f"{path} to {target}"
        return None

    def add_comment(self):
        path, lines, index = self._some_line()
        if path:
            self._write(path, [*lines[:index], f"{self._language.comment} A remark.", *lines[index:]])
        return path

    def change_definition(self):
        path, lines, index = self._some_line(_DEFINITION)
        if path:
            lines[index] = self._definition(NAME.search(lines[index])[0], path)
            self._write(path, lines)
        return path

    def change_body(self):
        """Change a value or a member in place, so that the lines around it stay as they are."""
        path, lines, index = self._some_line(_IN_BODY)
        if path:
            types, place = self._language.types, self._random.choice(list(_IN_BODY.finditer(lines[index])))
            other = self._random.choice(list(types if place[0] in types else types.values()))
            lines[index] = lines[index][: place.start()] + other + lines[index][place.end() :]
            self._write(path, lines)
        return path

    def rename_name(self):
        path, lines, index = self._some_line(_DEFINITION)
        if path:
            old, is_everywhere = NAME.search(lines[index])[0], self._random.random() < 0.6
            new = self._name(old[0])
            for one in self._own_files() if is_everywhere else [path]:
                self._write(one, [re.sub(rf"\b{old}\b", new, line) for line in self._lines(one)])
            return f"{old} to {new} in {'every file' if is_everywhere else path}"
        return None

    def create_module(self):
        path = f"{self._some_folder()}{self._random.choice('mn')}{self._random.randint(2, 14)}{self._language.suffix}"
        return self._fill(path)

    def shadow_module(self):
        """Add a stub, a package or a plain module that has the name of an existing module."""
        language = self._language
        if path := self._some_file():
            ending = self._random.choice([language.stub_suffix, f"/{language.package_file}", language.suffix])
            return self._fill(self._module(path) + ending, like=path)
        return None

    def shadow_library(self):
        path = self._language.library_file
        if (self._root / path).exists():
            (self._root / path).unlink()
        else:
            self._write(path, [self._numbered(self._language.library_text)])
        return path

    def delete_file(self):
        if len(self._own_files()) > 3 and (path := self._some_file()):
            (self._root / path).unlink()
            self._remove_empty_folders()
            return path
        return None

    def move_file(self):
        path = self._some_file()
        if not path or path.endswith(self._language.package_file):
            return None
        return self._move(path, self._some_folder() + self._random.choice("mn") + posixpath.basename(path)[1:])

    def move_folder(self):
        if folder := posixpath.dirname(self._some_file() or ""):
            name = posixpath.basename(folder)
            return self._move(folder, self._some_folder() + self._random.choice("mnpq") + name[1:])
        return None

    def change_settings(self):
        for path, other in self._language.other_settings.items():
            file = self._root / path
            file.write_text(self._language.settings[path] if file.read_text() == other else other)
        return "of the checker"

    def generate(self):
        """Write an ignored module anew, or remove it."""
        path = self._random.choice(_GENERATED) + self._language.suffix
        lines = self._lines(path) if (self._root / path).exists() else []
        if lines and self._random.random() < 0.15:
            (self._root / path).unlink()
            self._remove_empty_folders()
            return f"nothing for {path}"
        names = [name for name in dict.fromkeys(NAME.findall("\n".join(lines))) if self._random.random() < 0.8]
        self._write(path, [*self._language.header, *(self._definition(n, path) for n in [*names, self._name("f")])])
        return path

    def make_typo(self):
        """Returns the function that mends it."""
        if path := self._some_file():
            lines = self._lines(path)
            self._write(path, [*lines, self._numbered(self._language.typo.format(value=self._name("v")))])
            return lambda: self._write(path, lines)
        return None

    def _fill(self, path, like=None):
        if (self._root / path).exists():
            return None
        names = [name for name in self._offered(like) if self._random.random() < 0.7] if like else []
        names += [self._name(self._random.choice("ffck")) for _ in range(self._random.randint(1, 2))]
        self._write(path, [*self._language.header, *(self._definition(name, path) for name in names)])
        for _ in range(0 if is_generated(path) else self._random.randint(1, 3)):
            self._write(path, self._lines(path) + self._statements(path))
        return path

    def _statements(self, path):
        language, random, files = self._language, self._random, self.files()
        lower = [other for other in files if _rank(self._module(other)) < _rank(self._module(path))]
        if not lower or random.random() < 0.1:
            if self._is_stub(path) or random.random() < 0.3:
                return [self._definition(self._name("f"), path)]
            value = self._name("v")
            return [self._numbered(line.format(value=value)) for line in language.library_user]
        source = random.choice(lower)
        offered = self._offered(source)
        name = random.choice(offered) if offered and random.random() < 0.93 else self._name("f")
        module = self._module(source) if random.random() < 0.95 else f"m{_rank(self._module(source))}"
        form = random.choice([language.import_name, language.re_export, language.import_all, language.import_module])
        alias = self._name("a")
        if name in NAME.findall(files[path]):
            form = language.import_module
        lines = [form.format(module=language.specifier(module, path), name=name, alias=alias)]
        if not (self._is_stub(path) or lines[0].startswith("export")):
            expression, type_ = self._expression(name, f"{alias}." if form == language.import_module else "", files)
            if random.random() < 0.3:
                lines.append(language.constant.format(name=self._name("k"), expression=expression))
            else:
                lines.append(language.use.format(value=self._name("v"), type=type_, expression=expression))
        return [self._numbered(line) for line in lines]

    def _expression(self, name, prefix, files):
        """A use of *name* and its type, which are mostly right."""
        types, random, text = self._language.types, self._random, "".join(files.values())
        if name[0] == "c":
            found = re.search(rf"(?s)(?:class|interface) {name}\b.*?\b({'|'.join(types)})\b", text)
            member = f"{self._language.instance.format(name=prefix + name)}.{random.choice(['size', 'get()'])}"
            return member, found[1] if found else random.choice(list(types))
        if found := random.random() < 0.85 and re.search(rf"(?:def|function) {name}\(([^)]*)\)(?: ->|:) (\w+)", text):
            arguments, type_ = [types[one] for one in re.findall(r": ([a-z]+)", found[1])], found[2]
        else:
            arguments, type_ = random.choices(list(types.values()), k=random.randint(0, 2)), random.choice(list(types))
        call = f"(|>{', |>'.join(arguments)}|)" if arguments else "()"
        return prefix + name + ("" if name[0] == "k" else call), type_

    def _definition(self, name, path):
        language, random = self._language, self._random
        type_, literal = random.choice(list(language.types.items()))
        parameters = ", |>".join(f"{p}: {random.choice(list(language.types))}" for p in "xy"[: random.randint(0, 2)])
        stubs, code = (language.stub_function, language.stub_constant), (language.function, language.constant)
        form = (stubs if self._is_stub(path) else code)[name[0] == "k"]
        if name[0] == "c":
            form = random.choice(language.stub_classes if self._is_stub(path) else language.classes)
        return self._numbered(
            form.format(name=name, parameters=parameters, type=type_, literal=literal, expression=literal)
        )

    def _offered(self, path):
        """Roughly the names that can be imported from a file, through its star imports too."""
        files, names = self.files(), []
        for line in self._lines(path):
            if " *" in line and " as " not in line:
                module = self._language.module_of(self._language.module_in_line.search(line)[1], path)
                lower = (one for one in files if self._module(one) == module and _rank(module) < _rank(path))
                names += [name for one in lower for name in self._offered(one)]
            elif not re.search(r"\bv\d+:|^import \{", line):
                names += NAME.findall(line)[:1]
        return list(dict.fromkeys(names))

    def _move(self, old, new):
        if (self._root / new).exists() or f"{new}/".startswith(f"{old}/"):
            return None
        language, mends_imports = self._language, self._random.random() < 0.7
        moved = {p: new + p[len(old) :] if f"{p}/".startswith(f"{old}/") else p for p in self._own_files()}
        modules = {self._module(before): self._module(after) for before, after in moved.items() if before != after}
        (self._root / new).parent.mkdir(parents=True, exist_ok=True)
        (self._root / old).rename(self._root / new)
        self._remove_empty_folders()
        for before, after in moved.items() if mends_imports else ():
            lines = self._lines(after)
            for index, line in enumerate(lines):
                if found := language.module_in_line.search(line):
                    module = language.module_of(found[1], before)
                    specifier = language.specifier(modules.get(module, module), after)
                    lines[index] = line[: found.start(1)] + specifier + line[found.end(1) :]
            self._write(after, lines)
        return f"{old} to {new}, {'mending' if mends_imports else 'leaving'} the imports"

    def _module(self, path):
        return path.removesuffix(f"/{self._language.package_file}").partition(".")[0]

    def _is_stub(self, path):
        return path.endswith(self._language.stub_suffix)

    def _own_files(self):
        return [path for path in self.files() if not is_generated(path) and path != self._language.library_file]

    def _some_file(self):
        return self._random.choice(self._own_files() or [None])

    def _some_folder(self):
        return self._random.choice(["", "", "p20/", "p21/", "p20/p22/"])

    def _some_line(self, pattern="s[0-9]+$"):
        texts = {path: self._lines(path) for path in self._own_files()}
        found = [(p, lines, n) for p, lines in texts.items() for n, one in enumerate(lines) if re.search(pattern, one)]
        return self._random.choice(found or [(None, [], 0)])

    def _name(self, letter):
        return f"{letter}{next(self._numbers)}"

    def _numbered(self, code):
        return f"{self.style.lay_out(code)}  {self._language.comment} {self._name('s')}"

    def _lines(self, path):
        return [statement[0] for statement in statements_in((self._root / path).read_text())]

    def _write(self, path, lines):
        file, text = self._root / path, "".join(f"{line}\n" for line in lines)
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists() or file.read_text() != text:
            file.write_text(text)

    def _remove_empty_folders(self):
        for path in self._walk()[::-1]:
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()

    def _walk(self):
        tops = (top for top in self._root.iterdir() if top.name not in (".git", ".venv", "node_modules"))
        return sorted(path for top in tops for path in (top, *top.rglob("*")))


def _rank(module):
    """The last number in a module's name. The library's stand-in has none, and nothing imports it by choice."""
    numbers = re.findall(r"\d+", module)
    return int(numbers[-1]) if numbers else 99
