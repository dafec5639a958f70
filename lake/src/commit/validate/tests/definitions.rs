use std::collections::BTreeSet;
use std::sync::Arc;

use super::Expected::{AsksCatalog, Holds, RivalHas};
use super::{EXPIRED, History, SCHEMA, TABLE, assert_verdicts, column, logged, table};
use crate::catalog::namespace::Namespace;
use crate::spec::{Macro, ObjectId, Relation, Schema, SnapshotId, StoredPath, Table, Type};
use crate::transaction::{Aspect, Condition, Proof};

const OTHER: ObjectId = ObjectId(7);

fn ids(ids: &[ObjectId]) -> Arc<BTreeSet<ObjectId>> {
    Arc::new(ids.iter().copied().collect())
}

fn scalar_macro(id: ObjectId, name: &str) -> Arc<Macro> {
    Arc::new(Macro {
        id,
        schema: SCHEMA,
        name: name.to_owned(),
        returns_table: false,
        overloads: Vec::new(),
    })
}

/// A new schema version, of which nothing has been read.
fn redefined() -> History {
    History {
        has_new_schema_version: true,
        ..logged(&["altered_table:9"])
    }
}

fn with_namespace(schemas: &[(ObjectId, &str)], macros: &[Arc<Macro>]) -> History {
    let mut namespace = Namespace {
        macros: macros.to_vec(),
        ..Namespace::default()
    };
    for (id, name) in schemas {
        let schema = Schema {
            id: *id,
            uuid: String::new(),
            parent: None,
            name: crate::spec::SchemaName::top_level(*name),
            path: StoredPath::default(),
            directory: String::new(),
            directory_as_typed: String::new(),
        };
        namespace.schemas.insert(*id, Arc::new(schema));
    }
    let mut history = redefined();
    history.catalog.namespace = Some(namespace);
    history
}

fn with_macros(macros: &[Arc<Macro>]) -> History {
    with_namespace(&[(SCHEMA, "main")], macros)
}

fn with_table(present: Option<Table>) -> History {
    let mut history = redefined();
    let relation = present.map(|table| Relation::Table(Arc::new(table)));
    history.catalog.relations.insert(TABLE, relation);
    history
}

fn changed(change: impl FnOnce(&mut Table)) -> History {
    let mut present = Table::clone(&table());
    change(&mut present);
    with_table(Some(present))
}

fn unchanged(aspect: Aspect, proof: Proof) -> Condition {
    let seen = Relation::Table(table());
    Condition::DefinitionUnchanged { seen, aspect, proof }
}

#[test]
fn a_new_schema_needs_its_name_in_any_case() {
    let free = |dropped| Condition::SchemaNameFree {
        parent: None,
        name: "Sales".to_owned(),
        dropped: ids(dropped),
    };
    let taken = || with_namespace(&[(OTHER, "sales")], &[]);
    assert_verdicts([
        (free(&[]), logged(&["inserted_into_table:1"]), Holds),
        (free(&[]), redefined(), AsksCatalog),
        (free(&[]), with_macros(&[]), Holds),
        (free(&[]), taken(), RivalHas("created a schema with this name")),
        (free(&[OTHER]), taken(), Holds),
    ]);
}

#[test]
fn a_nested_schema_belongs_to_its_parent_alone() {
    let free = |parent| Condition::SchemaNameFree {
        parent,
        name: "europe".to_owned(),
        dropped: ids(&[]),
    };
    let emptied = |schemas| Condition::SchemaEmptied {
        schema: SCHEMA,
        dropped_relations: 0,
        dropped_macros: ids(&[]),
        dropped_schemas: ids(schemas),
    };
    let nested = || {
        let mut history = with_namespace(&[(SCHEMA, "sales"), (OTHER, "europe")], &[]);
        let schemas = &mut history.catalog.namespace.as_mut().unwrap().schemas;
        Arc::make_mut(schemas.get_mut(&OTHER).unwrap()).parent = Some(SCHEMA);
        history.catalog.relation_counts = Some([].into());
        history
    };
    assert_verdicts([
        (free(None), nested(), Holds),
        (free(Some(OTHER)), nested(), Holds),
        (
            free(Some(SCHEMA)),
            nested(),
            RivalHas("created a schema with this name"),
        ),
        (free(Some(OTHER)), with_macros(&[]), RivalHas("dropped its schema")),
        (emptied(&[]), nested(), RivalHas("created an entry in this schema")),
        (emptied(&[OTHER]), nested(), Holds),
    ]);
}

