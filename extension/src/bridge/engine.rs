//! What Rust asks of DuckDB: settings, expressions, files, and the database that may hold a catalog.

use crate::catalog::{load_sort_key, without_lake_in_sequences};
use crate::engine::{InterruptPoll, new_interrupt_poll};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    unsafe extern "C++" {
        include!("engine/delete_files.hpp");
        include!("engine/engine.hpp");
        include!("engine/metadata_database.hpp");
        include!("extension.hpp");

        type Argument = crate::bridge::values::ffi::Argument;
        type Cell = crate::bridge::values::ffi::Cell;
        type Field = crate::bridge::values::ffi::Field;
        type OpenFile = crate::bridge::values::ffi::OpenFile;
        type Pair = crate::bridge::values::ffi::Pair;
        type Positions = crate::bridge::values::ffi::Positions;
        type Text = crate::bridge::values::ffi::Text;
    }

    struct ListedFile {
        path: String,
        modified: i64,
    }

    extern "Rust" {
        /// Spells a stored sort key for the name under which its lake is attached.
        fn load_sort_key(sql: &str, lake_name: &str) -> Result<String>;
        /// For a default that is copied to another database, together with its sequence.
        fn without_lake_in_sequences(sql: &str, lake_name: &str) -> Result<String>;
    }

    extern "Rust" {
        type InterruptPoll;
        fn new_interrupt_poll(flag: UniquePtr<InterruptFlag>) -> Box<InterruptPoll>;
    }

    unsafe extern "C++" {
        /// That of the core that we link, such as "v1.5.5".
        fn LinkedVersion() -> Result<String>;
        /// Takes a `duckdb_database`.
        unsafe fn RegisterExtension(database: usize) -> Result<()>;
        fn HasNestedSchemas() -> bool;
        fn CanBeAlias(word: &str) -> Result<bool>;
        fn QuoteIfNeeded(identifier: &str) -> Result<String>;
    }

    unsafe extern "C++" {
        type InterruptFlag;
        fn IsSet(&self) -> bool;
    }

    unsafe extern "C++" {
        type Engine;
        fn Interrupt(&self) -> &InterruptPoll;
        fn IsAutoCommit(&self) -> bool;
        /// Whether the transaction began with READ ONLY.
        fn IsReadOnly(&self) -> bool;
        /// Whether a statement of the transaction may have failed, with an error that did not end it.
        fn HasFailedStatement(&self) -> bool;
        /// Lets any further error end the transaction, also one in preparing a statement.
        fn AbortOnAnyError(&self);
        fn HasDatabase(&self, name: &str) -> Result<bool>;
        fn Warn(&self, message: &str) -> Result<()>;
        fn Log(&self, message: &str) -> Result<()>;
        fn ReportProgress(&self, done: f64);
        fn MemoryLimit(&self) -> usize;
        fn Setting(&self, name: &str) -> Result<Text>;
        /// The options of a secret, or of the unnamed one. There are none if it does not exist.
        fn Secret(&self, kind: &str, name: &str) -> Result<Vec<Argument>>;
        fn Convert(&self, text: &str, from: &Field, to: &Field) -> Result<String>;
        fn TimeBeforeNow(&self, interval: &str) -> Result<i64>;
        fn ColumnsIn(&self, expression: &str) -> Result<Vec<String>>;
        /// Fails unless the expression can be evaluated over these columns, with the macros of the lake's schema.
        fn CheckExpression(&self, expression: &str, columns: &[Field], schema: &[String]) -> Result<()>;
        fn RenameColumnIn(&self, expression: &str, from: &str, to: &str) -> Result<String>;
        /// `cells` go column after column.
        fn TestRows(&self, condition: &str, columns: &[Field], synonyms: &[String], cells: &[Cell]) -> Result<Vec<u8>>;
        fn RequireExternalAccess(&self) -> Result<()>;
        fn ExpandPath(&self, path: &str) -> Result<String>;
        fn CanonicalPath(&self, path: &str) -> Result<String>;
        fn FileExists(&self, path: &str) -> Result<bool>;
        /// -1 if there is no such file.
        fn FileSize(&self, path: &str) -> Result<i64>;
        fn ReadRange(&self, path: &str, file_size: u64, offset: u64, into: &mut [u8]) -> Result<()>;
        fn WriteFile(&self, path: &str, contents: &[u8]) -> Result<()>;
        fn RemoveFiles(&self, paths: &[String]) -> Result<()>;
        fn CreateDirectory(&self, path: &str) -> Result<()>;
        fn DirectoryExists(&self, path: &str) -> Result<bool>;
        fn Sync(&self, path: &str) -> Result<()>;
        fn Glob(&self, pattern: &str) -> Result<Vec<String>>;
        fn ListFiles(&self, directory: &str) -> Result<Vec<ListedFile>>;
        /// An empty range stands for all positions.
        fn ReadPositions(&self, file: &OpenFile, expected: &[Field], first: i64, end: i64) -> Result<Positions>;
        fn CreateDeleteFile(
            &self,
            file: &OpenFile,
            columns: &[Field],
            data_file: &str,
        ) -> Result<UniquePtr<PositionsOutput>>;
        fn AttachMetadata(&self, name: &str, path: &str, options: &[Pair]) -> Result<UniquePtr<MetadataDatabase>>;
    }

    unsafe extern "C++" {
        type PositionsOutput;
        fn Append(self: Pin<&mut Self>, positions: &[i64], snapshots: &[i64]) -> Result<()>;
        /// Fills in the file's sizes, and returns how many row groups it has.
        fn Close(self: Pin<&mut Self>, file: &mut OpenFile) -> Result<u32>;
    }

    unsafe extern "C++" {
        type MetadataDatabase;
        fn Identity(&self) -> usize;
        fn Name(&self) -> String;
        fn LastCommit(&self) -> u64;
        fn Begin(&self) -> Result<UniquePtr<MetadataTransaction>>;
        fn Release(&self, engine: &Engine) -> Result<()>;
    }

    unsafe extern "C++" {
        type MetadataTransaction;
        fn Query(self: Pin<&mut MetadataTransaction>, sql: &str, parameters: &[Cell]) -> Result<()>;
        /// The result's next flat `duckdb_data_chunk`, valid until the next call, or 0.
        fn Fetch(self: Pin<&mut MetadataTransaction>) -> Result<usize>;
        /// `cells` go column after column.
        fn Append(
            self: Pin<&mut MetadataTransaction>,
            schema: &str,
            table: &str,
            row_count: usize,
            cells: &[Cell],
        ) -> Result<()>;
        /// At least as many as the transaction sees, or -1 if there is no such table.
        fn StoredRows(self: Pin<&mut MetadataTransaction>, schema: &str, table: &str) -> Result<i64>;
        fn Commit(self: Pin<&mut MetadataTransaction>) -> Result<()>;
    }
}
