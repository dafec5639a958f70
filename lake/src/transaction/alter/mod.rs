//! ALTER and COMMENT.

mod column;
mod dependents;
mod layout;
mod recompute;
mod stored_rows;

use std::sync::Arc;

pub(super) use column::widen;
pub use layout::PartitionExpression;

use recompute::Recomputed;

use super::{Context, NewConstraint, columns};
use crate::spec::{COMMENT_TAG, Column, DefaultValue, Relation, SortKey, Table, View, same_row_type};
use crate::{Result, bail};

/// One change to a table's definition. A path names a column, and then any fields within it, in any ASCII case.
#[derive(Clone, Debug)]
pub enum Alteration {
    /// Adds a column, or a field to a struct. Existing rows get its default, and are written again unless the catalog can hold that.
    Add {
        /// The struct, or empty for the table itself.
        parent: Vec<String>,
        /// Its ids are assigned here.
        column: Column,
        /// A name that is taken is no error.
        if_absent: bool,
    },
    /// Fails for the last member of a table or struct, and for a column that the layout or a constraint needs.
    Drop {
        /// The column or field.
        path: Vec<String>,
        /// A path that names nothing is no error.
        if_present: bool,
        /// The columns that are generated from it go too.
        cascade: bool,
    },
    /// The sort keys follow.
    RenameColumn {
        /// The column or field.
        path: Vec<String>,
        /// Its new name.
        name: String,
    },
    /// Unless the type widens, the rows are written again. Struct fields are matched by name, and may be added or dropped.
    Retype {
        /// The column or field.
        path: Vec<String>,
        /// A column of the new type.
        target: Column,
        /// SQL for the new values, if they are more than casts of the old ones.
        using: Option<String>,
    },
    /// Leaves the existing rows as they are.
    SetDefault {
        /// The column or field.
        path: Vec<String>,
        /// For later inserts.
        default: DefaultValue,
    },
    /// Gives the existing rows a value in a column for which [`Context::can_fill`] holds.
    Fill {
        /// The column.
        path: Vec<String>,
        /// In its text form.
        value: Option<String>,
    },
    /// NOT NULL fails if a row has NULL there.
    SetNullable {
        /// The column.
        path: Vec<String>,
        /// False means NOT NULL.
        nullable: bool,
    },
    /// Replaces any earlier comment.
    CommentOnColumn {
        /// The column or field.
        path: Vec<String>,
        /// `None` removes it.
        comment: Option<String>,
    },
    /// For later files. Without keys, they are not partitioned.
    PartitionBy(Vec<PartitionExpression>),
    /// For later files. Without keys, they are not sorted.
    SortBy(Vec<SortKey>),
    /// Adds a key or an index. Fails if the rows break it.
    Constrain(NewConstraint),
}