#[test]
fn a_dropped_schema_must_hold_nothing_new() {
    let emptied = |macros| Condition::SchemaEmptied {
        schema: SCHEMA,
        dropped_relations: 2,
        dropped_macros: ids(macros),
        dropped_schemas: ids(&[]),
    };
    let holding = |relations, macros: &[Arc<Macro>]| {
        let mut history = with_macros(macros);
        history.catalog.relation_counts = Some([(SCHEMA, relations), (OTHER, 9)].into());
        history
    };
    let one_macro = [scalar_macro(OTHER, "f")];
    let filled = RivalHas("created an entry in this schema");
    assert_verdicts([
        (emptied(&[]), logged(&[]), Holds),
        (emptied(&[]), with_namespace(&[], &[]), RivalHas("dropped it")),
        (emptied(&[]), with_macros(&[]), AsksCatalog),
        (emptied(&[]), holding(2, &[]), Holds),
        (emptied(&[]), holding(3, &[]), filled),
        (emptied(&[]), holding(2, &one_macro), filled),
        (emptied(&[OTHER]), holding(2, &one_macro), Holds),
    ]);
}

#[test]
fn a_macro_is_known_by_its_id() {
    let same = || with_macros(&[scalar_macro(OTHER, "f")]);
    let replaced = || with_macros(&[scalar_macro(ObjectId(20), "f")]);
    assert_verdicts([
        (Condition::MacroExists(OTHER), logged(&[]), Holds),
        (Condition::MacroExists(OTHER), same(), Holds),
        (Condition::MacroExists(OTHER), replaced(), RivalHas("dropped it")),
        (Condition::MacroUnchanged(OTHER), same(), Holds),
        (
            Condition::MacroUnchanged(OTHER),
            replaced(),
            RivalHas("dropped or replaced it"),
        ),
    ]);
}

#[test]
fn a_new_macro_needs_its_schema_and_its_name_among_its_kind() {
    let free = |dropped| Condition::MacroNameFree {
        created: scalar_macro(ObjectId(99), "F"),
        dropped: ids(dropped),
    };
    let namesake = scalar_macro(OTHER, "f");
    let taken = || with_macros(std::slice::from_ref(&namesake));
    let of_other_kind = Macro {
        returns_table: true,
        ..Macro::clone(&namesake)
    };
    let in_other_schema = Macro {
        schema: ObjectId(8),
        ..Macro::clone(&namesake)
    };
    assert_verdicts([
        (free(&[]), logged(&[]), Holds),
        (free(&[]), with_namespace(&[], &[]), RivalHas("dropped its schema")),
        (free(&[]), taken(), RivalHas("created a macro with this name")),
        (free(&[OTHER]), taken(), Holds),
        (
            free(&[]),
            with_macros(&[of_other_kind.into(), in_other_schema.into()]),
            Holds,
        ),
    ]);
}

#[test]
fn a_new_or_renamed_relation_needs_its_schema_and_its_name() {
    let free = |vacated| Condition::RelationNameFree {
        schema: SCHEMA,
        name: "u".to_owned(),
        vacated: ids(vacated),
    };
    let held_by = |holder| {
        let mut history = with_macros(&[]);
        history
            .catalog
            .holders_of_names
            .insert((SCHEMA, "u".to_owned()), holder);
        history
    };
    assert_verdicts([
        (free(&[]), logged(&[]), Holds),
        (free(&[]), with_namespace(&[], &[]), RivalHas("dropped its schema")),
        (free(&[]), with_macros(&[]), AsksCatalog),
        (free(&[]), held_by(None), Holds),
        (
            free(&[]),
            held_by(Some(OTHER)),
            RivalHas("created an entry with this name"),
        ),
        (free(&[OTHER]), held_by(Some(OTHER)), Holds),
    ]);
}

