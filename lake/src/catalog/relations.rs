//! The definitions of tables and views, in a fixed number of statements however many are wanted.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::files::END;
use super::namespace::Namespace;
use super::snapshots::Survivor;
use super::{Batch, Connection, Row, VISIBLE, declarations, id_list};
use crate::engine::Dialect;
use crate::spec::text::names;
use crate::spec::*;
use crate::{Error, Result, error, values};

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
    if dialect == Dialect::Postgres {
        format!("lower({name} COLLATE \"C\")")
    } else {
        format!("lower({name})")
    }
}

impl Wanted<'_> {
    /// The condition on `ducklake_table` or `ducklake_view`.
    fn condition(self, dialect: Dialect, kind: &str) -> String {
        match self {
            Self::All => VISIBLE.to_owned(),
            Self::Named(..) => {
                let (stored, wanted) = (
                    folded(dialect, &format!("{kind}_name")),
                    folded(dialect, "CAST($3 AS VARCHAR)"),
                );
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
    path: Result<StoredPath>,
}

/// For each table or view, a row that could not be read. It harms no other.
#[derive(Default)]
struct Damage(RefCell<HashMap<ObjectId, Error>>);

impl Damage {
    /// Returns a handler for rows that begin with their owner's id.
    fn catch<'a, T>(
        &'a self,
        table: &'static str,
        into: &'a mut Vec<(ObjectId, T)>,
        read: impl Fn(&mut Row<'_>) -> Result<T> + 'a,
    ) -> impl FnMut(&mut Row<'_>) -> Result<()> + 'a {
        move |row| {
            let owner = row.get()?;
            match read(row) {
                Ok(item) => into.push((owner, item)),
                Err(error) => {
                    _ = self
                        .0
                        .borrow_mut()
                        .insert(owner, error.context(format!("in ducklake_{table}")))
                }
            }
            Ok(())
        }
    }
}

/// The rows that describe tables and views, by their id.
#[derive(Default)]
struct Details {
    columns: Vec<(ObjectId, ColumnVersion)>,
    tags: Vec<(ObjectId, (String, Option<String>))>,
    comments: Vec<(ObjectId, (ColumnId, Option<String>))>,
    partition_keys: Vec<(ObjectId, (ObjectId, Lifetime, ColumnId, String))>,
    sort_keys: Vec<(ObjectId, SortKey)>,
    inlined_tables: Vec<(ObjectId, InlinedTable)>,
    schema_versions: Vec<(ObjectId, (i64, SnapshotId))>,
    file_count: Vec<i64>,
    damage: Damage,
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
    let mut survivor = Survivor::default();
    let mut batch = Batch::default();
    let sql = format!(
        "SELECT table_id, table_uuid, schema_id, table_name, path, path_is_relative {}",
        from("table")
    );
    batch.collect(sql, parameters.clone(), &mut tables, |row| {
        let (id, uuid, schema, name) = read_identity(row, "table")?;
        Ok(TableRow {
            id,
            uuid,
            schema,
            name,
            path: row.path(),
        })
    });
    let sql = format!(
        "SELECT view_id, view_uuid, schema_id, view_name, sql, column_aliases {}",
        from("view")
    );
    batch
        .unless_empty("ducklake_view")
        .collect(sql, parameters.clone(), &mut views, read_view);
    let single = !matches!(wanted, Wanted::All);
    if single {
        // With the id known, the other statements are far cheaper to plan, and an absent name needs none of them.
        survivor.query(connection, &mut batch, snapshot.id);
        connection.read(batch)?;
        survivor.require_definitions(snapshot)?;
        batch = Batch::default();
        let ids: Vec<_> = tables
            .iter()
            .map(|table| table.id)
            .chain(views.iter().map(|view| view.id))
            .collect();
        match ids[..] {
            [] => return Ok(Vec::new()),
            [only] => details.query(
                connection,
                &mut batch,
                snapshot.id,
                "$2",
                &[snapshot.id.into(), only.into()],
                single,
            ),
            _ => details.query(
                connection,
                &mut batch,
                snapshot.id,
                &id_list(ids),
                &[snapshot.id.into()],
                single,
            ),
        }
    } else {
        let ids = format!(
            "SELECT table_id {} UNION ALL SELECT view_id {}",
            from("table"),
            from("view")
        );
        details.query(connection, &mut batch, snapshot.id, &ids, &parameters, single);
    }
    connection.read(batch)?;
    details.survivor.require_definitions(snapshot)?;
    let mut relations = details.assemble(snapshot, namespace, tables, views);
    if let Wanted::Named(_, name) = wanted {
        relations.retain(|relation| relation.name().eq_ignore_ascii_case(name));
    }
    Ok(relations)
}

/// One that has lost its name is listed by its id.
fn read_identity(row: &mut Row<'_>, kind: &str) -> Result<(ObjectId, String, ObjectId, String)> {
    let id = row
        .get()
        .map_err(|error| error.context(format!("A row of ducklake_{kind} has no id")))?;
    let (uuid, schema) = (row.get().unwrap_or_default(), row.get().unwrap_or(ObjectId(-1)));
    Ok((id, uuid, schema, row.get().unwrap_or_else(|_| format!("{kind} {id}"))))
}

fn read_view(row: &mut Row<'_>) -> Result<View> {
    let (id, uuid, schema, name) = read_identity(row, "view")?;
    let sql = row.get::<String>();
    let aliases = row
        .get::<Option<String>>()
        .and_then(|text| names::parse_quoted_list(&text.unwrap_or_default()));
    let damage = sql
        .as_ref()
        .err()
        .or(aliases.as_ref().err())
        .map(|error| error.message.clone());
    Ok(View {
        id,
        uuid,
        schema,
        name,
        sql: sql.unwrap_or_default(),
        aliases: aliases.unwrap_or_default(),
        tags: Tags::new(),
        damage,
    })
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
    Ok(ColumnVersion {
        lifetime,
        parent,
        order,
        column,
    })
}

fn read_sort_key(row: &mut Row<'_>) -> Result<SortKey> {
    let expression = row.get()?;
    let mut is = |word: &str| {
        Ok(row
            .get::<Option<String>>()?
            .is_some_and(|text| text.eq_ignore_ascii_case(word)))
    };
    Ok(SortKey {
        expression,
        descending: is("DESC")?,
        nulls_first: is("NULLS_FIRST")?,
    })
}

fn grouped<T>(rows: Vec<(ObjectId, T)>) -> impl FnMut(ObjectId) -> Vec<T> {
    let mut groups: HashMap<ObjectId, Vec<T>> = HashMap::new();
    rows.into_iter()
        .for_each(|(id, row)| groups.entry(id).or_default().push(row));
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
        batch.query(sql, all(), self.damage.catch("column", &mut self.columns, read_column));
        let sql = format!("SELECT object_id, key, value FROM {p}ducklake_tag WHERE object_id IN ({ids}) AND {VISIBLE}");
        batch.unless_empty("ducklake_tag").query(
            sql,
            all(),
            self.damage
                .catch("tag", &mut self.tags, |row| Ok((row.get()?, row.get()?))),
        );
        let sql = format!(
            "SELECT table_id, column_id, value FROM {p}ducklake_column_tag
             WHERE table_id IN ({ids}) AND key = '{COMMENT_TAG}' AND {VISIBLE}"
        );
        batch.unless_empty("ducklake_column_tag").query(
            sql,
            all(),
            self.damage
                .catch("column_tag", &mut self.comments, |row| Ok((row.get()?, row.get()?))),
        );
        let sql = format!(
            "SELECT i.table_id, i.partition_id, begin_snapshot, end_snapshot, column_id, transform
             FROM {p}ducklake_partition_info i
             JOIN {p}ducklake_partition_column c ON c.table_id = i.table_id AND c.partition_id = i.partition_id
             WHERE i.table_id IN ({ids}) AND begin_snapshot <= $1 ORDER BY partition_key_index"
        );
        let read = |row: &mut Row<'_>| Ok((row.get()?, row.lifetime()?, row.get()?, row.get()?));
        batch.unless_empty("ducklake_partition_info").query(
            sql,
            all(),
            self.damage.catch(
                "partition_info or ducklake_partition_column",
                &mut self.partition_keys,
                read,
            ),
        );
        let sql = format!(
            "SELECT i.table_id, expression, sort_direction, null_order FROM {p}ducklake_sort_info i
             JOIN {p}ducklake_sort_expression e ON e.table_id = i.table_id AND e.sort_id = i.sort_id
             WHERE i.table_id IN ({ids}) AND dialect = 'duckdb' AND {VISIBLE} ORDER BY sort_key_index"
        );
        batch.unless_empty("ducklake_sort_expression").query(
            sql,
            all(),
            self.damage.catch("sort_expression", &mut self.sort_keys, read_sort_key),
        );
        let sql = format!(
            "SELECT table_id, table_name, schema_version FROM {p}ducklake_inlined_data_tables
             WHERE table_id IN ({ids}) AND CAST($1 AS BIGINT) IS NOT NULL"
        );
        let read = |row: &mut Row<'_>| {
            Ok(InlinedTable {
                name: row.get()?,
                schema_version: row.get()?,
            })
        };
        batch.query(
            sql,
            all(),
            self.damage.catch("inlined_data_tables", &mut self.inlined_tables, read),
        );
        let sql = format!(
            "SELECT table_id, schema_version, begin_snapshot FROM {p}ducklake_schema_versions
             WHERE table_id IN ({ids}) AND begin_snapshot <= $1"
        );
        batch.query(
            sql,
            all(),
            self.damage.catch("schema_versions", &mut self.schema_versions, |row| {
                Ok((row.get()?, row.get()?))
            }),
        );
        if single {
            let sql = format!(
                "SELECT count(*) FROM (SELECT 1 FROM {p}ducklake_data_file
                 WHERE table_id IN ({ids}) AND begin_snapshot <= $1 AND {END} > $1 LIMIT {FEW_FILES}) AS files"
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
        let mut storage_of = storage_reader(
            self.damage,
            self.columns,
            self.inlined_tables,
            self.schema_versions,
            snapshot.schema_version,
        );
        let mut tags = |id| {
            tags(id)
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?)))
                .collect::<Tags>()
        };
        let has_many_files = self.file_count.first().is_none_or(|count| *count >= FEW_FILES as i64);

        let mut assemble_table = |row: &TableRow, mut tags: Tags| -> Result<Table> {
            let schema = namespace
                .schemas
                .get(&row.schema)
                .ok_or_else(|| error!(Damaged, "its schema is gone"))?;
            let mut storage = TableStorage {
                has_many_files: has_many_files.into(),
                ..storage_of(row.id)?
            };
            declarations::apply(&mut tags, &mut storage.column_versions);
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
            let highest_id = storage
                .column_versions
                .iter()
                .map(|version| version.column.id.0)
                .max()
                .unwrap_or(0);
            Ok(Table {
                id: row.id,
                uuid: row.uuid.clone(),
                schema: row.schema,
                name: row.name.clone(),
                directory: row.path.clone()?.resolve(&schema.directory),
                path: row.path.clone()?,
                columns,
                next_column_id: ColumnId(highest_id.saturating_add(1)),
                partitioning: storage.partitioning_at(snapshot.id),
                sort_keys: sort_keys(row.id),
                tags,
                storage: Arc::new(storage),
            })
        };

        let mut relations = Vec::with_capacity(tables.len() + views.len());
        for row in tables {
            relations.push(match assemble_table(&row, tags(row.id)) {
                Ok(table) => Relation::Table(Arc::new(table)),
                Err(error) => {
                    let TableRow { id, schema, name, .. } = row;
                    Relation::Damaged(Arc::new(DamagedTable {
                        id,
                        schema,
                        name,
                        problem: error.message,
                    }))
                }
            });
        }
        relations.extend(views.into_iter().map(|view| {
            Relation::View(Arc::new(View {
                tags: tags(view.id),
                ..view
            }))
        }));
        relations
    }
}

