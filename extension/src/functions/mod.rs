//! The SQL functions and settings. Each function exists as `ducklake_<name>('lake', …)` and as `lake.<name>(…)`.

mod append;
mod arguments;
mod changes;
mod csv_faults;
mod history;
mod listings;
mod loading;
mod maintenance;
mod settings;
mod whole_lake;
mod writing;

use lake::spec::{Column, ColumnId, Type, Value};
use lake::transaction::Context;
use lake::{Result, bail, error};

use arguments::Arguments;
pub use settings::{check_isolation, check_size, may_hold_password, secret_parameters, setting_declarations};

use crate::bridge::ffi::{
    Argument, Cell, Engine, Field, FunctionDeclaration, FunctionKind, Signature, SourceInspector, Text,
};
use crate::bridge::{Outcome, guard};
use crate::convert::{fields, lake_type, pair};
use crate::scan::Scan;
use crate::session::Session;

/// Names, each with a type.
type Typed = &'static [(&'static str, &'static str)];
type Rows = Vec<Vec<Value>>;
type Run<T> = fn(Context<'_>, &Arguments) -> Result<T>;

const SUCCESS: Typed = &[("Success", "BOOLEAN")];

enum Body {
    Rows(Typed, Run<Rows>),
    SlowRows(Typed, Run<Rows>),
    /// Slow work that opens another database.
    WithEngine(Typed, fn(Context<'_>, &Arguments, &Engine) -> Result<Rows>),
    /// An INSERT from the argument `source`.
    Insert(fn(Context<'_>, &Arguments, &Session, &SourceInspector) -> Result<String>),
    Scan(Run<lake::scan::Scan>),
    /// SQL that takes the call's place.
    Query(fn(&Arguments) -> Result<String>),
}

struct Function {
    name: &'static str,
    description: &'static str,
    /// The arguments after the lake's name.
    example: &'static str,
    /// One list for each overload. A short form leaves out a first parameter called `schema`.
    positional: &'static [Typed],
    named: Typed,
    writes: bool,
    body: Body,
}

fn functions() -> impl Iterator<Item = &'static Function> {
    [
        listings::FUNCTIONS,
        settings::FUNCTIONS,
        changes::FUNCTIONS,
        maintenance::FUNCTIONS,
        history::FUNCTIONS,
        loading::FUNCTIONS,
        whole_lake::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

fn without_schema(parameters: Typed) -> Typed {
    if matches!(parameters, [("schema", _), ..]) {
        &parameters[1..]
    } else {
        parameters
    }
}

pub fn function_declarations() -> Outcome<Vec<FunctionDeclaration>> {
    let pairs = |typed: Typed| typed.iter().map(|(name, ty)| pair(*name, *ty));
    let declare = |function: &Function| {
        let signature = |positional| Signature {
            positional,
            named: pairs(function.named).collect(),
        };
        let separator = if function.example.is_empty() { "" } else { ", " };
        FunctionDeclaration {
            name: function.name.to_owned(),
            kind: match function.body {
                Body::Rows(..) => FunctionKind::Rows,
                Body::SlowRows(..) | Body::WithEngine(..) => FunctionKind::SlowRows,
                Body::Insert(_) => FunctionKind::Insert,
                Body::Scan(_) => FunctionKind::Scan,
                Body::Query(_) => FunctionKind::Query,
            },
            writes: function.writes,
            description: function.description.to_owned(),
            example: format!("FROM ducklake_{}('lake'{separator}{})", function.name, function.example),
            signatures: function
                .positional
                .iter()
                .map(|typed| signature(pairs(&[("lake", "VARCHAR")]).chain(pairs(typed)).collect()))
                .collect(),
            short_signatures: function
                .positional
                .iter()
                .map(|typed| signature(pairs(without_schema(typed)).collect()))
                .collect(),
        }
    };
    guard(|| Ok(functions().map(declare).collect()))
}

pub struct Call {
    function: &'static Function,
    arguments: Arguments,
}

pub fn start_call(name: &str, lake: &str, schema: &Text, arguments: &[Argument]) -> Outcome<Box<Call>> {
    guard(|| {
        let function = functions()
            .find(|function| function.name == name)
            .ok_or_else(|| error!(Internal, "There is no function {name}"))?;
        let count = arguments.iter().filter(|argument| argument.name.is_empty()).count();
        let mut overloads = function
            .positional
            .iter()
            .map(|typed| if schema.is_null { *typed } else { without_schema(typed) });
        let mut names = overloads.find(|typed| typed.len() == count).unwrap_or_default().iter();
        let mut given = arguments.to_vec();
        for (argument, (name, _)) in given
            .iter_mut()
            .filter(|argument| argument.name.is_empty())
            .zip(&mut names)
        {
            argument.name = (*name).to_owned();
        }
        Ok(Box::new(Call {
            function,
            arguments: Arguments {
                lake: lake.to_owned(),
                own_schema: schema.owned(),
                given,
                in_transaction: false,
            },
        }))
    })
}

fn result_column((name, type_name): &(&str, &str)) -> Result<Column> {
    let nested = |ty, children| Column {
        children,
        ..Column::new(ColumnId(0), *name, ty)
    };
    Ok(
        match (
            type_name.strip_suffix("[]"),
            type_name
                .strip_prefix("MAP(VARCHAR, ")
                .and_then(|rest| rest.strip_suffix(')')),
        ) {
            (_, Some(value)) => nested(
                Type::Map,
                vec![result_column(&("key", "VARCHAR"))?, result_column(&("value", value))?],
            ),
            (Some(element), _) => nested(Type::List, vec![result_column(&("element", element))?]),
            _ => Column::new(ColumnId(0), *name, lake_type(type_name)?),
        },
    )
}

impl Call {
    pub fn result_columns(&self) -> Outcome<Vec<Field>> {
        guard(|| match self.function.body {
            Body::Rows(columns, _) | Body::SlowRows(columns, _) | Body::WithEngine(columns, _) => {
                Ok(fields(&columns.iter().map(result_column).collect::<Result<Vec<_>>>()?))
            }
            _ => bail!(Internal, "The columns of {} depend on its table", self.function.name),
        })
    }

    pub fn run(&self, engine: &Engine, session: &Session) -> Outcome<Box<ResultRows>> {
        guard(|| {
            let arguments = Arguments {
                in_transaction: !engine.IsAutoCommit(),
                ..self.arguments.clone()
            };
            self.check_access(engine, session)?;
            let _turn = session.calls.lock();
            let rows = match self.function.body {
                Body::Rows(_, run) | Body::SlowRows(_, run) => run(session.context(engine), &arguments),
                Body::WithEngine(_, run) => run(session.context(engine), &arguments, engine),
                _ => bail!(Internal, "{} makes no rows", self.function.name),
            };
            if session.transaction.has_claims() {
                engine.AbortOnAnyError();
            }
            Ok(Box::new(ResultRows(rows?)))
        })
    }

    pub fn to_insert(&self, engine: &Engine, session: &Session, source: &SourceInspector) -> Outcome<String> {
        guard(|| match self.function.body {
            Body::Insert(sql) => sql(session.context(engine), &self.arguments, session, source),
            _ => bail!(Internal, "{} is no insert", self.function.name),
        })
    }

    pub fn to_scan(&self, engine: &Engine, session: &Session) -> Outcome<Box<Scan>> {
        guard(|| match self.function.body {
            Body::Scan(plan) => Ok(Scan::new(session, plan(session.context(engine), &self.arguments)?)),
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
