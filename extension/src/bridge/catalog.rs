//! ATTACH, transactions, and the objects in a lake.

use crate::catalog::{Attachment, Relation, Reruns, Session, attach, can_be_read_again, is_generator, refusal};

#[cxx::bridge(namespace = "ducklake")]
pub mod ffi {
    unsafe extern "C++" {
        include!("ducklake/src/bridge/write.rs.h");
        include!("statement/repetition.hpp");

        type Engine = crate::bridge::engine::ffi::Engine;
        type Marks = crate::scan::Marks;
        type Scan = crate::scan::Scan;
        type Argument = crate::bridge::values::ffi::Argument;
        type DefaultKind = crate::bridge::values::ffi::DefaultKind;
        type Field = crate::bridge::values::ffi::Field;
        type Pair = crate::bridge::values::ffi::Pair;
        type RowRules = crate::bridge::write::ffi::RowRules;
        type SortKey = crate::bridge::values::ffi::SortKey;
        type Text = crate::bridge::values::ffi::Text;
        type Writer = crate::write::Writer;

        type Repetition;
        /// Runs the statement to its end, and keeps its result.
        fn Run(self: Pin<&mut Repetition>, may_use_plan: bool) -> Result<()>;
    }

    struct AttachRequest {
        name: String,
        /// What follows `ducklake:`.
        target: String,
        options: Vec<Argument>,
        is_read_only: bool,
        /// Whether the statement has the option READ_WRITE.
        insists_on_writing: bool,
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

    /// The schemas above one, outermost first, and then that schema.
    #[derive(Clone, Default)]
    struct SchemaInfo {
        ids: Vec<i64>,
        names: Vec<String>,
    }

    #[derive(Default)]
    struct RelationInfo {
        is_view: bool,
        name: String,
        columns: Vec<Field>,
        /// The names of the generated columns, each with its SQL.
        generated: Vec<Pair>,
        /// Other than NOT NULL.
        constraints: Vec<TableConstraint>,
        /// The SQL that follows the columns in CREATE TABLE, for the partition and sort keys.
        layout: String,
        sql: String,
        aliases: Vec<String>,
        comment: Text,
        tags: Vec<Pair>,
        /// Of a view, by the names that its query gives.
        column_comments: Vec<Pair>,
    }

    /// Both fields are empty for no type.
    #[derive(Clone, Default)]
    struct ParameterType {
        /// The name of a scalar type. A new nested type has those of the scalars within it.
        leaves: Vec<String>,
        nested_sql: String,
    }

    #[derive(Clone)]
    struct MacroParameter {
        name: String,
        ty: ParameterType,
        has_default: bool,
        /// The default's text form. A stored one that has neither SQL nor a type cannot be read.
        default_text: Text,
        default_type: ParameterType,
        /// SQL that gives a NULL, nested or variant default exactly, if there is any.
        default_sql: Text,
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

    /// The kind of object that a statement names.
    enum EntryKind {
        Table,
        View,
        Macro,
        TableMacro,
        Index,
        Sequence,
        Type,
        Other,
    }

    struct DefaultClause {
        kind: DefaultKind,
        sql: String,
        /// Whether it is known to have one value always. CREATE TABLE finds that out only for a literal.
        is_constant: bool,
        /// The text form of that value.
        value: Text,
        /// Whether it is a literal number.
        is_number: bool,
    }

    struct NewColumn {
        /// Without its default.
        field: Field,
        default_clause: DefaultClause,
        /// The SQL of a generated column, or else empty.
        generated: String,
        /// Counts only in CREATE TABLE.
        is_required: bool,
    }

    enum ConstraintKind {
        Check,
        PrimaryKey,
        Unique,
        ForeignKey,
        Index,
        UniqueIndex,
    }

    /// Each kind uses the fields that its SQL has.
    struct TableConstraint {
        kind: ConstraintKind,
        /// Of an index, or of the table that a foreign key refers to.
        name: String,
        /// Those of a stored index are the ones that its expressions mention.
        columns: Vec<String>,
        parent_columns: Vec<String>,
        /// Of a stored foreign key, the places of those among the parent's columns that are not generated.
        parent_places: Vec<usize>,
        expressions: Vec<String>,
        /// Whether a key is written in its column's definition.
        is_inline: bool,
        comment: Text,
    }

    #[derive(Clone, Default)]
    struct SequenceInfo {
        /// Empty for a new one.
        uuid: String,
        start: i64,
        increment: i64,
        min: i64,
        max: i64,
        cycles: bool,
    }

