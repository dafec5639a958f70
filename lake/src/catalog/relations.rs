//! The definitions of tables and views, in a fixed number of statements however many are wanted.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::namespace::Namespace;
use super::snapshots::Survivor;
use super::{Batch, Connection, Row, VISIBLE, id_list};
use crate::database::{Dialect, Value};
use crate::format::names;
use crate::model::*;
use crate::{Result, error, values};

/// Up to this many files, the statistics of all of a table's columns are read along with its files.
pub const FEW_FILES: usize = 512;

#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    All,
    Named(ObjectId, &'a str),
    Id(ObjectId),
}

/// A name folded as DuckDB folds it: ASCII only, whatever the server's locale.
pub fn folded(dialect: Dialect, name: &str) -> String {
    if dialect == Dialect::Postgres { format!("lower({name} COLLATE \"C\")") } else { format!("lower({name})") }
}

impl Wanted<'_> {
    /// The condition on `ducklake_table` or `ducklake_view`.
    fn condition(self, dialect: Dialect, kind: &str) -> String {
        match self {
            Self::All => VISIBLE.to_owned(),
            Self::Named(..) => {
                let (stored, wanted) =
                    (folded(dialect, &format!("{kind}_name")), folded(dialect, "CAST($3 AS VARCHAR)"));
                format!("schema_id = $2 AND {stored} = {wanted} AND {VISIBLE}")
            }
            Self::Id(_) => format!("{kind}_id = $2 AND {VISIBLE}"),
        }
    }

    fn parameters(self, snapshot: SnapshotId) -> Vec<Value> {
        match self {
            Self::All => values![snapshot],
            Self::Named(schema, name) => values![snapshot, schema, name],
            Self::Id(id) => values![snapshot, id],
        }
    }
}

struct TableRow {
    id: ObjectId,
    uuid: String,
    schema: ObjectId,
    name: String,
    path: StoredPath,
}

/// The rows that describe tables and views, by their id.
#[derive(Default)]
struct Details {
    columns: Vec<(ObjectId, Result<ColumnVersion>)>,
    tags: Vec<(ObjectId, (String, Option<String>))>,
    comments: Vec<(ObjectId, (ColumnId, Option<String>))>,
    partition_keys: Vec<(ObjectId, (ObjectId, Lifetime, ColumnId, String))>,
    sort_keys: Vec<(ObjectId, SortKey)>,
    inlined_tables: Vec<(ObjectId, InlinedTable)>,
    schema_versions: Vec<(ObjectId, (i64, SnapshotId))>,
    file_count: Vec<i64>,
    survivor: Survivor,
}

pub fn load(
    connection: &mut Connection<'_>,
    snapshot: &Snapshot,
    namespace: &Namespace,
    wanted: Wanted<'_>,
) -> Result<Vec<Relation>> {
    if matches!(wanted, Wanted::Named(_, name) if name.contains('\0') && connection.is_remote()) {
        return Ok(Vec::new());
    }
    let (p, dialect) = (connection.prefix(), connection.dialect());
    let from = |kind| format!("FROM {p}ducklake_{kind} WHERE {}", wanted.condition(dialect, kind));
    let parameters = wanted.parameters(snapshot.id);
    let (mut tables, mut views, mut details) = (Vec::new(), Vec::new(), Details::default());
    let mut batch = Batch::default();
    let sql = format!("SELECT table_id, table_uuid, schema_id, table_name, path, path_is_relative {}", from("table"));
    batch.collect(sql, parameters.clone(), &mut tables, |row| {
        Ok(TableRow { id: row.get()?, uuid: row.get()?, schema: row.get()?, name: row.get()?, path: row.path()? })
    });
    let sql = format!("SELECT view_id, view_uuid, schema_id, view_name, sql, column_aliases {}", from("view"));
    batch.collect(sql, parameters.clone(), &mut views, read_view);
    let single = !matches!(wanted, Wanted::All);
    if connection.is_remote() || !single {
        let ids = format!("SELECT table_id {} UNION ALL SELECT view_id {}", from("table"), from("view"));
        details.query(connection, &mut batch, snapshot.id, &ids, &parameters, single);
    } else {
        // Statements cost more than round trips here, and a name that is absent needs no more of them.
        connection.read(batch)?;
        batch = Batch::default();
        if tables.is_empty() && views.is_empty() {
            details.survivor.query(connection, &mut batch, snapshot.id);
        } else {
            let ids = id_list(tables.iter().map(|table| table.id).chain(views.iter().map(|view| view.id)));
            details.query(connection, &mut batch, snapshot.id, &ids, &[snapshot.id.into()], single);
        }
    }
    connection.read(batch)?;
    details.survivor.require_definitions(snapshot)?;
    let mut relations = details.assemble(snapshot, namespace, tables, views);
    if let Wanted::Named(_, name) = wanted {
        relations.retain(|relation| relation.name().eq_ignore_ascii_case(name));
    }
    Ok(relations)
}

