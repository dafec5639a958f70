//! From text to a number.

use super::{Converter, Target};
use crate::operations::load::escaped;
use crate::operations::load::text::Notation;
use crate::spec::{Type, literal};

/// These set off thousands in any notation.
const OTHER_THOUSANDS: &str = " '\u{a0}\u{202f}\u{2019}";

/// Whether even the decimal mark may set off thousands: a column of whole numbers gives no reason to expect decimals.
fn doubts_decimal_mark(notation: Notation, ty: Type) -> bool {
    notation.is_assumed && (ty.is_integer() || matches!(ty, Type::Decimal { scale: 0, .. }))
}

impl Converter<'_> {
    /// NULL for a text that needs a closer look.
    pub(super) fn usual_number(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        if doubts_decimal_mark(notation, target.column.ty) {
            let is_doubtful = if notation.has_decimal_comma {
                format!("contains({text}, '.')")
            } else {
                format!("suffix({text}, '.000')")
            };
            return format!("CASE WHEN NOT {is_doubtful} THEN {} END", target.exactly(text));
        }
        if !notation.has_decimal_comma {
            return target.exactly(text);
        }
        let pointed = if target.column.ty.is_integer() {
            text.to_owned()
        } else {
            format!("replace({text}, ',', '.')")
        };
        format!(
            "CASE WHEN NOT contains({text}, '.') THEN {} END",
            target.exactly(&pointed)
        )
    }

    pub(super) fn unusual_number(&self, text: &str, notation: Notation, target: &Target<'_>) -> String {
        let (decimal, thousands) = if notation.has_decimal_comma {
            (',', '.')
        } else {
            ('.', ',')
        };
        let stated = self.options.text("thousands").unwrap_or_default();
        let marks = escaped(&format!("{OTHER_THOUSANDS}{thousands}{stated}"));
        let matches = |pattern: String| format!("regexp_full_match({text}, {})", literal(&pattern));
        let start = "[-+\u{2212}]?[1-9]\\d{0,2}";
        let is_grouped = matches(format!(
            "{start}([{marks}]\\d{{2,3}})*[{marks}]\\d{{3}}([{decimal}]\\d*)?"
        ));
        let doubtful = if doubts_decimal_mark(notation, target.column.ty) {
            ".,".to_owned()
        } else {
            thousands.to_string()
        };
        let reads_two_ways = if notation.is_stated {
            "false".to_owned()
        } else {
            matches(format!("{start}[{doubtful}]\\d{{3}}"))
        };
        let ungrouped = format!(
            "CASE WHEN {reads_two_ways} THEN NULL WHEN {is_grouped} THEN regexp_replace({text}, '[{marks}]', '', 'g') \
             WHEN NOT contains({text}, '{thousands}') THEN {text} END"
        );
        self.bind(&format!("translate({ungrouped}, '{decimal}\u{2212}', '.-')"), |plain| {
            let two_ways = |mark: char| {
                literal(&format!(
                    "which reads two ways: '{mark}' may set off thousands or decimals. Pass thousands => '{mark}' or \
                     decimal_separator => '{mark}'"
                ))
            };
            let two_ways = format!(
                "CASE WHEN contains({text}, ',') THEN {} ELSE {} END",
                two_ways(','),
                two_ways('.')
            );
            let other_mark = format!(
                "but the decimal separator of this column is '{decimal}'. Correct it, or pass decimal_separator => \
                 '{thousands}'"
            );
            let reason = format!(
                "CASE WHEN {reads_two_ways} THEN {two_ways} WHEN TRY_CAST({plain} AS DOUBLE) IS NOT NULL THEN {} \
                 WHEN {} THEN {} ELSE {} END",
                target.would_change(),
                matches(format!("[-+]?[\\d{decimal}]*[{thousands}]\\d+")),
                literal(&other_mark),
                literal(&format!(
                    "which is not a plain number, as {} needs. Correct it, or pass nullstr if it means NULL",
                    target.column.sql_type()
                ))
            );
            let mut attempts = vec![target.exactly(plain)];
            if !target.column.ty.is_float() {
                attempts.push(self.bind(&self.without_exponent(plain), |plain| target.exactly(plain)));
            }
            format!(
                "coalesce({}, {})",
                attempts.join(", "),
                self.refusal(target, text, &reason)
            )
        })
    }

    /// `1.25e3` as `1250.00`, with zeros to spare. NULL for any other text.
    fn without_exponent(&self, text: &str) -> String {
        let pattern = r"'^([-+]?)(\d+)\.?(\d*)[eE]([-+]?\d{1,3})$'";
        self.bind(
            &format!("regexp_extract({text}, {pattern}, ['sign', 'whole', 'fraction', 'power'])"),
            |parts| {
                let power = format!("TRY_CAST({parts}['power'] AS INTEGER)");
                let digits = format!(
                    "(repeat('0', 1 - least({power}, 0)) || {parts}['whole'] || {parts}['fraction'] \
                 || repeat('0', abs({power})))"
                );
                let point = format!("1 + strlen({parts}['whole']) + greatest({power}, 0)");
                format!("{parts}['sign'] || left({digits}, {point}) || '.' || substr({digits}, {point} + 1)")
            },
        )
    }
}
