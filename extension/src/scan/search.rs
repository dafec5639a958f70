//! What a scan tells its transaction of the rows that it looks for.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::spec::Opaque;

use super::Scan;
use crate::bridge::Outcome;
use crate::bridge::ffi::{Engine, ScanRole, SearchConditions};

impl Scan {
    pub fn is_watched(&self, engine: &Engine, role: ScanRole) -> Outcome<bool> {
        let may_precede_insert = role == ScanRole::MergeTarget || (role == ScanRole::Target && !engine.IsAutoCommit());
        self.with(engine, |context| {
            Ok((may_precede_insert || context.is_serializable()?) && self.scan.as_search().is_some())
        })
    }

    pub fn note_search(
        &self,
        engine: &Engine,
        role: ScanRole,
        conditions: SharedPtr<SearchConditions>,
        key_columns: &[usize],
    ) -> Outcome<()> {
        self.with(engine, |context| {
            let finds_targets = role != ScanRole::Source;
            if !(finds_targets || context.is_serializable()?) {
                return Ok(());
            }
            let Some(mut search) = self.scan.as_search() else {
                return Ok(());
            };
            search.key_columns = key_columns
                .iter()
                .map(|index| search.table.columns[*index].clone())
                .collect();
            search.conditions = (!conditions.is_null()).then(|| Arc::new(conditions) as Opaque);
            context.note_search(search, finds_targets)
        })
    }
}
