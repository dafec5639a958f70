//! DuckDB as the lake's host, and as a catalog database.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use catalog_backends::duckdb::{Engine as CatalogEngine, EngineTransaction};
use cxx::{SharedPtr, UniquePtr};
use lake::engine::{Client, Clock, Evaluator, Interrupt, ListedFile, OpenFile, Positions, Random, Storage};
use lake::prune::InlinedRows;
use lake::scan::RowReader;
use lake::scan::{EachRow, Part, Projection, Selection};
pub use lake::spec::paths::is_remote;
use lake::spec::{Column, ColumnId, Opaque, Table, Value, delete_file_columns};
use lake::write::Rewrite;
use lake::write::RowCopier;
use lake::{Error, ErrorKind, Result};
use uuid::Uuid;

use crate::bridge::ffi::{self, Cell, Engine};
use crate::bridge::{from_engine, vectors};
use crate::convert::fields;
use crate::scan::PartRead;
use crate::write::Jobs;

impl Engine {
    /// The path of a directory for the system's own calls, if the host's access restrictions allow it.
    fn local_directory(&self, path: &str) -> Result<Option<String>> {
        let exists = !is_remote(path) && self.directory_exists(path)?;
        exists.then(|| from_engine(self.ExpandPath(path))).transpose()
    }
}

/// Polls the flag of the connection that an engine works for.
pub struct InterruptPoll(Box<dyn Fn() -> bool + Sync>);

pub fn new_interrupt_poll(flag: UniquePtr<ffi::InterruptFlag>) -> Box<InterruptPoll> {
    Box::new(InterruptPoll(Box::new(move || flag.IsSet())))
}

impl Client for Engine {
    fn interrupt(&self) -> Interrupt<'_> {
        &self.Interrupt().0
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.Setting(name).ok()?.owned()
    }

    fn warn(&self, message: &str) {
        self.Warn(message).ok();
    }

    fn report_progress(&self, done: f64) {
        self.ReportProgress(done);
    }
}

impl Evaluator for Engine {
    fn convert(&self, text: &str, from: &Column, to: &Column) -> Result<String> {
        from_engine(self.Convert(text, &from.into(), &to.into()))
    }

    fn time_before_now(&self, interval: &str) -> Result<i64> {
        from_engine(self.TimeBeforeNow(interval))
    }

    fn columns_in(&self, expression: &str) -> Result<Vec<String>> {
        from_engine(self.ColumnsIn(expression))
    }

    fn check_expression(&self, expression: &str, columns: &[Column], schema: &str) -> Result<()> {
        from_engine(self.CheckExpression(expression, &fields(columns), schema))
    }

    fn rename_column_in(&self, expression: &str, from: &str, to: &str) -> Result<String> {
        from_engine(self.RenameColumnIn(expression, from, to))
    }

    fn test_rows(
        &self,
        condition: &str,
        columns: &[(Column, String)],
        rows: &[&[Option<String>]],
    ) -> Result<Vec<bool>> {
        let (fields, synonyms): (Vec<ffi::Field>, Vec<_>) = columns
            .iter()
            .map(|(column, synonym)| (column.into(), synonym.clone()))
            .unzip();
        let mut verdicts = Vec::new();
        // Even without rows, the condition is checked.
        for rows in rows
            .chunks(lake::prune::RUN_LENGTH)
            .chain(rows.is_empty().then_some(rows))
        {
            let cells: Vec<_> = (0..columns.len())
                .flat_map(|column| rows.iter().map(move |row| Cell::from(&row[column].clone().into())))
                .collect();
            verdicts.extend(
                from_engine(self.TestRows(condition, &fields, &synonyms, &cells))?
                    .into_iter()
                    .map(|passes| passes != 0),
            );
        }
        Ok(verdicts)
    }

    fn leaf_values(&self, rows: &Arc<InlinedRows>) -> Result<Vec<(ColumnId, Vec<Option<String>>)>> {
        let leaves = from_engine(ffi::LeafValuesOf(&fields(&rows.columns), &*crate::scan::decoded(rows)?))?;
        Ok(leaves
            .iter()
            .map(|leaf| (ColumnId(leaf.id), crate::write::texts(&leaf.values)))
            .collect())
    }

    fn text_form(&self, native: &Opaque) -> Result<Option<String>> {
        let native = native
            .downcast_ref::<SharedPtr<ffi::Native>>()
            .and_then(SharedPtr::as_ref);
        native.map_or(Ok(None), |native| Ok(from_engine(ffi::NativeAsText(native))?.owned()))
    }
}

impl Storage for Engine {
    fn canonical_path(&self, path: &str) -> Result<String> {
        let resolved = if is_remote(path) {
            path.to_owned()
        } else {
            from_engine(self.CanonicalPath(path))?
        };
        Ok(lake::spec::paths::canonical(&resolved, "/"))
    }

    fn file_size(&self, path: &str) -> Result<Option<u64>> {
        Ok(from_engine(self.FileSize(path))?.try_into().ok())
    }

    fn read_range(&self, path: &str, file_size: u64, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        from_engine(self.ReadRange(path, file_size, offset, &mut bytes)).map(|()| bytes)
    }

    fn write_file(&self, path: &str, contents: &[u8]) -> Result<()> {
        from_engine(self.WriteFile(path, contents))
    }

    fn remove_files(&self, paths: &[String]) -> Result<()> {
        from_engine(self.RemoveFiles(paths))
    }

