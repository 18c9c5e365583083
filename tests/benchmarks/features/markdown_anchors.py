"""A library with type hints, which no checker reads."""

from tests.benchmarks.features.script import Edit, Feature, Shell, Write

_TOC = "markdown/extensions/toc.py"
_TOC_TESTS = "tests/test_syntax/extensions/test_toc.py"

FEATURE = Feature(
    task="let users choose how a repeated heading's anchor is numbered, and give parseBoolValue a PEP 8 name",
    package="markdown",
    version="3.7",
    # Its tests find the extensions through the installed package's entry points.
    requirements=["pyyaml==6.0.2", "markdown==3.7"],
    steps=[
        Write(
            "a module for anchors",
            "markdown/anchors.py",
            '''
            """ Helpers for the `id` attributes of headings. """

            from __future__ import annotations


            def next_id(id: str, separator: str) -> str:
                """ Count up the number at the end of `id`, or append one. """
                if m := re.fullmatch(rf'(.*){re.escape(separator)}([0-9]+)', id):
                    return f'{m.group(1)}{separator}{int(m.group(2)) + 1}'
                return f'{id}{separator}1'
            ''',
        ),
        Edit("the forgotten import", "markdown/anchors.py", "annotations\n", "annotations\n\nimport re\n"),
        Edit(
            "an import before its use",
            _TOC,
            "from . import Extension\n",
            "from . import Extension\nfrom ..anchors import next_id\n",
        ),
        Edit(
            "unique() takes the separator",
            _TOC,
            "IDCOUNT_RE = re.compile(r'^(.*)_([0-9]+)$')\n\n\ndef unique(id: str, ids: MutableSet[str])",
            "def unique(id: str, ids: MutableSet[str], separator: str)",
        ),
        Edit(
            "and uses it",
            _TOC,
            "        m = IDCOUNT_RE.match(id)\n"
            "        if m:\n"
            "            id = '%s_%d' % (m.group(1), int(m.group(2))+1)\n"
            "        else:\n"
            "            id = '%s_%d' % (id, 1)\n",
            "        id = next_id(id, separator)\n",
        ),
        Edit("update the caller", _TOC, "self.sep), used_ids)", "self.sep), used_ids, self.count_sep)"),
        Edit(
            "read the option",
            _TOC,
            '        self.sep = config["separator"]\n',
            '        self.sep = config["separator"]\n        self.count_sep: str = config["count_separator"]\n',
        ),
        Edit(
            "declare the option",
            _TOC,
            "            'toc_depth': [\n",
            "            'count_separator': ['_', 'Comes before the number of a repeated heading. Default: `_`.'],\n"
            "            'toc_depth': [\n",
        ),
        Edit("update the old test", _TOC_TESTS, "unique('foo', ids)", "unique('foo', ids, '_')"),
        Edit("rename parseBoolValue", "markdown/util.py", "def parseBoolValue(", "def parse_bool("),
        Shell(
            "follow the rename in the package",
            "git grep -l parseBoolValue markdown | xargs perl -pi -e s/parseBoolValue/parse_bool/g",
        ),
        Shell("and in the tests", "perl -pi -e s/util.parseBoolValue/util.parse_bool/g tests/test_apis.py"),
        Write(
            "a test",
            "tests/test_syntax/extensions/test_toc_anchors.py",
            r"""
            from markdown.extensions.toc import TocExtension
            from markdown.test_tools import TestCase


            class TestCountSeparator(TestCase):
                def test_repeated_heading(self):
                    self.assertMarkdownRenders(
                        '# A\n# A',
                        '<h1 id="a">A</h1>\n<h1 id="a-1">A</h1>',
                        extensions=[TocExtension(count_separator='-')]
                    )
            """,
        ),
    ],
    tests=Shell("run all tests", "python -m unittest discover tests"),
)
