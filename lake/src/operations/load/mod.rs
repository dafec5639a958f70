//! `append`: turns a source into one INSERT whose values are those of the source, or which fails.
//!
//! The source is looked at first, and becomes [`Part`]s. Their fields say what the table must become (`columns.rs`),
//! and the table's types then say how each field is read (`convert/`).
//!
//! DuckDB's readers guess types from a sample, and its casts round or cut without an error. So the readers give only
//! text, and `ducklake_text_fits` guards each cast. That function is Rust because SQL's string functions are too slow.
//! A text that fails it takes a slower expression, which rewrites other notations or raises the error.
//!
//! The look at the source is needed while the statement is bound, when the user's connection cannot run a query, so it
//! runs on another.

mod columns;
mod convert;
mod csv;
mod delta;
mod json;
mod options;
mod parquet;
mod part;
mod source;
pub mod text;
mod widening;

pub(crate) use delta::{refuse_delta_files, refuse_delta_folder};
pub use options::{OPTIONS, ReadOptions};
pub use part::{Content, Field};

use crate::spec::{Column, DefaultValue, SchemaName, Table, Type, Value, literal, quote};
use crate::transaction::{Context, Proposal};
use crate::{Result, bail};
use convert::Converter;
use part::Part;

/// The result of a query, row by row.
pub type Rows = Vec<Vec<Value>>;

/// What the query engine tells about a source while the statement is being planned.
pub trait Inspector {
    /// SQL for the table or view that a text names.
    fn relation(&self, name: &str) -> Result<Option<String>>;

    /// The columns of a query, which is not run.
    fn describe(&self, query: &str) -> Result<Vec<Field>>;

    /// The names of the table functions and other leaves that a query would read.
    fn scans(&self, query: &str) -> Result<Vec<String>>;

    /// Runs a query that reads only files.
    fn query_files(&self, query: &str) -> Result<Rows>;

    /// Runs a query that names objects of the session. It may miss rows that are not committed.
    fn query_session(&self, query: &str) -> Result<Rows>;

    /// What an `InvalidInput` error of [`Self::query_files`] says of a CSV file.
    fn csv_fault(&self, refusal: &crate::Error) -> CsvFault;
}

/// Why the engine's reader refuses a CSV file. The texts are the reader's, to be shown to the user.
pub enum CsvFault {
    /// It has where that showed.
    NotUtf8(String),
    /// The file was said to be Latin-1.
    NotLatin1,
    /// The engine cannot read the encoding that was asked for, and says so.
    UnknownEncoding(String),
    /// It has a short account, without the reader's advice.
    Other(String),
}

/// The arguments of one call of `append`.
pub struct Request<'a> {
    /// It must exist.
    pub schema: &'a SchemaName,
    /// Only `merge_schema` lets it be missing.
    pub table: &'a str,
    /// Names of relations, paths and globs.
    pub sources: &'a [String],
    /// Whether the table may be created, and its columns added to or widened.
    pub merge_schema: bool,
    /// They apply to every file among the sources.
    pub options: &'a ReadOptions,
}

/// An INSERT without its target.
pub struct Insertion {
    /// The table as it must be to take the rows. It enters the transaction when they are written.
    pub target: Proposal,
    /// The list of columns, and the query that fills them.
    pub rows: String,
}

/// Looks at the sources, and plans their INSERT. The transaction stays as it is.
///
/// Returns `None` if they have neither rows nor columns. A value that would change fails the INSERT, not this call.
pub fn plan(context: Context<'_>, inspector: &dyn Inspector, request: &Request<'_>) -> Result<Option<Insertion>> {
    context.require_writable()?;
    let schema = context.require_schema(request.schema, None)?;
    let old = match context.relation(schema.id, request.table, None)? {
        None if request.merge_schema => None,
        None => bail!(
            Catalog,
            "Table with name {} does not exist in schema \"{}\". merge_schema => true creates it",
            request.table,
            schema.name
        ),
        Some(_) => Some(context.require_table(request.schema, request.table, None)?),
    };
    let own = old.as_ref().map_or(&[][..], |table| &table.columns);
    let finder = source::Finder {
        engine: context.engine,
        inspector,
        options: request.options,
        columns: own,
    };
    let parts = finder.parts(request.sources)?;
    if parts.is_empty() {
        return Ok(None);
    }
    let wanted = widening::wanted_columns(inspector, request, own, &parts)?;
    if wanted.is_empty() {
        bail!(
            Binder,
            "Cannot create table \"{}\", because no column of the source holds a value. Create it first",
            request.table
        );
    }
    let target = context.propose(schema.id, request.table, old, wanted)?;
    let rows = rows(&target.table, &parts, request.options);
    Ok(Some(Insertion { target, rows }))
}

fn rows(table: &Table, parts: &[Part], options: &ReadOptions) -> String {
    let is_given = |column: &&Column| parts.iter().any(|part| part.has(&column.name));
    let given: Vec<_> = table.columns.iter().filter(is_given).collect();
    if given.is_empty() {
        // An INSERT must name a column, even for records such as `{}`.
        let first = table.columns.iter().find(|column| column.generated.is_none());
        let first = first.unwrap_or(&table.columns[0]);
        return format!("({}) {}", quote(&first.name), part::union(parts, |_| default_of(first)));
    }
    let names: Vec<_> = given.iter().map(|column| quote(&column.name)).collect();
    let select_list = |part: &Part| {
        let converter = Converter::new(part, options);
        let values: Vec<_> = given.iter().map(|column| converter.column(column)).collect();
        values.join(", ")
    };
    format!("({}) {}", names.join(", "), part::union(parts, select_list))
}

fn default_of(column: &Column) -> String {
    match &column.default {
        DefaultValue::None => "NULL".to_owned(),
        DefaultValue::Literal(text) => literal(text),
        DefaultValue::Expression(sql) => sql.clone(),
    }
}

fn is_number(ty: Type) -> bool {
    ty.is_integer() || ty.is_float() || matches!(ty, Type::Decimal { .. })
}

/// For a regular expression.
fn escaped(text: &str) -> String {
    text.chars()
        .map(|character| format!("\\x{{{:x}}}", u32::from(character)))
        .collect()
}

/// A cell of a result that is a count or a set of forms. NULL is 0.
fn number(cell: &Value) -> i64 {
    match cell {
        Value::Int(number) => *number,
        Value::Bool(flag) => (*flag).into(),
        _ => 0,
    }
}

fn text_of(cell: &Value) -> Option<&str> {
    match cell {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

fn list_literal<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    let literals: Vec<_> = texts.into_iter().map(|text| literal(text.as_ref())).collect();
    format!("[{}]", literals.join(", "))
}
