//! The name mappings by which a table finds its columns in files that users have registered.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Batch, Connection};
use crate::spec::{ColumnId, FileId, MAX_NESTING, Mapping, NameMapping, ObjectId};
use crate::{Result, values};

/// One field of a mapping.
struct FieldRow {
    mapping: FileId,
    /// Numbers the fields of one mapping.
    id: i64,
    parent: Option<i64>,
    source_name: String,
    target: ColumnId,
    is_partition: bool,
}

/// The result of the query for a table's mappings.
#[derive(Default)]
pub(super) struct MappingRows(Vec<FieldRow>);

impl MappingRows {
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, table: ObjectId) {
        let p = connection.prefix();
        let sql = format!(
            "SELECT mapping_id, column_id, parent_column, source_name, target_field_id, is_partition
             FROM {p}ducklake_name_mapping
             WHERE mapping_id IN (SELECT mapping_id FROM {p}ducklake_column_mapping WHERE table_id = $1)"
        );
        batch.unless_empty("ducklake_name_mapping");
        batch.collect(sql, values![table], &mut self.0, |row| {
            Ok(FieldRow {
                mapping: row.get()?,
                id: row.get()?,
                parent: row.get()?,
                source_name: row.get()?,
                target: row.get()?,
                is_partition: row.get::<Option<bool>>()?.unwrap_or(false),
            })
        });
    }

    /// The mappings in order of id.
    pub fn assemble(self) -> Vec<Arc<Mapping>> {
        let mut rows = self.0;
        rows.sort_by_key(|row| (row.mapping, row.id));
        let mut mappings = Vec::new();
        for of_mapping in rows.chunk_by(|left, right| left.mapping == right.mapping) {
            let mut by_parent = FieldsByParent::new();
            for row in of_mapping {
                by_parent.entry(row.parent).or_default().push(row);
            }
            mappings.push(Arc::new(Mapping {
                id: of_mapping[0].mapping,
                fields: take_children(&mut by_parent, None, 0),
            }));
        }
        mappings
    }
}

type FieldsByParent<'a> = HashMap<Option<i64>, Vec<&'a FieldRow>>;

/// Each row is taken once, so a damaged catalog cannot lead it in a circle.
fn take_children(rows: &mut FieldsByParent<'_>, parent: Option<i64>, depth: usize) -> Vec<NameMapping> {
    let children = rows.remove(&parent).unwrap_or_default();
    if depth > MAX_NESTING {
        return Vec::new();
    }
    let field = |row: &FieldRow| NameMapping {
        source_name: row.source_name.clone(),
        target: row.target,
        is_partition: row.is_partition,
        children: take_children(rows, Some(row.id), depth + 1),
    };
    children.into_iter().map(field).collect()
}

/// All mappings of a table, in order of id.
pub fn load(connection: &mut Connection<'_>, table: ObjectId) -> Result<Vec<Arc<Mapping>>> {
    let mut rows = MappingRows::default();
    let mut batch = Batch::default();
    rows.query(connection, &mut batch, table);
    connection.run(batch)?;
    Ok(rows.assemble())
}
