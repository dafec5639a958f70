//! The border with C++ and with DuckDB's C API. All `unsafe` of the extension is here.
//!
//! Each subject has a bridge, which names the types of others by aliases. They build on each other in the order
//! values, engine, scan, write, catalog, functions.

// These are about the code that `cxx` generates.
#![allow(clippy::too_many_arguments, clippy::missing_safety_doc, clippy::panic)]

mod catalog;
mod engine;
mod functions;
mod scan;
mod values;
mod write;

mod c_api;
mod errors;
mod writeback;

pub use c_api::vectors;
pub use errors::{EngineError, Outcome, from_engine, from_rewrite, guard, parse_error};
pub use writeback::start_writeback;

/// Everything that crosses between Rust and the C++ adapter.
pub mod ffi {
    pub use super::catalog::ffi::{
        Alter, AlterKind, AttachRequest, AttachmentInfo, ConstraintKind, DefaultClause, Definition, EntryKind,
        MacroInfo, MacroOverload, MacroParameter, NewColumn, NewTable, NewView, ObjectInfo, Obstacle, OnConflict,
        ParameterType, PartitionExpression, RelationInfo, Repetition, SchemaInfo, SequenceInfo, SequenceState,
        TableConstraint, Unsupported, WriteStream,
    };
    pub use super::engine::ffi::{
        CanBeAlias, Engine, HasNestedSchemas, InterruptFlag, LinkedVersion, MetadataDatabase, MetadataTransaction,
        QuoteIfNeeded, RegisterExtension,
    };
    pub use super::functions::ffi::{
        FunctionDeclaration, FunctionKind, SettingDeclaration, SettingKind, Signature, SourceInspector,
    };
    pub use super::scan::ffi::{
        Bound, BoundsEffort, ColumnFilter, ColumnRange, ContainsNull, Filter, FilterKind, FilterPlace, FindCandidates,
        FindRow, KeyOf, ReadKeys, ReadPlan, ReadRowKeys, ReadRows, ScanPurpose, ScanRole, SearchConditions, Source,
        SourceKind,
    };
    pub use super::values::ffi::{
        Argument, Cell, CellAsNative, CellAsText, CellKind, ColumnTypeName, DefaultKind, Field, HasZonedNanoseconds,
        LeafValues, LeafValuesOf, Native, OpenFile, Pair, SortKey, Terms, Text,
    };
    pub use super::write::ffi::{
        ColumnSurvey, Computation, DecodeInlined, FileForm, InlineRows, LongValue, Placement, RecodeCell, RowCheck,
        RowGroupSurvey, RowRules, RunJobs, StoredColumn, VariantPath, WriteSpec, WriterStats, WrittenFile,
    };
}

// SAFETY: the adapter's classes only forward to parts of DuckDB that its own worker threads share: a client context
// during a query, an attached database, immutable values, and keys behind a lock.
unsafe impl Sync for ffi::Engine {}
unsafe impl Sync for ffi::InterruptFlag {}
unsafe impl Send for ffi::Native {}
unsafe impl Sync for ffi::Native {}
unsafe impl Send for ffi::SearchConditions {}
unsafe impl Sync for ffi::SearchConditions {}
unsafe impl Send for ffi::MetadataDatabase {}
unsafe impl Sync for ffi::MetadataDatabase {}
