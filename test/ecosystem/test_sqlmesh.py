def test_plan_apply_change_a_model_and_promote_it(lake, user, copy_example, look):
    def sqlmesh(*arguments):
        return user.run("sqlmesh", *arguments, LAKE_CATALOG=lake.target)

    copy_example("sqlmesh")
    sqlmesh("plan", "--auto-apply", "--no-prompts")
    assert look("FROM shop.revenue ORDER BY ALL") == [(1, 30), (3, 40)]
    assert look("FROM shop.last_order ORDER BY ALL") == [(1, 2), (3, 4)]

    model = user.home / "models/orders.sql"
    model.write_text(
        model.read_text().replace(" AND status <> 'cancelled'", "").replace("amount\n", "amount, status\n")
    )
    sqlmesh("plan", "dev", "--auto-apply", "--no-prompts")
    assert look("FROM shop__dev.revenue ORDER BY ALL") == [(1, 30), (2, 30), (3, 40)]
    assert look("FROM shop.revenue ORDER BY ALL") == [(1, 30), (3, 40)]

    sqlmesh("plan", "--auto-apply", "--no-prompts")
    assert look("SELECT order_id FROM shop.orders WHERE status = 'cancelled'") == [(3,)]

    sqlmesh("plan", "--restate-model", "shop.orders", "--start", "2024-02-01", "--auto-apply", "--no-prompts")
    assert look("SELECT count(*), sum(amount) FROM shop.orders") == [(4, 100)]
    assert look("FROM shop.last_order ORDER BY ALL") == [(1, 2), (2, 3), (3, 4)]
