//! The arguments with which `read_csv` gives a file's cells as text.

use crate::operations::load::list_literal;
use crate::operations::load::options::ReadOptions;
use crate::operations::load::part::Reader;
use crate::spec::literal;

/// No line holds it, so it serves where the reader wants a separator or a text for NULL and there is to be none.
const NOTHING: &str = "'\u{1}\u{2}'";

/// What the reader puts up with. All but the first let faults through, so a file is checked before it is read that way.
#[derive(Clone, Copy, PartialEq)]
pub enum Tolerance {
    None,
    /// Lines with fewer or more cells than the header.
    Widths,
    /// Those, and line ends of two kinds.
    LineEnds,
}

#[derive(Clone)]
pub struct Dialect<'a> {
    pub options: &'a ReadOptions,
    pub separator: &'a str,
    pub quote: &'a str,
    pub escape: &'a str,
    /// The lines in front of the first that is read.
    pub skip: usize,
    /// The last of those, if it is a header with other lines above it.
    pub header_below_title: Option<&'a str>,
    /// The cells of a row.
    pub width: usize,
    /// How many more a tolerant reader takes.
    pub spare: usize,
    /// A space follows each separator, and belongs to no value.
    pub is_spaced: bool,
    /// The lines have no separators, so an empty one is how a NULL is written.
    pub is_one_column: bool,
    pub tolerance: Tolerance,
    pub quoted_is_null: bool,
}

pub fn cell(index: usize) -> String {
    format!("_ducklake_{index}")
}

fn cells_reader(options: &ReadOptions, count: usize) -> Reader {
    let columns: Vec<_> = (0..count)
        .map(|index| format!("'{}': 'VARCHAR'", cell(index)))
        .collect();
    let reader = Reader {
        function: "read_csv",
        arguments: Vec::new(),
    }
    .with("auto_detect", false)
    .with("header", false)
    .with("columns", format!("{{{}}}", columns.join(", ")));
    options.pass(reader, &["encoding", "compression", "new_line", "max_line_size"])
}

/// Gives each line as one cell, and an empty one as NULL.
pub fn lines_reader(options: &ReadOptions, skip: usize) -> Reader {
    cells_reader(options, 1)
        .with("delim", NOTHING)
        .with("quote", "''")
        .with("escape", "''")
        .with("strict_mode", false)
        .with("skip", skip)
        .with("hive_partitioning", false)
}

impl Dialect<'_> {
    pub fn cell_count(&self) -> usize {
        if self.tolerance == Tolerance::None {
            self.width
        } else {
            self.width + self.spare
        }
    }

    /// Gives NULL only for a cell that its line lacks.
    pub fn literal_reader(&self) -> Reader {
        self.splitter()
            .with("nullstr", NOTHING)
            .with("hive_partitioning", false)
    }

    pub fn reader(&self) -> Reader {
        let reader = self.splitter().with("allow_quoted_nulls", false);
        let Some(nulls) = self.options.list("nullstr").filter(|nulls| !nulls.is_empty()) else {
            return reader;
        };
        let spaced = nulls.iter().filter(|_| self.is_spaced).map(|null| format!(" {null}"));
        reader.with("nullstr", list_literal(nulls.iter().cloned().chain(spaced)))
    }

    fn splitter(&self) -> Reader {
        let pads = self.tolerance != Tolerance::None;
        let is_strict = self.tolerance != Tolerance::LineEnds && self.options.flag("strict_mode") != Some(false);
        let reader = cells_reader(self.options, self.cell_count())
            .with("delim", literal(self.separator))
            .with("quote", literal(self.quote))
            .with("escape", literal(self.escape))
            .with("skip", self.skip)
            .with("strict_mode", is_strict)
            .with("null_padding", pads)
            // Several threads cannot pad a file that has a line end in quotes.
            .with("parallel", !pads);
        self.options.pass(reader, &["comment", "ignore_errors"])
    }

    /// Steps that leave out the rows without values, and the spaces after separators.
    pub fn steps(&self) -> Vec<String> {
        // The first test is nearly free, and nearly always enough.
        let mut tests = vec![format!("{} >= '!'", cell(0))];
        tests.extend((0..self.width).map(|index| format!("trim({}, ' \t') <> ''", cell(index))));
        let nulls = self.options.list("nullstr").filter(|nulls| !nulls.is_empty());
        let empty_is_null = nulls.is_none_or(|nulls| nulls.iter().any(String::is_empty));
        // A tolerant reader skips empty lines, and its NULL is from a line of separators.
        let is_lone_cell = self.is_one_column && self.tolerance == Tolerance::None;
        // Where an empty cell is not NULL, one that is has said so.
        if is_lone_cell || !empty_is_null {
            tests.push(format!("{} IS NULL", cell(0)));
        }
        // These had quotes, which make them values.
        if is_lone_cell || empty_is_null {
            tests.extend((0..self.width).map(|index| format!("{} = ''", cell(index))));
        }
        let cases: String = tests.iter().map(|test| format!(" WHEN {test} THEN true")).collect();
        let value = |index| {
            let mut value = cell(index);
            if self.is_spaced {
                value = format!("nullif(ltrim({value}, ' '), '')");
            }
            // The reader could do this, but then a row of `""` would look like one of separators.
            if self.quoted_is_null {
                let nulls = nulls.map_or("''".to_owned(), |nulls| {
                    nulls.iter().map(|null| literal(null)).collect::<Vec<_>>().join(", ")
                });
                value = format!("CASE WHEN {value} NOT IN ({nulls}) THEN {value} END");
            }
            format!("{value} AS {}", cell(index))
        };
        let selected = match self.is_spaced || self.quoted_is_null {
            true => format!(
                "* REPLACE ({})",
                (0..self.width).map(value).collect::<Vec<_>>().join(", ")
            ),
            false => "*".to_owned(),
        };
        vec![format!("SELECT {selected} WHERE CASE{cases} ELSE false END")]
    }
}
