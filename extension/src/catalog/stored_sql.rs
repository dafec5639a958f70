//! The SQL that a lake stores, spelled for the name under which it is attached.

use lake::Result;
use lake::spec::text::stored_sql::{self, Reference, Role};
use lake::spec::{ObjectId, Snapshot};
use lake::transaction::Context;

use crate::bridge::ffi::{self, DefaultKind, MacroInfo, RelationInfo};
use crate::bridge::{Outcome, from_engine, guard};

/// Where the names in a piece of stored SQL are looked up.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub context: Context<'a>,
    /// That of the table, view or macro.
    pub schema: ObjectId,
    pub at: Option<Snapshot>,
}

pub fn as_sql(name: &str) -> Result<String> {
    from_engine(ffi::QuoteIfNeeded(name))
}

impl Scope<'_> {
    /// The object's own schema if that has what the reference names, and otherwise `main`.
    pub fn schema_of(self, reference: &Reference) -> Result<String> {
        let name = reference.parts.last().map_or("", String::as_str);
        let is_beside = match reference.role {
            Role::Relation => self.context.relation(self.schema, name, self.at)?.is_some(),
            _ => !self.context.macros(self.schema, Some(name), self.at)?.is_empty(),
        };
        Ok(if is_beside {
            self.context.schema_by_id(self.schema, self.at)?.name.clone()
        } else {
            "main".to_owned()
        })
    }

    pub fn load(self, sql: &str, lake_name: &str) -> Result<String> {
        let lake = as_sql(lake_name)?;
        if self.context.schema(lake_name, self.at)?.is_none() {
            return Ok(stored_sql::load(sql, &lake));
        }
        // The lake has the name of one of its schemas, so DuckDB would refuse `name.x` as ambiguous.
        stored_sql::requalify(sql, |reference| {
            let is_object = reference.role != Role::Other;
            Ok(match &reference.parts[..] {
                [_] if reference.is_in_lake && is_object => format!("{lake}.{}.", as_sql(&self.schema_of(reference)?)?),
                _ if reference.is_in_lake => format!("{lake}."),
                [schema, _] if is_object && schema.eq_ignore_ascii_case(lake_name) => format!("{lake}."),
                _ => String::new(),
            })
        })
    }
}

impl RelationInfo {
    /// The query of a view, or the defaults of a table.
    pub fn sql_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let defaults = self
            .columns
            .iter_mut()
            .filter(|column| column.default_kind == DefaultKind::Expression);
        defaults
            .map(|column| &mut column.default_text)
            .chain(self.is_view.then_some(&mut self.sql))
    }
}

impl MacroInfo {
    pub fn sql_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.overloads.iter_mut().map(|overload| &mut overload.sql)
    }
}

pub fn load_sort_key(sql: &str, lake_name: &str) -> Outcome<String> {
    guard(|| Ok(stored_sql::load(sql, &as_sql(lake_name)?)))
}
