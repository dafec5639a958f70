//! The rows of `ducklake_column` for one table. `before` is absent for a new one.

use std::collections::BTreeMap;

use super::{Planner, SQL_DIALECT};
use crate::catalog::rows::ColumnRow;
use crate::catalog::writes::Ended;
use crate::spec::{Column, ColumnId, DefaultValue, ObjectId, Table, Type, find_by_id, leaves};

impl Planner<'_> {
    /// Gives a new row to each column or field that differs. Returns whether any does, or an id was used up.
    pub(super) fn plan_columns(&mut self, before: Option<&Table>, table: &Table) -> bool {
        let table_id = self.ids.object(table.id);
        let old = self.column_rows(table_id, before.map_or(&[], |before| &before.columns));
        let new = self.column_rows(table_id, &table.columns);
        let outdated = old.keys().filter(|id| old.get(id) != new.get(id));
        let outdated: Vec<ColumnId> = outdated.copied().collect();
        let mut changed = !outdated.is_empty() || last_passing_id(before, table).is_some();
        if !outdated.is_empty() {
            self.ended.push(Ended::Columns {
                table: table_id,
                columns: outdated,
            });
        }
        for (id, row) in new {
            if old.get(&id) != Some(&row) {
                self.rows.columns.push(ColumnRow {
                    column_order: column_order(table, id),
                    ..row
                });
                changed = true;
            }
        }
        changed
    }

    /// The transaction's files may hold columns and types that the table had only within it. Rows that are never
    /// visible keep such an id taken, and tell readers of such a type.
    pub(super) fn record_passing_columns(&mut self, before: Option<&Table>, table: &Table) {
        let table_id = self.ids.object(table.id);
        if let Some(id) = last_passing_id(before, table) {
            self.add_invisible_column(table_id, &Column::new(id, "dropped", Type::Boolean));
        }
        for column in leaves(&table.columns).filter(|column| !column.former_types.is_empty()) {
            let old = before.and_then(|before| find_by_id(&before.columns, column.id));
            let recorded_types = old.map_or(0, |old| old.former_types.len() + usize::from(old.ty != Type::Null));
            for ty in column.former_types.iter().skip(recorded_types) {
                self.add_invisible_column(table_id, &Column::new(column.id, &column.name, *ty));
            }
        }
    }

    fn add_invisible_column(&mut self, table: ObjectId, column: &Column) {
        self.rows.columns.push(ColumnRow {
            end_snapshot: Some(self.snapshot),
            ..self.column_row(table, column, None)
        });
    }

    /// The rows that columns and all their fields would get now, each ordered by its id.
    fn column_rows(&self, table: ObjectId, columns: &[Column]) -> BTreeMap<ColumnId, ColumnRow> {
        let mut rows = BTreeMap::new();
        let mut unvisited: Vec<_> = columns.iter().map(|column| (column, None)).collect();
        while let Some((column, parent)) = unvisited.pop() {
            rows.insert(column.id, self.column_row(table, column, parent));
            unvisited.extend(column.children.iter().map(|child| (child, Some(column.id))));
        }
        rows
    }

    fn column_row(&self, table: ObjectId, column: &Column, parent: Option<ColumnId>) -> ColumnRow {
        let (default, default_type) = match &column.default {
            _ if column.ty.is_nested() => ("NULL", ""),
            DefaultValue::None => ("NULL", "literal"),
            // As a literal, this text would mean that there is no default.
            DefaultValue::Literal(text) if text == "NULL" => ("'NULL'", "expression"),
            DefaultValue::Literal(text) => (text.as_str(), "literal"),
            DefaultValue::Expression(sql) => (sql.as_str(), "expression"),
        };
        ColumnRow {
            column_id: column.id,
            begin_snapshot: self.snapshot,
            end_snapshot: None,
            table_id: table,
            column_order: column.id.0,
            column_name: column.name.clone(),
            column_type: column.ty.to_string(),
            initial_default: column.initial_default.clone(),
            default_value: Some(default.to_owned()),
            nulls_allowed: Some(column.nullable),
            parent_column: parent,
            default_value_type: Some(default_type.to_owned()),
            default_value_dialect: Some(SQL_DIALECT.to_owned()),
        }
    }
}

/// A column keeps the place that it has had. A new one takes that of the column it replaces, or else stands by its id.
fn column_order(table: &Table, id: ColumnId) -> i64 {
    let versions = &table.storage.column_versions;
    if let Some(stored) = versions.iter().find(|version| version.column.id == id) {
        return stored.order;
    }
    let top_level = table.columns.iter().find(|column| column.id == id);
    top_level.and_then(|column| column.order).unwrap_or(id.0)
}

/// The highest column id, if the transaction gave it to a column that it has dropped again.
fn last_passing_id(before: Option<&Table>, table: &Table) -> Option<ColumnId> {
    let last = ColumnId(table.next_column_id.0 - 1);
    let is_new = before.is_none_or(|before| last >= before.next_column_id);
    (is_new && find_by_id(&table.columns, last).is_none()).then_some(last)
}
