//! Finds out why the strict reader refuses a file, and whether that is a fault or only untidy.

use super::dialect::{Dialect, Tolerance, cell, lines_reader};
use crate::operations::load::{CsvFault, Inspector, escaped, number, text_of};
use crate::spec::literal;
use crate::{Error, ErrorKind, Result, bail, error};

/// The way to read a file whose only flaws are lines without values, spaces in the place of a last empty cell, or line
/// ends of two kinds. `refusal` is the strict reader's.
pub fn tolerance(inspector: &dyn Inspector, path: &str, strict: &Dialect<'_>, refusal: &Error) -> Result<Tolerance> {
    let (quotes_pair_up, each_line_is_sound) = quoting(inspector, path, strict)?;
    // A tolerant reader takes the rest of the file for the value of a quote that is not closed.
    for (tolerance, is_safe) in [
        (Tolerance::Widths, quotes_pair_up),
        (Tolerance::LineEnds, each_line_is_sound),
    ] {
        if !is_safe {
            continue;
        }
        let tolerant = Dialect {
            tolerance,
            ..strict.clone()
        };
        match require_header_in_place(inspector, path, &tolerant)
            .and_then(|()| first_ragged_row(inspector, path, &tolerant))
        {
            Ok(None) => return Ok(tolerance),
            Ok(Some((count, row))) => bail!(
                InvalidInput,
                "Cannot append \"{path}\": the file is ragged. The header's width is {}, and this row has {count} \
                 cells: {row}\nCorrect it, quote a value that holds '{}', or pass another delim. null_padding => true \
                 fills short rows with NULL",
                strict.width,
                strict.separator
            ),
            Err(error) if error.kind == ErrorKind::InvalidInput => {}
            Err(error) => return Err(error),
        }
    }
    Err(unreadable(inspector, path, refusal))
}

/// The cells of the first row after `skip` lines.
pub fn row_after(inspector: &dyn Inspector, path: &str, dialect: &Dialect<'_>, skip: usize) -> Result<Vec<String>> {
    let reader = Dialect {
        skip,
        ..dialect.clone()
    }
    .literal_reader();
    let rows = inspector.query_files(&format!("FROM {} LIMIT 1", reader.call(&[path])))?;
    Ok(rows
        .iter()
        .flatten()
        .map(|cell| text_of(cell).unwrap_or_default().to_owned())
        .collect())
}

/// Whether the reader's cells are those of a line, whatever quotes and separators that has.
pub fn is_line(cells: &[String], line: &str) -> bool {
    let letters = |text: &str| {
        text.chars()
            .filter(|character| character.is_alphanumeric())
            .collect::<String>()
    };
    !cells.is_empty() && letters(&cells.concat()).starts_with(&letters(line))
}

/// How the reader counts the lines of a title depends on its tolerance. If it counted too few, rows would be skipped.
pub fn require_header_in_place(inspector: &dyn Inspector, path: &str, dialect: &Dialect<'_>) -> Result<()> {
    match dialect.header_below_title {
        Some(line) if !is_line(&row_after(inspector, path, dialect, dialect.skip - 1)?, line) => {
            bail!(InvalidInput, "The lines above its header end in different ways")
        }
        _ => Ok(()),
    }
}

/// The reader's error with our advice in the place of its own, which names options that `append` lacks.
pub fn unreadable(inspector: &dyn Inspector, path: &str, refusal: &Error) -> Error {
    if refusal.kind != ErrorKind::InvalidInput {
        return refusal.clone();
    }
    let others = "needs DuckDB's extension: INSTALL encodings; LOAD encodings. Or save the file as UTF-8";
    let advice = match inspector.csv_fault(refusal) {
        CsvFault::NotUtf8(place) => format!(
            "the file is not UTF-8 ({place}). Pass encoding => 'latin-1' or 'utf-16'. Another, such as 'cp1252', \
             {others}"
        ),
        CsvFault::NotLatin1 => {
            format!("the file is not Latin-1. If it is from Windows, pass encoding => 'cp1252', which {others}")
        }
        CsvFault::UnknownEncoding(summary) => format!("{summary}. Any but 'utf-8', 'utf-16' and 'latin-1' {others}"),
        CsvFault::Other(summary) => format!(
            "the file is ragged, or cannot be read as CSV. {summary}.\nCorrect it, or pass the option that it needs, \
             such as delim, quote, escape or max_line_size"
        ),
    };
    error!(InvalidInput, "Cannot append \"{path}\": {advice}").caused_by(refusal.clone())
}

/// Whether the file has an even number of quotes, and whether every line has them only around whole cells.
fn quoting(inspector: &dyn Inspector, path: &str, dialect: &Dialect<'_>) -> Result<(bool, bool)> {
    if dialect.quote.is_empty() {
        return Ok((true, true));
    }
    let (quote, separator) = (escaped(dialect.quote), escaped(dialect.separator));
    let escape = escaped(if dialect.escape.is_empty() {
        dialect.quote
    } else {
        dialect.escape
    });
    let quoted = format!(" ?{quote}(?:[^{quote}{escape}]|{escape}[{quote}{escape}])*{quote} *");
    let one_cell = format!("(?:{quoted}| ?(?:[^{quote}{separator} ][^{separator}]*)?|  [^{separator}]*)");
    let line = cell(0);
    let query = format!(
        "SELECT sum(strlen({line}) - strlen(replace({line}, {}, ''))) % 2 = 0, \
         bool_and(regexp_full_match({line}, '{one_cell}(?:{separator}{one_cell})*')) FROM {}",
        literal(dialect.quote),
        lines_reader(dialect.options, dialect.skip).call(&[path])
    );
    let rows = inspector
        .query_files(&query)
        .map_err(|error| unreadable(inspector, path, &error))?;
    Ok((number(&rows[0][0]) != 0, number(&rows[0][1]) != 0))
}

/// How many cells it has, and its text.
fn first_ragged_row(inspector: &dyn Inspector, path: &str, dialect: &Dialect<'_>) -> Result<Option<(i64, String)>> {
    let cells: Vec<_> = (0..dialect.cell_count()).map(cell).collect();
    let has_value = |cells: &[String]| format!("trim(concat({}), ' \t') <> ''", cells.join(", "));
    let mut faults = vec![has_value(&cells[dialect.width..])];
    if dialect.options.flag("null_padding") != Some(true) {
        faults.push(format!(
            "{} IS NULL AND {}",
            cells[dialect.width - 1],
            has_value(&cells)
        ));
    }
    if dialect.tolerance == Tolerance::LineEnds {
        // This reader drops the cells after the last one that it knows.
        faults.push(format!("{} IS NOT NULL", cells[cells.len() - 1]));
    }
    let all = cells.join(", ");
    let query = format!(
        "SELECT list_count([{all}]), left(concat_ws({}, {all}), 200) FROM {} WHERE {} LIMIT 1",
        literal(dialect.separator),
        dialect.literal_reader().call(&[path]),
        faults.join(" OR ")
    );
    let rows = inspector.query_files(&query)?;
    Ok(rows
        .first()
        .map(|row| (number(&row[0]), text_of(&row[1]).unwrap_or_default().to_owned())))
}
