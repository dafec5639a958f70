"""Several worker processes, with PostgreSQL and S3."""

import os
import signal
import time

import dask.dataframe
import pandas
import pytest
from distributed import Client, LocalCluster, get_worker

from ducklake_rs.dask import read_table, write_table
from scripts.catalogs import S3, use_s3

pytestmark = pytest.mark.usefixtures("empty_home")

PARTITIONS, ROWS = 6, 500


@pytest.fixture
def client(tmp_path):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(("kind", "storage"), [("postgres", S3)])
def test_a_killed_worker_doubles_nothing_and_a_failed_job_commits_nothing(lake, sql, official, client, tmp_path):
    sql(f"{lake.attach()}; USE lake; CREATE TABLE t (id BIGINT, part BIGINT) PARTITIONED BY (part)")
    name = f"ducklake:{lake.target}"
    setup = f"SET autoinstall_known_extensions = false; {use_s3(lake.s3_endpoint)}"
    killed = tmp_path / "killed"

    def produce(number):
        # The first worker to come here after staging files dies, which loses the only record of them.
        if any(str(key).startswith("stage") for key in get_worker().data):
            try:
                killed.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        ids = pandas.Series(range(number * ROWS, (number + 1) * ROWS))
        return pandas.DataFrame({"id": ids, "part": ids % 2, "half": ids / 2})

    meta = {"id": "int64", "part": "int64", "half": "float64"}
    frame = dask.dataframe.from_map(produce, range(PARTITIONS), meta=dask.dataframe.utils.make_meta(meta))
    assert write_table(frame, name, "t", merge_schema=True, setup=setup) == 2
    assert killed.exists()
    assert len(lake.files()) > PARTITIONS * 2

    def fail_last(partition):
        if partition["id"].max() == PARTITIONS * ROWS - 1:
            raise ArithmeticError
        return partition

    stored = read_table(name, "t", partition_size=1, setup=setup)
    with pytest.raises(ArithmeticError):
        write_table(stored.map_partitions(fail_last, meta=stored), name, "t", mode="overwrite", setup=setup)
    assert stored.npartitions == PARTITIONS * 2
    assert sorted(stored["id"].compute()) == list(range(PARTITIONS * ROWS))

    # The failed job's last tasks must have ended before its files are counted.
    while any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
        time.sleep(0.05)
    sql("CALL delete_orphaned_files(cleanup_all => true)")
    assert len(lake.files()) == PARTITIONS * 2
    assert sql("FROM current_snapshot()") == [(2,)]
    totals = "SELECT count(*), count(DISTINCT id), sum(half * 2 - id) FROM lake.t"
    assert official(f"{lake.attach()}; {totals}") == [(PARTITIONS * ROWS, PARTITIONS * ROWS, 0)]
