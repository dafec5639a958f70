//! The values of a sequence.

use serde::{Deserialize, Serialize};

/// A sequence's definition. How far it has got is no part of that, nor of any snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sequence {
    /// Names its counter in the catalog.
    pub uuid: String,
    /// Beyond the bounds if it is a copy of one that had no value left.
    pub start: i64,
    /// Never zero.
    pub increment: i64,
    /// The least value.
    pub min: i64,
    /// The greatest value.
    pub max: i64,
    /// After the last value it begins again at the other bound.
    pub cycles: bool,
}

impl Sequence {
    /// `None` if it has no value.
    pub fn first(&self) -> Option<i64> {
        Some(self.start).filter(|start| (self.min..=self.max).contains(start))
    }

    /// How many values there are from this one to the bound, both included.
    pub(crate) fn remaining(&self, value: i64) -> u128 {
        let bound = if self.increment > 0 { self.max } else { self.min };
        u128::from(value.abs_diff(bound) / self.increment.unsigned_abs().max(1)) + 1
    }

    /// The value that comes a number of steps after one. `None` past the end.
    pub(crate) fn after(&self, value: i64, steps: u64) -> Option<i64> {
        let stepped = |from: i64, steps: u128| (i128::from(from) + steps as i128 * i128::from(self.increment)) as i64;
        let Some(beyond) = u128::from(steps).checked_sub(self.remaining(value)) else {
            return Some(stepped(value, steps.into()));
        };
        let again = if self.increment > 0 { self.min } else { self.max };
        self.cycles.then(|| stepped(again, beyond % self.remaining(again)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn many_steps_are_single_steps(
            min in prop_oneof![Just(i64::MIN), -9..9_i64, Just(i64::MAX - 30)],
            width in 1..30_i64,
            offset in 0..30_i64,
            increment in prop_oneof![-7..0_i64, 1..7_i64, Just(i64::MAX), Just(i64::MIN)],
            cycles: bool,
            steps in 0..70_u64,
        ) {
            let (max, start) = (min + width, min + offset.min(width));
            let sequence = Sequence { uuid: String::new(), start, increment, min, max, cycles };
            let step = |value: i64| {
                let next = value.checked_add(increment).filter(|next| (min..=max).contains(next));
                next.or(cycles.then_some(if increment > 0 { min } else { max }))
            };
            prop_assert_eq!(sequence.after(start, steps), (0..steps).try_fold(start, |value, _| step(value)));
        }
    }
}
