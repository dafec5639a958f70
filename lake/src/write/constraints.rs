//! What the rows that a statement writes must satisfy.

use crate::spec::Table;
use crate::{Error, error};

/// The indexes of the table's columns in which an inserted or updated row must have a value.
///
/// The fields within a column are never required. Nor is anything of rows that are only copied to another file, since
/// they may be older than the constraint.
pub fn required_columns(table: &Table) -> impl Iterator<Item = usize> {
    let columns = table.columns.iter().enumerate();
    columns.filter(|(_, column)| !column.nullable).map(|(index, _)| index)
}

/// The error, of kind `Constraint`, for a NULL in one of the [`required_columns`].
pub fn null_violation(table: &Table, column: usize) -> Error {
    match table.columns.get(column) {
        Some(column) => error!(Constraint, "NOT NULL constraint failed: {}.{}", table.name, column.name),
        None => error!(Internal, "Table {} has no column {column}", table.name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use crate::spec::{Column, ColumnId, Type};

    fn required(id: i64, name: &str) -> Column {
        Column {
            nullable: false,
            ..Column::new(ColumnId(id), name, Type::Int32)
        }
    }

    fn orders() -> Table {
        let address = Column {
            children: vec![required(2, "number")],
            ..Column::new(ColumnId(1), "address", Type::Struct)
        };
        Table {
            name: "orders".to_owned(),
            columns: vec![address, required(3, "id")],
            ..Table::default()
        }
    }

    #[test]
    fn whole_columns_are_required_and_their_fields_are_not() {
        assert_eq!(required_columns(&orders()).collect::<Vec<_>>(), [1]);
    }

    #[test]
    fn a_violation_names_the_table_and_the_column() {
        let error = null_violation(&orders(), 1);
        assert_eq!(error.kind, ErrorKind::Constraint);
        assert_eq!(error.to_string(), "NOT NULL constraint failed: orders.id");
    }
}
