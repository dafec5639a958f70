//! Hands the keys that the adapter has read to the lake, row by row.

use lake::scan::{Candidate, EachKey};
use lake::spec::SnapshotId;

use crate::bridge::{Outcome, guard};

pub struct KeyReceiver<'a>(pub EachKey<'a>);

impl KeyReceiver<'_> {
    pub fn receive(
        &mut self,
        positions: &[i64],
        row_ids: &[i64],
        snapshots: &[i64],
        bytes: &[u8],
        ends: &[usize],
    ) -> Outcome<()> {
        guard(|| {
            let mut start = 0;
            for (index, (&position, &end)) in positions.iter().zip(ends).enumerate() {
                let row = Candidate {
                    position,
                    row_id: row_ids.get(index).copied().unwrap_or(-1),
                    snapshot: SnapshotId(snapshots.get(index).copied().unwrap_or_default()),
                    key: None,
                };
                self.0(row, &bytes[start..end])?;
                start = end;
            }
            Ok(())
        })
    }
}
