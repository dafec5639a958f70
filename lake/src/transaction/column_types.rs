//! The types that the lake's format or the engine lacks.

use std::slice;

use super::Context;
use crate::spec::{Column, Table, Type, walk};
use crate::{Error, Result, error};

impl Context<'_> {
    /// Fails unless the lake's format has the column's type, and those of its fields.
    pub(super) fn check_new_types(self, column: &Column) -> Result<()> {
        let Some(newer) = walk(slice::from_ref(column)).find(|field| !field.ty.is_in_1_0()) else {
            return Ok(());
        };
        let feature = format!("the {} type", newer.ty.sql());
        self.lake().version.require_1_1(&feature)
    }

    /// Gives the column of a query's result the type that a table made from it gets. Before 1.1, NULL is an INTEGER.
    pub fn adapt_result_column(self, column: &mut Column) {
        if column.ty == Type::Null && self.check_new_types(column).is_err() {
            column.ty = Type::Int32;
        }
        for child in &mut column.children {
            self.adapt_result_column(child);
        }
    }

    /// Fails with `NotSupported` unless the engine can hold all that the table's rows have in these columns.
    pub(crate) fn require_engine_types(self, table: &Table, columns: &[Column]) -> Result<()> {
        walk(columns).try_for_each(|column| self.require_types_of(table, column))
    }

    /// The same for the columns of all snapshots, which maintenance may copy.
    pub(crate) fn require_engine_types_ever(self, table: &Table) -> Result<()> {
        let mut versions = table.storage.column_versions.iter();
        versions.try_for_each(|version| self.require_types_of(table, &version.column))
    }

    fn require_types_of(self, table: &Table, column: &Column) -> Result<()> {
        let mut types = column.former_types.iter().chain([&column.ty]);
        match types.find(|ty| !self.engine.has_type(**ty)) {
            Some(ty) => Err(lacking_type(table, column, *ty)),
            None => Ok(()),
        }
    }
}

fn lacking_type(table: &Table, column: &Column, ty: Type) -> Error {
    error!(
        NotSupported,
        "Table \"{}\" stores \"{}\" as {}, a type that this version of DuckDB lacks. Use DuckDB 2 for that table",
        table.name,
        column.name,
        ty.sql()
    )
}
