//! A DuckDB transaction on a lake or on the window onto its catalog, and the objects that it finds.

use std::collections::HashMap;
use std::sync::Arc;

use lake::catalog::window;
use lake::engine::Client;
use lake::operations;
use lake::operations::history;
use lake::operations::listings;
use lake::operations::maintenance;
use lake::spec::Moment;
use lake::spec::{self, COMMENT_TAG, Column, ColumnId, ObjectId, Snapshot, Table, Type};
use lake::state::parse_moment;
use lake::transaction::{Context, Predecessor, Proposal, Transaction};
use lake::{Lake, Result, bail, error};
use parking_lot::Mutex;

use crate::bridge::ffi::{Engine, MacroInfo, RelationInfo, SchemaInfo, Text};
use crate::bridge::{Outcome, guard};
use crate::convert::{fields, pair};
use crate::scan::Scan;
use crate::stored_sql::Scope;

/// Begins with a control character, so that it hides no user's table.
const PROPOSED: &str = "\u{1}proposed";

pub struct Session {
    pub transaction: Arc<Transaction>,
    /// The name that the lake is attached under.
    pub name: String,
    /// The calls and deletions of one query take turns, or two of them could start from the same files.
    pub calls: Mutex<()>,
    is_window: bool,
    /// Those that time travel has asked for.
    snapshots: Mutex<HashMap<(String, String), Snapshot>>,
    row_estimates: Mutex<Option<HashMap<ObjectId, i64>>>,
    /// What an `append` that is being bound will make of its table.
    proposed: Mutex<Option<Relation>>,
}

/// A table or view, and the snapshot at which it was looked up if that is not the transaction's own.
#[derive(Clone)]
pub struct Relation {
    relation: spec::Relation,
    at: Option<Snapshot>,
    /// The definition that this one is to replace when rows are written to it.
    pub succeeds: Option<Predecessor>,
}

impl Relation {
    pub fn identity(&self) -> usize {
        match &self.relation {
            spec::Relation::Table(table) => Arc::as_ptr(table) as usize,
            spec::Relation::View(view) => Arc::as_ptr(view) as usize,
            spec::Relation::Damaged(table) => Arc::as_ptr(table) as usize,
        }
    }

    pub fn duplicate(&self) -> Box<Self> {
        Box::new(self.clone())
    }

    pub fn table(&self) -> Result<&Arc<Table>> {
        match &self.relation {
            spec::Relation::Table(table) => Ok(table),
            spec::Relation::Damaged(table) => Err(table.error()),
            spec::Relation::View(view) => bail!(Binder, "\"{}\" is a view, not a table", view.name),
        }
    }

    pub fn writable_table(&self) -> Result<&Arc<Table>> {
        if self.at.is_some() {
            Err(error!(
                Binder,
                "A past version of a table cannot be changed. Leave AT out"
            ))
        } else {
            self.table()
        }
    }
}

/// Its SQL is as the lake stores it.
pub fn describe_relation(relation: &spec::Relation) -> RelationInfo {
    let mut info = RelationInfo {
        is_view: relation.is_view(),
        name: relation.name().to_owned(),
        comment: None::<String>.into(),
        ..RelationInfo::default()
    };
    let tags = match relation {
        spec::Relation::Table(table) => {
            info.columns = fields(&table.columns);
            &table.tags
        }
        spec::Relation::View(view) => {
            if let Some(damage) = &view.damage {
                let message = format!("View \"{}\" is damaged in the catalog: {damage}. Replace it", view.name);
                info.sql = format!("SELECT 1 WHERE system.main.error({})", lake::spec::literal(&message));
            } else {
                info.sql.clone_from(&view.sql);
                info.aliases.clone_from(&view.aliases);
            }
            &view.tags
        }
        spec::Relation::Damaged(_) => {
            return RelationInfo {
                columns: fields(&[Column::new(ColumnId(0), "damaged", Type::Boolean)]),
                ..info
            };
        }
    };
    info.comment = tags.get(COMMENT_TAG).cloned().into();
    info.tags = tags
        .iter()
        .filter(|(key, _)| *key != COMMENT_TAG)
        .map(|(key, value)| pair(key, value))
        .collect();
    info
}

impl Session {
    pub fn new(lake: Arc<Lake>, name: &str, is_window: bool) -> Self {
        Self {
            transaction: Arc::new(Transaction::new(lake)),
            name: name.to_owned(),
            calls: Mutex::default(),
            is_window,
            snapshots: Mutex::default(),
            row_estimates: Mutex::default(),
            proposed: Mutex::default(),
        }
    }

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

    pub fn context<'a>(&'a self, engine: &'a Engine) -> Context<'a> {
        self.transaction.with(engine)
    }

    fn snapshot(&self, at: i64) -> Option<Snapshot> {
        self.snapshots
            .lock()
            .values()
            .find(|snapshot| snapshot.id.0 == at)
            .copied()
    }

