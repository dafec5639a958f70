//! The bounds of some keys, which rule out the parts that cannot have them.

use crate::prune::{Comparison, Constant, Predicate, Range, Term};
use crate::scan::{Part, Terms};
use crate::spec::{Transform, Type, key};

/// For each column of a key its type and range, where that is known.
#[derive(Clone, Debug)]
pub(crate) struct KeyRanges(Vec<Option<(Type, Range)>>);

impl KeyRanges {
    /// Of all rows of the parts.
    pub fn of<'a>(terms: &Terms, parts: impl Iterator<Item = &'a Part> + Clone) -> Self {
        let columns = terms.columns.iter().filter(|_| terms.expressions.is_empty());
        let ranges = columns.map(|column| {
            let widen = |union: Range, part: &Part| Some(union.union(&part.range(column)?));
            // No bounds cover NaN.
            let range = parts
                .clone()
                .try_fold(Range::EMPTY, widen)
                .filter(|_| !column.ty.is_float())?;
            Some((column.ty, range))
        });
        Self(ranges.collect())
    }

    /// Holds for any row whose terms are such a key. Both sides are in their stored types, and so in one order.
    pub fn predicate(&self, terms: &Terms) -> Predicate {
        let mut tests = Vec::new();
        for (column, known) in terms.columns.iter().zip(&self.0) {
            let Some((_, range)) = known.as_ref().filter(|(ty, _)| *ty == column.ty) else {
                continue;
            };
            for (comparison, bound) in [
                (Comparison::GreaterOrEqual, &range.min),
                (Comparison::LessOrEqual, &range.max),
            ] {
                let Some(key) = bound.clone() else { continue };
                let term = Term {
                    column: column.clone(),
                    transform: Transform::Identity,
                };
                let Some(text) = key::to_text(column.ty, &key) else {
                    continue;
                };
                tests.push(Predicate::Compare(term, comparison, Constant { key, text }));
            }
        }
        Predicate::And(tests)
    }
}
