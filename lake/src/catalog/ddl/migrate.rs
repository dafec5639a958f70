//! Bringing a catalog of the formats 0.1 to 0.4 up to 1.0.
//!
//! Development builds gave one version number to several layouts, so the steps follow from the tables and columns
//! that are there. Every version only appended columns, and one column has been dropped.

use super::survey::{columns_of, texts};
use crate::catalog::rows::{CatalogRow, CatalogTable, OldPartialFileRow, format_tables};
use crate::engine::{Database, Interrupt, Session, Step};
use crate::spec::{FormatVersion, Value, quote};
use crate::{Result, bail, error, values};

const TARGET: FormatVersion = FormatVersion::NEWEST;

const FILE_STATS: &str = "ducklake_file_column_stats";
const OLD_FILE_STATS: &str = "ducklake_file_column_statistics";
const DROPPED_COLUMN: (&str, &str) = ("ducklake_data_file", "partial_file_info");

/// Keeps what format 1.0 drops. Such a file is left without a `partial_max`, as the official extension leaves it.
pub const OLD_PARTIAL_FILES: &str = OldPartialFileRow::TABLE.name;

/// The added columns that are not NULL in old rows, as SQL. SQLite reads `true` and `false` as 1 and 0.
const FILLED_COLUMNS: [(&str, &str, &str); 6] = [
    ("ducklake_schema", "path", "''"),
    ("ducklake_schema", "path_is_relative", "true"),
    ("ducklake_table", "path", "''"),
    ("ducklake_table", "path_is_relative", "true"),
    ("ducklake_name_mapping", "is_partition", "false"),
    ("ducklake_column", "default_value_type", "'literal'"),
];

/// Migrates in one transaction. A catalog that is already at 1.0, perhaps through a racing process, is left alone.
pub fn migrate(db: &dyn Database, interrupt: Interrupt) -> Result<()> {
    let old_stats = columns_of(db, interrupt, OLD_FILE_STATS)?;
    let found = format_tables(TARGET)
        .map(|table| columns_of(db, interrupt, table.name))
        .collect::<Result<Vec<_>>>()?;

    let mut session = db.session(interrupt)?;
    let prefix = db.prefix();
    let read_version = query(format!(
        "SELECT value FROM {prefix}ducklake_metadata WHERE key = 'version'"
    ));
    let version = texts(session.as_mut(), &[Step::BeginWrite, read_version])?
        .pop()
        .unwrap_or_default();
    if version == TARGET.label() {
        return Ok(());
    }
    if FormatVersion::parse(&version).is_none() {
        bail!(
            NotSupported,
            "Cannot migrate from DuckLake version \"{version}\": only 0.1 to 0.4 can become {TARGET}"
        );
    }

    let mut plan = Plan {
        db,
        alterations: Vec::new(),
        updates: Vec::new(),
    };
    for (table, columns) in format_tables(TARGET).zip(found) {
        if table.name == FILE_STATS && columns.is_empty() && !old_stats.is_empty() {
            plan.alterations.push(write(format!(
                "ALTER TABLE {prefix}{OLD_FILE_STATS} RENAME TO {FILE_STATS}"
            )));
            plan.complete(table, &old_stats, session.as_mut())?;
        } else {
            plan.complete(table, &columns, session.as_mut())?;
        }
    }
    plan.give_schema_versions_to_tables();
    if version == "0.1" {
        plan.turn_partition_positions_into_ids();
    }
    let set_version = format!("UPDATE {prefix}ducklake_metadata SET value = $1 WHERE key = 'version'");
    let steps = [
        plan.alterations,
        plan.updates,
        vec![Step::Write(set_version, values![TARGET.label()]), Step::Commit],
    ]
    .concat();
    let outcome = session.run(&steps, &mut |_, _| Ok(()));
    outcome.map_err(|cause| cause.context(format!("Failed to migrate DuckLake from version {version} to {TARGET}")))
}

struct Plan<'a> {
    db: &'a dyn Database,
    /// These come first, because DuckDB cannot alter a table after its transaction has changed rows there.
    alterations: Vec<Step>,
    updates: Vec<Step>,
}

