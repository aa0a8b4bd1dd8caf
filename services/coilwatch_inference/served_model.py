"""The bundle that a service answers with, replaced when its folder holds another."""

import asyncio
from pathlib import Path

import structlog

from coilwatch.errors import BadInputError
from coilwatch.models.bundle import read_bundle
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import NORMAL, UNDECIDED
from coilwatch.serving import metrics

_POLL_S = 2.0

log = structlog.get_logger()


class ServedModel:
    def __init__(self, name: str, folder: Path, threads: int = 1) -> None:
        self.name = name
        """What alerting calls it. It stays when the bundle changes."""
        # Not resolved: Kubernetes updates a volume by pointing a link at a new folder.
        self._folder, self._threads = folder, threads
        self.classifier = self._load()
        """Read it once for a batch, so that the version in a reply is the one that judged."""

    async def keep_current(self) -> None:
        """Load and check a new bundle beside the old, which serves until that has succeeded."""
        self._announce()
        reported = ""
        while True:
            metrics.MODEL_REJECTED.labels(self.name).set(bool(reported))
            await asyncio.sleep(_POLL_S)
            try:
                new = await asyncio.to_thread(self._load_if_changed)
            except BadInputError as error:
                if str(error) != reported:
                    log.warning("new bundle rejected", model=self.name, reason=str(error))
                reported = str(error)
                continue
            reported = ""
            if new:
                metrics.MODEL.remove(self.name, self.classifier.version)
                self.classifier = new
                self._announce()

    def _load_if_changed(self) -> Classifier | None:
        is_same = read_bundle(self._folder).version == self.classifier.version
        return None if is_same else self._load()

    def _load(self) -> Classifier:
        classifier = Classifier(self._folder, self._threads)
        if NORMAL not in classifier.labels:
            raise BadInputError(
                f"{self._folder} has no class `normal`, so it would raise alarms on healthy "
                "transformers and clear none. Train it with healthy recordings under that label."
            )
        return classifier

    def _announce(self) -> None:
        log.info("model loaded", model=self.name, version=self.classifier.version)
        metrics.MODEL.labels(self.name, self.classifier.version).set(1)
        metrics.INFERENCE_SECONDS.labels(self.name)
        for label in (*self.classifier.labels, *UNDECIDED):
            metrics.VERDICTS.labels(self.name, label)
