"""ducklake-sdk creates a lake and fills it from Polars, DuckDB changes it, and the SDK reads the result."""

import os
from pathlib import Path

import ducklake
import polars

import ducklake_rs

# The two name a catalog differently.
URL = os.environ.get("LAKE_CATALOG_URL", "sqlite:///catalog.sqlite")
CATALOG = os.environ.get("LAKE_CATALOG", "sqlite:catalog.sqlite")

sdk = ducklake.create(URL, data_path=f"{Path('lake_data').resolve()}/")
events = sdk.create_table("events", {"id": ducklake.Int64(), "kind": ducklake.Varchar()}, partition_by="kind")
events.write_polars(polars.DataFrame({"id": range(100), "kind": ["click", "view"] * 50}))

with ducklake_rs.connect(f"ducklake:{CATALOG}") as connection:
    connection.execute("DELETE FROM events WHERE id >= 60")
    connection.execute("INSERT INTO events VALUES (100, 'purchase')")

print(sdk.table("events").read_polars().group_by("kind").len().sort("kind").rows())
