//! How long history and files are kept.

use crate::format::time;
use crate::host::Host;
use crate::transaction::Context;
use crate::{Result, bail};

/// The start of a period that ends now, in microseconds since 1970. `name` is that of the option or argument.
pub fn start_of_period(host: &dyn Host, name: &str, period: &str) -> Result<i64> {
    // DuckDB would take it for seconds, where users mean days or hours.
    if period.trim().parse::<f64>().is_ok_and(|number| number != 0.0) {
        bail!(
            InvalidInput,
            "{name} is '{period}', which has no unit. Write it as in '{} days'",
            period.trim()
        );
    }
    let start = host.time_before_now(period).map_err(|error| error.context(name))?;
    if start > time::now() {
        bail!(
            Binder,
            "{name} cannot be negative, and is '{period}'. The shortest period is '0 days'"
        );
    }
    Ok(start)
}

impl Context<'_> {
    /// The start of the period that an option gives, if it is set.
    pub(super) fn cutoff_by_option(self, option: &str) -> Result<Option<i64>> {
        let options = self.options()?;
        let period = options.global(option).filter(|period| !period.is_empty());
        period
            .map(|period| start_of_period(self.host, &format!("The option {option}"), period))
            .transpose()
    }
}
