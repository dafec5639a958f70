"""Signs a repository of extensions as DuckDB 2 checks it, through the `openssl` command."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from scripts.package_extension import FILE_NAME, SIGNATURE_BYTES

WELL_KNOWN = ".well-known/duckdb-extension-repo.json"
CHUNK_BYTES = 1 << 20


def openssl(*arguments: str | Path, given: bytes = b"") -> bytes:
    finished = subprocess.run(["openssl", *arguments], input=given, capture_output=True)
    if finished.returncode != 0:
        sys.exit(f"Cannot sign with that key: {finished.stderr.decode().strip()}")
    return finished.stdout


def sign(extension: Path, key: Path) -> None:
    """The signature ends the file. It is of the hash of the hashes of each MiB before it."""
    body = extension.read_bytes()[:-SIGNATURE_BYTES]
    chunks = (body[start : start + CHUNK_BYTES] for start in range(0, len(body), CHUNK_BYTES))
    digest = hashlib.sha256(b"".join(hashlib.sha256(chunk).digest() for chunk in chunks)).digest()
    signature = openssl("pkeyutl", "-sign", "-inkey", key, "-pkeyopt", "digest:sha256", given=digest)
    if len(signature) != SIGNATURE_BYTES:
        sys.exit(f"DuckDB takes only RSA keys of 2048 bits, and {key} is none. Make one with `openssl genrsa 2048`")
    extension.write_bytes(body + signature)


def sign_repository(directory: Path, key: Path, url: str | None) -> None:
    """With the `url` at which it will be served, a user can add it by the name of that host."""
    for extension in directory.glob(f"v*/*/{FILE_NAME}"):
        sign(extension, key)
    public_key = openssl("pkey", "-in", key, "-pubout").decode()
    description = {"version": 1, "signature_keys": [public_key]} | ({"repository_url": url} if url else {})
    (directory / WELL_KNOWN).parent.mkdir(exist_ok=True)
    (directory / WELL_KNOWN).write_text(json.dumps(description, indent=2) + "\n")
