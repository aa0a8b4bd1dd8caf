"""Runs a bundle on windows, through onnxruntime."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from coilwatch.features.model_features import Floats
from coilwatch.models import bundle, decision
from coilwatch.models.gain_change import LOOKALIKES, is_gain_change
from coilwatch.models.inputs import SourceInput, network_feed
from coilwatch.models.source_selection import Sources, SourceSelector
from coilwatch.schema.reference_tables import (
    COLUMNS,
    HUM_KINDS,
    NO_REFERENCE,
    Reference,
    Row,
)
from coilwatch.schema.verdicts import (
    NORMAL,
    UNKNOWN,
    Prediction,
    is_fault,
)
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window

# onnxruntime reads this as it is imported, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

BATCH = 32
"""Windows run at once. More would only leave the processor's cache."""
_RELATIVE_BATCH = 128
"""The same for a relative model, whose inputs are far smaller."""
_KINDS = tuple(Kind)


@dataclass(frozen=True, eq=False)
class Workings:
    """A prediction with its workings, which are empty when the model could not run."""

    prediction: Prediction
    embedding: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    novelty: float = 0.0
    """How far the strangest source lies from the likeliest class, where 1 is the limit."""
    by_network: str = ""
    """The likeliest class by the network alone."""
    by_indicators: str = ""
    """The nearest class by the indicators alone."""


