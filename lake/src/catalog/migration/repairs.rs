//! Puts back what the official extension for format 1.0 left out of a catalog, and readers of 1.1 rely on.

use crate::Result;
use crate::catalog::{Batch, Connection};

/// An inlined table that an insert created has no row in `ducklake_schema_versions`, so those readers would give it the
/// table's first columns. The row needs the snapshot that began the version, which is known only if the one before survives.
pub fn add_missing_schema_versions(connection: &mut Connection<'_>) -> Result<()> {
    let p = connection.prefix();
    let versions = format!("{p}ducklake_schema_versions v WHERE v.table_id = i.table_id");
    let sql = format!(
        "INSERT INTO {p}ducklake_schema_versions
         SELECT began, schema_version, table_id FROM (
             SELECT table_id, schema_version,
                    (SELECT min(snapshot_id) FROM {p}ducklake_snapshot s WHERE s.schema_version >= i.schema_version) AS began
             FROM {p}ducklake_inlined_data_tables i
             WHERE NOT EXISTS (SELECT 1 FROM {versions} AND v.schema_version = i.schema_version)) AS i
         WHERE EXISTS (SELECT 1 FROM {p}ducklake_snapshot WHERE snapshot_id = began - 1)
           AND (SELECT count(*) FROM {versions} AND v.begin_snapshot < began) > 1
           AND NOT EXISTS (SELECT 1 FROM {versions} AND v.begin_snapshot = began)"
    );
    run(connection, sql)
}

/// A nested field lost its defaults when it was renamed, so that older rows read it as NULL.
pub fn restore_defaults_of_fields(connection: &mut Connection<'_>) -> Result<()> {
    let p = connection.prefix();
    let sql = format!(
        "UPDATE {p}ducklake_column AS c
         SET initial_default = kept.initial_default, default_value = kept.default_value,
             default_value_type = kept.default_value_type, default_value_dialect = kept.default_value_dialect
         FROM (SELECT lost.table_id, lost.column_id, lost.begin_snapshot, earlier.initial_default, earlier.default_value,
                      earlier.default_value_type, earlier.default_value_dialect,
                      row_number() OVER (PARTITION BY lost.table_id, lost.column_id, lost.begin_snapshot
                                         ORDER BY earlier.begin_snapshot DESC) AS age
               FROM {p}ducklake_column lost JOIN {p}ducklake_column earlier
                 ON earlier.table_id = lost.table_id AND earlier.column_id = lost.column_id
                AND earlier.begin_snapshot < lost.begin_snapshot AND earlier.initial_default IS NOT NULL
               WHERE lost.parent_column IS NOT NULL AND lost.initial_default IS NULL) AS kept
         WHERE age = 1 AND c.initial_default IS NULL
           AND c.table_id = kept.table_id AND c.column_id = kept.column_id AND c.begin_snapshot = kept.begin_snapshot"
    );
    run(connection, sql)
}

fn run(connection: &mut Connection<'_>, sql: String) -> Result<()> {
    let mut batch = Batch::default();
    batch.execute(sql, Vec::new());
    connection.run(batch)
}
