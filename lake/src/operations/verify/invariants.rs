//! The rules that the catalog's rows keep among themselves. Each is a query for the rows that break it.

use super::{Problem, REPAIR_CATALOG, unless_damaged};
use crate::Result;
use crate::catalog::relations::folded;
use crate::catalog::rows::format_tables;
use crate::catalog::{Connection, Row};
use crate::state::Access;

const RAISE_COUNTER: &str = "Raise the counter in the catalog before the next commit";
const REMOVE_ROW: &str = "Delete the row from the catalog, or restore what it belongs to from a backup";

/// `{}` in the object and the problem stand for the query's columns, in order.
struct Rule {
    object: String,
    problem: String,
    remedy: &'static str,
    /// `@` stands in front of the name of each of the format's tables.
    sql: String,
}

fn rule(object: &str, problem: &str, remedy: &'static str, sql: &str) -> Rule {
    Rule {
        object: object.to_owned(),
        problem: problem.to_owned(),
        remedy,
        sql: sql.to_owned(),
    }
}

const NEWEST: &str = "(SELECT max(snapshot_id) FROM @snapshot)";

/// The tables whose rows have a lifetime, each with the column that identifies them and the counter that it comes from.
const VERSIONED: [(&str, &str, Option<&str>); 10] = [
    ("schema", "schema_id", Some("next_catalog_id")),
    ("table", "table_id", Some("next_catalog_id")),
    ("view", "view_id", Some("next_catalog_id")),
    ("macro", "macro_id", Some("next_catalog_id")),
    ("data_file", "data_file_id", Some("next_file_id")),
    ("delete_file", "delete_file_id", Some("next_file_id")),
    ("column", "table_id", None),
    ("tag", "object_id", None),
    ("partition_info", "partition_id", None),
    ("sort_info", "sort_id", None),
];

/// Each table with the one that its rows belong to.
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

fn general_rules() -> Vec<Rule> {
    let mut rules = Vec::new();
    for (table, id, counter) in VERSIONED {
        let object = format!("row of ducklake_{table} with {id} {{}}");
        rules.push(rule(
            &object,
            "it lasts from snapshot {} to {}, which cannot be",
            REPAIR_CATALOG,
            &format!(
                "SELECT {id}, begin_snapshot, end_snapshot FROM @{table} WHERE begin_snapshot IS NULL
             OR begin_snapshot > end_snapshot OR begin_snapshot > {NEWEST} OR end_snapshot > {NEWEST}"
            ),
        ));
        rules.extend(counter.map(|counter| {
            rule("snapshot {}", &format!("its {counter} is {{}}, and {id} {{}} is taken"), RAISE_COUNTER, &format!(
                "SELECT snapshot_id, {counter}, highest FROM @snapshot, (SELECT max({id}) AS highest FROM @{table}) AS ids
                 WHERE snapshot_id = {NEWEST} AND {counter} <= highest"
            ))
        }));
    }
    for (table, owner) in OWNED {
        rules.push(rule(
            &format!("row of ducklake_{table} with {owner}_id {{}}"),
            &format!("ducklake_{owner} has no row that it belongs to"),
            REMOVE_ROW,
            &format!("SELECT {owner}_id FROM @{table} EXCEPT SELECT {owner}_id FROM @{owner}"),
        ));
    }
    rules
}

const LIVE_FILES: &str =
    "@data_file f JOIN @table t ON t.table_id = f.table_id AND t.end_snapshot IS NULL AND f.end_snapshot IS NULL";

