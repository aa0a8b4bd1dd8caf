"""A bundle is a trained model as a folder: ONNX graphs and a JSON manifest, and no pickle."""

import json
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from coilwatch.errors import BadInputError
from coilwatch.features.network_inputs import View
from coilwatch.schema.verdicts import ARCHITECTURES
from coilwatch.signals.channel_matching import Place
from coilwatch.signals.recipe import RECIPE
from coilwatch.signals.sources import MAX_CHANNELS, Kind

FORMAT = 1
"""Changes with the manifest's meaning, the graphs' interface, the views or the indicators."""
MANIFEST = "bundle.json"
FUSION = "fusion.onnx"
WEIGHTS = "weights.npz"
"""A relative model's weights, from which another can start. Serving does not read them."""
SHIPPED = Path(__file__).parent / "shipped"

_NAME = re.compile(r"[a-z]([a-z0-9-]{0,28}[a-z0-9])?")
"""It becomes part of a Kubernetes name."""
_TAKEN_NAMES = {"none", "baseline", "gateway", "windowing", "alerting", "console", *Kind}
"""Of other voters, services and flag values, from which a model could not be told apart."""

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Input(_Record):
    channels: int = Field(ge=1, le=MAX_CHANNELS)
    places: tuple[Place, ...] = Field(default=(), exclude_if=lambda places: not places)
    """Of each channel. Empty if the training data stated none; channels then fit by count."""

    @model_validator(mode="after")
    def _has_a_place_for_each_channel(self) -> Self:
        if len(self.places) not in (0, self.channels):
            raise ValueError("there must be one place for each channel")
        return self


class Blend(_Record):
    """How the evidence of one set of sources becomes probabilities."""

    kinds: tuple[Kind, ...]
    network: tuple[Weight, ...]
    """Inverse temperatures: one for the fused ConvNeXt, or one for each source's GAF head."""
    indicators: tuple[Weight, ...]
    """The same for each source's distances from the classes."""
    doubt: Share
    """The share of the probability that is spread evenly, for errors that no score foretells."""
    blind: tuple[str, ...] = ()
    """Faults that these sources cannot tell from `normal`, and therefore count as it."""
    firm_below: dict[str, Share] = Field(default_factory=dict)
    """By fault: it is named only if it leaves `normal` less probability than this."""
    offsets: tuple[float, ...] = Field(default=(), exclude_if=lambda offsets: not offsets)
    """Added to each class's score. Empty stands for zeros."""


class Epoch(_Record):
    step: int
    loss: float
    accuracy: float
    validation_loss: float | None
    """None once the validation groups have joined the training."""
    validation_accuracy: float | None


class HeadScore(_Record):
    kind: Kind
    head: str
    parameters: dict[str, str]
    accuracy: float
    served: bool


class Quantising(_Record):
    """How a wide network did on the validation windows, in floating point and in integers."""

    windows: int
    accuracy: Share
    int8_accuracy: Share
    unknown_share: Share
    int8_unknown_share: Share
    served: bool


class Provenance(_Record):
    coilwatch: str
    data: str
    fingerprint: str
    """Of the training windows and the settings."""
    settings: dict[str, str | bool | int | float | None]
    windows: dict[str, int]
    generated_windows: int
    groups: int
    held_out_by: str
    """What calibration left out at a time: a group, else a recording, else half of one."""
    validation_accuracy: float
    curve: tuple[Epoch, ...]
    heads: tuple[HeadScore, ...]
    quantising: Quantising | None = None
    """None for a network too narrow to gain by it."""


class Manifest(_Record):
    format: int = FORMAT
    recipe: str = RECIPE
    name: str = ""
    """What its verdicts and its service are called. If none is given, the architecture."""
    architecture: Literal["gaf", "convnext"]
    view: View
    labels: tuple[str, ...] = Field(min_length=2)
    line_hz: tuple[float, ...]
    inputs: dict[Kind, Input] = Field(min_length=1)
    blends: tuple[Blend, ...]
    normal_odds: float = Field(gt=0)
    """How many times as likely as any one fault `normal` is taken to be, before the evidence."""
    checksums: dict[str, str]
    provenance: Provenance

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_architecture(cls, fields: Any) -> Any:
        is_unnamed = isinstance(fields, dict) and not fields.get("name")
        return fields | {"name": str(fields.get("architecture"))} if is_unnamed else fields

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        check_model_name(self.name)
        if [blend.kinds for blend in self.blends] != subsets(self.kinds):
            raise ValueError("there must be one blend for each set of inputs")
        if any(len(blend.offsets) not in (0, len(self.labels)) for blend in self.blends):
            raise ValueError("a blend must have an offset for each label, or none")
        if set(self.checksums) != set(self.graphs):
            raise ValueError(f"the checksums must be those of {', '.join(self.graphs)}")
        return self

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in Kind if kind in self.inputs)

    @property
    def graphs(self) -> list[str]:
        heads = [FUSION] if self.architecture == "convnext" else map(head_file, self.kinds)
        return [*map(branch_file, self.kinds), *heads]

    @property
    def version(self) -> str:
        """Differs between any two bundles that could give different verdicts."""
        deciding = self.model_dump_json(exclude={"name", "provenance"})
        return sha256(deciding.encode()).hexdigest()[:12]


