//! Takes whole data files into a transaction and out of it, and looks after those that it has written.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Context, Replaced};
use crate::Result;
use crate::spec::{DataFile, NewFile, Origin, Table};

impl Context<'_> {
    /// Inserts the rows of a file that the transaction has not written, and that a rollback therefore leaves. The commit
    /// requires that no rival has added it too.
    pub(crate) fn add_existing_file(self, table: &Arc<Table>, new: NewFile) {
        self.require_not_added(table, new.file.stored.path.resolve(&table.directory));
        self.note_insert(table.id);
        let mut changes = self.transaction.changes.lock();
        let added = changes.add_file(table, new);
        changes
            .of_table(table)
            .unchecked
            .note_foreign_file(table, added.file.id);
    }

    /// Replaces committed files with those that a merge or rewrite has made of their rows, in one step.
    pub(crate) fn replace_files(self, table: &Arc<Table>, old: Vec<Arc<DataFile>>, new: Vec<NewFile>, origin: Origin) {
        let mut changes = self.transaction.changes.lock();
        let successors: Arc<[_]> = new
            .into_iter()
            .map(|file| changes.add_file(table, file).file.id)
            .collect();
        let compacted = &mut changes.of_table(table).compacted;
        for file in old {
            let successors = successors.clone();
            compacted.insert(
                file.id,
                Replaced {
                    file,
                    origin,
                    successors,
                },
            );
        }
    }

    /// Takes the table's new files out of the transaction, and leaves them durably on disk for another to add.
    pub(crate) fn hand_over_files(self, table: &Arc<Table>) -> Result<()> {
        let Some(local) = self.changes_to(table.id) else {
            return Ok(());
        };
        let full_path = |new: &Arc<NewFile>| new.file.stored.path.resolve(&table.directory);
        let paths = local.files.iter().map(full_path).collect();
        self.sync_files(&paths)?;
        self.keep_files(&paths);
        self.transaction.changes.lock().of_table(table).files.clear();
        self.note_unknown_removals(table);
        Ok(())
    }

    /// Keeps this attachment's maintenance from deleting files that the transaction is about to add, until it ends.
    pub(crate) fn shield_files(self, full_paths: &[String]) {
        self.transaction.pending.borrow(full_paths);
    }

    /// Makes those of the files durable that the transaction has written. Each is synced once.
    pub(crate) fn sync_files(self, full_paths: &HashSet<String>) -> Result<()> {
        self.transaction.pending.sync(self.engine, full_paths)
    }

    /// Lets files that the transaction has written outlast it.
    pub(crate) fn keep_files(self, full_paths: &HashSet<String>) {
        self.transaction.pending.keep(full_paths);
    }

    /// Removes the files that the transaction has written and not kept. One that cannot be removed becomes an orphan.
    pub(crate) fn remove_unkept_files(self) {
        self.transaction.pending.remove_rest(self.engine);
    }
}
