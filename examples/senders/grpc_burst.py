"""Send one burst of a 16-bit converter in one message: python grpc_burst.py 127.0.0.1:19050 T1"""

import sys
import time

import grpc
import numpy as np

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub

gateway, asset = sys.argv[1:]
hum = np.sin(2 * np.pi * 100 * np.arange(2560) / 12_800)
counts = np.round(16_384 * hum).astype("<i2")  # your converter's, at 16,384 counts for 1 g
source = pb.Source(kind=pb.KIND_VIBRATION, rate_hz=12_800, channels=[pb.Channel(unit="g")])
length_ns = 200_000_000
start_ns = time.time_ns() - length_ns
capture = pb.Capture(
    asset=asset, id="1", origin_ns=start_ns, duration_ns=length_ns, line_hz=50, sources=[source]
)
# One block for each source of the capture.
block = pb.Block(kind=source.kind, counts=pb.Counts(data=counts.tobytes(), scales=[1 / 16_384]))
request = pb.PushRequest(burst=pb.Burst(capture=capture, blocks=[block]))

with grpc.insecure_channel(gateway) as channel:
    # If the stream breaks before the answer, send the request again.
    for answer in GatewayServiceStub(channel).Push(iter([request])):
        if answer.refusal:
            sys.exit(f"the burst was refused: {answer.refusal}")
