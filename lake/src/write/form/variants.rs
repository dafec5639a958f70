//! What a set of VARIANT values holds at each path, and which shredding lets DuckDB's Parquet code keep them.
//!
//! Left to itself, that code
//! - drops a key that differs only in letter case from one that it shreds,
//! - gives a decimal the scale of the column that it shreds it into,
//! - reads an unshredded string of exactly 64 bytes as empty,
//! - reads an unshredded decimal below 1 with too few digits, unless it is one of 128 bits, and
//! - refuses an unsigned number of 64 bits that no signed one can hold.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::spec::{Column, ColumnId, Type};

/// DuckDB parses the name of the shredded type, and its parser limits nesting.
const MAX_SHREDDED_DEPTH: usize = 32;

/// Of two kinds that are equally frequent, the earlier is shredded.
const SHREDDED_SCALARS: [(VariantKind, Type); 16] = [
    (VariantKind::True, Type::Boolean),
    (VariantKind::False, Type::Boolean),
    as_itself(Type::Int8),
    as_itself(Type::Int16),
    as_itself(Type::Int32),
    as_itself(Type::Int64),
    as_itself(Type::Float32),
    as_itself(Type::Float64),
    as_itself(Type::Date),
    as_itself(Type::Time),
    as_itself(Type::Timestamp),
    as_itself(Type::TimestampNs),
    as_itself(Type::TimestampTz),
    as_itself(Type::Blob),
    as_itself(Type::Varchar),
    as_itself(Type::Uuid),
];

const fn as_itself(ty: Type) -> (VariantKind, Type) {
    (VariantKind::Scalar(ty), ty)
}

/// The kind of one value within a VARIANT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariantKind {
    /// The null that is a value, as in JSON.
    Null,
    /// The boolean true.
    True,
    /// The boolean false.
    False,
    /// A decimal of any precision and scale.
    Decimal,
    /// A scalar that is none of the above.
    Scalar(Type),
    /// Values under keys.
    Object,
    /// Values in order.
    Array,
    /// A kind that neither JSON nor Parquet has.
    Other,
}

impl VariantKind {
    fn is_in_json(self) -> bool {
        match self {
            Self::Null | Self::True | Self::False | Self::Object | Self::Array => true,
            Self::Scalar(Type::Float64 | Type::Varchar) => true,
            Self::Scalar(ty) => ty.integer().is_some_and(|integer| integer.bits <= 64),
            Self::Decimal | Self::Other => false,
        }
    }

    fn is_in_parquet(self) -> bool {
        self.is_in_json() || self == Self::Decimal || SHREDDED_SCALARS.iter().any(|(kind, _)| *kind == self)
    }
}

/// What some VARIANT values hold at one path and below it. The default is the shape of no values.
#[derive(Clone, Debug, Default)]
pub struct VariantShape {
    /// How many values there are of each kind that occurs.
    pub counts: Vec<(VariantKind, u64)>,
    /// Each precision and scale that a decimal has.
    pub decimals: BTreeSet<(u8, u8)>,
    /// Whether a string has exactly 64 bytes.
    pub has_string_of_64_bytes: bool,
    /// Whether a decimal of at most 64 bits is below 1 in magnitude.
    pub has_small_decimal: bool,
    /// Whether an unsigned number of 64 bits is 2^63 or more.
    pub has_huge_unsigned: bool,
    /// Whether a float is `-0.0`.
    pub has_negative_zero: bool,
    /// The members of all objects, by key.
    pub members: BTreeMap<Vec<u8>, VariantShape>,
    /// The elements of all arrays.
    pub element: Option<Box<VariantShape>>,
}

/// What becomes of the decimals below 1 before they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SmallDecimals {
    AsGiven,
    /// They are given 128 bits.
    Widened,
}

/// Which of the values at one path go to a typed column.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shredding {
    Nothing,
    Scalars(Type),
    Arrays(Box<Shredding>),
    Objects(Vec<(String, Shredding)>),
}

