//! The SQL functions, statements and settings.

use crate::functions::{
    Call, ResultRows, Statement, function_declarations, recognize_statement, refuse_nested_names, start_call,
};
use crate::functions::{
    check_isolation, check_size, check_version, may_hold_password, secret_parameters, setting_declarations,
};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    unsafe extern "C++" {
        include!("ducklake/src/bridge/catalog.rs.h");
        include!("functions/append.hpp");

        type Session = crate::catalog::Session;
        type Engine = crate::bridge::engine::ffi::Engine;
        type Scan = crate::scan::Scan;
        type Argument = crate::bridge::values::ffi::Argument;
        type Cell = crate::bridge::values::ffi::Cell;
        type Field = crate::bridge::values::ffi::Field;
        type Pair = crate::bridge::values::ffi::Pair;
        type RowReceiver<'a> = crate::bridge::vectors::RowReceiver<'a>;
        type Text = crate::bridge::values::ffi::Text;
    }

    struct Signature {
        positional: Vec<Pair>,
        named: Vec<Pair>,
    }

    enum FunctionKind {
        Rows,
        /// Returns rows after work that is worth a progress bar.
        SlowRows,
        Scan,
        Query,
        /// Inserts the rows of a source.
        Insert,
    }

    struct FunctionDeclaration {
        /// Without the prefix `ducklake_`.
        name: String,
        kind: FunctionKind,
        writes: bool,
        description: String,
        example: String,
        /// Of the full form, which begins with the lake's name.
        signatures: Vec<Signature>,
        short_signatures: Vec<Signature>,
    }

    enum SettingKind {
        Plain,
        Size,
        /// Set for one connection.
        Isolation,
        Version,
    }

    struct SettingDeclaration {
        name: String,
        type_name: String,
        default_text: Text,
        description: String,
        kind: SettingKind,
    }

    extern "Rust" {
        fn function_declarations() -> Result<Vec<FunctionDeclaration>>;
        /// `schema` is that of a short form, or empty, and the lake's name is not among the arguments.
        fn start_call(
            name: &str,
            lake: &str,
            schema: &[String],
            qualifiers: &[String],
            arguments: &[Argument],
        ) -> Result<Box<Call>>;
        /// `tokens` are the offsets at which DuckDB's tokens begin. Fails unless the text is one of our statements.
        fn recognize_statement(sql: &str, tokens: &[usize]) -> Result<Box<Statement>>;
        /// For a statement that could not be parsed. Fails if it names a table in a nested schema, and the host has none.
        fn refuse_nested_names(sql: &str, tokens: &[usize]) -> Result<()>;
        fn setting_declarations() -> Result<Vec<SettingDeclaration>>;
        fn check_size(text: &str) -> Result<()>;
        fn check_isolation(text: &str) -> Result<()>;
        fn check_version(text: &str) -> Result<()>;
        fn secret_parameters() -> Result<Vec<Pair>>;
        fn may_hold_password(option: &Argument) -> Result<bool>;
    }

    extern "Rust" {
        type Call;
        fn result_columns(&self) -> Result<Vec<Field>>;
        fn is_sole_write(&self, engine: &Engine) -> bool;
        fn run(&self, engine: &Engine, session: &Session) -> Result<Box<ResultRows>>;
        fn to_scan(&self, engine: &Engine, session: &Session) -> Result<Box<Scan>>;
        fn to_query(&self) -> Result<String>;
        /// SQL whose one value is the number of rows that it has inserted.
        fn to_insert(&self, engine: &Engine, session: &Session, source: &SourceInspector) -> Result<String>;
    }

    extern "Rust" {
        type ResultRows;
        fn row_count(&self) -> usize;
        fn cells(&self, column: usize, first: usize, count: usize) -> Result<Vec<Cell>>;
    }

    extern "Rust" {
        type Statement;
        /// The parts of the name of the table that it is aimed at, if any.
        fn target(&self) -> Vec<String>;
        fn takes_dropped_table(&self) -> bool;
        /// What to say if the target is in no lake.
        fn outside_lake(&self, database: &str) -> String;
        /// DuckDB's SQL for it: one statement, or several that alter the target.
        fn to_sql(&self, lake: &str, schema: &[String]) -> Result<String>;
    }

    unsafe extern "C++" {
        type SourceInspector;
        /// The parts of the name of the table or view that a text names, or nothing.
        fn FindRelation(&self, name: &str) -> Result<Vec<String>>;
        fn Describe(&self, query: &str) -> Result<Vec<Field>>;
        /// The table functions that a query would read, and "cte" for each use of a common table expression.
        fn Scans(&self, query: &str) -> Result<Vec<String>>;
        fn QueryFiles(&self, query: &str, receiver: &mut RowReceiver) -> Result<()>;
        fn QuerySession(&self, query: &str, receiver: &mut RowReceiver) -> Result<()>;
    }
}
