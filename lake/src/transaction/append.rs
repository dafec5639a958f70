//! Fits the columns of a source to those of a table by name, and finds what the table must become to take them.

use std::sync::Arc;

use super::{Context, columns};
use crate::database::{literal, quote};
use crate::format::promotion::{can_promote, is_lossless};
use crate::model::*;
use crate::{Result, bail};

/// What it takes to insert a source's rows.
pub struct Fit {
    /// The table, with any columns that are added or widened.
    pub table: Arc<Table>,
    /// For each column of the source, the table's name for it and SQL for its value.
    pub values: Vec<(String, String)>,
}

/// What is known of a source besides its columns.
#[derive(Clone, Copy)]
pub struct Leeway {
    pub merge_schema: bool,
    /// CSV and JSON state no types, so the reader has guessed them from the values.
    pub has_guessed_types: bool,
}

#[derive(Default)]
struct Differences {
    mergeable: Vec<String>,
    lossy: Vec<String>,
}

/// The narrowest type that holds all values of both. It is never of 128 bits, which the official extension rounds when
/// it rewrites a file.
fn common_type(table: Type, source: Type) -> Option<Type> {
    let decimal = |ty| crate::format::promotion::digits(ty).unwrap_or((u8::MAX, 0));
    let ((table_whole, table_scale), (source_whole, source_scale)) = (decimal(table), decimal(source));
    let scale = table_scale.max(source_scale);
    let precision = table_whole.max(source_whole).saturating_add(scale);
    let numbers = [Type::Int16, Type::Int32, Type::Int64].into_iter();
    let wider = numbers.chain((precision <= 38).then_some(Type::Decimal { precision, scale })).chain([Type::Float64]);
    std::iter::once(source)
        .filter(|ty| !is_huge(*ty))
        .chain(wider)
        .find(|ty| is_lossless(table, *ty) && (source == *ty || is_lossless(source, *ty)))
}

fn is_huge(ty: Type) -> bool {
    ty.integer().is_some_and(|(_, bits)| bits == 128)
}

impl Differences {
    /// Makes `own` take the values of `given`. New columns have no ids yet.
    fn merge(&mut self, own: &mut Vec<Column>, given: &[Column], path: &str) {
        for source in given {
            let path = format!("{path}{}", quote(&source.name));
            match own.iter_mut().find(|column| column.name.eq_ignore_ascii_case(&source.name)) {
                Some(column) => self.merge_column(column, source, &path),
                None => {
                    self.mergeable.push(format!("{path} ({}) is not in the table", source.sql_type()));
                    own.push(source.clone());
                }
            }
        }
    }

    fn merge_column(&mut self, column: &mut Column, source: &Column, path: &str) {
        let difference =
            format!("{path} is {} in the table and {} in the source", column.sql_type(), source.sql_type());
        if column.ty == source.ty {
            self.merge(&mut column.children, &source.children, &format!("{path}."));
        } else if column.ty.is_nested() || source.ty.is_nested() {
            self.lossy.push(difference);
        } else if !fits(source.ty, column.ty) {
            match common_type(column.ty, source.ty) {
                Some(ty) => {
                    self.mergeable.push(difference);
                    column.ty = ty;
                }
                None => self.lossy.push(difference),
            }
        }
    }
}

/// Whether values can go into a column as it is. A literal such as 0.1 is a DECIMAL, and people mean it for a float.
fn fits(source: Type, column: Type) -> bool {
    is_lossless(source, column)
        || (matches!(source, Type::Decimal { precision: ..=15, .. }) && column == Type::Float64)
        || (matches!(source, Type::Decimal { precision: ..=6, .. }) && column == Type::Float32)
        || (source.is_text() && column.is_text())
        || (matches!(column, Type::Variant | Type::TimestampNs | Type::TimestampTz) && can_promote(source, column))
}

/// Files and data frames do not keep these types apart, so each value decides.
fn fits_by_value(source: Type, column: Type, leeway: Leeway) -> bool {
    let is_decimal = matches!(column, Type::Decimal { .. });
    let may_widen = leeway.merge_schema && common_type(column, source).is_some();
    // The sum of any integers is a HUGEINT.
    let is_loosely_sized = leeway.has_guessed_types || is_huge(source);
    let takes_integers =
        column.is_float() || (!may_widen && (is_decimal || (column.integer().is_some() && is_loosely_sized)));
    let is_naive = |ty: Type| ty.is_timestamp() && ty != Type::TimestampTz;
    !fits(source, column)
        && ((source.integer().is_some() && takes_integers)
            || (source == Type::Float64 && is_decimal && leeway.has_guessed_types)
            || (source == Type::TimestampNs && is_naive(column)))
}