class Classifier:
    """One loaded bundle. It keeps no state between calls, so threads may share it."""

    def __init__(self, directory: Path, threads: int = 1) -> None:
        self.manifest = bundle.read_bundle(directory)
        self.name = self.manifest.name
        self.architecture: str = self.manifest.architecture
        self.version = self.manifest.version
        self.labels = self.manifest.labels
        self.kinds = self.manifest.kinds
        self.is_relative = self.manifest.view.is_relative
        """It judges a window against the unit's healthy reference."""
        self._selector = SourceSelector(self.manifest)
        self.ignores_points_of = self._selector.ignores_points_of
        self._blends = {blend.kinds: blend for blend in self.manifest.blends}
        graphs = bundle.read_graphs(directory, self.manifest)
        try:
            self._sessions = {name: open_graph(graph, threads) for name, graph in graphs.items()}
            self._rehearse()
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise bundle.damaged(directory, "its graphs do not fit its manifest") from error

    def classify(
        self, windows: Sequence[Window], references: Sequence[Reference] = ()
    ) -> list[Prediction]:
        """`references` holds one for each window, or none. An absolute model ignores them."""
        return [one.prediction for one in self.examine(windows, references=references)]

    def examine(
        self,
        windows: Sequence[Window],
        only: Collection[Kind] = _KINDS,
        references: Sequence[Reference] = (),
    ) -> list[Workings]:
        """Judge each window by those of its sources that fit the model, and that `only` names."""
        pairs = zip(windows, references or [NO_REFERENCE] * len(windows), strict=True)
        inputs = [self._selector.select(window, reference, only) for window, reference in pairs]
        judged = self._judge_all([valid for valid, _ in inputs])
        for place, (valid, clipped) in enumerate(inputs):
            # A clipped source may name a fault, and has no say in any other verdict.
            if clipped:
                (one,) = self._judge_all([clipped if isinstance(valid, str) else valid | clipped])
                if is_fault(one.prediction.label):
                    judged[place] = one
        return judged

    def _judge_all(self, inputs: Sequence[Sources | str]) -> list[Workings]:
        judged: dict[int, Workings] = {}
        alike: dict[tuple[Kind, ...], dict[int, Sources]] = defaultdict(dict)
        for place, sources in enumerate(inputs):
            if isinstance(sources, str):
                awaits = sources == UNKNOWN
                said = Prediction(self.name, self.version, sources, 0.0, awaits_reference=awaits)
                judged[place] = Workings(said)
            else:
                alike[tuple(kind for kind in self.kinds if kind in sources)][place] = sources
        most = _RELATIVE_BATCH if self.is_relative else BATCH
        for kinds, by_place in alike.items():
            places = list(by_place)
            for start in range(0, len(places), most):
                batch = places[start : start + most]
                stacks = {kind: [by_place[place][kind] for place in batch] for kind in kinds}
                judged.update(zip(batch, self._judge(stacks), strict=True))
        return [judged[place] for place in range(len(inputs))]

    def _judge(self, stacks: dict[Kind, list[SourceInput]]) -> list[Workings]:
        blend = self._blends[tuple(stacks)]
        embeddings, distances, novelties = {}, {}, []
        for kind, sources in stacks.items():
            feed = network_feed(self.manifest.view, kind, sources)
            embeddings[kind], distances[kind], novel = self._run(bundle.branch_file(kind), feed)
            novelties.append(novel)
        scores, weights, joined = self._decide(embeddings)
        probabilities = decision.weigh(blend, self.labels, scores, [*distances.values()])
        odds = self.manifest.normal_odds
        probabilities = decision.favour_normal(probabilities, self.labels, odds)
        best = probabilities.argmax(axis=1)
        novelty = np.max(novelties, axis=0)[np.arange(len(best)), best].tolist()
        by_network = np.sum(scores, axis=0).argmax(axis=1)
        by_indicators = np.prod([*distances.values()], axis=0).argmin(axis=1)
        is_allowed = cache(partial(self._is_allowed, embeddings, distances))
        judged = []
        for row, shares in enumerate(probabilities.tolist()):
            by_label = dict(zip(self.labels, shares, strict=True))
            label = decision.verdict(blend, self.labels[best[row]], by_label, novelty[row])
            used = [sources[row] for sources in stacks.values()]
            hums = (one.table for one in used if one.kind in HUM_KINDS and one.table is not None)
            if label in LOOKALIKES and any(map(is_gain_change, hums)):
                label = UNKNOWN
            if self.is_relative and is_fault(label) and not is_allowed(label)[row]:
                label = UNKNOWN
            prediction = Prediction(
                self.name,
                self.version,
                label,
                0.0 if label == UNKNOWN else shares[best[row]],
                by_label,
                dict(zip((one.kind for one in used), weights[row].tolist(), strict=True)),
            )
            # `normal` is a claim that the unit is as it was, and so needs a reference.
            if self.is_relative and not is_fault(label) and all(one.table is None for one in used):
                prediction = replace(prediction, label=UNKNOWN, confidence=0, awaits_reference=True)
            parts = self.labels[by_network[row]], self.labels[by_indicators[row]]
            judged.append(Workings(prediction, joined[row], novelty[row], *parts))
        return judged

    def _is_allowed(
        self, embeddings: dict[Kind, Floats], distances: dict[Kind, Floats], fault: str
    ) -> list[bool]:
        """Tell for each window whether the sources that can see a fault leave room for it.

        The others only guess at it, and on an unfamiliar unit their guesses can outvote those.
        """
        kinds = tuple(kind for kind in embeddings if decision.bears_on(self._blends[kind,], fault))
        if len(kinds) in (0, len(embeddings)) or NORMAL not in self.labels:
            return [True] * len(next(iter(embeddings.values())))
        scores, _, _ = self._decide({kind: embeddings[kind] for kind in kinds})
        own = [distances[kind] for kind in kinds]
        shares = decision.weigh(self._blends[kinds], self.labels, scores, own)
        return list(decision.allows(shares, self.labels, fault))

    def _decide(self, embeddings: dict[Kind, Floats]) -> tuple[list[Floats], Floats, Floats]:
        """Return the classes' scores, each source's weight, and the joint embedding."""
        return (self._fuse if self.architecture == "convnext" else self._ask_heads)(embeddings)

    def _fuse(self, embeddings: dict[Kind, Floats]) -> tuple[list[Floats], Floats, Floats]:
        tokens = np.stack(list(embeddings.values()), axis=1)
        feed = {"tokens": tokens, "present": np.ones(tokens.shape[:2], np.float32)}
        scores, weights, fused = self._run(bundle.FUSION, feed)
        return [scores], weights, fused

    def _ask_heads(self, embeddings: dict[Kind, Floats]) -> tuple[list[Floats], Floats, Floats]:
        scores = [
            decision.head_scores(self._run(bundle.head_file(kind), {"features": features})[0])
            for kind, features in embeddings.items()
        ]
        weights = np.full((len(scores[0]), len(scores)), 1 / len(scores), np.float32)
        # An absent source keeps its columns, so that all of a model's embeddings compare.
        parts = [
            embeddings.get(kind, np.zeros((len(weights), self._feature_counts[kind]), np.float32))
            for kind in self.kinds
        ]
        return scores, weights, np.concatenate(parts, axis=1)

    @cached_property
    def _feature_counts(self) -> dict[Kind, int]:
        heads = {kind: self._sessions[bundle.head_file(kind)] for kind in self.kinds}
        return {kind: head.get_inputs()[0].shape[1] for kind, head in heads.items()}

    def _run(self, graph: str, feed: dict[str, Floats]) -> list[Floats]:
        outputs: list[Floats] = self._sessions[graph].run(None, feed)
        return outputs

    def _rehearse(self) -> None:
        """Run every path once, so that a mismatch shows at start-up and not on a live window."""
        wave = np.sin(np.arange(POINTS, dtype=np.float32))
        sources = {
            kind: SourceInput(
                kind,
                np.tile(wave, (taken.channels, 1)),
                np.ones((len(Row), len(COLUMNS.get(kind, ()))), np.float16),
            )
            for kind, taken in self.manifest.inputs.items()
        }
        for kinds in self._blends:
            self._judge({kind: [sources[kind]] for kind in kinds})


def open_graph(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
