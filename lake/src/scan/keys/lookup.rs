//! Lets a scan for one key use the indexes that checks have left in the cache.

use std::collections::HashMap;
use std::sync::Arc;

use super::index::{Shelf, Stretch};
use super::{KeyReader, KeySet, hash};
use crate::Result;
use crate::prune::{Comparison, Predicate};
use crate::scan::{RowReader, Scan, Terms};
use crate::spec::{ColumnId, Transform};
use crate::state::Reader;

impl Scan {
    /// The same scan without the rows that an index rules out, if its filter gives a value for each column of a key.
    /// Nothing relies on that key being unique.
    pub fn narrowed_by_keys(&self, reader: Reader<'_>, engine: &dyn RowReader) -> Result<Option<Self>> {
        for key in self.table.keys() {
            let texts: Option<Vec<_>> = key.columns.iter().map(|id| self.required_value(*id)).collect();
            if let Some(texts) = texts {
                let terms = Terms::of_columns(&self.table, key.columns.iter().copied());
                let wanted = KeySet::of(vec![hash(&engine.key_of(&terms.columns, &texts)?)]);
                return self.located(KeyReader { engine, reader }, &terms, &wanted).map(Some);
            }
        }
        Ok(None)
    }

    fn required_value(&self, column: ColumnId) -> Option<String> {
        self.predicate.conjuncts().into_iter().find_map(|test| match test {
            Predicate::Compare(term, Comparison::Equal, constant) => {
                (term.column.id == column && term.transform == Transform::Identity).then(|| constant.text.clone())
            }
            _ => None,
        })
    }

    fn located(&self, reader: KeyReader<'_>, terms: &Terms, wanted: &KeySet) -> Result<Self> {
        let shelf = Shelf::open(reader, &self.table, terms);
        let plan = self.plan(reader.reader)?;
        let mut parts = Vec::new();
        let mut spans = HashMap::new();
        for entry @ (_, part) in &plan.parts {
            let candidates = |stretch: Stretch| Some(stretch.candidates(&shelf.get(&stretch)?, wanted));
            let positions: Option<Vec<_>> = Stretch::all_of(part).map(candidates).collect();
            if let Some(positions) = positions.map(|each| each.concat()) {
                let Some((first, last)) = positions.first().zip(positions.last()) else {
                    continue;
                };
                spans.insert(part.key(), *first..last + 1);
            }
            parts.push(entry.clone());
        }
        let mut scan = self.with_plan(plan.with_parts(parts));
        scan.spans = Arc::new(spans);
        Ok(scan)
    }
}
