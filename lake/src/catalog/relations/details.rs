//! The rows that describe tables and views: columns, tags, partitionings, sort orders and inlined tables.

use std::cell::RefCell;
use std::collections::HashMap;

use super::FEW_FILES;
use crate::catalog::condition::END;
use crate::catalog::snapshots::Survivor;
use crate::catalog::{Batch, Connection, Row, VISIBLE, id_list};
use crate::spec::{
    COMMENT_TAG, Column, ColumnId, ColumnVersion, DefaultValue, FormatVersion, InlinedTable, Lifetime, ObjectId,
    SnapshotId, SortKey, Type,
};
use crate::{Error, Result, error, values};

/// The tables and views whose details are wanted.
#[derive(Clone, Copy)]
pub(super) enum Owners<'a> {
    /// Those that a subquery selects, in which `$1` is the snapshot.
    Selected(&'a str),
    /// Those of one name or id. Their files are counted too.
    Listed { ids: &'a [ObjectId], has_view: bool },
}

/// Rows, by the table or view that they describe.
pub(super) struct ByOwner<T>(HashMap<ObjectId, Vec<T>>);

impl<T> Default for ByOwner<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> ByOwner<T> {
    /// An owner's rows, in the order in which they came. A second call finds none.
    pub fn take(&mut self, owner: ObjectId) -> Vec<T> {
        self.0.remove(&owner).unwrap_or_default()
    }
}

/// For each table or view, a row that could not be read.
#[derive(Default)]
pub(super) struct Damage(RefCell<HashMap<ObjectId, Error>>);

impl Damage {
    /// Returns a handler for rows that begin with their owner's id. `source` names their catalog table for the user.
    fn catch<'a, T>(
        &'a self,
        source: &'static str,
        into: &'a mut ByOwner<T>,
        read: fn(&mut Row<'_>) -> Result<T>,
    ) -> impl FnMut(&mut Row<'_>) -> Result<()> + 'a {
        move |row| {
            let owner = row.get()?;
            match read(row) {
                Ok(item) => into.0.entry(owner).or_default().push(item),
                Err(error) => {
                    self.0.borrow_mut().insert(owner, error.context(format!("in {source}")));
                }
            }
            Ok(())
        }
    }

    pub fn take(&mut self, owner: ObjectId) -> Option<Error> {
        self.0.get_mut().remove(&owner)
    }
}

pub(super) struct Tag {
    pub key: String,
    /// `None` if it has been removed.
    pub value: Option<String>,
}

pub(super) struct ColumnComment {
    pub column: ColumnId,
    pub text: Option<String>,
}

pub(super) struct ViewColumnComment {
    pub column: String,
    pub text: Option<String>,
}

/// One key of a partitioning, present or former.
pub(super) struct StoredPartitionKey {
    pub partitioning: ObjectId,
    pub lifetime: Lifetime,
    pub column: ColumnId,
    pub transform: String,
}

/// The rows that say how a table's rows are stored.
#[derive(Default)]
pub(super) struct StorageRows {
    pub columns: ByOwner<ColumnVersion>,
    pub inlined_tables: ByOwner<InlinedTable>,
    /// Each version with its first snapshot.
    pub schema_versions: ByOwner<(i64, SnapshotId)>,
}

/// The results of the queries for details.
#[derive(Default)]
pub(super) struct Details {
    pub storage: StorageRows,
    pub tags: ByOwner<Tag>,
    pub comments: ByOwner<ColumnComment>,
    pub view_comments: ByOwner<ViewColumnComment>,
    /// In order of their index.
    pub partition_keys: ByOwner<StoredPartitionKey>,
    /// In order of their index.
    pub sort_keys: ByOwner<SortKey>,
    /// Of all [listed](Owners::Listed) tables together, up to [`FEW_FILES`].
    pub file_count: Option<i64>,
    pub damage: Damage,
    pub survivor: Survivor,
}

impl Details {
    /// History from after the snapshot is left out, since it says nothing about the rows in it.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        snapshot: SnapshotId,
        owners: Owners<'_>,
    ) {
        let p = connection.prefix();
        let (ids, parameters) = match owners {
            Owners::Selected(subquery) => (subquery.to_owned(), values![snapshot]),
            // With a parameter, one prepared statement serves every table.
            Owners::Listed { ids: [only], .. } => ("$2".to_owned(), values![snapshot, *only]),
            Owners::Listed { ids, .. } => (id_list(ids), values![snapshot]),
        };
        let damage = &self.damage;

        let sql = format!(
            "SELECT table_id, column_id, begin_snapshot, end_snapshot, parent_column, column_order, column_name,
                    column_type, nulls_allowed, initial_default, default_value, default_value_type
             FROM {p}ducklake_column WHERE table_id IN ({ids}) AND begin_snapshot <= $1"
        );
        let handler = damage.catch("ducklake_column", &mut self.storage.columns, read_column);
        batch.query(sql, parameters.clone(), handler);

        let sql = format!("SELECT object_id, key, value FROM {p}ducklake_tag WHERE object_id IN ({ids}) AND {VISIBLE}");
        let handler = damage.catch("ducklake_tag", &mut self.tags, read_tag);
        batch.unless_empty("ducklake_tag");
        batch.query(sql, parameters.clone(), handler);

        let sql = format!(
            "SELECT table_id, column_id, value FROM {p}ducklake_column_tag
             WHERE table_id IN ({ids}) AND key = '{COMMENT_TAG}' AND {VISIBLE}"
        );
        let handler = damage.catch("ducklake_column_tag", &mut self.comments, read_comment);
        batch.unless_empty("ducklake_column_tag");
        batch.query(sql, parameters.clone(), handler);

        let may_have_view = !matches!(owners, Owners::Listed { has_view: false, .. });
        if may_have_view && connection.version >= FormatVersion::V1_1 {
            let sql = format!(
                "SELECT view_id, column_name, value FROM {p}ducklake_view_column_tag
                 WHERE view_id IN ({ids}) AND key = '{COMMENT_TAG}' AND {VISIBLE}"
            );
            let handler = damage.catch("ducklake_view_column_tag", &mut self.view_comments, read_view_comment);
            batch.unless_empty("ducklake_view_column_tag");
            batch.query(sql, parameters.clone(), handler);
        }

        let sql = format!(
            "SELECT i.table_id, i.partition_id, begin_snapshot, end_snapshot, column_id, transform
             FROM {p}ducklake_partition_info i
             JOIN {p}ducklake_partition_column c ON c.table_id = i.table_id AND c.partition_id = i.partition_id
             WHERE i.table_id IN ({ids}) AND begin_snapshot <= $1 ORDER BY partition_key_index"
        );
        let source = "ducklake_partition_info or ducklake_partition_column";
        let handler = damage.catch(source, &mut self.partition_keys, read_partition_key);
        batch.unless_empty("ducklake_partition_info");
        batch.query(sql, parameters.clone(), handler);

        let sql = format!(
            "SELECT i.table_id, expression, sort_direction, null_order FROM {p}ducklake_sort_info i
             JOIN {p}ducklake_sort_expression e ON e.table_id = i.table_id AND e.sort_id = i.sort_id
             WHERE i.table_id IN ({ids}) AND dialect = 'duckdb' AND {VISIBLE} ORDER BY sort_key_index"
        );
        let handler = damage.catch("ducklake_sort_expression", &mut self.sort_keys, read_sort_key);
        batch.unless_empty("ducklake_sort_expression");
        batch.query(sql, parameters.clone(), handler);

        // The last test only gives the parameter a use and a type.
        let sql = format!(
            "SELECT table_id, table_name, schema_version FROM {p}ducklake_inlined_data_tables
             WHERE table_id IN ({ids}) AND CAST($1 AS BIGINT) IS NOT NULL"
        );
        let source = "ducklake_inlined_data_tables";
        let handler = damage.catch(source, &mut self.storage.inlined_tables, read_inlined_table);
        batch.query(sql, parameters.clone(), handler);

        let sql = format!(
            "SELECT table_id, schema_version, begin_snapshot FROM {p}ducklake_schema_versions
             WHERE table_id IN ({ids}) AND begin_snapshot <= $1"
        );
        let source = "ducklake_schema_versions";
        let handler = damage.catch(source, &mut self.storage.schema_versions, read_schema_version);
        batch.query(sql, parameters.clone(), handler);

        if let Owners::Listed { .. } = owners {
            let sql = format!(
                "SELECT count(*) FROM (SELECT 1 FROM {p}ducklake_data_file
                 WHERE table_id IN ({ids}) AND begin_snapshot <= $1 AND {END} > $1 LIMIT {FEW_FILES}) AS files"
            );
            let file_count = &mut self.file_count;
            batch.query(sql, parameters, move |row| {
                *file_count = Some(row.get()?);
                Ok(())
            });
        }
        self.survivor.query(connection, batch, snapshot);
    }
}

