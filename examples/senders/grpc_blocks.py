"""Stream 2 s of vibration and a reading: python grpc_blocks.py 127.0.0.1:19050 T1"""

import sys
import time

import grpc
import numpy as np

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub

gateway, asset = sys.argv[1:]
samples = np.sin(2 * np.pi * 100 * np.arange(25_600) / 12_800).astype("<f4")  # your converter's
source = pb.Source(kind=pb.KIND_VIBRATION, rate_hz=12_800, channels=[pb.Channel(unit="g")])
start_ns = time.time_ns() - 2 * 10**9
capture = pb.Capture(
    asset=asset, id="1", origin_ns=start_ns, duration_ns=2 * 10**9, line_hz=50, sources=[source]
)
requests = [pb.PushRequest(reading=pb.Reading(asset=asset, time_ns=start_ns, load_pu=0.8))]
for first in range(0, len(samples), 3200):
    data = samples[first : first + 3200].tobytes()
    block = pb.Block(capture=capture, kind=source.kind, first_sample=first, samples=data)
    requests.append(pb.PushRequest(block=block))

with grpc.insecure_channel(gateway) as channel:
    # If the stream breaks, send the requests that have no answer again.
    for answer in GatewayServiceStub(channel).Push(iter(requests)):
        if answer.refusal:
            sys.exit(f"request {answer.request} was refused: {answer.refusal}")
        if answer.warning:
            print(f"request {answer.request} was taken, but {answer.warning}", file=sys.stderr)
