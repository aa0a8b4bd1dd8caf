"""One training run: labelled windows in, a calibrated bundle out."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from coilwatch.errors import BadInputError
from coilwatch.models import bundle
from coilwatch.models.bundle import Blend, Input, Manifest, Provenance
from coilwatch.models.decision import weigh
from coilwatch.signals.sources import Kind
from coilwatch_lab import pretraining
from coilwatch_lab.augmentation import augment
from coilwatch_lab.caching import training_code_key
from coilwatch_lab.diffusion.designs import choose_design
from coilwatch_lab.diffusion.oversampling import fill_classes
from coilwatch_lab.examples import Example, cap_classes
from coilwatch_lab.presets import Settings
from coilwatch_lab.references import with_own_references
from coilwatch_lab.training.architectures import Fitted, fit_convnext, fit_gaf
from coilwatch_lab.training.calibration import DistanceFit, fit_blend, fit_distance_limits
from coilwatch_lab.training.channel_order import in_one_order, usual_places
from coilwatch_lab.training.checkpoints import SUFFIX
from coilwatch_lab.training.export import export_branch
from coilwatch_lab.training.folds import inner_folds
from coilwatch_lab.training.loop import torch_threads
from coilwatch_lab.training.quantising import quantise_if_accurate
from coilwatch_lab.training.table import Mask, TrainingTable, tabulate
from coilwatch_lab.training.weights import dump_weights

_UNFINISHED = "unfinished"

_log = logging.getLogger(__name__)


def train(examples: Sequence[Example], settings: Settings, out: Path, data: str = "") -> Manifest:
    """Write a bundle to `out`. Called again after an interruption, it carries on from there.

    `data` says in the bundle where the windows came from.
    """
    if settings.name:
        bundle.check_model_name(settings.name)
    run = fingerprint(examples, settings)
    is_relative = settings.recipe.view.is_relative
    examples = with_own_references(examples) if is_relative else in_one_order(examples)
    if settings.windows_per_class:
        examples = cap_classes(examples, settings.windows_per_class, settings.seed)
    if settings.from_shipped:
        examples = [*examples, *pretraining.examples(pretraining.REHEARSAL_UNITS)]
        shipped = bundle.read_bundle(bundle.SHIPPED / settings.architecture)
        settings = replace(settings, normal_odds=shipped.normal_odds)
    sizes = Counter(example.label for example in examples)
    settings = settings.suited_to(min(sizes.values(), default=0))
    if settings.augmentation == "diffusion":
        design = choose_design(settings.preset, settings.generator_steps)
        folder = _checkpoint_folder(out, settings.architecture, run) / "generators"
        copies = fill_classes(examples, design, settings.seed, folder)
    else:
        copies = augment(examples, settings.augmentation, settings.noise_level, settings.seed)
    examples = [*examples, *copies]
    table = tabulate(examples, settings.recipe.view)
    folds = inner_folds(examples)
    checkpoints = _checkpoint_folder(out, settings.architecture, run)

    torch.manual_seed(settings.seed)
    fit = fit_convnext if settings.architecture == "convnext" else fit_gaf
    with torch_threads(settings.recipe.threads):
        fitted = fit(table, folds, settings, checkpoints)
        margin = settings.recipe.novelty_margin
        distance_fits = {k: fit_distance_limits(table, k, folds, margin) for k in table.kinds}
    blends, accuracy = _calibrate(table, folds.splits[0][1], fitted, distance_fits, settings)
    if settings.from_shipped:
        blends = list(map(_no_less_firm, blends, shipped.blends))

    graphs = dict(fitted.graphs)
    sample = table.batch(np.arange(2), torch.device("cpu"))
    for place, kind in enumerate(table.kinds):
        parts = fitted.network.branches[place], distance_fits[kind].model
        feed = sample.views[place], sample.indicators[place]
        graphs[bundle.branch_file(kind)] = export_branch(*parts, *feed)
    real = [example for example in examples if not example.generated]
    own = [example for example in real if not example.pretraining] or real
    manifest = Manifest(
        name=settings.name,
        architecture="convnext" if settings.architecture == "convnext" else "gaf",
        view=settings.recipe.view,
        labels=table.labels,
        line_hz=tuple(sorted({example.window.capture.line_hz for example in own})),
        inputs={
            kind: Input(channels=count, places=usual_places(real, kind) if count > 1 else ())
            for kind, count in table.channels.items()
        },
        blends=tuple(blends),
        normal_odds=settings.normal_odds,
        checksums=bundle.checksums(graphs),
        provenance=Provenance(
            coilwatch=version("coilwatch"),
            data=data,
            fingerprint=run,
            settings=asdict(settings)
            | {"steps": fitted.curve[-1].step, "augment": settings.augmentation},
            windows=Counter(example.label for example in own),
            generated_windows=len(examples) - len(real),
            groups=len({example.group for example in own}),
            held_out_by=folds.by,
            validation_accuracy=accuracy,
            curve=tuple(fitted.curve),
            heads=tuple(fitted.heads),
        ),
    )
    manifest, served = quantise_if_accurate(manifest, graphs, table, folds.splits[0][1], examples)
    weights = {bundle.WEIGHTS: dump_weights(fitted.network)} if is_relative else {}
    bundle.write_bundle(out, manifest, {**served, **weights})
    shutil.rmtree(checkpoints)
    return manifest


def train_once(
    examples: Sequence[Example], settings: Settings, out: Path, data: str = ""
) -> Manifest:
    """Train, unless `out` already holds the bundle of just these windows and settings."""
    with suppress(BadInputError):
        manifest = bundle.read_bundle(out)
        if manifest.provenance.fingerprint == fingerprint(examples, settings):
            return manifest
    return train(examples, settings, out, data)


def fingerprint(examples: Sequence[Example], settings: Settings) -> str:
    """Return a digest of all that decides a bundle: windows, settings and the code."""
    digest = sha256(repr((training_code_key(), settings, settings.recipe)).encode())
    numbers: dict[str, int] = {}
    for example in examples:
        recording = numbers.setdefault(example.recording, len(numbers))
        digest.update(repr((example.label, example.group, recording, example.generated)).encode())
        digest.update(b"".join(table.tobytes() for table in example.reference.values()))
        for kind, signal in example.window.signals.items():
            digest.update(
                example.window.capture.source(kind).fingerprint.encode() + signal.tobytes()
            )
    return digest.hexdigest()[:16]


def _checkpoint_folder(out: Path, architecture: str, run: str) -> Path:
    """Return the folder for this run's checkpoints, and drop those of any other."""
    try:
        held = bundle.read_bundle(out).architecture
    except BadInputError:
        held = None
    if held not in (None, architecture):
        raise BadInputError(
            f"{out} holds a {held} model. To keep both, train into DIR/gaf and DIR/convnext."
        )
    checkpoints = out / f".{_UNFINISHED}-{run}"
    try:
        for other in set(out.glob(f".{_UNFINISHED}-*")) - {checkpoints}:
            shutil.rmtree(other)
        checkpoints.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(f"{out} cannot be written: {error.strerror}") from error
    if any(checkpoints.glob(f"*{SUFFIX}")):
        _log.warning("resuming the interrupted run in %s", out)
    return checkpoints


