//! Exactly-once loading: a transaction claims the number of the batch that it loads.

use std::collections::BTreeMap;

use crate::catalog::records;
use crate::error::conflict;
use crate::transaction::{Claim, Context};
use crate::{Result, bail};

/// The last batch of each application, with the transaction's own claims. Later commits do not change the answer.
pub fn batches(context: Context<'_>) -> Result<BTreeMap<String, i64>> {
    let seen = context.seen_batches()?;
    context.note_listed_batches(&seen);
    let committed = seen.into_iter().map(|(app, batch)| (app, batch.number));
    let claimed = context.claims().into_iter().map(|(app, claim)| (app, claim.number));
    Ok(committed.chain(claimed).collect())
}

/// Makes the number the application's last batch when the transaction commits. Fails unless it is above the last one.
///
/// Every refusal is of a kind that ends the transaction, so that the batch's rows cannot commit without their claim.
pub fn claim_batch(context: Context<'_>, app: &str, number: i64) -> Result<()> {
    context.require_writable()?;
    context.check_text("An application's name", app)?;
    let was_seen = context.has_seen_batches();
    let follows = context.seen_batches()?.get(app).copied();
    let newest = if was_seen {
        records::batches(&mut context.access().connect()?)?.get(app).copied()
    } else {
        follows
    };
    if let Some(last) = newest.filter(|last| last.number >= number) {
        bail!(
            Constraint,
            "Batch {number} of '{app}' is already committed: its last batch is {}. Roll back, and go on with a higher one",
            last.number
        );
    }
    let start = context.start()?.id;
    if let Some(last) = newest.filter(|last| Some(*last) != follows || last.snapshot > start) {
        return Err(conflict(
            format!("claim batch {number} of '{app}'"),
            &format!("committed its batch {}", last.number),
        ));
    }
    context.claim(app, Claim { number, follows })
}
