//! CREATE, DROP and ALTER, from the bridge's structs to the lake's.

use lake::spec::text::stored_sql;
use lake::spec::{Column, DefaultValue, Macro, MacroOverload, MacroParameter, ObjectId, Relation, SortKey, Type};
use lake::transaction::{Alteration, NewTable, OnConflict, PartitionExpression};
use lake::{Result, bail, error};

use crate::bridge::ffi::{self, Alter, AlterKind, Engine, Field, MacroInfo, RelationInfo};
use crate::bridge::{Outcome, guard};
use crate::convert::lake_type;
use crate::session::Session;

impl From<ffi::OnConflict> for OnConflict {
    fn from(on_conflict: ffi::OnConflict) -> Self {
        match on_conflict {
            ffi::OnConflict::Ignore => Self::Ignore,
            ffi::OnConflict::Replace => Self::Replace,
            _ => Self::Fail,
        }
    }
}

fn partition_by(expressions: &[ffi::PartitionExpression]) -> Vec<PartitionExpression> {
    let convert = |ffi::PartitionExpression {
                       function,
                       constants,
                       column,
                   }| PartitionExpression {
        function,
        constants,
        column,
    };
    expressions.iter().cloned().map(convert).collect()
}

fn sort_by(keys: &[ffi::SortKey], columns: &[Column], lake_name: &str) -> Vec<SortKey> {
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let stored = |key: &ffi::SortKey| SortKey {
        expression: stored_sql::mark(&key.expression, lake_name, &names),
        ..key.into()
    };
    keys.iter().map(stored).collect()
}

fn stored_default(field: &Field, lake_name: &str) -> DefaultValue {
    match field.default_value() {
        DefaultValue::Expression(sql) => DefaultValue::Expression(stored_sql::mark(&sql, lake_name, &[])),
        other => other,
    }
}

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

fn macro_parameter(parameter: &ffi::MacroParameter) -> Result<MacroParameter> {
    let name = &parameter.name;
    let stored_name = |type_name: &str| match lake_type(type_name)? {
        ty if ty.is_nested() => bail!(
            NotSupported,
            "Macro parameter \"{name}\" has a nested type or default, which DuckLake cannot store. Leave it out, and cast in the body"
        ),
        ty => Ok(ty.to_string()),
    };
    let default = match parameter.default_text.owned() {
        Some(text) => Some((text, stored_name(&parameter.default_type_name)?)),
        None if parameter.default_type_name.is_empty() => None,
        None => bail!(
            NotSupported,
            "Macro parameter \"{name}\" has a default that is NULL or no constant, which DuckLake cannot store. Use another constant"
        ),
    };
    let ty = if parameter.type_name.is_empty() {
        "unknown".to_owned()
    } else {
        stored_name(&parameter.type_name)?
    };
    Ok(MacroParameter {
        name: name.clone(),
        ty,
        default,
    })
}

impl Session {
    pub fn create_schema(&self, engine: &Engine, name: &str, on_conflict: ffi::OnConflict) -> Outcome<()> {
        guard(|| self.context(engine).create_schema(name, on_conflict.into()))
    }

    pub fn drop_schema(&self, engine: &Engine, name: &str, if_exists: bool, cascade: bool) -> Outcome<()> {
        guard(|| match self.context(engine) {
            context if if_exists && context.schema(name, None)?.is_none() => Ok(()),
            context => context.drop_schema(&context.require_schema(name, None)?, cascade),
        })
    }

