//! The tables whose definitions name a sequence, type or macro, which must not go without them.

use std::sync::Arc;

use super::Context;
use crate::spec::text::stored_sql;
use crate::spec::{DefaultValue, ObjectId, ObjectKind, Relation, SchemaName, Table};
use crate::{Result, bail};

/// The kind of thing that SQL names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Used {
    Object(ObjectKind),
    Macro,
}

/// Something of a schema, by its name.
#[derive(Clone, PartialEq, Eq)]
struct Named {
    kind: Used,
    schema: ObjectId,
    name: String,
}

/// Its generated columns, checks and indexes. Its rows have been held against these.
fn rules_of(table: &Table) -> impl Iterator<Item = &str> {
    let generated = table.columns.iter().flat_map(|column| &column.generated);
    let terms = table.indexes().flat_map(|index| &index.terms);
    generated
        .chain(table.checks())
        .chain(terms)
        .map(|formula| formula.sql.as_str())
}

fn defaults_of(table: &Table) -> impl Iterator<Item = &str> {
    table.columns.iter().filter_map(|column| match &column.default {
        DefaultValue::Expression(sql) => Some(sql.as_str()),
        _ => None,
    })
}

impl Context<'_> {
    /// Fails if a table uses the thing, or with `cascade` drops those that do. The macro of a default may change, since
    /// no stored row relies on it.
    pub(super) fn release(self, kind: Used, schema: ObjectId, name: &str, cascade: bool) -> Result<()> {
        let used = self.with_callers(Named {
            kind,
            schema,
            name: name.to_owned(),
        })?;
        let mut users = Vec::new();
        for table in self.relations(None, None)?.iter().filter_map(Relation::table) {
            let texts: Vec<_> = rules_of(table)
                .chain(defaults_of(table).filter(|_| kind != Used::Macro))
                .collect();
            if self.names_any(&texts, table.schema, &used)? {
                users.push(table.clone());
            }
        }
        if !cascade && !users.is_empty() {
            let word = match kind {
                Used::Object(kind) => kind.word(),
                Used::Macro => "macro function",
            };
            let line = |table: &Arc<Table>| format!("\ntable \"{}\" depends on {word} \"{name}\".", table.name);
            bail!(
                Dependency,
                "Cannot drop entry \"{name}\" because there are entries that depend on it.{}\nUse DROP...CASCADE to drop all dependents.",
                String::from_iter(users.iter().map(line))
            );
        }
        // A child is younger than its parent, whose definition changes when the child goes.
        users.sort_by_key(|table| table.id);
        for table in users.iter().rev() {
            if let Some(present) = self.relation(table.schema, &table.name, None)? {
                self.drop_relation(&present)?;
            }
        }
        Ok(())
    }

    /// A macro together with those that call it, through any number of others.
    fn with_callers(self, used: Named) -> Result<Vec<Named>> {
        let mut others = Vec::new();
        for schema in self.schemas(None)?.iter().filter(|_| used.kind == Used::Macro) {
            others.extend(self.macros(schema.id, None, None)?);
        }
        let mut found = vec![used];
        let mut next = 0;
        while next < found.len() {
            for other in std::mem::take(&mut others) {
                let texts: Vec<_> = other.overloads.iter().map(|overload| overload.sql.as_str()).collect();
                if self.names_any(&texts, other.schema, &found[next..=next])? {
                    found.push(Named {
                        kind: Used::Macro,
                        schema: other.schema,
                        name: other.name.clone(),
                    });
                } else {
                    others.push(other);
                }
            }
            next += 1;
        }
        Ok(found)
    }

    /// `home` is the schema of the object that has the texts.
    fn names_any(self, texts: &[&str], home: ObjectId, wanted: &[Named]) -> Result<bool> {
        for named in wanted {
            let names_in = match named.kind {
                Used::Object(ObjectKind::Sequence) => stored_sql::sequences_in,
                Used::Object(ObjectKind::Type) => stored_sql::types_in,
                Used::Macro => stored_sql::functions_in,
            };
            for parts in texts.iter().flat_map(|sql| names_in(sql)) {
                if let Some((last, qualifiers)) = parts.split_last()
                    && last.eq_ignore_ascii_case(&named.name)
                    && self.is_meant(named, qualifiers, home)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A name without a schema means `home`, and otherwise `main`.
    fn is_meant(self, named: &Named, qualifiers: &[String], home: ObjectId) -> Result<bool> {
        let owner = self.schema_by_id(named.schema, None)?;
        if let Some(qualifier) = SchemaName::from_parts(qualifiers) {
            return Ok(owner.name.matches(&qualifier));
        }
        let is_hidden = match named.kind {
            Used::Object(kind) => !self.objects(home, kind, Some(&named.name), None)?.is_empty(),
            Used::Macro => !self.macros(home, Some(&named.name), None)?.is_empty(),
        };
        Ok(home == named.schema || (owner.name.matches(&SchemaName::main()) && !is_hidden))
    }
}
