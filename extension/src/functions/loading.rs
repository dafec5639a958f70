//! Functions that bring rows into a table.

use lake::operations::history;
use lake::operations::import;
use lake::operations::import::Registration;
use lake::transaction::Context;
use lake::{Result, bail, values};

use super::arguments::{Arguments, TABLE};
use super::{Body, Function, Rows, SUCCESS};

pub const FUNCTIONS: &[Function] = &[
    super::append::APPEND,
    Function {
        name: "add_data_files",
        description: "Adds existing Parquet files to a table without copying them. The lake then owns them",
        example: "'orders', 'landing/*.parquet'",
        positional: &[
            &[("table", "VARCHAR"), ("files", "VARCHAR")],
            &[("table", "VARCHAR"), ("files", "VARCHAR[]")],
        ],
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
            let (Some(app), Some(batch)) = (arguments.text("app"), arguments.parsed("batch")?) else {
                bail!(InvalidInput, "The arguments of claim_batch cannot be NULL");
            };
            history::claim_batch(context, app, batch).map(|()| Vec::new())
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
            Ok(history::batches(context)?
                .into_iter()
                .map(|(app, batch)| values![app, batch])
                .collect())
        }),
    },
    Function {
        name: "stage_files",
        description: "Takes the files that this transaction has inserted into a table out of it, for add_staged_files",
        example: "'orders'",
        positional: TABLE,
        named: &[("schema", "VARCHAR")],
        writes: true,
        body: Body::Rows(
            &[("data_file", "VARCHAR"), ("staged", "VARCHAR")],
            |context, arguments| {
                let staged = import::stage_files(context, &arguments.table(context, None)?)?;
                Ok(staged.into_iter().map(|(path, text)| values![path, text]).collect())
            },
        ),
    },
    Function {
        name: "add_staged_files",
        description: "Inserts the files that other transactions have staged",
        example: "'orders', getvariable('staged')",
        positional: &[&[("table", "VARCHAR"), ("staged", "VARCHAR[]")]],
        named: &[("schema", "VARCHAR")],
        writes: true,
        body: Body::Rows(SUCCESS, |context, arguments| {
            import::add_staged_files(context, &arguments.table(context, None)?, &arguments.list("staged")?)
                .map(|()| Vec::new())
        }),
    },
];

fn add_files(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let options = Registration {
        allow_missing: arguments.flag("allow_missing"),
        ignore_extra_columns: arguments.flag("ignore_extra_columns"),
        hive_partitioning: arguments.parsed("hive_partitioning")?,
    };
    import::add_files(
        context,
        &arguments.table(context, None)?,
        &arguments.list("files")?,
        options,
    )?;
    Ok(Vec::new())
}