/// A file with a `partial_max` can hold one row id many times, so the rules on row ids pass over it.
const PARTICULAR_RULES: &[[&str; 4]] = &[
    [
        "snapshot {}",
        "it has no row in ducklake_snapshot_changes",
        REPAIR_CATALOG,
        "SELECT snapshot_id FROM @snapshot EXCEPT SELECT snapshot_id FROM @snapshot_changes",
    ],
    [
        "snapshot {}",
        "its schema_version or one of its counters is missing, or below that of the snapshot before",
        RAISE_COUNTER,
        "SELECT snapshot_id FROM (
             SELECT snapshot_id, schema_version - lag(schema_version, 1, schema_version) OVER w AS a,
                    next_catalog_id - lag(next_catalog_id, 1, next_catalog_id) OVER w AS b,
                    next_file_id - lag(next_file_id, 1, next_file_id) OVER w AS c
             FROM @snapshot WINDOW w AS (ORDER BY snapshot_id)) AS steps
         WHERE (a >= 0 AND b >= 0 AND c >= 0) IS NOT TRUE",
    ],
    [
        "table {}",
        "it has {} current rows in ducklake_table",
        REPAIR_CATALOG,
        "SELECT min(table_name), count(*) FROM @table WHERE end_snapshot IS NULL
         GROUP BY table_id HAVING count(*) > 1",
    ],
    [
        "table or view {}",
        "{} of them in one schema have this name",
        "Correct one's name in the catalog",
        "SELECT min(name), count(*) FROM (
             SELECT schema_id, table_name AS name FROM @table WHERE end_snapshot IS NULL
             UNION ALL SELECT schema_id, view_name FROM @view WHERE end_snapshot IS NULL) AS relations
         GROUP BY schema_id, <folded name> HAVING count(*) > 1",
    ],
    [
        "view {}",
        "its schema is gone",
        REMOVE_ROW,
        "SELECT view_name FROM @view WHERE end_snapshot IS NULL
         AND schema_id NOT IN (SELECT schema_id FROM @schema WHERE end_snapshot IS NULL)",
    ],
    [
        "table {}",
        "it has rows, and {} rows in ducklake_table_stats",
        REPAIR_CATALOG,
        "SELECT table_name, count(s.table_id) FROM (SELECT DISTINCT t.table_id, table_name FROM <live files>) AS live
         LEFT JOIN @table_stats s ON s.table_id = live.table_id
         GROUP BY live.table_id, table_name HAVING count(s.table_id) <> 1",
    ],
    [
        "table {}",
        "its next_row_id is {}, and the ids below {} are taken",
        RAISE_COUNTER,
        "SELECT table_name, next_row_id, max(row_id_start + f.record_count) FROM <live files>
         JOIN @table_stats s ON s.table_id = t.table_id WHERE partial_max IS NULL
         GROUP BY t.table_id, table_name, next_row_id
         HAVING coalesce(next_row_id, -1) < max(row_id_start + f.record_count)",
    ],
    [
        "data file {} of table {}",
        "its row ids from {} on are also those of another file",
        REPAIR_CATALOG,
        "SELECT path, table_name, row_id_start FROM (
             SELECT f.path, table_name, row_id_start, lag(row_id_start + record_count) OVER w AS taken
             FROM <live files> WHERE partial_max IS NULL AND row_id_start IS NOT NULL AND record_count > 0
             WINDOW w AS (PARTITION BY f.table_id ORDER BY row_id_start, data_file_id)) AS ranges
         WHERE row_id_start < taken",
    ],
    [
        "data file {} of table {}",
        "its record_count is {}",
        REPAIR_CATALOG,
        "SELECT f.path, table_name, record_count FROM <live files> WHERE record_count < 0",
    ],
    [
        "data file {} of table {}",
        "it has {} current delete files",
        "Rewrite the table's files with optimize, which applies their deletions",
        "SELECT f.path, table_name, count(*) FROM <live files>
         JOIN @delete_file d ON d.data_file_id = f.data_file_id AND d.end_snapshot IS NULL
         GROUP BY f.data_file_id, f.path, table_name HAVING count(*) > 1",
    ],
    [
        "delete file {}",
        "it deletes {} rows of table {}, and its data file has {} rows of table {}",
        REPAIR_CATALOG,
        "SELECT d.path, delete_count, d.table_id, record_count, f.table_id
         FROM @delete_file d JOIN @data_file f ON d.data_file_id = f.data_file_id
         WHERE delete_count > record_count OR delete_count < 0 OR d.table_id <> f.table_id",
    ],
    [
        "data file {} of table {}",
        "it has {} partition values, and its partitioning has {} keys",
        REPAIR_CATALOG,
        "SELECT f.path, table_name, coalesce(v.n, 0), coalesce(k.n, 0) FROM <live files>
         LEFT JOIN (SELECT data_file_id, count(*) AS n FROM @file_partition_value GROUP BY data_file_id) v
                ON v.data_file_id = f.data_file_id
         LEFT JOIN (SELECT partition_id, count(*) AS n FROM @partition_column GROUP BY partition_id) k
                ON k.partition_id = f.partition_id
         WHERE f.partition_id IS NOT NULL AND coalesce(v.n, 0) <> coalesce(k.n, 0)",
    ],
];

fn fill(template: &str, row: &mut Row<'_>) -> String {
    let mut parts = template.split("{}");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        text + &row.get::<String>().unwrap_or_else(|_| "NULL".to_owned()) + part
    })
}

fn check_snapshots(connection: &mut Connection<'_>) -> Result<Vec<Problem>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT snapshot_id, snapshot_time, changes_made FROM {p}ducklake_snapshot LEFT JOIN {p}ducklake_snapshot_changes USING (snapshot_id)"
    );
    let found = connection.rows(sql, Vec::new(), |row| {
        let object = fill("snapshot {}", row);
        let (time, log) = (row.time(), row.get::<Option<String>>());
        Ok(time.and(log).err().map(|error| Problem {
            object,
            problem: error.message,
            remedy: REPAIR_CATALOG,
        }))
    })?;
    Ok(found.into_iter().flatten().collect())
}

pub fn check(access: Access<'_>) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for table in format_tables(access.lake.version) {
        if !access.connect()?.has_table(table.name)? {
            let remedy = "Restore the catalog from a backup";
            problems.push(Problem {
                object: format!("catalog table {}", table.name),
                problem: "it does not exist".to_owned(),
                remedy,
            });
        }
    }
    let name = folded(access.lake.database.dialect(), "name");
    let particular = PARTICULAR_RULES.iter().map(|[object, problem, remedy, sql]| {
        rule(
            object,
            problem,
            remedy,
            &sql.replace("<live files>", LIVE_FILES).replace("<folded name>", &name),
        )
    });
    // One statement sees one state of the catalog, so writers cannot make a rule seem broken.
    for Rule {
        object,
        problem,
        remedy,
        sql,
    } in general_rules().into_iter().chain(particular)
    {
        let mut connection = access.connect()?;
        let sql = sql.replace('@', &format!("{}ducklake_", connection.prefix()));
        match connection.rows(sql, Vec::new(), |row| {
            Ok(Problem {
                object: fill(&object, row),
                problem: fill(&problem, row),
                remedy,
            })
        }) {
            Err(error) if error.kind == crate::ErrorKind::MissingTable => {}
            found => problems.extend(found?),
        }
    }
    let of_snapshots = unless_damaged(
        check_snapshots(&mut access.connect()?),
        || "the snapshots".to_owned(),
        &mut problems,
    )?;
    Ok([problems, of_snapshots.unwrap_or_default()].concat())
}
