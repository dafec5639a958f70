//! Reads one part of a table. The lake says where each column comes from and which rows count.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use lake::Result;
use lake::engine::OpenFile;
use lake::prune::InlinedRows;
use lake::scan::{
    Candidate, EachKey, EachRow, FileColumn, Identify, Part, PartRead, Projection, RowReader, Selection, Source, Terms,
    Virtual,
};
use lake::spec::{Column, Opaque, ROW_ID, SNAPSHOT_ID, SnapshotId, Table, Type, find_by_name};

use super::MemoryEngine;
use super::evaluator::column_name;
use super::storage::{Contents, StoredRows};
use crate::cell::{Cell, Row};
use crate::statement::Test;

/// Those of a search, each with its column. At most one is a join.
pub struct Conditions(pub Vec<(Column, Test)>);

fn hash_of(key: &Cell) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.text().hash(&mut hasher);
    hasher.finish()
}

fn key_bytes(cells: &[Cell]) -> Vec<u8> {
    format!("{cells:?}").into_bytes()
}

/// The columns that the terms are, since no expression is more than a name.
fn term_columns(terms: &Terms) -> Vec<Column> {
    let named = |expression: &String| find_by_name(&terms.columns, column_name(expression)).unwrap().clone();
    match &terms.expressions[..] {
        [] => terms.columns.clone(),
        expressions => expressions.iter().map(named).collect(),
    }
}

pub fn file_column(column: &Column) -> FileColumn {
    FileColumn {
        id: Some(column.id),
        name: column.name.clone(),
        ty: Some(column.ty),
        children: Vec::new(),
    }
}

/// Inlined rows are read like a file that carries its row ids and, once committed, its snapshots.
fn decode(inlined: &InlinedRows) -> StoredRows {
    let mut columns: Vec<_> = inlined.columns.iter().map(file_column).collect();
    columns.push(file_column(&Column::new(ROW_ID, "", Type::Int64)));
    if inlined.is_committed() {
        columns.push(file_column(&Column::new(SNAPSHOT_ID, "", Type::Int64)));
    }
    let mut rows = Vec::new();
    for index in 0..inlined.len() {
        let values = inlined.columns.iter().zip(&inlined.cells);
        let mut row: Row = values
            .map(|(column, values)| Cell::from_value(&values[index], column.ty))
            .collect();
        row.push(Cell::Int(inlined.row_ids[index]));
        if inlined.is_committed() {
            row.push(Cell::Int(inlined.inserted_at[index].0));
        }
        rows.push(row);
    }
    StoredRows { columns, rows }
}

/// A row that a selection keeps.
struct Kept {
    position: usize,
    /// The snapshot that the selection gives for it, or -1.
    deletion: i64,
}

impl MemoryEngine {
    pub(super) fn open_part(&self, read: &PartRead) -> Result<Arc<StoredRows>> {
        if let Part::Inlined(run) = &read.part {
            return Ok(Arc::new(decode(&run.rows)));
        }
        let file = read.part.file().unwrap();
        let open = OpenFile::new(&read.table.directory, &file.stored)?;
        let Contents::Rows(stored) = self.load(&open)? else {
            panic!("{} is no data file", open.path);
        };
        assert_eq!(file.record_count, stored.rows.len() as i64, "the rows of {}", open.path);
        Ok(stored)
    }

    fn select(&self, read: &PartRead, stored: &StoredRows, sources: &[Source]) -> Result<Vec<Kept>> {
        let mut count = stored.rows.len();
        let mut kept = Vec::from_iter(0..count as u32);
        let mut deletions = vec![-1; count];
        if !read.selection.is_trivial() || sources.contains(&Source::Deletion) {
            let positions = Vec::from_iter(0..count as i64);
            let insertions = match read.internal(&stored.columns, SNAPSHOT_ID) {
                Some(index) if read.selection.needs_insertions => {
                    stored.rows.iter().map(|row| row[index].integer().unwrap()).collect()
                }
                _ => Vec::new(),
            };
            let selection = &read.selection;
            count = selection.apply(self, &positions, &insertions, &mut kept, &mut deletions)?;
        }
        let describe = |position: &u32| Kept {
            position: *position as usize,
            deletion: deletions[*position as usize],
        };
        Ok(kept[..count].iter().map(describe).collect())
    }

    pub(super) fn project(&self, read: &PartRead, stored: &StoredRows, wanted: &[Column]) -> Result<Vec<Row>> {
        let sources = wanted.iter().map(|column| read.source(&stored.columns, column));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let mut rows = Vec::new();
        for Kept { position, deletion } in self.select(read, stored, &sources)? {
            let mut row = Row::new();
            for (source, column) in sources.iter().zip(wanted) {
                let cell = match source {
                    Source::Stored { index, .. } => stored.rows[position][*index].clone(),
                    Source::Constant(text) => Cell::parse(text.as_deref(), column.ty),
                    Source::Position(offset) => Cell::Int(position as i64 + offset),
                    Source::Deletion if deletion < 0 => Cell::Null,
                    Source::Deletion => Cell::Int(deletion),
                };
                assert!(cell.fits(column.ty), "{cell:?} is read as {}", column.ty);
                row.push(cell);
            }
            rows.push(row);
        }
        Ok(rows)
    }