impl Shredding {
    /// The type in which the Parquet writer is told of it.
    pub fn to_column(&self, name: &str) -> Column {
        let (ty, children) = match self {
            Self::Nothing => (Type::Variant, Vec::new()),
            Self::Scalars(ty) => (*ty, Vec::new()),
            Self::Arrays(element) => (Type::List, vec![element.to_column("element")]),
            Self::Objects(fields) => {
                let children = fields.iter().map(|(key, field)| field.to_column(key));
                (Type::Struct, children.collect())
            }
        };
        Column {
            children,
            ..Column::new(ColumnId(0), name, ty)
        }
    }
}

impl VariantShape {
    /// Makes this the shape of both sets of values.
    pub(super) fn add(&mut self, other: &Self) {
        for (kind, count) in &other.counts {
            match self.counts.iter_mut().find(|(known, _)| known == kind) {
                Some((_, sum)) => *sum += count,
                None => self.counts.push((*kind, *count)),
            }
        }
        self.decimals.extend(&other.decimals);
        self.has_string_of_64_bytes |= other.has_string_of_64_bytes;
        self.has_small_decimal |= other.has_small_decimal;
        self.has_huge_unsigned |= other.has_huge_unsigned;
        self.has_negative_zero |= other.has_negative_zero;
        for (key, member) in &other.members {
            self.members.entry(key.clone()).or_default().add(member);
        }
        if let Some(element) = &other.element {
            self.element.get_or_insert_default().add(element);
        }
    }

    fn count_of(&self, wanted: VariantKind) -> u64 {
        let found = self.counts.iter().find(|(kind, _)| *kind == wanted);
        found.map_or(0, |(_, count)| *count)
    }

    fn any_path(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut waiting = vec![self];
        while let Some(path) = waiting.pop() {
            if test(path) {
                return true;
            }
            waiting.extend(path.members.values());
            waiting.extend(path.element.as_deref());
        }
        false
    }

    fn has_only(&self, is_allowed: fn(VariantKind) -> bool) -> bool {
        !self.any_path(|path| path.counts.iter().any(|(kind, _)| !is_allowed(*kind)))
    }

    /// Whether the values are equal to what comes back from their JSON text.
    pub(super) fn is_json(&self) -> bool {
        self.has_only(VariantKind::is_in_json)
    }

    /// Whether Parquet's VARIANT has a place for every value, however large.
    pub(super) fn has_only_parquet_types(&self) -> bool {
        self.has_only(VariantKind::is_in_parquet)
    }

    pub(super) fn holds_negative_zero(&self) -> bool {
        self.any_path(|path| path.has_negative_zero)
    }

    /// The keys, in lower case, that differ from another in letter case alone.
    fn clashing_keys(&self) -> HashSet<Vec<u8>> {
        let mut seen = HashSet::new();
        let mut clashing = HashSet::new();
        for key in self.members.keys() {
            if let Some(earlier) = seen.replace(key.to_ascii_lowercase()) {
                clashing.insert(earlier);
            }
        }
        clashing
    }

    /// Whether the values survive any shredding that the writer may choose from some of them.
    pub(super) fn is_plain(&self) -> bool {
        !self.any_path(|path| {
            path.has_string_of_64_bytes
                || path.has_small_decimal
                || path.has_huge_unsigned
                || path.decimals.len() > 1
                || !path.clashing_keys().is_empty()
        })
    }

    /// Whether all values come back from their plain encoding, if small decimals are widened as they are decoded.
    pub(super) fn survives_unshredded(&self) -> bool {
        self.survives(&Shredding::Nothing, SmallDecimals::Widened)
    }

    /// Whether all values come back from a file with this shredding.
    pub(super) fn survives(&self, shredding: &Shredding, small_decimals: SmallDecimals) -> bool {
        self.scalars_survive(shredding, small_decimals)
            && self.elements_survive(shredding, small_decimals)
            && self.members_survive(shredding, small_decimals)
    }

