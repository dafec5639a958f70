//! The definitions of tables and views, in a fixed number of statements however many are wanted.
//!
//! A damaged row harms only the table or view that it belongs to.

mod assemble;
mod details;

use std::collections::BTreeMap;

pub use assemble::Storages;

use details::{Details, Owners};

use super::namespace::Namespace;
use super::snapshots::Survivor;
use super::{Batch, Connection, Row, VISIBLE};
use crate::engine::Dialect;
use crate::spec::text::names;
use crate::spec::{ObjectId, Relation, Snapshot, SnapshotId, StoredPath, Tags, UNCOMMITTED, Value, View};
use crate::{Result, values};

/// Below this many files, the statistics of all of a table's columns are read along with its files.
pub const FEW_FILES: usize = 512;

/// Stands for the schema of a row whose `schema_id` cannot be read.
const NO_SCHEMA: ObjectId = ObjectId(-1);

/// Which tables and views to load.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    All,
    /// By its schema and its name, in any case.
    Named(ObjectId, &'a str),
    Id(ObjectId),
}

/// SQL that folds a name as DuckDB does: ASCII only, whatever the server's locale.
pub(super) fn folded(dialect: Dialect, name: &str) -> String {
    if dialect == Dialect::Postgres {
        format!("lower({name} COLLATE \"C\")")
    } else {
        format!("lower({name})")
    }
}

/// SQL that tests whether a column has the name in a parameter, in any case.
pub(super) fn has_name(dialect: Dialect, column: &str, parameter: &str) -> String {
    let stored = folded(dialect, column);
    let wanted = folded(dialect, &format!("CAST({parameter} AS VARCHAR)"));
    format!("{stored} = {wanted}")
}

impl Wanted<'_> {
    /// The FROM and WHERE clauses for one `kind`, which is `table` or `view`.
    fn clauses(self, connection: &Connection<'_>, kind: &str) -> String {
        let condition = match self {
            Self::All => VISIBLE.to_owned(),
            Self::Named(..) => {
                let has_name = has_name(connection.dialect(), &format!("{kind}_name"), "$3");
                format!("schema_id = $2 AND {has_name} AND {VISIBLE}")
            }
            Self::Id(_) => format!("{kind}_id = $2 AND {VISIBLE}"),
        };
        format!("FROM {}ducklake_{kind} WHERE {condition}", connection.prefix())
    }

    fn parameters(self, snapshot: SnapshotId) -> Vec<Value> {
        match self {
            Self::All => values![snapshot],
            Self::Named(schema, name) => values![snapshot, schema, name],
            Self::Id(id) => values![snapshot, id],
        }
    }
}

/// What the rows of tables and views have in common.
struct Identity {
    id: ObjectId,
    uuid: String,
    schema: ObjectId,
    name: String,
}

struct TableHead {
    identity: Identity,
    path: Result<StoredPath>,
}

/// The rows of `ducklake_table` and `ducklake_view`, which say what there is.
#[derive(Default)]
struct Heads {
    tables: Vec<TableHead>,
    /// Without their tags and comments.
    views: Vec<View>,
}

impl Heads {
    fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        snapshot: SnapshotId,
        wanted: Wanted<'_>,
    ) {
        let sql = format!(
            "SELECT table_id, table_uuid, schema_id, table_name, path, path_is_relative {}",
            wanted.clauses(connection, "table")
        );
        batch.collect(sql, wanted.parameters(snapshot), &mut self.tables, |row| {
            Ok(TableHead {
                identity: read_identity(row, "table")?,
                path: row.path(),
            })
        });
        let sql = format!(
            "SELECT view_id, view_uuid, schema_id, view_name, sql, column_aliases {}",
            wanted.clauses(connection, "view")
        );
        batch.unless_empty("ducklake_view");
        batch.collect(sql, wanted.parameters(snapshot), &mut self.views, read_view);
    }

    fn ids(&self) -> Vec<ObjectId> {
        let tables = self.tables.iter().map(|table| table.identity.id);
        tables.chain(self.views.iter().map(|view| view.id)).collect()
    }
}

/// One that has lost its name is listed by its id.
fn read_identity(row: &mut Row<'_>, kind: &str) -> Result<Identity> {
    let id = row
        .get()
        .map_err(|error| error.context(format!("A row of ducklake_{kind} has no id")))?;
    Ok(Identity {
        id,
        uuid: row.get().unwrap_or_default(),
        schema: row.get().unwrap_or(NO_SCHEMA),
        name: row.get().unwrap_or_else(|_| format!("{kind} {id}")),
    })
}

