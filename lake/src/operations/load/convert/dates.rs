//! From text to a date, a timestamp or a time of day.

use super::{Converter, Target};
use crate::operations::load::list_literal;
use crate::operations::load::text::{DateOrder, Forms, Notation};
use crate::spec::{Type, literal};

const TIMES: [&str; 6] = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"];
/// These read only one way, if the year has four digits.
const DATES: [&str; 6] = ["%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"];
/// In microseconds since 1970.
const YEAR_1000: i64 = -30_610_224_000_000_000;

fn has_any(format: &str, specifiers: &str) -> bool {
    let plain = format.replace("%%", "").replace("%-", "%");
    specifiers
        .chars()
        .any(|specifier| plain.contains(&format!("%{specifier}")))
}

/// `try_strptime` takes the words "epoch" and "infinity" for the year 1900.
fn parsed_loosely(text: &str, formats: &str) -> String {
    format!("CASE WHEN strlen({text}) > 9 OR regexp_matches({text}, '\\d') THEN try_strptime({text}, {formats}) END")
}

fn with_times<'a>(dates: &'a [&'a str]) -> String {
    list_literal(dates.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}"))))
}

/// The instant of a text such as `2024-03-04 13:45:00 Europe/Paris`, and NULL for any other.
fn in_region(text: &str) -> String {
    let piece = |group| format!("regexp_extract({text}, '^(.*) (\\S+/\\S+)$', {group})");
    format!(
        "CASE WHEN system.main.ducklake_text_fits({0}, 'TIMESTAMP') \
         THEN TRY(timezone({1}, CAST({0} AS TIMESTAMP))) END",
        piece(1),
        piece(2)
    )
}

