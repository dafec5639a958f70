//! The change feed.

use lake::Result;
use lake::operations::history;
use lake::operations::history::FeedSide;
use lake::scan::Scan;
use lake::spec::Moment;
use lake::spec::literal;
use lake::state::parse_moment;
use lake::transaction::Context;

use super::arguments::{Arguments, TIME, null_argument};
use super::{Body, Function, Typed};
use crate::bridge::ffi::{Argument, Text};

/// A bound is a snapshot's id, a tag or a time. Without an end, the range reaches the transaction's snapshot.
const BOUNDS: &[Typed] = &[
    &[
        ("schema", "VARCHAR"),
        ("table", "VARCHAR"),
        ("start_snapshot", "ANY"),
        ("end_snapshot", "ANY"),
    ],
    &[("schema", "VARCHAR"), ("table", "VARCHAR"), ("start_snapshot", "ANY")],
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

/// Text is a number, or else a tag, or else a time.
fn moment(context: Context<'_>, bound: &Argument) -> Result<Moment> {
    let text = bound
        .values
        .first()
        .and_then(Text::get)
        .ok_or_else(|| null_argument(&bound.name))?;
    let as_time = || parse_moment(context.engine, "timestamp", text);
    if is_time(bound) {
        return as_time();
    }
    Ok(match parse_moment(context.engine, "version", text)? {
        Moment::Tag(name) if !history::tags(context)?.iter().any(|tag| tag.name == name) => {
            as_time().unwrap_or(Moment::Tag(name))
        }
        moment => moment,
    })
}

fn is_time(bound: &Argument) -> bool {
    bound.type_name == "DATE" || bound.type_name.starts_with("TIMESTAMP")
}

fn scan(context: Context<'_>, arguments: &Arguments, side: FeedSide) -> Result<Scan> {
    let (schema, table) = arguments.table_name(context)?;
    let start = arguments
        .find("start_snapshot")
        .ok_or_else(|| null_argument("start_snapshot"))?;
    let end = match arguments.find("end_snapshot") {
        Some(end) => moment(context, end)?,
        None => Moment::Version(context.start()?.id.0),
    };
    history::change_feed(context, &schema, &table, side, &moment(context, start)?, &end)
}

/// A row id that one snapshot both deleted and inserted was updated. The virtual columns go by their second names, so
/// that no column of the table can hide them.
fn table_changes(arguments: &Arguments) -> Result<String> {
    let mut call = [&arguments.lake, &arguments.schema(), arguments.required("table")?]
        .map(literal)
        .join(", ");
    for bound in ["start_snapshot", "end_snapshot"]
        .into_iter()
        .filter_map(|name| arguments.find(name))
    {
        let type_name = if is_time(bound) { TIME } else { "VARCHAR" };
        call += &format!(", CAST({} AS {type_name})", literal(arguments.required(&bound.name)?));
    }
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
