//! What the format cannot say of a column. It is kept in tags of the table, which other readers ignore.

use crate::spec::{ColumnVersion, Table, Tags, Type, walk};

/// The column's id follows.
const CRS_TAG: &str = "ducklake_rs.crs.";

/// The table's own tags, and those for its columns.
pub fn stored_tags(table: &Table) -> Tags {
    let mut tags = table.tags.clone();
    for column in walk(&table.columns) {
        if let Some(crs) = &column.crs {
            tags.insert(format!("{CRS_TAG}{}", column.id), crs.clone());
        }
    }
    tags
}

/// Moves the declarations out of a table's stored tags, into every version of their columns.
pub fn apply(tags: &mut Tags, versions: &mut [ColumnVersion]) {
    if !tags.keys().any(|key| key.starts_with(CRS_TAG)) {
        return;
    }
    for version in versions {
        let column = &mut version.column;
        if column.ty == Type::Geometry {
            column.crs = tags.get(&format!("{CRS_TAG}{}", column.id)).cloned();
        }
    }
    tags.retain(|key, _| !key.starts_with(CRS_TAG));
}