fn read_column(row: &mut Row<'_>) -> Result<ColumnVersion> {
    let id = row.get()?;
    let lifetime = row.lifetime()?;
    let parent = row.get()?;
    let order = row.get()?;
    let name: String = row.get()?;
    let type_name: String = row.get()?;
    let ty = Type::parse(&type_name)
        .ok_or_else(|| error!(Damaged, "column \"{name}\" has the unsupported type '{type_name}'"))?;
    let mut column = Column::new(id, name, ty);
    column.nullable = row.get::<Option<bool>>()?.unwrap_or(true);
    column.initial_default = row.get()?;
    column.default = read_default(row)?;
    Ok(ColumnVersion {
        lifetime,
        parent,
        order,
        column,
    })
}

fn read_default(row: &mut Row<'_>) -> Result<DefaultValue> {
    let text: Option<String> = row.get()?;
    let kind: Option<String> = row.get()?;
    Ok(match text {
        None => DefaultValue::None,
        Some(text) if text == "NULL" => DefaultValue::None,
        Some(sql) if kind.as_deref() == Some("expression") => DefaultValue::Expression(sql),
        Some(text) => DefaultValue::Literal(text),
    })
}

fn read_tag(row: &mut Row<'_>) -> Result<Tag> {
    Ok(Tag {
        key: row.get()?,
        value: row.get()?,
    })
}