fn read_view(row: &mut Row<'_>) -> Result<View> {
    let (id, uuid, schema, name, sql): (_, _, _, String, _) =
        (row.get()?, row.get()?, row.get()?, row.get()?, row.get()?);
    let aliases = row.get::<Option<String>>()?.unwrap_or_default();
    let aliases = names::parse_quoted_list(&aliases).map_err(|error| error.context(format!("View \"{name}\"")))?;
    Ok(View { id, uuid, schema, name, sql, aliases, tags: Tags::new() })
}

fn read_column(row: &mut Row<'_>) -> Result<ColumnVersion> {
    let (id, lifetime, parent, order) = (row.get()?, row.lifetime()?, row.get()?, row.get()?);
    let (name, type_name): (String, String) = (row.get()?, row.get()?);
    let ty = Type::parse(&type_name)
        .ok_or_else(|| error!(Damaged, "column \"{name}\" has the unsupported type '{type_name}'"))?;
    let mut column = Column::new(id, name, ty);
    column.nullable = row.get::<Option<bool>>()?.unwrap_or(true);
    column.initial_default = row.get()?;
    column.default = match (row.get::<Option<String>>()?, row.get::<Option<String>>()?.as_deref()) {
        (None, _) => DefaultValue::None,
        (Some(text), _) if text == "NULL" => DefaultValue::None,
        (Some(sql), Some("expression")) => DefaultValue::Expression(sql),
        (Some(text), _) => DefaultValue::Literal(text),
    };
    Ok(ColumnVersion { lifetime, parent, order, column })
}

fn grouped<T>(rows: Vec<(ObjectId, T)>) -> impl FnMut(ObjectId) -> Vec<T> {
    let mut groups: HashMap<ObjectId, Vec<T>> = HashMap::new();
    rows.into_iter().for_each(|(id, row)| groups.entry(id).or_default().push(row));
    move |id| groups.remove(&id).unwrap_or_default()
}

