//! Functions that list, name and restore a lake's past.

use lake::operations::history;
use lake::spec::text::time;
use lake::transaction::Context;
use lake::{Result, error, values};

use super::arguments::{Arguments, MOMENT, SHORT_MOMENT, TABLE, TIME};
use super::{Body, Function, Rows};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "table_history",
        description: "The snapshots that changed a table, newest first",
        example: "'orders'",
        positional: TABLE,
        named: &[("schema", "VARCHAR")],
        writes: false,
        body: Body::SlowRows(
            &[
                ("snapshot_id", "BIGINT"),
                ("snapshot_time", TIME),
                ("operation", "VARCHAR"),
                ("rows_added", "BIGINT"),
                ("rows_removed", "BIGINT"),
                ("author", "VARCHAR"),
                ("commit_message", "VARCHAR"),
            ],
            table_history,
        ),
    },
    Function {
        name: "restore_table",
        description: "Gives a table the rows and columns that it had, in a new snapshot",
        example: "'orders', snapshot_version => 3",
        positional: TABLE,
        named: &[("schema", "VARCHAR"), MOMENT[0], MOMENT[1]],
        writes: true,
        body: Body::SlowRows(&[("rows_added", "BIGINT"), ("rows_removed", "BIGINT")], restore),
    },
    Function {
        name: "create_tag",
        description: "Names a snapshot, and keeps it from expiring",
        example: "'year_end', snapshot_version => 3",
        positional: &[&[("name", "VARCHAR")]],
        named: &[MOMENT[0], MOMENT[1], SHORT_MOMENT[0], SHORT_MOMENT[1]],
        writes: true,
        body: Body::Rows(
            &[("name", "VARCHAR"), ("snapshot_id", "BIGINT")],
            |context, arguments| {
                let name = arguments.required("name")?;
                Ok(vec![values![
                    name,
                    history::create_tag(context, name, arguments.moment(context)?)?
                ]])
            },
        ),
    },
    Function {
        name: "drop_tag",
        description: "Removes a snapshot's name",
        example: "'year_end'",
        positional: &[&[("name", "VARCHAR")]],
        named: &[],
        writes: true,
        body: Body::Rows(super::SUCCESS, |context, arguments| {
            history::drop_tag(context, arguments.required("name")?).map(|()| Vec::new())
        }),
    },
    Function {
        name: "tags",
        description: "The names of snapshots",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(
            &[
                ("name", "VARCHAR"),
                ("snapshot_id", "BIGINT"),
                ("snapshot_time", TIME),
                ("created_at", TIME),
            ],
            list_tags,
        ),
    },
];

fn table_history(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let (schema, table) = arguments.table_name(context)?;
    let row = |entry: lake::operations::history::HistoryEntry| {
        values![
            entry.snapshot.id,
            time::to_text(entry.snapshot.time),
            entry.operation,
            entry.rows_added,
            entry.rows_removed,
            entry.message.author,
            entry.message.message
        ]
    };
    Ok(history::table_history(context, &schema, &table)?
        .into_iter()
        .map(row)
        .collect())
}

fn list_tags(context: Context<'_>, _: &Arguments) -> Result<Rows> {
    let mut rows = Rows::new();
    for tag in history::tags(context)? {
        let snapshot_time = tag.snapshot_time.map(time::to_text);
        rows.push(values![
            tag.name,
            tag.snapshot,
            snapshot_time,
            time::to_text(tag.created)
        ]);
    }
    Ok(rows)
}

fn restore(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let at = arguments
        .moment(context)?
        .ok_or_else(|| error!(Binder, "restore_table needs snapshot_version or snapshot_time"))?;
    let (schema, table) = arguments.table_name(context)?;
    let restored = history::restore(context, &schema, &table, at)?;
    Ok(vec![values![restored.rows_added, restored.rows_removed]])
}
