//! Holds each outcome against the model, and panics at the first that the manual does not allow.

use std::collections::BTreeSet;

use lake::spec::Value;
use lake::{Error, ErrorKind, Result};

use crate::catalog::Mishap;
use crate::connection::Mode;
use crate::draw::DEFAULT_GRACE;
use crate::engine::{HOUR, SECOND};
use crate::statement::{Command, Reply, StagedFiles, Statement};
use crate::world::{OpenTransaction, User, World};

/// Whether the statement makes snapshots while it runs.
pub fn commits_by_itself(statement: &Statement, mode: Mode) -> bool {
    match statement {
        Statement::Checkpoint => true,
        Statement::On(_, Command::Optimize) => mode == Mode::Autocommit,
        _ => false,
    }
}

impl World {
    /// Tells the model what a statement may do before it returns.
    pub fn announce(&mut self, user: User, statement: &Statement) {
        self.note(format!("{user}: {statement:?}"));
        let open = self.open.get_mut(&user).unwrap();
        open.draft.note_intent(statement, &self.history);
        // Rivals let the clock run on while the statement pauses.
        let soon = self.machine.now() + SECOND;
        let mut cutoff = 0;
        match statement {
            Statement::On(_, Command::AddStaged(files)) => open.oldest_file = open.oldest_file.min(files.written_at),
            Statement::Expire(versions) => versions.iter().for_each(|id| self.history.allow_expiry(*id)),
            Statement::Vacuum { retain_hours } => {
                cutoff = soon - retain_hours * HOUR;
                self.history.allow_expiry_before(cutoff);
            }
            Statement::Cleanup { older_than } => cutoff = *older_than,
            Statement::Checkpoint => cutoff = soon - DEFAULT_GRACE,
            _ => {}
        }
        self.cleaned_through = self.cleaned_through.max(cutoff);
    }

    /// The ids of the catalog's snapshots, unless nothing has been written since the last look.
    fn look_at_snapshots(&mut self) -> Option<Vec<i64>> {
        if self.seen_commits == self.catalog.commits() {
            return None;
        }
        self.seen_commits = self.catalog.commits();
        let rows = self
            .catalog
            .query("SELECT snapshot_id FROM ducklake_snapshot ORDER BY 1");
        let id = |row: &Vec<Value>| match row[0] {
            Value::Int(id) => id,
            _ => panic!("{row:?} is no snapshot id"),
        };
        Some(rows.iter().map(id).collect())
    }

    /// Takes in what a statement has done to the list of snapshots so far.
    pub fn catch_up(&mut self, may_have_committed: bool) {
        let Some(present) = self.look_at_snapshots() else {
            return;
        };
        while self.history.head() < *present.last().unwrap() {
            assert!(may_have_committed, "there is a snapshot that nobody has committed");
            self.history.commit_upkeep(self.machine.now());
            self.note(format!("    snapshot {}", self.history.head()));
        }
        self.history.retain(&present);
    }

