"""Loads two batches into a lake with dlt. The second changes an order, and brings a new column and a nested list."""

import os

import dlt
from dlt.destinations.impl.ducklake.configuration import DuckLakeCredentials

import ducklake_rs

ducklake_rs.load_on_connect()

BATCHES = [
    [{"order_id": 1, "status": "placed"}, {"order_id": 2, "status": "placed"}],
    [
        {"order_id": 2, "status": "shipped", "carrier": "rail"},
        {"order_id": 3, "status": "placed", "items": [{"sku": "pen"}, {"sku": "ink"}]},
    ],
]

lake = DuckLakeCredentials(
    "lake", catalog=os.environ.get("LAKE_CATALOG_URL", "sqlite:///catalog.sqlite"), storage="lake_data"
)
destination = dlt.destinations.ducklake(credentials=lake)
# dlt resolves relative paths against the folder of a pipeline's first run, so each copy keeps its own state.
pipeline = dlt.pipeline("orders", pipelines_dir="pipelines", destination=destination, dataset_name="shop")
for batch in BATCHES:
    pipeline.run(
        [
            dlt.resource(batch, name="order_events", write_disposition="append"),
            dlt.resource(batch, name="orders", write_disposition="merge", primary_key="order_id"),
            dlt.resource(batch, name="last_batch", write_disposition="replace"),
        ]
    )
print(pipeline.dataset().orders.select("order_id", "status", "carrier").order_by("order_id").fetchall())
