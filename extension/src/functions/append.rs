//! `append`, with DuckDB as the inspector of its source.

use std::mem;

use lake::Result;
use lake::operations::load::{self, Content, Inspector, OPTIONS, ReadOptions, Request, Rows};
use lake::spec::{Type, Value};
use lake::transaction::Context;

use super::arguments::Arguments;
use super::{Body, Function, dotted};
use crate::bridge::ffi::{Field, SourceInspector};
use crate::bridge::from_engine;
use crate::bridge::vectors::RowReceiver;
use crate::catalog::{Session, schemas};
use crate::values::lake_type;

const NAMED: [(&str, &str); OPTIONS.len() + 2] = {
    let mut named = [("schema", "VARCHAR"); OPTIONS.len() + 2];
    named[1] = ("merge_schema", "BOOLEAN");
    let mut index = 0;
    while index < OPTIONS.len() {
        named[index + 2] = (OPTIONS[index].0, OPTIONS[index].1);
        index += 1;
    }
    named
};

pub const APPEND: Function = Function {
    name: "append",
    description: "Inserts the rows of a table, view, data frame or files by column name, and changes no value",
    example: "'orders', 'landing/*.parquet', merge_schema => true",
    positional: &[
        &[("table", "VARCHAR"), ("source", "VARCHAR")],
        &[("table", "VARCHAR"), ("source", "VARCHAR[]")],
    ],
    named: &NAMED,
    writes: true,
    body: Body::Insert(append),
};

fn append(context: Context<'_>, arguments: &Arguments, session: &Session, source: &SourceInspector) -> Result<String> {
    let mut given = Vec::new();
    for (name, ..) in OPTIONS.iter().filter(|(name, ..)| arguments.text(name).is_some()) {
        given.push((*name, arguments.list(name)?));
    }
    let (schema, table) = arguments.table_name(context)?;
    let request = Request {
        schema: &schema,
        table: &table,
        sources: &arguments.list("source")?,
        merge_schema: arguments.flag("merge_schema"),
        options: &ReadOptions::new(given)?,
    };
    let Some(insertion) = load::plan(context, source, &request)? else {
        return Ok("SELECT 0::BIGINT".to_owned());
    };
    let schema = context.schema_by_id(insertion.target.table.schema, None)?;
    let mut target = vec![session.name.clone()];
    target.extend(schemas::to_host(&schema.name));
    target.push(session.propose(insertion.target));
    Ok(format!("INSERT INTO {} {}", dotted(&target), insertion.rows))
}

fn source_field(field: &Field) -> Result<load::Field> {
    let content = match field.type_name.as_str() {
        "NULL" => Content::Null,
        // The categories of a data frame are text.
        "ENUM" | "COLLATE" | "BIT" | "BIGNUM" => Content::Typed(Type::Varchar),
        name => Content::Typed(lake_type(name)?),
    };
    let children = field.children.iter().map(source_field).collect::<Result<_>>()?;
    let crs = Type::crs_in(&field.type_name).map(str::to_owned);
    Ok(load::Field {
        name: field.name.clone(),
        content,
        children,
        crs,
    })
}

fn collect(run: impl FnOnce(&mut RowReceiver<'_>) -> Result<(), cxx::Exception>) -> Result<Rows> {
    let mut rows = Vec::new();
    from_engine(run(&mut RowReceiver(&mut |row: &mut [Value]| {
        rows.push(row.iter_mut().map(mem::take).collect());
        Ok(())
    })))?;
    Ok(rows)
}

impl Inspector for SourceInspector {
    fn relation(&self, name: &str) -> Result<Option<String>> {
        let mut parts = from_engine(self.FindRelation(name))?;
        parts.retain(|part| !part.is_empty());
        Ok((!parts.is_empty()).then(|| dotted(&parts)))
    }

    fn describe(&self, query: &str) -> Result<Vec<load::Field>> {
        let column = |field: &Field| {
            source_field(field).map_err(|error| error.context(format!("Column \"{}\" of the source", field.name)))
        };
        from_engine(self.Describe(query))?.iter().map(column).collect()
    }

    fn scans(&self, query: &str) -> Result<Vec<String>> {
        from_engine(self.Scans(query))
    }

    fn query_files(&self, query: &str) -> Result<Rows> {
        collect(|receiver| self.QueryFiles(query, receiver))
    }

    fn query_session(&self, query: &str) -> Result<Rows> {
        collect(|receiver| self.QuerySession(query, receiver))
    }

    fn csv_fault(&self, refusal: &lake::Error) -> load::CsvFault {
        super::csv_faults::classify(&refusal.message)
    }
}