def _no_less_firm(blend: Blend, shipped: Blend) -> Blend:
    """The shipped model's limits come from far more healthy units than this run has."""
    limits = {f: min(own, shipped.firm_below.get(f, 1)) for f, own in blend.firm_below.items()}
    return blend.model_copy(update={"firm_below": limits})


def _calibrate(
    table: TrainingTable,
    validation: Mask,
    fitted: Fitted,
    distance_fits: dict[Kind, DistanceFit],
    settings: Settings,
) -> tuple[list[Blend], float]:
    """Return a blend for each set of sources, and the accuracy of the fullest that was tested.

    The accuracy is that of the site's own windows, which rehearsed ones would outnumber.
    """
    blends, accuracy = [], 0.0
    own = validation & ~table.pretraining
    scored = own if own.any() else validation
    for kinds, scores in fitted.scores.items():
        having = np.all([table.present[kind] for kind in kinds], axis=0)
        rows = np.flatnonzero(validation & having)
        network = [score[having[validation]] for score in scores]
        distances = [distance_fits[kind].left_out[rows] for kind in kinds]
        blend = fit_blend(table, kinds, rows, network, distances, settings)
        blends.append(blend)
        if scored[rows].any():
            likeliest = weigh(blend, table.labels, network, distances).argmax(axis=1)
            accuracy = round(float(np.mean((likeliest == table.truth[rows])[scored[rows]])), 4)
    return blends, accuracy
