//! Everything that crosses between Rust and the C++ adapter.

// These are about the code that `cxx` generates.
#![allow(clippy::too_many_arguments, clippy::missing_safety_doc, clippy::panic)]

use super::vectors::RowReceiver;
use crate::catalog::{Attachment, Relation, Session, attach, load_sort_key, refusal};
use crate::engine::{InterruptPoll, new_interrupt_poll};
use crate::functions::{
    Call, ResultRows, check_isolation, check_size, function_declarations, may_hold_password, secret_parameters,
    setting_declarations, start_call,
};
use crate::functions::{Statement, recognize_statement};
use crate::scan::{Marks, PartRead, Scan, new_marks, virtual_columns};
use crate::values::{check_field, extend_bytes, extend_numbers};
use crate::write::{Jobs, Writer};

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
        children: Vec<Field>,
        nullable: bool,
        default_kind: DefaultKind,
        default_text: String,
        comment: Text,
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

    struct ListedFile {
        path: String,
        modified: i64,
    }

    struct Positions {
        positions: Vec<i64>,
        snapshots: Vec<i64>,
    }

    #[derive(Default)]
    struct SchemaInfo {
        id: i64,
        name: String,
    }

    #[derive(Default)]
    struct RelationInfo {
        is_view: bool,
        name: String,
        columns: Vec<Field>,
        sql: String,
        aliases: Vec<String>,
        comment: Text,
        tags: Vec<Pair>,
    }

    #[derive(Clone)]
    struct MacroParameter {
        name: String,
        /// Empty if it takes any type.
        type_name: String,
        default_text: Text,
        default_type_name: String,
    }

    #[derive(Clone)]
    struct MacroOverload {
        sql: String,
        parameters: Vec<MacroParameter>,
    }

    #[derive(Default)]
    struct MacroInfo {
        id: i64,
        name: String,
        returns_table: bool,
        overloads: Vec<MacroOverload>,
    }

    /// A table, view or macro.
    #[derive(Default)]
    struct Definition {
        schema: SchemaInfo,
        is_macro: bool,
        relation: RelationInfo,
        macro_info: MacroInfo,
    }

    enum OnConflict {
        Fail,
        Ignore,
        Replace,
    }

    #[derive(Clone)]
    struct PartitionExpression {
        function: String,
        constants: Vec<String>,
        column: String,
    }

    #[derive(Clone)]
    struct SortKey {
        expression: String,
        descending: bool,
        nulls_first: bool,
    }

    struct NewTable {
        name: String,
        columns: Vec<Field>,
        partition_by: Vec<PartitionExpression>,
        sort_by: Vec<SortKey>,
        comment: Text,
    }

    enum AlterKind {
        Rename,
        Comment,
        AddColumn,
        DropColumn,
        RenameColumn,
        Retype,
        SetDefault,
        Fill,
        SetNotNull,
        DropNotNull,
        CommentOnColumn,
        PartitionBy,
        SortBy,
    }

    /// Each kind uses the fields that its statement has.
    struct Alter {
        kind: AlterKind,
        path: Vec<String>,
        /// The new name or comment.
        text: Text,
        field: Field,
        /// IF EXISTS, IF NOT EXISTS, or a default that is a constant.
        is_lenient: bool,
        partition_by: Vec<PartitionExpression>,
        sort_by: Vec<SortKey>,
    }

    enum FilterKind {
        Unknown,
        And,
        Or,
        IsNull,
        IsNotNull,
        Equal,
        NotEqual,
        Less,
        LessOrEqual,
        Greater,
        GreaterOrEqual,
    }

    #[derive(Clone)]
    struct Filter {
        kind: FilterKind,
        /// The index of a column, and then those of struct fields.
        path: Vec<usize>,
        /// A function that is applied to the column, if any.
        function: String,
        constant: String,
        children: Vec<Filter>,
    }

    /// A bound as DuckDB holds it: a 128-bit integer, a double or bytes, by the column's type.
    #[derive(Default)]
    struct Bound {
        upper: i64,
        lower: u64,
        number: f64,
        bytes: Vec<u8>,
    }

    #[derive(Default)]
    struct ColumnRange {
        may_be_null: bool,
        may_have_values: bool,
        has_bounds: bool,
        is_exact: bool,
        min: Bound,
        max: Bound,
        /// Of a GEOMETRY: the least and greatest x, y, z and m, and the types in WKB's numbers.
        extent: Vec<f64>,
        geometry_types: Vec<i32>,
        /// Of a VARIANT whose values all have one type.
        shredded_type: String,
    }

    enum SourceKind {
        Stored,
        Constant,
        Position,
        Deletion,
    }

    struct Source {
        kind: SourceKind,
        /// The index of what is stored, or the offset of a position.
        number: i64,
        constant: Text,
        via: Vec<String>,
        children: Vec<Source>,
    }

    struct ReadPlan {
        sources: Vec<Source>,
        /// Whether rows must pass through `select`.
        selects: bool,
        /// The stored column that `select` needs, or -1.
        insertions: i64,
    }

    struct WriteSpec {
        columns: Vec<Field>,
        stored_columns: usize,
        aliases: Vec<String>,
        /// The column whose values go into `WrittenFile::deleted`, or -1.
        deletions: i64,
        partition_by: Vec<String>,
        sort_by: Vec<SortKey>,
        /// SQL for the BLOBs that `Writer::cluster` takes. With these there are no partition or sort keys.
        cluster_by: Vec<String>,
        parquet_options: Vec<Pair>,
        row_group_rows: u64,
        row_group_bytes: u64,
        file_bytes: u64,
        per_thread: bool,
        inline_limit: u64,
        inlines_natively: bool,
        sorts_inlined: bool,
        /// Where the macros of sort keys are found.
        schema: String,
        first_local_row_id: i64,
    }

    struct WriterStats {
        path: String,
        entries: Vec<Pair>,
    }

    struct WrittenFile {
        path: String,
        size: i64,
        footer_size: u32,
        row_count: i64,
        partition_values: Vec<Text>,
        stats: Vec<WriterStats>,
        columns_with_nan: Vec<i64>,
        deleted: Positions,
    }

    struct LeafValues {
        id: i64,
        values: Vec<Text>,
        least: Text,
        greatest: Text,
    }

    /// At most a vector's worth of rows.
    struct InlineRows {
        /// Column after column.
        cells: Vec<Cell>,
        leaves: Vec<LeafValues>,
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

    enum SettingKind {
        Plain,
        Size,
        /// Set for one connection.
        Isolation,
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

    struct SettingDeclaration {
        name: String,
        type_name: String,
        default_text: Text,
        description: String,
        kind: SettingKind,
    }

    enum Unsupported {
        Index,
        Key,
        Check,
        Sequence,
        UserType,
        GeneratedColumn,
        Compression,
        TableOptions,
        PartitionKey,
        Using,
        Comment,
        SecureView,
        ReturnedVirtualColumn,
        OverlappingChanges,
        Function,
    }

    struct AttachmentInfo {
        default_schema: String,
        /// Without any password.
        path: String,
        data_path: String,
        is_read_only: bool,
        is_encrypted: bool,
        is_window: bool,
        /// The name under which a window onto the catalog is to be attached, if it needs one.
        window_name: String,
        window_is_hidden: bool,
    }

    extern "Rust" {
        fn virtual_columns() -> Result<Vec<Field>>;
        fn function_declarations() -> Result<Vec<FunctionDeclaration>>;
        fn setting_declarations() -> Result<Vec<SettingDeclaration>>;
        fn secret_parameters() -> Result<Vec<Pair>>;
        fn attach(
            engine: &Engine,
            name: &str,
            target: &str,
            options: &[Argument],
            read_only: bool,
            must_write: bool,
        ) -> Result<Box<Attachment>>;
        /// `schema` is that of a short form, and the lake's name is not among the arguments.
        fn start_call(name: &str, lake: &str, schema: &Text, arguments: &[Argument]) -> Result<Box<Call>>;
        fn new_marks() -> Box<Marks>;
        fn refusal(what: Unsupported) -> String;
        fn check_field(field: &Field) -> Result<()>;
        fn load_sort_key(sql: &str, lake_name: &str) -> Result<String>;
        fn check_size(text: &str) -> Result<()>;
        fn check_isolation(text: &str) -> Result<()>;
        /// `tokens` are the offsets at which DuckDB's tokens begin. Fails unless the text is one of our statements.
        fn recognize_statement(sql: &str, tokens: &[usize]) -> Result<Box<Statement>>;
        fn may_hold_password(option: &Argument) -> Result<bool>;
        // C++ can add only one element at a time by itself.
        fn extend_numbers(numbers: &mut Vec<i64>, more: &[i64]);
        fn extend_bytes(bytes: &mut Vec<u8>, more: &[u8]);
    }

    extern "Rust" {
        type InterruptPoll;
        fn new_interrupt_poll(flag: UniquePtr<InterruptFlag>) -> Box<InterruptPoll>;
    }

    extern "Rust" {
        type RowReceiver<'a>;
        /// Takes a flat `duckdb_data_chunk`.
        unsafe fn receive(&mut self, chunk: usize) -> Result<()>;
    }

    extern "Rust" {
        type Statement;
        /// The parts of the name of the table that it is aimed at, if any.
        fn target(&self) -> Vec<String>;
        fn takes_dropped_table(&self) -> bool;
        /// What to say if the target is in no lake.
        fn outside_lake(&self, database: &str) -> String;
        /// DuckDB's SQL for it: one statement, or several that alter the target.
        fn to_sql(&self, lake: &str, schema: &str) -> Result<String>;
    }

    extern "Rust" {
        type Attachment;
        fn info(&self) -> Result<AttachmentInfo>;
        fn window(&self) -> Result<Box<Attachment>>;
        fn detach(&self, engine: &Engine) -> Result<()>;
        fn begin(&self, name: &str) -> Result<Box<Session>>;
    }

    // `at` is a snapshot that `resolve` has returned, or -1 for the transaction's own view.
    extern "Rust" {
        type Session;
        fn begin(&self, engine: &Engine) -> Result<()>;
        fn commit(&self, engine: &Engine) -> Result<()>;
        fn rollback(&self, engine: &Engine) -> Result<()>;
        fn checkpoint(&self, engine: &Engine) -> Result<()>;
        fn database_size(&self, engine: &Engine) -> Result<i64>;
        fn resolve(&self, engine: &Engine, unit: &str, value: &str) -> Result<i64>;
        /// All of them if `name` is NULL.
        fn schemas(&self, engine: &Engine, name: &Text, at: i64) -> Result<Vec<SchemaInfo>>;
        fn relations(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Result<Vec<Relation>>;
        fn macros(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Result<Vec<MacroInfo>>;
        fn relation_names(&self, engine: &Engine, schema: i64) -> Result<Vec<String>>;
        fn describe(&self, engine: &Engine, relation: &Relation) -> Result<RelationInfo>;
        /// All of them, each after those that it uses, in SQL that does not name the lake.
        fn exported_definitions(&self, engine: &Engine) -> Result<Vec<Definition>>;
        fn estimate_rows(&self, engine: &Engine, relation: &Relation) -> Result<i64>;
        fn create_schema(&self, engine: &Engine, name: &str, on_conflict: OnConflict) -> Result<()>;
        fn drop_schema(&self, engine: &Engine, name: &str, if_exists: bool, cascade: bool) -> Result<()>;
        fn create_table(&self, engine: &Engine, schema: i64, table: &NewTable, on_conflict: OnConflict) -> Result<()>;
        fn create_view(&self, engine: &Engine, schema: i64, view: &RelationInfo, on_conflict: OnConflict)
        -> Result<()>;
        fn create_macro(&self, engine: &Engine, schema: i64, info: &MacroInfo, on_conflict: OnConflict) -> Result<()>;
        fn drop_relation(&self, engine: &Engine, schema: i64, name: &str, is_view: bool) -> Result<()>;
        fn drop_macro(&self, engine: &Engine, schema: i64, name: &str, returns_table: bool) -> Result<()>;
        /// Makes all of the changes or none.
        fn alter(&self, engine: &Engine, schema: i64, name: &str, is_view: bool, alters: &[Alter]) -> Result<()>;
        fn scan(&self, engine: &Engine, relation: &Relation) -> Result<Box<Scan>>;
        fn can_fill(&self, engine: &Engine, relation: &Relation, column: usize) -> Result<bool>;
        fn writer(&self, engine: &Engine, relation: &Relation, updates: bool, merges: bool) -> Result<Box<Writer>>;
        fn append(&self, engine: &Engine, writer: &Writer) -> Result<()>;
        fn delete_rows(&self, engine: &Engine, relation: &Relation, marks: &Marks) -> Result<()>;
    }

    extern "Rust" {
        type Relation;
        /// Differs between all definitions that are in memory.
        fn identity(&self) -> usize;
        fn duplicate(&self) -> Box<Relation>;
    }

    extern "Rust" {
        type Scan;
        fn table_name(&self) -> String;
        fn columns(&self) -> Result<Vec<Field>>;
        fn signature(&self) -> Result<String>;
        fn narrowed(&self, engine: &Engine, filter: &Filter, feeds_delete: bool) -> Result<Box<Scan>>;
        fn ordered_by(&self, engine: &Engine, column: usize, descending: bool) -> Result<Box<Scan>>;
        /// Moves the files that a filter covers wholly into `marks`, and adds their rows to `rows`.
        fn without_covered(
            &self,
            engine: &Engine,
            filter: &Filter,
            marks: &mut Marks,
            rows: &mut u64,
        ) -> Result<Box<Scan>>;
        fn estimated_rows(&self, engine: &Engine) -> Result<u64>;
        /// -1 if only reading the rows can tell.
        fn count(&self, engine: &Engine) -> Result<i64>;
        fn range(&self, engine: &Engine, column_id: i64, at_any_cost: bool) -> Result<ColumnRange>;
        fn part_count(&self, engine: &Engine) -> Result<usize>;
        fn may_match(&self, engine: &Engine, part: usize, filter: &Filter) -> Result<bool>;
        fn part_constant(&self, engine: &Engine, part: usize, column_id: i64) -> Result<Text>;
        fn open_part(&self, engine: &Engine, part: usize) -> Result<Box<PartRead>>;
    }

    extern "Rust" {
        type PartRead;
        fn is_inlined(&self) -> bool;
        fn file(&self) -> Result<OpenFile>;
        /// Always fails, with the engine's error and what it means for the table.
        fn fail_to_open(&self, error: &str) -> Result<()>;
        fn inlined_columns(&self) -> Result<Vec<Field>>;
        /// Decodes the rows through the engine the first time.
        fn inlined_rows(&self) -> Result<SharedPtr<Native>>;
        fn plan(&self, stored: &[Field], wanted: &[i64]) -> Result<ReadPlan>;
        fn select(
            &self,
            engine: &Engine,
            positions: &[i64],
            insertions: &[i64],
            kept: &mut [u32],
            deletions: &mut [i64],
        ) -> Result<usize>;
    }

    extern "Rust" {
        type Writer;
        fn spec(&self) -> Result<WriteSpec>;
        fn begin_file(&self, engine: &Engine, partition_values: &[Text]) -> Result<OpenFile>;
        fn stored_row_group(&self, path: &str, rows: usize);
        fn end_file(&self, file: WrittenFile) -> Result<()>;
        /// Gives each row a file and a place in the order. `ends` cut `bytes` into the keys of one row after another.
        fn cluster(&self, bytes: &[u8], ends: &[usize], files: &mut [i64], places: &mut [i64]) -> Result<()>;
        /// Takes all of the rows or none.
        fn offer_inline(&self, rows: Vec<InlineRows>) -> Result<bool>;
    }

    extern "Rust" {
        type Marks;
        fn mark(&self, parts: &[i64], positions: &[i64], fresh: &mut [u32]) -> Result<usize>;
    }

    extern "Rust" {
        type Jobs<'a>;
        fn job_count(&self) -> usize;
        fn job_writer(&self, job: usize) -> Result<Box<Writer>>;
        /// Where each run of parts ends. One thread reads a run.
        fn job_runs(&self, job: usize) -> Result<Vec<usize>>;
        fn job_part(&self, job: usize, part: usize) -> Result<Box<PartRead>>;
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

    unsafe extern "C++" {
        include!("engine.hpp");

        /// That of the core that we link, such as "v1.5.5".
        fn LinkedVersion() -> Result<String>;
        /// Takes a `duckdb_database`.
        unsafe fn RegisterExtension(database: usize) -> Result<()>;

        type Native;
        fn DecodeRows(columns: &[Field], cells: &[Cell]) -> Result<SharedPtr<Native>>;
        fn LeafValuesOf(columns: &[Field], rows: &Native) -> Result<Vec<LeafValues>>;
        // These take a `duckdb_data_chunk`.
        unsafe fn ColumnTypeName(chunk: usize, column: usize) -> Result<String>;
        unsafe fn CellAsText(chunk: usize, column: usize, row: usize) -> Result<String>;
        unsafe fn CellAsNative(chunk: usize, column: usize, row: usize) -> Result<SharedPtr<Native>>;
        /// NULL if no text gives the value back exactly.
        fn NativeAsText(native: &Native) -> Result<Text>;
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
        fn Warn(&self, message: &str) -> Result<()>;
        fn ReportProgress(&self, done: f64);
        fn Setting(&self, name: &str) -> Result<Text>;
        /// The options of a secret, or of the unnamed one. There are none if it does not exist.
        fn Secret(&self, kind: &str, name: &str) -> Result<Vec<Argument>>;
        fn Convert(&self, text: &str, from: &Field, to: &Field) -> Result<String>;
        fn TimeBeforeNow(&self, interval: &str) -> Result<i64>;
        fn ColumnsIn(&self, expression: &str) -> Result<Vec<String>>;
        /// Fails unless the expression can be evaluated over these columns, with the macros of the lake's schema.
        fn CheckExpression(&self, expression: &str, columns: &[Field], schema: &str) -> Result<()>;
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
        /// Fills in the file's sizes.
        fn WritePositions(
            &self,
            file: &mut OpenFile,
            columns: &[Field],
            data_file: &str,
            positions: &[i64],
            snapshots: &[i64],
        ) -> Result<()>;
        fn ContainsNull(&self, part: Box<PartRead>, column: &Field) -> Result<bool>;
        fn ReadRows(
            &self,
            part: Box<PartRead>,
            columns: &[Field],
            expressions: &[String],
            share: f64,
            seed: i64,
            receiver: &mut RowReceiver,
        ) -> Result<()>;
        fn Rewrite(&self, jobs: &Jobs) -> Result<()>;
        fn AttachMetadata(&self, name: &str, path: &str, options: &[Pair]) -> Result<UniquePtr<MetadataDatabase>>;
    }

    unsafe extern "C++" {
        include!("append.hpp");

        type SourceInspector;
        /// The catalog, schema and name of the table or view that a text names, or nothing.
        fn FindRelation(&self, name: &str) -> Result<Vec<String>>;
        fn Describe(&self, query: &str) -> Result<Vec<Field>>;
        /// The table functions that a query would read, and "cte" for each use of a common table expression.
        fn Scans(&self, query: &str) -> Result<Vec<String>>;
        fn QueryFiles(&self, query: &str, receiver: &mut RowReceiver) -> Result<()>;
        fn QuerySession(&self, query: &str, receiver: &mut RowReceiver) -> Result<()>;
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
