//! The `changes_made` of a snapshot.

use super::text::names::{split_list, take_quoted};
use super::{ObjectId, SchemaName, quote};

/// One item of a snapshot's log entry. An id is that of the object named or, for changes to rows and files, the table.
///
/// The variants are in the order in which they are written. Pairs of names are a schema and an entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// `dropped_schema`.
    DroppedSchema(ObjectId),
    /// `dropped_table`.
    DroppedTable(ObjectId),
    /// `dropped_view`.
    DroppedView(ObjectId),
    /// `created_schema`.
    CreatedSchema(SchemaName),
    /// `created_table`, which also stands for a rename to this name.
    CreatedTable(SchemaName, String),
    /// `created_view`, which also stands for a rename to this name.
    CreatedView(SchemaName, String),
    /// `created_scalar_macro`.
    CreatedScalarMacro(SchemaName, String),
    /// `created_table_macro`.
    CreatedTableMacro(SchemaName, String),
    /// `dropped_scalar_macro`.
    DroppedScalarMacro(ObjectId),
    /// `dropped_table_macro`.
    DroppedTableMacro(ObjectId),
    /// Rows were added in data files.
    Inserted(ObjectId),
    /// Rows were deleted by delete files, or by ending data files.
    Deleted(ObjectId),
    /// `altered_table`.
    AlteredTable(ObjectId),
    /// `altered_view`.
    AlteredView(ObjectId),
    /// Rows were added in the catalog.
    InlinedInsert(ObjectId),
    /// Deletions were recorded in the catalog.
    InlinedDelete(ObjectId),
    /// Inlined rows or deletions moved into files.
    Flushed(ObjectId),
    /// Small files were joined, with their history.
    Merged(ObjectId),
    /// Files were written again without their deleted rows.
    Rewritten(ObjectId),
    /// A merge or rewrite, in lakes from before the two were told apart.
    Compacted(ObjectId),
    /// An item of another kind or spelling, as it was written. It may stand for any change.
    Unknown(String),
}

