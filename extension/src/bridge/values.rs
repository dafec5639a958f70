//! The plain values that all bridges share, and what Rust asks about the values that only DuckDB understands.

use super::vectors::RowReceiver;
use crate::values::{extend_bytes, extend_numbers};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    /// Text or NULL.
    #[derive(Clone, Debug, Default)]
    struct Text {
        is_null: bool,
        value: String,
    }

    #[derive(Clone, Debug)]
    struct Pair {
        name: String,
        value: String,
    }

    enum CellKind {
        Null,
        Bool,
        Int,
        Text,
        Bytes,
        Native,
    }

    struct Cell {
        kind: CellKind,
        number: i64,
        bytes: Vec<u8>,
        native: SharedPtr<Native>,
    }

    enum DefaultKind {
        None,
        Literal,
        Expression,
    }

    /// A column or nested field.
    #[derive(Clone)]
    struct Field {
        /// Negative for a virtual column, and the lowest of all for a field of a file that has no id.
        id: i64,
        name: String,
        /// DuckDB's name of the type, without its children. A coordinate system is in its parentheses without quotes.
        type_name: String,
        /// Where the lake gives a stored type, the name of the one that is declared over it. Otherwise empty.
        declared: String,
        /// The labels of an ENUM, the length of an ARRAY, or the collation of what is named COLLATE.
        parameters: Vec<String>,
        children: Vec<Field>,
        nullable: bool,
        default_kind: DefaultKind,
        default_text: String,
        comment: Text,
    }

    /// Some columns, or expressions over them.
    struct Terms {
        /// Under the names that the expressions have for them.
        columns: Vec<Field>,
        /// If there is none, the terms are the columns.
        expressions: Vec<String>,
        /// Where macros are found.
        schema: Vec<String>,
    }

    /// An argument of a function, or an option of ATTACH or of a secret. A list or map has several values.
    #[derive(Clone, Debug)]
    struct Argument {
        /// Empty if it is given by position.
        name: String,
        type_name: String,
        keys: Vec<String>,
        values: Vec<Text>,
    }

    struct OpenFile {
        path: String,
        size: i64,
        /// Zero if unknown.
        footer_size: u32,
        encryption_key: Vec<u8>,
    }

    struct Positions {
        positions: Vec<i64>,
        snapshots: Vec<i64>,
    }

    #[derive(Clone)]
    struct SortKey {
        expression: String,
        descending: bool,
        nulls_first: bool,
    }

    struct LeafValues {
        id: i64,
        values: Vec<Text>,
        least: Text,
        greatest: Text,
    }

    // Only the bridge that defines a type can provide its list.
    impl Vec<Argument> {}
    impl Vec<Cell> {}
    impl Vec<Pair> {}
    impl Vec<SortKey> {}
    impl Vec<Text> {}

    extern "Rust" {
        // C++ can add only one element at a time by itself.
        fn extend_numbers(numbers: &mut Vec<i64>, more: &[i64]);
        fn extend_bytes(bytes: &mut Vec<u8>, more: &[u8]);
    }

    extern "Rust" {
        #[derive(ExternType)]
        type RowReceiver<'a>;
        /// Takes a flat `duckdb_data_chunk`.
        unsafe fn receive(&mut self, chunk: usize) -> Result<()>;
    }

    unsafe extern "C++" {
        include!("values/native.hpp");

        type Native;
        /// Whether this DuckDB has TIMESTAMPTZ_NS.
        fn HasZonedNanoseconds() -> bool;
        fn LeafValuesOf(columns: &[Field], rows: &Native) -> Result<Vec<LeafValues>>;
        // These take a `duckdb_data_chunk`.
        unsafe fn ColumnTypeName(chunk: usize, column: usize) -> Result<String>;
        unsafe fn CellAsText(chunk: usize, column: usize, row: usize) -> Result<String>;
        unsafe fn CellAsNative(chunk: usize, column: usize, row: usize) -> Result<SharedPtr<Native>>;
    }
}
