//! The history of a file that a merge of the formats 0.1 to 0.3 wrote, which the catalog holds instead of the file.

use super::SnapshotId;

/// Which snapshot inserted each row of a file that holds its rows in the order of their snapshots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowsBySnapshot {
    /// Each snapshot with the position at which its rows end.
    ends: Vec<(SnapshotId, i64)>,
    newest: SnapshotId,
}

impl RowsBySnapshot {
    /// Reads `<snapshot>:<rows so far>|…`. `None` for any other text.
    pub fn parse(text: &str) -> Option<Self> {
        let entry = |part: &str| {
            let (snapshot, end) = part.split_once(':')?;
            Some((SnapshotId(snapshot.parse().ok()?), end.parse().ok()?))
        };
        let mut ends: Vec<(SnapshotId, i64)> = text.split('|').map(entry).collect::<Option<_>>()?;
        ends.sort_by_key(|(snapshot, end)| (*end, *snapshot));
        let newest = ends.iter().map(|(snapshot, _)| *snapshot).max()?;
        Some(Self { ends, newest })
    }

    /// The last snapshot whose rows the file holds.
    pub fn newest(&self) -> SnapshotId {
        self.newest
    }

    /// A position beyond those listed counts as inserted by the newest snapshot.
    pub fn inserted_at(&self, position: i64) -> SnapshotId {
        let index = self.ends.partition_point(|(_, end)| *end <= position);
        self.ends.get(index).map_or(self.newest, |(snapshot, _)| *snapshot)
    }
}
