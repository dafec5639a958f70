//! Casts and expressions. The only expression is a column's quoted name.

use std::sync::Arc;

use lake::engine::{Clock, Dialect, Evaluator};
use lake::prune::{InlinedRows, LeafTexts};
use lake::spec::{Column, SchemaName, Type, Value, find_by_name, quote};
use lake::{Result, bail};

use super::{DAY, HOUR, MemoryEngine};
use crate::cell::Cell;

/// The name in an expression.
pub fn column_name(expression: &str) -> &str {
    expression.trim_matches('"')
}

impl Evaluator for MemoryEngine {
    fn convert(&self, text: &str, _from: &Column, to: &Column) -> Result<String> {
        let fits = to.ty.is_text() || text.parse().is_ok_and(|number| Cell::Int(number).fits(to.ty));
        if !fits {
            bail!(InvalidInput, "Could not convert '{text}' to {}", to.ty);
        }
        Ok(text.to_owned())
    }

    fn time_before_now(&self, interval: &str) -> Result<i64> {
        let (count, unit) = match interval.split_once(' ') {
            Some((count, "days")) => (count, DAY),
            Some((count, "hours")) => (count, HOUR),
            _ => bail!(InvalidInput, "'{interval}' is no interval"),
        };
        Ok(self.now() - count.parse::<i64>().unwrap() * unit)
    }

    fn columns_in(&self, expression: &str) -> Result<Vec<String>> {
        Ok(vec![column_name(expression).to_owned()])
    }

    fn check_expression(&self, expression: &str, columns: &[Column], _schema: &SchemaName) -> Result<()> {
        if find_by_name(columns, column_name(expression)).is_none() {
            bail!(Binder, "There is no column {expression}");
        }
        Ok(())
    }

    fn rename_column_in(&self, expression: &str, from: &str, to: &str) -> Result<String> {
        let name = column_name(expression);
        Ok(quote(if name == from { to } else { name }))
    }

    fn test_rows(&self, condition: &str, _: &[(Column, String)], _: &[&[Option<String>]]) -> Result<Vec<bool>> {
        bail!(NotSupported, "This engine has no SQL to evaluate {condition} with")
    }

    fn leaf_values(&self, rows: &Arc<InlinedRows>) -> Result<Vec<LeafTexts>> {
        let mut leaves = Vec::new();
        for (column, values) in rows.columns.iter().zip(&rows.cells) {
            let texts = values.iter().map(|value| Cell::from_value(value, column.ty).text());
            leaves.push((column.id, texts.collect()));
        }
        Ok(leaves)
    }

    fn has_type(&self, _ty: Type) -> bool {
        true
    }

    fn recode(&self, _column: &Column, _cell: &Value, _target: Dialect) -> Result<Option<Value>> {
        bail!(NotSupported, "This engine has no nested values")
    }
}
