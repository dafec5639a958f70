//! Functions that bring rows into a table.

use lake::database::quote;
use lake::model::{Column, find_by_name};
use lake::transaction::{Context, Leeway, Registration};
use lake::{Result, error, values};

use super::arguments::{Arguments, TABLE};
use super::{Body, Function, Rows, SUCCESS};
use crate::bridge::ffi::Field;
use crate::session::Session;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "append",
        description: "Inserts the rows of a table, view, data frame or files by column name",
        example: "'orders', 'landing/*.parquet', merge_schema => true",
        positional: &[&[("table", "VARCHAR"), ("source", "VARCHAR")]],
        named: &[("schema", "VARCHAR"), ("merge_schema", "BOOLEAN")],
        writes: true,
        body: Body::Insert(append),
    },
    Function {
        name: "add_data_files",
        description: "Adds existing Parquet files to a table without copying them. The lake then owns them",
        example: "'orders', 'landing/*.parquet'",
        positional: &[&[("table", "VARCHAR"), ("files", "VARCHAR")], &[("table", "VARCHAR"), ("files", "VARCHAR[]")]],
        named: &[
            ("schema", "VARCHAR"),
            ("allow_missing", "BOOLEAN"),
            ("ignore_extra_columns", "BOOLEAN"),
            ("hive_partitioning", "BOOLEAN"),
        ],
        writes: true,
        body: Body::SlowRows(&[("filename", "VARCHAR")], add_files),
    },
    Function {
        name: "claim_batch",
        description: "Marks this transaction as the one that loads a batch, and fails if that or a later one is loaded",
        example: "'orders_feed', 42",
        positional: &[&[("app", "VARCHAR"), ("batch", "BIGINT")]],
        named: &[],
        writes: true,
        body: Body::Rows(SUCCESS, |context, arguments| {
            let (app, batch) = (arguments.text("app"), arguments.parsed("batch")?);
            let (app, batch) =
                app.zip(batch).ok_or_else(|| error!(InvalidInput, "The arguments of claim_batch cannot be NULL"))?;
            context.claim_batch(app, batch).map(|()| Vec::new())
        }),
    },
    Function {
        name: "batches",
        description: "The last batch that each application has loaded",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(&[("app", "VARCHAR"), ("batch", "BIGINT")], |context, _| {
            Ok(context.batches()?.into_iter().map(|(app, batch)| values![app, batch]).collect())
        }),
    },
    Function {
        name: "stage_files",
        description: "Takes the files that this transaction has inserted into a table out of it, for add_staged_files",
        example: "'orders'",
        positional: TABLE,
        named: &[("schema", "VARCHAR")],
        writes: true,
        body: Body::Rows(&[("data_file", "VARCHAR"), ("staged", "VARCHAR")], |context, arguments| {
            let staged = context.stage_files(&arguments.table(context, None)?)?;
            Ok(staged.into_iter().map(|(path, text)| values![path, text]).collect())
        }),
    },
    Function {
        name: "add_staged_files",
        description: "Inserts the files that other transactions have staged",
        example: "'orders', getvariable('staged')",
        positional: &[&[("table", "VARCHAR"), ("staged", "VARCHAR[]")]],
        named: &[("schema", "VARCHAR")],
        writes: true,
        body: Body::Rows(SUCCESS, |context, arguments| {
            context.add_staged_files(&arguments.table(context, None)?, &arguments.list("staged")?).map(|()| Vec::new())
        }),
    },
];

fn add_files(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let options = Registration {
        allow_missing: arguments.flag("allow_missing"),
        ignore_extra_columns: arguments.flag("ignore_extra_columns"),
        hive_partitioning: arguments.parsed("hive_partitioning")?,
    };
    context.add_files(&arguments.table(context, None)?, &arguments.list("files")?, options)?;
    Ok(Vec::new())
}

/// The categories of a data frame are text. A field that holds only NULL has the type of the table's own.
fn as_stored(field: &Field, columns: &[Column]) -> Field {
    let own = find_by_name(columns, &field.name);
    if let Some(own) = own.filter(|_| field.type_name == "NULL") {
        return own.into();
    }
    let type_name = if matches!(field.type_name.as_str(), "ENUM" | "COLLATE") { "VARCHAR" } else { &field.type_name };
    let children = field.children.iter().map(|child| as_stored(child, own.map_or(&[], |own| &own.children))).collect();
    Field { type_name: type_name.to_owned(), children, ..field.clone() }
}

/// DuckDB, too, tells a file's format by how its name ends.
fn is_text_file(source: &str) -> bool {
    let name = source.to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    [".csv", ".tsv", ".json", ".jsonl", ".ndjson"].iter().any(|ending| name.ends_with(ending))
}

fn source_column(field: &Field, columns: &[Column]) -> Result<(String, Option<Column>)> {
    let column = (field.type_name != "NULL").then(|| as_stored(field, columns).to_column()).transpose();
    Ok((field.name.clone(), column.map_err(|error| error.context(format!("Column \"{}\" of the source", field.name)))?))
}

fn append(context: Context<'_>, arguments: &Arguments, session: &Session, source: &[Field]) -> Result<String> {
    context.require_writable()?;
    let table = arguments.table(context, None)?;
    let source = source.iter().map(|field| source_column(field, &table.columns)).collect::<Result<Vec<_>>>()?;
    let has_guessed_types = is_text_file(arguments.required("source")?);
    let fit =
        context.fit(&table, &source, Leeway { merge_schema: arguments.flag("merge_schema"), has_guessed_types })?;
    let (names, values): (Vec<_>, Vec<_>) = fit.values.into_iter().map(|(name, sql)| (quote(&name), sql)).unzip();
    let schema = context.schema_by_id(table.schema, None)?;
    let target = [&session.name, &schema.name, &session.propose(table, fit.table)].map(|name| quote(name)).join(".");
    Ok(format!("INSERT INTO {target} ({}) SELECT {} FROM source", names.join(", "), values.join(", ")))
}
