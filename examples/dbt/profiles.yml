shop:
  target: dev
  outputs:
    dev:
      type: duckdb
      threads: 4
      config_options:
        allow_unsigned_extensions: true
      attach:
        - path: "ducklake:{{ env_var('LAKE_CATALOG', 'sqlite:catalog.sqlite') }}"
          alias: lake
          options:
            data_path: lake_data/
      database: lake
