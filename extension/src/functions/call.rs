//! One call of a function, from its binding to its rows.

use lake::spec::{Column, ColumnId, Type};
use lake::transaction::Context;
use lake::{Result, bail, error};

use super::arguments::Arguments;
use super::{Body, Function, Rows, functions, without_schema};
use crate::bridge::ffi::{Argument, Cell, Engine, Field, SourceInspector};
use crate::bridge::{Outcome, guard};
use crate::catalog::{Session, schemas};
use crate::scan::Scan;
use crate::values::{fields, lake_type};

/// What these do has to commit together with the rest of the transaction.
const ATOMIC: [&str; 4] = ["add_data_files", "add_staged_files", "restore_table", "claim_batch"];

/// These only move rows, and so can be called again if their transaction is overtaken.
const REPEATABLE: [&str; 4] = [
    "flush_inlined_data",
    "merge_adjacent_files",
    "rewrite_data_files",
    "optimize",
];

/// A function, with the arguments that it was bound to.
pub struct Call {
    function: &'static Function,
    arguments: Arguments,
}

pub fn start_call(
    name: &str,
    lake: &str,
    schema: &[String],
    qualifiers: &[String],
    arguments: &[Argument],
) -> Outcome<Box<Call>> {
    guard(|| {
        let function = functions()
            .find(|function| function.name == name)
            .ok_or_else(|| error!(Internal, "There is no function {name}"))?;
        let count = arguments.iter().filter(|argument| argument.name.is_empty()).count();
        let mut overloads = function.positional.iter().map(|typed| {
            if schema.is_empty() {
                *typed
            } else {
                without_schema(typed)
            }
        });
        let parameters = overloads.find(|typed| typed.len() == count).unwrap_or_default();
        let mut given = arguments.to_vec();
        let positional = given.iter_mut().filter(|argument| argument.name.is_empty());
        for (argument, (name, _)) in positional.zip(parameters) {
            argument.name = (*name).to_owned();
        }
        Ok(Box::new(Call {
            function,
            arguments: Arguments {
                lake: lake.to_owned(),
                own_schema: (!schema.is_empty()).then(|| schemas::from_host(schema)),
                names_own_schema: names_schema(qualifiers, lake, schema),
                given,
                in_transaction: false,
            },
        }))
    })
}

/// Whether the names in front of a function's end with its schema.
fn names_schema(qualifiers: &[String], lake: &str, schema: &[String]) -> bool {
    match (qualifiers, schema) {
        ([only], _) if only.eq_ignore_ascii_case(lake) => false,
        ([.., last], [.., own]) => last.eq_ignore_ascii_case(own),
        _ => false,
    }
}

fn result_column(name: &str, type_name: &str) -> Result<Column> {
    let mut children = Vec::new();
    let ty = if let Some(rest) = type_name.strip_prefix("MAP(VARCHAR, ")
        && let Some(value) = rest.strip_suffix(')')
    {
        children.push(result_column("key", "VARCHAR")?);
        children.push(result_column("value", value)?);
        Type::Map
    } else if let Some(element) = type_name.strip_suffix("[]") {
        children.push(result_column("element", element)?);
        Type::List
    } else {
        lake_type(type_name)?
    };
    Ok(Column {
        children,
        ..Column::new(ColumnId(0), name, ty)
    })
}

impl Call {
    pub fn result_columns(&self) -> Outcome<Vec<Field>> {
        guard(|| match self.function.body {
            Body::Rows(columns, _) | Body::SlowRows(columns, _) | Body::WithEngine(columns, _) => {
                let columns = columns.iter().map(|(name, ty)| result_column(name, ty));
                Ok(fields(&columns.collect::<Result<Vec<_>>>()?))
            }
            _ => bail!(Internal, "The columns of {} depend on its table", self.function.name),
        })
    }

    /// Whether the lake must be the one database that the transaction writes to. Of two, one could commit and the other fail.
    pub fn is_sole_write(&self, engine: &Engine) -> bool {
        ATOMIC.contains(&self.function.name) && !engine.IsAutoCommit()
    }

    pub fn run(&self, engine: &Engine, session: &Session) -> Outcome<Box<ResultRows>> {
        guard(|| {
            let arguments = Arguments {
                in_transaction: !engine.IsAutoCommit(),
                ..self.arguments.clone()
            };
            // DuckDB takes any call of a table function for a read.
            if self.function.writes && !arguments.flag("dry_run") {
                session.require_read_write(engine)?;
            }
            if !arguments.in_transaction {
                session.context(engine).note_single_statement();
            }
            let _turn = session.calls.lock();
            let rows = match self.function.body {
                Body::Rows(_, run) | Body::SlowRows(_, run) => run(session.context(engine), &arguments),
                Body::WithEngine(_, run) => run(session.context(engine), &arguments, engine),
                _ => bail!(Internal, "{} makes no rows", self.function.name),
            };
            if session.transaction.has_claims() {
                engine.AbortOnAnyError();
            }
            let rows = rows?;
            if arguments.in_transaction && REPEATABLE.contains(&self.function.name) {
                let function = self.function;
                session.maintenance_calls.lock().push(Self { function, arguments });
            }
            Ok(Box::new(ResultRows(rows)))
        })
    }

    /// For one of a session's `maintenance_calls`.
    pub fn repeat(&self, context: Context<'_>) -> Result<()> {
        match self.function.body {
            Body::SlowRows(_, run) => run(context, &self.arguments).map(drop),
            _ => bail!(Internal, "{} is no maintenance", self.function.name),
        }
    }

    pub fn to_insert(&self, engine: &Engine, session: &Session, source: &SourceInspector) -> Outcome<String> {
        guard(|| match self.function.body {
            Body::Insert(sql) => sql(session.context(engine), &self.arguments, session, source),
            _ => bail!(Internal, "{} is no insert", self.function.name),
        })
    }

    pub fn to_scan(&self, engine: &Engine, session: &Session) -> Outcome<Box<Scan>> {
        guard(|| match self.function.body {
            Body::Scan(plan) => Ok(Scan::new(
                session,
                plan(session.context(engine), &self.arguments)?,
                true,
            )),
            _ => bail!(Internal, "{} is no scan", self.function.name),
        })
    }

    pub fn to_query(&self) -> Outcome<String> {
        guard(|| match self.function.body {
            Body::Query(sql) => sql(&self.arguments),
            _ => bail!(Internal, "{} is no query", self.function.name),
        })
    }
}

pub struct ResultRows(Rows);

impl ResultRows {
    pub fn row_count(&self) -> usize {
        self.0.len()
    }

    pub fn cells(&self, column: usize, first: usize, count: usize) -> Outcome<Vec<Cell>> {
        guard(|| {
            Ok(self.0[first..first + count]
                .iter()
                .map(|row| Cell::from(&row[column]))
                .collect())
        })
    }
}
