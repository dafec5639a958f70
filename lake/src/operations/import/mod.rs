//! Takes in files that exist already: those of a user, and those that another transaction has staged.

mod added_files;
mod register;
mod staged_text;
mod staging;

use std::sync::Arc;

pub use register::{Registration, add_files};
pub use staging::{add_staged_files, stage_files};

use crate::spec::{
    ColumnId, ColumnStats, DataFile, Deletes, Lifetime, NewFile, Origin, Partition, Partitioning, StoredFile,
    UNCOMMITTED,
};

/// A file that is to begin with the transaction's commit, and whose statistics we record. It has no ids yet.
fn existing_file(
    stored: StoredFile,
    record_count: i64,
    partition: Option<(&Partitioning, Vec<Option<String>>)>,
) -> DataFile {
    let partition = partition.map(|(partitioning, values)| Partition {
        partitioning: partitioning.id,
        values,
    });
    DataFile {
        lifetime: Lifetime {
            begin: UNCOMMITTED,
            end: None,
        },
        stored,
        record_count,
        partition: partition.map(Arc::new),
        is_ours: true,
        ..DataFile::default()
    }
}

fn inserted(file: DataFile, stats: Vec<(ColumnId, ColumnStats)>) -> NewFile {
    NewFile {
        file: Arc::new(file),
        origin: Origin::Insert,
        stats,
        deleted: Deletes::default(),
    }
}
