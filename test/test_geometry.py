"""Coordinate systems, GeoParquet files and filters by bounding box."""

import json

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

DEGREES = "GEOMETRY('OGC:CRS84')"
GRID = json.dumps({"type": "EngineeringCRS", "name": "Site (north)", "id": {"authority": "ACME", "code": 7}})
ON_GRID = f"GEOMETRY('{GRID}')"


def types_of(sql, source):
    return [row[1] for row in sql(f"DESCRIBE FROM {source}")]


def test_a_column_keeps_its_coordinate_system(sql, lake, official):
    columns = f"spot {DEGREES}, trace STRUCT(points {ON_GRID}[]), plain GEOMETRY"
    sql(f"{lake.attach()}; CREATE TABLE lake.t ({columns}); CREATE TABLE memory.t ({columns})")
    declared = types_of(sql, "memory.t")
    insert = "INSERT INTO lake.t VALUES ('POINT(1 2)', {'points': ['POINT(3 4)']}, 'POINT(5 6)')"
    sql(f"{insert}; {insert}; CALL lake.merge_adjacent_files()")
    [(merged,)] = sql("SELECT data_file FROM lake.list_files('t')")
    assert types_of(sql, f"'{merged}'")[0] == DEGREES
    assert sql("SELECT cardinality(tags) FROM duckdb_tables() WHERE database_name = 'lake'") == [(0,)]
    sql("DETACH lake")

    official(f"{lake.attach()}; {insert}; ALTER TABLE lake.t RENAME spot TO place")
    assert official("SELECT place::VARCHAR, count(*) FROM lake.t GROUP BY ALL") == [("POINT (1 2)", 3)]
    official("DETACH lake")

    sql(lake.attach())
    assert types_of(sql, "lake.t") == declared
    read = "SELECT st_crs(place), place::VARCHAR, trace.points[1]::VARCHAR, count(*) FROM lake.t GROUP BY ALL"
    assert sql(read) == [("OGC:CRS84", "POINT (1 2)", "POINT (3 4)", 3)]
    with pytest.raises(duckdb.BinderException, match="different CRS"):
        sql(f"INSERT INTO lake.t (place) SELECT 'POINT(0 0)'::{ON_GRID}")


def test_a_coordinate_system_is_versioned_and_restored(sql, lake):
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT 1 AS id, 'POINT(1 2)'::GEOMETRY AS spot")
    sql(f"ALTER TABLE lake.t ALTER spot TYPE {DEGREES}")
    with pytest.raises(duckdb.CatalogException, match="coordinate system"):
        sql(f"ALTER TABLE lake.t ALTER spot TYPE {ON_GRID}")
    assert types_of(sql, "lake.t AT (VERSION => 1)")[1] == "GEOMETRY"
    for loss in ["ALTER TABLE lake.t ALTER spot TYPE GEOMETRY", "ALTER TABLE lake.t DROP spot", "DROP TABLE lake.t"]:
        sql(f"{loss}; CALL lake.restore_table('t', snapshot_version => 2)")
        assert sql("SELECT st_crs(spot), spot::VARCHAR FROM lake.t") == [("OGC:CRS84", "POINT (1 2)")]


@pytest.mark.parametrize("version", ["V1", "BOTH"])
def test_a_geoparquet_file_is_added_to_a_column_of_its_coordinate_system(sql, lake, tmp_path, version):
    sql(lake.attach())
    for name, column in [("degrees", DEGREES), ("grid", ON_GRID)]:
        spots = f"SELECT 'POINT(3 4)'::{column} AS spot FROM range(20)"
        sql(f"COPY ({spots}) TO '{tmp_path}/{name}.parquet' (GEOPARQUET_VERSION '{version}')")
        sql(f"CREATE TABLE lake.{name} (spot {column}); INSERT INTO lake.{name} VALUES ('POINT(90 90)')")
        sql(f"CALL lake.add_data_files('{name}', '{tmp_path}/{name}.parquet')")
        near = f"SELECT count(*) FROM lake.{name} WHERE spot && 'LINESTRING(2 3, 4 5)'::GEOMETRY"
        for converts in ["false", "true"]:
            sql(f"SET enable_geoparquet_conversion = {converts}")
            assert sql(near) == [(20,)]
    with pytest.raises(duckdb.InvalidInputException, match="'OGC:CRS84' but found 'ACME:7'"):
        sql(f"CALL lake.add_data_files('degrees', '{tmp_path}/grid.parquet')")


def test_geoparquet_serves_a_blob_but_no_geometry_that_would_lose_its_coordinate_system(sql, lake, tmp_path):
    sql(f"{lake.attach()}; COPY (SELECT 'POINT(3 4)'::GEOMETRY AS spot) TO '{tmp_path}/spots.parquet'")
    sql("CREATE TABLE lake.bytes (spot BLOB); CREATE TABLE lake.plain (spot GEOMETRY)")
    sql(f"CALL lake.add_data_files('bytes', '{tmp_path}/spots.parquet')")
    assert sql("SELECT st_geomfromwkb(spot)::VARCHAR FROM lake.bytes") == [("POINT (3 4)",)]
    with pytest.raises(duckdb.InvalidInputException, match="which a plain GEOMETRY would lose"):
        sql(f"CALL lake.add_data_files('plain', '{tmp_path}/spots.parquet')")


@pytest.mark.parametrize("column", ["GEOMETRY", DEGREES])
@pytest.mark.parametrize("nowhere", ["NULL", "'POINT EMPTY'"])
def test_a_box_around_everything_misses_what_is_nowhere(sql, lake, column, nowhere):
    spot = f"if(range < 5, {nowhere}, format('POINT({{}} 1)', range))::{column}"
    sql(f"{lake.attach()}; CREATE TABLE lake.t AS SELECT {spot} AS spot FROM range(30)")
    covered = "spot && 'LINESTRING(-1 -1, 99 99)'::GEOMETRY"
    assert sql(f"SELECT count(*) FROM lake.t WHERE {covered}") == [(25,)]
    assert sql(f"DELETE FROM lake.t WHERE {covered}") == [(25,)]
    assert sql("SELECT count(*) FROM lake.t") == [(5,)]
