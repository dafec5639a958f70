import pytest

from scripts.demo import WALKTHROUGH, prepare, run_cli
from scripts.hosts import OUR_EXTENSION


@pytest.mark.ours_only
def test_walkthrough_runs_in_the_official_cli(lake):
    prepare(lake.directory)
    script = WALKTHROUGH.read_text().replace("sqlite:catalog.sqlite", lake.target)
    output = run_cli(lake.directory, script, "-csv")
    assert "file_count 1" in " ".join(output.split())
    assert output.split()[-6:] == ["shipped", "1", "rows_now", "842120", "rows_before", "842119"]

    elsewhere = lake.directory / "raw"
    session = f"""
        LOAD '{OUR_EXTENSION}'; ATTACH 'ducklake:{lake.target}' AS lake;
        INSERT INTO lake.orders (order_id) FROM range(-100, 0); SELECT count(order_id) FROM lake.orders"""
    assert run_cli(elsewhere, session, "-csv").split()[-1] == "842220"
    assert [path.name for path in elsewhere.iterdir()] == ["orders.parquet"]
