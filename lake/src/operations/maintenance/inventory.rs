//! Every file that the catalog or an open transaction names.

use std::collections::HashMap;

use crate::Result;
use crate::catalog::Connection;
use crate::spec::{FileId, ObjectId, StoredPath};
use crate::transaction::Context;

/// The directory of every table that has a row, visible or not.
pub(crate) struct Locations {
    data_path: String,
    /// Each directory, with the table's last name.
    tables: HashMap<ObjectId, (String, String)>,
}

impl Locations {
    pub fn load(connection: &mut Connection<'_>, data_path: &str) -> Result<Self> {
        let p = connection.prefix();
        let sql = format!(
            "SELECT table_id, s.path, s.path_is_relative, t.path, t.path_is_relative, schema_name || '.' || table_name
             FROM {p}ducklake_table t LEFT JOIN {p}ducklake_schema s ON s.schema_id = t.schema_id ORDER BY t.begin_snapshot"
        );
        let tables = connection.rows(sql, Vec::new(), |row| {
            let (table, schema_directory) = (row.get()?, row.path()?.resolve(data_path));
            Ok((
                table,
                (row.path()?.resolve(&schema_directory), row.get().unwrap_or_default()),
            ))
        })?;
        Ok(Self {
            data_path: data_path.to_owned(),
            tables: tables.into_iter().collect(),
        })
    }

    pub fn resolve(&self, table: ObjectId, path: &StoredPath) -> String {
        path.resolve(
            self.tables
                .get(&table)
                .map_or(&self.data_path, |(directory, _)| directory),
        )
    }

    pub fn name(&self, table: ObjectId) -> &str {
        self.tables.get(&table).map_or("?", |(_, name)| name)
    }
}

#[derive(Clone)]
pub struct Scheduled {
    pub id: FileId,
    pub path: String,
    pub since: i64,
}

/// What the open transactions and one state of the catalog name.
pub(super) struct Inventory {
    /// What some snapshot or transaction needs, and the catalog's own file.
    pub needed: Vec<String>,
    pub scheduled: Vec<Scheduled>,
    pub schema_directories: Vec<String>,
    pub table_directories: Vec<String>,
}

impl Inventory {
    /// Each file loses one of the rows that name it.
    pub fn assume_scheduled(&mut self, files: &[Scheduled]) {
        let mut rows: HashMap<&str, usize> = HashMap::new();
        files.iter().for_each(|file| *rows.entry(&file.path).or_default() += 1);
        self.needed.retain(|path| {
            rows.get_mut(path.as_str())
                .filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_none()
        });
        self.scheduled.extend_from_slice(files);
    }
}

pub(super) fn inventory(context: Context<'_>) -> Result<Inventory> {
    let data_path = &context.lake().data_path;
    // Open transactions come first, so that a file which one commits meanwhile is among the rows.
    let mut needed = context.lake().pending_paths();
    needed.extend(context.lake().attached_with.catalog_file.clone());
    let mut connection = context.access().connect()?;
    let p = connection.prefix();
    connection.begin_read()?;
    let locations = Locations::load(&mut connection, data_path)?;
    let files = |kind| format!("SELECT table_id, path, path_is_relative FROM {p}ducklake_{kind}_file");
    let sql = format!("{} UNION ALL {}", files("data"), files("delete"));
    needed.extend(connection.rows(sql, Vec::new(), |row| Ok(locations.resolve(row.get()?, &row.path()?)))?);
    let sql = format!(
        "SELECT data_file_id, path, path_is_relative, schedule_start FROM {p}ducklake_files_scheduled_for_deletion"
    );
    let scheduled = connection.rows(sql, Vec::new(), |row| {
        Ok(Scheduled {
            id: row.get()?,
            path: row.path()?.resolve(data_path),
            since: row.time()?,
        })
    })?;
    let sql = format!("SELECT DISTINCT path, path_is_relative FROM {p}ducklake_schema");
    let schema_directories = connection.rows(sql, Vec::new(), |row| Ok(row.path()?.resolve(data_path)))?;
    let table_directories = locations.tables.into_values().map(|(directory, _)| directory).collect();
    Ok(Inventory {
        needed,
        scheduled,
        schema_directories,
        table_directories,
    })
}
