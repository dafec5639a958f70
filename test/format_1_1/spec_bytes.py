"""Deletion vectors, Puffin files and Parquet variants, encoded from their specifications."""

import json
import struct
import zlib

PUFFIN_MAGIC = b"PFA1"
VECTOR_MAGIC = bytes.fromhex("D1D33964")
ROARING_WITHOUT_RUNS = 12346


def deletion_vector(positions):
    """For at most 4,096 positions below 65,536, which make one array container."""
    header = struct.pack("<IIHH", ROARING_WITHOUT_RUNS, 1, 0, len(positions) - 1)
    offset = struct.pack("<I", len(header) + 4)
    bitmap = header + offset + struct.pack(f"<{len(positions)}H", *sorted(positions))
    body = VECTOR_MAGIC + struct.pack("<Qi", 1, 0) + bitmap
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def puffin(data_file, deleted_by_snapshot):
    """Takes all positions that are deleted as of each snapshot. Returns the file and the size of its footer."""
    contents = PUFFIN_MAGIC
    blobs = []
    for snapshot, positions in deleted_by_snapshot.items():
        vector = deletion_vector(positions)
        properties = {
            "referenced-data-file": str(data_file),
            "cardinality": str(len(positions)),
            "ducklake-snapshot-id": str(snapshot),
        }
        place = {"offset": len(contents), "length": len(vector)}
        unused = {"fields": [], "snapshot-id": -1, "sequence-number": -1}
        blobs.append({"type": "deletion-vector-v1", **unused, **place, "properties": properties})
        contents += vector
    payload = json.dumps({"blobs": blobs, "properties": {"created-by": "a test"}}).encode()
    footer = PUFFIN_MAGIC + payload + struct.pack("<II", len(payload), 0) + PUFFIN_MAGIC
    return contents + footer, len(footer)


def variant(value):
    """The metadata and then the value, of an integer, a short text, or a small object of those."""
    keys = sorted(value) if isinstance(value, dict) else []
    version_1, sorted_keys = 0x01, 0x10
    names = [key.encode() for key in keys]
    return bytes([version_1 | sorted_keys, len(keys)]) + _with_offsets(names) + _variant_value(value)


def _variant_value(value):
    short_string, an_object, int32 = 1, 2, 5 << 2
    if isinstance(value, int):
        return struct.pack("<Bi", int32, value)
    if isinstance(value, str):
        return bytes([len(value.encode()) << 2 | short_string]) + value.encode()
    members = [_variant_value(value[key]) for key in sorted(value)]
    return bytes([an_object, len(members), *range(len(members))]) + _with_offsets(members)


def _with_offsets(parts):
    ends = [sum(map(len, parts[:count])) for count in range(len(parts) + 1)]
    return bytes(ends) + b"".join(parts)
