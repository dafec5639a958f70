//! The change feed. It refuses a range whose changes, applied to the table as it was before, would not give the table
//! as it is after.

use std::sync::Arc;

use super::lineage::bearers_through;
use super::tags::resolve;
use crate::catalog::namings;
use crate::catalog::records::{self, Operation};
use crate::catalog::snapshots::{self, ChangeLog, Gap, LogEntry};
use crate::scan::{Rows, Scan};
use crate::spec::changes::{self, Change};
use crate::spec::{
    Column, ColumnVersion, Lifetime, Moment, ObjectId, SchemaName, SnapshotId, Table, find_by_name, walk,
};
use crate::transaction::Context;
use crate::{Error, Result, error};

/// The half of the changes that a scan returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedSide {
    /// New rows, and the new versions of updated ones.
    Insertions,
    /// Deleted rows, and the old versions of updated ones.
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

/// A scan of the rows that the snapshots from one moment through another inserted or deleted. The table's name and
/// columns are those at the end of the range.
///
/// It fails with `InvalidInput` if a reader could not follow the table by these changes: expiry has removed some, or
/// another table or column has taken a name.
pub fn change_feed(
    context: Context<'_>,
    schema: &SchemaName,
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
    feed.require_no_narrowed_column()?;
    feed.require_no_recomputed_column()?;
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
        let column_versions = table.storage.column_versions.iter();
        let created = column_versions.map(|version| version.lifetime.begin).min();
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

    /// The snapshot that the changes apply to.
    fn before(&self) -> SnapshotId {
        SnapshotId(self.first.0 - 1)
    }

    fn has_lost_predecessor(&self, snapshot: SnapshotId) -> bool {
        self.gaps.iter().any(|gap| gap.next == snapshot)
    }

    /// Whether the table existed in the snapshot before this one, and that has expired.
    fn follows_gap(&self, snapshot: SnapshotId) -> bool {
        snapshot > self.created && self.has_lost_predecessor(snapshot)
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
            "Cannot list the changes to table \"{}\" in snapshots {} to {}: {cause}. Read the whole table, and \
             follow its changes from there",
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
    fn require_one_table(&self, schema: &SchemaName) -> Result<()> {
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
        if !self.has_lost_predecessor(self.first) {
            return Ok(false);
        }
        let may_drop_table = |change: &Change| matches!(change, Change::DroppedTable(_) | Change::Unknown(_));
        for (_, changes) in self.log_of(&[self.first])? {
            if changes.iter().any(may_drop_table) {
                return Ok(true);
            }
        }
        namings::renamed_another_table(&mut self.context.access().connect()?, self.first, self.table.id)
    }

    /// A column that takes the name of another changes the value of every row under that name, and no row is listed for it.
    fn require_same_columns(&self) -> Result<()> {
        if self.before() < self.created {
            return Ok(());
        }
        let before = self.table.storage.columns_at(self.before())?;
        match successor_of_namesake(&before, &self.table.columns) {
            Some(Column { name, .. }) => {
                Err(self.refusal(format!("column \"{name}\" has taken the place of another of that name")))
            }
            None => Ok(()),
        }
    }

    /// A restore narrows a column by making it anew, so the rows that it deletes and all earlier ones lack it.
    fn require_no_narrowed_column(&self) -> Result<()> {
        for &(snapshot, operation) in &self.operations {
            let lists_older_rows = snapshot > self.first || self.side == FeedSide::Deletions;
            if operation != Operation::Restore || snapshot <= self.created || !lists_older_rows {
                continue;
            }
            for column in &self.table.columns {
                let made_at = self.lifetimes_of(column).map(|lifetime| lifetime.begin).min();
                if made_at == Some(snapshot) {
                    let name = &column.name;
                    let cause = format!("snapshot {snapshot} restored column \"{name}\" to a narrower type");
                    return Err(self.refusal(cause));
                }
            }
        }
        Ok(())
    }

    /// A change of type that writes the rows again puts a new column in the old one's place, which older rows lack.
    fn require_no_recomputed_column(&self) -> Result<()> {
        let versions = &self.table.storage.column_versions;
        for column in &self.table.columns {
            let own = versions.iter().filter(|version| version.column.id == column.id);
            let Some(new) = own.min_by_key(|version| version.lifetime.begin) else {
                continue;
            };
            let made_at = new.lifetime.begin;
            let was_in_its_place = |old: &ColumnVersion| old.order == new.order && old.lifetime.end == Some(made_at);
            if made_at >= self.first && versions.iter().any(was_in_its_place) {
                let name = &column.name;
                return Err(self.refusal(format!(
                    "snapshot {made_at} gave column \"{name}\" another type and new values"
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

    /// The log of some snapshots of the range, which are in order.
    fn log_of(&self, snapshots: &[SnapshotId]) -> Result<Vec<LogEntry>> {
        let Some(oldest) = snapshots.first() else {
            return Ok(Vec::new());
        };
        let after = SnapshotId(oldest.0 - 1);
        let whole_log = ChangeLog::load(&mut self.context.access().connect()?, after)?;
        let (mut log, _) = whole_log.between(after, self.last);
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
