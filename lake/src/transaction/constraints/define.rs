//! Turns the constraints that a statement names into those that a table keeps.

use crate::spec::text::stored_sql;
use crate::spec::*;
use crate::transaction::Context;
use crate::{Result, bail, error};

/// A constraint as it was written, with columns by name.
#[derive(Clone, Debug)]
pub enum NewConstraint {
    /// PRIMARY KEY or UNIQUE.
    Key {
        /// In order.
        columns: Vec<String>,
        /// Its columns become NOT NULL.
        is_primary: bool,
        /// Whether it stands in its column's definition.
        is_inline: bool,
    },
    /// The SQL of a CHECK.
    Check(String),
    /// Only for a new table.
    Foreign {
        /// Those of the new table.
        columns: Vec<String>,
        /// A table of the same schema, or the new one itself.
        parent: String,
        /// Those of one of its keys.
        parent_columns: Vec<String>,
    },
    /// Its name is not checked here.
    Index {
        /// Without its schema.
        name: String,
        /// Any other is only listed.
        is_unique: bool,
        /// SQL for each.
        terms: Vec<String>,
        /// That of an index which is copied from another database.
        comment: Option<String>,
    },
}

fn ids_of(table: &Table, names: &[String]) -> Result<Vec<ColumnId>> {
    let id_of = |name: &String| match find_by_name(&table.columns, name) {
        Some(column) if column.generated.is_some() => bail!(Binder, "The generated column \"{name}\" can be in no key"),
        Some(column) => Ok(column.id),
        None => bail!(
            Catalog,
            "table \"{}\" does not have a column named \"{name}\"",
            table.name
        ),
    };
    names.iter().map(id_of).collect()
}

/// The columns of the parent's key that has these names.
pub(super) fn referenced_key(parent: &Table, names: &[String]) -> Result<Vec<(ColumnId, String)>> {
    let ids = ids_of(parent, names)?;
    if !parent.keys().any(|key| key.columns == ids) {
        bail!(
            Binder,
            "A foreign key needs a primary key or unique constraint on the columns {} of table \"{}\"",
            names.join(", "),
            parent.name
        );
    }
    Ok(ids.into_iter().zip(names.iter().cloned()).collect())
}

impl Context<'_> {
    /// Finds the columns that the SQL mentions. Any other name in it is a function's, or the engine has refused it.
    pub(in crate::transaction) fn formula(self, columns: &[Column], sql: String) -> Result<Formula> {
        self.check_text("An expression", &sql)?;
        let mut inputs: Vec<(ColumnId, String)> = Vec::new();
        for name in self.engine.columns_in(&sql)? {
            if let Some(column) = find_by_name(columns, &name)
                && !inputs.iter().any(|(id, _)| *id == column.id)
            {
                inputs.push((column.id, column.name.clone()));
            }
        }
        Ok(Formula { sql, inputs })
    }

    /// The formula's SQL, with the names that its columns have in the table.
    pub fn spell(self, formula: &Formula, table: &Table) -> Result<String> {
        let renamed = formula.inputs.iter().filter_map(|(id, written)| {
            let present = &table.column(*id)?.name;
            (present != written).then(|| (written, format!("_ducklake_column_{id}"), present))
        });
        // Two columns may have exchanged their names.
        let renamed: Vec<_> = renamed.collect();
        let mut sql = formula.sql.clone();
        for (written, interim, _) in &renamed {
            sql = self.engine.rename_column_in(&sql, written, interim)?;
        }
        for (_, interim, present) in &renamed {
            sql = self.engine.rename_column_in(&sql, interim, present)?;
        }
        Ok(if renamed.is_empty() {
            sql
        } else {
            stored_sql::mark_like(&sql, &formula.sql)
        })
    }

    /// Adds them to a table that is not yet the transaction's, and looks at no row.
    pub(in crate::transaction) fn define_constraints(self, table: &mut Table, new: Vec<NewConstraint>) -> Result<()> {
        // A table can refer to a key of its own that is written later.
        let mut with_keys = table.clone();
        for key in new.iter().filter(|new| matches!(new, NewConstraint::Key { .. })) {
            let key = self.define(&with_keys, key.clone())?;
            with_keys.constraints.push(key);
        }
        for constraint in new {
            let defined = match constraint {
                NewConstraint::Key { .. } => self.define(table, constraint)?,
                _ => self.define(&with_keys, constraint)?,
            };
            if let Constraint::Key(key) = &defined {
                for column in &mut table.columns {
                    column.nullable &= !(key.is_primary && key.columns.contains(&column.id));
                }
            }
            table.constraints.push(defined);
        }
        Ok(())
    }

    fn define(self, table: &Table, new: NewConstraint) -> Result<Constraint> {
        Ok(match new {
            NewConstraint::Key {
                columns,
                is_primary,
                is_inline,
            } => {
                if is_primary && table.keys().any(|key| key.is_primary) {
                    bail!(
                        Catalog,
                        "table \"{}\" can have only one primary key. For another key, use CREATE UNIQUE INDEX",
                        table.name
                    );
                }
                Constraint::Key(UniqueKey {
                    columns: ids_of(table, &columns)?,
                    is_primary,
                    is_inline,
                })
            }
            NewConstraint::Check(sql) => Constraint::Check(self.formula(&table.columns, sql)?),
            NewConstraint::Foreign {
                columns,
                parent,
                parent_columns,
            } => {
                let other = if parent.eq_ignore_ascii_case(&table.name) {
                    None
                } else {
                    let found = self.relation(table.schema, &parent, None)?;
                    let found = found.as_ref().and_then(Relation::table).cloned();
                    Some(found.ok_or_else(|| error!(Catalog, "Table with name {parent} does not exist"))?)
                };
                Constraint::Foreign(ForeignKey {
                    columns: ids_of(table, &columns)?,
                    parent: other.as_deref().map(TableLink::to),
                    parent_columns: referenced_key(other.as_deref().unwrap_or(table), &parent_columns)?,
                })
            }
            NewConstraint::Index {
                name,
                is_unique,
                terms,
                comment,
            } => {
                let terms = terms.into_iter().map(|sql| self.formula(&table.columns, sql));
                Constraint::Index(Index {
                    name,
                    is_unique,
                    terms: terms.collect::<Result<_>>()?,
                    comment,
                })
            }
        })
    }
}
