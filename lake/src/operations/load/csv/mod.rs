//! CSV files. The reader only cuts them into cells of text, so it has nothing to guess.

mod dialect;
mod header;
mod layout;
mod shape;

use super::part::{self, Content, Field, Origin, Part};
use super::source::Finder;
use super::text::{Forms, Notation};
use super::{is_number, number, text_of};
use crate::spec::{Type, find_by_name};
use crate::{ErrorKind, Result, bail};
use dialect::{Dialect, cell, lines_reader};
use layout::Layout;

/// The header must be among so many lines.
const HEAD_LINES: usize = 100;
/// A larger file is looked at only as far as `SAMPLE_ROWS` before it is loaded, unless those leave something open.
const SMALL_FILE_BYTES: u64 = 8 << 20;
const SAMPLE_ROWS: usize = 20_480;
const TAIL_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Sample,
    Whole,
}

fn skipped_lines(finder: &Finder<'_>) -> usize {
    finder
        .options
        .text("skip")
        .and_then(|count| count.parse().ok())
        .unwrap_or(0)
}

/// The first lines, without comments, which the reader does not count when it skips.
pub fn head(finder: &Finder<'_>, path: &str) -> Result<Vec<String>> {
    lines(finder, path, &format!("LIMIT {HEAD_LINES}"))
}

fn lines(finder: &Finder<'_>, path: &str, clauses: &str) -> Result<Vec<String>> {
    let reader = lines_reader(finder.options, skipped_lines(finder));
    let rows = finder
        .inspector
        .query_files(&format!("FROM {} {clauses}", reader.call(&[path])));
    let comment = finder.options.text("comment").filter(|mark| !mark.is_empty());
    let is_content = |line: &String| comment.is_none_or(|mark| !line.starts_with(mark));
    let line = |row: &Vec<_>| text_of(&row[0]).unwrap_or_default().to_owned();
    Ok(rows
        .map_err(|error| shape::unreadable(finder.inspector, path, &error))?
        .iter()
        .map(line)
        .filter(is_content)
        .collect())
}

/// `None` if the file has no rows.
pub fn part(finder: &Finder<'_>, path: &str, size: u64) -> Result<Option<Part>> {
    let head = head(finder, path)?;
    if head.first().is_some_and(|line| line.contains('\0')) {
        bail!(
            InvalidInput,
            "Cannot append \"{path}\": its first line has zero bytes, so it is not text in this encoding. If it is \
             UTF-16, pass encoding => 'utf-16'"
        );
    }
    let Some(mut layout) = layout::layout(finder, path, &head, skipped_lines(finder))? else {
        let has_value = format!("WHERE regexp_matches({}, '[^\\s,;|\"]') LIMIT 1", cell(0));
        if head.len() == HEAD_LINES && !lines(finder, path, &has_value)?.is_empty() {
            bail!(
                InvalidInput,
                "Cannot append \"{path}\": its first {HEAD_LINES} lines have no header. Pass skip"
            );
        }
        return Ok(None);
    };
    let is_new = |name: &String| find_by_name(finder.columns, name).is_none();
    let needs_all_rows = layout.names.iter().any(is_new) || finder.options.flag("null_padding") == Some(true);
    let is_sampled = size > SMALL_FILE_BYTES && !needs_all_rows && !ends_untidily(finder, path, size)?;
    let extent = if is_sampled { Extent::Sample } else { Extent::Whole };
    let mut forms = read_forms(finder, path, &head, &mut layout.dialect, extent)?;
    let is_open = |forms: &[Forms]| {
        notations(finder, &layout, forms)
            .iter()
            .zip(evidence(finder, &layout, forms))
            .any(|(own, forms)| own.leaves_open(forms))
    };
    if is_sampled && forms.as_deref().is_none_or(is_open) {
        forms = read_forms(finder, path, &head, &mut layout.dialect, Extent::Whole)?;
    }
    let Some(forms) = forms else { return Ok(None) };

    // A program that quotes every cell has only "" for NULL. Any other means the empty text by it.
    if layout.quotes_all_cells && !forms.iter().any(|forms| forms.has(Forms::NULL)) {
        layout.dialect.quoted_is_null = finder.options.flag("allow_quoted_nulls") != Some(false);
    }
    let mut fields = Vec::new();
    for (index, notation) in notations(finder, &layout, &forms).into_iter().enumerate() {
        let name = &layout.names[index];
        if !name.is_empty() {
            fields.push((Field::new(name, Content::Text(forms[index], notation)), cell(index)));
        } else if forms[index].without(Forms::NULL) != Forms::NONE {
            bail!(
                InvalidInput,
                "Cannot append \"{path}\": column {} has values, and no name in the header. Name it there, or pass \
                 names => [...] with header => true",
                index + 1
            );
        }
    }
    let origin = Origin::File {
        path: path.to_owned(),
        reader: layout.dialect.reader(),
    };
    Ok(Some(Part {
        origin,
        steps: layout.dialect.steps(),
        fields,
    }))
}

