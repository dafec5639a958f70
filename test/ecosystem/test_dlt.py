def test_append_merge_replace_and_new_columns(lake, catalog_url, user, copy_example, look):
    copy_example("dlt")
    output = user.run("python", "load_orders.py", LAKE_CATALOG_URL=catalog_url)
    assert "[(1, 'placed', None), (2, 'shipped', 'rail'), (3, 'placed', None)]" in output

    options = ["METADATA_SCHEMA 'lake'"] if lake.kind == "postgres" else []
    assert look("SELECT order_id, carrier FROM shop.order_events ORDER BY ALL", *options) == [
        (1, None),
        (2, "rail"),
        (2, None),
        (3, None),
    ]
    assert look("SELECT order_id FROM shop.last_batch ORDER BY ALL", *options) == [(2,), (3,)]
    assert look("SELECT sku FROM shop.orders__items ORDER BY ALL", *options) == [("ink",), ("pen",)]
    assert not list(user.home.glob(".duckdb/extensions/**/*.duckdb_extension"))
