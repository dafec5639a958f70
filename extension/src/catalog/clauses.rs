//! The clauses that CREATE TABLE and ALTER TABLE share.

use lake::spec::text::stored_sql;
use lake::spec::{Column, DefaultValue, SortKey};
use lake::transaction::PartitionExpression;

use crate::bridge::ffi::{self, Field};

pub fn partition_by(expressions: &[ffi::PartitionExpression]) -> Vec<PartitionExpression> {
    let convert = |key: &ffi::PartitionExpression| PartitionExpression {
        function: key.function.clone(),
        constants: key.constants.clone(),
        column: key.column.clone(),
    };
    expressions.iter().map(convert).collect()
}

pub fn sort_by(keys: &[ffi::SortKey], columns: &[Column], lake_name: &str) -> Vec<SortKey> {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let stored = |key: &ffi::SortKey| SortKey {
        expression: stored_sql::mark(&key.expression, lake_name, &names),
        ..key.into()
    };
    keys.iter().map(stored).collect()
}

pub fn stored_default(field: &Field, lake_name: &str) -> DefaultValue {
    match field.default_value() {
        DefaultValue::Expression(sql) => DefaultValue::Expression(stored_sql::mark(&sql, lake_name, &[])),
        other => other,
    }
}
