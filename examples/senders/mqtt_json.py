"""Publish a reading and one burst as JSON: python mqtt_json.py 127.0.0.1 1883 coilwatch/T1"""

import json
import logging
import math
import sys
import time

from paho.mqtt import publish

logging.disable()  # paho logs an error when it hangs up; a real failure raises
host, port, topic = sys.argv[1:]
samples = [math.sin(2 * math.pi * 100 * n / 12_800) for n in range(2560)]  # your converter's
started = time.time() - 0.2
reading = {"time": started, "load_pu": 0.8, "temperatures_c": {"A": 81.5, "B": 84, "C": 80}}
channel = {"name": "core", "unit": "g", "samples": samples}
source = {"kind": "vibration", "rate_hz": 12_800, "channels": [channel]}
burst = {"time": started, "line_hz": 50, "sources": [source]}

messages = [
    {"topic": f"{topic}/reading", "payload": json.dumps(reading), "qos": 1},
    {"topic": f"{topic}/burst", "payload": json.dumps(burst), "qos": 1},
]
publish.multiple(messages, host, int(port))
