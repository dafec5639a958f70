//! The definitions of a lake for EXPORT DATABASE: without the lake's name, and each after those that it uses.

use std::collections::{BTreeSet, HashMap};

use lake::Result;
use lake::spec::text::stored_sql::{self, Role};
use lake::spec::{ObjectId, Relation};

use super::Session;
use super::describe::describe_relation;
use super::macros::describe_macro;
use super::schemas::{describe_schema, is_expressible, out_of_reach};
use super::stored_sql::{Scope, schema_as_sql};
use crate::bridge::ffi::{ConstraintKind, Definition, Engine};
use crate::bridge::{Outcome, guard};

/// The parts of a schema's name and an object's name, in lower case, and how SQL refers to such an object.
type Key = (Vec<String>, String, Role);

fn key(schema: &[String], name: &str, role: Role) -> Key {
    let schema = schema.iter().map(|part| part.to_ascii_lowercase()).collect();
    (schema, name.to_ascii_lowercase(), role)
}

struct Entry {
    id: ObjectId,
    key: Key,
    uses: Vec<Key>,
    definition: Definition,
}

/// Takes the lake's name out of each text, and returns the objects that they may refer to.
fn make_portable<'a>(scope: Scope<'_>, texts: impl Iterator<Item = &'a mut String>) -> Result<Vec<Key>> {
    let mut uses = Vec::new();
    for sql in texts {
        *sql = stored_sql::requalify(&stored_sql::load_sequences(sql, None), |reference| {
            match &reference.parts[..] {
                _ if reference.role == Role::Other => Ok(String::new()),
                [name] => {
                    let schema = scope.schema_of(reference)?;
                    uses.push(key(schema.parts(), name, reference.role));
                    Ok::<_, lake::Error>(if reference.is_in_lake {
                        schema_as_sql(&schema)? + "."
                    } else {
                        String::new()
                    })
                }
                [schema @ .., name] => {
                    uses.push(key(schema, name, reference.role));
                    Ok(String::new())
                }
                [] => Ok(String::new()),
            }
        })?;
    }
    Ok(uses)
}

/// The oldest comes first among those that wait for no other. A WITH clause can seem to close a cycle, and age breaks that too.
fn in_order(mut entries: Vec<Entry>) -> Vec<Definition> {
    entries.sort_by_key(|entry| entry.id);
    let places: HashMap<_, _> = entries
        .iter()
        .enumerate()
        .map(|(place, entry)| (&entry.key, place))
        .collect();
    let mut awaited = vec![BTreeSet::new(); entries.len()];
    let mut users = vec![Vec::new(); entries.len()];
    for (place, entry) in entries.iter().enumerate() {
        for key in &entry.uses {
            if let Some(&used) = places.get(key)
                && used != place
            {
                awaited[place].insert(used);
                users[used].push(place);
            }
        }
    }
    // Each is whether it waits, and its place.
    let mut queue: BTreeSet<_> = awaited
        .iter()
        .enumerate()
        .map(|(place, others)| (!others.is_empty(), place))
        .collect();
    let mut definitions: Vec<_> = entries.into_iter().map(|entry| Some(entry.definition)).collect();
    let mut ordered = Vec::new();
    while let Some((_, place)) = queue.pop_first() {
        ordered.extend(definitions[place].take());
        for user in &users[place] {
            awaited[*user].remove(&place);
            if awaited[*user].is_empty() && queue.remove(&(true, *user)) {
                queue.insert((false, *user));
            }
        }
    }
    ordered
}

impl Session {
    pub fn exported_definitions(&self, engine: &Engine) -> Outcome<Vec<Definition>> {
        guard(|| {
            let context = self.context(engine);
            let mut entries = Vec::new();
            for schema in context.schemas(None)? {
                if !is_expressible(&schema.name) {
                    return Err(out_of_reach(&schema.name));
                }
                let described = describe_schema(context, &schema, None)?;
                let scope = Scope {
                    context,
                    engine,
                    schema: schema.id,
                    at: None,
                };
                let in_schema = || Definition {
                    schema: described.clone(),
                    ..Definition::default()
                };
                for relation in context.relations(Some(schema.id), None)? {
                    if let Relation::Damaged(table) = &relation {
                        return Err(table.error());
                    }
                    let mut info = describe_relation(context, &relation, None)?;
                    let mut uses = make_portable(scope, info.sql_mut())?;
                    let parents = info
                        .constraints
                        .iter()
                        .filter(|known| known.kind == ConstraintKind::ForeignKey);
                    uses.extend(parents.map(|parent| key(schema.name.parts(), &parent.name, Role::Relation)));
                    entries.push(Entry {
                        id: relation.id(),
                        key: key(schema.name.parts(), relation.name(), Role::Relation),
                        uses,
                        definition: Definition {
                            relation: info,
                            ..in_schema()
                        },
                    });
                }
                for found in context.macros(schema.id, None, None)? {
                    let role = if found.returns_table {
                        Role::TableFunction
                    } else {
                        Role::Function
                    };
                    let mut info = describe_macro(&found);
                    entries.push(Entry {
                        id: found.id,
                        key: key(schema.name.parts(), &found.name, role),
                        uses: make_portable(scope, info.sql_mut())?,
                        definition: Definition {
                            is_macro: true,
                            macro_info: info,
                            ..in_schema()
                        },
                    });
                }
            }
            Ok(in_order(entries))
        })
    }
}