impl Context<'_> {
    /// Renames a table or view within its schema. Fails if another has the name.
    pub fn rename(self, relation: &Relation, name: &str) -> Result<()> {
        self.check_text("A name", name)?;
        if self
            .relation(relation.schema(), name, None)?
            .is_some_and(|other| other.id() != relation.id())
        {
            bail!(
                Catalog,
                "Could not rename \"{}\" to \"{name}\": another entry with this name already exists!",
                relation.name()
            );
        }
        self.replace(relation, relation.renamed(name));
        Ok(())
    }

    /// Replaces the comment on a table or view. `None` removes it.
    pub fn comment(self, relation: &Relation, comment: Option<String>) -> Result<()> {
        self.check_text("A comment", comment.as_deref().unwrap_or_default())?;
        let mut commented = relation.clone();
        let tags = match &mut commented {
            Relation::Table(table) => &mut Arc::make_mut(table).tags,
            Relation::View(view) => &mut Arc::make_mut(view).tags,
            Relation::Damaged(table) => return Err(table.error()),
        };
        match comment {
            Some(comment) => tags.insert(COMMENT_TAG.to_owned(), comment),
            None => tags.remove(COMMENT_TAG),
        };
        self.replace(relation, commented);
        Ok(())
    }

    /// Replaces the comment on the column that the view shows as `column`. `None` removes it. `query_columns` are the
    /// names that the view's query gives.
    pub fn comment_on_view_column(
        self,
        old: &Arc<View>,
        query_columns: &[String],
        column: &str,
        comment: Option<String>,
    ) -> Result<()> {
        self.lake().version.require_1_1("COMMENT ON COLUMN for views")?;
        self.check_text("A comment", comment.as_deref().unwrap_or_default())?;
        let shown = old.aliases.iter().chain(query_columns.iter().skip(old.aliases.len()));
        let mut names = query_columns.iter().zip(shown);
        let Some((in_query, _)) = names.find(|(_, shown)| shown.eq_ignore_ascii_case(column)) else {
            bail!(
                Binder,
                "View \"{}\" does not have a column with name \"{column}\"",
                old.name
            );
        };
        let mut view = View::clone(old);
        match comment {
            Some(comment) => view.column_comments.insert(in_query.clone(), comment),
            None => view.column_comments.remove(in_query),
        };
        self.replace(&Relation::View(old.clone()), Relation::View(Arc::new(view)));
        Ok(())
    }

    /// Gives a table or view a new definition under the same id, and checks nothing.
    pub(crate) fn replace(self, old: &Relation, new: Relation) {
        let mut changes = self.transaction.changes.lock();
        if let Some(table) = new.table()
            && changes.tables.contains_key(&table.id)
        {
            changes.of_table(table).table = table.clone();
        }
        changes.record_relation(Some(old), new);
    }

    /// Makes all of the changes, in order, or none. `old` is the table as the transaction has it now.
    pub fn alter(self, old: &Arc<Table>, alterations: Vec<Alteration>) -> Result<()> {
        let mut table = Table::clone(old);
        let mut recomputed = Vec::new();
        for alteration in alterations {
            recomputed.extend(self.apply(&mut table, alteration)?);
        }
        if recomputed.is_empty() {
            return self.redefine(old, &Arc::new(table));
        }
        recompute::redefine(self, old, &Arc::new(table), &recomputed)
    }

    /// Gives a table a new definition, and fits its inlined rows to that.
    pub(super) fn redefine(self, old: &Arc<Table>, table: &Arc<Table>) -> Result<()> {
        if !same_row_type(&old.columns, &table.columns) {
            stored_rows::require_json(self, old, table)?;
            self.vacate_inlined_tables(old, &table.columns)?;
            self.reshape_inlined(table)?;
        }
        self.replace(&Relation::Table(old.clone()), Relation::Table(table.clone()));
        Ok(())
    }

    /// Changes a table that is not yet the transaction's. Returns any column that its rows still lack the values of.
    pub(super) fn apply(self, table: &mut Table, alteration: Alteration) -> Result<Option<Recomputed>> {
        match alteration {
            Alteration::Add {
                parent,
                column,
                if_absent,
            } => {
                if !(if_absent && column::is_taken(table, &parent, &column.name)?) {
                    return column::add(self, table, &parent, column);
                }
            }
            Alteration::Drop {
                path,
                if_present,
                cascade,
            } => {
                if !(if_present && columns::find(&mut table.columns, &path).is_none()) {
                    column::remove(self, table, &path, cascade)?;
                }
            }
            Alteration::RenameColumn { path, name } => column::rename(self, table, &path, name)?,
            Alteration::Retype { path, target, using } => return column::retype(self, table, &path, target, using),
            Alteration::SetDefault { path, default } => column::set_default(self, table, &path, default)?,
            Alteration::Fill { path, value } => columns::require(table, &path)?.initial_default = value,
            Alteration::SetNullable { path, nullable: true } => column::drop_not_null(table, &path)?,
            Alteration::SetNullable { path, nullable: false } => column::set_not_null(self, table, &path)?,
            Alteration::CommentOnColumn { path, comment } => {
                self.check_text("A comment", comment.as_deref().unwrap_or_default())?;
                columns::require(table, &path)?.comment = comment;
            }
            Alteration::PartitionBy(expressions) => layout::partition_by(self, table, &expressions)?,
            Alteration::SortBy(keys) => layout::sort_by(self.engine, table, keys)?,
            Alteration::Constrain(new) => {
                let before = Arc::new(table.clone());
                self.define_constraints(table, vec![new])?;
                stored_rows::require_constraints(self, &before, table)?;
            }
        }
        Ok(None)
    }
}
