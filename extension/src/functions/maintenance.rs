//! Functions that move rows between files, and remove files.

use std::sync::Arc;

use lake::operations::history;
use lake::operations::maintenance;
use lake::operations::maintenance::{Compaction, Cutoff, Expiry, Goal, MergeFilter, RunMode};
use lake::spec::{SchemaName, Table};
use lake::transaction::Context;
use lake::{Result, bail, values};

use super::arguments::{Arguments, OPTIONAL_TABLE, TABLE, TIME, null_argument};
use super::listings::{SNAPSHOT_COLUMNS, snapshot_rows};
use super::{Body, Function, Rows, Typed};

const COMPACTED: Typed = &[
    ("schema_name", "VARCHAR"),
    ("table_name", "VARCHAR"),
    ("files_processed", "BIGINT"),
    ("files_created", "BIGINT"),
];
const CLEANUP: Typed = &[("older_than", TIME), ("cleanup_all", "BOOLEAN"), ("dry_run", "BOOLEAN")];
const PATH: Typed = &[("path", "VARCHAR")];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "flush_inlined_data",
        description: "Moves rows and deletions from the catalog into files",
        example: "table_name => 'orders'",
        positional: &[&[]],
        named: &[("schema_name", "VARCHAR"), ("table_name", "VARCHAR")],
        writes: true,
        body: Body::SlowRows(
            &[
                ("schema_name", "VARCHAR"),
                ("table_name", "VARCHAR"),
                ("rows_flushed", "HUGEINT"),
            ],
            flush,
        ),
    },
    Function {
        name: "merge_adjacent_files",
        description: "Merges small files, keeping every snapshot",
        example: "'orders', max_input_files => 1000",
        positional: OPTIONAL_TABLE,
        named: &[
            ("schema", "VARCHAR"),
            ("min_file_size", "UBIGINT"),
            ("max_file_size", "UBIGINT"),
            ("newer_than", TIME),
            ("older_than", TIME),
            ("max_compacted_files", "UBIGINT"),
            ("partition_filter", "VARCHAR"),
            ("max_input_files", "UBIGINT"),
        ],
        writes: true,
        body: Body::SlowRows(COMPACTED, merge),
    },
    Function {
        name: "rewrite_data_files",
        description: "Rewrites files without their deleted rows",
        example: "'orders', delete_threshold => 0.5",
        positional: OPTIONAL_TABLE,
        named: &[
            ("schema", "VARCHAR"),
            ("delete_threshold", "DOUBLE"),
            ("max_compacted_files", "UBIGINT"),
            ("partition_filter", "VARCHAR"),
            ("max_input_files", "UBIGINT"),
        ],
        writes: true,
        body: Body::SlowRows(COMPACTED, rewrite),
    },
    Function {
        name: "expire_snapshots",
        description: "Removes snapshots, and schedules the files that only they needed for deletion",
        example: "older_than => now() - INTERVAL 7 DAYS",
        positional: &[&[]],
        named: &[("versions", "UBIGINT[]"), ("older_than", TIME), ("dry_run", "BOOLEAN")],
        writes: true,
        body: Body::Rows(SNAPSHOT_COLUMNS, expire),
    },
    Function {
        name: "cleanup_old_files",
        description: "Deletes the files that are scheduled for deletion",
        example: "older_than => now() - INTERVAL 1 DAY",
        positional: &[&[]],
        named: CLEANUP,
        writes: true,
        body: Body::SlowRows(PATH, |context, arguments| {
            Ok(paths(maintenance::cleanup(
                context,
                cutoff(arguments)?,
                run_mode(arguments),
            )?))
        }),
    },
    Function {
        name: "delete_orphaned_files",
        description: "Deletes the files that failed writes have left in the lake's folders",
        example: "dry_run => true",
        positional: &[&[]],
        named: CLEANUP,
        writes: true,
        body: Body::SlowRows(PATH, |context, arguments| {
            Ok(paths(maintenance::delete_orphans(
                context,
                cutoff(arguments)?,
                run_mode(arguments),
            )?))
        }),
    },
    Function {
        name: "optimize",
        description: "Flushes and compacts a table, and can cluster its rows by some columns",
        example: "'orders', zorder_by => ['customer_id', 'order_date']",
        positional: TABLE,
        named: &[
            ("schema", "VARCHAR"),
            ("zorder_by", "VARCHAR[]"),
            ("partition_filter", "VARCHAR"),
        ],
        writes: true,
        body: Body::SlowRows(
            &[
                ("rows_flushed", "BIGINT"),
                ("files_processed", "BIGINT"),
                ("files_created", "BIGINT"),
            ],
            optimize,
        ),
    },
    Function {
        name: "maintain",
        description: "Does now what automatic maintenance would, whether or not that is on",
        example: "'orders'",
        positional: OPTIONAL_TABLE,
        named: &[("schema", "VARCHAR")],
        writes: true,
        body: Body::SlowRows(
            &[
                ("schema_name", "VARCHAR"),
                ("table_name", "VARCHAR"),
                ("rows_flushed", "BIGINT"),
                ("files_processed", "BIGINT"),
                ("files_created", "BIGINT"),
            ],
            maintain,
        ),
    },
    Function {
        name: "vacuum",
        description: "Expires the snapshots that were replaced long ago, and erases what only they needed",
        example: "retain => INTERVAL 30 DAYS",
        positional: &[&[]],
        // A cast to INTERVAL would hide that a number has no unit.
        named: &[("retain", "ANY"), ("dry_run", "BOOLEAN")],
        writes: true,
        body: Body::SlowRows(
            &[
                ("snapshots_expired", "BIGINT"),
                ("files_deleted", "BIGINT"),
                ("bytes_freed", "BIGINT"),
            ],
            vacuum,
        ),
    },
];