fn read_view(row: &mut Row<'_>) -> Result<View> {
    let Identity { id, uuid, schema, name } = read_identity(row, "view")?;
    let sql = row.get::<String>();
    let aliases = row
        .get::<Option<String>>()
        .and_then(|text| names::parse_quoted_list(&text.unwrap_or_default()));
    let damage = match (&sql, &aliases) {
        (Err(error), _) | (_, Err(error)) => Some(error.message.clone()),
        _ => None,
    };
    Ok(View {
        id,
        uuid,
        schema,
        name,
        sql: sql.unwrap_or_default(),
        aliases: aliases.unwrap_or_default(),
        tags: Tags::new(),
        column_comments: BTreeMap::new(),
        damage,
    })
}

/// The wanted tables, and then the views, of a snapshot. A table whose rows are damaged is [`Relation::Damaged`].
///
/// It fails with `Conflict` if the snapshot is lost, or has expired with all others of its schema version.
pub fn load(
    connection: &mut Connection<'_>,
    snapshot: &Snapshot,
    namespace: &Namespace,
    wanted: Wanted<'_>,
) -> Result<Vec<Relation>> {
    match wanted {
        Wanted::All => load_all(connection, snapshot, namespace),
        Wanted::Id(_) => load_one(connection, snapshot, namespace, wanted),
        // PostgreSQL's text cannot hold it, even in a parameter.
        Wanted::Named(_, name) if name.contains('\0') && connection.dialect() == Dialect::Postgres => Ok(Vec::new()),
        Wanted::Named(_, name) => {
            let mut relations = load_one(connection, snapshot, namespace, wanted)?;
            // A DuckDB catalog folds other letters too.
            relations.retain(|relation| relation.name().eq_ignore_ascii_case(name));
            Ok(relations)
        }
    }
}

fn load_all(connection: &mut Connection<'_>, snapshot: &Snapshot, namespace: &Namespace) -> Result<Vec<Relation>> {
    let ids = format!(
        "SELECT table_id {} UNION ALL SELECT view_id {}",
        Wanted::All.clauses(connection, "table"),
        Wanted::All.clauses(connection, "view")
    );
    let mut heads = Heads::default();
    let mut details = Details::default();
    let mut batch = Batch::default();
    heads.query(connection, &mut batch, snapshot.id, Wanted::All);
    details.query(connection, &mut batch, snapshot.id, Owners::Selected(&ids));
    connection.read(batch)?;
    details.survivor.require_definitions(snapshot)?;
    Ok(assemble::relations(heads, details, snapshot, namespace))
}

/// Takes two round trips: with the id known, the other statements are far cheaper to plan, and an absent name needs
/// none of them.
fn load_one(
    connection: &mut Connection<'_>,
    snapshot: &Snapshot,
    namespace: &Namespace,
    wanted: Wanted<'_>,
) -> Result<Vec<Relation>> {
    let mut heads = Heads::default();
    let mut survivor = Survivor::default();
    let mut batch = Batch::default();
    heads.query(connection, &mut batch, snapshot.id, wanted);
    survivor.query(connection, &mut batch, snapshot.id);
    connection.read(batch)?;
    survivor.require_definitions(snapshot)?;

    let ids = heads.ids();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut details = Details::default();
    let mut batch = Batch::default();
    let owners = Owners::Listed {
        ids: &ids,
        has_view: !heads.views.is_empty(),
    };
    details.query(connection, &mut batch, snapshot.id, owners);
    connection.read(batch)?;
    details.survivor.require_definitions(snapshot)?;
    Ok(assemble::relations(heads, details, snapshot, namespace))
}

/// How the rows of every table are stored, even of those that are dropped.
pub fn storages(connection: &mut Connection<'_>) -> Result<Storages> {
    let ids = format!("SELECT table_id FROM {}ducklake_table", connection.prefix());
    let mut details = Details::default();
    let mut batch = Batch::default();
    details.query(connection, &mut batch, UNCOMMITTED, Owners::Selected(&ids));
    connection.read(batch)?;
    Ok(Storages::new(details.storage, details.damage, i64::MAX))
}

/// The schema and name of every table and view of a snapshot.
pub fn names(connection: &mut Connection<'_>, snapshot: SnapshotId) -> Result<Vec<(ObjectId, String)>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT schema_id, table_name FROM {p}ducklake_table WHERE {VISIBLE}
         UNION ALL SELECT schema_id, view_name FROM {p}ducklake_view WHERE {VISIBLE}"
    );
    connection.rows(sql, values![snapshot], |row| {
        let schema = row.get().unwrap_or(NO_SCHEMA);
        let name = row.get().unwrap_or_default();
        Ok((schema, name))
    })
}
