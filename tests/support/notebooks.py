"""Builds notebooks as Jupyter saves them."""

import json


def notebook(*sources, language="python", output=None):
    """The first cell is Markdown, so the first of *sources* is cell 2. With an *output*, the cells have been run."""
    outputs = [{"name": "stdout", "output_type": "stream", "text": [output]}] if output else []
    run = {"execution_count": 1 if output else None, "outputs": outputs}
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# Größe\n", "Call total here."]}]
    cells += [{"cell_type": "code", "metadata": {}, **run, "source": text.splitlines(True)} for text in sources]
    whole = {"cells": cells, "metadata": {"language_info": {"name": language}}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
