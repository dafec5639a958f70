//! The lake's tables and views, as the bridge's structs.

use lake::Result;
use lake::spec::{self, COMMENT_TAG, Column, ColumnId, Snapshot, SortKey, Table, Type};
use lake::transaction::Context;

use super::constraints::describe_constraint;
use super::stored_sql::{as_sql, schema_as_sql};
use crate::bridge::ffi::RelationInfo;
use crate::values::{fields, pair};

/// `CREATE TABLE` takes no direction for a sort key, so another statement may follow.
fn layout_sql(context: Context<'_>, table: &Table, at: Option<Snapshot>) -> Result<String> {
    let mut sql = String::new();
    if let Some(partitioning) = &table.partitioning {
        let mut keys = Vec::new();
        for key in &partitioning.keys {
            let column = as_sql(table.column(key.column).map_or("", |column| &column.name))?;
            keys.push(key.transform.applied_to(&column));
        }
        sql += &format!(" PARTITIONED BY ({})", keys.join(", "));
    }
    if table.sort_keys.iter().any(|key| key.descending || key.nulls_first) {
        let schema = schema_as_sql(&context.schema_by_id(table.schema, at)?.name)?;
        sql += &format!("; ALTER TABLE {schema}.{} SET", as_sql(&table.name)?);
    }
    if !table.sort_keys.is_empty() {
        let spell = |key: &SortKey| {
            let direction = if key.descending { " DESC" } else { "" };
            format!(
                "{}{direction}{}",
                key.expression,
                if key.nulls_first { " NULLS FIRST" } else { "" }
            )
        };
        sql += &format!(
            " SORTED BY ({})",
            Vec::from_iter(table.sort_keys.iter().map(spell)).join(", ")
        );
    }
    Ok(sql)
}

/// Its SQL is as the lake stores it.
pub fn describe_relation(
    context: Context<'_>,
    relation: &spec::Relation,
    at: Option<Snapshot>,
) -> Result<RelationInfo> {
    let mut info = RelationInfo {
        is_view: relation.is_view(),
        name: relation.name().to_owned(),
        comment: None::<String>.into(),
        ..RelationInfo::default()
    };
    let tags = match relation {
        spec::Relation::Table(table) => {
            info.columns = fields(&table.columns);
            for column in &table.columns {
                if let Some(formula) = &column.generated {
                    info.generated.push(pair(&column.name, context.spell(formula, table)?));
                }
            }
            for constraint in &table.constraints {
                info.constraints
                    .extend(describe_constraint(context, table, constraint, at)?);
            }
            info.layout = layout_sql(context, table, at)?;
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
            return Ok(RelationInfo {
                columns: fields(&[Column::new(ColumnId(0), "damaged", Type::Boolean)]),
                ..info
            });
        }
    };
    info.comment = tags.get(COMMENT_TAG).cloned().into();
    info.tags = tags
        .iter()
        .filter(|(key, _)| *key != COMMENT_TAG)
        .map(|(key, value)| pair(key, value))
        .collect();
    Ok(info)
}
