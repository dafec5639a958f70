//! What a transaction's statements have read, which its commit may depend on.

use std::collections::BTreeMap;

use super::Context;
use crate::Result;
use crate::catalog::records::Batches;
use crate::engine::{Isolation, Settings};
use crate::spec::{Macro, ObjectId, Relation};

#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// Tables and views, as they were committed.
    pub relations: BTreeMap<ObjectId, Relation>,
    /// The names of the committed macros that were called.
    pub macros: BTreeMap<ObjectId, String>,
    pub batches: Option<Batches>,
    /// The user has seen all of `batches`, and not only claimed one.
    pub listed_batches: bool,
}

impl Context<'_> {
    /// Call for each table or view that a user's statement reads as it is now. The past cannot change.
    pub fn note_read(self, relation: &Relation) {
        let changes = self.transaction.changes.lock();
        let committed = changes
            .relations
            .0
            .get(&relation.id())
            .map_or(Some(relation), |edit| edit.before.as_ref());
        if let Some(committed) = committed {
            self.transaction
                .reads
                .lock()
                .relations
                .entry(committed.id())
                .or_insert_with(|| committed.clone());
        }
    }

    /// Call for each macro that a user's statement looks up by its name.
    pub fn note_call(self, called: &Macro) {
        if !called.id.is_local() {
            self.transaction
                .reads
                .lock()
                .macros
                .entry(called.id)
                .or_insert_with(|| called.name.clone());
        }
    }

    pub(crate) fn is_serializable(self) -> Result<bool> {
        Ok(Settings::of(self.engine).isolation()? == Isolation::Serializable)
    }
}
