//! Exactly-once loading: a transaction claims the number of the batch that it loads.

use std::collections::BTreeMap;

use crate::catalog::records::{self, Batches};
use crate::error::conflict;
use crate::transaction::{Claim, Context};
use crate::{Result, bail};

/// The first answer is kept, since a loader decides by it what is left to load.
fn seen_batches(context: Context<'_>) -> Result<Batches> {
    context.start()?;
    if let Some(seen) = &context.transaction.reads.lock().batches {
        return Ok(seen.clone());
    }
    let batches = records::batches(&mut context.access().connect()?)?;
    Ok(context.transaction.reads.lock().batches.get_or_insert(batches).clone())
}

/// The last batch of each application, with the transaction's own claims.
pub fn batches(context: Context<'_>) -> Result<BTreeMap<String, i64>> {
    let committed = seen_batches(context)?
        .into_iter()
        .map(|(app, batch)| (app, batch.number));
    context.transaction.reads.lock().listed_batches = true;
    let changes = context.transaction.changes.lock();
    Ok(committed
        .chain(changes.claims.iter().map(|(app, claim)| (app.clone(), claim.number)))
        .collect())
}

/// Every refusal is of a kind that ends the transaction, so that the batch's rows cannot commit without their claim.
pub fn claim_batch(context: Context<'_>, app: &str, number: i64) -> Result<()> {
    context.require_writable()?;
    context.check_text("An application's name", app)?;
    let was_seen = context.transaction.reads.lock().batches.is_some();
    let follows = seen_batches(context)?.get(app).copied();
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
    let mut changes = context.transaction.changes.lock();
    if let Some(own) = changes.claims.get(app).filter(|own| own.number >= number) {
        bail!(
            Constraint,
            "This transaction has already claimed batch {} of '{app}'. Roll back, and claim each batch once, in rising order",
            own.number
        );
    }
    changes.claims.insert(app.to_owned(), Claim { number, follows });
    Ok(())
}
