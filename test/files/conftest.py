import os
import time

import pytest


@pytest.fixture
def reattach(lake, sql):
    """Attaches the lake afresh, with no DATA_PATH unless one is among the options."""

    def reattach(*options, target=None):
        listed = f"({', '.join(options)})" if options else ""
        sql("USE memory; DETACH DATABASE IF EXISTS lake")
        sql(f"ATTACH 'ducklake:{target or lake.target}' AS lake {listed}; USE lake")

    return reattach


@pytest.fixture
def let_days_pass(lake, sql, reattach):
    """Makes every file, and every entry of the schedule, a week old."""

    def let_days_pass():
        sql("USE memory; DETACH lake")
        week_ago = time.time() - 7 * 86400
        for path in lake.directory.rglob("*.parquet"):
            os.utime(path, (week_ago, week_ago))
        lake.catalog_sql("UPDATE ducklake_files_scheduled_for_deletion SET schedule_start = '2020-01-01 00:00:00+00'")
        reattach()

    return let_days_pass
