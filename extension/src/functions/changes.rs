//! The change feed.

use lake::Result;
use lake::operations::history;
use lake::operations::history::FeedSide;
use lake::scan::Scan;
use lake::spec::Moment;
use lake::spec::literal;
use lake::transaction::Context;

use super::arguments::{Arguments, TIME, null_argument};
use super::{Body, Function, Typed};

const BOUNDS: &[Typed] = &[
    &[
        ("schema", "VARCHAR"),
        ("table", "VARCHAR"),
        ("start_snapshot", "BIGINT"),
        ("end_snapshot", "BIGINT"),
    ],
    &[
        ("schema", "VARCHAR"),
        ("table", "VARCHAR"),
        ("start_snapshot", TIME),
        ("end_snapshot", TIME),
    ],
];

const EXAMPLE: &str = "'main', 'orders', 1, 2";

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "table_insertions",
        description: "The rows that a range of snapshots inserted into a table",
        example: EXAMPLE,
        positional: BOUNDS,
        named: &[],
        writes: false,
        body: Body::Scan(|context, arguments| scan(context, arguments, FeedSide::Insertions)),
    },
    Function {
        name: "table_deletions",
        description: "The rows that a range of snapshots deleted from a table",
        example: EXAMPLE,
        positional: BOUNDS,
        named: &[],
        writes: false,
        body: Body::Scan(|context, arguments| scan(context, arguments, FeedSide::Deletions)),
    },
    Function {
        name: "table_changes",
        description: "The inserts, deletes and updates of a range of snapshots in a table",
        example: EXAMPLE,
        positional: BOUNDS,
        named: &[],
        writes: false,
        body: Body::Query(table_changes),
    },
];

fn is_time(arguments: &Arguments, name: &str) -> bool {
    arguments
        .find(name)
        .is_some_and(|argument| argument.type_name != "BIGINT")
}

fn moment(arguments: &Arguments, name: &str) -> Result<Moment> {
    let moment = if is_time(arguments, name) {
        arguments.time(name)?.map(Moment::Time)
    } else {
        arguments.parsed(name)?.map(Moment::Version)
    };
    moment.ok_or_else(|| null_argument(name))
}

fn scan(context: Context<'_>, arguments: &Arguments, side: FeedSide) -> Result<Scan> {
    let (schema, table) = arguments.table_name(context)?;
    history::change_feed(
        context,
        &schema,
        &table,
        side,
        &moment(arguments, "start_snapshot")?,
        &moment(arguments, "end_snapshot")?,
    )
}

/// A row id that one snapshot both deleted and inserted was updated. The virtual columns go by their second names, so
/// that no column of the table can hide them.
fn table_changes(arguments: &Arguments) -> Result<String> {
    let bound = |name| {
        Ok::<_, lake::Error>(format!(
            "CAST({} AS {})",
            literal(arguments.required(name)?),
            if is_time(arguments, name) { TIME } else { "BIGINT" }
        ))
    };
    let call = [
        literal(&arguments.lake),
        literal(&arguments.schema()),
        literal(arguments.required("table")?),
        bound("start_snapshot")?,
        bound("end_snapshot")?,
    ]
    .join(", ");
    let side = |function, alone, paired| {
        format!(
            "SELECT _ducklake_snapshot_id AS _ducklake_snapshot, _ducklake_row_id AS _ducklake_row, '{alone}' AS _ducklake_alone,
                    '{paired}' AS _ducklake_paired, * FROM system.main.ducklake_table_{function}({call})"
        )
    };
    Ok(format!(
        "SELECT _ducklake_snapshot AS snapshot_id, _ducklake_row AS rowid,
                CASE WHEN min(_ducklake_alone) OVER same_row = max(_ducklake_alone) OVER same_row THEN _ducklake_alone ELSE _ducklake_paired END AS change_type,
                * EXCLUDE (_ducklake_snapshot, _ducklake_row, _ducklake_alone, _ducklake_paired)
         FROM ({} UNION ALL {}) WINDOW same_row AS (PARTITION BY _ducklake_snapshot, _ducklake_row)",
        side("insertions", "insert", "update_postimage"),
        side("deletions", "delete", "update_preimage"),
    ))
}
