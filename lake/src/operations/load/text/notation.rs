//! How a file writes numbers and dates, and the type that its values suggest.

use super::Forms;
use crate::spec::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DateOrder {
    /// A date that reads two ways is refused.
    #[default]
    Unknown,
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notation {
    pub has_decimal_comma: bool,
    /// The user has named a mark, so the other one in `1,250` or `1.250` is known to set off thousands.
    pub is_stated: bool,
    /// Neither the user nor a value has shown the decimal mark, so `1.000` is no sure 1 for a column of whole numbers.
    pub is_assumed: bool,
    pub date_order: DateOrder,
}

impl Notation {
    /// Follows what a column's own values prove, else what those of its whole file do, and else stays as it is.
    pub fn settled_by(mut self, column: Forms, file: Forms) -> Self {
        let (point, comma) = (Forms::DECIMAL_POINT, Forms::DECIMAL_COMMA);
        for forms in [file, column] {
            if !self.is_stated && forms.has(point) != forms.has(comma) {
                self.has_decimal_comma = forms.has(comma);
                self.is_assumed = false;
            }
        }
        // A column with both orders takes one, so that the other fails.
        let order = Forms::DAY_FIRST | Forms::MONTH_FIRST;
        let proof = if column.has(order) || file.only(order) == order {
            column
        } else {
            file
        };
        if proof.has(Forms::DAY_FIRST) {
            self.date_order = DateOrder::DayFirst;
        } else if proof.has(Forms::MONTH_FIRST) {
            self.date_order = DateOrder::MonthFirst;
        }
        self
    }

    /// Whether a value of one of these forms would be refused, because it reads two ways.
    pub fn leaves_open(self, forms: Forms) -> bool {
        (forms.has(Forms::EITHER_FIRST) && self.date_order == DateOrder::Unknown)
            || (forms.has(self.thousands()) && !self.is_stated)
    }

    fn thousands(self) -> Forms {
        if self.has_decimal_comma {
            Forms::POINT_OR_THOUSANDS
        } else {
            Forms::COMMA_OR_THOUSANDS
        }
    }

    /// The forms as they are in this notation, so that those of several files can be taken together.
    pub fn interpret(self, forms: Forms) -> Guess {
        let foreign = if self.has_decimal_comma {
            Forms::DECIMAL_POINT
        } else {
            Forms::DECIMAL_COMMA
        };
        let order = Forms::DAY_FIRST | Forms::MONTH_FIRST;
        let mut meant = forms.without(Forms::NULL | Forms::EITHER_FIRST | order);
        if forms.has(foreign) || forms.only(order) == order {
            meant = meant | Forms::TEXT;
        }
        if forms.has(self.thousands()) {
            meant = meant.without(self.thousands()) | Forms::INTEGER;
        }
        Guess(meant)
    }
}

/// The forms of a new column's values, with nothing left that depends on a file's notation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guess(Forms);

impl Guess {
    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The first type that holds every value unchanged. `None` if there are no values.
    pub fn scalar_type(self) -> Option<Type> {
        let json_kinds = self.0.only(Forms::JSON_KINDS);
        if json_kinds.0.count_ones() > 1 || json_kinds.has(Forms::JSON_OBJECT | Forms::JSON_ARRAY) {
            return Some(Type::Json);
        }
        let forms = self.0.without(Forms::JSON_KINDS);
        match forms {
            Forms::NONE => return None,
            // Alone, "Nan" is more likely a name.
            Forms::NOT_FINITE if !json_kinds.has(Forms::JSON_NUMBER) => return Some(Type::Varchar),
            _ => {}
        }
        let naive = Forms::DATE | Forms::TIMESTAMP;
        let candidates = [
            (Type::Boolean, Forms::BOOLEAN),
            (Type::Int64, Forms::INTEGER | Forms::LONG_INTEGER),
            (Type::Float64, Forms::NUMBERS.without(Forms::LONG_INTEGER)),
            (Type::Date, Forms::DATE),
            (Type::Timestamp, naive),
            (Type::TimestampNs, naive | Forms::NANOSECONDS),
            (Type::TimestampTz, Forms::ZONED),
            (Type::Time, Forms::TIME),
        ];
        let found = candidates
            .into_iter()
            .find(|(_, held)| forms.without(*held) == Forms::NONE);
        Some(found.map_or(Type::Varchar, |(ty, _)| ty))
    }
}
