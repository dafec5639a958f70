//! Reads a [`Moment`], and finds its snapshot.

use crate::catalog::records::{self, Tag};
use crate::catalog::{Connection, snapshots};
use crate::engine::Engine;
use crate::spec::Moment;
use crate::spec::text::time;
use crate::spec::{Column, ColumnId, Snapshot, SnapshotId, Type};
use crate::{Result, bail, error};

/// Reads what follows `AT (VERSION =>` or `AT (TIMESTAMP =>`.
pub fn parse_moment(engine: &dyn Engine, unit: &str, value: &str) -> Result<Moment> {
    let cast = |ty| engine.cast(value, &Column::new(ColumnId(0), unit, ty));
    match unit.to_ascii_lowercase().as_str() {
        "version" => {
            let number = cast(Type::Int64).ok().and_then(|number| number.parse().ok());
            Ok(number.map_or_else(|| Moment::Tag(value.to_owned()), Moment::Version))
        }
        "timestamp" => time::parse(&cast(Type::TimestampTz)?)
            .map(Moment::Time)
            .ok_or_else(|| error!(InvalidInput, "'{value}' is not a {unit}")),
        _ => bail!(
            InvalidInput,
            "Unsupported AT clause unit {unit}. Use VERSION or TIMESTAMP"
        ),
    }
}

pub(crate) fn resolve_moment(moment: &Moment, connection: &mut Connection<'_>, or_later: bool) -> Result<Snapshot> {
    let hint = "snapshots() lists those that have not expired";
    match moment {
        Moment::Version(id) => snapshots::by_id(connection, SnapshotId(*id))?
            .ok_or_else(|| error!(InvalidInput, "No snapshot found at version {id}; {hint}")),
        Moment::Time(at) => {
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
        Moment::Tag(name) => {
            let tag = records::tags(connection)?.remove(name);
            tagged(connection, name, tag)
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
