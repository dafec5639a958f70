//! Settles how a CSV file is cut into cells, and what those are called.

use super::dialect::{Dialect, Tolerance};
use super::header::{Grid, Names, Search, cells};
use super::shape::{is_line, row_after, unreadable};
use crate::operations::load::source::Finder;
use crate::spec::find_by_name;
use crate::{Result, bail};

pub struct Layout<'a> {
    pub dialect: Dialect<'a>,
    /// One for each cell. A cell without a name must have no value.
    pub names: Vec<String>,
    /// The header and a row have quotes around every cell.
    pub quotes_all_cells: bool,
}

/// `head` are the first lines after `skip` others. `None` if none of them has a value.
pub fn layout<'a>(finder: &Finder<'a>, path: &str, head: &'a [String], skip: usize) -> Result<Option<Layout<'a>>> {
    let options = finder.options;
    let stated = options
        .text("delim")
        .or(options.text("sep"))
        .map(|mark| if mark == "\\t" { "\t" } else { mark });
    if stated == Some("") {
        bail!(Binder, "The argument delim cannot be empty");
    }
    let own_names = Names::new(finder.columns);
    let grid = Grid::new(head, stated, &own_names);
    let Some(first) = grid.first_filled() else {
        return Ok(None);
    };
    let has_header = options.flag("header").unwrap_or(options.list("names").is_none());
    let place = match grid.find_header(&own_names, options.list("nullstr").unwrap_or_default()) {
        _ if !has_header || options.list("names").is_some() => first,
        Search::Found(place) => place,
        _ if options.flag("header") == Some(true) => first,
        Search::Missing => bail!(
            InvalidInput,
            "Cannot append \"{path}\": the file has no header, since no line names the table's columns. It begins \
             with: {}\nPass names => [...], or header => false if it has all of the table's columns in their order. \
             If that line is the header, pass header => true, and delim if it is not '{}'",
            head[first].chars().take(200).collect::<String>(),
            grid.separator
        ),
        Search::TitleOrHeader(upper, lower) => bail!(
            InvalidInput,
            "Cannot append \"{path}\": its header may be line {}, or line {} below a title. Pass header => true with \
             skip => {} for the first, or with skip => {} for the second",
            skip + upper + 1,
            skip + lower + 1,
            skip + upper,
            skip + lower
        ),
        Search::TitleOrOneColumn(place) => bail!(
            InvalidInput,
            "Cannot append \"{path}\": its header may be line {}, or it has one column whose values hold '{}'. Pass \
             skip => {} for the first. For the second, quote the values, or pass a delim that they do not hold",
            skip + place + 1,
            grid.separator,
            skip + place
        ),
        Search::BelowRows(place) => bail!(
            InvalidInput,
            "Cannot append \"{path}\": its header is line {0}, and a line above looks like a row. Move the header \
             to the top, or pass skip => {1} to leave out what is above it",
            skip + place + 1,
            skip + place
        ),
    };

    let pieces = |line| cells(line, grid.separator);
    let is_wrapped = |line, quote: &str| {
        pieces(line)
            .iter()
            .all(|cell| cell.len() > 1 && cell.trim_start().starts_with(quote) && cell.ends_with(quote))
    };
    let is_spaced = |line| {
        pieces(line)
            .iter()
            .skip(1)
            .all(|cell| cell.is_empty() || cell.starts_with(' '))
    };
    let rows = || {
        head[place + 1..]
            .iter()
            .map(String::as_str)
            .filter(|line| line.contains(&format!("{} ", grid.separator)))
    };
    let quote = options
        .text("quote")
        .unwrap_or(if is_wrapped(&head[place], "'") { "'" } else { "\"" });
    let mut dialect = Dialect {
        options,
        separator: grid.separator,
        quote,
        escape: options.text("escape").unwrap_or(quote),
        skip,
        header_below_title: None,
        width: pieces(&head[place]).len(),
        spare: grid.widest() + 2,
        is_spaced: false,
        is_one_column: false,
        tolerance: Tolerance::None,
        quoted_is_null: options.flag("allow_quoted_nulls") == Some(true),
    };
    let header = if has_header {
        read_header(finder, path, &mut dialect, &head[place], skip + place)?
    } else {
        Vec::new()
    };
    let names = match options.list("names") {
        Some(names) => names.to_vec(),
        None if has_header => header_names(finder, path, &header, &own_names)?,
        None => finder.columns.iter().map(|column| column.name.clone()).collect(),
    };
    if names.is_empty() {
        bail!(
            Binder,
            "Cannot append \"{path}\": without a header or a table, its columns need names => [...]"
        );
    }
    for (index, name) in names.iter().enumerate() {
        if !name.is_empty() && names[..index].iter().any(|other| other.eq_ignore_ascii_case(name)) {
            bail!(
                Binder,
                "Cannot append \"{path}\": it has two columns named \"{name}\". Rename one, or pass names"
            );
        }
    }
    dialect.width = names.len();
    dialect.is_one_column = names.len() == 1 && head[place..].iter().all(|line| !line.ends_with(grid.separator));
    dialect.is_spaced = head[place].contains(&format!("{} ", grid.separator)) && is_spaced(&head[place]);
    // A program may write its header in one way and its rows in another.
    let row_count = head[place + 1..].iter().filter(|line| !line.trim().is_empty()).count();
    dialect.is_spaced |= names.len() > 2 && row_count > 0 && rows().count() == row_count && rows().all(is_spaced);
    let quotes_all_cells =
        is_wrapped(&head[place], quote) && head[place + 1..].iter().any(|line| is_wrapped(line, quote));
    Ok(Some(Layout {
        dialect,
        names,
        quotes_all_cells,
    }))
}