def check_model_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name in _TAKEN_NAMES:
        raise BadInputError(
            f"a model cannot be called {name[:60]!r}. Use up to 30 small letters, digits and "
            f"inner hyphens, starting with a letter, and none of {', '.join(sorted(_TAKEN_NAMES))}."
        )


def branch_file(kind: Kind) -> str:
    return f"{kind}.onnx"


def head_file(kind: Kind) -> str:
    return f"{kind}-head.onnx"


def subsets(kinds: tuple[Kind, ...]) -> list[tuple[Kind, ...]]:
    """Return every set of one or more of the kinds, the whole set last."""
    return [some for size in range(len(kinds)) for some in combinations(kinds, size + 1)]


def checksums(graphs: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(graph).hexdigest() for name, graph in graphs.items()}


def find_bundles(directory: Path | None) -> dict[str, Path]:
    """Return the bundles by name: the folder itself, those within it, or the shipped ones.

    Within a folder, one with no name of its own counts only in the subfolder named after its
    architecture, so that a copy such as `gaf-old` is left alone.
    """
    folder = directory or SHIPPED
    if (folder / MANIFEST).exists():
        return {read_bundle(folder).name: folder}
    usual = [folder / name for name in ARCHITECTURES if (folder / name).is_dir()]
    others = {path.parent for path in folder.glob(f"[!.]*/{MANIFEST}")} - set(usual)
    found: dict[str, Path] = {}
    for path in usual + sorted(others):
        manifest = read_bundle(path)
        if manifest.name == manifest.architecture != path.name:
            if path in others:
                continue
            held = manifest.name
            raise BadInputError(f"{path} holds a {held} model. Rename the folder to {held}.")
        if (first := found.setdefault(manifest.name, path)) != path:
            raise BadInputError(
                f"{first} and {path} both hold a model named {manifest.name}. Move one away."
            )
    if not found:
        raise BadInputError(
            f"{folder} holds no model: it has no {MANIFEST}, no gaf or convnext folder, and none "
            "from `coilwatch train --name`. Name a folder that `coilwatch train --out` wrote."
        )
    return found


def read_bundle(directory: Path) -> Manifest:
    path = directory / MANIFEST
    try:
        fields = json.loads(_read(path))
        if isinstance(fields, dict) and fields.get("format") != FORMAT:
            raise BadInputError(
                f"{path} has format {fields.get('format')}, and this version of Coilwatch reads "
                f"format {FORMAT}. Train the model again."
            )
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, "it is not JSON") from error
    if manifest.recipe != RECIPE:
        raise BadInputError(
            f"{directory} learnt windows cut by the recipe {manifest.recipe}, and this version of "
            f"Coilwatch cuts them by {RECIPE}. Train the model again."
        )
    return manifest


def read_graphs(directory: Path, manifest: Manifest) -> dict[str, bytes]:
    graphs = {name: _read(directory / name) for name in manifest.graphs}
    for name, checksum in checksums(graphs).items():
        if checksum != manifest.checksums[name]:
            raise damaged(directory / name, f"its checksum is not the one in {MANIFEST}")
    return graphs


def write_bundle(directory: Path, manifest: Manifest, graphs: Mapping[str, bytes]) -> None:
    """Replace the bundle in a folder. The manifest comes last, so no half of one ever loads."""
    for name in (MANIFEST, FUSION, WEIGHTS, *map(branch_file, Kind), *map(head_file, Kind)):
        (directory / name).unlink(missing_ok=True)
    for name, graph in graphs.items():
        (directory / name).write_bytes(graph)
    (directory / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


def common_line_hz(manifests: Iterable[Manifest]) -> float | None:
    """Return the line frequency that the models learnt, if they learnt just one."""
    learnt = {line_hz for manifest in manifests for line_hz in manifest.line_hz}
    return learnt.pop() if len(learnt) == 1 else None


def damaged(path: Path, cause: str) -> BadInputError:
    return BadInputError(f"{path} is damaged: {cause}. Copy the bundle again, or train it again.")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInputError(
            f"{path} cannot be read: {error.strerror}. A model is the whole folder that "
            "`coilwatch train --out` wrote."
        ) from error
