//! How often a run did each thing, which shows that it tests what it means to.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    pub fn add(&mut self, event: &'static str) {
        *self.0.entry(event).or_default() += 1;
    }

    pub fn absorb(&mut self, other: &Self) {
        for (event, count) in &other.0 {
            *self.0.entry(event).or_default() += count;
        }
    }

    pub fn has(&self, event: &str) -> bool {
        self.0.contains_key(event)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (event, count) in &self.0 {
            writeln!(f, "{count:>10}  {event}")?;
        }
        Ok(())
    }
}
