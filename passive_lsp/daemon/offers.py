"""What a daemon sends a hook that asks several roots, and how that hook reads it."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict

from passive_lsp.core import merge
from passive_lsp.core.caps import Caps
from passive_lsp.core.render import AttachmentContent, Unchecked, notice_for_person


def make_offer(
    content: AttachmentContent,
    caps: Caps,
    for_person: Sequence[Unchecked],
    awaiting_trust: Sequence[str],
    release: str,
    *,
    has_text: bool,
    has_edits: bool,
) -> dict[str, Any]:
    """Without *has_text*, the content holds only the problems that remain, which another root's text may count."""
    return {
        "content": merge.to_json(content),
        "caps": asdict(caps),
        "for_person": [asdict(item) for item in for_person],
        "awaiting_trust": awaiting_trust,
        "release": release,
        "has_text": has_text,
        "has_edits": has_edits,
        "awaits_reply": has_text or bool(for_person or awaiting_trust or release),
    }


def combine_offers(
    offers: Sequence[dict[str, Any]], failures: Mapping[str, str], *, at_stop: bool
) -> tuple[str, str, list[dict[str, Any]]]:
    """Return the texts for the model and the person, and each offer's share.

    *failures* says why some folders gave no answer. Any text at a stop would hold it, so there the person is told.
    """
    failed = [Unchecked(folder, cause, pending=False) for folder, cause in failures.items()]
    for_person = [Unchecked(**item) for offer in offers for item in offer["for_person"]]
    extra = AttachmentContent(unchecked=[] if at_stop else failed)
    parts = [merge.from_json(offer["content"]) for offer in offers]
    text, shares = merge.combine([*parts, extra], merge.strictest([Caps(**offer["caps"]) for offer in offers]))
    has_text = extra.unchecked or any(offer["has_text"] for offer in offers)
    awaiting_trust = [remark for offer in offers for remark in offer["awaiting_trust"]]
    notice = notice_for_person(for_person + failed if at_stop else for_person, awaiting_trust)
    notice = "\n".join(filter(None, [*(offer.get("release") for offer in offers), notice]))
    return text if has_text else "", notice, [asdict(share) for share in shares[:-1]]