    /// A sequence or a named type.
    struct ObjectInfo {
        id: i64,
        kind: EntryKind,
        name: String,
        comment: Text,
        sequence: SequenceInfo,
        /// One for a type.
        field: Vec<Field>,
    }

    struct SequenceState {
        /// Beyond the bounds if no value is left.
        next: i64,
        has_last: bool,
        last: i64,
    }

    struct PartitionExpression {
        /// Empty if the key is no call.
        function: String,
        /// The arguments before the last.
        constants: Vec<String>,
        /// NULL unless the key, or the call's last argument, is the plain name of a column.
        column: Text,
    }

    struct NewTable {
        name: String,
        columns: Vec<NewColumn>,
        constraints: Vec<TableConstraint>,
        partition_by: Vec<PartitionExpression>,
        sort_by: Vec<SortKey>,
        comment: Text,
        options: Vec<Argument>,
    }

    struct NewView {
        name: String,
        sql: String,
        aliases: Vec<String>,
        comment: Text,
        column_comments: Vec<Pair>,
        is_secure: bool,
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
        SetOptions,
        /// Their names are in `path`.
        ResetOptions,
        AddConstraint,
        /// Any other form of ALTER.
        Other,
    }

    /// Each kind uses the fields that its statement has.
    struct Alter {
        kind: AlterKind,
        path: Vec<String>,
        /// The new name or comment, the value to fill in, or the SQL after USING if that is more than a cast.
        text: Text,
        /// The new column, type or default.
        column: NewColumn,
        /// IF EXISTS or IF NOT EXISTS.
        is_conditional: bool,
        cascade: bool,
        constraint: TableConstraint,
        /// For a comment on the column of a view, the names that its query gives.
        query_columns: Vec<String>,
        partition_by: Vec<PartitionExpression>,
        sort_by: Vec<SortKey>,
        options: Vec<Argument>,
    }

    /// The rows that a writer is for.
    enum WriteStream {
        Inserted,
        /// The new versions of rows, each followed by its row id.
        Updated,
    }

    enum Unsupported {
        Alteration,
        AddedGeneratedColumn,
        PartitionKey,
        Comment,
        SecureView,
        ReturnedVirtualColumn,
        OverlappingChanges,
        Function,
    }

    extern "Rust" {
        fn attach(engine: &Engine, request: &AttachRequest) -> Result<Box<Attachment>>;
        /// The message that refuses something, and says what to do instead.
        fn refusal(what: Unsupported) -> String;
    }

    extern "Rust" {
        type Attachment;
        fn info(&self) -> Result<AttachmentInfo>;
        fn window(&self) -> Result<Box<Attachment>>;
        fn detach(&self, engine: &Engine) -> Result<()>;
        fn begin(&self, name: &str) -> Result<Box<Session>>;
        /// Whether to start a worker. It must call `maintain`, or else `release_maintenance`.
        fn claim_maintenance(&self) -> bool;
        fn maintain(&self, engine: &Engine) -> Result<()>;
        fn release_maintenance(&self);
        /// Asks the worker to end, and returns how many milliseconds it has for that.
        fn close_maintenance(&self) -> u64;
    }