/// How the rows of any table are stored, even one that is dropped.
pub fn storages(connection: &mut Connection<'_>) -> Result<impl FnMut(ObjectId) -> Result<TableStorage> + use<>> {
    let (mut details, mut batch) = (Details::default(), Batch::default());
    let ids = format!("SELECT table_id FROM {}ducklake_table", connection.prefix());
    details.query(connection, &mut batch, UNCOMMITTED, &ids, &[UNCOMMITTED.into()], false);
    connection.read(batch)?;
    Ok(storage_reader(
        details.damage,
        details.columns,
        details.inlined_tables,
        details.schema_versions,
        i64::MAX,
    ))
}

fn storage_reader(
    damage: Damage,
    columns: Vec<(ObjectId, ColumnVersion)>,
    inlined_tables: Vec<(ObjectId, InlinedTable)>,
    schema_versions: Vec<(ObjectId, (i64, SnapshotId))>,
    last_version: i64,
) -> impl FnMut(ObjectId) -> Result<TableStorage> {
    let (mut columns, mut inlined_tables, mut schema_versions) =
        (grouped(columns), grouped(inlined_tables), grouped(schema_versions));
    move |table| {
        damage.0.borrow_mut().remove(&table).map_or(Ok(()), Err)?;
        let mut inlined = inlined_tables(table);
        inlined.retain(|table| table.schema_version <= last_version);
        inlined.sort_by_key(|table| table.schema_version);
        let mut storage = TableStorage {
            column_versions: columns(table),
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
    connection.rows(sql, values![snapshot], |row| {
        Ok((row.get().unwrap_or(ObjectId(-1)), row.get().unwrap_or_default()))
    })
}
