"""Runs the tests that `suite.txt` lists on Windows Python, under Wine. Arguments take the place of that list."""

import sys
from pathlib import Path

from tests.windows.wine import set_up, windows_python

lines = Path(__file__).with_name("suite.txt").read_text().splitlines()
listed = [line for line in lines if line and not line.startswith("#")]
set_up()
sys.exit(windows_python("-m", "pytest", "-p", "no:cacheprovider", "-rfEs", *(sys.argv[1:] or listed)))
