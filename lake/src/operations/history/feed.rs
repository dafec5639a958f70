//! The change feed. It refuses a range whose changes, applied to the table as it was before, would not give the table
//! as it is after.

use std::sync::Arc;

use super::lineage::bearers_through;
use super::tags::resolve;
use crate::catalog::records::{self, Operation};
use crate::catalog::snapshots::{self, ChangeLog, Gap};
use crate::scan::{Rows, Scan};
use crate::spec::Moment;
use crate::spec::changes::{self, Change};
use crate::spec::*;
use crate::transaction::Context;
use crate::{Error, Result, error, values};

/// The half of the changes that a scan returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedSide {
    Insertions,
    Deletions,
}

/// A request for the changes of the snapshots from `first` through `last`.
struct Feed<'a> {
    context: Context<'a>,
    table: Arc<Table>,
    side: FeedSide,
    first: SnapshotId,
    last: SnapshotId,
    /// The snapshot that created the table.
    created: SnapshotId,
    /// From the snapshot before the range on.
    gaps: Vec<Gap>,
    /// Those within the range.
    operations: Vec<(SnapshotId, Operation)>,
}

/// The name and the columns are those at the end of the range, which includes both ends.
pub fn change_feed(
    context: Context<'_>,
    schema: &str,
    name: &str,
    side: FeedSide,
    from: &Moment,
    to: &Moment,
) -> Result<Scan> {
    let first = resolve(context, from, true)?;
    let last = resolve(context, to, false)?;
    let table = context.require_table(schema, name, Some(last))?;
    let rows = match side {
        FeedSide::Insertions => Rows::Inserted(first.id, last),
        FeedSide::Deletions => Rows::Deleted(first.id, last),
    };
    let mut scan = Scan::new(table.clone(), rows, None);
    if first.id > last.id {
        return Ok(scan);
    }
    let feed = Feed::new(context, table, side, first.id, last.id)?;
    if matches!(from, Moment::Time(time) if *time < first.time) && feed.follows_gap(first.id) {
        return Err(feed.refusal(format!(
            "snapshots before {}, which may lie in the range, have expired",
            first.id
        )));
    }
    feed.require_one_table(schema)?;
    feed.require_same_columns()?;
    scan.unlisted = feed.unlisted();
    if side == FeedSide::Deletions {
        feed.require_deleted_rows()?;
    }
    scan.gaps = Some(feed.gaps.into());
    Ok(scan)
}

impl<'a> Feed<'a> {
    fn new(
        context: Context<'a>,
        table: Arc<Table>,
        side: FeedSide,
        first: SnapshotId,
        last: SnapshotId,
    ) -> Result<Self> {
        let mut connection = context.access().connect()?;
        let gaps = snapshots::gaps(&mut connection, SnapshotId(first.0 - 1), last)?;
        let mut operations = records::operations(&mut connection, table.id)?;
        operations.retain(|(id, _)| (first..=last).contains(id));
        let created = table
            .storage
            .column_versions
            .iter()
            .map(|version| version.lifetime.begin)
            .min();
        Ok(Self {
            context,
            created: created.unwrap_or_default(),
            table,
            side,
            first,
            last,
            gaps,
            operations,
        })
    }

    fn before(&self) -> SnapshotId {
        SnapshotId(self.first.0 - 1)
    }

    /// Whether the table existed in the snapshot before this one, and that has expired.
    fn follows_gap(&self, snapshot: SnapshotId) -> bool {
        snapshot > self.created && self.gaps.iter().any(|gap| gap.next == snapshot)
    }

    /// Whether an OPTIMIZE left the rows as they were. It did not if it dropped the values of a column that has since
    /// been restored.
    fn only_moved_rows(&self, snapshot: SnapshotId) -> bool {
        let was_dropped = |column: &Column| {
            self.lifetimes_of(column).any(|lifetime| lifetime.begin <= snapshot)
                && !self.lifetimes_of(column).any(|lifetime| lifetime.contains(snapshot))
        };
        self.operations.contains(&(snapshot, Operation::Optimize)) && !walk(&self.table.columns).any(was_dropped)
    }

    fn lifetimes_of(&self, column: &Column) -> impl Iterator<Item = Lifetime> {
        let versions = self.table.storage.column_versions.iter();
        versions
            .filter(|version| version.column.id == column.id)
            .map(|version| version.lifetime)
    }

    fn refusal(&self, cause: String) -> Error {
        error!(
            InvalidInput,
            "Cannot list the changes to table \"{}\" in snapshots {} to {}: {cause}. Read the whole table, and follow its changes from there",
            self.table.name,
            self.first,
            self.last
        )
    }

    /// What an OPTIMIZE moved is left out, unless expiry may have removed the files that the range inserted the rows in.
    fn unlisted(&self) -> Arc<[SnapshotId]> {
        let broken_from = self.gaps.iter().map(|gap| gap.next).find(|next| *next > self.first);
        let snapshots = self.operations.iter().map(|(id, _)| *id);
        snapshots
            .filter(|id| self.only_moved_rows(*id) && broken_from.is_none_or(|broken| *id < broken))
            .collect()
    }