enum Subject<'a> {
    Id(ObjectId),
    Schema(&'a SchemaName),
    Entry(&'a SchemaName, &'a str),
    Item(&'a str),
}

/// The keys of the `changes` map in their order, each with the stored kind that it lists.
const SHOWN_KINDS: [(&str, &str); 20] = [
    ("schemas_created", "created_schema"),
    ("schemas_dropped", "dropped_schema"),
    ("tables_created", "created_table"),
    ("views_created", "created_view"),
    ("scalar_macros_created", "created_scalar_macro"),
    ("table_macros_created", "created_table_macro"),
    ("tables_dropped", "dropped_table"),
    ("tables_altered", "altered_table"),
    ("tables_inserted_into", "inserted_into_table"),
    ("tables_deleted_from", "deleted_from_table"),
    ("views_dropped", "dropped_view"),
    ("scalar_macros_dropped", "dropped_scalar_macro"),
    ("table_macros_dropped", "dropped_table_macro"),
    ("views_altered", "altered_view"),
    ("inlined_insert", "inlined_insert"),
    ("inlined_delete", "inlined_delete"),
    ("flushed_inlined", "inline_flush"),
    ("merge_adjacent", "merge_adjacent"),
    ("rewrite_delete", "rewrite_delete"),
    ("unknown", "unknown"),
];

impl Change {
    fn kind_and_subject(&self) -> (&'static str, Subject<'_>) {
        use Subject::{Entry, Id, Item, Schema};
        match self {
            Self::DroppedSchema(id) => ("dropped_schema", Id(*id)),
            Self::DroppedTable(id) => ("dropped_table", Id(*id)),
            Self::DroppedView(id) => ("dropped_view", Id(*id)),
            Self::CreatedSchema(name) => ("created_schema", Schema(name)),
            Self::CreatedTable(schema, name) => ("created_table", Entry(schema, name)),
            Self::CreatedView(schema, name) => ("created_view", Entry(schema, name)),
            Self::CreatedScalarMacro(schema, name) => ("created_scalar_macro", Entry(schema, name)),
            Self::CreatedTableMacro(schema, name) => ("created_table_macro", Entry(schema, name)),
            Self::DroppedScalarMacro(id) => ("dropped_scalar_macro", Id(*id)),
            Self::DroppedTableMacro(id) => ("dropped_table_macro", Id(*id)),
            Self::Inserted(id) => ("inserted_into_table", Id(*id)),
            Self::Deleted(id) => ("deleted_from_table", Id(*id)),
            Self::AlteredTable(id) => ("altered_table", Id(*id)),
            Self::AlteredView(id) => ("altered_view", Id(*id)),
            Self::InlinedInsert(id) => ("inlined_insert", Id(*id)),
            Self::InlinedDelete(id) => ("inlined_delete", Id(*id)),
            Self::Flushed(id) => ("inline_flush", Id(*id)),
            Self::Merged(id) => ("merge_adjacent", Id(*id)),
            Self::Rewritten(id) => ("rewrite_delete", Id(*id)),
            Self::Compacted(id) => ("compacted_table", Id(*id)),
            Self::Unknown(item) => ("unknown", Item(item)),
        }
    }

    fn parse(item: &str) -> Option<Self> {
        let (kind, value) = item.split_once(':')?;
        let id = || value.parse().ok().map(ObjectId);
        let entry = |change: fn(SchemaName, String) -> Self| {
            let mut parts = quoted_parts(value)?;
            let name = parts.pop()?;
            Some(change(SchemaName::from_parts(&parts)?, name))
        };
        match kind.to_ascii_lowercase().as_str() {
            "dropped_schema" => id().map(Self::DroppedSchema),
            "dropped_table" => id().map(Self::DroppedTable),
            "dropped_view" => id().map(Self::DroppedView),
            "created_schema" => SchemaName::from_parts(&quoted_parts(value)?).map(Self::CreatedSchema),
            "created_table" => entry(Self::CreatedTable),
            "created_view" => entry(Self::CreatedView),
            "created_scalar_macro" => entry(Self::CreatedScalarMacro),
            "created_table_macro" => entry(Self::CreatedTableMacro),
            "dropped_scalar_macro" => id().map(Self::DroppedScalarMacro),
            "dropped_table_macro" => id().map(Self::DroppedTableMacro),
            "inserted_into_table" => id().map(Self::Inserted),
            "deleted_from_table" => id().map(Self::Deleted),
            "altered_table" => id().map(Self::AlteredTable),
            "altered_view" => id().map(Self::AlteredView),
            "inlined_insert" => id().map(Self::InlinedInsert),
            "inlined_delete" => id().map(Self::InlinedDelete),
            "inline_flush" | "flushed_inlined" => id().map(Self::Flushed),
            "merge_adjacent" => id().map(Self::Merged),
            "rewrite_delete" => id().map(Self::Rewritten),
            "compacted_table" => id().map(Self::Compacted),
            _ => None,
        }
    }
}

/// Never fails: an item that cannot be read becomes [`Change::Unknown`].
pub fn parse(text: &str) -> Vec<Change> {
    split_list(text)
        .map(|item| Change::parse(item).unwrap_or_else(|| Change::Unknown(item.to_owned())))
        .collect()
}

/// Whether a snapshot's entry can be relied on to name every object that it changed.
pub fn tell_all(changes: &[Change]) -> bool {
    !changes.is_empty() && !changes.iter().any(|change| matches!(change, Change::Unknown(_)))
}

/// The text to store, with each change once and in the order of [`Change`]. [`parse`] reads it back.
pub fn to_text(changes: &[Change]) -> String {
    let items = in_order(changes).map(|(kind, subject)| match subject {
        Subject::Id(id) => format!("{kind}:{id}"),
        Subject::Schema(name) => format!("{kind}:{}", name.quoted()),
        Subject::Entry(schema, name) => format!("{kind}:{}.{}", schema.quoted(), quote(name)),
        Subject::Item(item) => item.to_owned(),
    });
    items.collect::<Vec<_>>().join(",")
}

/// The `changes` column of `snapshots()`: each key that has any, with its ids or names.
pub fn describe(changes: &[Change], quote_if_needed: &dyn Fn(&str) -> String) -> Vec<(&'static str, Vec<String>)> {
    let show = |subject: &Subject<'_>| match subject {
        Subject::Id(id) => id.to_string(),
        Subject::Item(item) => (*item).to_owned(),
        Subject::Schema(name) if name.is_nested() => name.dotted(quote_if_needed),
        Subject::Schema(name) => name.to_string(),
        Subject::Entry(schema, name) => format!("{}.{}", schema.dotted(quote_if_needed), quote_if_needed(name)),
    };
    let changes: Vec<_> = in_order(changes).collect();
    let mut entries = Vec::new();
    for (key, shown_kind) in SHOWN_KINDS {
        let of_kind = changes.iter().filter(|(kind, _)| *kind == shown_kind);
        let values: Vec<_> = of_kind.map(|(_, subject)| show(subject)).collect();
        if !values.is_empty() {
            entries.push((key, values));
        }
    }
    entries
}

fn in_order(changes: &[Change]) -> impl Iterator<Item = (&'static str, Subject<'_>)> {
    changes
        .iter()
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(Change::kind_and_subject)
}

/// Reads any number of names, each in double quotes, with dots between them.
fn quoted_parts(mut text: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let (part, rest) = take_quoted(text, '"')?;
        parts.push(part);
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest.strip_prefix('.')?;
    }
}
