//! The views and macros that a transaction's statements have taken their meaning from.

use std::collections::BTreeMap;

use crate::Result;
use crate::spec::{Macro, ObjectId, Relation};
use crate::transaction::Context;

/// Each as it was used, by id.
#[derive(Clone, Debug, Default)]
pub struct UsedSql {
    pub(super) views: BTreeMap<ObjectId, Relation>,
    pub(super) macros: BTreeMap<ObjectId, Macro>,
}

impl Context<'_> {
    /// Ask before the commit, which forgets them.
    pub fn used_sql(self) -> UsedSql {
        self.transaction.requirements.lock().used_sql.clone()
    }

    /// Whether all of them are the same in this transaction, which then counts as having used them too.
    pub fn use_again(self, used: &UsedSql) -> Result<bool> {
        for view in used.views.values() {
            if self.relation(view.schema(), view.name(), None)?.as_ref() != Some(view) {
                return Ok(false);
            }
            self.note_read(view);
        }
        for called in used.macros.values() {
            let present = self.macros(called.schema, Some(&called.name), None)?;
            if !present.iter().any(|found| **found == *called) {
                return Ok(false);
            }
            self.note_call(called);
        }
        Ok(true)
    }
}
