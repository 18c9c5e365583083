"""`passive-lsp watch`: a person edits, and sees what a model would be told."""

import argparse
import signal
import sys
import time

from passive_lsp.blocking import Workspace

_PAUSE = 0.3


def run(options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are shut down
    with Workspace(options.root) as workspace:
        for skipped in workspace.skipped_plugins:
            print(skipped, file=sys.stderr)
        chat = workspace.conversation()
        print(f"Watching {workspace.root}. Press Ctrl-C to stop.", file=sys.stderr, flush=True)
        while True:
            if attachment := chat.before_turn():
                print(f"[{time.strftime('%X')}] {attachment.text}", flush=True)
            time.sleep(_PAUSE)
