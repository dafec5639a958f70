//! The clauses that CREATE TABLE and ALTER TABLE share.

use lake::spec::text::stored_sql;
use lake::spec::{Column, DefaultValue, SortKey, Type};
use lake::transaction::{PartitionExpression, TableOption};
use lake::{Result, error};

use super::refusals::refuse;
use crate::bridge::ffi::{self, DefaultClause, DefaultKind, Unsupported};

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
    let stored = |key: &ffi::SortKey| SortKey {
        expression: stored_expression(&key.expression, lake_name, columns),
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

impl DefaultClause {
    /// The default as the lake stores it for a column, which is `None` if there is no such column.
    pub fn as_written(&self, column: Option<&Column>, lake_name: &str) -> DefaultValue {
        // Other writers know no type of ours, which the SQL of such a constant may name.
        let is_declared = column.is_some_and(|column| column.declared.is_some() && !column.ty.is_nested());
        if self.is_expression_for(column.map(|column| column.ty)) && !(is_declared && self.is_constant) {
            return DefaultValue::Expression(stored_expression(&self.sql, lake_name, &[]));
        }
        self.as_literal()
    }

    /// The default of a column that is being added. A constant counts as its value, which the existing rows get.
    pub fn as_initial(&self, column: &Column, lake_name: &str) -> DefaultValue {
        let is_folded = self.kind == DefaultKind::Expression && self.is_constant;
        if is_folded && (!column.ty.is_nested() || self.value.is_null) {
            return self.as_literal();
        }
        self.as_written(Some(column), lake_name)
    }

    fn is_expression_for(&self, ty: Option<Type>) -> bool {
        // The catalog keeps only the text of a literal, which as a VARIANT would be a string. It keeps none for a nested type.
        let is_nested = self.kind == DefaultKind::Literal && !self.value.is_null && ty.is_some_and(Type::is_nested);
        self.kind == DefaultKind::Expression || (self.is_number && ty == Some(Type::Variant)) || is_nested
    }

    fn as_literal(&self) -> DefaultValue {
        match self.value.owned() {
            Some(text) if self.is_constant => DefaultValue::Literal(text),
            _ => DefaultValue::None,
        }
    }
}

/// SQL over some columns, in the form that means the same under whichever name the lake is attached.
pub fn stored_expression(sql: &str, lake_name: &str, columns: &[Column]) -> String {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    stored_sql::mark(sql, lake_name, &names)
}
