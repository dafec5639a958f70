//! A Z-order that follows the data: a sample is cut in two by each column in turn, until the cells are files.
//!
//! A fixed curve cut into equal lengths gives files that straddle its cells. Cutting at the sample's own quantiles
//! makes each file one box, of equal size however skewed or correlated the columns are.

use std::cmp::Ordering;

/// Bytes that sort as the values do: one for each column, and a last one that differs in every row.
pub type Keys = Vec<Vec<u8>>;

/// Assigns rows to files, and orders them within each, so that each file is a box in the space of some columns.
pub struct Clustering {
    /// SQL for each of a row's keys.
    pub keys: Vec<String>,
    root: Node,
}

enum Node {
    Cell {
        file: i64,
        place: i64,
    },
    Cut {
        column: usize,
        pivot: Keys,
        sides: Box<[Node; 2]>,
    },
}

/// Equal values are told apart by the following columns, so that even a frequent one can be cut.
fn compare(left: &[impl AsRef<[u8]>], right: &Keys, column: usize) -> Ordering {
    let last = right.len() - 1;
    let order = (column..last).chain(0..column).chain([last]);
    order
        .map(|index| left[index].as_ref().cmp(&right[index]))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

struct Builder {
    cells_per_file: usize,
    cells: i64,
    files: i64,
}

impl Builder {
    /// Divides a sample into `files` files or, if that is at most one, into `cells` cells. With no files, they continue
    /// the last one.
    fn cut(&mut self, sample: &mut [Keys], files: usize, cells: usize, depth: usize) -> Node {
        let parts = if files > 1 { files } else { cells };
        let middle = sample.len() * (parts / 2) / parts;
        if middle == 0 {
            self.cells += 1;
            if files > 0 {
                self.files += 1;
            }
            return Node::Cell {
                file: self.files,
                place: self.cells,
            };
        }
        let column = depth % (sample[0].len() - 1);
        sample.select_nth_unstable_by(middle, |left, right| compare(left, right, column));
        let pivot = sample[middle].clone();
        let (low, high) = sample.split_at_mut(middle);
        // Within a file, only its first cell begins a new one.
        let [(low_files, low_cells), (high_files, high_cells)] = match files {
            2.. => [
                (files / 2, self.cells_per_file),
                (files - files / 2, self.cells_per_file),
            ],
            _ => [(files, cells / 2), (0, cells - cells / 2)],
        };
        let sides = [
            self.cut(low, low_files, low_cells, depth + 1),
            self.cut(high, high_files, high_cells, depth + 1),
        ];
        Node::Cut {
            column,
            pivot,
            sides: Box::new(sides),
        }
    }
}

impl Clustering {
    /// Cuts at the sample's quantiles, into at most `files` files. Each row of the sample has a value for each of
    /// `keys`, of which there are at least two. The cells within a file order its row groups.
    pub fn new(keys: Vec<String>, mut sample: Vec<Keys>, files: usize, cells_per_file: usize) -> Self {
        let cells_per_file = cells_per_file.max(1);
        let mut builder = Builder {
            cells_per_file,
            cells: 0,
            files: 0,
        };
        Self {
            keys,
            root: builder.cut(&mut sample, files.max(1), cells_per_file, 0),
        }
    }

    /// A row's file, and its place in the order of all cells. Both count from 1, and sorting by the place keeps each
    /// file's rows together.
    pub fn locate(&self, keys: &[&[u8]]) -> (i64, i64) {
        let mut node = &self.root;
        loop {
            match node {
                Node::Cell { file, place } => return (*file, *place),
                Node::Cut { column, pivot, sides } => {
                    let [low, high] = &**sides;
                    node = if compare(keys, pivot, *column).is_lt() {
                        low
                    } else {
                        high
                    };
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    fn files_of(points: &[[u32; 2]], files: usize) -> BTreeMap<i64, Vec<[u32; 2]>> {
        let keys = |(row, [x, y]): (u32, &[u32; 2])| [*x, *y, row].map(|number| number.to_be_bytes().to_vec()).to_vec();
        let rows: Vec<Keys> = (0..).zip(points).map(keys).collect();
        let clustering = Clustering::new(Vec::new(), rows.clone(), files, 3);
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (keys, point) in rows.iter().zip(points) {
            let (file, _) = clustering.locate(&keys.iter().map(Vec::as_slice).collect::<Vec<_>>());
            by_file.entry(file).or_default().push(*point);
        }
        by_file
    }

    #[test]
    fn a_grid_is_cut_into_equal_squares() {
        let grid: Vec<_> = (0..4096).map(|cell| [cell / 64, cell % 64]).collect();
        let files = files_of(&grid, 64);
        assert_eq!(files.len(), 64);
        for points in files.values() {
            let squares: BTreeSet<_> = points.iter().map(|[x, y]| (x / 8, y / 8)).collect();
            assert_eq!((points.len(), squares.len()), (64, 1));
        }
    }

    #[test]
    fn equal_rows_still_fill_files_evenly() {
        let sizes: Vec<_> = files_of(&[[7, 7]; 700], 7).values().map(Vec::len).collect();
        assert_eq!(sizes, [100; 7]);
    }

    #[test]
    fn there_are_no_more_files_than_rows() {
        assert_eq!(files_of(&[[1, 2], [3, 4]], 50).len(), 2);
    }
}
