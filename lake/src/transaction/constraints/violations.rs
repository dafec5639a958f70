//! Looks for a row that breaks a constraint, and fails with the error that names it.

use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;

use super::Reference;
use crate::scan::keys::{self, Duplicate, KeyReader, KeyedRows, Pick, Row};
use crate::scan::{Part, PartRead, Scan, Terms};
use crate::spec::text::names::take_identifier;
use crate::spec::{Column, Constraint, Declared, Formula, Snapshot, Table, quote};
use crate::transaction::Context;
use crate::write::constraints::check_violation;
use crate::{ErrorKind, Result, bail};

/// The rows that are checked, among all that a scan returns.
pub(crate) struct Subject {
    pub scan: Arc<Scan>,
    parts: Vec<(Part, Pick)>,
    /// The snapshot of the scan, unless it has the transaction's changes.
    at: Option<Snapshot>,
}

/// `a: 1, b: 2`, as DuckDB shows a key.
pub(super) fn labelled(terms: &Terms, texts: &[String]) -> String {
    let pairs = terms.labels().into_iter().zip(texts);
    Vec::from_iter(pairs.map(|(label, text)| format!("{label}: {text}"))).join(", ")
}

fn is_one_column(formula: &Formula) -> bool {
    formula.inputs.len() == 1 && take_identifier(&formula.sql).is_some_and(|(_, rest)| rest.is_empty())
}

