//! Filters, and what ranges and partition values prove about them.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use super::{Contents, Range};
use crate::spec::key::{self, Key};
use crate::spec::{Column, PartitionKey, Transform, Type, bucket};

/// How a value must relate to a constant. NULL satisfies none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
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
    /// In its present type, with its former ones.
    pub column: Column,
    /// [`Transform::Identity`] for the column itself.
    pub transform: Transform,
}

/// What a term is compared with. It is never NULL.
#[derive(Clone, Debug)]
pub struct Constant {
    /// In the term's type.
    pub key: Key,
    /// The text form, from which its bucket is computed.
    pub text: String,
}

/// As much of a filter as statistics can test. It serves to pass over parts; rows are filtered by the engine.
#[derive(Clone, Debug, Default)]
pub enum Predicate {
    /// Anything that statistics cannot decide.
    #[default]
    Unknown,
    /// With no parts, every row satisfies it.
    And(Vec<Predicate>),
    /// With no parts, no row does.
    Or(Vec<Predicate>),
    /// Of a leaf column.
    IsNull(Column),
    /// Of a leaf column.
    IsNotNull(Column),
    /// Made by [`Predicate::compare`].
    Compare(Term, Comparison, Constant),
    /// The term equals one of the constants, which are in order. Made by [`Predicate::any_of`].
    Among(Term, Arc<[Constant]>),
}

/// What may be among a set of rows. Only `false` is a proof. A NULL result is a miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Some row may satisfy the predicate.
    pub matches: bool,
    /// Some row may fail it.
    pub misses: bool,
}

impl Verdict {
    const UNDECIDED: Self = Self {
        matches: true,
        misses: true,
    };
    const NONE_MATCH: Self = Self {
        matches: false,
        misses: true,
    };
    const ALL_MATCH: Self = Self {
        matches: true,
        misses: false,
    };
}

/// What is known about a set of rows.
pub struct Facts<'a> {
    /// What a column's values lie within, or `None` if nothing is known.
    pub range: &'a dyn Fn(&Column) -> Option<Range>,
    /// The keys that these very rows were partitioned by, and their values.
    pub partition: (&'a [PartitionKey], &'a [Option<String>]),
}

impl Facts<'_> {
    /// Partition values were computed from the type of their day, so they count only if there has been no other.
    fn partition_values<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = (Transform, &'a str)> {
        let (keys, values) = self.partition;
        let pairs = keys.iter().zip(values);
        let usable = pairs.filter(|(key, _)| key.column == column.id && column.former_types.is_empty());
        usable.filter_map(|(key, value)| Some((key.transform, value.as_deref()?)))
    }

    fn range_of(&self, term: &Term) -> Range {
        let column = &term.column;
        let range = (self.range)(column).unwrap_or_else(|| Range::unknown(column));
        let partition_value = self
            .partition_values(column)
            .find(|(transform, _)| *transform == term.transform)
            .map(|(_, value)| value);
        if term.transform == Transform::Identity {
            return match partition_value {
                Some(value) if column.ty.is_text() => sharpened(range, value),
                _ => range,
            };
        }
        // The calendar fields of a TIMESTAMPTZ depend on the session's time zone.
        if !column.ty.is_instant()
            && let Some(number) = partition_value.and_then(|value| value.parse().ok())
        {
            return Range::point(Some(Key::Int(number)));
        }
        range_of_field(term, range)
    }

    /// `range` is the term's.
    fn judge(&self, term: &Term, range: &Range, comparison: Comparison, constant: &Constant) -> Verdict {
        let verdict = judge_comparison(range, comparison, &constant.key);
        let is_lookup = comparison == Comparison::Equal && term.transform == Transform::Identity;
        if verdict == Verdict::UNDECIDED && is_lookup && self.in_other_bucket(&term.column, constant) {
            return Verdict::NONE_MATCH;
        }
        verdict
    }

    /// Whether the rows' bucket proves that none of them equals the constant.
    fn in_other_bucket(&self, column: &Column, constant: &Constant) -> bool {
        for (transform, value) in self.partition_values(column) {
            if let Transform::Bucket(count) = transform
                && let Some(wanted) = bucket::bucket_of(column.ty, &constant.text, count)
                && value.parse::<i64>().is_ok_and(|actual| actual != wanted)
            {
                return true;
            }
        }
        false
    }
}

impl Predicate {
    /// Compares with a constant in its text form. The result is [`Self::Unknown`] unless the term's type holds it exactly.
    pub fn compare(term: Term, comparison: Comparison, text: &str) -> Self {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if let Some(declared) = &term.column.declared
            && !(declared.keeps_order() || (is_equality && declared.keeps_equality()))
        {
            return Self::Unknown;
        }
        let ty = match term.transform {
            Transform::Identity => term.column.ty,
            _ => Type::Int64,
        };
        let Some(key) = key::parse_value(ty, text) else {
            return Self::Unknown;
        };
        let text = text.to_owned();
        Self::Compare(term, comparison, Constant { key, text })
    }

    /// An `Or`. If it is a long list of values for one term, it is judged by a binary search.
    pub fn any_of(parts: Vec<Self>) -> Self {
        const LONGEST_PLAIN_LIST: usize = 32;
        let term = match &parts[..] {
            [Self::Compare(term, ..), ..] if parts.len() > LONGEST_PLAIN_LIST => term.clone(),
            _ => return Self::Or(parts),
        };
        let value = |part: &Self| match part {
            Self::Compare(own, Comparison::Equal, constant) if !constant.key.is_nan() => {
                (own.column.id == term.column.id && own.transform == term.transform).then(|| constant.clone())
            }
            _ => None,
        };
        let Some(mut values) = parts.iter().map(value).collect::<Option<Vec<_>>>() else {
            return Self::Or(parts);
        };
        values.sort_by(|left, right| left.key.partial_cmp(&right.key).unwrap_or(Equal));
        Self::Among(term, values.into())
    }

