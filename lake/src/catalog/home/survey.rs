//! What ATTACH asks a catalog in order to find the lake's files.

use std::collections::BTreeSet;

use super::{HomeRow, SERVER_IDENTITY};
use crate::catalog::rows::CatalogRow;
use crate::catalog::{Batch, Connection, Row};
use crate::engine::{Database, Dialect, Interrupt};
use crate::{ErrorKind, Result};

/// Of the oldest data files and of the newest, this many each stand for all.
const SAMPLES: usize = 4;

/// What a catalog says in `ducklake_rs_home`.
#[derive(Clone, Debug, Default)]
pub enum Recorded {
    /// The lake is another writer's or an older release's, and we have not written to it.
    #[default]
    Nothing,
    /// This role may not read the row.
    Hidden,
    Row(HomeRow),
}

impl Recorded {
    /// The row, if there is one and the role may read it.
    pub fn row(&self) -> Option<&HomeRow> {
        match self {
            Self::Row(row) => Some(row),
            Self::Nothing | Self::Hidden => None,
        }
    }
}

/// A data file, by paths below the data path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub table_directory: String,
    pub path: String,
}

/// All that a catalog can tell about where its files are, and whose.
#[derive(Debug, Default)]
pub struct Survey {
    pub recorded: Recorded,
    /// See [`server_identity`](super::server_identity).
    pub server: Option<String>,
    /// A few of the oldest data files and of the newest.
    pub samples: Vec<Sample>,
    /// The UUID of the oldest schema, which a lake without a row has in common with its copies.
    pub first_schema: Option<String>,
}

impl Survey {
    /// Takes one round trip if the catalog has the table.
    pub fn load(database: &dyn Database, interrupt: Interrupt<'_>) -> Result<Self> {
        let mut connection = Connection::open(database, interrupt)?;
        let may_have_row = connection.is_remote() || connection.has_table(HomeRow::TABLE.name)?;
        let recorded = match Self::query(&mut connection, may_have_row) {
            Err(error) if error.kind == ErrorKind::MissingTable => Recorded::Nothing,
            Err(error) if error.kind == ErrorKind::Permission => Recorded::Hidden,
            outcome => return outcome,
        };
        // The failure has spent the session.
        drop(connection);
        Ok(Self {
            recorded,
            ..Self::query(&mut Connection::open(database, interrupt)?, false)?
        })
    }

    fn query(connection: &mut Connection<'_>, with_row: bool) -> Result<Self> {
        let mut rows = Vec::new();
        let mut servers = Vec::new();
        let mut samples = Vec::new();
        let mut schemas = Vec::new();
        let mut batch = Batch::default();
        if with_row {
            batch.select(connection, "", Vec::new(), &mut rows);
        }
        if connection.dialect() == Dialect::Postgres {
            batch.collect(SERVER_IDENTITY.to_owned(), Vec::new(), &mut servers, |row| row.get());
        }
        batch.collect(select_samples(connection), Vec::new(), &mut samples, |row| {
            Ok(read_sample(row))
        });
        if !with_row {
            let sql = format!(
                "SELECT schema_uuid FROM {}ducklake_schema ORDER BY schema_id LIMIT 1",
                connection.prefix()
            );
            batch.collect(sql, Vec::new(), &mut schemas, |row| Ok(row.get().ok()));
        }
        connection.run(batch)?;
        Ok(Self {
            first_schema: schemas.pop().flatten(),
            recorded: rows.pop().map_or(Recorded::Nothing, Recorded::Row),
            server: servers.pop(),
            samples: Vec::from_iter(samples.into_iter().flatten().collect::<BTreeSet<_>>()),
        })
    }
}

fn select_samples(connection: &Connection<'_>) -> String {
    let p = connection.prefix();
    let relative = format!("FROM {p}ducklake_data_file WHERE path_is_relative");
    let few = |condition: &str, order| {
        format!(
            "SELECT * FROM (SELECT table_id, path {relative} {condition}
                            ORDER BY data_file_id {order} LIMIT {SAMPLES}) AS few"
        )
    };
    // DuckDB has no ordered index, and would pass every file through its heap of the newest.
    let near_newest = match connection.dialect() {
        Dialect::DuckDb => format!("AND data_file_id > (SELECT max(data_file_id) - 1000 {relative})"),
        Dialect::Sqlite | Dialect::Postgres => String::new(),
    };
    format!(
        "SELECT s.path, s.path_is_relative, t.path, t.path_is_relative, f.path FROM ({} UNION ALL {}) AS f
         JOIN {p}ducklake_table t ON t.table_id = f.table_id
         JOIN {p}ducklake_schema s ON s.schema_id = t.schema_id",
        few("", "ASC"),
        few(&near_newest, "DESC")
    )
}

/// A damaged row, or one with a path of its own, says nothing about the data path.
fn read_sample(row: &mut Row<'_>) -> Option<Sample> {
    let schema = row.path().ok().filter(|path| path.is_relative)?;
    let table = row.path().ok().filter(|path| path.is_relative)?;
    let table_directory = table.resolve(&schema.text);
    let path = table_directory.clone() + &row.get::<String>().ok()?;
    Some(Sample { table_directory, path })
}
