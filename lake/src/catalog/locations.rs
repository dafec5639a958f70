//! Where the files are that the catalog names, whether or not a snapshot shows them.

use std::collections::BTreeMap;
use std::fmt;

use super::{Connection, schemas};
use crate::Result;
use crate::spec::{ObjectId, StoredPath};

/// The two kinds of files that tables have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Data,
    Delete,
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "data",
            Self::Delete => "delete",
        })
    }
}

struct TableLocation {
    directory: String,
    /// The last one, with its schema's.
    name: String,
}

/// The directory of every table that has a row, visible or not.
pub struct Locations {
    data_path: String,
    tables: BTreeMap<ObjectId, TableLocation>,
}

impl Locations {
    /// Read them in one transaction with the rows whose paths they are to resolve.
    pub fn load(connection: &mut Connection<'_>, data_path: &str) -> Result<Self> {
        let p = connection.prefix();
        let schemas = schemas::all_places(connection)?;
        let sql = format!(
            "SELECT table_id, s.path, s.path_is_relative, t.path, t.path_is_relative, t.schema_id, table_name
             FROM {p}ducklake_table t LEFT JOIN {p}ducklake_schema s ON s.schema_id = t.schema_id
             ORDER BY t.begin_snapshot"
        );
        let rows = connection.rows(sql, Vec::new(), |row| {
            let table: ObjectId = row.get()?;
            let schema_directory = row.path()?.resolve(data_path);
            let directory = row.path()?.resolve(&schema_directory);
            let schema = row.get::<ObjectId>().ok().and_then(|id| schemas.get(&id));
            let name = match (schema, row.get::<String>()) {
                (Some(schema), Ok(name)) => format!("{}.{name}", schema.name),
                _ => String::new(),
            };
            Ok((table, TableLocation { directory, name }))
        })?;
        let mut tables = BTreeMap::new();
        for (table, location) in rows {
            tables.insert(table, location);
        }
        Ok(Self {
            data_path: data_path.to_owned(),
            tables,
        })
    }

    /// The full path of a table's file. A table that has no row counts as lying in the data path.
    pub fn resolve(&self, table: ObjectId, path: &StoredPath) -> String {
        match self.tables.get(&table) {
            Some(location) => path.resolve(&location.directory),
            None => path.resolve(&self.data_path),
        }
    }

    /// A table's last name with its schema's, or `?`.
    pub fn name(&self, table: ObjectId) -> &str {
        self.tables.get(&table).map_or("?", |location| &location.name)
    }

    /// In order of the tables' ids.
    pub fn into_table_directories(self) -> Vec<String> {
        self.tables.into_values().map(|location| location.directory).collect()
    }
}

/// The directory of every schema that has a row, visible or not.
pub fn schema_directories(connection: &mut Connection<'_>, data_path: &str) -> Result<Vec<String>> {
    let p = connection.prefix();
    let sql = format!("SELECT DISTINCT path, path_is_relative FROM {p}ducklake_schema");
    connection.rows(sql, Vec::new(), |row| Ok(row.path()?.resolve(data_path)))
}

/// A full path for each row of a data file or delete file.
pub fn file_paths(connection: &mut Connection<'_>, locations: &Locations) -> Result<Vec<String>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT table_id, path, path_is_relative FROM {p}ducklake_data_file
         UNION ALL SELECT table_id, path, path_is_relative FROM {p}ducklake_delete_file"
    );
    connection.rows(sql, Vec::new(), |row| {
        let table = row.get()?;
        Ok(locations.resolve(table, &row.path()?))
    })
}

/// What a row says about the stored form of its data file or delete file.
pub struct RegisteredFile {
    pub kind: FileKind,
    pub table: ObjectId,
    /// In full.
    pub path: String,
    /// `None` if it cannot be read.
    pub size: Option<i64>,
    /// `None` if it is empty or cannot be read.
    pub encryption_key: Option<String>,
    /// Whether the row has not ended.
    pub is_live: bool,
    /// Whether a user registered the file.
    pub was_added: bool,
    pub is_deletion_vector: bool,
}

/// One for each row of a data file, and then of a delete file.
pub fn registered_files(connection: &mut Connection<'_>, locations: &Locations) -> Result<Vec<RegisteredFile>> {
    let p = connection.prefix();
    let mut files = Vec::new();
    for kind in [FileKind::Data, FileKind::Delete] {
        let rest = match kind {
            FileKind::Data => format!("mapping_id IS NOT NULL, 1 = 0 FROM {p}ducklake_data_file"),
            FileKind::Delete => format!("1 = 0, format = 'puffin' FROM {p}ducklake_delete_file"),
        };
        let sql = format!(
            "SELECT table_id, path, path_is_relative, file_size_bytes, encryption_key, end_snapshot IS NULL, {rest}"
        );
        let of_kind = connection.rows(sql, Vec::new(), |row| {
            let table = row.get()?;
            let path = locations.resolve(table, &row.path()?);
            let size = row.get().unwrap_or(None);
            let encryption_key: Option<String> = row.get().unwrap_or(None);
            Ok(RegisteredFile {
                kind,
                table,
                path,
                size,
                encryption_key: encryption_key.filter(|key| !key.is_empty()),
                is_live: row.get()?,
                was_added: row.get()?,
                is_deletion_vector: row.get::<Option<bool>>()?.unwrap_or(false),
            })
        })?;
        files.extend(of_kind);
    }
    Ok(files)
}
