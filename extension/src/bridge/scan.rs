//! Scans, their filters and their parts.

use crate::scan::{KeyReceiver, Marks, PartRead, Scan, new_marks, virtual_columns};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    unsafe extern "C++" {
        include!("ducklake/src/bridge/engine.rs.h");
        include!("scan/keys.hpp");
        include!("scan/row_reads.hpp");
        include!("scan/search.hpp");

        type Engine = crate::bridge::engine::ffi::Engine;
        type Field = crate::bridge::values::ffi::Field;
        type Native = crate::bridge::values::ffi::Native;
        type OpenFile = crate::bridge::values::ffi::OpenFile;
        type RowReceiver<'a> = crate::bridge::vectors::RowReceiver<'a>;
        type Terms = crate::bridge::values::ffi::Terms;
        type Text = crate::bridge::values::ffi::Text;
        type SearchConditions;
    }

    enum FilterKind {
        /// An expression that is not described.
        Other,
        Column,
        /// A field of the struct that is its operand.
        Field,
        Constant,
        /// A call with one argument.
        Function,
        /// Its text is the name of the type.
        Cast,
        And,
        Or,
        Not,
        IsNull,
        IsNotNull,
        /// Its first operand is among the others.
        In,
        Equal,
        NotDistinct,
        NotEqual,
        Less,
        LessOrEqual,
        Greater,
        GreaterOrEqual,
    }

    /// A condition on a table's rows, or a part of one.
    struct Filter {
        kind: FilterKind,
        /// Of a column in its table, or of a field in its struct.
        index: usize,
        /// A constant's text form, or a function's name.
        text: Text,
        /// Whether it has the same type as the first of the operands that it is among.
        has_type_of_first: bool,
        operands: Vec<Filter>,
    }

    /// What a test of one column involves.
    struct TestTraits {
        can_fail: bool,
        tests_distinctness: bool,
        // Among its constants.
        has_float_zero: bool,
        has_nan: bool,
    }

    /// A filter that the rows of a part must pass.
    struct ColumnFilter {
        /// The index of the column among those that are wanted.
        wanted: usize,
        column_id: i64,
        /// The index of what is read for the column, if anything is.
        slot: usize,
        /// Whether the part stores the column with the type and the layout that are wanted.
        is_verbatim: bool,
        /// Whether the query is right even if the filter is ignored.
        is_optional: bool,
        test: TestTraits,
    }

    enum FilterPlace {
        Reader,
        AfterReading,
        Nowhere,
    }

    enum ScanPurpose {
        Query,
        /// To find the rows that a statement deletes or updates.
        Delete,
    }

    /// What a statement does with the rows of a scan.
    enum ScanRole {
        Source,
        /// It deletes or updates some.
        Target,
        /// The same, and it may insert for those that it does not find.
        MergeTarget,
    }

    /// How much may be spent on finding a column's bounds.
    enum BoundsEffort {
        Cheap,
        Exact,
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
        /// The positions outside this range may be skipped. An empty one stands for all.
        first_position: i64,
        end_position: i64,
    }

    extern "Rust" {
        fn virtual_columns() -> Result<Vec<Field>>;
    }

    extern "Rust" {
        #[derive(ExternType)]
        type Scan;
        fn table_name(&self) -> String;
        fn columns(&self) -> Result<Vec<Field>>;
        fn signature(&self) -> Result<String>;
        fn narrowed(&self, engine: &Engine, filter: &Filter, purpose: ScanPurpose) -> Result<Box<Scan>>;
        /// Leaves out the rows that the index of a key rules out.
        fn narrowed_by_keys(&self, engine: &Engine) -> Result<Box<Scan>>;
        fn ordered_by(&self, engine: &Engine, column: usize, descending: bool) -> Result<Box<Scan>>;
        /// Moves the files that a filter covers wholly into `marks`, and adds their rows to `rows`.
        fn without_covered(
            &self,
            engine: &Engine,
            filter: &Filter,
            marks: &mut Marks,
            rows: &mut u64,
        ) -> Result<Box<Scan>>;
        /// Whether the commit may repeat its search, so that no statistics may shape its plan.
        fn is_watched(&self, engine: &Engine, role: ScanRole) -> Result<bool>;
        /// Call it as the scan begins. `conditions` may be null, and `key_columns` are indexes.
        fn note_search(
            &self,
            engine: &Engine,
            role: ScanRole,
            conditions: SharedPtr<SearchConditions>,
            key_columns: &[usize],
        ) -> Result<()>;
        fn estimated_rows(&self, engine: &Engine) -> Result<u64>;
        /// -1 if only reading the rows can tell.
        fn count(&self, engine: &Engine) -> Result<i64>;
        fn range(&self, engine: &Engine, column_id: i64, effort: BoundsEffort) -> Result<ColumnRange>;
        /// How many data files the table has, whatever the filter.
        fn all_files(&self, engine: &Engine) -> Result<usize>;
        fn part_count(&self, engine: &Engine) -> Result<usize>;
        fn may_match(&self, engine: &Engine, part: usize, filter: &Filter) -> Result<bool>;
        fn part_constant(&self, engine: &Engine, part: usize, column_id: i64) -> Result<Text>;
        fn open_part(&self, engine: &Engine, part: usize) -> Result<Box<PartRead>>;
    }

    extern "Rust" {
        #[derive(ExternType)]
        type PartRead;
        fn is_inlined(&self) -> bool;
        /// Whether an optional filter with that many constants can save more than it costs.
        fn repays_filter(&self, constants: usize) -> bool;
        fn file(&self) -> Result<OpenFile>;
        /// Always fails, with the engine's error and what it means for the table.
        fn fail_to_open(&self, error: &str) -> Result<()>;
        /// The message for a stored value that the engine could not give its declared type.
        fn undeclared_value(&self, column_id: i64, error: &str) -> Result<String>;
        fn inlined_columns(&self) -> Result<Vec<Field>>;
        /// Decodes the rows through the engine the first time.
        fn inlined_rows(&self, engine: &Engine) -> Result<SharedPtr<Native>>;
        fn plan(&self, stored: &[Field], wanted: &[i64]) -> Result<ReadPlan>;
        /// Says for each filter where it is to be applied.
        fn place_filters(&self, plan: &ReadPlan, filters: &[ColumnFilter]) -> Result<Vec<FilterPlace>>;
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
        #[derive(ExternType)]
        type Marks;
        fn new_marks() -> Box<Marks>;
        fn mark(&self, parts: &[i64], positions: &[i64], row_ids: &[i64], fresh: &mut [u32]) -> Result<usize>;
    }

    extern "Rust" {
        type KeyReceiver<'a>;
        /// `ends` cut `bytes` into the keys. The row ids and the snapshots are empty unless they were asked for.
        fn receive(
            &mut self,
            positions: &[i64],
            row_ids: &[i64],
            snapshots: &[i64],
            bytes: &[u8],
            ends: &[usize],
        ) -> Result<()>;
    }

    unsafe extern "C++" {
        /// Reads the keys of the rows in which no term is NULL. `numbers` are the position, and perhaps the row id and the
        /// snapshot.
        fn ReadRowKeys(
            engine: &Engine,
            part: Box<PartRead>,
            terms: &Terms,
            numbers: &[Field],
            receiver: &mut KeyReceiver,
        ) -> Result<()>;
        fn KeyOf(columns: &[Field], texts: &[String]) -> Result<Vec<u8>>;
        /// Returns false if no row satisfies the condition.
        fn FindRow(
            engine: &Engine,
            part: Box<PartRead>,
            terms: &Terms,
            condition: &str,
            texts: &mut Vec<Text>,
        ) -> Result<bool>;
        fn ContainsNull(engine: &Engine, part: Box<PartRead>, column: &Field) -> Result<bool>;
        /// Reads three BIGINT columns of the rows that meet the conditions, which may be null. If the conditions have
        /// keys, the hash of the row's follows.
        fn FindCandidates(
            engine: &Engine,
            part: Box<PartRead>,
            columns: &[Field],
            conditions: &SharedPtr<SearchConditions>,
            receiver: &mut RowReceiver,
        ) -> Result<()>;
        fn ReadKeys(conditions: &SearchConditions, receiver: &mut RowReceiver) -> Result<()>;
        /// Evaluates expressions over a share of the part's rows, which the seed draws.
        fn ReadRows(
            engine: &Engine,
            part: Box<PartRead>,
            columns: &[Field],
            expressions: &[String],
            share: f64,
            seed: i64,
            receiver: &mut RowReceiver,
        ) -> Result<()>;
    }
}
