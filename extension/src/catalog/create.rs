//! CREATE and DROP.

use lake::spec::text::stored_sql;
use lake::spec::{Column, ObjectId, Relation};
use lake::transaction::{Context, NewTable, NewView, OnConflict};
use lake::{Result, bail, error};

use super::Session;
use super::clauses::{partition_by, sort_by, stored_expression, table_options};
use super::macros::new_macro;
use super::refusals::refuse;
use crate::bridge::ffi::{self, Engine, EntryKind, MacroInfo, Unsupported};
use crate::bridge::{Outcome, guard};

impl From<ffi::OnConflict> for OnConflict {
    fn from(on_conflict: ffi::OnConflict) -> Self {
        match on_conflict {
            ffi::OnConflict::Ignore => Self::Ignore,
            ffi::OnConflict::Replace => Self::Replace,
            _ => Self::Fail,
        }
    }
}

fn new_columns(context: Context<'_>, table: &ffi::NewTable, lake_name: &str) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for new in &table.columns {
        let mut column = new.field.to_column()?;
        if !new.generated.is_empty() {
            context.adapt_result_column(&mut column);
        }
        column.nullable = !new.is_required;
        column.default = new.default_clause.as_written(Some(&column), lake_name);
        columns.push(column);
    }
    Ok(columns)
}

impl Session {
    pub fn create_table(
        &self,
        engine: &Engine,
        schema: i64,
        table: &ffi::NewTable,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let partition_by = partition_by(&table.partition_by)?;
            let columns = new_columns(self.context(engine), table, &self.name)?;
            let generated = table.columns.iter().filter(|new| !new.generated.is_empty());
            let with_sql = |new: &ffi::NewColumn| {
                (
                    new.field.name.clone(),
                    stored_expression(&new.generated, &self.name, &columns),
                )
            };
            let constraints = table.constraints.iter();
            let table = NewTable {
                name: table.name.clone(),
                generated: generated.map(with_sql).collect(),
                constraints: constraints.map(|new| new.to_new(&columns, &self.name)).collect(),
                partition_by,
                sort_by: sort_by(&table.sort_by, &columns, &self.name),
                columns,
                comment: table.comment.owned(),
                options: table_options(&table.options)?,
            };
            self.context(engine)
                .create_table(ObjectId(schema), table, on_conflict.into())
                .map(drop)
        })
    }

    pub fn column_for_result(&self, engine: &Engine, field: &ffi::Field) -> Outcome<ffi::Field> {
        guard(|| {
            let mut column = field.to_column()?;
            self.context(engine).adapt_result_column(&mut column);
            Ok((&column).into())
        })
    }

    pub fn create_view(
        &self,
        engine: &Engine,
        schema: i64,
        view: &ffi::NewView,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            if view.is_secure {
                return Err(refuse(Unsupported::SecureView));
            }
            let comments = view.column_comments.iter();
            let view = NewView {
                name: view.name.clone(),
                sql: stored_sql::store_view(&view.sql, &self.name),
                aliases: view.aliases.clone(),
                comment: view.comment.owned(),
                column_comments: comments.map(|pair| (pair.name.clone(), pair.value.clone())).collect(),
            };
            self.context(engine)
                .create_view(ObjectId(schema), view, on_conflict.into())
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
            let context = self.context(engine);
            let new = new_macro(info, ObjectId(schema), &self.name, context.lake().version)?;
            context.create_macro(new, on_conflict.into())
        })
    }

    /// The table or view, as the transaction sees it now. Fails if there is none.
    pub(super) fn existing(&self, engine: &Engine, schema: i64, name: &str) -> Result<Relation> {
        self.context(engine)
            .relation(ObjectId(schema), name, None)?
            .ok_or_else(|| error!(Catalog, "Table with name {name} does not exist"))
    }

    pub fn drop_entry(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind, cascade: bool) -> Outcome<()> {
        guard(|| match (kind, kind.of_object()) {
            (EntryKind::Table | EntryKind::View, _) => self.drop_relation(engine, schema, name, kind),
            (EntryKind::Index, _) => self.context(engine).drop_index(ObjectId(schema), name),
            (_, Some(kind)) => self.context(engine).drop_object(ObjectId(schema), kind, name, cascade),
            _ => self.drop_macro(engine, schema, name, kind, cascade),
        })
    }

    fn drop_relation(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind) -> Result<()> {
        let is_view = kind == EntryKind::View;
        let relation = self.existing(engine, schema, name)?;
        if relation.is_view() != is_view {
            let (actual, wanted) = if is_view { ("Table", "View") } else { ("View", "Table") };
            bail!(
                Catalog,
                "Existing object {name} is of type {actual}, trying to drop type {wanted}"
            );
        }
        self.context(engine).drop_relation(&relation)
    }

    fn drop_macro(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind, cascade: bool) -> Result<()> {
        let returns_table = kind == EntryKind::TableMacro;
        let context = self.context(engine);
        let macros = context.macros(ObjectId(schema), Some(name), None)?;
        let Some(found) = macros.iter().find(|found| found.returns_table == returns_table) else {
            bail!(
                Catalog,
                "Macro with name {name} does not exist, and a built-in function cannot be dropped"
            );
        };
        context.drop_macro(found, cascade)
    }
}
