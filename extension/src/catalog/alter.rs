//! ALTER and COMMENT.

use lake::spec::{self, Column, ObjectId, find_by_name};
use lake::transaction::Alteration;
use lake::{Result, bail};

use super::clauses::{partition_by, sort_by, stored_expression, table_options};
use super::refusals::refuse;
use super::{Relation, Session};
use crate::bridge::ffi::{Alter, AlterKind, Engine, EntryKind, Unsupported};
use crate::bridge::{Outcome, guard};

/// Fails for a statement that the format has no place for, whatever the table.
fn check_supported(kind: EntryKind, alters: &[Alter]) -> Result<()> {
    for alter in alters {
        if alter.kind == AlterKind::Other {
            return Err(refuse(Unsupported::Alteration));
        }
        if !alter.column.generated.is_empty() {
            return Err(refuse(Unsupported::AddedGeneratedColumn));
        }
    }
    if matches!(kind, EntryKind::Macro | EntryKind::TableMacro | EntryKind::Other) {
        return Err(refuse(Unsupported::Comment));
    }
    Ok(())
}

fn alteration(alter: &Alter, columns: &[Column], lake_name: &str) -> Result<Alteration> {
    let path = alter.path.clone();
    let default = &alter.column.default_clause;
    let takes_whole_column = [
        AlterKind::Retype,
        AlterKind::SetDefault,
        AlterKind::SetNotNull,
        AlterKind::DropNotNull,
    ];
    if path.len() > 1 && takes_whole_column.contains(&alter.kind) {
        bail!(
            NotSupported,
            "DuckLake cannot alter the field \"{}\" by itself. To widen it, set the type of the whole column",
            path.join(".")
        );
    }
    Ok(match alter.kind {
        AlterKind::AddColumn => {
            let mut column = alter.column.field.to_column()?;
            column.default = default.as_initial(&column, lake_name);
            Alteration::Add {
                parent: path,
                column,
                if_absent: alter.is_conditional,
            }
        }
        AlterKind::DropColumn => Alteration::Drop {
            path,
            if_present: alter.is_conditional,
            cascade: alter.cascade,
        },
        AlterKind::Retype => Alteration::Retype {
            path,
            target: alter.column.field.to_column()?,
            using: alter.text.get().map(|sql| stored_expression(sql, lake_name, columns)),
        },
        AlterKind::SetDefault => {
            let column = path.first().and_then(|name| find_by_name(columns, name));
            Alteration::SetDefault {
                default: default.as_written(column, lake_name),
                path,
            }
        }
        AlterKind::Fill => Alteration::Fill {
            path,
            value: alter.text.owned(),
        },
        AlterKind::SetNotNull | AlterKind::DropNotNull => Alteration::SetNullable {
            path,
            nullable: alter.kind == AlterKind::DropNotNull,
        },
        AlterKind::CommentOnColumn => Alteration::CommentOnColumn {
            path,
            comment: alter.text.owned(),
        },
        AlterKind::PartitionBy => Alteration::PartitionBy(partition_by(&alter.partition_by)?),
        AlterKind::SortBy => Alteration::SortBy(sort_by(&alter.sort_by, columns, lake_name)),
        AlterKind::AddConstraint => Alteration::Constrain(alter.constraint.to_new(columns, lake_name)),
        AlterKind::RenameColumn => Alteration::RenameColumn {
            path,
            name: alter.text.value.clone(),
        },
        _ => bail!(Internal, "A change to a whole table is among those to its columns"),
    })
}

impl Session {
    pub fn can_fill(&self, engine: &Engine, relation: &Relation, column: usize) -> Outcome<bool> {
        guard(|| {
            let table = relation.table()?;
            Ok(self.context(engine).can_fill(table, &table.columns[column]))
        })
    }

    pub fn alter(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind, alters: &[Alter]) -> Outcome<()> {
        guard(|| {
            check_supported(kind, alters)?;
            let is_view = kind == EntryKind::View;
            let context = self.context(engine);
            let alter = &alters[0];
            // Nothing but its comment can be changed.
            if let Some(kind) = kind.of_object() {
                return context.comment_on_object(ObjectId(schema), kind, name, alter.text.owned());
            }
            if kind == EntryKind::Index {
                return context.comment_on_index(ObjectId(schema), name, alter.text.owned());
            }
            let relation = self.existing(engine, schema, name)?;
            match alter.kind {
                _ if is_view && !relation.is_view() => {
                    bail!(
                        Catalog,
                        "Can only modify table with ALTER TABLE statement: \"{name}\" is not a view"
                    )
                }
                AlterKind::Rename | AlterKind::Comment if relation.is_view() && !is_view => {
                    bail!(
                        Catalog,
                        "Can only modify view with ALTER VIEW statement: \"{name}\" is not a table"
                    )
                }
                AlterKind::Comment => return context.comment(&relation, alter.text.owned()),
                AlterKind::Rename if !matches!(relation, spec::Relation::Damaged(_)) => {
                    return context.rename(&relation, &alter.text.value);
                }
                _ => {}
            }
            match &relation {
                spec::Relation::Table(table) if alter.kind == AlterKind::SetOptions => {
                    context.set_table_options(table, &table_options(&alter.options)?)
                }
                spec::Relation::Table(table) if alter.kind == AlterKind::ResetOptions => {
                    context.reset_table_options(table, &alter.path)
                }
                spec::Relation::Table(table) => {
                    let alterations = alters.iter().map(|alter| alteration(alter, &table.columns, &self.name));
                    context.alter(table, alterations.collect::<Result<_>>()?)
                }
                spec::Relation::Damaged(table) => Err(table.error()),
                spec::Relation::View(view) if alter.kind == AlterKind::CommentOnColumn => {
                    context.comment_on_view_column(view, &alter.query_columns, &alter.path[0], alter.text.owned())
                }
                spec::Relation::View(_) => bail!(
                    NotSupported,
                    "A DuckLake view can only be renamed or commented on. Replace \"{name}\" to change it"
                ),
            }
        })
    }
}
