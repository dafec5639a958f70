//! The rows of schemas, and the full names that their parents give them.

use std::collections::BTreeMap;

use super::relations::has_name;
use super::{Connection, Row};
use crate::Result;
use crate::spec::{FormatVersion, ObjectId, SchemaName};

/// Where a row of `ducklake_schema` says that its schema is.
#[derive(Clone)]
pub(super) struct Link {
    pub id: ObjectId,
    pub parent: Option<ObjectId>,
    pub name: String,
}

/// Where a schema is taken to be.
pub(super) struct Place {
    pub parent: Option<ObjectId>,
    pub name: SchemaName,
}

/// SQL for the id of a row's parent.
pub(super) fn parent_column(version: FormatVersion) -> &'static str {
    if version < FormatVersion::V1_1 {
        "CAST(NULL AS BIGINT)"
    } else {
        "parent_schema_id"
    }
}

impl Link {
    /// The select list that [`Self::read`] takes.
    pub fn columns(connection: &Connection<'_>) -> String {
        format!("schema_id, {}, schema_name", parent_column(connection.version))
    }

    pub fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.get()?,
            parent: row.get()?,
            name: row.get()?,
        })
    }
}

/// A place for every schema. One whose parent is gone, or is its own descendant, stands at the top level under a name
/// that says so. Its tables can then be read, and it is taken for no other schema.
pub(super) fn places(mut links: Vec<Link>) -> BTreeMap<ObjectId, Place> {
    links.sort_by_key(|link| link.id);
    let mut places: BTreeMap<ObjectId, Place> = BTreeMap::new();
    while !links.is_empty() {
        let unplaced = links.len();
        links.retain(|link| {
            let name = match link.parent.map(|parent| places.get(&parent)) {
                None => SchemaName::top_level(&link.name),
                Some(Some(parent)) => parent.name.child(&link.name),
                Some(None) => return true,
            };
            let parent = link.parent;
            places.insert(link.id, Place { parent, name });
            false
        });
        if links.len() == unplaced {
            let is_orphan = |link: &Link| links.iter().all(|other| Some(other.id) != link.parent);
            let lost = links.remove(links.iter().position(is_orphan).unwrap_or(0));
            let name = SchemaName::top_level(format!("{} (lost schema {})", lost.name, lost.id));
            places.insert(lost.id, Place { parent: None, name });
        }
    }
    places
}

/// The place of every schema that has a row, visible or not.
pub(super) fn all_places(connection: &mut Connection<'_>) -> Result<BTreeMap<ObjectId, Place>> {
    let columns = Link::columns(connection);
    let p = connection.prefix();
    let sql =
        format!("SELECT {columns} FROM {p}ducklake_schema WHERE schema_id IS NOT NULL AND schema_name IS NOT NULL");
    Ok(places(connection.rows(sql, Vec::new(), Link::read)?))
}

/// A subquery for the ids of all schemas that have had a name, whose parts are the parameters from `$first` on.
pub(super) fn ids_of_name(connection: &Connection<'_>, name: &SchemaName, first: usize) -> String {
    let p = connection.prefix();
    let parent = parent_column(connection.version);
    let mut is_in_parent = format!("{parent} IS NULL");
    let mut ids = String::new();
    for parameter in first..first + name.parts().len() {
        let has_name = has_name(connection.dialect(), "schema_name", &format!("${parameter}"));
        ids = format!("SELECT schema_id FROM {p}ducklake_schema WHERE {has_name} AND {is_in_parent}");
        is_in_parent = format!("{parent} IN ({ids})");
    }
    ids
}
