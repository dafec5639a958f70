//! The rules that the catalog's rows keep among themselves. Each is a query for the rows that break it.

use super::relations::folded;
use super::{Connection, Row, schemas};
use crate::engine::Database;
use crate::spec::FormatVersion;
use crate::{Error, Result};

/// Rows that break a rule. They may hold anything, so each value is the text of its cell, or `NULL`.
///
/// A `catalog_table` is named without its `ducklake_`. A `table` is the name of one of the lake's.
#[derive(Debug)]
pub enum Breach {
    /// A row ends before it begins, or refers to a snapshot after the newest.
    ImpossibleLifetime {
        catalog_table: &'static str,
        id_column: &'static str,
        id: String,
        begin: String,
        end: String,
    },
    /// The newest snapshot would give out an id that is in use.
    IdTaken {
        counter: &'static str,
        id_column: &'static str,
        snapshot: String,
        next_id: String,
        highest_id: String,
    },
    /// A row belongs to one in the catalog table `owner` that is not there.
    MissingOwner {
        catalog_table: &'static str,
        owner: &'static str,
        owner_id: String,
    },
    SnapshotWithoutLog {
        snapshot: String,
    },
    /// A counter or the schema version is missing, or has gone back.
    CounterFell {
        snapshot: String,
    },
    SeveralCurrentRows {
        table: String,
        count: String,
    },
    SharedName {
        name: String,
        count: String,
    },
    ViewWithoutSchema {
        view: String,
    },
    /// No chain of current parents leads from a schema to the top level.
    SchemaWithoutParent {
        schema: String,
    },
    SharedSchemaName {
        name: String,
        count: String,
    },
    /// A table with files has not exactly one row of totals.
    WrongNumberOfTotals {
        table: String,
        count: String,
    },
    RowIdTaken {
        table: String,
        next_row_id: String,
        taken_below: String,
    },
    SharedRowIds {
        path: String,
        table: String,
        row_id_start: String,
    },
    NegativeRecordCount {
        path: String,
        table: String,
        record_count: String,
    },
    SeveralDeleteFiles {
        path: String,
        table: String,
        count: String,
    },
    /// A delete file deletes more rows than its data file has, or belongs to another table.
    DeleteFileMisfit {
        path: String,
        delete_count: String,
        table_id: String,
        record_count: String,
        data_file_table_id: String,
    },
    WrongNumberOfPartitionValues {
        path: String,
        table: String,
        values: String,
        keys: String,
    },
}

