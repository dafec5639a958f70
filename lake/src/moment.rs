//! A point in a lake's history, as a user names it.

use crate::catalog::records::{self, Tag};
use crate::catalog::{Connection, snapshots};
use crate::format::time;
use crate::host::Host;
use crate::model::{Column, ColumnId, Snapshot, SnapshotId, Type};
use crate::{Result, bail, error};

#[derive(Clone, Debug)]
pub enum Moment {
    Version(i64),
    /// Microseconds since 1970.
    Time(i64),
    Tag(String),
}

impl Moment {
    /// Reads what follows `AT (VERSION =>` or `AT (TIMESTAMP =>`.
    pub fn parse(host: &dyn Host, unit: &str, value: &str) -> Result<Self> {
        let cast = |ty| host.cast(value, &Column::new(ColumnId(0), unit, ty));
        match unit.to_ascii_lowercase().as_str() {
            "version" => {
                let number = cast(Type::Int64).ok().and_then(|number| number.parse().ok());
                Ok(number.map_or_else(|| Self::Tag(value.to_owned()), Self::Version))
            }
            "timestamp" => time::parse(&cast(Type::TimestampTz)?)
                .map(Self::Time)
                .ok_or_else(|| error!(InvalidInput, "'{value}' is not a {unit}")),
            _ => bail!(
                InvalidInput,
                "Unsupported AT clause unit {unit}. Use VERSION or TIMESTAMP"
            ),
        }
    }

    pub(crate) fn resolve(&self, connection: &mut Connection<'_>, or_later: bool) -> Result<Snapshot> {
        let hint = "snapshots() lists those that have not expired";
        match self {
            Self::Version(id) => snapshots::by_id(connection, SnapshotId(*id))?
                .ok_or_else(|| error!(InvalidInput, "No snapshot found at version {id}; {hint}")),
            Self::Time(at) => {
                let missing = format!("No snapshot found at timestamp {}", time::to_text(*at));
                let found = snapshots::by_time(connection, *at, or_later)?
                    .ok_or_else(|| error!(InvalidInput, "{missing}; {hint}"))?;
                if !or_later && found.time < *at && snapshots::has_lost_successor(connection, found.id)? {
                    bail!(
                        InvalidInput,
                        "{missing}: it may have been one that followed snapshot {} and has expired. Ask for a version; {hint}",
                        found.id
                    );
                }
                Ok(found)
            }
            Self::Tag(name) => {
                let tag = records::tags(connection)?.remove(name);
                tagged(connection, name, tag)
            }
        }
    }
}

pub(crate) fn tagged(connection: &mut Connection<'_>, name: &str, tag: Option<Tag>) -> Result<Snapshot> {
    let Some(Tag { snapshot, .. }) = tag else {
        bail!(
            InvalidInput,
            "No snapshot found at version '{name}': it is no number, and no such tag exists; tags() lists them"
        )
    };
    snapshots::by_id(connection, snapshot)?.ok_or_else(|| {
        error!(
            InvalidInput,
            "Tag '{name}' names snapshot {snapshot}, which has expired: other DuckLake extensions do not know of tags. \
             Remove it with drop_tag"
        )
    })
}