    pub fn create_table(
        &self,
        engine: &Engine,
        schema: i64,
        table: &ffi::NewTable,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let column = |field: &Field| {
                Ok(Column {
                    default: stored_default(field, &self.name),
                    ..field.to_column()?
                })
            };
            let columns = table.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
            let table = NewTable {
                name: table.name.clone(),
                partition_by: partition_by(&table.partition_by),
                sort_by: sort_by(&table.sort_by, &columns, &self.name),
                columns,
                comment: table.comment.owned(),
            };
            self.context(engine)
                .create_table(ObjectId(schema), table, on_conflict.into())
                .map(drop)
        })
    }

    pub fn create_view(
        &self,
        engine: &Engine,
        schema: i64,
        view: &RelationInfo,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let sql = stored_sql::store_view(&view.sql, &self.name);
            self.context(engine).create_view(
                ObjectId(schema),
                &view.name,
                sql,
                view.aliases.clone(),
                view.comment.owned(),
                on_conflict.into(),
            )
        })
    }

    pub fn create_macro(
        &self,
        engine: &Engine,
        schema: i64,
        info: &MacroInfo,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let overload = |overload: &ffi::MacroOverload| {
                let names: Vec<_> = overload
                    .parameters
                    .iter()
                    .map(|parameter| parameter.name.as_str())
                    .collect();
                Ok(MacroOverload {
                    sql: stored_sql::mark(&overload.sql, &self.name, &names),
                    parameters: overload.parameters.iter().map(macro_parameter).collect::<Result<_>>()?,
                })
            };
            let overloads = info.overloads.iter().map(overload).collect::<Result<_>>()?;
            let new = Macro {
                id: ObjectId::default(),
                schema: ObjectId(schema),
                name: info.name.clone(),
                returns_table: info.returns_table,
                overloads,
            };
            self.context(engine).create_macro(new, on_conflict.into())
        })
    }

    pub fn can_fill(&self, engine: &Engine, relation: &crate::session::Relation, column: usize) -> Outcome<bool> {
        guard(|| {
            relation
                .table()
                .map(|table| self.context(engine).can_fill(table, &table.columns[column]))
        })
    }

    fn existing(&self, engine: &Engine, schema: i64, name: &str) -> Result<Relation> {
        self.context(engine)
            .relation(ObjectId(schema), name, None)?
            .ok_or_else(|| error!(Catalog, "Table with name {name} does not exist"))
    }

    pub fn drop_relation(&self, engine: &Engine, schema: i64, name: &str, is_view: bool) -> Outcome<()> {
        guard(|| {
            let relation = self.existing(engine, schema, name)?;
            if relation.is_view() != is_view {
                let (actual, wanted) = if is_view { ("Table", "View") } else { ("View", "Table") };
                bail!(
                    Catalog,
                    "Existing object {name} is of type {actual}, trying to drop type {wanted}"
                );
            }
            self.context(engine).drop_relation(&relation);
            Ok(())
        })
    }

    pub fn drop_macro(&self, engine: &Engine, schema: i64, name: &str, returns_table: bool) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            let found = context
                .macros(ObjectId(schema), Some(name), None)?
                .into_iter()
                .find(|found| found.returns_table == returns_table);
            context.drop_macro(&found.ok_or_else(|| {
                error!(
                    Catalog,
                    "Macro with name {name} does not exist, and a built-in function cannot be dropped"
                )
            })?);
            Ok(())
        })
    }

    pub fn alter(&self, engine: &Engine, schema: i64, name: &str, is_view: bool, alters: &[Alter]) -> Outcome<()> {
        guard(|| {
            let (context, relation) = (self.context(engine), self.existing(engine, schema, name)?);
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
                AlterKind::Rename if !matches!(relation, Relation::Damaged(_)) => {
                    return context.rename(&relation, &alter.text.value);
                }
                _ => {}
            }
            match &relation {
                Relation::Table(table) => {
                    let alterations = alters.iter().map(|alter| alteration(alter, &table.columns, &self.name));
                    context.alter(table, alterations.collect::<Result<_>>()?)
                }
                Relation::Damaged(table) => Err(table.error()),
                Relation::View(_) => bail!(
                    NotSupported,
                    "A DuckLake view can only be renamed or commented on as a whole. Replace \"{name}\" to change it"
                ),
            }
        })
    }
}
