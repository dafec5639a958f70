//! Every snapshot that was ever committed.

use std::collections::BTreeSet;

use super::Draft;
use super::serial::apply_commit;
use super::tables::{Key, Tables};

/// Roughly what a transaction has touched. Two whose footprints do not clash must both commit.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    names: BTreeSet<&'static str>,
    lineages: BTreeSet<Key>,
    /// It does more than to insert and to move rows.
    pub(super) excludes_others: bool,
    pub(super) moves_rows: bool,
}

impl Footprint {
    /// That of maintenance which commits by itself.
    pub fn of_upkeep(tables: &Tables) -> Self {
        Self {
            lineages: tables.all().map(|table| table.lineage).collect(),
            moves_rows: true,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, name: &'static str, tables: &Tables) {
        self.names.insert(name);
        self.lineages.extend(tables.named(name).map(|table| table.lineage));
    }

    fn clashes_with(&self, other: &Self) -> bool {
        let overlaps = !self.names.is_disjoint(&other.names) || !self.lineages.is_disjoint(&other.lineages);
        overlaps && (self.excludes_others || other.excludes_others || (self.moves_rows && other.moves_rows))
    }
}

#[derive(Default)]
struct Version {
    tables: Tables,
    footprint: Footprint,
    /// Microseconds since 1970.
    committed_at: i64,
    /// Someone has asked for that.
    may_expire: bool,
    is_expired: bool,
}

/// A snapshot's id is its index.
pub struct History(Vec<Version>);

impl History {
    /// That of a new lake.
    pub fn new() -> Self {
        Self(vec![Version::default()])
    }

    pub fn head(&self) -> i64 {
        self.0.len() as i64 - 1
    }

    pub fn tables_at(&self, snapshot: i64) -> &Tables {
        &self.0[snapshot as usize].tables
    }

    pub fn is_expired(&self, snapshot: i64) -> bool {
        self.0[snapshot as usize].is_expired
    }

    /// The snapshots that have not expired, in order.
    pub fn surviving(&self) -> Vec<i64> {
        (0..=self.head()).filter(|id| !self.is_expired(*id)).collect()
    }

    pub(super) fn expired_count(&self) -> usize {
        self.0.iter().filter(|version| version.is_expired).count()
    }

    fn since(&self, snapshot: i64) -> &[Version] {
        &self.0[snapshot as usize + 1..]
    }

    pub fn has_gap_since(&self, snapshot: i64) -> bool {
        self.since(snapshot).iter().any(|version| version.is_expired)
    }

    /// Whether a snapshot that survives, up to this one, has the row.
    pub(super) fn has_had_row(&self, id: i64, through: i64) -> bool {
        let surviving = self.0[..=through as usize].iter().filter(|version| !version.is_expired);
        let mut tables = surviving.flat_map(|version| version.tables.all());
        tables.any(|table| table.rows.contains_key(&id))
    }

    /// Whether anything that has happened since a transaction began can excuse a conflict.
    pub fn has_rival(&self, draft: &Draft) -> bool {
        let clashes = |version: &Version| version.footprint.clashes_with(&draft.footprint);
        // A flush also works on files that only older snapshots have.
        let may_have_lost_files = draft.footprint.moves_rows && self.expired_count() > draft.expired_before;
        may_have_lost_files
            || self.is_expired(draft.start)
            || self.has_gap_since(draft.start)
            || self.since(draft.start).iter().any(clashes)
    }

    /// Whether the log of the snapshots since this one tells each deletion from the work of a flush.
    pub(super) fn log_shows_deletes_since(&self, snapshot: i64) -> bool {
        let is_clear = |version: &Version| !version.is_expired && !version.footprint.moves_rows;
        self.since(snapshot).iter().all(is_clear)
    }

    /// Adds the snapshot of a transaction, and panics if the lake should not have let it commit.
    pub fn commit(&mut self, draft: &Draft, now: i64) {
        let tables = apply_commit(self, draft).unwrap_or_else(|rival| panic!("it committed although {rival}"));
        self.push(tables, draft.footprint.clone(), now);
    }

    /// Adds a snapshot that has only moved rows.
    pub fn commit_upkeep(&mut self, now: i64) {
        let tables = self.tables_at(self.head()).clone();
        let footprint = Footprint::of_upkeep(&tables);
        self.push(tables, footprint, now);
    }

    fn push(&mut self, tables: Tables, footprint: Footprint, committed_at: i64) {
        self.0.push(Version {
            tables,
            footprint,
            committed_at,
            ..Version::default()
        });
    }

    pub fn allow_expiry(&mut self, snapshot: i64) {
        self.0[snapshot as usize].may_expire = true;
    }

    /// Allows it for the snapshots that were no longer the newest at a time.
    pub fn allow_expiry_before(&mut self, time: i64) {
        for id in 0..self.head() {
            if self.0[id as usize + 1].committed_at <= time {
                self.allow_expiry(id);
            }
        }
    }

    /// Takes note of the snapshots that the catalog still has, and panics if one is gone unasked.
    pub fn retain(&mut self, present: &[i64]) {
        for (id, version) in (0..).zip(&mut self.0) {
            version.is_expired = !present.contains(&id);
            assert!(version.may_expire || !version.is_expired, "snapshot {id} is gone");
        }
    }
}
