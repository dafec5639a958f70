//! Writers, the form of their files, and the jobs that copy rows.

use crate::write::{FormChooser, Jobs, Writer, can_inline_variants, default_dictionary_limit};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    unsafe extern "C++" {
        include!("ducklake/src/bridge/scan.rs.h");
        include!("write/inlining.hpp");
        include!("write/rewrite.hpp");

        type Engine = crate::bridge::engine::ffi::Engine;
        type PartRead = crate::scan::PartRead;
        type Cell = crate::bridge::values::ffi::Cell;
        type Field = crate::bridge::values::ffi::Field;
        type LeafValues = crate::bridge::values::ffi::LeafValues;
        type Native = crate::bridge::values::ffi::Native;
        type OpenFile = crate::bridge::values::ffi::OpenFile;
        type Pair = crate::bridge::values::ffi::Pair;
        type Positions = crate::bridge::values::ffi::Positions;
        type SortKey = crate::bridge::values::ffi::SortKey;
        type Terms = crate::bridge::values::ffi::Terms;
        type Text = crate::bridge::values::ffi::Text;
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
        schema: Vec<String>,
        first_local_row_id: i64,
    }

    struct Computation {
        /// The index of the column that gets the value.
        column: usize,
        terms: Terms,
        /// What the message of an error begins with. If it is empty, the error stays as it is.
        failure: String,
    }

    struct RowCheck {
        terms: Terms,
        /// The message for a row for which it is false.
        violation: String,
    }

    /// What is done to each row before it is stored, in this order.
    struct RowRules {
        computed: Vec<Computation>,
        /// The indexes of the columns that must not be NULL.
        required: Vec<usize>,
        checks: Vec<RowCheck>,
    }

    struct WriterStats {
        path: String,
        entries: Vec<Pair>,
    }

    /// The start of the greatest among one leaf's texts or BLOBs that are too long to be a bound.
    struct LongValue {
        column: i64,
        start: Vec<u8>,
    }

    struct WrittenFile {
        path: String,
        size: i64,
        footer_size: u32,
        row_group_count: u32,
        row_count: i64,
        partition_values: Vec<Text>,
        stats: Vec<WriterStats>,
        columns_with_nan: Vec<i64>,
        long_values: Vec<LongValue>,
        deleted: Positions,
    }

    /// At most a vector's worth of rows.
    struct InlineRows {
        /// Column after column.
        cells: Vec<Cell>,
        leaves: Vec<LeafValues>,
    }

    struct KindCount {
        /// DuckDB's name for a kind of value within a VARIANT, such as `BOOL_TRUE`.
        kind: String,
        count: u64,
    }

    struct DecimalSize {
        width: u8,
        scale: u8,
    }

    /// What some VARIANT values hold at one path.
    struct VariantPath {
        /// Of a member of an object.
        key: Vec<u8>,
        counts: Vec<KindCount>,
        decimals: Vec<DecimalSize>,
        has_string_of_64_bytes: bool,
        /// One below 1, in at most 64 bits.
        has_small_decimal: bool,
        /// One from 2^63 up.
        has_huge_unsigned: bool,
        has_negative_zero: bool,
        members: Vec<VariantPath>,
        /// At most one, for the elements of all arrays.
        element: Vec<VariantPath>,
    }

    /// What the leaves of one column hold.
    struct ColumnSurvey {
        index: usize,
        /// Among 128-bit integers, and at most the greatest `u64`.
        greatest_magnitude: u64,
        has_negative_interval_part: bool,
        has_fraction_of_millisecond: bool,
        greatest_interval_micros: i64,
        changes_zoned_time: bool,
        has_signed_zero_or_nan: bool,
        /// A size that the column's dictionary would reach if it may take different values for one, or else the
        /// greatest `u64`.
        mixing_dictionary_size: u64,
        variants: VariantPath,
    }

    struct RowGroupSurvey {
        row_count: u64,
        /// Without the columns whose types have nothing to tell.
        columns: Vec<ColumnSurvey>,
        /// The ids of leaves.
        columns_with_nan: Vec<i64>,
        long_values: Vec<LongValue>,
    }

    enum Placement {
        OpenFile,
        NewFile,
    }

    struct StoredColumn {
        /// With the types that the file has.
        field: Field,
        /// Whether some of its leaves are stored as their text forms.
        is_text: bool,
        widens_small_decimals: bool,
    }

    /// How one file holds its rows.
    struct FileForm {
        columns: Vec<StoredColumn>,
        /// The VARIANT columns whose shredding is prescribed, each with that as its type.
        shredding: Vec<Field>,
        /// -1 leaves it to the Parquet writer.
        dictionary_limit: i64,
        /// Whether the rows must be copied, so that no two share any memory.
        copies_rows: bool,
    }

    extern "Rust" {
        #[derive(ExternType)]
        type Writer;
        fn spec(&self) -> Result<WriteSpec>;
        fn rules_for_copies(&self) -> Result<RowRules>;
        /// Always fails, for one of the required columns.
        fn fail_for_null(&self, column: usize) -> Result<()>;
        fn form_chooser(&self) -> Box<FormChooser>;
        fn begin_file(&self, engine: &Engine, partition_values: &[Text]) -> Result<OpenFile>;
        fn stored_row_group(&self, path: &str, rows: usize);
        fn end_file(&self, file: WrittenFile) -> Result<()>;
        /// Gives each row a file and a place in the order. `ends` cut `bytes` into the keys of one row after another.
        fn cluster(&self, bytes: &[u8], ends: &[usize], files: &mut [i64], places: &mut [i64]) -> Result<()>;
        /// Whether the catalog gives these rows back, and a flush can then store them.
        fn can_inline(&self, rows: &RowGroupSurvey) -> Result<bool>;
        /// The same for the VARIANT values of one column, in a DuckDB catalog or another.
        fn can_inline_variants(column: &Field, variants: &VariantPath, natively: bool) -> Result<bool>;
        fn is_small(&self, rows: usize, bytes: usize) -> bool;
        /// Takes all of the rows or none.
        fn offer_inline(&self, rows: Vec<InlineRows>) -> Result<bool>;
    }

    extern "Rust" {
        type FormChooser;
        /// Says which file of a series takes the rows. `has_room` tells whether a file is open and could grow.
        fn place(&mut self, rows: &RowGroupSurvey, has_room: bool) -> Result<Placement>;
        /// That of the file in which rows were last placed.
        fn form(&self) -> Result<FileForm>;
        /// The most entries that the Parquet writer puts in a dictionary, unless it is given a limit.
        fn default_dictionary_limit(row_count: u64) -> u64;
    }

    extern "Rust" {
        type Jobs<'a>;
        fn job_count(&self) -> usize;
        fn job_writer(&self, job: usize) -> Result<Box<Writer>>;
        /// Where each run of parts ends. One thread reads a run.
        fn job_runs(&self, job: usize) -> Result<Vec<usize>>;
        fn job_part(&self, job: usize, part: usize) -> Result<Box<PartRead>>;
    }

    unsafe extern "C++" {
        fn RunJobs(engine: &Engine, jobs: &Jobs) -> Result<()>;
        /// `cells` go column after column.
        fn DecodeInlined(engine: &Engine, columns: &[Field], cells: &[Cell]) -> Result<SharedPtr<Native>>;
        /// The cell for a DuckDB catalog or another, or NULL if that would not give the value back exactly.
        fn RecodeCell(engine: &Engine, column: &Field, cell: &Cell, natively: bool) -> Result<Cell>;
    }
}
