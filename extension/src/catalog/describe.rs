//! The lake's tables and views, as the bridge's structs.

use lake::spec::{self, COMMENT_TAG, Column, ColumnId, Type};

use crate::bridge::ffi::RelationInfo;
use crate::values::{fields, pair};

/// Its SQL is as the lake stores it.
pub fn describe_relation(relation: &spec::Relation) -> RelationInfo {
    let mut info = RelationInfo {
        is_view: relation.is_view(),
        name: relation.name().to_owned(),
        comment: None::<String>.into(),
        ..RelationInfo::default()
    };
    let tags = match relation {
        spec::Relation::Table(table) => {
            info.columns = fields(&table.columns);
            &table.tags
        }
        spec::Relation::View(view) => {
            if let Some(damage) = &view.damage {
                let message = format!("View \"{}\" is damaged in the catalog: {damage}. Replace it", view.name);
                info.sql = format!("SELECT 1 WHERE system.main.error({})", lake::spec::literal(&message));
            } else {
                info.sql.clone_from(&view.sql);
                info.aliases.clone_from(&view.aliases);
            }
            let comments = view.column_comments.iter();
            info.column_comments = comments.map(|(column, text)| pair(column, text)).collect();
            &view.tags
        }
        spec::Relation::Damaged(_) => {
            return RelationInfo {
                columns: fields(&[Column::new(ColumnId(0), "damaged", Type::Boolean)]),
                ..info
            };
        }
    };
    info.comment = tags.get(COMMENT_TAG).cloned().into();
    info.tags = tags
        .iter()
        .filter(|(key, _)| *key != COMMENT_TAG)
        .map(|(key, value)| pair(key, value))
        .collect();
    info
}
