"""The scores as a Markdown table, and how the default ConvNeXt-1D stands against its peers."""

from collections.abc import Mapping
from statistics import fmean

from benchmarks.peers.methods import PEERS, Score

Scores = Mapping[str, Mapping[str, Score]]
"""By method, then by set."""


def as_table(scores: Scores) -> str:
    names = list(next(iter(scores.values())))
    rows = [["Method", *names, "Mean", "CPU s"], ["---"] * (len(names) + 3)]
    for method, by_set in scores.items():
        shares = [by_set[name].accuracy for name in names]
        costs = [one.cpu_s for one in by_set.values() if one.cpu_s is not None]
        figures = [f"{share:.3f}" for share in [*shares, fmean(shares)]]
        rows.append([method, *figures, f"{sum(costs):.0f}" if costs else ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def margins(scores: Scores) -> list[str]:
    """On a set it may trail the best peer by a point, or by one recording if that is more."""
    peers = [method for method in scores if method in PEERS]
    if "convnext" not in scores or not peers:
        return []
    lines = []
    for name, ours in scores["convnext"].items():
        accuracies = {peer: scores[peer][name].accuracy for peer in peers}
        best = max(accuracies, key=accuracies.__getitem__)
        lead, allowed = ours.accuracy - accuracies[best], max(0.01, 1 / ours.recordings)
        verdict = "within" if lead >= -allowed - 1e-9 else "BEYOND"
        lines.append(
            f"{name}: convnext is {100 * lead:+.1f} points from {best}, "
            f"{verdict} the {100 * allowed:.1f} allowed"
        )
    return lines
