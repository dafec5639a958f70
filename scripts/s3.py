"""A small client for the bucket of the scratch S3 server. Unlike an SDK, it can reach no other address."""

from __future__ import annotations

import hashlib
import hmac
import os
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

ENDPOINT_VARIABLE = "SCRATCH_S3_ENDPOINT"
BUCKET, REGION = "lakes", "us-east-1"
KEY_ID, SECRET_KEY = "scratch-key-id", "scratch-secret-key"


def signed_headers(endpoint: str, method: str, path: str, query: str, body: bytes) -> dict[str, str]:
    """AWS Signature Version 4."""
    now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
    headers = {"host": endpoint, "x-amz-content-sha256": digest, "x-amz-date": now}
    names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
    request = "\n".join([method, path, query, *map(":".join, headers.items()), "", names, digest])
    text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
    signature = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), text]:
        signature = hmac.digest(signature, part.encode(), "sha256")
    fields = f"Credential={KEY_ID}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}


@dataclass(frozen=True)
class Bucket:
    endpoint: str

    def request(self, method: str, key: str = "", body: bytes = b"", query: dict[str, str] | None = None) -> bytes:
        path = quote(f"/{BUCKET}/{key}".rstrip("/"))
        encoded = urlencode(sorted((query or {}).items()), quote_via=quote)
        with closing(HTTPConnection(self.endpoint, timeout=60)) as server:
            headers = signed_headers(self.endpoint, method, path, encoded, body)
            server.request(method, f"{path}?{encoded}", body, headers)
            reply = server.getresponse()
            content = reply.read()
        if reply.status >= 300:
            raise OSError(f"{method} {path} gave {reply.status}: {content!r}")
        return content

    def keys(self, prefix: str) -> list[str]:
        found: list[str] = []
        query = {"list-type": "2", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self.request("GET", query=query))
            found += [key.text for key in page.iterfind("{*}Contents/{*}Key") if key.text]
            if not (token := page.findtext("{*}NextContinuationToken")):
                return found
            query["continuation-token"] = token


def scratch_bucket() -> Bucket:
    if ENDPOINT_VARIABLE not in os.environ:
        raise RuntimeError("No scratch S3 server: run this through `python -m scripts.scratch_s3`")
    return Bucket(os.environ[ENDPOINT_VARIABLE])
