//! Functions that describe a lake.

use lake::engine::OpenFile;
use lake::operations::listings::SnapshotInfo;
use lake::operations::{listings, maintenance};
use lake::spec::text::time;
use lake::spec::{Value, changes};
use lake::transaction::Context;
use lake::{Result, values};

use super::arguments::{Arguments, OPTIONAL_TABLE, TABLE, TIME};
use super::{Body, Function, Rows, Typed};
use crate::bridge::ffi;

pub const SNAPSHOT_COLUMNS: Typed = &[
    ("snapshot_id", "BIGINT"),
    ("snapshot_time", TIME),
    ("schema_version", "BIGINT"),
    ("changes", "MAP(VARCHAR, VARCHAR[])"),
    ("author", "VARCHAR"),
    ("commit_message", "VARCHAR"),
    ("commit_extra_info", "VARCHAR"),
];

const TABLE_INFO_COLUMNS: Typed = &[
    ("table_name", "VARCHAR"),
    ("schema_id", "BIGINT"),
    ("table_id", "BIGINT"),
    ("table_uuid", "UUID"),
    ("file_count", "BIGINT"),
    ("file_size_bytes", "BIGINT"),
    ("delete_file_count", "BIGINT"),
    ("delete_file_size_bytes", "BIGINT"),
];

const HEALTH_COLUMNS: Typed = &[
    ("schema_name", "VARCHAR"),
    ("table_name", "VARCHAR"),
    ("row_count", "BIGINT"),
    ("file_count", "BIGINT"),
    ("small_files", "BIGINT"),
    ("deleted_rows", "BIGINT"),
    ("inlined_rows", "BIGINT"),
    ("data_bytes", "BIGINT"),
    ("history_bytes", "BIGINT"),
    ("last_maintenance", TIME),
    ("advice", "VARCHAR"),
];

const PARTITION_COLUMNS: Typed = &[
    ("partition", "VARCHAR"),
    ("row_count", "BIGINT"),
    ("file_count", "BIGINT"),
    ("data_bytes", "BIGINT"),
];

const FILE_COLUMNS: Typed = &[
    ("data_file", "VARCHAR"),
    ("data_file_size_bytes", "UBIGINT"),
    ("data_file_footer_size", "UBIGINT"),
    ("data_file_encryption_key", "BLOB"),
    ("delete_file", "VARCHAR"),
    ("delete_file_size_bytes", "UBIGINT"),
    ("delete_file_footer_size", "UBIGINT"),
    ("delete_file_encryption_key", "BLOB"),
];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "snapshots",
        description: "The lake's snapshots, and what each changed",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(SNAPSHOT_COLUMNS, |context, _| {
            Ok(snapshot_rows(listings::snapshots(context)?))
        }),
    },
    Function {
        name: "current_snapshot",
        description: "The snapshot that this transaction reads",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(&[("id", "UBIGINT")], |context, _| {
            Ok(vec![values![context.start()?.id]])
        }),
    },
    Function {
        name: "last_committed_snapshot",
        description: "The last snapshot that was committed through this attachment",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(&[("id", "UBIGINT")], |context, _| {
            Ok(vec![values![context.lake().last_commit()]])
        }),
    },
    Function {
        name: "table_info",
        description: "The number and size of each table's files",
        example: "",
        positional: &[&[]],
        named: &[],
        writes: false,
        body: Body::Rows(TABLE_INFO_COLUMNS, table_info),
    },
    Function {
        name: "health",
        description: "The rows, files and upkeep of each table, with advice",
        example: "",
        positional: OPTIONAL_TABLE,
        named: &[("schema", "VARCHAR")],
        writes: false,
        body: Body::Rows(HEALTH_COLUMNS, health),
    },
    Function {
        name: "partitions",
        description: "The rows and files of each partition of a table",
        example: "'orders'",
        positional: TABLE,
        named: &[("schema", "VARCHAR")],
        writes: false,
        body: Body::Rows(PARTITION_COLUMNS, partitions),
    },
    Function {
        name: "list_files",
        description: "A table's data files, each with its delete file",
        example: "'orders'",
        positional: TABLE,
        named: &[
            ("schema", "VARCHAR"),
            ("snapshot_version", "BIGINT"),
            ("snapshot_time", TIME),
        ],
        writes: false,
        body: Body::Rows(FILE_COLUMNS, list_files),
    },
];

