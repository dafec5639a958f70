//! Finds the snapshots, tables, views and macros that a statement names.

use lake::operations::{history, listings};
use lake::spec::{self, Moment, ObjectId, Snapshot};
use lake::state::parse_moment;
use lake::transaction::Proposal;
use lake::window;

use super::describe::describe_relation;
use super::macros::describe_macro;
use super::stored_sql::Scope;
use super::{Relation, Session};
use crate::bridge::ffi::{Engine, MacroInfo, RelationInfo, Text};
use crate::bridge::{Outcome, guard};
use crate::scan::Scan;

/// Begins with a control character, so that it hides no user's table.
const PROPOSED: &str = "\u{1}proposed";

/// A damaged table is passed over, since it has no columns to show. COPY FROM DATABASE fills the tables in this order,
/// so those with a foreign key come last, and the oldest of them first.
fn listed(mut relations: Vec<spec::Relation>) -> Vec<spec::Relation> {
    relations.retain(|relation| !matches!(relation, spec::Relation::Damaged(_)));
    relations.sort_by_key(|relation| {
        let child = relation.table().filter(|table| table.foreign_keys().next().is_some());
        child.map(|table| table.id)
    });
    relations
}

impl Session {
    /// Returns a name under which the binder finds the table as it will be, while the transaction stays as it is.
    pub fn propose(&self, Proposal { table, predecessor }: Proposal) -> String {
        if predecessor.is_none() {
            return table.name.clone();
        }
        let relation = spec::Relation::Table(table);
        *self.proposed.lock() = Some(Relation {
            relation,
            at: None,
            succeeds: predecessor,
        });
        PROPOSED.to_owned()
    }

    /// `None` stands for the transaction's own view.
    pub(super) fn snapshot(&self, at: i64) -> Option<Snapshot> {
        self.snapshots
            .lock()
            .values()
            .find(|snapshot| snapshot.id.0 == at)
            .copied()
    }

    pub fn database_size(&self, engine: &Engine) -> Outcome<i64> {
        guard(|| {
            if self.is_window() {
                return Ok(0);
            }
            let sizes = listings::table_sizes(self.context(engine))?;
            Ok(sizes.values().map(|size| size.data.bytes + size.deletes.bytes).sum())
        })
    }

    pub fn resolve(&self, engine: &Engine, unit: &str, value: &str) -> Outcome<i64> {
        guard(|| {
            let key = (unit.to_owned(), value.to_owned());
            if let Some(known) = self.snapshots.lock().get(&key) {
                return Ok(known.id.0);
            }
            let moment = parse_moment(engine, unit, value)?;
            let snapshot = history::resolve(self.context(engine), &moment, false)?;
            // The transaction itself can move a tag.
            let key = if matches!(moment, Moment::Tag(_)) {
                (unit.to_owned(), snapshot.id.to_string())
            } else {
                key
            };
            Ok(self.snapshots.lock().entry(key).or_insert(snapshot).id.0)
        })
    }

    pub fn relations(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Outcome<Vec<Relation>> {
        guard(|| {
            let context = self.context(engine);
            let at = self.snapshot(at);
            let found = match name.get() {
                name if self.is_window() => window::tables(&mut context.access().connect()?, name)?,
                Some(PROPOSED) => return Ok(self.proposed.lock().clone().into_iter().collect()),
                Some(name) => {
                    let found = context.relation(ObjectId(schema), name, at)?;
                    if let Some(view) = &found
                        && view.is_view()
                        && at.is_none()
                    {
                        context.note_read(view);
                    }
                    found.into_iter().collect()
                }
                None => listed(context.relations(Some(ObjectId(schema)), at)?),
            };
            Ok(found
                .into_iter()
                .map(|relation| Relation {
                    relation,
                    at,
                    succeeds: None,
                })
                .collect())
        })
    }

    pub fn relation_names(&self, engine: &Engine, schema: i64) -> Outcome<Vec<String>> {
        guard(|| {
            if self.is_window() {
                return Ok(Vec::new());
            }
            self.context(engine).relation_names(ObjectId(schema))
        })
    }

    pub fn macros(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Outcome<Vec<MacroInfo>> {
        guard(|| {
            if self.is_window() {
                return Ok(Vec::new());
            }
            let context = self.context(engine);
            let at = self.snapshot(at);
            let macros = context.macros(ObjectId(schema), name.get(), at)?;
            if name.get().is_some() && at.is_none() {
                for called in &macros {
                    context.note_call(called);
                }
            }
            let scope = Scope {
                context,
                engine,
                schema: ObjectId(schema),
                at,
            };
            let mut described: Vec<_> = macros.iter().map(|found| describe_macro(found)).collect();
            for sql in described.iter_mut().flat_map(MacroInfo::sql_mut) {
                *sql = scope.load(sql, &self.name)?;
            }
            Ok(described)
        })
    }

    pub fn describe(&self, engine: &Engine, relation: &Relation) -> Outcome<RelationInfo> {
        guard(|| {
            let scope = Scope {
                context: self.context(engine),
                engine,
                schema: relation.relation.schema(),
                at: relation.at,
            };
            let mut info = describe_relation(scope.context, &relation.relation, relation.at)?;
            for sql in info.sql_mut() {
                *sql = scope.load(sql, &self.name)?;
            }
            Ok(info)
        })
    }

    pub fn estimate_rows(&self, engine: &Engine, relation: &Relation) -> Outcome<i64> {
        guard(|| {
            if self.is_window() {
                return Ok(0);
            }
            let mut known = self.row_estimates.lock();
            let estimates = match &mut *known {
                Some(estimates) => estimates,
                None => known.insert(listings::row_estimates(self.context(engine))?),
            };
            Ok(estimates.get(&relation.relation.id()).map_or(0, |rows| (*rows).max(0)))
        })
    }

    pub fn scan(&self, engine: &Engine, relation: &Relation) -> Outcome<Box<Scan>> {
        guard(|| {
            let context = self.context(engine);
            let table = relation.table()?;
            let scan = if self.is_window() {
                let rows = window::rows(&mut context.access().connect()?, table)?;
                lake::scan::Scan::of_runs(table.clone(), rows)
            } else {
                context.scan(table, relation.at)?
            };
            if relation.at.is_none() && !self.is_window() {
                context.note_scan(table)?;
            }
            Ok(Scan::new(self, scan, relation.at.is_some()))
        })
    }
}
