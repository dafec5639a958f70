//! Refuses the names and texts that the catalog cannot hold.

use super::Context;
use crate::catalog::inlined;
use crate::engine::Dialect;
use crate::spec::{Column, DefaultValue, FormatVersion, Table};
use crate::{Result, bail};

/// Since format 1.1, no new column may begin with it.
const RESERVED_PREFIX: &str = "_ducklake_";

impl Context<'_> {
    /// Fails if the catalog cannot store the text. `what` begins the message.
    pub(crate) fn check_text(self, what: &str, text: &str) -> Result<()> {
        if text.contains('\0') && self.lake().database.dialect() == Dialect::Postgres {
            bail!(
                InvalidInput,
                "{what} cannot hold a NUL character in a PostgreSQL catalog. Leave it out"
            );
        }
        Ok(())
    }

    /// Fails unless a top-level column of the table may have the name.
    pub(super) fn check_column_name(self, table: &Table, name: &str) -> Result<()> {
        let version = self.lake().version;
        if version >= FormatVersion::V1_1 && name.to_ascii_lowercase().starts_with(RESERVED_PREFIX) {
            bail!(
                Binder,
                "Column name \"{name}\" is reserved by DuckLake for internal use, like all that begin with \
                 {RESERVED_PREFIX}. Choose another"
            );
        }
        if inlined::is_reserved(version, name) && self.inlining_limit(table)? > 0 {
            bail!(
                Binder,
                "Column name \"{name}\" is reserved by DuckLake for internal use when data inlining is enabled. Choose another, \
                 or first call set_option('data_inlining_row_limit', 0)"
            );
        }
        self.check_text("A column name", name)
    }

    /// Fails unless the table may get the top-level column, by its name and its default.
    pub(super) fn check_column(self, table: &Table, column: &Column) -> Result<()> {
        if let DefaultValue::Literal(text) | DefaultValue::Expression(text) = &column.default {
            self.check_text("A default value", text)?;
        }
        self.check_column_name(table, &column.name)
    }
}
