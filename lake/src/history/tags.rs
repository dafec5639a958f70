//! Names for snapshots.

use std::collections::BTreeMap;

use crate::catalog::records::{self, Tag};
use crate::catalog::snapshots;
use crate::format::time;
use crate::model::{Column, ColumnId, Snapshot, SnapshotId, Type, UNCOMMITTED};
use crate::transaction::{Context, Edit};
use crate::{Moment, Result, bail};

pub struct TagInfo {
    pub name: String,
    /// Absent while it names the snapshot that this transaction will commit.
    pub snapshot: Option<SnapshotId>,
    /// Absent too if the snapshot has expired.
    pub snapshot_time: Option<i64>,
    pub created: i64,
}

impl Context<'_> {
    /// Tags have no history: these are the newest, with the transaction's own changes.
    fn visible_tags(self) -> Result<BTreeMap<String, Tag>> {
        Ok(self.with_own_tags(records::tags(&mut self.access().connect()?)?))
    }

    pub(crate) fn with_own_tags(self, mut tags: BTreeMap<String, Tag>) -> BTreeMap<String, Tag> {
        for (name, edit) in &self.transaction.changes.lock().tags {
            tags.remove(name);
            tags.extend(edit.after.map(|tag| (name.clone(), tag)));
        }
        tags
    }

    fn record_tag(self, name: &str, before: Option<Tag>, after: Option<Tag>) {
        let mut changes = self.transaction.changes.lock();
        changes
            .tags
            .entry(name.to_owned())
            .or_insert(Edit { before, after })
            .after = after;
        changes.tags.retain(|_, edit| edit.before != edit.after);
    }

    /// Without a snapshot, it names what the transaction sees: its start, or its own commit if it has made changes.
    pub fn create_tag(self, name: &str, at: Option<Snapshot>) -> Result<Option<SnapshotId>> {
        self.require_writable()?;
        self.check_text("A tag", name)?;
        if name.trim().is_empty() || self.host.cast(name, &Column::new(ColumnId(0), "", Type::Int64)).is_ok() {
            bail!(
                InvalidInput,
                "A tag cannot be empty or a number, which means a version. Choose a name such as 'v{name}'"
            );
        }
        if self.visible_tags()?.contains_key(name) {
            bail!(Catalog, "Tag '{name}' already exists. To move it, call drop_tag first");
        }
        let snapshot = match at {
            Some(snapshot) => snapshot.id,
            None if self.transaction.changes.lock().needs_snapshot() => UNCOMMITTED,
            None => self.start()?.id,
        };
        if self.transaction.changes.lock().expired.contains(&snapshot.0) {
            bail!(
                InvalidInput,
                "This transaction expires snapshot {snapshot}. Create the tag before that"
            );
        }
        self.record_tag(
            name,
            None,
            Some(Tag {
                snapshot,
                created: time::now(),
            }),
        );
        Ok(Some(snapshot).filter(|id| *id != UNCOMMITTED))
    }

    pub fn drop_tag(self, name: &str) -> Result<()> {
        self.require_writable()?;
        let Some(tag) = self.visible_tags()?.remove(name) else {
            bail!(Catalog, "Tag '{name}' does not exist; tags() lists those that do")
        };
        self.record_tag(name, Some(tag), None);
        Ok(())
    }

    pub fn tags(self) -> Result<Vec<TagInfo>> {
        let tags = self.visible_tags()?;
        let times = snapshots::times(&mut self.access().connect()?, tags.values().map(|tag| tag.snapshot))?;
        let describe = |(name, Tag { snapshot, created })| TagInfo {
            name,
            snapshot: Some(snapshot).filter(|id| *id != UNCOMMITTED),
            snapshot_time: times.get(&snapshot).copied(),
            created,
        };
        Ok(tags.into_iter().map(describe).collect())
    }

    /// `or_later` takes the first snapshot at or after a time, instead of the last at or before it.
    pub fn resolve(self, moment: &Moment, or_later: bool) -> Result<Snapshot> {
        let Moment::Tag(name) = moment else {
            return moment.resolve(&mut self.access().connect()?, or_later);
        };
        let tag = self.visible_tags()?.remove(name);
        if tag.is_some_and(|tag| tag.snapshot == UNCOMMITTED) {
            bail!(
                InvalidInput,
                "Tag '{name}' names the snapshot that this transaction has yet to commit. Leave AT out"
            );
        }
        crate::moment::tagged(&mut self.access().connect()?, name, tag)
    }
}
