import json
import shutil

import numpy as np
import pytest

from coilwatch.errors import BadInputError
from coilwatch.models.bundle import SHIPPED, checksums, find_bundles
from coilwatch.models.classifier import Classifier


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "gaf", tmp_path / "gaf")


def edit(bundle, change):
    path = bundle / "bundle.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_a_bundle_is_found_by_its_folder_or_the_one_above(bundle):
    assert find_bundles(bundle) == find_bundles(bundle.parent) == {"gaf": bundle}
    assert list(find_bundles(None)) == ["gaf", "convnext"]


def test_a_folder_without_a_bundle_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="holds no model"):
        find_bundles(tmp_path / "absent")


def test_a_bundle_under_the_other_name_is_refused(bundle):
    bundle.rename(bundle.with_name("convnext"))

    with pytest.raises(BadInputError, match="holds a gaf model"):
        find_bundles(bundle.parent)


def test_named_bundles_are_found_in_any_subfolder_and_a_copy_of_an_unnamed_one_is_not(bundle):
    shutil.copytree(bundle, bundle.with_name("gaf-old"))
    named = shutil.copytree(bundle, bundle.with_name("2026-10"))
    edit(named, lambda manifest: manifest.update(name="north"))

    assert find_bundles(bundle.parent) == {"gaf": bundle, "north": named}
    assert Classifier(named).name == "north"
    assert Classifier(named).version == Classifier(bundle).version

    shutil.copytree(named, named.with_name("2026-11"))
    with pytest.raises(BadInputError, match="both hold a model named north"):
        find_bundles(bundle.parent)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=99), "format 99"),
        (lambda manifest: manifest.update(name="North 1"), "cannot be called"),
        (lambda manifest: manifest.update(name="vibration"), "cannot be called"),
        (lambda manifest: manifest.update(recipe="v0"), "recipe v0"),
        (lambda manifest: manifest.pop("labels"), "labels Field required"),
        (lambda manifest: manifest["labels"].pop(), "an offset for each label"),
        (lambda manifest: manifest.update(view="change"), "graphs do not fit"),
        (lambda manifest: manifest["checksums"].update({"../x": ""}), "checksums must be"),
        (lambda manifest: manifest["blends"].clear(), "one blend for each"),
        (lambda manifest: manifest["blends"][0].update(doubt=float("nan")), "doubt"),
    ],
)
def test_a_manifest_that_does_not_match_is_refused(bundle, change, cause):
    edit(bundle, change)

    with pytest.raises(BadInputError, match=cause):
        Classifier(bundle)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bundle.json", b"\xff{", "not JSON"),
        ("bundle.json", b"[]", "damaged"),
        ("vibration.onnx", b"", "checksum"),
        ("vibration-head.onnx", None, "cannot be read"),
    ],
)
def test_a_damaged_file_is_named(bundle, name, content, cause):
    (bundle / name).unlink()
    if content is not None:
        (bundle / name).write_bytes(content)

    with pytest.raises(BadInputError, match=f"{name}.*{cause}"):
        Classifier(bundle)


def test_a_graph_that_is_no_onnx_is_refused_even_with_its_checksum(bundle):
    (bundle / "vibration.onnx").write_bytes(b"junk")
    edit(bundle, lambda made: made["checksums"].update(checksums({"vibration.onnx": b"junk"})))

    with pytest.raises(BadInputError, match="graphs do not fit"):
        Classifier(bundle)


def test_the_version_follows_what_decides_and_not_the_notes(bundle):
    before = Classifier(bundle).version
    edit(bundle, lambda manifest: manifest["provenance"].update(data="renamed"))
    assert Classifier(bundle).version == before

    edit(bundle, lambda manifest: manifest.update(normal_odds=2))
    assert Classifier(bundle).version != before


def test_the_shipped_bundles_are_small_and_hold_no_pickle():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]

    assert sum(path.stat().st_size for path in files) < 8_000_000
    assert {path.suffix for path in files} == {".onnx", ".json", ".npz"}
    for path in SHIPPED.rglob("*.npz"):
        assert all(array.dtype == "f2" for array in np.load(path).values())
