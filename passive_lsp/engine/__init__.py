"""Joins the disk, the servers and the core. The layers above it use only the names exported here.

Invariant: neither a server's fault nor a bug of ours raises out of a turn.
"""

from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.checking.server_state import ServerStatus
from passive_lsp.engine.conversation.conversation import EngineConversation
from passive_lsp.engine.conversation.recorder import log_delivery
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.limiter import Slot
from passive_lsp.engine.stored.format import FORMAT_VERSION, DamagedRecord, decode_change_log, encode_change_log

__all__ = [
    "FORMAT_VERSION",
    "Checker",
    "DamagedRecord",
    "Engine",
    "EngineConversation",
    "ServerStatus",
    "Slot",
    "decode_change_log",
    "encode_change_log",
    "log_delivery",
]
