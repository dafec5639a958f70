//! What the engine computes and tests for each row that it writes.

use std::collections::HashSet;
use std::slice;

use super::Writer;
use crate::scan::Terms;
use crate::spec::{Column, Formula, Table};
use crate::{Error, error};

/// The rules that go by one row. Keys are checked once the rows are stored.
#[derive(Debug, Default)]
pub struct RowRules {
    /// The indexes of the columns to compute, each after those that it needs, and with one expression.
    pub computed: Vec<(usize, Terms)>,
    /// The indexes of the columns that must have a value. The fields within a column never must.
    pub required: Vec<usize>,
    /// Each is one expression, which must not be false.
    pub checks: Vec<Terms>,
}

impl Writer {
    fn terms(&self, formula: &Formula) -> Terms {
        Terms::of_formulas(&self.columns, slice::from_ref(formula), &self.schema)
    }

    /// For the rows that a statement inserts or updates.
    pub fn rules_for_new_rows(&self) -> RowRules {
        let columns = &self.table.columns;
        let computed = generated_in_order(columns).into_iter();
        RowRules {
            computed: computed.map(|(index, formula)| (index, self.terms(formula))).collect(),
            required: (0..columns.len()).filter(|index| !columns[*index].nullable).collect(),
            checks: self.table.checks().map(|check| self.terms(check)).collect(),
        }
    }

    /// For rows that are copied from other parts. Nothing is asked of the values that stay, since they may be older
    /// than a constraint.
    pub fn rules_for_copies(&self) -> RowRules {
        let indexes = self.recomputed.iter().map(|(index, _)| *index);
        let computed = self.recomputed.iter();
        RowRules {
            computed: computed.map(|(index, formula)| (*index, self.terms(formula))).collect(),
            required: indexes.filter(|index| !self.columns[*index].nullable).collect(),
            checks: Vec::new(),
        }
    }
}

/// Each generated column after those that it is made from. DuckDB has refused any cycle.
fn generated_in_order(columns: &[Column]) -> Vec<(usize, &Formula)> {
    let generated = columns.iter().enumerate();
    let mut waiting: Vec<_> = generated
        .filter_map(|(index, column)| Some((index, column.generated.as_ref()?)))
        .collect();
    let mut unknown: HashSet<_> = waiting.iter().map(|(index, _)| columns[*index].id).collect();
    let mut ordered = Vec::new();
    loop {
        let before = ordered.len();
        ordered.extend(waiting.extract_if(.., |(index, formula)| {
            !formula.inputs.iter().any(|(id, _)| unknown.contains(id)) && unknown.remove(&columns[*index].id)
        }));
        if ordered.len() == before {
            return ordered;
        }
    }
}

/// The error, of kind `Constraint`, for a NULL in one of the [required](RowRules::required) columns.
pub fn null_violation(table: &Table, column: usize) -> Error {
    match table.columns.get(column) {
        Some(column) => error!(Constraint, "NOT NULL constraint failed: {}.{}", table.name, column.name),
        None => error!(Internal, "Table {} has no column {column}", table.name),
    }
}

/// The error for a row for which a check, given as SQL, is false.
pub fn check_violation(table: &Table, check: &str) -> Error {
    let name = &table.name;
    error!(
        Constraint,
        "CHECK constraint failed on table {name} with expression CHECK({check})"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{ColumnId, Type};

    fn made_from(id: i64, inputs: &[i64]) -> Column {
        let formula = Formula {
            sql: String::new(),
            inputs: inputs.iter().map(|input| (ColumnId(*input), String::new())).collect(),
        };
        Column {
            generated: Some(formula),
            ..Column::new(ColumnId(id), "", Type::Int32)
        }
    }

    #[test]
    fn a_generated_column_comes_after_those_that_it_is_made_from() {
        let stored = Column::new(ColumnId(4), "", Type::Int32);
        let columns = [made_from(1, &[2, 3]), made_from(2, &[3]), made_from(3, &[4]), stored];
        let order = generated_in_order(&columns).into_iter().map(|(index, _)| index);
        assert_eq!(Vec::from_iter(order), [2, 1, 0]);
    }
}
