//! The lake's tables, views and macros, as the bridge's structs.

use lake::spec::{self, COMMENT_TAG, Column, ColumnId, Macro, MacroOverload, MacroParameter, Type};

use crate::bridge::ffi::{self, MacroInfo, RelationInfo};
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

/// Its SQL is as the lake stores it.
pub fn describe_macro(found: &Macro) -> MacroInfo {
    let sql_name = |name: &str| {
        Type::parse(name)
            .filter(|ty| !ty.is_nested())
            .map(Type::sql)
            .unwrap_or_default()
    };
    let parameter = |parameter: &MacroParameter| ffi::MacroParameter {
        name: parameter.name.clone(),
        type_name: sql_name(&parameter.ty),
        default_text: parameter.default.as_ref().map(|(text, _)| text).into(),
        default_type_name: parameter
            .default
            .as_ref()
            .map(|(_, ty)| sql_name(ty))
            .unwrap_or_default(),
    };
    let overload = |overload: &MacroOverload| ffi::MacroOverload {
        sql: overload.sql.clone(),
        parameters: overload.parameters.iter().map(parameter).collect(),
    };
    MacroInfo {
        id: found.id.0,
        name: found.name.clone(),
        returns_table: found.returns_table,
        overloads: found.overloads.iter().map(overload).collect(),
    }
}