    fn create_directory(&self, path: &str) -> Result<()> {
        let path = path.trim_end_matches('/');
        if path.is_empty() || is_remote(path) || from_engine(self.DirectoryExists(path))? {
            return Ok(());
        }
        let parent = path.rfind('/').map_or(".", |slash| &path[..=slash]);
        // The directory above one that the user has allowed may be out of bounds.
        self.create_directory(parent).or_else(|error| {
            if error.kind == ErrorKind::Permission {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        from_engine(self.CreateDirectory(path))
    }

    fn directory_exists(&self, path: &str) -> Result<bool> {
        from_engine(self.DirectoryExists(path))
    }

    fn subdirectories(&self, path: &str) -> Result<Vec<String>> {
        let entries = self
            .local_directory(path)?
            .and_then(|local| std::fs::read_dir(local).ok());
        let directories = entries
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(directories
            .filter_map(|entry| Some(format!("{path}{}/", entry.file_name().to_str()?)))
            .collect())
    }

    fn remove_empty_directory(&self, path: &str) -> bool {
        // DuckDB's own call would take the contents too.
        self.local_directory(path)
            .ok()
            .flatten()
            .is_some_and(|local| std::fs::remove_dir(local).is_ok())
    }

    fn sync(&self, path: &str) -> Result<()> {
        if is_remote(path) {
            Ok(())
        } else {
            from_engine(self.Sync(path))
        }
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        from_engine(self.Glob(pattern))
    }

    fn list_files(&self, directory: &str) -> Result<Vec<ListedFile>> {
        Ok(from_engine(self.ListFiles(directory))?
            .into_iter()
            .map(|file| ListedFile {
                path: file.path,
                modified: file.modified,
            })
            .collect())
    }

    fn read_positions(&self, file: &OpenFile, within: Option<Range<i64>>) -> Result<Positions> {
        let Range { start, end } = within.unwrap_or_default();
        from_engine(self.ReadPositions(&file.into(), &fields(&delete_file_columns()), start, end)).map(|read| {
            Positions {
                positions: read.positions,
                snapshots: read.snapshots,
            }
        })
    }

    fn write_positions(&self, file: &OpenFile, data_file: &str, contents: &Positions) -> Result<(i64, u32)> {
        let mut file = file.into();
        let columns = fields(&delete_file_columns()[..if contents.snapshots.is_empty() { 2 } else { 3 }]);
        from_engine(self.WritePositions(&mut file, &columns, data_file, &contents.positions, &contents.snapshots))?;
        Ok((file.size, file.footer_size))
    }
}

impl Clock for Engine {
    fn now(&self) -> i64 {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        since_1970.as_micros() as i64
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

impl Random for Engine {
    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        getrandom::fill(bytes).map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))
    }

    fn new_uuid(&self) -> Uuid {
        Uuid::now_v7()
    }
}

impl RowReader for Engine {
    fn contains_null(&self, table: &Arc<Table>, column: &Column, part: &Part, selection: Selection) -> Result<bool> {
        from_engine(self.ContainsNull(PartRead::new(table, part, selection, 0, None), &column.into()))
    }

    fn read_rows(&self, read: lake::scan::PartRead, projection: &Projection<'_>, each: EachRow<'_>) -> Result<()> {
        let (columns, seed) = (fields(projection.columns), read.part.key());
        let part = PartRead::new(&read.table, &read.part, read.selection, read.index, None);
        let mut receiver = vectors::RowReceiver(each);
        from_engine(self.ReadRows(
            part,
            &columns,
            projection.expressions,
            projection.share,
            seed,
            &mut receiver,
        ))
    }
}

impl RowCopier for Engine {
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()> {
        from_engine(self.Rewrite(&Jobs(jobs)))
    }
}

pub struct MetadataDatabase(pub Arc<UniquePtr<ffi::MetadataDatabase>>);

/// The classes of DuckDB's errors mean something else when they are about the catalog's own tables.
fn from_catalog<T>(result: std::result::Result<T, cxx::Exception>) -> Result<T> {
    from_engine(result).map_err(|error| match error.kind {
        ErrorKind::Catalog => Error::new(ErrorKind::MissingTable, error.message),
        ErrorKind::Conflict => Error::new(ErrorKind::Contended, error.message),
        _ => error.context("The lake's catalog failed"),
    })
}

impl CatalogEngine for MetadataDatabase {
    fn identity(&self) -> usize {
        self.0.Identity()
    }

    fn name(&self) -> String {
        self.0.Name()
    }

    fn last_commit(&self) -> u64 {
        self.0.LastCommit()
    }

    fn begin(&self) -> Result<Box<dyn EngineTransaction>> {
        Ok(Box::new(MetadataTransaction(from_catalog(self.0.Begin())?)))
    }
}

struct MetadataTransaction(UniquePtr<ffi::MetadataTransaction>);

impl EngineTransaction for MetadataTransaction {
    fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        rows: &mut dyn FnMut(&mut [Value]) -> Result<()>,
    ) -> Result<()> {
        from_catalog(
            self.0
                .pin_mut()
                .Query(sql, &parameters.iter().map(Cell::from).collect::<Vec<_>>()),
        )?;
        vectors::drain(self.0.pin_mut(), rows)
    }

    fn append(&mut self, schema: &str, table: &str, rows: &[Vec<Value>]) -> Result<()> {
        rows.chunks(lake::prune::RUN_LENGTH).try_for_each(|rows| {
            let cells: Vec<_> = (0..rows[0].len())
                .flat_map(|column| rows.iter().map(move |row| Cell::from(&row[column])))
                .collect();
            from_catalog(self.0.pin_mut().Append(schema, table, rows.len(), &cells))
        })
    }

    fn stored_rows(&mut self, schema: &str, table: &str) -> Result<Option<u64>> {
        Ok(from_catalog(self.0.pin_mut().StoredRows(schema, table))?
            .try_into()
            .ok())
    }

    fn commit(&mut self) -> Result<()> {
        from_catalog(self.0.pin_mut().Commit())
    }
}
