//! Forgets the bounds that the official extension for format 1.0 may have recorded wrongly. In 1.1, NULL means unknown.
//!
//! It kept a FLOAT's text for a column that became DOUBLE, and took an added file's times in the file's own unit and zone.

use std::collections::BTreeSet;

use crate::catalog::{Batch, Connection, among};
use crate::spec::{ColumnId, FileId, ObjectId, Type};
use crate::{Result, values};

/// A leaf column whose bounds may be wrong.
struct Suspect {
    table: ObjectId,
    column: ColumnId,
    /// The last that it has had.
    ty: Type,
    /// Whether it is a DOUBLE that had another type before.
    is_widened: bool,
}

/// Clears them, for files and for tables.
pub fn clear(connection: &mut Connection<'_>) -> Result<()> {
    let p = connection.prefix();
    for suspect in suspects(connection)? {
        let files = suspect.doubtful_files(connection)?;
        let clearing = |table: &str| {
            format!(
                "UPDATE {p}{table} SET min_value = NULL, max_value = NULL, min_is_exact = NULL, max_is_exact = NULL
                 WHERE table_id = $1 AND column_id = $2"
            )
        };
        let ids = values![suspect.table, suspect.column];
        let mut batch = Batch::default();
        batch.execute(clearing("ducklake_table_column_stats"), ids.clone());
        if !files.is_empty() {
            let of_files = among("data_file_id", files.iter().map(|file| file.0));
            batch.execute(
                format!("{} AND {of_files}", clearing("ducklake_file_column_stats")),
                ids,
            );
        }
        connection.run(batch)?;
    }
    Ok(())
}

fn suspects(connection: &mut Connection<'_>) -> Result<Vec<Suspect>> {
    let p = connection.prefix();
    let sql = format!("SELECT DISTINCT table_id FROM {p}ducklake_data_file WHERE mapping_id IS NOT NULL");
    let with_added_files: BTreeSet<ObjectId> = connection.rows(sql, Vec::new(), |row| row.get())?.into_iter().collect();
    let sql = format!("SELECT table_id, column_id, column_type FROM {p}ducklake_column ORDER BY 1, 2, begin_snapshot");
    let versions: Vec<(ObjectId, ColumnId, String)> =
        connection.rows(sql, Vec::new(), |row| Ok((row.get()?, row.get()?, row.get()?)))?;
    let mut suspects = Vec::new();
    for of_column in versions.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
        let (table, column, last_type) = &of_column[of_column.len() - 1];
        let Some(ty) = Type::parse(last_type) else { continue };
        let is_widened = ty == Type::Float64 && of_column.iter().any(|(_, _, other)| other != last_type);
        let is_misread_when_added = matches!(ty, Type::Float64 | Type::TimestampTz) || fraction_digits(ty).is_some();
        if is_widened || (is_misread_when_added && with_added_files.contains(table)) {
            suspects.push(Suspect {
                table: *table,
                column: *column,
                ty,
                is_widened,
            });
        }
    }
    Ok(suspects)
}

impl Suspect {
    fn doubtful_files(&self, connection: &mut Connection<'_>) -> Result<Vec<FileId>> {
        let p = connection.prefix();
        let only_added = if self.is_widened {
            ""
        } else {
            "AND mapping_id IS NOT NULL"
        };
        let sql = format!(
            "SELECT data_file_id, min_value, max_value FROM {p}ducklake_file_column_stats
             WHERE table_id = $1 AND column_id = $2
               AND data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE table_id = $1 {only_added})"
        );
        let files = connection.rows(sql, values![self.table, self.column], |row| {
            let file: FileId = row.get()?;
            let bounds: [Option<String>; 2] = [row.get()?, row.get()?];
            let has_doubtful_bound = bounds.iter().flatten().any(|bound| is_doubtful(self.ty, bound));
            Ok(has_doubtful_bound.then_some(file))
        })?;
        Ok(files.into_iter().flatten().collect())
    }
}

fn is_doubtful(ty: Type, bound: &str) -> bool {
    match fraction_digits(ty) {
        Some(digits) => {
            let fraction = bound.split_once('.').map_or("", |(_, fraction)| fraction);
            fraction.bytes().take_while(u8::is_ascii_digit).count() > digits
        }
        None if ty == Type::Float64 => may_be_inexact_float(bound),
        None => true,
    }
}

/// For the times without a zone that a file may hold more finely.
fn fraction_digits(ty: Type) -> Option<usize> {
    match ty {
        Type::TimestampS => Some(0),
        Type::TimestampMs => Some(3),
        Type::Timestamp => Some(6),
        _ => None,
    }
}

/// Whether it is the shortest text of a FLOAT, and names another number when it is read as a DOUBLE.
fn may_be_inexact_float(text: &str) -> bool {
    let (Ok(narrow), Ok(wide)) = (text.parse::<f32>(), text.parse::<f64>()) else {
        return false;
    };
    narrow.to_string().parse() == Ok(wide) && f64::from(narrow) != wide
}