/// Whether one of the last lines is of spaces, or ends in another way than its neighbours, as after an edit by hand.
fn ends_untidily(finder: &Finder<'_>, path: &str, size: u64) -> Result<bool> {
    let tail = finder.engine.read_range(path, size, size - TAIL_BYTES, TAIL_BYTES)?;
    let Ok(tail) = str::from_utf8(&tail[tail.iter().position(|byte| *byte == b'\n').unwrap_or(0)..]) else {
        return Ok(false);
    };
    let is_blank = |line: &str| !line.is_empty() && line.trim_matches([' ', '\t', ',', ';', '|']).is_empty();
    let windows_ends = tail.matches("\r\n").count();
    Ok(tail.lines().any(is_blank) || (windows_ends > 0 && windows_ends + 1 < tail.matches('\n').count()))
}

/// The forms of each cell's values, or `None` without rows. It changes the dialect to one that reads the file.
fn read_forms(
    finder: &Finder<'_>,
    path: &str,
    head: &[String],
    dialect: &mut Dialect<'_>,
    extent: Extent,
) -> Result<Option<Vec<Forms>>> {
    let attempt = |dialect: &Dialect<'_>| {
        shape::require_header_in_place(finder.inspector, path, dialect)?;
        let gathered = |index| {
            format!(
                ", bit_or(coalesce({}, {}))",
                finder.options.forms_of(&cell(index)),
                Forms::NULL.0
            )
        };
        let mut steps = dialect.steps();
        if extent == Extent::Sample {
            steps.push(format!("LIMIT {SAMPLE_ROWS}"));
        }
        let file = dialect.reader().with("hive_partitioning", false).call(&[path]);
        let columns: String = (0..dialect.width).map(gathered).collect();
        let rows = finder
            .inspector
            .query_files(&format!("SELECT count(*){columns} {}", part::through(&file, &steps)))?;
        let forms = rows[0][1..].iter().map(|cell| Forms(number(cell) as i32)).collect();
        Ok((number(&rows[0][0]) > 0).then_some(forms))
    };
    let refusal: crate::Error = match attempt(dialect) {
        Err(
            error @ crate::Error {
                kind: ErrorKind::InvalidInput,
                ..
            },
        ) => error,
        outcome => return outcome,
    };
    if finder.options.text("escape").is_none() && head.iter().any(|line| line.contains("\\\"")) {
        let backslashed = Dialect {
            escape: "\\",
            ..dialect.clone()
        };
        if let Ok(forms) = attempt(&backslashed) {
            *dialect = backslashed;
            return Ok(forms);
        }
    }
    dialect.tolerance = shape::tolerance(finder.inspector, path, dialect, &refusal)?;
    attempt(dialect).map_err(|error| shape::unreadable(finder.inspector, path, &error))
}

/// What each cell's forms prove about the file's notation. Text that only looks like a number or a date proves nothing.
fn evidence(finder: &Finder<'_>, layout: &Layout<'_>, forms: &[Forms]) -> Vec<Forms> {
    let of_cell = |(name, forms): (&String, &Forms)| match find_by_name(finder.columns, name).map(|column| column.ty) {
        Some(ty) if is_number(ty) => forms.only(Forms::NUMBERS),
        Some(ty) if ty.is_timestamp() || ty == Type::Date => forms.only(Forms::MOMENTS),
        Some(_) => Forms::NONE,
        None if forms.has(Forms::TEXT) => Forms::NONE,
        // Between commas, "1,2" is more often a list.
        None if layout.dialect.separator == "," => forms.without(Forms::DECIMAL_COMMA),
        None => *forms,
    };
    layout.names.iter().zip(forms).map(of_cell).collect()
}

fn notations(finder: &Finder<'_>, layout: &Layout<'_>, forms: &[Forms]) -> Vec<Notation> {
    let evidence = evidence(finder, layout, forms);
    let in_file = evidence.iter().fold(Forms::NONE, |all, forms| all | *forms);
    // Spreadsheets part cells by semicolons where the comma is taken for decimals.
    let usual = finder.options.notation(layout.dialect.separator == ";");
    evidence
        .into_iter()
        .map(|forms| usual.settled_by(forms, in_file))
        .collect()
}
