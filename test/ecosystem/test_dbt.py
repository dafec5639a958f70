import json

import pytest


@pytest.fixture
def dbt(lake, user, copy_example):
    copy_example("dbt")
    user.run("ducklake-rs", "install")
    return lambda *arguments: user.run("dbt", *arguments, LAKE_CATALOG=lake.target)


def test_a_project_builds_and_follows_its_sources(dbt, user, look):
    dbt("build")
    assert look("FROM revenue_by_city ORDER BY city") == [("Brunswick", 40), ("London", 30)]
    assert look("SELECT value LIKE 'ducklake-rs%' FROM options() WHERE option_name = 'created_by'") == [(True,)]

    customers, orders = user.home / "seeds/customers.csv", user.home / "seeds/orders.csv"
    customers.write_text(customers.read_text().replace("London", "Turin"))
    orders.write_text(orders.read_text().replace("placed", "shipped") + "5,2,2024-02-20,50.00,placed\n")
    model = user.home / "models/current_orders.sql"
    model.write_text(model.read_text().replace("select *", "select *, amount > 35 as is_large"))
    dbt("build")

    assert look("FROM revenue_by_city ORDER BY city") == [("Brunswick", 40), ("Paris", 50), ("Turin", 30)]
    assert look("SELECT count(*) FROM valid_orders") == [(4,)]
    assert look("SELECT list(order_id ORDER BY order_id) FROM order_log") == [([1, 2, 3, 4, 5],)]
    assert look("FROM monthly_revenue ORDER BY month") == [(1, 30), (2, 90)]
    assert look("SELECT order_id, status FROM current_orders WHERE is_large ORDER BY 1") == [
        (4, "shipped"),
        (5, "placed"),
    ]
    assert look("SELECT city, dbt_valid_to IS NULL FROM customer_history WHERE name = 'Ada' ORDER BY city") == [
        ("London", False),
        ("Turin", True),
    ]
    assert look("SELECT comment FROM duckdb_tables() WHERE table_name = 'current_orders'") == [
        ("The latest state of each order.",)
    ]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_four_threads_rebuild_many_models_and_document_them(dbt, user, look):
    for number in range(24):
        kind = ["table", "view", "incremental"][number % 3]
        config = f"{{{{ config(materialized='{kind}', unique_key='i') }}}}"
        (user.home / f"models/wide_{number}.sql").write_text(f"{config} select range as i from range({number * 3})")
    for flags in ([], [], ["--full-refresh"]):
        assert "Concurrency: 4 threads" in dbt("build", *flags)
    counts = " UNION ALL ".join(f"SELECT count(*) FROM wide_{number}" for number in range(24))
    assert sorted(look(counts)) == [(number * 3,) for number in range(24)]

    dbt("docs", "generate")
    nodes = json.loads((user.home / "target/catalog.json").read_text())["nodes"]
    assert list(nodes["model.shop.revenue_by_city"]["columns"]) == ["city", "revenue"]