fn paths(paths: Vec<String>) -> Rows {
    paths.into_iter().map(|path| values![path]).collect()
}

fn tables(context: Context<'_>, arguments: &Arguments) -> Result<Vec<(SchemaName, Arc<Table>)>> {
    if let Some(table) = arguments.text("table").or(arguments.text("table_name")) {
        let (schema, table) = history::split_table_name(context, &arguments.lake, &arguments.schema(), table)?;
        return maintenance::maintained_tables(context, Some(&schema), Some(&table));
    }
    // A call that is found in the schema main still means the whole lake.
    let in_use = arguments.own_schema.clone().filter(|own| *own != SchemaName::main());
    maintenance::maintained_tables(context, arguments.chosen_schema(context)?.or(in_use).as_ref(), None)
}

fn flush(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let tables = tables(context, arguments)?;
    let mut rows = Vec::new();
    for (index, (schema, table)) in tables.iter().enumerate() {
        context.engine.report_progress(index as f64 / tables.len() as f64);
        let flushed = context.flush(table)?;
        if flushed > 0 {
            rows.push(values![schema.to_string(), &table.name, flushed]);
        }
    }
    Ok(rows)
}

fn positive(arguments: &Arguments, name: &str) -> Result<Option<u64>> {
    match arguments.parsed(name)? {
        Some(0) => bail!(Binder, "The {name} option must be greater than zero"),
        None if arguments.find(name).is_some() => bail!(Binder, "The {name} option must be a non-null integer"),
        count => Ok(count),
    }
}

fn compact(context: Context<'_>, arguments: &Arguments, goal: Goal) -> Result<Rows> {
    let compaction = Compaction {
        goal,
        partition_filter: arguments.text("partition_filter").map(str::to_owned),
        max_input_files: positive(arguments, "max_input_files")?,
        max_groups: positive(arguments, "max_compacted_files")?,
        in_batches: !arguments.in_transaction,
    };
    let done = maintenance::compact(context, &tables(context, arguments)?, &compaction)?;
    Ok(done
        .into_iter()
        .map(|done| {
            values![
                done.schema.to_string(),
                done.table,
                done.files_processed as i64,
                done.files_created as i64
            ]
        })
        .collect())
}