impl Plan<'_> {
    /// Gives a table that has the columns `found` those of 1.0.
    fn complete(&mut self, table: CatalogTable, found: &[String], session: &mut dyn Session) -> Result<()> {
        let (prefix, name) = (self.db.prefix(), table.name);
        if found.is_empty() {
            self.alterations.push(write(table.create_sql(self.db, TARGET)));
            if name == "ducklake_schema_versions" {
                self.updates.push(write(format!(
                    "INSERT INTO {prefix}{name} (begin_snapshot, schema_version) \
                     SELECT min(snapshot_id), schema_version FROM {prefix}ducklake_snapshot GROUP BY schema_version"
                )));
            }
            return Ok(());
        }
        let kept: Vec<_> = found
            .iter()
            .map(String::as_str)
            .filter(|column| (name, *column) != DROPPED_COLUMN)
            .collect();
        if !table
            .columns(TARGET)
            .map(|column| column.name)
            .take(kept.len())
            .eq(kept.iter().copied())
        {
            let columns = found.join(", ");
            bail!(
                Damaged,
                "Cannot migrate table {name}: no DuckLake version has the columns {columns}. Undo edits to it"
            );
        }
        if kept.len() < found.len() {
            self.carry_over_partial_files(session)?;
        }
        for added in table.columns(TARGET).skip(kept.len()) {
            let column = added.name;
            let definition = format!("{} {}", quote(column), added.kind.sql_type(self.db.dialect()));
            self.alterations
                .push(write(format!("ALTER TABLE {prefix}{name} ADD COLUMN {definition}")));
            let filling = FILLED_COLUMNS
                .iter()
                .find(|filled| (filled.0, filled.1) == (name, column));
            self.updates
                .extend(filling.map(|(.., value)| write(format!("UPDATE {prefix}{name} SET {column} = {value}"))));
        }
        Ok(())
    }

    fn carry_over_partial_files(&mut self, session: &mut dyn Session) -> Result<()> {
        let (prefix, (files, info)) = (self.db.prefix(), DROPPED_COLUMN);
        let (mut rows, mut has_row_counts) = (Vec::new(), false);
        let read = query(format!(
            "SELECT data_file_id, {info} FROM {prefix}{files} WHERE {info} <> ''"
        ));
        session.run(&[read], &mut |_, row| {
            if let [Value::Int(id), Value::Text(text)] = row {
                let newest = newest_snapshot(text).ok_or_else(|| {
                    error!(
                        Damaged,
                        "Cannot migrate data file {id}: its {info} is {text:?}. Correct it in {files}"
                    )
                })?;
                has_row_counts |= !text.starts_with("partial_max:");
                rows.push(values![*id, newest, &*text]);
            }
            Ok(())
        })?;
        self.alterations
            .push(write(format!("ALTER TABLE {prefix}{files} DROP COLUMN {info}")));
        if rows.is_empty() {
            return Ok(());
        }
        let old = format!("{prefix}{OLD_PARTIAL_FILES}");
        let has_place = format!("{info} LIKE 'partial_max:%'");
        self.updates.extend([
            write(format!(
                "CREATE TABLE {old}(data_file_id BIGINT, partial_max BIGINT, {info} VARCHAR)"
            )),
            Step::Insert {
                table: OLD_PARTIAL_FILES.to_owned(),
                rows,
            },
            write(format!(
                "UPDATE {prefix}{files} AS f SET partial_max = o.partial_max FROM {old} AS o \
                 WHERE o.data_file_id = f.data_file_id AND o.{has_place}"
            )),
            write(if has_row_counts {
                format!("DELETE FROM {old} WHERE {has_place}")
            } else {
                format!("DROP TABLE {old}")
            }),
        ]);
        Ok(())
    }

    /// Before 0.4 a schema version named no table, so it counts for each that existed then.
    fn give_schema_versions_to_tables(&mut self) {
        let prefix = self.db.prefix();
        self.updates.extend([
            write(format!(
                "INSERT INTO {prefix}ducklake_schema_versions \
                 SELECT v.begin_snapshot, v.schema_version, t.table_id \
                 FROM {prefix}ducklake_schema_versions v JOIN {prefix}ducklake_table t ON {} \
                 WHERE v.table_id IS NULL ORDER BY 1, 3",
                visible("t", "v.begin_snapshot")
            )),
            write(format!(
                "DELETE FROM {prefix}ducklake_schema_versions WHERE table_id IS NULL"
            )),
        ]);
    }

    /// In 0.1 a partition key named its column by position, among the top-level columns of that time.
    fn turn_partition_positions_into_ids(&mut self) {
        let prefix = self.db.prefix();
        self.updates.push(write(format!(
            "UPDATE {prefix}ducklake_partition_column AS k SET column_id = n.column_id \
             FROM (SELECT p.partition_id, p.table_id, c.column_id, \
                     row_number() OVER (PARTITION BY p.partition_id, p.table_id ORDER BY c.column_order) - 1 AS place \
                   FROM {prefix}ducklake_partition_info p JOIN {prefix}ducklake_column c \
                     ON c.table_id = p.table_id AND c.parent_column IS NULL AND {}) AS n \
             WHERE n.partition_id = k.partition_id AND n.table_id = k.table_id AND n.place = k.column_id",
            visible("c", "p.begin_snapshot")
        )));
    }
}

/// Reads `partial_max:<snapshot>` or `<snapshot>:<rows>|…`.
fn newest_snapshot(partial_file_info: &str) -> Option<i64> {
    if let Some(snapshot) = partial_file_info.strip_prefix("partial_max:") {
        return snapshot.parse().ok();
    }
    let snapshots = partial_file_info
        .split('|')
        .map(|part| part.split_once(':')?.0.parse().ok());
    snapshots.collect::<Option<Vec<i64>>>()?.into_iter().max()
}

fn visible(row: &str, snapshot: &str) -> String {
    format!("{row}.begin_snapshot <= {snapshot} AND ({row}.end_snapshot IS NULL OR {snapshot} < {row}.end_snapshot)")
}

fn query(statement: String) -> Step {
    Step::Query(statement, Vec::new())
}

fn write(statement: String) -> Step {
    Step::Write(statement, Vec::new())
}