type BreachReader = Box<dyn Fn(&mut Row<'_>) -> Breach>;

/// A rule. It is one statement, which sees one state of the catalog, so writers cannot make it seem broken.
pub struct Invariant {
    sql: String,
    read: BreachReader,
}

impl Invariant {
    fn new(sql: String, read: impl Fn(&mut Row<'_>) -> Breach + 'static) -> Self {
        Self {
            sql,
            read: Box::new(read),
        }
    }

    /// It fails with `MissingTable` if the catalog lacks a table that the rule concerns.
    pub fn breaches(&self, connection: &mut Connection<'_>) -> Result<Vec<Breach>> {
        connection.rows(self.sql.clone(), Vec::new(), |row| Ok((self.read)(row)))
    }
}

fn text(row: &mut Row<'_>) -> String {
    row.get().unwrap_or_else(|_| "NULL".to_owned())
}

/// Every rule, spelt for one database.
pub fn all(database: &dyn Database, version: FormatVersion) -> Vec<Invariant> {
    let p = database.prefix();
    let mut rules = Vec::new();
    for table in VERSIONED {
        rules.push(table.possible_lifetimes(p));
        if let Some(counter) = table.counter {
            rules.push(table.ids_below(p, counter));
        }
    }
    for (catalog_table, owner) in OWNED {
        rules.push(has_owner(p, catalog_table, owner));
    }
    rules.extend(of_snapshots(p));
    rules.extend(of_definitions(database));
    rules.push(distinct_schema_names(database, version));
    if version >= FormatVersion::V1_1 {
        rules.push(Versioned::new("view_column_tag", "view_id", None).possible_lifetimes(p));
        rules.push(has_owner(p, "view_column_tag", "view"));
        rules.push(schemas_have_parents(p));
    }
    rules.extend(of_row_ids(p));
    rules.extend(of_files(p));
    rules
}

/// A catalog table whose rows have a lifetime.
#[derive(Clone, Copy)]
struct Versioned {
    catalog_table: &'static str,
    /// The column that identifies a row to the user.
    id_column: &'static str,
    /// The snapshot's counter that must be above those ids.
    counter: Option<&'static str>,
}

const VERSIONED: [Versioned; 10] = [
    Versioned::new("schema", "schema_id", Some("next_catalog_id")),
    Versioned::new("table", "table_id", Some("next_catalog_id")),
    Versioned::new("view", "view_id", Some("next_catalog_id")),
    Versioned::new("macro", "macro_id", Some("next_catalog_id")),
    Versioned::new("data_file", "data_file_id", Some("next_file_id")),
    Versioned::new("delete_file", "delete_file_id", Some("next_file_id")),
    Versioned::new("column", "table_id", None),
    Versioned::new("tag", "object_id", None),
    Versioned::new("partition_info", "partition_id", None),
    Versioned::new("sort_info", "sort_id", None),
];

fn newest_snapshot(p: &str) -> String {
    format!("(SELECT max(snapshot_id) FROM {p}ducklake_snapshot)")
}

impl Versioned {
    const fn new(catalog_table: &'static str, id_column: &'static str, counter: Option<&'static str>) -> Self {
        Self {
            catalog_table,
            id_column,
            counter,
        }
    }

    fn possible_lifetimes(self, p: &str) -> Invariant {
        let catalog_table = self.catalog_table;
        let id_column = self.id_column;
        let newest = newest_snapshot(p);
        let sql = format!(
            "SELECT {id_column}, begin_snapshot, end_snapshot FROM {p}ducklake_{catalog_table}
             WHERE begin_snapshot IS NULL OR begin_snapshot > end_snapshot
                OR begin_snapshot > {newest} OR end_snapshot > {newest}"
        );
        Invariant::new(sql, move |row| Breach::ImpossibleLifetime {
            catalog_table,
            id_column,
            id: text(row),
            begin: text(row),
            end: text(row),
        })
    }

    fn ids_below(self, p: &str, counter: &'static str) -> Invariant {
        let catalog_table = self.catalog_table;
        let id_column = self.id_column;
        let newest = newest_snapshot(p);
        let sql = format!(
            "SELECT snapshot_id, {counter}, highest
             FROM {p}ducklake_snapshot, (SELECT max({id_column}) AS highest FROM {p}ducklake_{catalog_table}) AS ids
             WHERE snapshot_id = {newest} AND {counter} <= highest"
        );
        Invariant::new(sql, move |row| Breach::IdTaken {
            counter,
            id_column,
            snapshot: text(row),
            next_id: text(row),
            highest_id: text(row),
        })
    }
}

/// Each catalog table with the one that its rows belong to.
const OWNED: [(&str, &str); 9] = [
    ("snapshot_changes", "snapshot"),
    ("column", "table"),
    ("data_file", "table"),
    ("inlined_data_tables", "table"),
    ("delete_file", "data_file"),
    ("file_column_stats", "data_file"),
    ("file_partition_value", "data_file"),
    ("table_stats", "table"),
    ("macro_impl", "macro"),
];

fn has_owner(p: &str, catalog_table: &'static str, owner: &'static str) -> Invariant {
    let sql =
        format!("SELECT {owner}_id FROM {p}ducklake_{catalog_table} EXCEPT SELECT {owner}_id FROM {p}ducklake_{owner}");
    Invariant::new(sql, move |row| Breach::MissingOwner {
        catalog_table,
        owner,
        owner_id: text(row),
    })
}

fn of_snapshots(p: &str) -> [Invariant; 2] {
    let without_log = format!(
        "SELECT snapshot_id FROM {p}ducklake_snapshot EXCEPT SELECT snapshot_id FROM {p}ducklake_snapshot_changes"
    );
    let fallen = format!(
        "SELECT snapshot_id FROM (
             SELECT snapshot_id, schema_version - lag(schema_version, 1, schema_version) OVER w AS a,
                    next_catalog_id - lag(next_catalog_id, 1, next_catalog_id) OVER w AS b,
                    next_file_id - lag(next_file_id, 1, next_file_id) OVER w AS c
             FROM {p}ducklake_snapshot WINDOW w AS (ORDER BY snapshot_id)) AS steps
         WHERE (a >= 0 AND b >= 0 AND c >= 0) IS NOT TRUE"
    );
    [
        Invariant::new(without_log, |row| Breach::SnapshotWithoutLog { snapshot: text(row) }),
        Invariant::new(fallen, |row| Breach::CounterFell { snapshot: text(row) }),
    ]
}

fn of_definitions(database: &dyn Database) -> [Invariant; 3] {
    let p = database.prefix();
    let folded_name = folded(database.dialect(), "name");
    let several_rows = format!(
        "SELECT min(table_name), count(*) FROM {p}ducklake_table WHERE end_snapshot IS NULL
         GROUP BY table_id HAVING count(*) > 1"
    );
    let shared_name = format!(
        "SELECT min(name), count(*) FROM (
             SELECT schema_id, table_name AS name FROM {p}ducklake_table WHERE end_snapshot IS NULL
             UNION ALL SELECT schema_id, view_name FROM {p}ducklake_view WHERE end_snapshot IS NULL) AS relations
         GROUP BY schema_id, {folded_name} HAVING count(*) > 1"
    );
    let without_schema = format!(
        "SELECT view_name FROM {p}ducklake_view WHERE end_snapshot IS NULL
         AND schema_id NOT IN (SELECT schema_id FROM {p}ducklake_schema WHERE end_snapshot IS NULL)"
    );
    [
        Invariant::new(several_rows, |row| Breach::SeveralCurrentRows {
            table: text(row),
            count: text(row),
        }),
        Invariant::new(shared_name, |row| Breach::SharedName {
            name: text(row),
            count: text(row),
        }),
        Invariant::new(without_schema, |row| Breach::ViewWithoutSchema { view: text(row) }),
    ]
}

