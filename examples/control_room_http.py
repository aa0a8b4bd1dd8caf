"""A control room on the HTTP API, with nothing but Python's standard library.

It lists the open alarms, asks for a test alarm, follows the events until that comes, and
acknowledges it:  COILWATCH_TOKEN=... python examples/control_room_http.py http://127.0.0.1:19080
"""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

api = sys.argv[1].rstrip("/") + "/api/v1"
headers = {"Authorization": f"Bearer {os.environ.get('COILWATCH_TOKEN', '')}"}


def call(path: str, body: dict[str, str] | None = None) -> Any:
    data = json.dumps(body).encode() if body else None
    # The stream speaks every 10 s, so 30 s of silence is a broken link.
    return urlopen(Request(api + path, data, headers), timeout=30)


def send(asset: str, action: str, **fields: str) -> None:
    command = {"id": str(uuid.uuid4()), "asset": asset, "action": action, "by": "control room"}
    call("/commands", command | fields).close()


def events(cursor: str) -> Iterator[tuple[str, Any]]:
    """Yield each event's kind and data. After a broken link, go on from the last one."""
    while True:
        try:
            with call(f"/events?cursor={cursor}") as stream:
                fields = {}
                for line in stream:
                    if line.strip():
                        name, _, value = line.decode().partition(":")
                        fields[name] = value.strip()
                    else:
                        yield fields["event"], json.loads(fields["data"])
                        cursor = fields["id"]
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500:
                raise
        time.sleep(1)


now = json.load(call("/alarms"))
for alarm in now["alarms"]:
    print("open:", alarm["asset"], alarm["condition"], alarm["severity"], alarm["state"])

send("coilwatch", "test")
for kind, data in events(now["cursor"]):
    if kind == "status":
        print("watching:", data["watching"])
        continue
    print("event:", data["asset"], data["condition"], data["event"])
    if data["category"] == "test" and data["event"] == "raised":
        send(data["asset"], "acknowledge", incident=data["incident"])
    if data["category"] == "test" and data["event"] == "acknowledged":
        break