    /// The parts that must all hold, none of them an `And`. There are none if it filters nothing.
    pub(crate) fn conjuncts(&self) -> Vec<&Self> {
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
            Self::IsNull(column) | Self::IsNotNull(column) => vec![column],
            Self::Compare(term, ..) | Self::Among(term, _) => vec![&term.column],
        };
        columns.sort_by_key(|column| column.id);
        columns.dedup_by_key(|column| column.id);
        columns
    }

    /// What the facts prove. It errs only toward "may", so it is safe to skip rows that cannot match, and to drop rows that
    /// cannot miss.
    pub fn judge(&self, facts: &Facts<'_>) -> Verdict {
        match self {
            Self::Unknown => Verdict::UNDECIDED,
            Self::And(parts) => judge_all(parts, facts),
            Self::Or(parts) => judge_any(parts, facts),
            Self::IsNull(column) => judge_is_null(column, facts),
            Self::IsNotNull(column) => {
                let is_null = judge_is_null(column, facts);
                Verdict {
                    matches: is_null.misses,
                    misses: is_null.matches,
                }
            }
            Self::Compare(term, comparison, constant) => {
                facts.judge(term, &facts.range_of(term), *comparison, constant)
            }
            Self::Among(term, values) => judge_among(term, values, facts),
        }
    }
}

fn judge_among(term: &Term, values: &[Constant], facts: &Facts<'_>) -> Verdict {
    let range = facts.range_of(term);
    let is_below = |value: &Constant| range.min.as_ref().is_some_and(|min| value.key < *min);
    let is_above = |value: &Constant| range.max.as_ref().is_some_and(|max| value.key > *max);
    let within = values[values.partition_point(is_below)..]
        .iter()
        .take_while(|value| !is_above(value));
    let mut verdicts = within.map(|value| facts.judge(term, &range, Comparison::Equal, value));
    verdicts.find(|verdict| verdict.matches).unwrap_or(Verdict::NONE_MATCH)
}

/// The range of a text column, given its partition value, which is sharper than bounds that were cut short.
fn sharpened(range: Range, partition_value: &str) -> Range {
    if range.contents.null {
        return range;
    }
    let key = Some(Key::Bytes(partition_value.into()));
    let agrees = range.min <= key && (range.max.is_none() || key <= range.max);
    if agrees { Range::point(key) } else { range }
}

/// The range of a calendar field, from that of its column. A month is bounded only within one year, and so on down.
fn range_of_field(term: &Term, range: Range) -> Range {
    let fields = |bound: &Option<Key>| key::calendar_fields(term.column.ty, bound.as_ref()?);
    if let Some(field) = term.transform.calendar_field()
        && let (Some(low), Some(high)) = (fields(&range.min), fields(&range.max))
        && low[..field] == high[..field]
    {
        return Range {
            min: Some(Key::Int(low[field].into())),
            max: Some(Key::Int(high[field].into())),
            ..range
        };
    }
    // The fields of an infinity are NULL.
    let contents = Contents {
        null: true,
        ..range.contents
    };
    Range {
        min: None,
        max: None,
        contents,
        shape: None,
    }
}

fn judge_all(parts: &[Predicate], facts: &Facts<'_>) -> Verdict {
    let mut all = Verdict::ALL_MATCH;
    for part in parts {
        let verdict = part.judge(facts);
        if !verdict.matches {
            return Verdict::NONE_MATCH;
        }
        all.misses |= verdict.misses;
    }
    all
}

fn judge_any(parts: &[Predicate], facts: &Facts<'_>) -> Verdict {
    let mut any = Verdict::NONE_MATCH;
    for part in parts {
        let verdict = part.judge(facts);
        if !verdict.misses {
            return Verdict::ALL_MATCH;
        }
        any.matches |= verdict.matches;
    }
    any
}

fn judge_is_null(column: &Column, facts: &Facts<'_>) -> Verdict {
    let Some(Range { contents, .. }) = (facts.range)(column) else {
        return Verdict::UNDECIDED;
    };
    Verdict {
        matches: contents.null,
        misses: contents.ordinary || contents.nan,
    }
}

/// Follows DuckDB, where NaN equals itself and is above every other number.
fn judge_comparison(range: &Range, comparison: Comparison, constant: &Key) -> Verdict {
    let contents = range.contents;
    let low = range.min.as_ref().and_then(|min| min.partial_cmp(constant));
    let high = range.max.as_ref().and_then(|max| max.partial_cmp(constant));
    let may_be_less = contents.ordinary && low.is_none_or(Ordering::is_lt);
    let (may_be_equal, may_be_greater) = if constant.is_nan() {
        (contents.nan, false)
    } else {
        let is_within = low != Some(Greater) && high != Some(Less);
        let reaches_above = high.is_none_or(Ordering::is_gt);
        (
            contents.ordinary && is_within,
            contents.nan || (contents.ordinary && reaches_above),
        )
    };
    let mut verdict = Verdict {
        matches: false,
        misses: contents.null,
    };
    for (ordering, is_possible) in [(Less, may_be_less), (Equal, may_be_equal), (Greater, may_be_greater)] {
        if comparison.accepts(ordering) {
            verdict.matches |= is_possible;
        } else {
            verdict.misses |= is_possible;
        }
    }
    verdict
}
