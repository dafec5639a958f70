//! The SQL that a lake stores, spelled for the name under which it is attached.

use lake::Result;
use lake::spec::text::stored_sql::{self, Reference, Role};
use lake::spec::{ObjectId, SchemaName, Snapshot, quote};
use lake::transaction::Context;

use super::schemas::{is_expressible, to_host};
use crate::bridge::ffi::{self, DefaultKind, Engine, HasNestedSchemas, MacroInfo, RelationInfo};
use crate::bridge::{Outcome, from_engine, guard};

/// Where the names in a piece of stored SQL are looked up.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub context: Context<'a>,
    pub engine: &'a Engine,
    /// That of the table, view or macro.
    pub schema: ObjectId,
    pub at: Option<Snapshot>,
}

pub fn as_sql(name: &str) -> Result<String> {
    from_engine(ffi::QuoteIfNeeded(name))
}

pub fn schema_as_sql(name: &SchemaName) -> Result<String> {
    let parts: Result<Vec<_>> = to_host(name).iter().map(|part| as_sql(part)).collect();
    Ok(parts?.join("."))
}

/// The schema that qualifies the name of a table or macro, if that is a nested one which the host cannot express.
fn inexpressible_schema(reference: &Reference) -> Option<SchemaName> {
    let (_, qualifiers) = reference.parts.split_last()?;
    SchemaName::from_parts(qualifiers).filter(|schema| reference.role != Role::Other && !is_expressible(schema))
}

fn alias_as_sql(schema: &SchemaName) -> String {
    quote(&to_host(schema).concat())
}

impl Scope<'_> {
    fn holds(self, schema: ObjectId, reference: &Reference) -> Result<bool> {
        let name = reference.parts.last().map_or("", String::as_str);
        Ok(match reference.role {
            Role::Relation => self.context.relation(schema, name, self.at)?.is_some(),
            _ => !self.context.macros(schema, Some(name), self.at)?.is_empty(),
        })
    }

    /// Puts in the aliases of nested schemas, for a host that has none.
    fn with_aliases(self, sql: &str) -> Result<String> {
        stored_sql::move_references(sql, |reference| {
            let Some(name) = inexpressible_schema(reference) else {
                return Ok(None);
            };
            let Some(schema) = self.context.schema(&name, self.at)? else {
                return Ok(None);
            };
            // The same words can name a database and its schema, or a column and its field.
            let is_elsewhere = !reference.is_in_lake && from_engine(self.engine.HasDatabase(&reference.parts[0]))?;
            Ok((!is_elsewhere && self.holds(schema.id, reference)?).then(|| alias_as_sql(&name)))
        })
    }

    /// The object's own schema if that has what the reference names, and otherwise `main`.
    pub fn schema_of(self, reference: &Reference) -> Result<SchemaName> {
        Ok(if self.holds(self.schema, reference)? {
            self.context.schema_by_id(self.schema, self.at)?.name.clone()
        } else {
            SchemaName::main()
        })
    }

    pub fn load(self, sql: &str, lake_name: &str) -> Result<String> {
        let lake = as_sql(lake_name)?;
        let sql = &if HasNestedSchemas() {
            sql.to_owned()
        } else {
            self.with_aliases(sql)?
        };
        if self
            .context
            .schema(&SchemaName::top_level(lake_name), self.at)?
            .is_none()
        {
            return Ok(stored_sql::load(sql, &lake));
        }
        // The lake has the name of one of its schemas, so DuckDB would refuse `name.x` as ambiguous.
        stored_sql::requalify(&stored_sql::load_sequences(sql, None), |reference| {
            let is_object = reference.role != Role::Other;
            Ok(match &reference.parts[..] {
                [_] if reference.is_in_lake && is_object => {
                    format!("{lake}.{}.", schema_as_sql(&self.schema_of(reference)?)?)
                }
                _ if reference.is_in_lake => format!("{lake}."),
                [schema, _] if is_object && schema.eq_ignore_ascii_case(lake_name) => format!("{lake}."),
                _ => String::new(),
            })
        })
    }
}

impl RelationInfo {
    /// The query of a view, or the expressions in a table's definition.
    pub fn sql_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let defaults = self
            .columns
            .iter_mut()
            .filter(|column| column.default_kind == DefaultKind::Expression);
        defaults
            .map(|column| &mut column.default_text)
            .chain(self.generated.iter_mut().map(|column| &mut column.value))
            .chain(
                self.constraints
                    .iter_mut()
                    .flat_map(|constraint| &mut constraint.expressions),
            )
            .chain((!self.layout.is_empty()).then_some(&mut self.layout))
            .chain(self.is_view.then_some(&mut self.sql))
    }
}

impl MacroInfo {
    pub fn sql_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.overloads.iter_mut().map(|overload| &mut overload.sql)
    }
}

pub fn load_sort_key(sql: &str, lake_name: &str) -> Outcome<String> {
    guard(|| {
        let sql = stored_sql::move_references(sql, |reference| {
            let schema = inexpressible_schema(reference).filter(|_| reference.is_in_lake);
            Ok::<_, lake::Error>(schema.as_ref().map(alias_as_sql))
        })?;
        Ok(stored_sql::load(&sql, &as_sql(lake_name)?))
    })
}

pub fn without_lake_in_sequences(sql: &str, lake_name: &str) -> Outcome<String> {
    guard(|| {
        let portable = stored_sql::load_sequences(&stored_sql::mark(sql, lake_name, &[]), None);
        Ok(stored_sql::load(&portable, &as_sql(lake_name)?))
    })
}
