//! Functions that check or copy a whole lake.

use lake::transaction::Context;
use lake::{Result, values};

use super::arguments::Arguments;
use super::{Body, Function, Rows};
use crate::attach::with_new_catalog;
use crate::bridge::ffi::Engine;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "verify",
        description: "Checks the catalog and the files, and returns a row for each problem",
        example: "deep => true",
        positional: &[&[]],
        named: &[("deep", "BOOLEAN")],
        writes: false,
        body: Body::SlowRows(
            &[("object", "VARCHAR"), ("problem", "VARCHAR"), ("remedy", "VARCHAR")],
            |context, arguments| {
                let problems = context.verify(arguments.flag("deep"))?.into_iter();
                Ok(problems.map(|found| values![found.object, found.problem, found.remedy]).collect())
            },
        ),
    },
    Function {
        name: "copy_catalog",
        description: "Copies the catalog, with all of its history, into an empty SQLite, PostgreSQL or DuckDB database",
        example: "'sqlite:copy.sqlite'",
        positional: &[&[("target", "VARCHAR")]],
        named: &[("metadata_schema", "VARCHAR")],
        writes: true,
        body: Body::WithEngine(&[("tables_copied", "BIGINT"), ("rows_copied", "BIGINT")], copy_catalog),
    },
];

fn copy_catalog(context: Context<'_>, arguments: &Arguments, engine: &Engine) -> Result<Rows> {
    let schema = arguments.text("metadata_schema");
    let copied =
        with_new_catalog(engine, arguments.required("target")?, schema, |target| context.copy_catalog(target))?;
    Ok(vec![values![copied.tables, copied.rows]])
}
