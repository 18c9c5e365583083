"""A small, untyped library."""

from tests.benchmarks.features.script import Edit, Feature, Shell, Write

_STACK = "sqlparse/engine/filter_stack.py"

FEATURE = Feature(
    task="add an option that masks literals, and hand the encoding to the filter stack when it is made",
    package="sqlparse",
    version="0.5.3",
    requirements=["pytest==8.3.5"],
    steps=[
        Edit(
            "export the filter, which is not written yet",
            "sqlparse/filters/__init__.py",
            "\n__all__ = [\n",
            "from sqlparse.filters.mask import MaskFilter\n\n__all__ = [\n    'MaskFilter',\n",
        ),
        Write(
            "the filter",
            "sqlparse/filters/mask.py",
            """
            from sqlparse import tokens as T


            class MaskFilter:
                def __init__(self, placeholder):
                    self.placeholder = placeholder

                def process(self, stream):
                    for ttype, value in stream:
                        if ttype in T.Number or ttype is T.String.Single:
                            yield T.Name.Placeholder, self.placeholder
                        else:
                            yield ttype, value
            """,
        ),
        Edit(
            "use it",
            "sqlparse/formatter.py",
            "    if options.get('truncate_strings'):\n",
            "    if options.get('mask_literals'):\n"
            "        stack.preprocess.append(filters.MaskFilter(DEFAULT_PLACEHOLDER))\n\n"
            "    if options.get('truncate_strings'):\n",
        ),
        Edit(
            "define the constant",
            "sqlparse/formatter.py",
            "import SQLParseError\n",
            "import SQLParseError\n\nDEFAULT_PLACEHOLDER = '?'\n",
        ),
        Edit(
            "add the flag",
            "sqlparse/cli.py",
            "        help='remove comments')\n",
            "        help='remove comments')\n\n"
            "    group.add_argument(\n"
            "        '--mask-literals',\n"
            "        action='store_true',\n"
            "        help='replace strings and numbers with a placeholder')\n",
        ),
        Edit(
            "the constructor takes the encoding",
            _STACK,
            "strip_semicolon=False):\n",
            "encoding, strip_semicolon=False):\n        self.encoding = encoding\n",
        ),
        Edit(
            "run() no longer does",
            _STACK,
            "sql, encoding=None):\n        try:\n            stream = lexer.tokenize(sql, encoding)",
            "sql):\n        try:\n            stream = lexer.tokenize(sql, self.encoding)",
        ),
        Edit(
            "update parsestream()",
            "sqlparse/__init__.py",
            "FilterStack()\n    stack.enable_grouping()\n    return stack.run(stream, encoding)",
            "FilterStack(encoding)\n    stack.enable_grouping()\n    return stack.run(stream)",
        ),
        Shell(
            "update the other callers",
            r"perl -pi -e 's/FilterStack\(\)/FilterStack(encoding)/; s/Stack\(strip/Stack(encoding, strip/;"
            r" s/run\(sql, encoding\)/run(sql)/' sqlparse/__init__.py",
        ),
        Shell("rename mask.py to literals.py", "mv sqlparse/filters/mask.py sqlparse/filters/literals.py"),
        Edit("follow the rename", "sqlparse/filters/__init__.py", "filters.mask ", "filters.literals "),
        Write(
            "a test",
            "tests/test_masking.py",
            """
            import pytest

            import sqlparse


            @pytest.mark.parametrize('literal', ['1', '2.5', "'secret'"])
            def test_literals_are_masked(literal):
                masked = sqlparse.format(f'select {literal} from t', mask_literals=True)
                assert masked == 'select ? from t'
            """,
        ),
    ],
    tests=Shell("run all tests", "python -m pytest -q"),
)