fn distinct_schema_names(database: &dyn Database, version: FormatVersion) -> Invariant {
    let p = database.prefix();
    let parent = schemas::parent_column(version);
    let folded_name = folded(database.dialect(), "schema_name");
    let sql = format!(
        "SELECT min(schema_name), count(*) FROM {p}ducklake_schema WHERE end_snapshot IS NULL
         GROUP BY {parent}, {folded_name} HAVING count(*) > 1"
    );
    Invariant::new(sql, |row| Breach::SharedSchemaName {
        name: text(row),
        count: text(row),
    })
}

fn schemas_have_parents(p: &str) -> Invariant {
    let sql = format!(
        "WITH RECURSIVE rooted(id) AS (
             SELECT schema_id FROM {p}ducklake_schema WHERE end_snapshot IS NULL AND parent_schema_id IS NULL
             UNION SELECT schema_id FROM {p}ducklake_schema JOIN rooted ON parent_schema_id = id
                   WHERE end_snapshot IS NULL)
         SELECT schema_name FROM {p}ducklake_schema
         WHERE end_snapshot IS NULL AND schema_id NOT IN (SELECT id FROM rooted)"
    );
    Invariant::new(sql, |row| Breach::SchemaWithoutParent { schema: text(row) })
}

/// Each live data file `f` with its table `t`.
fn live_files(p: &str) -> String {
    format!(
        "{p}ducklake_data_file f JOIN {p}ducklake_table t
         ON t.table_id = f.table_id AND t.end_snapshot IS NULL AND f.end_snapshot IS NULL"
    )
}

