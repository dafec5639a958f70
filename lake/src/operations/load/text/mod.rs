//! What a text says about itself. DuckDB's casts make the values, but they round and cut without a word, so SQL asks
//! here first.

mod forms;
mod json_numbers;
mod moment;
mod notation;
mod number;

pub use forms::Forms;
pub(super) use json_numbers::MARK;
pub use json_numbers::mark_fractions;
pub(super) use notation::{DateOrder, Guess, Notation};

use crate::spec::Type;
use moment::{Clock, Moment};
use number::{Number, is_not_finite};

/// Whether a cast of the text to a scalar type keeps all that the text says, if it succeeds.
///
/// Numbers have a decimal point and no thousands, dates begin with the year, and neither has spaces around it.
#[inline]
pub fn fits(text: &[u8], ty: Type) -> bool {
    match ty {
        // The commonest shapes need no closer look.
        Type::Date if has_shape(text, b"0000-00-00") => true,
        _ if ty.is_timestamp()
            && (has_shape(text, b"0000-00-00 00:00:00") || has_shape(text, b"0000-00-00T00:00:00")) =>
        {
            true
        }
        Type::Decimal { scale, .. } => Number::scan(text).is_some_and(|number| number.fits_scale(scale)),
        Type::Float32 => Number::scan(text).map_or_else(|| is_not_finite(text), |number| number.fits_float()),
        Type::Float64 => Number::scan(text).map_or_else(|| is_not_finite(text), |number| number.fits_double()),
        Type::Date => moment_fits(text, |clock| clock.is_midnight && clock.fits_naive(0)),
        Type::TimestampS => moment_fits(text, |clock| clock.fits_naive(0)),
        Type::TimestampMs => moment_fits(text, |clock| clock.fits_naive(3)),
        Type::Timestamp => moment_fits(text, |clock| clock.fits_naive(6)),
        Type::TimestampNs => moment_fits(text, |clock| clock.fits_naive(9)),
        Type::TimestampTz => moment_fits(text, |clock| clock.fits_zoned(6)),
        Type::TimestampTzNs => moment_fits(text, |clock| clock.fits_zoned(9)),
        Type::Time => Clock::scan(text).is_some_and(|clock| clock.fits_naive(6)),
        Type::TimeNs => Clock::scan(text).is_some_and(|clock| clock.fits_naive(9)),
        Type::TimeTz => Clock::scan(text).is_some_and(|clock| clock.fits_zoned(6)),
        Type::Interval => text
            .split(|byte| *byte == b'.')
            .skip(1)
            .all(|rest| decimals(leading_digits(rest).0) <= 6),
        _ if ty.is_integer() => Number::scan(text).is_some_and(|number| number.fits_scale(0)),
        _ => true,
    }
}

/// In a shape, 0 stands for any digit.
#[inline]
fn has_shape<const N: usize>(text: &[u8], shape: &[u8; N]) -> bool {
    let Ok(text) = <&[u8; N]>::try_from(text) else {
        return false;
    };
    // Without branches, the bytes are compared side by side.
    (0..N).fold(true, |all, place| {
        all & (text[place] ^ shape[place] <= if shape[place] == b'0' { 9 } else { 0 })
    })
}

fn moment_fits(text: &[u8], clock_fits: impl Fn(Clock) -> bool) -> bool {
    match Moment::scan(text) {
        Some(moment) => moment.clock.is_none_or(clock_fits),
        None => matches!(text, b"infinity" | b"-infinity"),
    }
}

/// The digits at the start, and the rest.
#[inline]
fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(
        text.iter()
            .position(|byte| !byte.is_ascii_digit())
            .unwrap_or(text.len()),
    )
}

/// How many digits of a fraction count.
#[inline]
fn decimals(fraction: &[u8]) -> usize {
    fraction
        .iter()
        .rposition(|digit| *digit != b'0')
        .map_or(0, |last| last + 1)
}