    /// The rows of another table that had the name before the range would never be reported as deleted.
    fn require_one_table(&self, schema: &str) -> Result<()> {
        let bearers = bearers_through(self.context, schema, &self.table.name, self.before())?;
        let cause = match bearers.iter().find(|naming| naming.lifetime.contains(self.before())) {
            Some(naming) if naming.id == self.table.id => return Ok(()),
            Some(_) => "it has taken the place of another table of that name",
            None if self.may_have_freed_name()? => {
                "it may have taken the place of another table of that name, whose snapshots have expired"
            }
            None => return Ok(()),
        };
        Err(self.refusal(cause.to_owned()))
    }

    /// Whether the first snapshot dropped or renamed some other table, whose name before that has expired.
    fn may_have_freed_name(&self) -> Result<bool> {
        if !self.gaps.iter().any(|gap| gap.next == self.first) {
            return Ok(false);
        }
        let may_drop_table = |change: &Change| matches!(change, Change::DroppedTable(_) | Change::Unknown(_));
        if self
            .log_of(&[self.first])?
            .iter()
            .flat_map(|(_, log)| log)
            .any(may_drop_table)
        {
            return Ok(true);
        }
        let mut connection = self.context.access().connect()?;
        let p = connection.prefix();
        let renamed = format!(
            "SELECT 1 FROM {p}ducklake_table WHERE begin_snapshot = $1 AND table_id <> $2
             AND table_id IN (SELECT table_id FROM {p}ducklake_column WHERE begin_snapshot < $1)"
        );
        Ok(!connection
            .rows(renamed, values![self.first, self.table.id], |_| Ok(()))?
            .is_empty())
    }

    /// A column that takes the name of another changes the value of every row under that name, and no row is listed for it.
    fn require_same_columns(&self) -> Result<()> {
        if self.before() >= self.created {
            let before = self.table.storage.columns_at(self.before())?;
            if let Some(column) = successor_of_namesake(&before, &self.table.columns) {
                return Err(self.refusal(format!(
                    "column \"{}\" has taken the place of another of that name",
                    column.name
                )));
            }
        }
        // A restore narrows a column by making it anew, so the rows that it deletes and all earlier ones lack it.
        let lists_older_rows = |restore: SnapshotId| restore > self.first || self.side == FeedSide::Deletions;
        for (restore, _) in self
            .operations
            .iter()
            .filter(|(_, operation)| *operation == Operation::Restore)
        {
            let is_made_anew =
                |column: &&Column| self.lifetimes_of(column).map(|lifetime| lifetime.begin).min() == Some(*restore);
            let narrowed = self.table.columns.iter().find(is_made_anew);
            if let Some(column) = narrowed.filter(|_| *restore > self.created && lists_older_rows(*restore)) {
                let name = &column.name;
                return Err(self.refusal(format!(
                    "snapshot {restore} restored column \"{name}\" to a narrower type"
                )));
            }
        }
        Ok(())
    }

    /// Expiry removes the rows that a snapshot deleted together with the snapshot before it.
    fn require_deleted_rows(&self) -> Result<()> {
        let mut exposed: Vec<_> = self.gaps.iter().map(|gap| gap.next).collect();
        exposed.retain(|id| self.follows_gap(*id) && !self.only_moved_rows(*id));
        for (snapshot, log) in self.log_of(&exposed)? {
            let has = |kind: fn(ObjectId) -> Change| log.contains(&kind(self.table.id));
            // Later in the range, the insertions of the rows that a rewrite moved have gone with their deletions.
            let has_moved_rows = snapshot == self.first && (has(Change::Rewritten) || has(Change::Compacted));
            if has(Change::Deleted) || has(Change::InlinedDelete) || has_moved_rows || !changes::tell_all(&log) {
                return Err(self.refusal(format!(
                    "snapshot {} has expired, and with it the rows that snapshot {snapshot} removed",
                    snapshot.0 - 1
                )));
            }
        }
        Ok(())
    }

    /// `snapshots` are in order.
    fn log_of(&self, snapshots: &[SnapshotId]) -> Result<Vec<snapshots::LogEntry>> {
        let Some(oldest) = snapshots.first() else {
            return Ok(Vec::new());
        };
        let after = SnapshotId(oldest.0 - 1);
        let (mut log, _) = ChangeLog::load(&mut self.context.access().connect()?, after)?.between(after, self.last);
        log.retain(|(id, _)| snapshots.binary_search(id).is_ok());
        Ok(log)
    }
}

/// A column or field of `after` whose name belonged to another in `before`.
fn successor_of_namesake<'a>(before: &[Column], after: &'a [Column]) -> Option<&'a Column> {
    after
        .iter()
        .find_map(|column| match find_by_name(before, &column.name) {
            Some(namesake) if namesake.id != column.id => Some(column),
            Some(namesake) => successor_of_namesake(&namesake.children, &column.children),
            None => None,
        })
}
