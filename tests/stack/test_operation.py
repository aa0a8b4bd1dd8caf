"""What an SRE relies on: SIGTERM drains, a stall brings a restart, a bad bundle is refused."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from coilwatch.generated.coilwatch_pb2 import PredictRequest
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub, InferenceServiceStub
from coilwatch.models.bundle import SHIPPED
from coilwatch.schema import protobuf, topics
from coilwatch.serving.rpc import open_channel
from tests.deployment import PATIENCE_S, Deployment, eventually
from tests.transformers import captures_of
from tools.local_kafka import free_port
from tools.supervisor import Supervisor

_assets = (f"T{number}" for number in count())


@pytest.fixture(scope="module")
def troubled(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubled")
    shutil.copytree(SHIPPED / "gaf", folder / "models" / "gaf")
    stack = Deployment(kafka.address, folder, folder / "models", 1, COILWATCH_LATENESS_S="300")
    for name, service in stack.services.items():
        service.module = "tests.stack.troubled"
        service.variables["ORDER"] = str(folder / f"{name}.order")
    with stack.start():
        yield stack


@pytest.fixture
def stack(troubled):
    """The same, with whatever an earlier test ended running again, and nothing left to do."""
    if stopped := [name for name, service in troubled.services.items() if not service.running]:
        troubled.start(*stopped)
    ((capture, blocks),) = captures_of(next(_assets), ["normal"])
    troubled.send(blocks)
    troubled.wait_until_judged([capture])
    return troubled


def hand_over(stack, name, order):
    """Send a capture, and return it once the service has its order and the batch in hand."""
    path = Path(stack.services[name].variables["ORDER"])
    path.write_text(order)
    ((capture, blocks),) = captures_of(next(_assets), ["normal"])
    stack.send(blocks)
    eventually(lambda: not path.exists())
    return capture


def condition_of(stack, capture):
    return eventually(lambda: stack.conditions().get(capture.asset))


def test_sigterm_lets_windowing_finish_the_batch_in_hand(stack):
    before = len(stack.records(topics.WINDOWING_STATE))
    hand_over(stack, "windowing", "dawdle")
    stack.services["windowing"].process.terminate()

    assert stack.services["windowing"].process.wait(60) == 0
    assert len(stack.records(topics.WINDOWING_STATE)) > before


def test_sigterm_lets_alerting_finish_the_batch_in_hand(stack):
    capture = hand_over(stack, "alerting", "dawdle")
    stack.services["alerting"].process.terminate()

    assert stack.services["alerting"].process.wait(60) == 0
    assert stack.conditions()[capture.asset]["windows"] == 1


def test_sigterm_lets_inference_answer_the_call_in_hand(stack):
    gaf, order = stack.services["gaf"], Path(stack.services["gaf"].variables["ORDER"])
    request = PredictRequest(windows=[protobuf.write_window(stack.windows()[0])])
    order.write_text("dawdle")
    with open_channel(gaf.address, None) as channel:
        call = InferenceServiceStub(channel).Predict.future(request, timeout=PATIENCE_S)
        eventually(lambda: not order.exists())
        gaf.process.terminate()

        assert call.result().predictions[0].label
    assert gaf.process.wait(60) == 0


def test_sigterm_lets_the_gateway_answer_an_open_stream(stack):
    gateway, ((capture, blocks),) = stack.services["gateway"], captures_of("T-drained", ["normal"])

    def requests():
        yield protobuf.write_request(blocks[0])
        eventually(lambda: gateway.get("/readyz")[0] != 200)
        yield from map(protobuf.write_request, blocks[1:])

    with open_channel(gateway.address, None) as channel:
        answers = GatewayServiceStub(channel).Push(requests(), timeout=PATIENCE_S)
        next(answers)
        gateway.process.terminate()

        assert [answer.refusal for answer in answers] == [""] * (len(blocks) - 1)
    assert gateway.process.wait(60) == 0
    stack.start("gateway")
    assert condition_of(stack, capture)["windows"] == 1


def test_sigterm_lets_the_console_answer_the_action_in_hand(stack):
    console, alerting = stack.services["console"], stack.services["alerting"]
    form = urlencode({"asset": "coilwatch", "action": "test", "by": "operator"}).encode()
    alerting.signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(urlopen, f"http://{console.address}/act", form, PATIENCE_S)
        eventually(lambda: stack.records(topics.COMMANDS) or answer.done())
        console.process.terminate()
        alerting.signal(signal.SIGCONT)

        # 202 says that the command is in Kafka, and that alerting was too slow to say more.
        assert answer.result().status in (200, 202)
    assert console.process.wait(60) == 0


def test_a_passing_fault_in_the_program_skips_no_record(stack):
    capture = hand_over(stack, "windowing", "raise")

    eventually(lambda: "a fault in the program" in stack.services["windowing"].log.read_text())
    assert condition_of(stack, capture)["windows"] == 1
    assert [w.defects for w in stack.windows() if w.asset == capture.asset] == [{}]


@pytest.mark.parametrize("name", ["alerting", "gaf"])
def test_a_stalled_service_fails_its_probe_and_is_restarted(stack, name):
    service = stack.services[name]
    supervisor = Supervisor({name: service})
    assert not list(supervisor.look())
    capture = hand_over(stack, name, "stall")

    eventually(lambda: service.get("/healthz") == (503, ""))
    assert service.get("/metrics")[0] == 200
    (news,) = eventually(lambda: list(supervisor.look()))
    assert news.startswith(f"{name} has stalled; restarting it")
    assert condition_of(stack, capture)["windows"] == 1
    eventually(lambda: service.get("/healthz")[0] == 200)


def _cut_short(bundle):
    graph = bundle / "vibration.onnx"
    graph.write_bytes(graph.read_bytes()[:-1])


def _change_recipe(bundle):
    manifest = json.loads((bundle / "bundle.json").read_text())
    (bundle / "bundle.json").write_text(json.dumps(manifest | {"recipe": "another"}))


@pytest.mark.parametrize(
    ("arch", "spoil", "cause"),
    [
        ("gaf", _cut_short, "vibration.onnx is damaged"),
        ("gaf", _change_recipe, "the recipe another"),
        ("convnext", lambda _: None, "holds no convnext bundle"),
    ],
)
def test_a_corrupt_or_mismatched_bundle_is_refused_at_start(
    coilwatch, tmp_path, arch, spoil, cause
):
    spoil(bundle := shutil.copytree(SHIPPED / "gaf", tmp_path / "bundle"))
    flags = ["--listen", f"127.0.0.1:{free_port()}", "--metrics", f"127.0.0.1:{free_port()}"]
    done = coilwatch("serve", "inference", "--arch", arch, "--model", bundle, *flags, status=2)

    (line,) = done.stderr.splitlines()
    assert cause in line
