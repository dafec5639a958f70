//! Filters, and what ranges and partition values prove about them.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{Contents, Range};
use crate::spec::key::{self, Key};
use crate::spec::{Column, PartitionKey, Transform, Type, bucket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
        }
    }
}

/// A leaf column, or a calendar field of one.
#[derive(Clone, Debug)]
pub struct Term {
    pub column: Column,
    pub transform: Transform,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub key: Key,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub enum Predicate {
    /// Anything that statistics cannot decide.
    #[default]
    Unknown,
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    IsNull(Column),
    IsNotNull(Column),
    Compare(Term, Comparison, Constant),
}

/// What may be among a set of rows. A NULL result is a miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub matches: bool,
    pub misses: bool,
}

const UNDECIDED: Verdict = Verdict {
    matches: true,
    misses: true,
};

/// What is known about a set of rows.
pub struct Facts<'a> {
    pub range: &'a dyn Fn(&Column) -> Option<Range>,
    /// The keys that these very rows were partitioned by, and their values.
    pub partition: (&'a [PartitionKey], &'a [Option<String>]),
}

impl Facts<'_> {
    /// Partition values were computed from the type of their day, so they count only if there has been no other.
    fn partition_values<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = (Transform, &'a str)> {
        let pairs = self.partition.0.iter().zip(self.partition.1);
        let usable = pairs.filter(|(key, _)| key.column == column.id && column.former_types.is_empty());
        usable.filter_map(|(key, value)| Some((key.transform, value.as_deref()?)))
    }

    fn range_of(&self, term: &Term) -> Range {
        let column = &term.column;
        let range = (self.range)(column).unwrap_or_else(|| Range::unknown(column));
        let value = self
            .partition_values(column)
            .find(|(transform, _)| *transform == term.transform)
            .map(|(_, value)| value);
        let field = match term.transform {
            // The partition value is sharper than bounds that were cut short.
            Transform::Identity if column.ty.is_text() && !range.contents.null => {
                let key = value.map(|value| Key::Bytes(value.into()));
                let agrees = key.is_some() && range.min <= key && (range.max.is_none() || key <= range.max);
                return if agrees { Range::point(key) } else { range };
            }
            Transform::Identity => return range,
            Transform::Year => 0,
            Transform::Month => 1,
            Transform::Day => 2,
            Transform::Hour | Transform::Bucket(_) => 3,
        };
        // The calendar fields of a TIMESTAMPTZ depend on the session's time zone.
        if let Some(number) = value
            .and_then(|value| value.parse().ok())
            .filter(|_| column.ty != Type::TimestampTz)
        {
            return Range::point(Some(Key::Int(number)));
        }
        let fields = |bound: &Option<Key>| key::calendar_fields(column.ty, bound.as_ref()?);
        match fields(&range.min).zip(fields(&range.max)) {
            Some((low, high)) if low[..field] == high[..field] => Range {
                min: Some(Key::Int(low[field].into())),
                max: Some(Key::Int(high[field].into())),
                ..range
            },
            _ => Range {
                min: None,
                max: None,
                contents: Contents {
                    null: true,
                    ..range.contents
                },
                shape: None,
            },
        }
    }

    fn in_other_bucket(&self, column: &Column, constant: &Constant) -> bool {
        self.partition_values(column).any(|(transform, value)| {
            let Transform::Bucket(count) = transform else {
                return false;
            };
            bucket::bucket_of(column.ty, &constant.text, count)
                .zip(value.parse::<i64>().ok())
                .is_some_and(|(wanted, actual)| wanted != actual)
        })
    }
}

impl Predicate {
    /// Compares with a constant in its text form.
    pub fn compare(term: Term, comparison: Comparison, text: &str) -> Self {
        let ty = if term.transform == Transform::Identity {
            term.column.ty
        } else {
            Type::Int64
        };
        match key::parse_value(ty, text) {
            Some(key) => Self::Compare(
                term,
                comparison,
                Constant {
                    key,
                    text: text.to_owned(),
                },
            ),
            None => Self::Unknown,
        }
    }

    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::And(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// The columns that it tests, each once.
    pub fn columns(&self) -> Vec<&Column> {
        let mut columns = match self {
            Self::Unknown => Vec::new(),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::columns).collect(),
            Self::IsNull(column) | Self::IsNotNull(column) | Self::Compare(Term { column, .. }, ..) => vec![column],
        };
        columns.sort_by_key(|column| column.id);
        columns.dedup_by_key(|column| column.id);
        columns
    }

    pub fn judge(&self, facts: &Facts<'_>) -> Verdict {
        match self {
            Self::Unknown => UNDECIDED,
            Self::And(parts) => {
                let mut misses = false;
                let matches = parts
                    .iter()
                    .map(|part| part.judge(facts))
                    .inspect(|verdict| misses |= verdict.misses)
                    .all(|verdict| verdict.matches);
                Verdict {
                    matches,
                    misses: misses || !matches,
                }
            }
            Self::Or(parts) => {
                let mut matches = false;
                let misses = parts
                    .iter()
                    .map(|part| part.judge(facts))
                    .inspect(|verdict| matches |= verdict.matches)
                    .all(|verdict| verdict.misses);
                Verdict {
                    matches: matches || !misses,
                    misses,
                }
            }
            Self::IsNull(column) | Self::IsNotNull(column) => {
                (facts.range)(column).map_or(UNDECIDED, |Range { contents, .. }| {
                    let (null, value) = (contents.null, contents.ordinary || contents.nan);
                    if matches!(self, Self::IsNull(_)) {
                        Verdict {
                            matches: null,
                            misses: value,
                        }
                    } else {
                        Verdict {
                            matches: value,
                            misses: null,
                        }
                    }
                })
            }
            Self::Compare(term, comparison, constant) => {
                let is_lookup = *comparison == Comparison::Equal && term.transform == Transform::Identity;
                match judge_comparison(&facts.range_of(term), *comparison, &constant.key) {
                    UNDECIDED if is_lookup && facts.in_other_bucket(&term.column, constant) => Verdict {
                        matches: false,
                        misses: true,
                    },
                    verdict => verdict,
                }
            }
        }
    }
}

/// Follows DuckDB, where NaN equals itself and is above every other number.
fn judge_comparison(range: &Range, comparison: Comparison, constant: &Key) -> Verdict {
    let Range { min, max, contents, .. } = range;
    let constant_is_nan = matches!(constant, Key::Float(number) if number.is_nan());
    let ordinary = contents.ordinary && !constant_is_nan;
    let (low, high) = (
        min.as_ref().and_then(|min| min.partial_cmp(constant)),
        max.as_ref().and_then(|max| max.partial_cmp(constant)),
    );
    let possible = [
        (Less, contents.ordinary && low.is_none_or(Ordering::is_lt)),
        (
            Equal,
            (ordinary && low != Some(Greater) && high != Some(Less)) || (contents.nan && constant_is_nan),
        ),
        (
            Greater,
            (ordinary && high.is_none_or(Ordering::is_gt)) || (contents.nan && !constant_is_nan),
        ),
    ];
    let any = |accepted| {
        possible
            .iter()
            .any(|(ordering, possible)| *possible && comparison.accepts(*ordering) == accepted)
    };
    Verdict {
        matches: any(true),
        misses: contents.null || any(false),
    }
}
