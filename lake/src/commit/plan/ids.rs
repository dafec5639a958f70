//! Gives real ids to what a transaction has created.

use std::collections::HashMap;

use crate::spec::{FIRST_LOCAL_ID, FIRST_LOCAL_ROW_ID, FileId, ObjectId, Snapshot};

/// The two counters of a snapshot, and the ids that were taken from them.
pub struct Ids {
    next_catalog_id: i64,
    next_file_id: i64,
    /// By local id. One transaction never gives an object and a file the same.
    assigned: HashMap<i64, i64>,
}

impl Ids {
    pub fn after(head: &Snapshot) -> Self {
        Self {
            next_catalog_id: head.next_catalog_id,
            next_file_id: head.next_file_id,
            assigned: HashMap::new(),
        }
    }

    pub fn next_catalog_id(&self) -> i64 {
        self.next_catalog_id
    }

    pub fn next_file_id(&self) -> i64 {
        self.next_file_id
    }

    /// The real id of an object. A local one gets it when it is first asked for.
    pub fn object(&mut self, id: ObjectId) -> ObjectId {
        if !id.is_local() {
            return id;
        }
        let entry = self.assigned.entry(id.0);
        ObjectId(*entry.or_insert_with(|| take(&mut self.next_catalog_id)))
    }

    /// The real id of a data file or mapping. A local one gets it when it is first asked for.
    pub fn file(&mut self, id: FileId) -> FileId {
        if !id.is_local() {
            return id;
        }
        let entry = self.assigned.entry(id.0);
        FileId(*entry.or_insert_with(|| take(&mut self.next_file_id)))
    }

    /// An id for an object that had none in the transaction.
    pub fn new_object(&mut self) -> ObjectId {
        ObjectId(take(&mut self.next_catalog_id))
    }

    /// An id for a file that had none of its own in the transaction.
    pub fn new_file(&mut self) -> FileId {
        FileId(take(&mut self.next_file_id))
    }

    /// Whether the id is real, or has been given a real one.
    pub fn is_known(&self, id: i64) -> bool {
        id < FIRST_LOCAL_ID || self.assigned.contains_key(&id)
    }
}

fn take(counter: &mut i64) -> i64 {
    let id = *counter;
    *counter += 1;
    id
}

/// The real id of a row, given the first that this commit assigns in its table.
pub fn real_row_id(id: i64, first: i64) -> i64 {
    if id >= FIRST_LOCAL_ROW_ID {
        id - FIRST_LOCAL_ROW_ID + first
    } else {
        id
    }
}