pub fn snapshot_rows(snapshots: Vec<SnapshotInfo>) -> Rows {
    let quote_name = |name: &str| ffi::QuoteIfNeeded(name).unwrap_or_else(|_| lake::spec::quote(name));
    let row = |info: SnapshotInfo| {
        values![
            info.snapshot.id,
            time::to_text(info.snapshot.time),
            info.snapshot.schema_version,
            map_text(&changes::describe(&info.changes, &quote_name)),
            info.message.author,
            info.message.message,
            info.message.extra_info
        ]
    };
    snapshots.into_iter().map(row).collect()
}

/// The text form of a map of lists, which the adapter casts to the column's type.
fn map_text(map: &[(&str, Vec<String>)]) -> String {
    let element = |text: &String| format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"));
    let mut entries = Vec::new();
    for (key, items) in map {
        let items: Vec<_> = items.iter().map(element).collect();
        entries.push(format!("{key}=[{}]", items.join(", ")));
    }
    format!("{{{}}}", entries.join(", "))
}

fn table_info(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let sizes = listings::table_sizes(context)?;
    let relations = context.relations(None, Some(context.start()?))?;
    let mut tables: Vec<_> = relations.iter().filter_map(|relation| relation.table()).collect();
    if let Some(name) = arguments.chosen_schema(context)? {
        let schema = context.require_schema(&name, None)?;
        tables.retain(|table| table.schema == schema.id);
    }
    tables.sort_by_key(|table| table.id);
    let row = |table: &std::sync::Arc<lake::spec::Table>| {
        let size = sizes.get(&table.id).copied().unwrap_or_default();
        values![
            &table.name,
            table.schema,
            table.id,
            &table.uuid,
            size.data.count,
            size.data.bytes,
            size.deletes.count,
            size.deletes.bytes
        ]
    };
    Ok(tables.into_iter().map(row).collect())
}

fn health(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let mut report = maintenance::health(context)?;
    if arguments.find("table").is_some() {
        let table = arguments.table(context, None)?;
        report.retain(|health| health.table.id == table.id);
    } else if let Some(name) = arguments.chosen_schema(context)? {
        let schema = context.require_schema(&name, None)?;
        report.retain(|health| health.table.schema == schema.id);
    }
    let row = |health: maintenance::Health| {
        values![
            health.schema.to_string(),
            &health.table.name,
            health.rows,
            health.files,
            health.small_files,
            health.deleted_rows,
            health.inlined_rows,
            health.data_bytes,
            health.history_bytes,
            health.last_maintenance.map(time::to_text),
            health.advice
        ]
    };
    Ok(report.into_iter().map(row).collect())
}

fn partitions(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let partitions = listings::partitions(context, &arguments.table(context, None)?)?;
    let row =
        |(name, totals): (Option<String>, listings::FileTotals)| values![name, totals.rows, totals.count, totals.bytes];
    Ok(partitions.into_iter().map(row).collect())
}

fn list_files(context: Context<'_>, arguments: &Arguments) -> Result<Rows> {
    let at = arguments.snapshot(context)?;
    let describe = |file: Option<OpenFile>| match file {
        Some(OpenFile {
            path,
            size,
            footer_size,
            encryption_key,
        }) => {
            let key = if encryption_key.is_empty() {
                Value::Null
            } else {
                Value::Bytes(encryption_key)
            };
            values![path, size, footer_size.map(i64::from), key]
        }
        None => vec![Value::Null; 4],
    };
    let files = listings::list_files(context, &arguments.table(context, at)?, at)?;
    Ok(files
        .into_iter()
        .map(|(data, deletes)| [describe(Some(data)), describe(deletes)].concat())
        .collect())
}
