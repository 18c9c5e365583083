"""Opens an engine on a project. The library and the daemon both come through here."""

import asyncio
import os

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.engine import Engine
from passive_lsp.files.copy_folder import remove_abandoned_copies
from passive_lsp.system.state_dir import undo_record


async def open_engine(catalog: Catalog) -> Engine:
    """A refactoring that was cut off is undone first, so that the first scan sees whole files."""
    await asyncio.to_thread(remove_abandoned_copies)
    if os.path.exists(undo_record(catalog.root)):  # noqa: PTH110 - Path's can raise
        from passive_lsp.tools.transaction import recover

        await asyncio.to_thread(recover, catalog.root)
    return await Engine.open(catalog)
