from contextlib import ExitStack

import pytest

from tests.integrations.hosts.models import Model
from tests.integrations.hosts.zoo import FILES


@pytest.fixture
def start(project, tmp_path):
    """`start(driver, *options)` runs `passive-lsp install`, by default for that host alone, and returns the host."""
    with ExitStack() as stack:

        def start(driver, *options, hosts=None):
            host = driver(project(FILES).root, tmp_path, stack.enter_context(Model()))
            stack.callback(host.close)
            host.cli("install", *(hosts or [host.name]), *options)
            return host

        yield start
