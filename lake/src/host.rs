//! What the query engine does for the lake: files, Parquet and casts.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::database::{Interrupt, Opaque, Value};
use crate::model::{Column, ColumnId, InlinedRows, StoredFile, Table};
use crate::scan::{Part, PartRead, Selection};
use crate::write::Rewrite;

/// A file to open, with its full path.
#[derive(Clone, Debug, Default)]
pub struct OpenFile {
    pub path: String,
    pub size: i64,
    pub footer_size: Option<u32>,
    /// Empty for a plain file.
    pub encryption_key: Vec<u8>,
}

impl OpenFile {
    pub fn new(directory: &str, stored: &StoredFile) -> Result<Self> {
        let path = stored.path.resolve(directory);
        let encryption_key = match &stored.encryption_key {
            Some(key) => crate::write::decode_key(key).map_err(|error| error.context(format!("File \"{path}\"")))?,
            None => Vec::new(),
        };
        Ok(Self {
            path,
            size: stored.size,
            footer_size: stored.footer_size,
            encryption_key,
        })
    }
}

/// The contents of a Parquet delete file.
#[derive(Clone, Debug, Default)]
pub struct Positions {
    pub positions: Vec<i64>,
    /// One for each position, or none at all.
    pub snapshots: Vec<i64>,
}

#[derive(Clone, Debug)]
pub struct ListedFile {
    pub path: String,
    /// Microseconds since 1970.
    pub modified: i64,
}

/// Receives rows one by one. It may take the values.
pub type EachRow<'a> = &'a mut dyn FnMut(&mut [Value]) -> Result<()>;

/// What to compute from the rows of a part.
pub struct Projection<'a> {
    pub columns: &'a [Column],
    /// SQL over the names of `columns`.
    pub expressions: &'a [String],
    /// The chance that a row is taken.
    pub share: f64,
}

pub trait Host: Sync {
    fn interrupt(&self) -> Interrupt<'_>;

    fn interrupted(&self) -> bool {
        self.interrupt()()
    }

    /// The text of a setting of this connection, unless it is NULL.
    fn setting(&self, name: &str) -> Option<String>;

    /// Reads text as one column's type, casts that to another's, and returns the text form of the result.
    fn convert(&self, text: &str, from: &Column, to: &Column) -> Result<String>;

    fn cast(&self, text: &str, column: &Column) -> Result<String> {
        self.convert(text, column, column)
    }

    /// The present less an interval, in microseconds since 1970.
    fn time_before_now(&self, interval: &str) -> Result<i64>;

    /// The names of the columns that an SQL expression mentions.
    fn columns_in(&self, expression: &str) -> Result<Vec<String>>;

    /// Fails unless an SQL expression can be evaluated over these columns, with the macros of a schema of the lake.
    fn check_expression(&self, expression: &str, columns: &[Column], schema: &str) -> Result<()>;

    fn rename_column_in(&self, expression: &str, from: &str, to: &str) -> Result<String>;

    /// Evaluates a condition for rows of text forms. Each column comes with other SQL that stands for it.
    fn test_rows(&self, condition: &str, columns: &[(Column, String)], rows: &[&[Option<String>]])
    -> Result<Vec<bool>>;

    /// Tells the user of a failure that does not fail the statement.
    fn warn(&self, message: &str);

    /// Tells the user which share of a long operation is done.
    fn report_progress(&self, done: f64);

    /// One spelling for all paths of a file, with links resolved.
    fn canonical_path(&self, path: &str) -> Result<String>;

    /// `None` if there is no such file.
    fn file_size(&self, path: &str) -> Result<Option<u64>>;

    /// Knowing the file's size spares asking an object store for it.
    fn read_range(&self, path: &str, file_size: u64, offset: u64, length: u64) -> Result<Vec<u8>>;

    fn write_file(&self, path: &str, contents: &[u8]) -> Result<()>;

    /// Files that do not exist are no error.
    fn remove_files(&self, paths: &[String]) -> Result<()>;

    /// Creates a directory and its parents. Object stores need none.
    fn create_directory(&self, path: &str) -> Result<()>;

    /// Only a local one can tell.
    fn directory_exists(&self, path: &str) -> Result<bool>;

    /// The directories in a local one, each with a final slash. It follows no links.
    fn subdirectories(&self, path: &str) -> Result<Vec<String>>;

    /// Removes a local directory in one step, unless it holds anything. Tells whether it did.
    fn remove_empty_directory(&self, path: &str) -> bool;

    /// Makes a local file or directory durable.
    fn sync(&self, path: &str) -> Result<()>;

    /// The paths that a user's pattern matches.
    fn glob(&self, pattern: &str) -> Result<Vec<String>>;

    /// Every file below a directory, whose name is no pattern. In an object store, the start of a name will do too.
    fn list_files(&self, directory: &str) -> Result<Vec<ListedFile>>;

    /// All of them, or those `within` a range.
    fn read_positions(&self, file: &OpenFile, within: Option<Range<i64>>) -> Result<Positions>;

    /// Writes a Parquet delete file and returns its size and the size of its footer.
    fn write_positions(&self, file: &OpenFile, data_file: &str, positions: &Positions) -> Result<(i64, u32)>;

    /// The text forms of each leaf's values, with one NULL for a parent that is NULL or empty.
    fn leaf_values(&self, rows: &Arc<InlinedRows>) -> Result<Vec<(ColumnId, Vec<Option<String>>)>>;

    /// Reads every selected value of the column, and fails if one cannot be read in its type.
    fn contains_null(&self, table: &Arc<Table>, column: &Column, part: &Part, selection: Selection) -> Result<bool>;

    /// Evaluates the projection for the selected rows, in order.
    fn read_rows(&self, read: PartRead, projection: &Projection<'_>, each: EachRow<'_>) -> Result<()>;

    /// The text form of a nested value of a DuckDB catalog, if it gives the value back exactly.
    fn text_form(&self, native: &Opaque) -> Result<Option<String>>;

    /// Feeds each job's parts, in order, to its writer. Jobs may run side by side.
    fn rewrite(&self, jobs: &[Rewrite]) -> Result<()>;
}
