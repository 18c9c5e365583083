"""Makes one attachment of what several roots have to say, with paths that start from one folder."""

import posixpath
from collections.abc import Sequence
from typing import Any

from attrs import asdict, evolve, fields, filters, frozen

from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import AttachmentContent, Unchecked

# These decide whether a problem is told, which is settled by now.
_RENDERED = filters.exclude(fields(Diagnostic).kind, fields(Diagnostic).weight, fields(Diagnostic).doubts)


@frozen
class Share:
    """The part of one root's content that an attachment has told."""

    listed: Sequence[int]
    """Positions in the root's own list."""
    has_remarks: bool
    """False if the caps left room only for problems."""

    def of(self, wanted: AttachmentContent) -> AttachmentContent:
        taken = set(self.listed)
        listed = [d for position, d in enumerate(wanted.listed) if position in taken]
        held_back = [d for position, d in enumerate(wanted.listed) if position not in taken]
        told = evolve(wanted, listed=listed, held_back=held_back)
        return told if self.has_remarks else told.without_remarks()


def combine(parts: Sequence[AttachmentContent], caps: Caps) -> tuple[str, list[Share]]:
    """Return the text for *parts*, whose paths start from the same folder, and each one's share of it."""
    wanted = _merged(parts)
    told = caps.fit(wanted)
    listed, has_remarks = set(told.listed), told.has_remarks == wanted.has_remarks
    shares = [Share([n for n, d in enumerate(part.listed) if d in listed], has_remarks) for part in parts]
    return caps.text_of(told), shares


def strictest(all_caps: Sequence[Caps]) -> Caps:
    return Caps(
        max_per_file=min(caps.max_per_file for caps in all_caps),
        max_total=min(caps.max_total for caps in all_caps),
        max_chars=min(caps.max_chars for caps in all_caps),
        max_bytes=min((caps.max_bytes for caps in all_caps if caps.max_bytes), default=None),
    )


def under(folder: str, content: AttachmentContent) -> AttachmentContent:
    """Put *folder* before each path."""
    if not folder:
        return content

    def moved(diagnostic: Diagnostic) -> Diagnostic:
        return evolve(diagnostic, path=_join(folder, diagnostic.path))

    return evolve(
        content,
        listed=list(map(moved, content.listed)),
        remaining=list(map(moved, content.remaining)),
        older={_join(folder, path): number for path, number in content.older.items()},
        unchecked=unchecked_under(folder, content.unchecked),
        notes=remarks_under(folder, content.notes),
        open_files=[_join(folder, place) for place in content.open_files],
        unsaved=[_join(folder, path) for path in content.unsaved],
        fix_hints={moved(d): facts for d, facts in content.fix_hints.items()},
        stuck={moved(d): tries for d, tries in content.stuck.items()},
    )


def unchecked_under(folder: str, unchecked: Sequence[Unchecked]) -> list[Unchecked]:
    return [evolve(item, path=_join(folder, item.path)) for item in unchecked]


def remarks_under(folder: str, remarks: Sequence[str]) -> list[str]:
    """A remark is prose, so it only says which folder it is about."""
    return [f"In {folder}: {remark}" if folder else remark for remark in remarks]


def to_json(content: AttachmentContent) -> dict[str, Any]:
    pairs = evolve(content, fix_hints={}, stuck={})
    return asdict(pairs, filter=_RENDERED) | {
        "fix_hints": [(asdict(d, filter=_RENDERED), facts) for d, facts in content.fix_hints.items()],
        "stuck": [(asdict(d, filter=_RENDERED), tries) for d, tries in content.stuck.items()],
    }


def from_json(data: dict[str, Any]) -> AttachmentContent:
    rebuilt: dict[str, Any] = {
        **{name: [Diagnostic(**d) for d in data[name]] for name in ("listed", "held_back", "remaining")},
        **{name: {Diagnostic(**d): value for d, value in data[name]} for name in ("fix_hints", "stuck")},
        "unchecked": [Unchecked(**item) for item in data["unchecked"]],
    }
    return AttachmentContent(**data | rebuilt)


def _merged(parts: Sequence[AttachmentContent]) -> AttachmentContent:
    """Among equally urgent problems the roots take turns, so that a flood in one does not hide the others."""
    ranked = [(position, d) for part in parts for position, d in enumerate(part.listed)]
    ranked.sort(key=lambda item: (item[1].repeat, item[1].severity.rank, item[1].maybe_old, item[0]))
    return AttachmentContent(
        listed=list(dict.fromkeys(d for _, d in ranked)),
        behind_syntax_error=sum(part.behind_syntax_error for part in parts),
        fixed=sum(part.fixed for part in parts),
        remaining=list({d for part in parts for d in part.remaining}),
        older={path: number for part in parts for path, number in part.older.items()},
        unchecked=list(dict.fromkeys(item for part in parts for item in part.unchecked)),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        fix_hints={d: facts for part in parts for d, facts in part.fix_hints.items()},
        stuck={d: tries for part in parts for d, tries in part.stuck.items()},
        open_files=list(dict.fromkeys(place for part in parts for place in part.open_files)),
        unsaved=list(dict.fromkeys(path for part in parts for path in part.unsaved)),
        at_stop=any(part.at_stop for part in parts),
    )


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
