//! DuckDB's casts and expressions, for the lake.

use std::sync::Arc;

use lake::Result;
use lake::engine::{Dialect, Evaluator};
use lake::prune::{InlinedRows, RUN_LENGTH};
use lake::spec::{Column, ColumnId, SchemaName, Type, Value};

use crate::bridge::ffi::{self, Cell, Engine, Field};
use crate::bridge::from_engine;
use crate::catalog::schemas;
use crate::scan::decoded;
use crate::values::{fields, texts};

impl Evaluator for Engine {
    fn has_type(&self, ty: Type) -> bool {
        ty != Type::TimestampTzNs || ffi::HasZonedNanoseconds()
    }

    fn convert(&self, text: &str, from: &Column, to: &Column) -> Result<String> {
        from_engine(self.Convert(text, &from.into(), &to.into()))
    }

    fn time_before_now(&self, interval: &str) -> Result<i64> {
        from_engine(self.TimeBeforeNow(interval))
    }

    fn columns_in(&self, expression: &str) -> Result<Vec<String>> {
        from_engine(self.ColumnsIn(expression))
    }

    fn check_expression(&self, expression: &str, columns: &[Column], schema: &SchemaName) -> Result<()> {
        from_engine(self.CheckExpression(expression, &fields(columns), &schemas::to_host(schema)))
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
        let fields: Vec<Field> = columns.iter().map(|(column, _)| column.into()).collect();
        let synonyms: Vec<_> = columns.iter().map(|(_, synonym)| synonym.clone()).collect();
        if rows.is_empty() {
            // Even without rows, the condition is checked.
            from_engine(self.TestRows(condition, &fields, &synonyms, &[]))?;
        }
        let mut verdicts = Vec::new();
        for run in rows.chunks(RUN_LENGTH) {
            let mut cells = Vec::new();
            for column in 0..columns.len() {
                cells.extend(run.iter().map(|row| Cell::from(&row[column].clone().into())));
            }
            let passes = from_engine(self.TestRows(condition, &fields, &synonyms, &cells))?;
            verdicts.extend(passes.into_iter().map(|passes| passes != 0));
        }
        Ok(verdicts)
    }

    fn leaf_values(&self, rows: &Arc<InlinedRows>) -> Result<Vec<(ColumnId, Vec<Option<String>>)>> {
        let leaves = from_engine(ffi::LeafValuesOf(&fields(&rows.columns), &*decoded(self, rows)?))?;
        Ok(leaves
            .iter()
            .map(|leaf| (ColumnId(leaf.id), texts(&leaf.values)))
            .collect())
    }

    fn recode(&self, column: &Column, cell: &Value, target: Dialect) -> Result<Option<Value>> {
        let natively = target == Dialect::DuckDb;
        let recoded = from_engine(ffi::RecodeCell(self, &column.into(), &cell.into(), natively))?;
        Ok(Some(Value::from(recoded)).filter(|cell| *cell != Value::Null))
    }
}
