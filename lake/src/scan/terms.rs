//! The values that a constraint takes from each row.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::spec::promotion::can_promote;
use crate::spec::{Column, ColumnId, Formula, SchemaName, Table};

/// Some columns as they are stored, or expressions over them as they are declared.
#[derive(Clone, Debug)]
pub struct Terms {
    /// What to read, by id.
    pub columns: Vec<Column>,
    /// SQL over the names of `columns`. If there is none, the terms are the columns themselves.
    pub expressions: Vec<String>,
    /// Where the macros of the expressions are found.
    pub schema: SchemaName,
}

impl Terms {
    /// Any id that the table lacks is left out.
    pub(crate) fn of_columns(table: &Table, ids: impl IntoIterator<Item = ColumnId>) -> Self {
        let as_stored = |column: &Column| Column {
            declared: None,
            ..column.clone()
        };
        Self {
            columns: ids
                .into_iter()
                .filter_map(|id| table.column(id))
                .map(as_stored)
                .collect(),
            expressions: Vec::new(),
            schema: SchemaName::main(),
        }
    }

    /// The formulas must have been written at one time, so that they agree on the names.
    pub(crate) fn of_formulas(columns: &[Column], formulas: &[Formula], schema: &SchemaName) -> Self {
        let mut inputs: Vec<Column> = Vec::new();
        for column in formulas.iter().flat_map(|formula| formula.columns(columns)) {
            if !inputs.iter().any(|known| known.id == column.id) {
                inputs.push(column);
            }
        }
        Self {
            columns: inputs,
            expressions: formulas.iter().map(|formula| formula.sql.clone()).collect(),
            schema: schema.clone(),
        }
    }

    /// What a message calls each term.
    pub(crate) fn labels(&self) -> Vec<&str> {
        match &self.expressions[..] {
            [] => self.columns.iter().map(|column| column.name.as_str()).collect(),
            expressions => expressions.iter().map(String::as_str).collect(),
        }
    }

    /// Reads each column in the type of its counterpart, where another writer has widened only that.
    pub(crate) fn widen_to(&mut self, other: &Self) {
        for (own, other) in self.columns.iter_mut().zip(&other.columns) {
            if can_promote(own.ty, other.ty) {
                own.former_types.push(own.ty);
                own.ty = other.ty;
            }
        }
    }

    /// Equal for terms that give the rows of one table the same values.
    pub(super) fn signature(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for column in &self.columns {
            (column.id, column.ty, &column.former_types, &column.initial_default).hash(&mut hasher);
            (!self.expressions.is_empty()).then_some(&column.name).hash(&mut hasher);
        }
        self.expressions.hash(&mut hasher);
        hasher.finish()
    }
}