impl Details {
    fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        snapshot: SnapshotId,
        ids: &str,
        parameters: &[Value],
        single: bool,
    ) {
        let p = connection.prefix();
        let all = || parameters.to_vec();
        // History from after the snapshot says nothing about the rows in it.
        let sql = format!(
            "SELECT table_id, column_id, begin_snapshot, end_snapshot, parent_column, column_order, column_name, column_type,
                    nulls_allowed, initial_default, default_value, default_value_type
             FROM {p}ducklake_column WHERE table_id IN ({ids}) AND begin_snapshot <= $1"
        );
        batch.collect(sql, all(), &mut self.columns, |row| Ok((row.get()?, read_column(row))));
        let sql = format!("SELECT object_id, key, value FROM {p}ducklake_tag WHERE object_id IN ({ids}) AND {VISIBLE}");
        batch.collect(sql, all(), &mut self.tags, |row| Ok((row.get()?, (row.get()?, row.get()?))));
        let sql = format!(
            "SELECT table_id, column_id, value FROM {p}ducklake_column_tag
             WHERE table_id IN ({ids}) AND key = '{COMMENT_TAG}' AND {VISIBLE}"
        );
        batch.collect(sql, all(), &mut self.comments, |row| Ok((row.get()?, (row.get()?, row.get()?))));
        let sql = format!(
            "SELECT i.table_id, i.partition_id, begin_snapshot, end_snapshot, column_id, transform
             FROM {p}ducklake_partition_info i
             JOIN {p}ducklake_partition_column c ON c.table_id = i.table_id AND c.partition_id = i.partition_id
             WHERE i.table_id IN ({ids}) AND begin_snapshot <= $1 ORDER BY partition_key_index"
        );
        batch.collect(sql, all(), &mut self.partition_keys, |row| {
            Ok((row.get()?, (row.get()?, row.lifetime()?, row.get()?, row.get()?)))
        });
        let sql = format!(
            "SELECT i.table_id, expression, sort_direction, null_order FROM {p}ducklake_sort_info i
             JOIN {p}ducklake_sort_expression e ON e.table_id = i.table_id AND e.sort_id = i.sort_id
             WHERE i.table_id IN ({ids}) AND dialect = 'duckdb' AND {VISIBLE} ORDER BY sort_key_index"
        );
        batch.collect(sql, all(), &mut self.sort_keys, |row| {
            let (table, expression) = (row.get()?, row.get()?);
            let mut is =
                |word: &str| Ok(row.get::<Option<String>>()?.is_some_and(|text| text.eq_ignore_ascii_case(word)));
            Ok((table, SortKey { expression, descending: is("DESC")?, nulls_first: is("NULLS_FIRST")? }))
        });
        let sql = format!(
            "SELECT table_id, table_name, schema_version FROM {p}ducklake_inlined_data_tables
             WHERE table_id IN ({ids}) AND CAST($1 AS BIGINT) IS NOT NULL"
        );
        batch.collect(sql, all(), &mut self.inlined_tables, |row| {
            Ok((row.get()?, InlinedTable { name: row.get()?, schema_version: row.get()? }))
        });
        let sql = format!(
            "SELECT table_id, schema_version, begin_snapshot FROM {p}ducklake_schema_versions
             WHERE table_id IN ({ids}) AND begin_snapshot <= $1"
        );
        batch.collect(sql, all(), &mut self.schema_versions, |row| Ok((row.get()?, (row.get()?, row.get()?))));
        if single {
            let sql = format!(
                "SELECT count(*) FROM (SELECT 1 FROM {p}ducklake_data_file
                 WHERE table_id IN ({ids}) AND {VISIBLE} LIMIT {FEW_FILES}) AS files"
            );
            batch.collect(sql, all(), &mut self.file_count, |row| row.get());
        }
        self.survivor.query(connection, batch, snapshot);
    }

    fn assemble(
        self,
        snapshot: &Snapshot,
        namespace: &Namespace,
        tables: Vec<TableRow>,
        views: Vec<View>,
    ) -> Vec<Relation> {
        let (mut comments, mut tags) = (grouped(self.comments), grouped(self.tags));
        let (mut partition_keys, mut sort_keys) = (grouped(self.partition_keys), grouped(self.sort_keys));
        let mut storage_of = storage_reader(self.columns, self.inlined_tables, self.schema_versions, snapshot.schema_version);
        let mut tags = |id| tags(id).into_iter().filter_map(|(key, value)| Some((key, value?))).collect::<Tags>();
        let has_many_files = self.file_count.first().is_none_or(|count| *count >= FEW_FILES as i64);

        let mut assemble_table = |row: &TableRow| -> Result<Table> {
            let schema = namespace.schemas.get(&row.schema).ok_or_else(|| error!(Damaged, "its schema is gone"))?;
            let mut storage = TableStorage { has_many_files: has_many_files.into(), ..storage_of(row.id)? };
            let mut columns = storage.columns_at(snapshot.id)?;
            for (id, comment) in comments(row.id) {
                columns
                    .iter_mut()
                    .filter(|column| column.id == id)
                    .for_each(|column| column.comment.clone_from(&comment));
            }

            for (id, lifetime, column, transform) in partition_keys(row.id) {
                let transform = Transform::parse(&transform)
                    .ok_or_else(|| error!(Damaged, "it is partitioned by the unknown transform '{transform}'"))?;
                storage
                    .partitionings
                    .entry(id)
                    .or_insert((lifetime, Vec::new()))
                    .1
                    .push(PartitionKey { column, transform });
            }
            let highest_id = storage.column_versions.iter().map(|version| version.column.id.0).max().unwrap_or(0);
            Ok(Table {
                id: row.id,
                uuid: row.uuid.clone(),
                schema: row.schema,
                name: row.name.clone(),
                directory: row.path.resolve(&schema.directory),
                path: row.path.clone(),
                columns,
                next_column_id: ColumnId(highest_id.saturating_add(1)),
                partitioning: storage.partitioning_at(snapshot.id),
                sort_keys: sort_keys(row.id),
                tags: Tags::new(),
                storage: Arc::new(storage),
            })
        };

        let mut relations = Vec::with_capacity(tables.len() + views.len());
        for row in tables {
            relations.push(match assemble_table(&row) {
                Ok(table) => Relation::Table(Arc::new(Table { tags: tags(row.id), ..table })),
                Err(error) => {
                    let TableRow { id, schema, name, .. } = row;
                    Relation::Damaged(Arc::new(DamagedTable { id, schema, name, problem: error.message }))
                }
            });
        }
        relations.extend(views.into_iter().map(|view| Relation::View(Arc::new(View { tags: tags(view.id), ..view }))));
        relations
    }
}

