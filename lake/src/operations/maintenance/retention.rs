//! How long history and files are kept.

use crate::Result;
use crate::engine::start_of_period;
use crate::transaction::Context;

/// The start of the period that an option gives, if it is set.
pub(super) fn cutoff_by_option(context: Context<'_>, option: &str) -> Result<Option<i64>> {
    let options = context.options()?;
    let period = options.global(option).filter(|period| !period.is_empty());
    period
        .map(|period| start_of_period(context.engine, &format!("The option {option}"), period))
        .transpose()
}
