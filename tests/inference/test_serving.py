"""`coilwatch serve inference` as its own process, called by alerting's client."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from coilwatch.files import ReadOptions, open_recording
from coilwatch.models.bundle import SHIPPED, read_bundle
from coilwatch_alerting import inference_client
from coilwatch_alerting.inference_client import InferenceClient
from tests.deployment import PATIENCE_S, until
from tools.local_kafka import free_port
from tools.services import Service, metric, start_all, stop_all

STORED = Path(__file__).parents[1] / "release" / "stored"


def make_bundle(folder, **changes):
    """A tiny ConvNeXt. Each `normal_odds` gives another version."""
    manifest = shutil.copytree(STORED / "models" / "convnext", folder) / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    return read_bundle(folder).version


class Volume:
    """Laid out and updated as the kubelet does: each file is a link through `..data`."""

    def __init__(self, folder):
        self.folder, self._updates = folder, 0

    def update(self, spoil=None, **changes):
        self._updates += 1
        new = self.folder / f"..{self._updates}"
        version = make_bundle(new, **changes)
        if spoil:
            (new / spoil).write_bytes(b"cut short")
        (self.folder / "..data_tmp").symlink_to(new.name)
        (self.folder / "..data_tmp").replace(self.folder / "..data")
        for file in new.iterdir():
            if not (self.folder / file.name).is_symlink():
                (self.folder / file.name).symlink_to(f"..data/{file.name}")
        shutil.rmtree(self.folder / f"..{self._updates - 1}", ignore_errors=True)
        return version


@pytest.fixture
def windows():
    (window,) = open_recording(STORED / "recordings" / "arc", ReadOptions()).windows()
    return [window]


@pytest.fixture
def serve(tmp_path):
    services = {}

    def start(**flags_by_name):
        for name, flags in flags_by_name.items():
            arguments, log = ["inference", *map(str, flags)], tmp_path / f"{name}.log"
            services[name] = Service(name, arguments, free_port(), log, free_port())
        start_all(services)
        return services

    yield start
    stop_all(services.values())


def test_two_convnexts_are_served_side_by_side_and_one_is_swapped_under_load(
    serve, windows, tmp_path
):
    models, volume = tmp_path / "models", Volume(tmp_path / "volume")
    steady = make_bundle(models / "north", name="north")
    make_bundle(models / "convnext", normal_odds=5)
    first = volume.update(normal_odds=2)
    services = serve(
        north=["--model", models, "--name", "north"],
        south=["--model", volume.folder, "--name", "south"],
    )
    said = {name: [] for name in services}

    async def keep_asking(name):
        client = InferenceClient(name, services[name].address)
        while True:
            said[name] += await client.predict(windows)
            await asyncio.sleep(0.01)

    def rejected():
        return metric([services["south"]], "coilwatch_model_rejected")

    async def swap():
        async with asyncio.timeout(PATIENCE_S):
            asking = [asyncio.create_task(keep_asking(name)) for name in services]
            await until(lambda: all(said.values()))
            volume.update(spoil="flux.onnx", normal_odds=3)
            await until(lambda: rejected() == [1])
            second = volume.update(normal_odds=4)
            await until(lambda: said["south"][-1].version == second and rejected() == [0])
            assert not any(task.done() for task in asking)
            return second

    second = asyncio.run(swap())

    def answers(name):
        return list(
            dict.fromkeys(one and (one.model, one.version, one.label) for one in said[name])
        )

    assert answers("north") == [("north", steady, "arc")]
    assert answers("south") == [("south", first, "arc"), ("south", second, "arc")]
    exposed = services["south"].get("/metrics")[1]
    assert second in exposed
    assert first not in exposed
    assert services["south"].log.read_text().count("new bundle rejected") == 1


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "gaf, convnext. Choose one with --name"),
        (["--name", "north"], "no model named north"),
        (["--model", STORED / "models" / "gaf", "--arch", "convnext"], "no convnext"),
        (["--model", STORED / "models" / "gaf", "--name", "baseline"], "cannot be called"),
    ],
)
def test_a_model_that_cannot_be_chosen_is_refused(coilwatch, flags, complaint):
    assert complaint in coilwatch("serve", "inference", *flags, status=2).stderr


def test_points_are_left_out_only_while_the_model_does_without(
    serve, windows, tmp_path, monkeypatch
):
    folder = shutil.copytree(SHIPPED / "convnext", tmp_path / "model")
    service = serve(convnext=["--model", folder, "--name", "convnext"])["convnext"]
    sizes = []
    make_request = inference_client._request

    def measured(*arguments):
        sizes.append((request := make_request(*arguments)).ByteSize())
        return request

    async def swap():
        client = InferenceClient("convnext", service.address)
        whole, short = [await client.predict(windows) for _ in "ab"]
        assert whole == short
        assert sizes[1] < sizes[0] / 3

        folder.rename(tmp_path / "old")
        version = make_bundle(tmp_path / "new")
        (tmp_path / "new").rename(folder)
        while (said := (await client.predict(windows))[0]).version != version:
            await asyncio.sleep(0.1)
        assert said.probabilities
        assert sizes[-2:] == [sizes[1], sizes[0]]

    monkeypatch.setattr(inference_client, "_request", measured)
    asyncio.run(asyncio.wait_for(swap(), PATIENCE_S))