/// How the rows of any table are stored, even one that is dropped.
pub fn storages(connection: &mut Connection<'_>) -> Result<impl FnMut(ObjectId) -> Result<TableStorage> + use<>> {
    let (mut details, mut batch) = (Details::default(), Batch::default());
    let ids = format!("SELECT table_id FROM {}ducklake_table", connection.prefix());
    details.query(connection, &mut batch, UNCOMMITTED, &ids, &[UNCOMMITTED.into()], false);
    connection.read(batch)?;
    Ok(storage_reader(details.columns, details.inlined_tables, details.schema_versions, i64::MAX))
}

fn storage_reader(
    columns: Vec<(ObjectId, Result<ColumnVersion>)>,
    inlined_tables: Vec<(ObjectId, InlinedTable)>,
    schema_versions: Vec<(ObjectId, (i64, SnapshotId))>,
    last_version: i64,
) -> impl FnMut(ObjectId) -> Result<TableStorage> {
    let (mut columns, mut inlined_tables, mut schema_versions) = (grouped(columns), grouped(inlined_tables), grouped(schema_versions));
    move |table| {
        let mut inlined = inlined_tables(table);
        inlined.retain(|table| table.schema_version <= last_version);
        inlined.sort_by_key(|table| table.schema_version);
        let mut storage = TableStorage {
            column_versions: columns(table).into_iter().collect::<Result<_>>()?,
            schema_versions: schema_versions(table),
            inlined_tables: Mutex::new(inlined),
            ..TableStorage::default()
        };
        storage.schema_versions.sort_unstable();
        storage.column_versions.sort_by_key(|version| version.lifetime.begin);
        Ok(storage)
    }
}

/// The schema and name of every table and view.
pub fn names(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<(ObjectId, String)>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT schema_id, table_name FROM {p}ducklake_table WHERE {VISIBLE}
         UNION ALL SELECT schema_id, view_name FROM {p}ducklake_view WHERE {VISIBLE}"
    );
    connection.rows(sql, values![snapshot], |row| Ok((row.get()?, row.get()?)))
}