impl<'a> Context<'a> {
    pub(crate) fn key_reader(self) -> KeyReader<'a> {
        KeyReader {
            engine: self.engine,
            reader: self.reader(),
        }
    }

    /// All rows of a table.
    pub(crate) fn subject(self, table: &Arc<Table>, at: Option<Snapshot>) -> Result<Subject> {
        let scan = Arc::new(self.scan(table, at)?);
        let parts = scan.parts(self.reader())?.iter();
        let parts = parts
            .map(|(_, part)| (part.clone(), Pick::Scanned(scan.clone())))
            .collect();
        Ok(Subject { scan, parts, at })
    }

    /// Those of the transaction's own parts that have these keys.
    pub(super) fn own_subject(self, table: &Arc<Table>, keys: &BTreeSet<i64>) -> Result<Subject> {
        let scan = Arc::new(self.scan(table, None)?);
        let own = self.changes_to(table.id).map(|local| local.added_parts());
        let parts = own.into_iter().flatten().filter(|part| keys.contains(&part.key()));
        let parts = parts.map(|part| (part, Pick::Scanned(scan.clone()))).collect();
        Ok(Subject { scan, parts, at: None })
    }

    fn terms_of(self, table: &Table, formulas: &[Formula], at: Option<Snapshot>) -> Result<Terms> {
        let schema = self.schema_by_id(table.schema, at)?;
        Ok(Terms::of_formulas(&table.columns, formulas, &schema.name))
    }

    /// `None` unless the constraint is a key or a unique index.
    pub(crate) fn unique_terms(
        self,
        table: &Table,
        constraint: &Constraint,
        at: Option<Snapshot>,
    ) -> Result<Option<Terms>> {
        Ok(match constraint {
            Constraint::Key(_) => Some(Terms::of_columns(table, constraint.columns())),
            Constraint::Index(index) if !index.is_unique => None,
            Constraint::Index(index) if index.terms.iter().all(is_one_column) => {
                Some(Terms::of_columns(table, constraint.columns()))
            }
            Constraint::Index(index) => Some(self.terms_of(table, &index.terms, at)?),
            _ => None,
        })
    }

    /// For a key or index that is being added.
    pub(in crate::transaction) fn require_distinct(self, scan: &Scan, terms: &Terms) -> Result<()> {
        let rows = KeyedRows::of_scan(self.key_reader(), scan, terms, None)?;
        if let Some(Duplicate([row, _])) = keys::duplicate(&rows, scan)? {
            bail!(
                Constraint,
                "Data contains duplicates on indexed column(s): table \"{}\" has \"{}\" twice. Remove them first",
                scan.table.name,
                labelled(terms, &rows.texts_of(&row)?)
            );
        }
        Ok(())
    }

    /// Does nothing for a constraint that is no key or unique index.
    pub(crate) fn require_unique(self, subject: &Subject, constraint: &Constraint) -> Result<()> {
        let table = &subject.scan.table;
        let Some(terms) = self.unique_terms(table, constraint, subject.at)? else {
            return Ok(());
        };
        let rows = KeyedRows::new(self.key_reader(), table, &terms, &subject.parts);
        let Some(Duplicate(pair)) = keys::duplicate(&rows, &subject.scan)? else {
            return Ok(());
        };
        let (name, texts) = (&table.name, rows.texts_of(&pair[1])?);
        let is_new = |row: &Row| subject.parts.iter().any(|(part, _)| part.key() == row.part.key());
        if subject.at.is_none() && pair.iter().all(is_new) {
            bail!(
                Constraint,
                "PRIMARY KEY or UNIQUE constraint violation: duplicate key \"{}\". Two new rows of table \"{name}\" have it in {}",
                texts.join(", "),
                terms.labels().join(", ")
            );
        }
        let kind = match constraint {
            Constraint::Key(key) if key.is_primary => "primary key",
            _ => "unique",
        };
        let key = labelled(&terms, &texts);
        bail!(
            Constraint,
            "Duplicate key \"{key}\" violates {kind} constraint. Table \"{name}\" has another row with it"
        )
    }

    /// The subject's rows are the child's.
    pub(crate) fn require_parents(self, subject: &Subject, reference: &Reference) -> Result<()> {
        let rows = KeyedRows::new(
            self.key_reader(),
            &reference.child,
            &reference.child_terms,
            &subject.parts,
        );
        let parent = self.scan(&reference.parent, subject.at)?;
        if let Some(row) = keys::missing_key(&rows, &parent, &reference.parent_terms)? {
            bail!(
                Constraint,
                "Violates foreign key constraint because key \"{}\" does not exist in the referenced table \"{}\", and a row of \"{}\" has it",
                labelled(&reference.parent_terms, &rows.texts_of(&row)?),
                reference.parent.name,
                reference.child.name
            );
        }
        Ok(())
    }

    /// The values of the terms' columns, for the first row that satisfies a condition.
    fn first_row(self, subject: &Subject, terms: Terms, condition: &str) -> Result<Option<String>> {
        let shown = Terms {
            expressions: terms.columns.iter().map(|column| quote(&column.name)).collect(),
            ..terms
        };
        for (part, _) in &subject.parts {
            let read = PartRead {
                table: subject.scan.table.clone(),
                part: part.clone(),
                selection: subject.scan.select(self.engine, part)?,
                index: 0,
            };
            if let Some(texts) = self.engine.first_row(read, &shown, condition)? {
                let pairs = shown.columns.iter().zip(texts);
                let show = |(column, text): (&Column, Option<String>)| {
                    format!("{} = {}", column.name, text.as_deref().unwrap_or("NULL"))
                };
                return Ok(Some(Vec::from_iter(pairs.map(show)).join(", ")));
            }
        }
        Ok(None)
    }

    /// For rows that another writer has stored.
    pub(crate) fn require_check(self, subject: &Subject, check: &Formula) -> Result<()> {
        let table = &subject.scan.table;
        let terms = self.terms_of(table, slice::from_ref(check), subject.at)?;
        match self.first_row(subject, terms, &format!("CAST(({}) AS INTEGER) = 0", check.sql))? {
            Some(row) => {
                Err(check_violation(table, &self.spell(check, table)?).with_remark(format!("A row has {row}")))
            }
            None => Ok(()),
        }
    }

    /// Keys are compared as they are stored, so a BIGNUM in one must have a single spelling.
    fn require_plain_digits(self, subject: &Subject, column: &Column) -> Result<()> {
        let table = &subject.scan.table;
        let is_constrained = table.constraints.iter().any(|rule| rule.columns().contains(&column.id));
        if !is_constrained || column.declared.as_deref() != Some(&Declared::Bignum) {
            return Ok(());
        }
        let mut terms = self.terms_of(table, &[], subject.at)?;
        terms.columns.push(Column {
            declared: None,
            ..column.clone()
        });
        let condition = format!("{0} <> CAST(TRY_CAST({0} AS BIGNUM) AS VARCHAR)", quote(&column.name));
        match self.first_row(subject, terms, &condition)? {
            Some(row) => bail!(
                Constraint,
                "A row of table \"{}\" has {row}, which is not how a BIGNUM is spelt. Cast it to BIGNUM and back",
                table.name
            ),
            None => Ok(()),
        }
    }

    /// For rows that another writer has stored: each value is of the column's declared type, and is what a generated
    /// column would get.
    pub(crate) fn require_declared_values(self, subject: &Subject, column: &Column) -> Result<()> {
        self.require_plain_digits(subject, column)?;
        let table = &subject.scan.table;
        let mut terms = self.terms_of(table, column.generated.as_slice(), subject.at)?;
        // The formula may have the column's name for another.
        let name = format!("stored {}", column.name);
        let condition = match &column.generated {
            Some(formula) => format!(
                "{0} IS DISTINCT FROM cast_to_type(({1}), {0})",
                quote(&name),
                formula.sql
            ),
            None if column.narrows_stored_type() => "false".to_owned(),
            None => return Ok(()),
        };
        terms.columns.push(Column { name, ..column.clone() });
        let (table, column) = (&table.name, &column.name);
        match self.first_row(subject, terms, &condition) {
            Ok(None) => Ok(()),
            Ok(Some(row)) => bail!(
                Constraint,
                "Incorrect value for generated column \"{column}\" of table \"{table}\": a row has {row}"
            ),
            Err(cause) if cause.kind == ErrorKind::InvalidInput => bail!(Constraint, "{cause}"),
            Err(cause) => Err(cause),
        }
    }
}
