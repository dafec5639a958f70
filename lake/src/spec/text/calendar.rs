//! DuckDB's text forms of dates and times, in the proleptic Gregorian calendar.

use chrono::{Datelike, NaiveDate};

pub const MICROSECOND: i128 = 1_000;
pub const MILLISECOND: i128 = 1_000_000;
pub const SECOND: i128 = 1_000_000_000;
pub const HOUR: i128 = 3_600 * SECOND;
pub const DAY: i128 = 24 * HOUR;

/// The calendar repeats every 400 years, which carries chrono over DuckDB's far wider range.
const DAYS_PER_CYCLE: i64 = 146_097;
const DAYS_FROM_YEAR_0_TO_1970: i64 = 719_528;
const DAYS_IN_YEAR_0: i64 = 366;

/// A date or timestamp as it was written.
pub struct Timestamp {
    /// Nanoseconds since 1970 in UTC.
    pub nanos: i128,
    /// Whether it was written in a zone other than UTC.
    pub shifted: bool,
}

/// Reads `2024-01-15[ (BC)][ 12:30:00.12[+05:30]]`. Without an offset it is in UTC.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let mut rest = text.as_bytes();
    let mut year = number(&mut rest, 4, 7)?;
    let month = prefixed_pair(&mut rest, b"-")?;
    let day = prefixed_pair(&mut rest, b"-")?;
    if skip(&mut rest, b" (BC)") {
        year = (year > 0).then_some(1 - year)?;
    }
    let mut nanos = i128::from(days_since_1970(year, month, day)?) * DAY;
    let mut offset = 0;
    if skip(&mut rest, b" ") || skip(&mut rest, b"T") {
        nanos += time_of_day(&mut rest)?;
        offset = offset_seconds(&mut rest)?;
    }
    rest.is_empty().then_some(Timestamp {
        nanos: nanos - i128::from(offset) * SECOND,
        shifted: offset != 0,
    })
}

/// Reads `12:30:00.12` as nanoseconds since midnight.
pub fn parse_time(text: &str) -> Option<i128> {
    let mut rest = text.as_bytes();
    time_of_day(&mut rest).filter(|_| rest.is_empty())
}

/// Year, month and day. 1 BC is the year 0.
pub fn year_month_day(days: i64) -> Option<[i64; 3]> {
    let days = days.checked_add(DAYS_FROM_YEAR_0_TO_1970)?;
    let date = NaiveDate::from_num_days_from_ce_opt((days.rem_euclid(DAYS_PER_CYCLE) - DAYS_IN_YEAR_0 + 1) as i32)?;
    Some([
        i64::from(date.year()) + days.div_euclid(DAYS_PER_CYCLE) * 400,
        date.month().into(),
        date.day().into(),
    ])
}

/// Takes days since 1970.
pub fn date_text(days: i64) -> Option<String> {
    let [year, month, day] = year_month_day(days)?;
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " (BC)") };
    Some(format!("{year:04}-{month:02}-{day:02}{era}"))
}

/// Takes nanoseconds since midnight, and leaves out trailing zeros of the fraction.
pub fn time_text(nanos: i128) -> String {
    let seconds = nanos / SECOND;
    let text = format!(
        "{:02}:{:02}:{:02}.{:09}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        nanos % SECOND
    );
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Takes nanoseconds since 1970, and writes no zone.
pub fn timestamp_text(nanos: i128) -> Option<String> {
    let date = date_text(nanos.div_euclid(DAY).try_into().ok()?)?;
    let time = time_text(nanos.rem_euclid(DAY));
    Some(format!("{date} {time}"))
}

fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(year.rem_euclid(400) as i32, month as u32, day as u32)?;
    let days_into_cycle = i64::from(date.num_days_from_ce()) + DAYS_IN_YEAR_0 - 1;
    Some(year.div_euclid(400) * DAYS_PER_CYCLE + days_into_cycle - DAYS_FROM_YEAR_0_TO_1970)
}

fn time_of_day(rest: &mut &[u8]) -> Option<i128> {
    let hour = number(rest, 2, 2)?;
    let minute = prefixed_pair(rest, b":")?;
    let second = prefixed_pair(rest, b":")?;
    let mut fraction = 0;
    if skip(rest, b".") {
        let length_before = rest.len();
        let digits = number(rest, 1, 9)?;
        let digit_count = length_before - rest.len();
        fraction = digits * 10_i64.pow(9 - digit_count as u32);
    }
    let nanos = i128::from((hour * 60 + minute) * 60 + second) * SECOND + i128::from(fraction);
    (minute < 60 && second < 60 && nanos <= DAY).then_some(nanos)
}

fn offset_seconds(rest: &mut &[u8]) -> Option<i64> {
    if rest.is_empty() || skip(rest, b"Z") {
        return Some(0);
    }
    let sign = if skip(rest, b"+") {
        1
    } else if skip(rest, b"-") {
        -1
    } else {
        return None;
    };
    let mut seconds = number(rest, 2, 2)? * 3600;
    for unit in [60, 1] {
        if skip(rest, b":") || !rest.is_empty() {
            seconds += number(rest, 2, 2).filter(|part| *part < 60)? * unit;
        }
    }
    Some(sign * seconds)
}

/// Takes the prefix off, and tells whether it was there.
fn skip(rest: &mut &[u8], prefix: &[u8]) -> bool {
    let Some(after) = rest.strip_prefix(prefix) else {
        return false;
    };
    *rest = after;
    true
}

/// Takes the prefix and two digits.
fn prefixed_pair(rest: &mut &[u8], prefix: &[u8]) -> Option<i64> {
    if skip(rest, prefix) { number(rest, 2, 2) } else { None }
}

fn number(rest: &mut &[u8], fewest_digits: usize, most_digits: usize) -> Option<i64> {
    let length = rest
        .iter()
        .take(most_digits)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let (digits, after) = rest.split_at(length);
    *rest = after;
    if length < fewest_digits {
        return None;
    }
    Some(
        digits
            .iter()
            .fold(0, |value, digit| value * 10 + i64::from(digit - b'0')),
    )
}