/// A file with a `partial_max` can hold one row id many times, so these pass over it.
fn of_row_ids(p: &str) -> [Invariant; 3] {
    let live_files = live_files(p);
    let wrong_totals = format!(
        "SELECT table_name, count(s.table_id) FROM (SELECT DISTINCT t.table_id, table_name FROM {live_files}) AS live
         LEFT JOIN {p}ducklake_table_stats s ON s.table_id = live.table_id
         GROUP BY live.table_id, table_name HAVING count(s.table_id) <> 1"
    );
    let taken = format!(
        "SELECT table_name, next_row_id, max(row_id_start + f.record_count) FROM {live_files}
         JOIN {p}ducklake_table_stats s ON s.table_id = t.table_id WHERE partial_max IS NULL
         GROUP BY t.table_id, table_name, next_row_id
         HAVING coalesce(next_row_id, -1) < max(row_id_start + f.record_count)"
    );
    let shared = format!(
        "SELECT path, table_name, row_id_start FROM (
             SELECT f.path, table_name, row_id_start, lag(row_id_start + record_count) OVER w AS taken
             FROM {live_files} WHERE partial_max IS NULL AND row_id_start IS NOT NULL AND record_count > 0
             WINDOW w AS (PARTITION BY f.table_id ORDER BY row_id_start, data_file_id)) AS ranges
         WHERE row_id_start < taken"
    );
    [
        Invariant::new(wrong_totals, |row| Breach::WrongNumberOfTotals {
            table: text(row),
            count: text(row),
        }),
        Invariant::new(taken, |row| Breach::RowIdTaken {
            table: text(row),
            next_row_id: text(row),
            taken_below: text(row),
        }),
        Invariant::new(shared, |row| Breach::SharedRowIds {
            path: text(row),
            table: text(row),
            row_id_start: text(row),
        }),
    ]
}

fn of_files(p: &str) -> [Invariant; 4] {
    let live_files = live_files(p);
    let negative = format!("SELECT f.path, table_name, record_count FROM {live_files} WHERE record_count < 0");
    let several_deletes = format!(
        "SELECT f.path, table_name, count(*) FROM {live_files}
         JOIN {p}ducklake_delete_file d ON d.data_file_id = f.data_file_id AND d.end_snapshot IS NULL
         GROUP BY f.data_file_id, f.path, table_name HAVING count(*) > 1"
    );
    let misfit = format!(
        "SELECT d.path, delete_count, d.table_id, record_count, f.table_id
         FROM {p}ducklake_delete_file d JOIN {p}ducklake_data_file f ON d.data_file_id = f.data_file_id
         WHERE delete_count > record_count OR delete_count < 0 OR d.table_id <> f.table_id"
    );
    let wrong_values = format!(
        "SELECT f.path, table_name, coalesce(v.n, 0), coalesce(k.n, 0) FROM {live_files}
         LEFT JOIN (SELECT data_file_id, count(*) AS n FROM {p}ducklake_file_partition_value GROUP BY data_file_id) v
                ON v.data_file_id = f.data_file_id
         LEFT JOIN (SELECT partition_id, count(*) AS n FROM {p}ducklake_partition_column GROUP BY partition_id) k
                ON k.partition_id = f.partition_id
         WHERE f.partition_id IS NOT NULL AND coalesce(v.n, 0) <> coalesce(k.n, 0)"
    );
    [
        Invariant::new(negative, |row| Breach::NegativeRecordCount {
            path: text(row),
            table: text(row),
            record_count: text(row),
        }),
        Invariant::new(several_deletes, |row| Breach::SeveralDeleteFiles {
            path: text(row),
            table: text(row),
            count: text(row),
        }),
        Invariant::new(misfit, |row| Breach::DeleteFileMisfit {
            path: text(row),
            delete_count: text(row),
            table_id: text(row),
            record_count: text(row),
            data_file_table_id: text(row),
        }),
        Invariant::new(wrong_values, |row| Breach::WrongNumberOfPartitionValues {
            path: text(row),
            table: text(row),
            values: text(row),
            keys: text(row),
        }),
    ]
}

/// A snapshot whose time or log cannot be read.
pub struct UnreadableSnapshot {
    /// The text of its cell, or `NULL`.
    pub id: String,
    pub error: Error,
}

/// Reads every snapshot, and returns those for which that fails.
pub fn unreadable_snapshots(connection: &mut Connection<'_>) -> Result<Vec<UnreadableSnapshot>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT snapshot_id, snapshot_time, changes_made
         FROM {p}ducklake_snapshot LEFT JOIN {p}ducklake_snapshot_changes USING (snapshot_id)"
    );
    let found = connection.rows(sql, Vec::new(), |row| {
        let id = text(row);
        let time = row.time();
        let log = row.get::<Option<String>>();
        Ok(time.and(log).err().map(|error| UnreadableSnapshot { id, error }))
    })?;
    Ok(found.into_iter().flatten().collect())
}
