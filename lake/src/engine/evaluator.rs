//! The meaning of values and SQL expressions, which only the query engine knows.

use std::sync::Arc;

use super::Dialect;
use crate::Result;
use crate::prune::{InlinedRows, LeafTexts};
use crate::spec::{Column, SchemaName, Type, Value};

/// Casts values and evaluates expressions.
pub trait Evaluator {
    /// Whether it has the type. If not, it takes the text forms in its place, and cannot read or write files of it.
    fn has_type(&self, ty: Type) -> bool;

    /// Reads text as one column's type, casts that to another's, and returns the text form of the result. Fails where
    /// either cast does.
    fn convert(&self, text: &str, from: &Column, to: &Column) -> Result<String>;

    /// The text form of the value that the text stands for in the column's type. Fails if it stands for none.
    fn cast(&self, text: &str, column: &Column) -> Result<String> {
        self.convert(text, column, column)
    }

    /// The present less an interval, in microseconds since 1970.
    fn time_before_now(&self, interval: &str) -> Result<i64>;

    /// The names of the columns that an SQL expression mentions.
    fn columns_in(&self, expression: &str) -> Result<Vec<String>>;

    /// Fails unless an SQL expression can be evaluated over these columns, with the macros of a schema of the lake.
    fn check_expression(&self, expression: &str, columns: &[Column], schema: &SchemaName) -> Result<()>;

    /// The expression with each mention of one column replaced. It may be printed anew, which loses comments.
    fn rename_column_in(&self, expression: &str, from: &str, to: &str) -> Result<String>;

    /// Evaluates a condition for rows of text forms, and gives one answer for each. Each column comes with other SQL
    /// that stands for it.
    fn test_rows(&self, condition: &str, columns: &[(Column, String)], rows: &[&[Option<String>]])
    -> Result<Vec<bool>>;

    /// The text forms of each leaf's values, with one NULL for a parent that is NULL or empty.
    fn leaf_values(&self, rows: &Arc<InlinedRows>) -> Result<Vec<LeafTexts>>;

    /// Turns a nested or VARIANT cell of a DuckDB catalog into that of the `target`, or the reverse. `None` if the target
    /// would not give the value back exactly.
    fn recode(&self, column: &Column, cell: &Value, target: Dialect) -> Result<Option<Value>>;
}