fn merge(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let min_size = arguments.parsed("min_file_size")?;
    let max_size = positive(arguments, "max_file_size")?;
    if let Some(min) = min_size
        && let Some(max) = max_size
        && min >= max
    {
        bail!(Binder, "The min_file_size must be less than max_file_size");
    }
    let filter = MergeFilter {
        min_size,
        max_size,
        newer_than: given_time(arguments, "newer_than")?,
        older_than: given_time(arguments, "older_than")?,
    };
    if let Some(from) = filter.newer_than
        && let Some(until) = filter.older_than
        && from >= until
    {
        bail!(Binder, "The newer_than time must be before the older_than time");
    }
    compact(context, arguments, Goal::Merge(filter))
}

fn rewrite(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let threshold = arguments.parsed("delete_threshold")?;
    if threshold.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
        bail!(Binder, "The delete_threshold option must be between 0 and 1");
    }
    compact(context, arguments, Goal::Rewrite { threshold })
}

fn run_mode(arguments: &Arguments) -> RunMode {
    if arguments.flag("dry_run") {
        RunMode::DryRun
    } else {
        RunMode::Apply
    }
}

fn expire(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let expiry = match (arguments.find("versions"), arguments.find("older_than")) {
        (Some(_), Some(_)) => {
            bail!(
                InvalidInput,
                "expire_snapshots: cannot specify both 'versions' and 'older_than'. Give one of them"
            )
        }
        (Some(versions), None) => {
            // NULL names no snapshot, like a number that is too large.
            let ids = versions.values.iter().filter_map(|version| version.get()?.parse().ok());
            Expiry::Versions(ids.collect())
        }
        (None, Some(_)) => Expiry::OlderThan(required_time(arguments)?),
        (None, None) => Expiry::ByOption,
    };
    let mode = run_mode(arguments);
    let expired = if arguments.in_transaction && mode == RunMode::Apply {
        maintenance::expire_at_commit(context, &expiry)
    } else {
        maintenance::expire(context, &expiry, mode).map(|expired| expired.snapshots)
    };
    expired.map(snapshot_rows)
}

/// `None` if the argument is left out. Fails if it is NULL.
fn given_time(arguments: &Arguments, name: &str) -> Result<Option<i64>> {
    arguments.unless_left_out(name)?;
    arguments.time(name)
}

fn required_time(arguments: &Arguments) -> Result<i64> {
    arguments.time("older_than")?.ok_or_else(|| null_argument("older_than"))
}

fn cutoff(arguments: &Arguments) -> Result<Cutoff> {
    match (arguments.flag("cleanup_all"), arguments.find("older_than")) {
        (true, Some(_)) => bail!(
            InvalidInput,
            "Either cleanup_all OR older_than must be specified - not both"
        ),
        (true, None) => Ok(Cutoff::All),
        (false, Some(_)) => required_time(arguments).map(Cutoff::OlderThan),
        (false, None) => Ok(Cutoff::ByOption),
    }
}

fn optimize(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let (schema, table) = arguments.table_name(context)?;
    let filter = arguments.text("partition_filter");
    let zorder_by = arguments.list("zorder_by")?;
    let done = maintenance::optimize(
        context,
        &schema,
        &table,
        zorder_by,
        filter.map(str::to_owned),
        !arguments.in_transaction,
    )?;
    Ok(vec![values![
        done.rows_flushed,
        done.files_processed as i64,
        done.files_created as i64
    ]])
}

fn maintain(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    arguments.require_no_transaction("maintain", "it commits by itself")?;
    let mut rows = Vec::new();
    for (schema, table) in tables(context, arguments)? {
        let done = maintenance::maintain_now(context, &table)?;
        if done.rows_flushed > 0 || done.files_processed > 0 {
            let (processed, created) = (done.files_processed as i64, done.files_created as i64);
            rows.push(values![
                schema.to_string(),
                &table.name,
                done.rows_flushed,
                processed,
                created
            ]);
        }
    }
    Ok(rows)
}

fn vacuum(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let retain = arguments.unless_left_out("retain")?;
    let mode = run_mode(arguments);
    if mode == RunMode::Apply {
        arguments.require_no_transaction("vacuum", "no rollback brings files back")?;
    }
    let freed = maintenance::vacuum(context, retain, mode)?;
    Ok(vec![values![
        freed.snapshots as i64,
        freed.files as i64,
        freed.bytes as i64
    ]])
}
