//! Finds a CSV file's separator and header among its first lines.
//!
//! The lines are cut only roughly here, to choose between them. DuckDB's reader then reads the one that is chosen.

use std::collections::HashMap;

use crate::operations::load::text::Forms;
use crate::spec::Column;

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

/// The first lines of a file, as one separator cuts them.
pub struct Grid<'a> {
    pub separator: &'a str,
    lines: &'a [String],
    /// Without the empty cells at their ends.
    rows: Vec<Vec<&'a str>>,
}

/// What the first lines say about the header.
pub enum Search {
    Found(usize),
    Missing,
    /// Lines above it look like rows, which would be lost.
    BelowRows(usize),
    /// Either line may be the header.
    TitleOrHeader(usize, usize),
    /// The line is the header below a title, or a value of the only column.
    TitleOrOneColumn(usize),
}

pub fn cells<'a>(line: &'a str, separator: &str) -> Vec<&'a str> {
    let mut cells = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    for (place, character) in line.char_indices() {
        is_quoted ^= character == '"';
        if !is_quoted && place >= start && line[place..].starts_with(separator) {
            cells.push(&line[start..place]);
            start = place + separator.len();
        }
    }
    cells.push(&line[start..]);
    cells
}

/// A table's columns by the names that a header may give them. People write "Order date" for `order_date`.
pub struct Names<'a>(HashMap<String, &'a Column>);

impl<'a> Names<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        let loose = columns.iter().rev().map(|column| (Self::loose(&column.name), column));
        let exact = columns.iter().map(|column| (column.name.to_ascii_lowercase(), column));
        Self(loose.chain(exact).collect())
    }

    fn loose(name: &str) -> String {
        name.trim().to_lowercase().replace([' ', '-', '\u{a0}'], "_")
    }

    pub fn find(&self, name: &str) -> Option<&'a Column> {
        self.0
            .get(&name.to_ascii_lowercase())
            .or_else(|| self.0.get(&Self::loose(name)))
            .copied()
    }
}

fn is_value(cell: &str) -> bool {
    let forms = Forms::of(cell.as_bytes());
    forms.has((Forms::NUMBERS | Forms::MOMENTS | Forms::BOOLEAN).without(Forms::NOT_FINITE))
        || (!cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()))
}

