//! The statements of Delta Lake that DuckDB's parser lacks, as SQL that it has. Only what it has rejected comes here.

mod grammar;
mod tokens;

use lake::error;
use lake::spec::{literal, quote};
use tokens::Tokens;

use super::dotted;
use crate::bridge::ffi::HasNestedSchemas;
use crate::bridge::{Outcome, guard};
use crate::catalog::schemas;

pub struct Statement {
    target: Vec<String>,
    action: Action,
}

enum Action {
    /// Any statement, with `AT (…)` in the place of each `AS OF`, or with the name of an argument in quotes.
    Rewritten(String),
    History {
        limit: Option<String>,
    },
    Detail,
    ShowCreate,
    Partitions,
    Vacuum {
        /// The text of an interval.
        retain: Option<String>,
        is_dry_run: bool,
    },
    Restore(AsOf),
    Optimize {
        filter: Option<String>,
        zorder_by: Vec<Vec<String>>,
    },
    AddColumns(Vec<NewColumn>),
}

enum Unit {
    Version,
    Timestamp,
}

struct AsOf {
    unit: Unit,
    expression: String,
}

struct NewColumn {
    name: Vec<String>,
    definition: String,
    comment: Option<String>,
}

pub fn recognize_statement(sql: &str, tokens: &[usize]) -> Outcome<Box<Statement>> {
    guard(|| {
        let statement = grammar::statement(Tokens::new(sql, tokens));
        statement
            .map(Box::new)
            .ok_or_else(|| error!(Binder, "Not a statement of ours"))
    })
}

pub fn refuse_nested_names(sql: &str, tokens: &[usize]) -> Outcome<()> {
    guard(|| match grammar::table_in_nested_schema(Tokens::new(sql, tokens)) {
        Some(name) if !HasNestedSchemas() => Err(error!(
            NotSupported,
            "{} would be in a nested schema, and this version of DuckDB has none. Use DuckDB 2 to work with it",
            name.join(".")
        )),
        _ => Ok(()),
    })
}

impl Statement {
    pub fn target(&self) -> Vec<String> {
        self.target.clone()
    }

    pub fn takes_dropped_table(&self) -> bool {
        matches!(self.action, Action::History { .. } | Action::Restore(_))
    }

    pub fn outside_lake(&self, database: &str) -> String {
        let statement = match self.action {
            Action::Rewritten(_) => "AS OF",
            Action::History { .. } => "DESCRIBE HISTORY",
            Action::Detail => "DESCRIBE DETAIL",
            Action::ShowCreate => "SHOW CREATE",
            Action::Partitions => "SHOW PARTITIONS",
            Action::Vacuum { .. } => "VACUUM with RETAIN or DRY RUN",
            Action::Restore(_) => "RESTORE",
            Action::Optimize { .. } => "OPTIMIZE",
            Action::AddColumns(_) => "ADD COLUMNS",
        };
        format!(
            "{statement} works only on DuckLake tables, and \"{}\" is not in a DuckLake: it names database \"{database}\". \
             Put the lake's name in front of the table's, or USE the lake",
            self.target.join(".")
        )
    }

    pub fn to_sql(&self, lake: &str, schema: &[String]) -> Outcome<String> {
        guard(|| Ok(self.sql(lake, schema)))
    }

    fn sql(&self, lake: &str, schema: &[String]) -> String {
        let name = self.target.last().map_or("", String::as_str);
        let schema_argument = literal(&schemas::from_host(schema).as_argument());
        let table = format!("{}, {}, schema => {schema_argument}", literal(lake), literal(name));
        match &self.action {
            Action::Rewritten(sql) => sql.clone(),
            Action::History { limit } => {
                let limit = limit.as_deref().unwrap_or("ALL");
                format!("FROM system.main.ducklake_table_history({table}) LIMIT {limit}")
            }
            Action::Detail => format!("FROM system.main.ducklake_health({table})"),
            Action::ShowCreate => {
                let own_schema = literal(schema.last().map_or("", String::as_str));
                let of_kind = |kind| {
                    format!(
                        "SELECT sql FROM system.main.duckdb_{kind}s() WHERE database_name = {} AND schema_name = {own_schema}
                         AND lower({kind}_name) = lower({})",
                        literal(lake),
                        literal(name)
                    )
                };
                format!("{} UNION ALL {}", of_kind("table"), of_kind("view"))
            }
            Action::Partitions => format!("FROM system.main.ducklake_partitions({table})"),
            // To do it would remove the history of tables that the statement does not name.
            Action::Vacuum { retain, is_dry_run } => {
                let retain = retain
                    .iter()
                    .map(|interval| format!("retain => INTERVAL {}", literal(interval)));
                let arguments: Vec<_> = retain.chain(is_dry_run.then(|| "dry_run => true".to_owned())).collect();
                let message = format!(
                    "A lake's tables share their snapshots, so the history of \"{name}\" cannot be removed alone. \
                     For all tables, use CALL {}.vacuum({})",
                    quote(lake),
                    arguments.join(", ")
                );
                format!("SELECT system.main.error({})", literal(&message))
            }
            Action::Restore(AsOf { unit, expression }) => {
                let argument = match unit {
                    Unit::Version => "snapshot_version",
                    Unit::Timestamp => "snapshot_time",
                };
                format!("CALL system.main.ducklake_restore_table({table}, {argument} => ({expression}))")
            }
            Action::Optimize { filter, zorder_by } => {
                let columns: Vec<_> = zorder_by.iter().map(|path| literal(&dotted(path))).collect();
                let filter = filter.as_deref().map_or("NULL".to_owned(), literal);
                let arguments = format!("zorder_by => [{}], partition_filter => {filter}", columns.join(", "));
                format!("CALL system.main.ducklake_optimize({table}, {arguments})")
            }
            Action::AddColumns(columns) => {
                let table = format!("{}.{}.{}", quote(lake), dotted(schema), quote(name));
                let mut sql = String::new();
                for column in columns {
                    sql += &format!("ALTER TABLE {table} ADD COLUMN {};", column.definition);
                    if let Some(text) = &column.comment {
                        sql += &format!("COMMENT ON COLUMN {table}.{} IS {text};", dotted(&column.name));
                    }
                }
                sql
            }
        }
    }
}
