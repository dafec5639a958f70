//! The parts of a date or a time of day in text.

use super::{decimals, leading_digits};

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    None,
    /// Leaving it out changes no digit.
    Utc,
    Offset,
    /// DuckDB's cast goes on to use a named zone for the rows after it.
    Named,
}

/// As in `13:45`, `13:45:00.250` or `13:45:00+02`.
#[derive(Clone, Copy)]
pub struct Clock {
    pub is_valid: bool,
    pub is_midnight: bool,
    pub decimals: usize,
    pub zone: Zone,
}

/// A date that begins with its year, and any time after it.
pub struct Moment {
    pub date: [u32; 3],
    pub clock: Option<Clock>,
}

/// A run of digits whose length is in a range, and the rest.
#[inline]
fn field(text: &[u8], shortest: usize, longest: usize) -> Option<(u32, &[u8])> {
    let (digits, rest) = leading_digits(text);
    if digits.len() < shortest || digits.len() > longest {
        return None;
    }
    Some((
        digits
            .iter()
            .fold(0, |number, digit| number * 10 + u32::from(digit - b'0')),
        rest,
    ))
}

/// Three fields with the same mark between them, and the rest. Each field comes with its least and greatest length.
#[inline]
pub fn date_fields(text: &[u8], lengths: [(usize, usize); 3]) -> Option<([u32; 3], &[u8])> {
    let (first, rest) = field(text, lengths[0].0, lengths[0].1)?;
    let (mark, rest) = rest
        .split_first()
        .filter(|(mark, _)| matches!(mark, b'-' | b'/' | b'.'))?;
    let (second, rest) = field(rest, lengths[1].0, lengths[1].1)?;
    let (third, rest) = field(rest.strip_prefix(&[*mark])?, lengths[2].0, lengths[2].1)?;
    Some(([first, second, third], rest))
}

impl Moment {
    #[inline]
    pub fn scan(text: &[u8]) -> Option<Self> {
        let (date, rest) = date_fields(text, [(4, 7), (1, 2), (1, 2)])?;
        match rest.strip_prefix(b" (BC)").unwrap_or(rest) {
            [] => Some(Self { date, clock: None }),
            [b' ' | b'T', clock @ ..] => Some(Self {
                date,
                clock: Some(Clock::scan(clock)?),
            }),
            _ => None,
        }
    }
}

impl Clock {
    #[inline]
    pub fn scan(text: &[u8]) -> Option<Self> {
        let (hour, rest) = field(text, 1, 2)?;
        let (minute, rest) = field(rest.strip_prefix(b":")?, 2, 2)?;
        let (second, rest) = match rest {
            [b':', rest @ ..] => field(rest, 2, 2)?,
            _ => (0, rest),
        };
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => leading_digits(rest),
            _ => (&[][..], rest),
        };
        let decimals = decimals(fraction);
        Some(Self {
            is_valid: hour < 24 && minute < 60 && second < 60,
            is_midnight: hour + minute + second == 0 && decimals == 0,
            decimals,
            zone: if rest.is_empty() { Zone::None } else { zone(rest)? },
        })
    }

    pub fn fits_zoned(self, most_decimals: usize) -> bool {
        self.decimals <= most_decimals && self.zone != Zone::Named
    }

    pub fn fits_naive(self, most_decimals: usize) -> bool {
        self.decimals <= most_decimals && matches!(self.zone, Zone::None | Zone::Utc)
    }
}

fn zone(text: &[u8]) -> Option<Zone> {
    match text.strip_prefix(b" ").unwrap_or(text) {
        b"Z" => Some(Zone::Utc),
        b"UTC" => Some(Zone::Named),
        [b'+' | b'-', offset @ ..] if offset.len() >= 2 => {
            if offset.iter().all(|byte| matches!(byte, b'0' | b':')) {
                return Some(Zone::Utc);
            }
            offset
                .iter()
                .all(|byte| byte.is_ascii_digit() || *byte == b':')
                .then_some(Zone::Offset)
        }
        // A region. An abbreviation such as CST or IST names several zones.
        name if text.starts_with(b" ") && name.contains(&b'/') && !name.contains(&b' ') => Some(Zone::Named),
        _ => None,
    }
}
