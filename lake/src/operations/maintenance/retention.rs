//! How long history and files are kept.

use crate::Result;
use crate::engine::start_of_period;
use crate::transaction::Context;

/// The start of the period that an option gives, in microseconds since 1970, or `None` if it is unset or empty. It fails
/// if the option holds no interval.
pub(super) fn cutoff_by_option(context: Context<'_>, option: &str) -> Result<Option<i64>> {
    match context.options()?.global(option) {
        None | Some("") => Ok(None),
        Some(period) => start_of_period(context.engine, &format!("The option {option}"), period).map(Some),
    }
}
