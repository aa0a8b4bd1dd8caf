"""Publish one burst as protobuf: python mqtt_protobuf.py 127.0.0.1 1883 coilwatch/T1"""

import logging
import sys
import time

import numpy as np
from paho.mqtt import publish

from coilwatch.generated import coilwatch_pb2 as pb

logging.disable()  # paho logs an error when it hangs up; a real failure raises
host, port, topic = sys.argv[1:]
samples = np.sin(2 * np.pi * 100 * np.arange(2560) / 12_800).astype("<f4")  # your converter's
source = pb.Source(kind=pb.KIND_VIBRATION, rate_hz=12_800, channels=[pb.Channel(unit="g")])
capture = pb.Capture(
    asset=topic.rpartition("/")[2],
    id="1",
    origin_ns=time.time_ns() - 200_000_000,
    duration_ns=200_000_000,
    line_hz=50,
    sources=[source],
)
block = pb.Block(capture=capture, kind=source.kind, first_sample=0, samples=samples.tobytes())
payload = pb.PushRequest(block=block).SerializeToString()
publish.single(f"{topic}/push", payload, qos=1, hostname=host, port=int(port))
