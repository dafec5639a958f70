//! The digits of a number in text.

use super::{decimals, leading_digits};

/// As in `-12.50e3`.
pub struct Number<'a> {
    text: &'a [u8],
    pub whole: &'a [u8],
    fraction: &'a [u8],
    exponent: Option<i16>,
    /// It has neither a point nor an exponent.
    pub is_integer: bool,
}

pub fn is_not_finite(text: &[u8]) -> bool {
    let word = unsigned(text);
    [&b"nan"[..], b"inf", b"infinity"]
        .iter()
        .any(|known| word.eq_ignore_ascii_case(known))
}

#[inline]
pub fn unsigned(text: &[u8]) -> &[u8] {
    match text {
        [b'-' | b'+', rest @ ..] => rest,
        _ => text,
    }
}

impl<'a> Number<'a> {
    #[inline]
    pub fn scan(text: &'a [u8]) -> Option<Self> {
        let (whole, rest) = leading_digits(unsigned(text));
        let is_integer = rest.is_empty();
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => leading_digits(rest),
            _ => (&[][..], rest),
        };
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', digits @ ..] => Some(str::from_utf8(digits).ok()?.parse().ok()?),
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self {
            text,
            whole,
            fraction,
            exponent,
            is_integer,
        })
    }

    /// The powers of ten of the first and the last digit other than 0.
    fn span(&self) -> Option<(i64, i64)> {
        let counts = |digit: &u8| *digit != b'0';
        let point = self.whole.len() as i64;
        let first = match self.whole.iter().position(counts) {
            Some(index) => index as i64,
            None => point + self.fraction.iter().position(counts)? as i64,
        };
        let last = match decimals(self.fraction) {
            0 => self.whole.iter().rposition(counts)? as i64,
            count => point + count as i64 - 1,
        };
        let highest = point - 1 + i64::from(self.exponent.unwrap_or(0));
        Some((highest - first, highest - last))
    }

    /// DuckDB's casts to exact types drop digits of some numbers that have an exponent, so none of those fits.
    #[inline]
    pub fn fits_scale(&self, scale: u8) -> bool {
        self.exponent.is_none() && decimals(self.fraction) <= scale.into()
    }

    /// Programs print a DOUBLE with up to 17 digits, so such a fraction stands for the nearest one.
    pub fn fits_double(&self) -> bool {
        if self.exponent.is_none() && self.whole.len() + self.fraction.len() <= 15 {
            return true;
        }
        let Some((first, last)) = self.span() else { return true };
        let most_digits = if first < 15 { 17 } else { 15 };
        (first.abs() < 300 && first - last < most_digits) || self.is_printed_from::<f64>(first - last)
    }

    /// For a FLOAT they print up to 9 digits, but longer text often comes from a DOUBLE, so none is taken on trust.
    pub fn fits_float(&self) -> bool {
        let Some((first, last)) = self.span() else { return true };
        (first.abs() < 37 && first - last < 6) || self.is_printed_from::<f32>(first - last)
    }

    /// Whether the nearest `T` has these digits, when it is printed with as many or with as few as tell it apart.
    fn is_printed_from<T: std::str::FromStr + std::fmt::LowerExp>(&self, decimals: i64) -> bool {
        let Some(value) = str::from_utf8(self.text).ok().and_then(|text| text.parse::<T>().ok()) else {
            return false;
        };
        let is_same = |printed: String| {
            Number::scan(printed.as_bytes())
                .is_some_and(|other| other.span() == self.span() && other.digits() == self.digits())
        };
        let Ok(decimals) = u16::try_from(decimals) else {
            return false;
        };
        is_same(format!("{value:e}")) || is_same(format!("{value:.*e}", usize::from(decimals.min(1100))))
    }

    fn digits(&self) -> String {
        String::from_utf8_lossy(&[self.whole, self.fraction].concat())
            .trim_matches('0')
            .to_owned()
    }
}
