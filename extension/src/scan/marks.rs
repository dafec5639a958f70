//! The rows of a scan that a statement deletes.

use crate::bridge::{Outcome, guard};

#[derive(Default)]
pub struct Marks(pub lake::transaction::Marks);

pub fn new_marks() -> Box<Marks> {
    Box::default()
}

impl Marks {
    pub fn mark(&self, parts: &[i64], positions: &[i64], row_ids: &[i64], fresh: &mut [u32]) -> Outcome<usize> {
        guard(|| Ok(self.0.mark(parts, positions, row_ids, fresh)))
    }
}
