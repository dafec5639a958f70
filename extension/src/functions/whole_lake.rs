//! Functions that check, copy or move a whole lake.

use lake::operations::copy;
use lake::operations::data_path;
use lake::operations::verify;
use lake::transaction::Context;
use lake::{Result, values};

use super::arguments::Arguments;
use super::{Body, Function, Rows, SUCCESS};
use crate::bridge::ffi::Engine;
use crate::catalog::with_new_catalog;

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
                let depth = if arguments.flag("deep") {
                    verify::Depth::Deep
                } else {
                    verify::Depth::Shallow
                };
                let problems = verify::verify(context, depth)?.into_iter();
                Ok(problems
                    .map(|found| values![found.object, found.problem, found.remedy])
                    .collect())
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
    Function {
        name: "ownership",
        description: "The directory of the lake's files, and whether this catalog may delete them",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(
            &[("directory", "VARCHAR"), ("is_owner", "BOOLEAN"), ("reason", "VARCHAR")],
            ownership,
        ),
    },
    Function {
        name: "take_ownership",
        description: "Lets this catalog delete the lake's files, which its copies and its original then cannot rely on",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: true,
        body: Body::Rows(SUCCESS, take_ownership),
    },
    Function {
        name: "set_data_path",
        description: "Stores another data path, to which the lake's files have been moved",
        example: "'data/'",
        positional: &[&[("path", "VARCHAR")]],
        named: &[],
        writes: true,
        body: Body::Rows(&[("directory", "VARCHAR")], set_data_path),
    },
];

fn copy_catalog(context: Context<'_>, arguments: &Arguments, engine: &Engine) -> Result<Rows> {
    let schema = arguments.text("metadata_schema");
    let copied = with_new_catalog(engine, arguments.required("target")?, schema, |target| {
        copy::copy_catalog(context, target)
    })?;
    Ok(vec![values![copied.tables, copied.rows]])
}

fn ownership(context: Context<'_>, _: &Arguments) -> Result<Rows> {
    let ownership = data_path::ownership(context)?;
    Ok(vec![values![
        &context.lake().data_path,
        ownership.is_sole(),
        ownership.reason()
    ]])
}

fn take_ownership(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    arguments.require_no_transaction("take_ownership", "no rollback undoes it")?;
    data_path::take_ownership(context).map(|()| Rows::new())
}

fn set_data_path(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    arguments.require_no_transaction("set_data_path", "no rollback undoes it")?;
    Ok(vec![values![data_path::set_data_path(
        context,
        arguments.required("path")?
    )?]])
}
