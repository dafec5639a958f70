//! What a comparison of a cast between dates and times proves about the column that is cast.

use super::{Comparison, Predicate, Term};
use crate::spec::key::{self, Key};
use crate::spec::text::calendar::{DAY, HOUR, MICROSECOND};
use crate::spec::{Column, Transform, Type};

/// The offsets of a time zone are sampled this far on each side of a constant, which is more than any two differ by.
const REACH: i128 = 3 * DAY;
const SAMPLING_STEP: i128 = 12 * HOUR;

/// A cast of a column to DATE, TIMESTAMP or TIMESTAMPTZ.
pub struct TimeCast<'a> {
    /// Of any type.
    pub column: &'a Column,
    /// Of any type.
    pub target: Type,
    /// Reads a time in the session's zone, and gives the text of that TIMESTAMPTZ.
    pub to_instant: &'a dyn Fn(&str) -> Option<String>,
}

/// In nanoseconds since 1970. Infinities and times beyond the calendar have none.
fn nanos_of(ty: Type, text: &str) -> Option<i128> {
    let key @ Key::Int(units) = key::parse_value(ty, text)? else {
        return None;
    };
    key::calendar_fields(if ty == Type::Date { ty } else { Type::Timestamp }, &key)?;
    Some(units * key::nanos_per_unit(ty)?)
}

impl TimeCast<'_> {
    /// Holds at least for the rows whose cast value compares so with a constant of the target type.
    pub fn compare(&self, comparison: Comparison, text: &str) -> Option<Predicate> {
        let step = match self.target {
            Type::Date => DAY,
            Type::Timestamp | Type::TimestampTz => MICROSECOND,
            _ => return None,
        };
        let constant = nanos_of(self.target, text)?;
        let (from, until) = match comparison {
            Comparison::GreaterOrEqual => (Some(constant), None),
            Comparison::Greater => (Some(constant + step), None),
            Comparison::Less => (None, Some(constant)),
            Comparison::LessOrEqual => (None, Some(constant + step)),
            Comparison::Equal => (Some(constant), Some(constant + step)),
            Comparison::NotEqual => return None,
        };
        let unit = key::nanos_per_unit(self.column.ty)?;
        // A cast rounds nanoseconds.
        let rounding = if unit < MICROSECOND { MICROSECOND } else { 0 };
        // The first keeps it from proving that all rows match.
        let mut tests = vec![Predicate::Unknown];
        if let Some(from) = from {
            let earliest = from + self.shifts_near(from)?.into_iter().min()? - rounding;
            tests.push(self.bound(Comparison::GreaterOrEqual, earliest.div_euclid(unit))?);
        }
        if let Some(until) = until {
            let latest = until + self.shifts_near(until)?.into_iter().max()? + rounding;
            tests.push(self.bound(Comparison::LessOrEqual, (latest - 1).div_euclid(unit))?);
        }
        Some(Predicate::And(tests))
    }

    /// What may have to be added to a cast value near this one, to get the column's.
    fn shifts_near(&self, nanos: i128) -> Option<Vec<i128>> {
        let sign = i128::from(self.target.is_instant()) - i128::from(self.column.ty.is_instant());
        if sign == 0 {
            return Some(vec![0]);
        }
        let shift_at = |local: i128| {
            let text = key::to_text(Type::Timestamp, &Key::Int(local / MICROSECOND))?;
            let offset = local - nanos_of(Type::TimestampTz, &(self.to_instant)(&text)?)?;
            // Another calendar counts other years.
            (offset.abs() < DAY).then_some(sign * offset)
        };
        (nanos - REACH..=nanos + REACH)
            .step_by(SAMPLING_STEP as usize)
            .map(shift_at)
            .collect()
    }

    fn bound(&self, comparison: Comparison, units: i128) -> Option<Predicate> {
        let term = Term {
            column: self.column.clone(),
            transform: Transform::Identity,
        };
        Some(Predicate::compare(
            term,
            comparison,
            &key::to_text(self.column.ty, &Key::Int(units))?,
        ))
    }
}