/// SQL for a column of the source, which fails the statement at a value that is not `accepted`.
fn checked(name: &str, accepted: &str, taken: &str, complaint: &str) -> String {
    let refusal = literal(&format!("Column {name} of the source holds a value that {complaint}: "));
    format!("CASE WHEN {accepted} THEN {taken} ELSE system.main.error({refusal} || {name}) END")
}

impl Context<'_> {
    /// A source column without a type holds only NULL.
    pub fn fit(self, table: &Arc<Table>, source: &[(String, Option<Column>)], leeway: Leeway) -> Result<Fit> {
        let merge_schema = leeway.merge_schema;
        let (mut given, mut values) = (Vec::new(), Vec::<(String, String)>::new());
        for (name, column) in source {
            let own = find_by_name(&table.columns, name);
            if values.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
                bail!(Binder, "The source has two columns named \"{name}\". Rename one");
            }
            let mut sql = quote(name);
            match (column, own) {
                (Some(column), Some(own)) if fits_by_value(column.ty, own.ty, leeway) => {
                    let (own, given) = (own.sql_type(), column.sql_type());
                    let is_kept = format!("TRY_CAST(CAST({sql} AS {own}) AS {given}) IS NOT DISTINCT FROM {sql}");
                    sql = checked(&sql, &is_kept, &sql, &format!("{own} would round"));
                }
                // A column without a value is guessed to be text.
                (Some(column), Some(own)) if leeway.has_guessed_types && column.ty.is_text() && !own.ty.is_text() => {
                    let complaint = format!("is text, and no {}. Append a view that casts it", own.sql_type());
                    sql = checked(&sql, &format!("{sql} IS NULL"), "NULL", &complaint);
                }
                (Some(column), _) => given.push(column.clone()),
                (None, Some(_)) => {}
                (None, None) => bail!(
                    Binder,
                    "Column \"{name}\" of the source is not in the table, and has no type. Cast it, or leave it out"
                ),
            }
            values.push((own.map_or(name, |own| &own.name).clone(), sql));
        }
        let (mut wanted, mut differences) = (table.columns.clone(), Differences::default());
        differences.merge(&mut wanted, &given, "");
        let Differences { mergeable, lossy } = differences;
        if !lossy.is_empty() || !(merge_schema || mergeable.is_empty()) {
            let list = |items: &[String], way_out: &str| {
                items.iter().map(|item| format!("\n  {item}{way_out}")).collect::<String>()
            };
            bail!(
                Binder,
                "Cannot append to table \"{}\", because the source differs from it:{}{}",
                table.name,
                list(&lossy, ": no type holds both without loss, so cast it in the source"),
                if merge_schema {
                    String::new()
                } else {
                    list(&mergeable, ": merge_schema => true changes the table to fit")
                }
            );
        }
        Ok(Fit { table: if mergeable.is_empty() { table.clone() } else { self.widened(table, wanted)? }, values })
    }

    fn widened(self, old: &Table, wanted: Vec<Column>) -> Result<Arc<Table>> {
        let mut table = old.clone();
        for (index, column) in wanted.into_iter().enumerate() {
            match table.columns.get_mut(index) {
                Some(own) => columns::retype(self.host, own, column, &mut table.next_column_id)?,
                None => {
                    self.apply(&mut table, super::Alteration::Add { parent: Vec::new(), column, if_absent: false })?
                }
            }
        }
        Ok(Arc::new(table))
    }

    /// Gives a table the columns of a [`Fit`], as its rows are about to be written.
    pub fn evolve(self, old: &Arc<Table>, table: &Arc<Table>) -> Result<()> {
        match self.relation(old.schema, &old.name, None)?.as_ref().and_then(Relation::table) {
            Some(present) if present == table => Ok(()),
            Some(present) if present == old => self.redefine(old, table),
            _ => bail!(
                InvalidInput,
                "One statement cannot change the columns of table \"{}\" twice. Append one source at a time",
                old.name
            ),
        }
    }
}
