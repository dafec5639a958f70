//! Every snapshot that was ever committed.

use super::Draft;
use super::footprint::Footprint;
use super::row_rule::{self, Certainty};
use super::serial::apply_commit;
use super::tables::Tables;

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
        let clashes = |version: &Version| version.footprint.may_fail(draft);
        // A flush also works on files that only older snapshots have.
        let may_have_lost_files = draft.footprint.moves_rows && self.expired_count() > draft.expired_before;
        may_have_lost_files
            || self.is_expired(draft.start)
            || self.has_gap_since(draft.start)
            || self.since(draft.start).iter().any(clashes)
            || row_rule::conflict(self, draft, Certainty::May).is_some()
    }

    pub(super) fn footprint_of(&self, snapshot: i64) -> &Footprint {
        &self.0[snapshot as usize].footprint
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
