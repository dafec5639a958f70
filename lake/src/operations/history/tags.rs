//! Names for snapshots.

use std::collections::BTreeMap;

use crate::catalog::records::{self, Tag};
use crate::catalog::snapshots;
use crate::spec::Moment;
use crate::spec::{Column, ColumnId, Snapshot, SnapshotId, Type, UNCOMMITTED};
use crate::state::moment::resolve_moment;
use crate::transaction::{Context, Edit};
use crate::{Result, bail};

/// A tag, as [`tags`] lists it.
pub struct TagInfo {
    /// Its case matters.
    pub name: String,
    /// Absent while it names the snapshot that this transaction will commit.
    pub snapshot: Option<SnapshotId>,
    /// Microseconds since 1970. Absent with the snapshot, or if that has expired.
    pub snapshot_time: Option<i64>,
    /// Microseconds since 1970.
    pub created: i64,
}

/// Tags have no history: these are the newest, with the transaction's own changes.
fn visible_tags(context: Context<'_>) -> Result<BTreeMap<String, Tag>> {
    Ok(context.with_own_tags(records::tags(&mut context.access().connect()?)?))
}

/// Names a snapshot, which then does not expire. Without `at`, it names what the transaction sees: its start, or its
/// own commit if it has made changes. Returns the snapshot, unless it is that commit.
///
/// Fails if the name is taken, empty or a number. The commit requires that it is still free, and the snapshot still
/// there.
pub fn create_tag(context: Context<'_>, name: &str, at: Option<Snapshot>) -> Result<Option<SnapshotId>> {
    context.require_writable()?;
    context.check_text("A tag", name)?;
    let number = Column::new(ColumnId(0), "", Type::Int64);
    if name.trim().is_empty() || context.engine.cast(name, &number).is_ok() {
        bail!(
            InvalidInput,
            "A tag cannot be empty or a number, which means a version. Choose a name such as 'v{name}'"
        );
    }
    if visible_tags(context)?.contains_key(name) {
        bail!(Catalog, "Tag '{name}' already exists. To move it, call drop_tag first");
    }
    let snapshot = match at {
        Some(snapshot) => snapshot.id,
        None if context.needs_snapshot() => UNCOMMITTED,
        None => context.start()?.id,
    };
    if context.expires(snapshot) {
        bail!(
            InvalidInput,
            "This transaction expires snapshot {snapshot}. Create the tag before that"
        );
    }
    let created = context.engine.now();
    let edit = Edit {
        before: None,
        after: Some(Tag { snapshot, created }),
    };
    context.edit_tag(name, edit);
    Ok(Some(snapshot).filter(|id| *id != UNCOMMITTED))
}

/// Fails if there is no such tag. The commit requires that no rival has dropped or moved it.
pub fn drop_tag(context: Context<'_>, name: &str) -> Result<()> {
    context.require_writable()?;
    let Some(tag) = visible_tags(context)?.remove(name) else {
        bail!(Catalog, "Tag '{name}' does not exist; tags() lists those that do")
    };
    let edit = Edit {
        before: Some(tag),
        after: None,
    };
    context.edit_tag(name, edit);
    Ok(())
}

/// The newest tags, with the transaction's own changes, in the order of their names.
pub fn tags(context: Context<'_>) -> Result<Vec<TagInfo>> {
    let tags = visible_tags(context)?;
    let times = snapshots::times(&mut context.access().connect()?, tags.values().map(|tag| tag.snapshot))?;
    let describe = |(name, Tag { snapshot, created })| TagInfo {
        name,
        snapshot: Some(snapshot).filter(|id| *id != UNCOMMITTED),
        snapshot_time: times.get(&snapshot).copied(),
        created,
    };
    Ok(tags.into_iter().map(describe).collect())
}

/// The snapshot that a version, a time or a tag means. `or_later` takes the first snapshot at or after a time, instead
/// of the last at or before it. Fails if there is none, or if the transaction has yet to commit it.
pub fn resolve(context: Context<'_>, moment: &Moment, or_later: bool) -> Result<Snapshot> {
    let Moment::Tag(name) = moment else {
        return resolve_moment(moment, &mut context.access().connect()?, or_later);
    };
    let tag = visible_tags(context)?.remove(name);
    if tag.is_some_and(|tag| tag.snapshot == UNCOMMITTED) {
        bail!(
            InvalidInput,
            "Tag '{name}' names the snapshot that this transaction has yet to commit. Leave AT out"
        );
    }
    crate::state::moment::tagged(&mut context.access().connect()?, name, tag)
}