#[test]
fn each_aspect_of_a_definition_minds_only_its_own_change() {
    use Aspect::{AllButName, DroppedColumns, Existence, Name};
    let same = |aspect| unchanged(aspect, Proof::Catalog);
    let renamed = || changed(|table| table.name = "u".to_owned());
    let widened = || changed(|table| table.columns.push(column(4)));
    let revived = || changed(|table| table.columns.insert(1, column(2)));
    let with_history = || changed(|table| table.columns[0].former_types.push(Type::Int32));
    assert_verdicts([
        (same(Existence), renamed(), Holds),
        (same(Existence), widened(), Holds),
        (same(Name), renamed(), RivalHas("renamed it")),
        (same(Name), widened(), Holds),
        (same(AllButName), renamed(), Holds),
        (same(AllButName), with_history(), Holds),
        (same(AllButName), widened(), RivalHas("altered it")),
        (same(DroppedColumns), widened(), Holds),
        (same(DroppedColumns), revived(), RivalHas("restored a column of it")),
    ]);
    let aspects = [Existence, Name, AllButName, DroppedColumns];
    assert_verdicts(aspects.map(|aspect| (same(aspect), with_table(None), RivalHas("dropped it"))));
}

#[test]
fn a_definition_is_read_only_if_nothing_cheaper_proves_it_unchanged() {
    let same = |proof| unchanged(Aspect::AllButName, proof);
    let after = |log| History {
        has_new_schema_version: true,
        ..logged(log)
    };
    assert_verdicts([
        (same(Proof::Catalog), logged(&[EXPIRED, "inserted_into_table:1"]), Holds),
        (same(Proof::Catalog), after(&["altered_table:9"]), AsksCatalog),
        (same(Proof::LogOrCatalog), after(&["altered_table:9"]), Holds),
        (same(Proof::LogOrCatalog), after(&["altered_table:1"]), AsksCatalog),
        (same(Proof::LogOrCatalog), after(&["dropped_table:1"]), AsksCatalog),
        (
            same(Proof::LogOrCatalog),
            after(&[EXPIRED, "altered_table:9"]),
            AsksCatalog,
        ),
    ]);
}

#[test]
fn a_dropped_table_comes_back_once() {
    let not_restored = || Condition::NotRestored { uuid: "u".to_owned() };
    let restored = |is_restored| {
        let mut history = redefined();
        history.catalog.restored.insert("u".to_owned(), is_restored);
        history
    };
    assert_verdicts([
        (not_restored(), logged(&[]), Holds),
        (not_restored(), redefined(), AsksCatalog),
        (not_restored(), restored(false), Holds),
        (not_restored(), restored(true), RivalHas("restored it")),
    ]);
}

#[test]
fn an_inlined_table_is_given_up_only_without_rows() {
    let vacated = |flushed: &[&str]| Condition::InlinedTablesVacated {
        table: TABLE,
        flushed: flushed.iter().map(|name| (*name).to_owned()).collect(),
    };
    let last_filled_at = |snapshot: Option<i64>| {
        let mut history = logged(&[]);
        let inserts = [("rows".to_owned(), snapshot.map(SnapshotId))];
        history.catalog.last_inlined_inserts.insert(TABLE, inserts.into());
        history
    };
    let filled = RivalHas("inlined rows into it, which flush_inlined_data can move");
    assert_verdicts([
        (vacated(&[]), logged(&[]), AsksCatalog),
        (vacated(&[]), last_filled_at(None), Holds),
        (vacated(&[]), last_filled_at(Some(10)), filled),
        (vacated(&["rows"]), last_filled_at(Some(10)), Holds),
        (vacated(&["rows"]), last_filled_at(Some(11)), filled),
    ]);
}
