//! A transaction's tags, claims and expiries, which add no snapshot.

use std::collections::{BTreeMap, BTreeSet};

use super::{Claim, Context, Edit};
use crate::catalog::records::{self, Batches, Tag};
use crate::spec::SnapshotId;
use crate::{Result, bail};

impl Context<'_> {
    /// The committed tags, with those that the transaction has created and without those that it has dropped.
    pub(crate) fn with_own_tags(self, mut tags: BTreeMap<String, Tag>) -> BTreeMap<String, Tag> {
        for (name, edit) in &self.transaction.changes.lock().tags {
            match edit.after {
                Some(tag) => tags.insert(name.clone(), tag),
                None => tags.remove(name),
            };
        }
        tags
    }

    /// Creates or drops a tag. The commit requires the tag to be as it was `before` the transaction's first edit of it.
    pub(crate) fn edit_tag(self, name: &str, edit: Edit<Tag>) {
        let tags = &mut self.transaction.changes.lock().tags;
        let before = tags.remove(name).map_or(edit.before, |earlier| earlier.before);
        if before != edit.after {
            tags.insert(name.to_owned(), Edit { before, ..edit });
        }
    }

    /// The last batch of each application when the transaction first asked. A loader decides by that answer what is left
    /// to load, so it is kept.
    pub(crate) fn seen_batches(self) -> Result<Batches> {
        self.start()?;
        if let Some(seen) = self.transaction.seen_batches.get() {
            return Ok(seen.clone());
        }
        let batches = records::batches(&mut self.access().connect()?)?;
        Ok(self.transaction.seen_batches.get_or_init(|| batches).clone())
    }

    /// Whether [`Self::seen_batches`] would give an earlier answer.
    pub(crate) fn has_seen_batches(self) -> bool {
        self.transaction.seen_batches.get().is_some()
    }

    /// The transaction's last claim for each application.
    pub(crate) fn claims(self) -> BTreeMap<String, Claim> {
        self.transaction.changes.lock().claims.clone()
    }

    /// Fails unless the number is above those that the transaction has claimed for the application.
    pub(crate) fn claim(self, app: &str, claim: Claim) -> Result<()> {
        let claims = &mut self.transaction.changes.lock().claims;
        if let Some(own) = claims.get(app)
            && own.number >= claim.number
        {
            bail!(
                Constraint,
                "This transaction has already claimed batch {} of '{app}'. Roll back, and claim each batch once, in rising order",
                own.number
            );
        }
        claims.insert(app.to_owned(), claim);
        Ok(())
    }

    /// Has a snapshot expire once the transaction has committed. Returns false if it was to already.
    pub(crate) fn schedule_expiry(self, snapshot: SnapshotId) -> bool {
        self.transaction.changes.lock().expired.insert(snapshot.0)
    }

    /// The ids of the snapshots that are to expire once the transaction has committed.
    pub(crate) fn scheduled_expiries(self) -> BTreeSet<i64> {
        self.transaction.changes.lock().expired.clone()
    }

    /// Whether the snapshot is to expire once the transaction has committed.
    pub(crate) fn expires(self, snapshot: SnapshotId) -> bool {
        self.transaction.changes.lock().expired.contains(&snapshot.0)
    }
}
