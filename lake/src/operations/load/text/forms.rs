//! The ways in which the values of a column are written.

use std::ops::BitOr;

use chrono::NaiveDate;

use super::leading_digits;
use super::moment::{Clock, Moment, Zone, date_fields};
use super::number::{Number, is_not_finite, unsigned};

/// A set of forms. It is a number, so that SQL can gather those of a column with `bit_or`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forms(pub i32);

impl Forms {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// What has no other form, or would lose something in it: `007`, `+49301234`, a number of 30 digits.
    pub const TEXT: Self = Self(1);
    /// `true` or `false`, in any case.
    pub const BOOLEAN: Self = Self(1 << 1);
    /// `-12`
    pub const INTEGER: Self = Self(1 << 2);
    /// A BIGINT that a DOUBLE would round.
    pub const LONG_INTEGER: Self = Self(1 << 3);
    /// `NaN` or an infinity.
    pub const NOT_FINITE: Self = Self(1 << 4);
    /// `12.5` or `1,250.5`
    pub const DECIMAL_POINT: Self = Self(1 << 5);
    /// `12,5` or `1.250,5`
    pub const DECIMAL_COMMA: Self = Self(1 << 6);
    /// `1.250`
    pub const POINT_OR_THOUSANDS: Self = Self(1 << 7);
    /// `1,250`
    pub const COMMA_OR_THOUSANDS: Self = Self(1 << 8);
    /// `2024-05-16`
    pub const DATE: Self = Self(1 << 9);
    /// A date with a time of day.
    pub const TIMESTAMP: Self = Self(1 << 10);
    /// A time with digits that microseconds would drop.
    pub const NANOSECONDS: Self = Self(1 << 11);
    /// A timestamp with an offset or a zone.
    pub const ZONED: Self = Self(1 << 12);
    /// A time of day alone.
    pub const TIME: Self = Self(1 << 13);
    /// `16/05/2024`. This and the next two come with `DATE` or `TIMESTAMP`.
    pub const DAY_FIRST: Self = Self(1 << 14);
    /// `05/16/2024`
    pub const MONTH_FIRST: Self = Self(1 << 15);
    /// `03/04/2024`
    pub const EITHER_FIRST: Self = Self(1 << 16);
    // A text never has the rest. The readers add them.
    pub(crate) const NULL: Self = Self(1 << 17);
    pub(crate) const JSON_STRING: Self = Self(1 << 18);
    pub(crate) const JSON_NUMBER: Self = Self(1 << 19);
    pub(crate) const JSON_BOOLEAN: Self = Self(1 << 20);
    pub(crate) const JSON_OBJECT: Self = Self(1 << 21);
    pub(crate) const JSON_ARRAY: Self = Self(1 << 22);

    pub(crate) const NUMBERS: Self = Self((Self::DATE.0 - 1) & !(Self::INTEGER.0 - 1));
    pub(crate) const MOMENTS: Self = Self((Self::NULL.0 - 1) & !(Self::DATE.0 - 1));
    pub(crate) const JSON_KINDS: Self = Self(((Self::JSON_ARRAY.0 << 1) - 1) & !(Self::JSON_STRING.0 - 1));

    /// A text of nothing but spaces has no form.
    pub fn of(text: &[u8]) -> Self {
        let text = text.trim_ascii();
        if text.is_empty() {
            return Self::NONE;
        }
        if text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false") {
            return Self::BOOLEAN;
        }
        of_number(text).or_else(|| of_moment(text)).unwrap_or(Self::TEXT)
    }

    /// Whether it has any of them.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The forms that are in both sets.
    pub fn only(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The forms that `other` lacks.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Forms {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

fn of_number(text: &[u8]) -> Option<Forms> {
    if is_not_finite(text) {
        return Some(Forms::NOT_FINITE);
    }
    let last_mark = text.iter().rposition(|byte| matches!(byte, b'.' | b','));
    let is_comma = last_mark.is_some_and(|place| text[place] == b',');
    let (decimal, either, thousands) = match is_comma {
        true => (Forms::DECIMAL_COMMA, Forms::COMMA_OR_THOUSANDS, b'.'),
        false => (Forms::DECIMAL_POINT, Forms::POINT_OR_THOUSANDS, b','),
    };
    let (first_digits, rest) = leading_digits(unsigned(text));
    if let ([b'1'..=b'9', more @ ..], [b'.' | b',', group @ ..]) = (first_digits, rest)
        && more.len() < 3
        && group.len() == 3
        && group.iter().all(u8::is_ascii_digit)
    {
        return Some(either);
    }
    let plain;
    let text = match last_mark {
        Some(place) if text.contains(&b',') => {
            if !text[..place]
                .split(|byte| *byte == thousands)
                .skip(1)
                .all(|group| group.len() == 3)
            {
                return None;
            }
            let whole: Vec<u8> = text[..place]
                .iter()
                .copied()
                .filter(|byte| *byte != thousands)
                .collect();
            plain = [&whole, &b"."[..], &text[place + 1..]].concat();
            &plain
        }
        _ => text,
    };
    let number = Number::scan(text)?;
    let is_code = matches!(number.whole, [b'0', _, ..]) || (number.is_integer && text[0] == b'+');
    let is_bigint = || str::from_utf8(text).is_ok_and(|digits| digits.parse::<i64>().is_ok());
    Some(match number.is_integer {
        _ if is_code => Forms::TEXT,
        true if number.whole.len() <= 15 => Forms::INTEGER,
        true if is_bigint() => Forms::LONG_INTEGER,
        true => Forms::TEXT,
        false if number.fits_double() => decimal,
        false => decimal | Forms::TEXT,
    })
}

fn is_date(year: u32, month: u32, day: u32) -> bool {
    year < 10_000 && NaiveDate::from_ymd_opt(year as i32, month, day).is_some()
}

fn of_clock(clock: Option<Clock>) -> Option<Forms> {
    let Some(clock) = clock else { return Some(Forms::DATE) };
    let kind = if clock.zone == Zone::None {
        Forms::TIMESTAMP
    } else {
        Forms::ZONED
    };
    match clock.decimals {
        _ if !clock.is_valid => None,
        0..=6 => Some(kind),
        7..=9 => Some(kind | Forms::NANOSECONDS),
        _ => None,
    }
}

fn of_moment(text: &[u8]) -> Option<Forms> {
    if let Some(Moment {
        date: [year, month, day],
        clock,
    }) = Moment::scan(text)
    {
        // With points, it is as likely the number of a version.
        return of_clock(clock).filter(|_| is_date(year, month, day) && text[4] != b'.');
    }
    if let Some(clock) = Clock::scan(text) {
        return (of_clock(Some(clock))? == Forms::TIMESTAMP).then_some(Forms::TIME);
    }
    let ([first, second, year], rest) = date_fields(text, [(1, 2), (1, 2), (4, 4)])?;
    let order = match (is_date(year, second, first), is_date(year, first, second)) {
        (true, true) if first == second => Forms::NONE,
        (true, true) => Forms::EITHER_FIRST,
        (true, false) => Forms::DAY_FIRST,
        (false, true) => Forms::MONTH_FIRST,
        (false, false) => return None,
    };
    let kind = match rest {
        [] => Some(Forms::DATE),
        [b' ', clock @ .., b' ', b'A' | b'P' | b'a' | b'p', b'M' | b'm'] | [b' ' | b'T', clock @ ..] => {
            Clock::scan(clock).and_then(|clock| of_clock(Some(clock)))
        }
        _ => None,
    };
    Some(order | kind.unwrap_or(Forms::TEXT))
}