    /// The selected rows of a part, in order. `wanted` may name virtual columns.
    pub fn read_part(&self, read: &PartRead, wanted: &[Column]) -> Result<Vec<Row>> {
        self.project(read, &*self.open_part(read)?, wanted)
    }
}

impl RowReader for MemoryEngine {
    fn contains_null(&self, table: &Arc<Table>, column: &Column, part: &Part, selection: Selection) -> Result<bool> {
        let read = PartRead {
            table: table.clone(),
            part: part.clone(),
            selection,
            index: 0,
        };
        let rows = self.read_part(&read, std::slice::from_ref(column))?;
        Ok(rows.iter().any(|row| row[0] == Cell::Null))
    }

    fn read_rows(&self, read: PartRead, projection: &Projection<'_>, each: EachRow<'_>) -> Result<()> {
        let mut wanted = Vec::new();
        for expression in projection.expressions {
            let name = column_name(expression);
            let column = projection.columns.iter().find(|column| column.name == name);
            wanted.push(column.unwrap_or_else(|| panic!("{expression} is no column")).clone());
        }
        for row in self.read_part(&read, &wanted)? {
            each(&mut Vec::from_iter(row.iter().map(Cell::to_value)))?;
        }
        Ok(())
    }

    fn find_candidates(
        &self,
        read: PartRead,
        conditions: Option<&Opaque>,
        each: &mut dyn FnMut(Candidate) -> Result<()>,
    ) -> Result<()> {
        let tests = conditions.map_or(&[][..], |opaque| &opaque.downcast_ref::<Conditions>().unwrap().0);
        let mut wanted = Vec::from([Virtual::POSITION, ROW_ID, SNAPSHOT_ID].map(|id| Column::new(id, "", Type::Int64)));
        // A rival may have widened the column.
        let widest = |(column, _): &(Column, Test)| Column {
            ty: if column.ty == Type::Int32 {
                Type::Int64
            } else {
                column.ty
            },
            ..column.clone()
        };
        wanted.extend(tests.iter().map(widest));
        for row in self.read_part(&read, &wanted)? {
            let (joins, filters): (Vec<_>, Vec<_>) = tests
                .iter()
                .zip(&row[3..])
                .partition(|((_, test), _)| matches!(test, Test::In(..)));
            if filters.iter().all(|((_, test), cell)| test.passes(cell)) {
                each(Candidate {
                    position: row[0].integer().unwrap(),
                    row_id: row[1].integer().unwrap(),
                    snapshot: SnapshotId(row[2].integer().unwrap()),
                    key: joins.first().map(|(_, cell)| hash_of(cell)),
                })?;
            }
        }
        Ok(())
    }

    fn each_key(&self, conditions: &Opaque, each: &mut dyn FnMut(u64)) -> Result<()> {
        for (_, test) in &conditions.downcast_ref::<Conditions>().unwrap().0 {
            if let Test::In(_, keys) = test {
                keys.iter().map(hash_of).for_each(&mut *each);
            }
        }
        Ok(())
    }

    fn read_keys(&self, read: PartRead, terms: &Terms, identify: Identify, each: EachKey<'_>) -> Result<()> {
        let identity = match identify {
            Identify::Position => [Virtual::POSITION; 3],
            Identify::History => [Virtual::POSITION, ROW_ID, SNAPSHOT_ID],
        };
        let mut wanted = Vec::from(identity.map(|id| Column::new(id, "", Type::Int64)));
        wanted.extend(term_columns(terms));
        for row in self.read_part(&read, &wanted)? {
            let candidate = Candidate {
                position: row[0].integer().unwrap(),
                row_id: row[1].integer().unwrap(),
                snapshot: SnapshotId(row[2].integer().unwrap()),
                key: None,
            };
            if !row[3..].contains(&Cell::Null) {
                each(candidate, &key_bytes(&row[3..]))?;
            }
        }
        Ok(())
    }

    fn key_of(&self, columns: &[Column], texts: &[String]) -> Result<Vec<u8>> {
        let cells = columns
            .iter()
            .zip(texts)
            .map(|(column, text)| Cell::parse(Some(text), column.ty));
        Ok(key_bytes(&Vec::from_iter(cells)))
    }

    fn first_row(&self, read: PartRead, terms: &Terms, condition: &str) -> Result<Option<Vec<Option<String>>>> {
        assert_eq!(condition, "true", "this engine has no SQL");
        let rows = self.read_part(&read, &term_columns(terms))?;
        Ok(rows.first().map(|row| row.iter().map(Cell::text).collect()))
    }

    fn memory_limit(&self) -> usize {
        self.machine.memory_limit.load(Relaxed)
    }
}
