"""A mail server and a webhook on loopback, which keep what they are sent."""

import json
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from aiosmtpd.controller import Controller

from tests.deployment import PATIENCE_S
from tools.local_kafka import free_port


class Mailbox(list):
    """It refuses mail for `nobody`, and all mail while `is_down`."""

    def __init__(self):
        self.port, self.is_down, self.refusals = free_port(), False, 0

    def url(self, to="shift@plant.example"):
        return f"mailto://127.0.0.1:{self.port}?from=coilwatch@plant.example&to={to}"

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if self.is_down or address.startswith("nobody@"):
            self.refusals += 1
            return "450 not now"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    mailbox = Mailbox()
    server = Controller(
        mailbox, "127.0.0.1", mailbox.port, ready_timeout=PATIENCE_S, server_hostname="mail"
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


@contextmanager
def webhook(statuses):
    """Answer each POST with the next status, and then with 200. Yield the URL and the posts."""
    posts, answers = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(next(answers, 200))

        def do_GET(self):
            self.answer(200)

        def answer(self, status):
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"json://127.0.0.1:{server.server_port}/hook", posts
        finally:
            server.shutdown()