    fn scalars_survive(&self, shredding: &Shredding, small_decimals: SmallDecimals) -> bool {
        let keeps_strings = !self.has_string_of_64_bytes || *shredding == Shredding::Scalars(Type::Varchar);
        let keeps_decimals = match *shredding {
            Shredding::Scalars(Type::Decimal { precision, scale }) => {
                self.decimals.iter().all(|size| *size == (precision, scale))
            }
            _ => !self.has_small_decimal || small_decimals == SmallDecimals::Widened,
        };
        keeps_strings && keeps_decimals && !self.has_huge_unsigned
    }

    fn elements_survive(&self, shredding: &Shredding, small_decimals: SmallDecimals) -> bool {
        match (&self.element, shredding) {
            (None, _) => true,
            (Some(element), Shredding::Arrays(inner)) => element.survives(inner, small_decimals),
            (Some(element), _) => element.survives(&Shredding::Nothing, small_decimals),
        }
    }

    fn members_survive(&self, shredding: &Shredding, small_decimals: SmallDecimals) -> bool {
        let mut by_lower_case = HashMap::new();
        if let Shredding::Objects(fields) = shredding {
            for (name, field) in fields {
                by_lower_case.insert(name.as_bytes().to_ascii_lowercase(), (name, field));
            }
        }
        for (key, member) in &self.members {
            let survives = match by_lower_case.get(&key.to_ascii_lowercase()) {
                Some((name, field)) => name.as_bytes() == key && member.survives(field, small_decimals),
                None => member.survives(&Shredding::Nothing, small_decimals),
            };
            if !survives {
                return false;
            }
        }
        true
    }

    /// A shredding for a whole column. It need not keep the values.
    pub(super) fn best_shredding(&self, small_decimals: SmallDecimals) -> Shredding {
        match self.shredding_at(0, small_decimals) {
            // For a whole column, the writer takes VARIANT as leave to choose.
            Shredding::Nothing => Shredding::Scalars(Type::Boolean),
            shredding => shredding,
        }
    }

    /// Chooses the kind of value that would not survive otherwise, or else the most frequent.
    fn shredding_at(&self, depth: usize, small_decimals: SmallDecimals) -> Shredding {
        let mut best = Shredding::Nothing;
        if depth > MAX_SHREDDED_DEPTH {
            return best;
        }
        let mut best_weight = 0;
        let mut consider = |kind, is_needed, shredding| {
            let weight = if is_needed { u64::MAX } else { self.count_of(kind) };
            if weight > best_weight {
                best_weight = weight;
                best = shredding;
            }
        };
        let needs_shredding = |shape: &Self| !shape.survives(&Shredding::Nothing, small_decimals);

        for (kind, ty) in SHREDDED_SCALARS {
            let is_needed = ty == Type::Varchar && self.has_string_of_64_bytes;
            consider(kind, is_needed, Shredding::Scalars(ty));
        }
        if let Some(&(precision, scale)) = self.decimals.first()
            && self.decimals.len() == 1
            && small_decimals == SmallDecimals::AsGiven
        {
            let shredding = Shredding::Scalars(Type::Decimal { precision, scale });
            consider(VariantKind::Decimal, self.has_small_decimal, shredding);
        }
        if let Some(element) = &self.element {
            let shredding = Shredding::Arrays(Box::new(element.shredding_at(depth + 1, small_decimals)));
            consider(VariantKind::Array, needs_shredding(element), shredding);
        }
        if !self.members.is_empty() {
            let is_needed = self.members.values().any(needs_shredding);
            consider(
                VariantKind::Object,
                is_needed,
                self.object_shredding(depth, small_decimals),
            );
        }
        best
    }

    fn object_shredding(&self, depth: usize, small_decimals: SmallDecimals) -> Shredding {
        let clashing = self.clashing_keys();
        let mut fields = Vec::new();
        for (key, member) in &self.members {
            let Ok(name) = str::from_utf8(key) else {
                continue;
            };
            let can_be_named = !name.is_empty() && !name.contains('\0');
            if can_be_named && !clashing.contains(&key.to_ascii_lowercase()) {
                fields.push((name.to_owned(), member.shredding_at(depth + 1, small_decimals)));
            }
        }
        if fields.is_empty() {
            return Shredding::Nothing;
        }
        Shredding::Objects(fields)
    }
}