    /// The first use fixes the snapshot, unless DuckDB is set to have BEGIN do that.
    pub fn begin(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            let is_immediate = || engine.setting("immediate_transaction_mode").as_deref() == Some("true");
            if !self.is_window && !engine.IsAutoCommit() && is_immediate() {
                self.context(engine).start()?;
            }
            Ok(())
        })
    }

    pub fn commit(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            if self.transaction.has_claims() && engine.HasFailedStatement() {
                context.rollback();
                bail!(
                    Conflict,
                    "The transaction has claimed a batch and may lack its rows, since a statement failed or could not \
                     be parsed. It is rolled back. Correct the statement, and load the batch again"
                );
            }
            operations::commit(context)
        })
    }

    pub fn rollback(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            self.context(engine).rollback();
            Ok(())
        })
    }

    pub fn checkpoint(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            if self.is_window {
                return Ok(());
            }
            self.require_read_write(engine)?;
            maintenance::checkpoint(self.context(engine))
        })
    }

    pub fn database_size(&self, engine: &Engine) -> Outcome<i64> {
        guard(|| {
            Ok(if self.is_window {
                0
            } else {
                listings::table_sizes(self.context(engine))?
                    .values()
                    .map(|size| size.data.bytes + size.deletes.bytes)
                    .sum()
            })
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

    pub fn schemas(&self, engine: &Engine, name: &Text, at: i64) -> Outcome<Vec<SchemaInfo>> {
        guard(|| {
            let context = self.context(engine);
            if self.is_window {
                let own = context.lake().database.schema();
                let is_wanted = name
                    .get()
                    .is_none_or(|name| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("main"));
                return Ok(is_wanted
                    .then(|| SchemaInfo {
                        id: 0,
                        name: own.to_owned(),
                    })
                    .into_iter()
                    .collect());
            }
            let schemas = match name.get() {
                Some(name) => context.schema(name, self.snapshot(at))?.into_iter().collect(),
                None => context.schemas(self.snapshot(at))?,
            };
            Ok(schemas
                .iter()
                .map(|schema| SchemaInfo {
                    id: schema.id.0,
                    name: schema.name.clone(),
                })
                .collect())
        })
    }

    pub fn relations(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Outcome<Vec<Relation>> {
        guard(|| {
            let (context, at) = (self.context(engine), self.snapshot(at));
            let found = match name.get() {
                name if self.is_window => window::tables(&mut context.access().connect()?, name)?,
                Some(PROPOSED) => return Ok(self.proposed.lock().clone().into_iter().collect()),
                Some(name) => {
                    let found = context.relation(ObjectId(schema), name, at)?;
                    found
                        .iter()
                        .filter(|found| found.is_view() && at.is_none())
                        .for_each(|view| context.note_read(view));
                    found.into_iter().collect()
                }
                // A listing passes over a damaged table, which has no columns to show.
                None => context
                    .relations(Some(ObjectId(schema)), at)?
                    .into_iter()
                    .filter(|relation| !matches!(relation, spec::Relation::Damaged(_)))
                    .collect(),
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
            if self.is_window {
                Ok(Vec::new())
            } else {
                self.context(engine).relation_names(ObjectId(schema))
            }
        })
    }

    pub fn macros(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Outcome<Vec<MacroInfo>> {
        guard(|| {
            if self.is_window {
                return Ok(Vec::new());
            }
            let context = self.context(engine);
            let at = self.snapshot(at);
            let macros = context.macros(ObjectId(schema), name.get(), at)?;
            if name.get().is_some() && at.is_none() {
                macros.iter().for_each(|called| context.note_call(called));
            }
            let scope = Scope {
                context,
                schema: ObjectId(schema),
                at,
            };
            let mut described: Vec<_> = macros.iter().map(|found| crate::ddl::describe_macro(found)).collect();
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
                schema: relation.relation.schema(),
                at: relation.at,
            };
            let mut info = describe_relation(&relation.relation);
            for sql in info.sql_mut() {
                *sql = scope.load(sql, &self.name)?;
            }
            Ok(info)
        })
    }

    pub fn estimate_rows(&self, engine: &Engine, relation: &Relation) -> Outcome<i64> {
        guard(|| {
            let mut estimates = self.row_estimates.lock();
            if estimates.is_none() && !self.is_window {
                *estimates = Some(listings::row_estimates(self.context(engine))?);
            }
            Ok(estimates
                .as_ref()
                .and_then(|estimates| estimates.get(&relation.relation.id()))
                .map_or(0, |rows| (*rows).max(0)))
        })
    }

    pub fn scan(&self, engine: &Engine, relation: &Relation) -> Outcome<Box<Scan>> {
        guard(|| {
            let (context, table) = (self.context(engine), relation.table()?);
            let scan = match self.is_window {
                true => {
                    lake::scan::Scan::of_runs(table.clone(), window::rows(&mut context.access().connect()?, table)?)
                }
                false => context.scan(table, relation.at)?,
            };
            if relation.at.is_none() {
                context.note_read(&relation.relation);
            }
            Ok(Scan::new(self, scan))
        })
    }
}
