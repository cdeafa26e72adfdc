"""Stands in front of a registry on loopback, and adds what `crane registry serve` lacks.

The file front.mode says what it does with each request:

    basic, token   demands the user `team` with the password `secret`, in one of a registry's two ways
    referrers      has the referrers API, and not the tag that stands in for it
    corrupt-blobs, corrupt-manifests, endless, silent, down

As a proxy, it answers every CONNECT itself, with the certificate in front.pem.
"""

import base64
import http.client
import http.server
import pathlib
import re
import ssl
import sys
import time

BASIC = "Basic " + base64.b64encode(b"team:secret").decode()


def mode():
    return pathlib.Path("front.mode").read_text()


class Front(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("front.pem", "front.key")
        Front(context.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

    def do_GET(self):
        if mode() == "silent":
            self.log_message("kept waiting: %s", self.path)
        while mode() == "silent":
            time.sleep(0.05)
        authorization = self.headers["Authorization"]
        if mode() == "down":
            self.answer(503, b"down for maintenance")
        elif self.path.startswith("/token"):
            self.answer(200, b'{"token": "granted"}') if authorization == BASIC else self.answer(401)
        elif mode() == "basic" and authorization != BASIC:
            self.answer(401, headers={"WWW-Authenticate": 'Basic realm="registry"'})
        elif mode() == "token" and authorization != "Bearer granted":
            realm = f"http://127.0.0.1:{self.server.server_port}/token"
            self.answer(401, headers={"WWW-Authenticate": f'Bearer realm="{realm}",service="registry"'})
        elif mode() == "referrers" and re.search("/manifests/sha256-[0-9a-f]+$", self.path):
            self.answer(404)
        elif mode() == "referrers":
            self.forward(self.path.replace("/referrers/sha256:", "/manifests/sha256-"))
        elif mode() == "endless" and "/blobs/" in self.path:
            self.send_response(200)
            self.end_headers()
            while True:
                self.wfile.write(bytes(65536))
        else:
            self.forward(self.path)

    def forward(self, path):
        registry = http.client.HTTPConnection(sys.argv[1])
        registry.request("GET", path)
        response = registry.getresponse()
        body = response.read()
        if mode() == "corrupt-blobs" and "/blobs/" in path:
            body = body[::-1]
        if mode() == "corrupt-manifests" and "/manifests/" in path:
            body += b" "
        self.answer(response.status, body)

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Front)
print("serving on port", server.server_port, file=sys.stderr, flush=True)
server.serve_forever()
