//! Time, which the lake never takes from the system, so that a simulation can replay.

use std::time::Duration;

use super::Engine;
use crate::{Result, bail};

/// The time of day, and waiting.
pub trait Clock {
    /// Microseconds since 1970. It may jump in either direction.
    fn now(&self) -> i64;

    /// Returns after that long, and cannot be interrupted.
    fn sleep(&self, duration: Duration);
}

/// The start of a period that ends now, in microseconds since 1970. `name` is that of the option or argument.
pub(crate) fn start_of_period(engine: &dyn Engine, name: &str, period: &str) -> Result<i64> {
    // DuckDB would take it for seconds, where users mean days or hours.
    if period.trim().parse::<f64>().is_ok_and(|number| number != 0.0) {
        bail!(
            InvalidInput,
            "{name} is '{period}', which has no unit. Write it as in '{} days'",
            period.trim()
        );
    }
    let start = engine.time_before_now(period).map_err(|error| error.context(name))?;
    if start > engine.now() {
        bail!(
            Binder,
            "{name} cannot be negative, and is '{period}'. The shortest period is '0 days'"
        );
    }
    Ok(start)
}
