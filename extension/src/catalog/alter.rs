//! ALTER and COMMENT.

use lake::spec::{self, Column};
use lake::transaction::Alteration;
use lake::{Result, bail};

use super::clauses::{partition_by, sort_by, stored_default};
use super::{Relation, Session};
use crate::bridge::ffi::{Alter, AlterKind, Engine};
use crate::bridge::{Outcome, guard};

fn alteration(alter: &Alter, columns: &[Column], lake_name: &str) -> Result<Alteration> {
    let path = alter.path.clone();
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
        AlterKind::AddColumn => Alteration::Add {
            parent: path,
            column: alter.field.to_column()?,
            if_absent: alter.is_lenient,
        },
        AlterKind::DropColumn => Alteration::Drop {
            path,
            if_present: alter.is_lenient,
        },
        AlterKind::Retype => Alteration::Retype {
            path,
            target: alter.field.to_column()?,
        },
        AlterKind::SetDefault => Alteration::SetDefault {
            path,
            default: stored_default(&alter.field, lake_name),
            is_constant: alter.is_lenient,
        },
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
        AlterKind::PartitionBy => Alteration::PartitionBy(partition_by(&alter.partition_by)),
        AlterKind::SortBy => Alteration::SortBy(sort_by(&alter.sort_by, columns, lake_name)),
        _ => Alteration::RenameColumn {
            path,
            name: alter.text.value.clone(),
        },
    })
}

impl Session {
    pub fn can_fill(&self, engine: &Engine, relation: &Relation, column: usize) -> Outcome<bool> {
        guard(|| {
            let table = relation.table()?;
            Ok(self.context(engine).can_fill(table, &table.columns[column]))
        })
    }

    pub fn alter(&self, engine: &Engine, schema: i64, name: &str, is_view: bool, alters: &[Alter]) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            let relation = self.existing(engine, schema, name)?;
            let alter = &alters[0];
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
                spec::Relation::Table(table) => {
                    let alterations = alters.iter().map(|alter| alteration(alter, &table.columns, &self.name));
                    context.alter(table, alterations.collect::<Result<_>>()?)
                }
                spec::Relation::Damaged(table) => Err(table.error()),
                spec::Relation::View(_) => bail!(
                    NotSupported,
                    "A DuckLake view can only be renamed or commented on as a whole. Replace \"{name}\" to change it"
                ),
            }
        })
    }
}
