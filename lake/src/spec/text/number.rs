//! DuckDB's text forms of decimals and floats.

use std::fmt::Debug;

/// The number times 10^scale, rounded down and rounded up.
pub fn parse_scaled(text: &str, scale: u8) -> Option<(i128, i128)> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let all_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    if !all_digits || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (kept, dropped) = fraction.split_at(fraction.len().min(scale.into()));
    let mut kept_digits = whole.bytes().chain(kept.bytes());
    let value = kept_digits.try_fold(0_i128, |value, digit| {
        value.checked_mul(10)?.checked_add((digit - b'0').into())
    })?;
    let toward_zero = value.checked_mul(10_i128.checked_pow(u32::from(scale) - kept.len() as u32)?)?;
    let away_from_zero = toward_zero.checked_add(dropped.bytes().any(|digit| digit != b'0').into())?;
    Some(if negative {
        (-away_from_zero, -toward_zero)
    } else {
        (toward_zero, away_from_zero)
    })
}

pub fn decimal_text(unscaled: i128, precision: u8, scale: u8) -> String {
    if scale == 0 {
        return unscaled.to_string();
    }
    // A type with no room for whole digits is written without the zero.
    let width = usize::from(scale) + usize::from(precision > scale);
    let digits = format!("{:0width$}", unscaled.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
    format!("{}{whole}.{fraction}", if unscaled < 0 { "-" } else { "" })
}

/// Rust switches to an exponent where DuckDB does, but gives it neither a plus sign nor two digits.
pub fn float_text(value: impl Debug) -> String {
    let text = format!("{value:?}").to_ascii_lowercase();
    if let Some((digits, exponent)) = text.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
    {
        return format!("{digits}e{exponent:+03}");
    }
    text
}
