"""Calls the API as a program would."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from tests.deployment import PATIENCE_S


class ApiClient:
    def __init__(self, url, token=None, **headers):
        self.url = url
        self._headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self._headers |= {"Authorization": f"Bearer {token}"} if token else {}

    @contextmanager
    def open(self, path, body=None, **query):
        with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_S)) as connection:
            target = f"/api/v1/{path}?{urlencode(query, doseq=True)}"
            method, text = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, target, text, self._headers)
            yield connection.getresponse()

    def get(self, path, status=200, body=None, **query):
        with self.open(path, body, **query) as response:
            text = response.read()
        assert response.status == status, text
        return json.loads(text)

    def command(self, status=200, **fields):
        usual = {"id": "1", "asset": "coilwatch", "action": "test", "by": "program"}
        return self.get("commands", status, usual | fields)

    def events(self, **query):
        """Return the alerts up to now, each with its cursor."""
        with self.open("events", follow="false", **query) as response:
            assert response.status == 200
            return list(alerts_in(response))


def alerts_in(stream):
    fields = {}
    for line in stream:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if not name and fields["event"] == "alert":
            yield fields["id"], json.loads(fields["data"])