/// Returns the cells of the header, which is `line`, and makes the dialect skip it and all above it.
fn read_header<'a>(
    finder: &Finder<'_>,
    path: &str,
    dialect: &mut Dialect<'a>,
    line: &'a str,
    lines_above: usize,
) -> Result<Vec<String>> {
    let tolerant = Dialect {
        tolerance: Tolerance::LineEnds,
        ..dialect.clone()
    };
    // The reader may count fewer, since it takes a title in quotes for one line.
    for skip in (0..=lines_above).rev().take(super::HEAD_LINES) {
        let cells = row_after(finder.inspector, path, &tolerant, skip)
            .map_err(|error| unreadable(finder.inspector, path, &error))?;
        if lines_above == 0 || is_line(&cells, line) {
            dialect.skip = skip + 1;
            dialect.header_below_title = (lines_above > 0).then_some(line);
            return Ok(cells);
        }
    }
    bail!(
        InvalidInput,
        "Cannot append \"{path}\": a quote above its header is not closed. Close it, or remove that line"
    )
}

/// Up to the last name. Where a cell stands for one of the table's columns, it takes that column's name.
fn header_names(finder: &Finder<'_>, path: &str, header: &[String], own_names: &Names<'_>) -> Result<Vec<String>> {
    let mut written: Vec<_> = header.iter().map(String::as_str).collect();
    written.truncate(
        written
            .iter()
            .rposition(|name| !name.trim().is_empty())
            .map_or(0, |last| last + 1),
    );
    if written
        .iter()
        .any(|name| name.contains(['\n', '\r']) && find_by_name(finder.columns, name).is_none())
    {
        bail!(
            InvalidInput,
            "Cannot append \"{path}\": a name in its header runs over several lines. Correct it, or pass \
             names => [...] with header => true"
        );
    }
    let is_written = |own: &str| written.iter().any(|name| name.trim().eq_ignore_ascii_case(own));
    let name = |name: &&str| match (find_by_name(finder.columns, name), own_names.find(name)) {
        (Some(own), _) => own.name.clone(),
        (None, Some(own)) if !is_written(&own.name) => own.name.clone(),
        _ => name.trim().to_owned(),
    };
    Ok(written.iter().map(name).collect())
}
