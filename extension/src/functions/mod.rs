//! The SQL functions and settings. Each function exists as `ducklake_<name>('lake', …)` and as `lake.<name>(…)`.

mod append;
mod arguments;
mod call;
mod changes;
mod csv_faults;
mod history;
mod listings;
mod loading;
mod maintenance;
mod settings;
mod statements;
mod whole_lake;

use lake::Result;
use lake::spec::{Value, quote};
use lake::transaction::Context;

use arguments::Arguments;
pub use call::{Call, ResultRows, start_call};
pub use settings::{
    check_isolation, check_size, check_version, may_hold_password, secret_parameters, setting_declarations,
};
pub use statements::{Statement, recognize_statement, refuse_nested_names};

use crate::bridge::ffi::{Engine, FunctionDeclaration, FunctionKind, Pair, Signature, SourceInspector};
use crate::bridge::{Outcome, guard};
use crate::catalog::Session;
use crate::values::pair;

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

/// The parts of a name as SQL, each in quotes.
fn dotted(parts: &[String]) -> String {
    parts.iter().map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

fn without_schema(parameters: Typed) -> Typed {
    if matches!(parameters, [("schema", _), ..]) {
        &parameters[1..]
    } else {
        parameters
    }
}

pub fn function_declarations() -> Outcome<Vec<FunctionDeclaration>> {
    guard(|| Ok(functions().map(declare).collect()))
}

fn pairs(typed: &[(&str, &str)]) -> Vec<Pair> {
    typed.iter().map(|(name, ty)| pair(*name, *ty)).collect()
}

fn declare(function: &Function) -> FunctionDeclaration {
    let signature = |positional: &[(&str, &str)]| Signature {
        positional: pairs(positional),
        named: pairs(function.named),
    };
    let mut signatures = Vec::new();
    let mut short_signatures = Vec::new();
    for overload in function.positional {
        signatures.push(signature(&[&[("lake", "VARCHAR")], *overload].concat()));
        short_signatures.push(signature(without_schema(overload)));
    }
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
        signatures,
        short_signatures,
    }
}
