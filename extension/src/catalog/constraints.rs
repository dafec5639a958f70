//! Between the lake's keys, checks and indexes and the bridge's.

use std::sync::Arc;

use lake::Result;
use lake::spec::{self, Column, ColumnId, Constraint, ObjectId, Snapshot, Table};
use lake::transaction::{Context, NewConstraint};

use super::clauses::stored_expression;
use super::{Relation, Session};
use crate::bridge::ffi::{self, ConstraintKind, Engine, TableConstraint, Text};
use crate::bridge::{Outcome, guard};

impl TableConstraint {
    fn of_kind(kind: ConstraintKind, columns: Vec<String>) -> Self {
        Self {
            kind,
            name: String::new(),
            columns,
            parent_columns: Vec::new(),
            parent_places: Vec::new(),
            expressions: Vec::new(),
            is_inline: false,
            comment: None::<String>.into(),
        }
    }

    /// For a table with these columns.
    pub fn to_new(&self, columns: &[Column], lake_name: &str) -> NewConstraint {
        let mut expressions = self
            .expressions
            .iter()
            .map(|sql| stored_expression(sql, lake_name, columns));
        match self.kind {
            ConstraintKind::Check => NewConstraint::Check(expressions.next().unwrap_or_default()),
            ConstraintKind::PrimaryKey | ConstraintKind::Unique => NewConstraint::Key {
                columns: self.columns.clone(),
                is_primary: self.kind == ConstraintKind::PrimaryKey,
                is_inline: self.is_inline,
            },
            ConstraintKind::ForeignKey => NewConstraint::Foreign {
                columns: self.columns.clone(),
                parent: self.name.clone(),
                parent_columns: self.parent_columns.clone(),
            },
            _ => NewConstraint::Index {
                name: self.name.clone(),
                is_unique: self.kind == ConstraintKind::UniqueIndex,
                terms: expressions.collect(),
                comment: self.comment.owned(),
            },
        }
    }
}

/// Each once, in order.
fn names_of(table: &Table, ids: &[ColumnId]) -> Vec<String> {
    let is_first = |(place, id): &(usize, &ColumnId)| !ids[..*place].contains(id);
    let columns = ids
        .iter()
        .enumerate()
        .filter(is_first)
        .filter_map(|(_, id)| table.column(*id));
    columns.map(|column| column.name.clone()).collect()
}

/// `None` for one that DuckDB does not show. Its SQL is as the lake stores it.
pub fn describe_constraint(
    context: Context<'_>,
    table: &Arc<Table>,
    constraint: &Constraint,
    at: Option<Snapshot>,
) -> Result<Option<TableConstraint>> {
    let plain = |kind| TableConstraint::of_kind(kind, names_of(table, &constraint.columns()));
    Ok(Some(match constraint {
        Constraint::Key(key) => TableConstraint {
            is_inline: key.is_inline,
            ..plain(if key.is_primary {
                ConstraintKind::PrimaryKey
            } else {
                ConstraintKind::Unique
            })
        },
        Constraint::Check(formula) => TableConstraint {
            expressions: vec![context.spell(formula, table)?],
            ..plain(ConstraintKind::Check)
        },
        Constraint::Index(index) => TableConstraint {
            name: index.name.clone(),
            expressions: index
                .terms
                .iter()
                .map(|term| context.spell(term, table))
                .collect::<Result<_>>()?,
            comment: index.comment.clone().into(),
            ..plain(if index.is_unique {
                ConstraintKind::UniqueIndex
            } else {
                ConstraintKind::Index
            })
        },
        Constraint::Foreign(key) => {
            let Some(reference) = context.reference(table, key, at)? else {
                return Ok(None);
            };
            let referenced = &reference.parent_terms.columns;
            let stored = || {
                reference
                    .parent
                    .columns
                    .iter()
                    .filter(|column| column.generated.is_none())
            };
            let place = |wanted: &Column| stored().position(|column| column.id == wanted.id);
            TableConstraint {
                name: reference.parent.name.clone(),
                parent_columns: referenced.iter().map(|column| column.name.clone()).collect(),
                parent_places: referenced.iter().filter_map(place).collect(),
                ..TableConstraint::of_kind(ConstraintKind::ForeignKey, names_of(table, &key.columns))
            }
        }
        Constraint::ReferencedBy(_) => return Ok(None),
    }))
}

impl Session {
    pub fn create_index(
        &self,
        engine: &Engine,
        table: &Relation,
        index: &TableConstraint,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let table = table.writable_table()?;
            let index = index.to_new(&table.columns, &self.name);
            self.context(engine).create_index(table, index, on_conflict.into())
        })
    }

    pub fn indexed_tables(&self, engine: &Engine, schema: i64, index: &Text) -> Outcome<Vec<Relation>> {
        guard(|| {
            if self.is_window() {
                return Ok(Vec::new());
            }
            let tables = self.context(engine).indexed_tables(ObjectId(schema), index.get())?;
            let present = |table| Relation {
                relation: spec::Relation::Table(table),
                at: None,
                succeeds: None,
            };
            Ok(tables.into_iter().map(present).collect())
        })
    }
}