    // `at` is a snapshot that `resolve` has returned, or -1 for the transaction's own view.
    extern "Rust" {
        #[derive(ExternType)]
        type Session;
        fn begin(&self, engine: &Engine) -> Result<()>;
        fn commit(&self, engine: &Engine) -> Result<()>;
        fn rollback(&self, engine: &Engine) -> Result<()>;
        fn checkpoint(&self, engine: &Engine) -> Result<()>;
        fn database_size(&self, engine: &Engine) -> Result<i64>;
        fn resolve(&self, engine: &Engine, unit: &str, value: &str) -> Result<i64>;
        /// Those that the host can express, each after its parent.
        fn schemas(&self, engine: &Engine) -> Result<Vec<SchemaInfo>>;
        /// One or none. `must_exist` allows an error that says why there is none.
        fn schema(&self, engine: &Engine, name: &[String], at: i64, must_exist: bool) -> Result<Vec<SchemaInfo>>;
        /// Fails if a copy of the schema would lack what the host does not list.
        fn require_copyable(&self, engine: &Engine, schema: i64) -> Result<()>;
        /// All of them if `name` is NULL.
        fn relations(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Result<Vec<Relation>>;
        fn macros(&self, engine: &Engine, schema: i64, name: &Text, at: i64) -> Result<Vec<MacroInfo>>;
        fn relation_names(&self, engine: &Engine, schema: i64) -> Result<Vec<String>>;
        fn describe(&self, engine: &Engine, relation: &Relation) -> Result<RelationInfo>;
        /// All of them, each after those that it uses, in SQL that does not name the lake.
        fn exported_definitions(&self, engine: &Engine) -> Result<Vec<Definition>>;
        fn estimate_rows(&self, engine: &Engine, relation: &Relation) -> Result<i64>;
        fn create_schema(&self, engine: &Engine, name: &[String], on_conflict: OnConflict) -> Result<()>;
        fn drop_schema(&self, engine: &Engine, name: &[String], if_exists: bool, cascade: bool) -> Result<()>;
        fn create_table(&self, engine: &Engine, schema: i64, table: &NewTable, on_conflict: OnConflict) -> Result<()>;
        /// The column that CREATE TABLE AS makes of one in its query's result. Fails if the lake cannot store it.
        fn column_for_result(&self, engine: &Engine, field: &Field) -> Result<Field>;
        fn create_view(&self, engine: &Engine, schema: i64, view: &NewView, on_conflict: OnConflict) -> Result<()>;
        fn create_macro(&self, engine: &Engine, schema: i64, info: &MacroInfo, on_conflict: OnConflict) -> Result<()>;
        fn create_index(
            &self,
            engine: &Engine,
            table: &Relation,
            index: &TableConstraint,
            on_conflict: OnConflict,
        ) -> Result<()>;
        /// Those that have an index, or the one that has the index of a name.
        fn indexed_tables(&self, engine: &Engine, schema: i64, index: &Text) -> Result<Vec<Relation>>;
        fn objects(
            &self,
            engine: &Engine,
            schema: i64,
            kind: EntryKind,
            name: &Text,
            at: i64,
        ) -> Result<Vec<ObjectInfo>>;
        fn create_object(
            &self,
            engine: &Engine,
            schema: i64,
            object: &ObjectInfo,
            on_conflict: OnConflict,
        ) -> Result<()>;
        fn next_values(&self, engine: &Engine, sequence: &ObjectInfo, values: &mut [i64]) -> Result<()>;
        fn current_value(&self, engine: &Engine, sequence: &ObjectInfo) -> Result<i64>;
        fn set_value(&self, engine: &Engine, sequence: &ObjectInfo, value: i64, is_drawn: bool) -> Result<()>;
        fn sequence_state(&self, engine: &Engine, sequence: &ObjectInfo) -> Result<SequenceState>;
        fn drop_entry(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind, cascade: bool) -> Result<()>;
        /// Makes all of the changes or none.
        fn alter(&self, engine: &Engine, schema: i64, name: &str, kind: EntryKind, alters: &[Alter]) -> Result<()>;
        fn scan(&self, engine: &Engine, relation: &Relation) -> Result<Box<Scan>>;
        fn can_fill(&self, engine: &Engine, relation: &Relation, column: usize) -> Result<bool>;
        fn writer(&self, engine: &Engine, relation: &Relation, stream: WriteStream) -> Result<Box<Writer>>;
        fn rules_for_new_rows(&self, engine: &Engine, writer: &Writer) -> Result<RowRules>;
        /// Call it when a statement has made all of its changes. It fails if they break a key.
        fn check_statement(&self, engine: &Engine) -> Result<()>;
        fn append(&self, engine: &Engine, writer: &Writer) -> Result<()>;
        /// Call it after a statement that has inserted rows, other than new versions of updated ones.
        fn note_insert(&self, engine: &Engine, relation: &Relation) -> Result<()>;
        fn commit_statement(&self, engine: &Engine, microseconds_run: u64) -> Result<Box<Reruns>>;
        fn run_again(&self, engine: &Engine, reruns: &mut Reruns, statement: Pin<&mut Repetition>) -> Result<()>;
        fn find_again(&self, engine: &Engine, earlier: &Relation) -> Result<Box<Relation>>;
        fn delete_rows(&self, engine: &Engine, relation: &Relation, marks: &Marks) -> Result<()>;
    }

    extern "Rust" {
        type Relation;
        /// Differs between all definitions that are in memory.
        fn identity(&self) -> usize;
        fn duplicate(&self) -> Box<Relation>;
    }

    /// Why a statement cannot run again.
    enum Obstacle {
        SourceIsSpent,
        OtherColumns,
        MadeByClient,
    }

    extern "Rust" {
        type Reruns;
        fn has_committed(&self) -> bool;
        fn give_up(&self, obstacle: Obstacle) -> Result<()>;
    }

    extern "Rust" {
        fn can_be_read_again(function: &str, reads_pipe: bool) -> bool;
        fn is_generator(function: &str) -> bool;
    }
}
