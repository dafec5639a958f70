"""A proxy for the scratch S3 server that records requests and can refuse them."""

from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts.scratch_postgres import HOST

# The store answers with an error, hangs up, or does as asked and then hangs up.
REFUSED, DROPPED, UNANSWERED = "refused", "dropped", "unanswered"
REFUSAL = b"<Error><Code>InternalError</Code><Message>Try again</Message></Error>"


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.note(self.command, self.path)
        if fault == REFUSED:
            return self.answer(500, {"Content-Length": len(REFUSAL)}, REFUSAL)
        if fault != DROPPED:
            # The Host header goes along unchanged, since it is signed.
            with closing(HTTPConnection(self.server.upstream)) as store:
                store.request(self.command, self.path, body, dict(self.headers))
                reply = store.getresponse()
                content = reply.read()
        if fault:
            self.close_connection = True
            return None
        headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
        return self.answer(reply.status, {"Content-Length": len(content)} | headers, content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__((HOST, 0), Relay)
        self.upstream, self.endpoint = upstream, f"{HOST}:{self.server_address[1]}"
        self.requests, self._fault, self._healthy_requests = [], None, 0

    def note(self, method, path):
        self.requests.append((method, path))
        return self._fault if len(self.requests) > self._healthy_requests else None

    @contextmanager
    def watching(self, fault=None, after=0):
        """Yields the list of requests, all of which meet the fault after the first few."""
        self.requests, self._fault, self._healthy_requests = [], fault, after
        try:
            yield self.requests
        finally:
            self.requests, self._fault = [], None
