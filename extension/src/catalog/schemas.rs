//! The lake's schemas under the names that the host knows them by.
//!
//! DuckDB 1.5 has no nested schemas, and its listings leave them out. But it must still find the macros of a sort key
//! there, and the tables of a view at the top level. So to that host a nested schema has an alias of one part.

use lake::spec::{ObjectId, Schema, SchemaName, Snapshot};
use lake::transaction::Context;
use lake::{Error, Result, error};

use super::Session;
use crate::bridge::ffi::{self, Engine, HasNestedSchemas, SchemaInfo};
use crate::bridge::{Outcome, guard};

/// A control character, so that no alias hides a user's schema.
const ALIAS_MARK: char = '\u{1}';

/// Whether SQL on this host can name the schema as the lake does.
pub fn is_expressible(name: &SchemaName) -> bool {
    !name.is_nested() || HasNestedSchemas()
}

/// The parts that name a schema to the host.
pub fn to_host(name: &SchemaName) -> Vec<String> {
    if is_expressible(name) {
        name.parts().to_vec()
    } else {
        vec![format!("{ALIAS_MARK}{name}")]
    }
}

/// The inverse of [`to_host`]. No parts stand for `main`.
pub fn from_host(parts: &[String]) -> SchemaName {
    if let [only] = parts
        && let Some(aliased) = only.strip_prefix(ALIAS_MARK)
        && !HasNestedSchemas()
    {
        return SchemaName::readings(aliased).swap_remove(0);
    }
    SchemaName::from_parts(parts).unwrap_or_else(SchemaName::main)
}

/// For a statement that needs a nested schema, on a host without them.
pub fn out_of_reach(name: &SchemaName) -> Error {
    error!(
        NotSupported,
        "Schema {name} is nested, and this version of DuckDB has no nested schemas. Use DuckDB 2 to work in it"
    )
}

pub fn describe_schema(context: Context<'_>, schema: &Schema, at: Option<Snapshot>) -> Result<SchemaInfo> {
    let mut ids = vec![schema.id.0];
    let mut parent = schema.parent.filter(|_| HasNestedSchemas());
    while let Some(id) = parent {
        ids.insert(0, id.0);
        parent = context.schema_by_id(id, at)?.parent;
    }
    let names = to_host(&schema.name);
    Ok(SchemaInfo { ids, names })
}

/// The one schema of a window onto the catalog.
fn window_schema(context: Context<'_>) -> SchemaInfo {
    SchemaInfo {
        ids: vec![0],
        names: vec![context.lake().database.schema().to_owned()],
    }
}

/// Fails if a name that no schema has is an attempt at one that the host cannot express.
fn refuse_attempt_at_nested(
    context: Context<'_>,
    name: &SchemaName,
    at: Option<Snapshot>,
    must_exist: bool,
) -> Result<()> {
    let as_path = SchemaName::readings(name.own()).swap_remove(0);
    for schema in context.schemas(at)? {
        // DuckDB also tries words that are no schemas, and a bare name may well be a database's.
        let is_meant =
            schema.name.matches(&as_path) || must_exist && schema.name.own().eq_ignore_ascii_case(name.own());
        if is_meant && !is_expressible(&schema.name) {
            return Err(out_of_reach(&schema.name));
        }
    }
    Ok(())
}

impl Session {
    pub fn schemas(&self, engine: &Engine) -> Outcome<Vec<SchemaInfo>> {
        guard(|| {
            let context = self.context(engine);
            if self.is_window() {
                return Ok(vec![window_schema(context)]);
            }
            let mut schemas = context.schemas(None)?;
            schemas.retain(|schema| is_expressible(&schema.name));
            schemas.sort_by_key(|schema| schema.name.parts().len());
            schemas
                .iter()
                .map(|schema| describe_schema(context, schema, None))
                .collect()
        })
    }

    pub fn schema(&self, engine: &Engine, name: &[String], at: i64, must_exist: bool) -> Outcome<Vec<SchemaInfo>> {
        guard(|| {
            let context = self.context(engine);
            let name = from_host(name);
            if self.is_window() {
                let own = window_schema(context);
                let is_wanted = name.matches(&from_host(&own.names)) || name.matches(&SchemaName::main());
                return Ok(if is_wanted { vec![own] } else { Vec::new() });
            }
            let at = self.snapshot(at);
            if let Some(schema) = context.schema(&name, at)? {
                return Ok(vec![describe_schema(context, &schema, at)?]);
            }
            if !HasNestedSchemas() && !name.is_nested() {
                refuse_attempt_at_nested(context, &name, at, must_exist)?;
            }
            Ok(Vec::new())
        })
    }

    pub fn require_copyable(&self, engine: &Engine, schema: i64) -> Outcome<()> {
        guard(|| {
            if self.is_window() {
                return Ok(());
            }
            let children = self.context(engine).child_schemas(ObjectId(schema))?;
            match children.iter().find(|child| !is_expressible(&child.name)) {
                Some(child) => Err(out_of_reach(&child.name)),
                None => Ok(()),
            }
        })
    }

    pub fn create_schema(&self, engine: &Engine, name: &[String], on_conflict: ffi::OnConflict) -> Outcome<()> {
        guard(|| self.context(engine).create_schema(&from_host(name), on_conflict.into()))
    }

    pub fn drop_schema(&self, engine: &Engine, name: &[String], if_exists: bool, cascade: bool) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            let name = from_host(name);
            if context.schema(&name, None)?.is_none() {
                refuse_attempt_at_nested(context, &name, None, !if_exists)?;
                if if_exists {
                    return Ok(());
                }
            }
            context.drop_schema(&context.require_schema(&name, None)?, cascade)
        })
    }
}
