"""The bound on held stops. Each problem holds a stop only once, but an agent can make new ones without end."""

from collections.abc import Sequence

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import count, describe

MAX_HOLDS = 3
"""In one run of the agent."""
_NAMED = 3  # problems
_MESSAGE_LIMIT = 120


def notice_of_release(standing: Sequence[Diagnostic]) -> str:
    """What the person hears when only the bound lets a stop pass."""
    lines = [f"The stop was held {MAX_HOLDS} times, and now passes with {count(len(standing), 'problem')} left."]
    lines += [describe(diagnostic, _MESSAGE_LIMIT) for diagnostic in standing[:_NAMED]]
    return "\n".join(f"passive-lsp: {line}" for line in lines)