fn filled(row: &[&str]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

impl<'a> Grid<'a> {
    /// Takes the separator under which a line names the most columns, and among those the one that most lines agree on.
    pub fn new(lines: &'a [String], stated: Option<&'a str>, names: &Names<'_>) -> Self {
        let cut = |separator| {
            let row = |line: &'a String| {
                let bare = |cell: &'a str| cell.trim().trim_matches(['"', '\'']).trim();
                let mut row: Vec<_> = cells(line, separator).into_iter().map(bare).collect();
                row.truncate(row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
                row
            };
            Self {
                separator,
                lines,
                rows: lines.iter().map(row).collect(),
            }
        };
        if let Some(separator) = stated {
            return cut(separator);
        }
        let merit = |grid: &Self| {
            let widths: Vec<_> = lines
                .iter()
                .map(|line| cells(line, grid.separator).len())
                .filter(|width| *width > 1)
                .collect();
            let agreeing = widths
                .iter()
                .map(|width| widths.iter().filter(|other| *other == width).count())
                .max();
            (
                grid.best_named(names).map(|(_, count)| count),
                agreeing,
                widths.iter().max().copied(),
            )
        };
        // The last of equals wins.
        let best = SEPARATORS
            .into_iter()
            .rev()
            .map(cut)
            .max_by_key(merit)
            .unwrap_or_else(|| cut(","));
        // Under a header of one name, a separator in a value is likelier to belong to it.
        match best.best_named(names) {
            Some((place, _)) if !SEPARATORS.iter().any(|separator| lines[place].contains(separator)) => cut(","),
            _ => best,
        }
    }

    pub fn widest(&self) -> usize {
        self.rows.iter().map(Vec::len).max().unwrap_or(0)
    }

    pub fn first_filled(&self) -> Option<usize> {
        self.rows.iter().position(|row| !row.is_empty())
    }

    /// The first of the lines that name the most columns, and how many those are.
    fn best_named(&self, names: &Names<'_>) -> Option<(usize, usize)> {
        let named = |row: &Vec<&str>| {
            let mut found: Vec<_> = row
                .iter()
                .filter_map(|cell| names.find(cell))
                .map(|own| own.id)
                .collect();
            found.sort();
            found.dedup();
            found.len()
        };
        self.rows
            .iter()
            .map(named)
            .enumerate()
            .rev()
            .max_by_key(|(_, count)| *count)
            .filter(|(_, count)| *count > 0)
    }

    /// Without a table, the header is the first line of several cells, unless a gap sets it off from wider ones.
    fn first_of_table(&self) -> Option<usize> {
        let mut start = self
            .rows
            .iter()
            .position(|row| filled(row) > 1)
            .or(self.first_filled())?;
        while let Some(length) = self.rows[start..].iter().position(Vec::is_empty) {
            let Some(next) = (start + length..self.rows.len()).find(|place| !self.rows[*place].is_empty()) else {
                break;
            };
            if self.rows[start..start + length]
                .iter()
                .any(|row| row.len() >= self.rows[next].len())
            {
                break;
            }
            start = next;
        }
        Some(start)
    }

    /// `nulls` are the texts that stand for NULL.
    pub fn find_header(&self, names: &Names<'_>, nulls: &[String]) -> Search {
        let found = if names.0.is_empty() {
            self.first_of_table().map(|place| (place, 1))
        } else {
            self.best_named(names)
        };
        let Some((place, named)) = found else {
            return Search::Missing;
        };
        let header = &self.rows[place];
        let value_count = header
            .iter()
            .filter(|cell| is_value(cell) && names.find(cell).is_none())
            .count();
        if value_count >= named {
            return Search::Missing;
        }
        if self.has_rows_above(place, names) {
            return Search::BelowRows(place);
        }
        if names.0.is_empty() {
            self.weigh_rivals(place, nulls)
        } else {
            Search::Found(place)
        }
    }

    /// Without a table's names to go by, a title that holds a separator passes for a header, and so does such a value.
    fn weigh_rivals(&self, place: usize, nulls: &[String]) -> Search {
        let is_lone_cell = |line: &&String| !line.trim().is_empty() && !line.contains(self.separator);
        let lone_cells_above = self.lines[..place].iter().rev().take_while(is_lone_cell).count();
        let next = self.filled_below(place).next();
        let may_be_value = self.is_spaced(place) || (lone_cells_above > 1 && next.is_none());
        if lone_cells_above > 0 && may_be_value && !self.heads_values(place) {
            return Search::TitleOrOneColumn(place);
        }

        let Some(next) = next else { return Search::Found(place) };
        let (upper, lower) = (&self.rows[place], &self.rows[next]);
        let is_name = |cell: &&str| {
            cell.starts_with(char::is_alphabetic) && !is_value(cell) && !nulls.iter().any(|null| null == cell)
        };
        if lower.len() < upper.len().max(2) || !lower.iter().all(is_name) {
            return Search::Found(place);
        }
        let has_phrase = |row: &[&str]| row.iter().any(|cell| cell.contains(' '));
        let is_prose = has_phrase(upper) && !has_phrase(lower);
        let is_spaced_alone = self.is_spaced(place) && !self.is_spaced(next);
        let is_in_doubt = match self.heads_values(next) {
            true if is_spaced_alone && is_prose => return Search::Found(next),
            // One number below one word is too little to go by.
            true => is_spaced_alone || is_prose || self.filled_below(next).count() > 1,
            false => is_spaced_alone && is_prose,
        };
        if is_in_doubt {
            Search::TitleOrHeader(place, next)
        } else {
            Search::Found(place)
        }
    }

    fn filled_below(&self, place: usize) -> impl Iterator<Item = usize> {
        (place + 1..self.rows.len()).filter(|below| !self.rows[*below].is_empty())
    }

    /// Whether a space follows each separator of a line, as it does in prose.
    fn is_spaced(&self, place: usize) -> bool {
        let width = self.rows[place].len();
        width > 1
            && cells(&self.lines[place], self.separator)[1..width]
                .iter()
                .all(|cell| cell.starts_with(' '))
    }

    /// Whether some column below a line has nothing but numbers, dates and the like.
    fn heads_values(&self, place: usize) -> bool {
        (0..self.rows[place].len()).any(|column| {
            let below = self.rows[place + 1..].iter().filter_map(|row| row.get(column));
            let mut below = below.filter(|cell| !cell.is_empty()).peekable();
            below.peek().is_some() && below.all(|cell| is_value(cell))
        })
    }

    /// A title or the details of an export are narrower than the table, or stand apart from it.
    fn has_rows_above(&self, place: usize, names: &Names<'_>) -> bool {
        let width = self.rows[place].len();
        let above = &self.rows[..place];
        let is_row = |row: &Vec<&str>| row.len() == width && row.iter().any(|cell| is_value(cell));
        let is_header = |row: &Vec<&str>| row.len() > 1 && row.iter().all(|cell| names.find(cell).is_some());
        let full_lines = above
            .iter()
            .rev()
            .take_while(|row| width > 1 && filled(row) == width)
            .count();
        above.last().is_some_and(is_row)
            || full_lines > 1
            || above.iter().any(|row| is_header(row) || (width > 2 && is_row(row)))
    }
}