fn read_comment(row: &mut Row<'_>) -> Result<ColumnComment> {
    Ok(ColumnComment {
        column: row.get()?,
        text: row.get()?,
    })
}

fn read_view_comment(row: &mut Row<'_>) -> Result<ViewColumnComment> {
    Ok(ViewColumnComment {
        column: row.get()?,
        text: row.get()?,
    })
}

fn read_partition_key(row: &mut Row<'_>) -> Result<StoredPartitionKey> {
    Ok(StoredPartitionKey {
        partitioning: row.get()?,
        lifetime: row.lifetime()?,
        column: row.get()?,
        transform: row.get()?,
    })
}

fn read_sort_key(row: &mut Row<'_>) -> Result<SortKey> {
    let expression = row.get()?;
    let direction: Option<String> = row.get()?;
    let null_order: Option<String> = row.get()?;
    Ok(SortKey {
        expression,
        descending: direction.is_some_and(|word| word.eq_ignore_ascii_case("DESC")),
        nulls_first: null_order.is_some_and(|word| word.eq_ignore_ascii_case("NULLS_FIRST")),
    })
}

fn read_inlined_table(row: &mut Row<'_>) -> Result<InlinedTable> {
    Ok(InlinedTable {
        name: row.get()?,
        schema_version: row.get()?,
    })
}

fn read_schema_version(row: &mut Row<'_>) -> Result<(i64, SnapshotId)> {
    let version = row.get()?;
    let begin = row.get()?;
    Ok((version, begin))
}
