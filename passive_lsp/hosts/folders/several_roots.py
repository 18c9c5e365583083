"""A hook that asks the daemons of several roots at once, and hands the host one text.

Invariant: no daemon waits for another, and each counts as told only its share of a text that the host has.
"""

import os
import threading
import time
from collections.abc import Callable, Collection

from passive_lsp.daemon.client import DaemonClient
from passive_lsp.hosts.folders.routing import HookRoots
from passive_lsp.system.exclusive import Exclusive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TO_HAND_OVER = 1.0  # This many seconds are kept for the roots that have answered, when another has not.


def ask_all(route: HookRoots, requests: "dict[str, Any]", seconds: float, write: Callable[[str, str], None]) -> None:
    """*write* gives the host the texts for the model and the person. If no root answers, this raises the cause."""
    deadline = time.monotonic() + seconds
    # A daemon holds the conversation until its offer is settled, so two overlapping hooks could wait for each other.
    with Exclusive(route.list.clock_file, deadline - seconds / 2):
        clients = {root: DaemonClient(root, deadline - time.monotonic()) for root in requests}
        try:
            offers, failures = _each(requests, lambda root: clients[root].ask(requests[root]), deadline - _TO_HAND_OVER)
            if not offers:
                raise failures.get(route.home) or next(iter(failures.values()))
            for root, offer in offers.items():
                route.apply_answer(root, has_edits=offer.get("has_edits", False))
            # A worktree may be removed while its daemon answers.
            causes = {root: str(error) or repr(error) for root, error in failures.items() if os.path.isdir(root)}
            news = {root: cause for root, cause in causes.items() if route.is_failure_news(root)}
            if news or any(offer.get("awaits_reply") for offer in offers.values()):
                shares = _hand_over(route, offers, news, write)
                _each(shares, lambda root: clients[root].confirm(share=shares[root]), deadline)
        finally:
            for client in clients.values():
                client.__exit__()


def _hand_over(
    route: HookRoots, offers: "dict[str, Any]", failures: dict[str, str], write: Callable[[str, str], None]
) -> "dict[str, Any]":
    """Returns the share of each root that waits for one."""
    from passive_lsp.daemon.offers import combine_offers

    failed = {route.shown_as(root) or os.curdir: cause for root, cause in failures.items()}
    text, notice, shares = combine_offers(list(offers.values()), failed, at_stop=route.is_stop)
    write(text, notice)
    for root in failures:
        route.mark_failure_told(root)
    return {root: share for (root, offer), share in zip(offers.items(), shares, strict=True) if offer["awaits_reply"]}


def _each(
    roots: Collection[str], work: "Callable[[str], Any]", deadline: float
) -> "tuple[dict[str, Any], dict[str, BaseException]]":
    """Do *work* for all roots at once. Returns the results, and the errors of those that failed or are late."""
    results: dict[str, Any] = {}
    errors: dict[str, BaseException] = {}

    def run(root: str) -> None:
        try:
            results[root] = work(root)
        except Exception as error:
            errors[root] = error

    threads = [threading.Thread(target=run, args=[root], daemon=True) for root in roots]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    done, late = {root: results[root] for root in roots if root in results}, TimeoutError("no answer came in time")
    return done, {root: errors.get(root, late) for root in roots if root not in done}
