//! The clauses that CREATE TABLE and ALTER TABLE share.

use lake::spec::text::stored_sql;
use lake::spec::{Column, DefaultValue, SortKey, Type};
use lake::transaction::{PartitionExpression, TableOption};
use lake::{Result, error};

use super::refusals::refuse;
use crate::bridge::ffi::{self, DefaultClause, DefaultKind, NewColumn, Unsupported};

/// Fails for a key that is neither a column nor a call whose last argument is one.
pub fn partition_by(keys: &[ffi::PartitionExpression]) -> Result<Vec<PartitionExpression>> {
    let convert = |key: &ffi::PartitionExpression| {
        Ok(PartitionExpression {
            function: key.function.clone(),
            constants: key.constants.clone(),
            column: key.column.owned().ok_or_else(|| refuse(Unsupported::PartitionKey))?,
        })
    };
    keys.iter().map(convert).collect()
}

pub fn sort_by(keys: &[ffi::SortKey], columns: &[Column], lake_name: &str) -> Vec<SortKey> {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let stored = |key: &ffi::SortKey| SortKey {
        expression: stored_sql::mark(&key.expression, lake_name, &names),
        ..key.into()
    };
    keys.iter().map(stored).collect()
}

/// Fails for a value that is missing, NULL or not constant.
pub fn table_options(given: &[ffi::Argument]) -> Result<Vec<TableOption>> {
    let convert = |option: &ffi::Argument| {
        let name = option.name.clone();
        let values: Option<Vec<_>> = option.values.iter().map(ffi::Text::owned).collect();
        let values = values.ok_or_else(|| {
            error!(
                Binder,
                "Option {name} needs a constant value other than NULL. To remove it, use ALTER TABLE ... RESET ({name})"
            )
        })?;
        Ok(TableOption { name, values })
    };
    given.iter().map(convert).collect()
}

impl NewColumn {
    /// Fails for a clause that the format has no place for.
    pub fn check_clauses(&self) -> Result<()> {
        if self.is_generated {
            return Err(refuse(Unsupported::GeneratedColumn));
        }
        if self.has_compression {
            return Err(refuse(Unsupported::Compression));
        }
        Ok(())
    }
}

impl DefaultClause {
    /// The default as the lake stores it for a column of this type, which is `None` if there is no such column.
    pub fn as_written(&self, ty: Option<Type>, lake_name: &str) -> DefaultValue {
        if self.is_expression_for(ty) {
            return DefaultValue::Expression(stored_sql::mark(&self.sql, lake_name, &[]));
        }
        self.as_literal()
    }

    /// The default of a column that is being added. A constant counts as its value, which the existing rows get.
    pub fn as_initial(&self, ty: Type) -> DefaultValue {
        let is_folded = self.kind == DefaultKind::Expression && self.is_constant;
        if self.is_expression_for(Some(ty)) && !is_folded {
            return DefaultValue::Expression(self.sql.clone());
        }
        self.as_literal()
    }

    fn is_expression_for(&self, ty: Option<Type>) -> bool {
        // The catalog keeps only the text of a literal, which as a VARIANT would be a string.
        self.kind == DefaultKind::Expression || (self.is_number && ty == Some(Type::Variant))
    }

    fn as_literal(&self) -> DefaultValue {
        match self.value.owned() {
            Some(text) if self.is_constant => DefaultValue::Literal(text),
            _ => DefaultValue::None,
        }
    }
}