impl Converter<'_> {
    /// `%Y` takes `24` for the year 0024, so an early year counts only if the text has all four of its digits.
    fn parsed(&self, text: &str, formats: &str) -> String {
        self.bind(&parsed_loosely(text, formats), |moment| {
            format!(
                "CASE WHEN epoch_us({moment}) >= {YEAR_1000} THEN {moment} \
                 WHEN contains({text}, left(CAST({moment} AS VARCHAR), 4)) THEN {moment} END"
            )
        })
    }

    /// A format with an offset gives an instant, which is not what a column without a zone holds.
    fn format(&self, option: &str, target: &Target<'_>) -> Option<&str> {
        self.options
            .text(option)
            .filter(|format| target.column.ty.is_instant() || !has_any(format, "zZ"))
    }

    /// NULL for a text that needs a closer look.
    pub(super) fn usual_moment(&self, text: &str, target: &Target<'_>) -> String {
        let by_format = |format| target.cast(&self.parsed(text, &literal(format)));
        match (
            target.column.ty,
            self.format("dateformat", target),
            self.format("timestampformat", target),
        ) {
            (_, None, None) => target.exactly(text),
            (Type::Date, Some(format), _) if !has_any(format, "HIMSfgnpcXT") => by_format(format),
            (Type::Timestamp | Type::TimestampTz, _, Some(format)) if !has_any(format, "n") => by_format(format),
            _ => "NULL".to_owned(),
        }
    }

    pub(super) fn unusual_moment(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let as_text = |value: String| format!("CAST({value} AS VARCHAR)");
        let mut stated = Vec::from_iter(self.format("timestampformat", target).map(literal));
        if let Some(format) = self.format("dateformat", target) {
            stated.push(if has_any(format, "HIcXT") {
                literal(format)
            } else {
                with_times(&[format])
            });
        }
        let mut readings: Vec<_> = stated
            .iter()
            .map(|formats| as_text(self.parsed(text, formats)))
            .collect();
        let short_year = |formats: &String| {
            format!(
                " WHEN epoch_us({}) < {YEAR_1000} THEN 'whose year does not have four digits. Write %y in dateformat \
                 or timestampformat for a year of two'",
                parsed_loosely(text, formats)
            )
        };
        let short_years: String = stated.iter().map(short_year).collect();
        let has_format = self
            .options
            .text("dateformat")
            .or(self.options.text("timestampformat"))
            .is_some();
        let has_form = |form: Forms| format!("system.main.ducklake_text_form({text}) & {} <> 0", form.0);
        let reordered = |order| format!("regexp_replace({text}, '^(\\d\\d?)[-/.](\\d\\d?)[-/.](\\d{{4}})', '{order}')");
        let (day_first, month_first) = (reordered("\\3-\\2-\\1"), reordered("\\3-\\1-\\2"));
        let year_first = match notation.date_order {
            // Nothing overrules a format. ISO 8601 stays, since one file may have dates of both kinds.
            _ if self.options.text("dateformat").is_some() => text.to_owned(),
            DateOrder::DayFirst => day_first,
            DateOrder::MonthFirst => month_first,
            DateOrder::Unknown => format!(
                "CASE WHEN {} THEN {text} WHEN {} THEN {month_first} ELSE {day_first} END",
                has_form(Forms::EITHER_FIRST),
                has_form(Forms::MONTH_FIRST)
            ),
        };
        readings.push(self.bind(&year_first, |text| {
            // The cast wants seconds in front of an offset, and no space.
            let tight = format!("regexp_replace(replace({text}, ' UTC', 'Z'), '(:\\d[\\d.]+) ([-+]\\d)', '\\1\\2')");
            format!(
                "coalesce({}, regexp_replace({tight}, '([ T]\\d\\d?:\\d\\d)([-+Z ])', '\\1:00\\2'))",
                as_text(self.parsed(text, &with_times(&DATES)))
            )
        }));
        self.bind(&format!("coalesce({})", readings.join(", ")), |iso| {
            let unknown = match has_format {
                true => "which does not match dateformat or timestampformat, or has an offset that would be lost",
                false => {
                    "which is no date of a known form. Correct it, pass its dateformat or timestampformat, or pass \
                     nullstr if it means NULL"
                }
            };
            let two_ways = "which reads two ways: the day or the month may come first. Pass dateformat, such as \
                            '%d/%m/%Y' or '%m/%d/%Y'";
            let other_order = "but other dates of the file have the day and the month the other way round. Correct it";
            let changed = format!(
                "whose time of day, fraction or offset {} would lose, or which is out of its range. Correct it, or \
                 widen the column",
                target.column.sql_type()
            );
            let reason = format!(
                "CASE WHEN system.main.ducklake_text_form({iso}) & {} <> 0 AND TRY_CAST({iso} AS DATE) IS NOT NULL \
                 THEN {}{short_years} WHEN {has_format} THEN {unknown} WHEN {} THEN {} WHEN {} THEN {} ELSE {unknown} END",
                (Forms::DATE | Forms::TIMESTAMP | Forms::ZONED).0,
                literal(&changed),
                has_form(Forms::EITHER_FIRST),
                literal(two_ways),
                has_form(Forms::DAY_FIRST | Forms::MONTH_FIRST),
                literal(other_order),
                unknown = literal(unknown)
            );
            let mut attempts = vec![target.exactly(iso)];
            if target.column.ty.is_instant() {
                attempts.push(in_region(iso));
            }
            format!("coalesce({}, {})", attempts.join(", "), self.refusal(target, text, &reason))
        })
    }

    pub(super) fn unusual_time(&self, text: &str, target: &Target<'_>) -> String {
        let twelve_hours = format!("CAST({} AS TIME)", self.parsed(text, "['%I:%M %p', '%I:%M:%S %p']"));
        let changed = self.refusal(target, text, &target.would_change());
        format!(
            "coalesce({}, {}, CASE WHEN TRY_CAST({text} AS TIMETZ) IS NULL THEN {} ELSE {changed} END)",
            target.exactly(text),
            target.cast(&twelve_hours),
            self.not_of_type(text, target)
        )
    }
}
