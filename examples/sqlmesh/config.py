import os

from sqlmesh.core.config import Config, DuckDBConnectionConfig, GatewayConfig, ModelDefaultsConfig

import ducklake_rs

ducklake_rs.load_on_connect()

lake = {"type": "ducklake", "path": os.environ.get("LAKE_CATALOG", "sqlite:catalog.sqlite"), "data_path": "lake_data/"}

config = Config(
    gateways=GatewayConfig(
        connection=DuckDBConnectionConfig(catalogs={"lake": lake}),
        state_connection=DuckDBConnectionConfig(database="state.duckdb"),
    ),
    model_defaults=ModelDefaultsConfig(dialect="duckdb", start="2024-01-01"),
    disable_anonymized_analytics=True,
)