    /// After a failure, the caller must roll back.
    pub fn judge_statement(&mut self, user: User, statement: &Statement, outcome: &Result<Reply>) {
        let connection = self.open[&user].connection.clone();
        self.catch_up(commits_by_itself(statement, connection.mode));
        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => {
                self.note(format!("    failed: {error}"));
                let excuse = self.excuse_for_statement(&self.open[&user], statement, error);
                self.machine.count(excuse.unwrap_or_else(|| panic!("{error:?}")));
                return;
            }
        };
        self.machine.count(statement.kind());
        let open = self.open.get_mut(&user).unwrap();
        if let (Statement::On(name, Command::Stage(rows)), Reply::Staged(tickets)) = (statement, reply) {
            let files = StagedFiles {
                tickets: tickets.clone(),
                rows: rows.clone(),
                written_at: open.began_at,
            };
            self.staged.push((name, files));
            return;
        }
        let expected = open.draft.apply(statement, &self.history, &mut self.keys);
        assert_eq!(*reply, expected, "the lake, on the left, differs from the model");
        let mut seen = BTreeSet::new();
        for (row, row_id) in connection.take_row_ids() {
            assert!(seen.insert(row_id), "two rows have the row id {row_id}");
            let first = *self.row_ids.entry(row).or_insert(row_id);
            assert_eq!(row_id, first, "row {row} has changed its row id");
        }
    }

    fn excuse_for_statement(
        &self,
        open: &OpenTransaction,
        statement: &Statement,
        error: &Error,
    ) -> Option<&'static str> {
        let history = &self.history;
        if statement.past_snapshot().is_some_and(|id| history.is_expired(id)) {
            return Some("failure: the past snapshot has just expired");
        }
        let has_moved_on = history.head() > open.draft.start || history.has_rival(&open.draft);
        let is_overtaken = commits_by_itself(statement, open.connection.mode) && has_moved_on;
        match (statement, error.kind) {
            (Statement::On(_, Command::AddStaged(_)), ErrorKind::InvalidInput | ErrorKind::Io) => {
                Some("failure: staged files are refused")
            }
            (_, ErrorKind::Conflict | ErrorKind::Catalog) if is_overtaken => Some("failure: maintenance is overtaken"),
            (_, ErrorKind::Conflict) if statement.only_reads() && !history.is_expired(open.draft.start) => None,
            _ => self.excuse(open, error),
        }
    }

    fn excuse(&self, open: &OpenTransaction, error: &Error) -> Option<&'static str> {
        let is_expired = self.history.is_expired(open.draft.start);
        match error.kind {
            ErrorKind::Conflict | ErrorKind::Io if is_expired => Some("failure: its snapshot has expired"),
            ErrorKind::Io if open.began_at < self.cleaned_through => Some("failure: a cleanup did not wait for it"),
            ErrorKind::Conflict if self.history.has_rival(&open.draft) => Some("failure: conflict"),
            ErrorKind::Conflict if open.began_at < self.cleaned_through && error.message.contains("cannot be read") => {
                Some("failure: a cleanup did not wait for it")
            }
            _ => None,
        }
    }

    /// Ends the user's transaction.
    pub fn judge_commit(&mut self, user: User, mishap: Option<Mishap>, outcome: &Result<()>) {
        let open = self.open.remove(&user).unwrap();
        if let Err(error) = outcome {
            self.note(format!("    failed: {error}"));
            // Rivals may have taken its snapshot id and expired that before it looked. Its files then stay as orphans.
            let may_be_unknown = mishap == Some(Mishap::LostRequest) && self.history.has_gap_since(open.draft.start);
            if may_be_unknown && error.kind == ErrorKind::Io {
                self.machine.count("failure: the outcome is unknown");
                self.catch_up(false);
                return;
            }
            let excuse = self.excuse(&open, error);
            self.machine.count(excuse.unwrap_or_else(|| panic!("{error:?}")));
            self.judge_undone(&open);
            return;
        }
        let draft = &open.draft;
        let head = self.history.head();
        let present = self.look_at_snapshots().unwrap_or_else(|| self.history.surviving());
        if present.last() == Some(&head) {
            assert_eq!(
                draft.tables,
                *self.history.tables_at(draft.start),
                "no snapshot was made"
            );
        } else {
            assert_eq!(present.last(), Some(&(head + 1)), "a commit makes one snapshot");
            self.note(format!("    snapshot {}", head + 1));
            self.history.commit(draft, self.machine.now());
            self.machine.count(if head == draft.start {
                "commit: alone"
            } else {
                "commit: after a rival"
            });
        }
        self.history.retain(&present);
        for id in &draft.expired {
            assert!(self.history.is_expired(*id), "snapshot {id} has not expired");
        }
    }

    /// A transaction that has failed or rolled back leaves no snapshot and no file.
    pub fn judge_undone(&mut self, open: &OpenTransaction) {
        self.catch_up(false);
        let named = self.named_files();
        let mut left = open.connection.engine.remaining_files();
        left.retain(|path| !named.contains(file_name(path)));
        assert_eq!(left, [""; 0], "files are left behind");
    }

    /// The names, without their folders, of the data and delete files that the catalog has a row for.
    fn named_files(&self) -> BTreeSet<String> {
        let rows = self.catalog.query(
            "SELECT path FROM ducklake_data_file UNION ALL SELECT path FROM ducklake_delete_file
             UNION ALL SELECT path FROM ducklake_files_scheduled_for_deletion",
        );
        let name = |row: &Vec<Value>| match &row[0] {
            Value::Text(path) => file_name(path).to_owned(),
            other => panic!("{other:?} is no path"),
        };
        rows.iter().map(name).collect()
    }

    /// Call once every file that may go has been deleted.
    pub fn judge_disk(&self) {
        let paths = self.machine.disk.lock().paths();
        let on_disk: BTreeSet<_> = paths.iter().map(|path| file_name(path).to_owned()).collect();
        assert_eq!(on_disk, self.named_files(), "the disk differs from the catalog");
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}
