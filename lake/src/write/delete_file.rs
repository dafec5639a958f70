//! Writes the delete file that succeeds a data file's present ones.

use roaring::RoaringTreemap;

use super::delete_stretches::DeleteSources;
use super::new_key;
use crate::Result;
use crate::engine::{Engine, NewPositions, OpenFile, Positions};
use crate::spec::*;
use crate::state::PendingFiles;

/// A delete file that is written but not committed.
#[derive(Clone, Debug)]
pub struct StagedDeletes {
    /// Has [`UNCOMMITTED`] where it means the snapshot of the commit.
    pub file: DeleteFile,
    /// The snapshot that the file itself names as that of the commit. If it turns out wrong, the file is written again.
    pub assumes: Option<SnapshotId>,
    /// Delete files whose whole history it holds.
    pub absorbed: Vec<DeleteFile>,
    /// Delete files that stay for older snapshots.
    pub ended: Vec<DeleteFile>,
}

impl StagedDeletes {
    /// Whether it takes the place of an earlier delete file.
    pub fn succeeds(&self, earlier: &DeleteFile) -> bool {
        self.absorbed
            .iter()
            .chain(&self.ended)
            .any(|file| file.id == earlier.id)
    }
}

/// Which of a data file's earlier deletions a new delete file takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// Those of its current delete files. Inlined deletions stay in the catalog.
    Extend,
    /// Its inlined deletions and all of its delete files, so that the new file is the only store.
    Fold,
}

impl Staging {
    /// The delete files that a new one takes the place of, in a commit after `base`.
    pub(crate) fn predecessors(self, file: &DataFile, base: SnapshotId) -> Vec<DeleteFile> {
        let mut files = file.delete_files().to_vec();
        if self == Self::Extend {
            files.retain(|old| old.lifetime.end.is_none_or(|end| end > base));
        }
        files
    }
}

/// Writes delete files into one table's directory. Each is removed again unless the transaction commits it.
pub struct DeleteFileWriter<'a> {
    pub engine: &'a dyn Engine,
    pub pending: &'a PendingFiles,
    pub table: &'a Table,
    pub encrypted: bool,
    /// Whether deletion vectors are wanted, where they can serve.
    pub vectors: bool,
    /// That of the lake.
    pub version: FormatVersion,
}

impl DeleteFileWriter<'_> {
    /// The format has no encrypted form of a vector.
    fn writes_vectors(&self) -> bool {
        self.vectors && !self.encrypted
    }

    /// Whether a file may hold the vectors of several snapshots. The official extension for 1.0 reads only a bare one.
    fn dates_vectors(&self) -> bool {
        self.version >= FormatVersion::V1_1
    }

    /// Adds positions to the deletions that `file` has at `base`, for a commit as the snapshot after it.
    pub fn stage(
        &self,
        file: &DataFile,
        base: SnapshotId,
        positions: &RoaringTreemap,
        staging: Staging,
    ) -> Result<StagedDeletes> {
        let predecessors = staging.predecessors(file, base);
        let dated = match staging {
            Staging::Extend => Deletes::default(),
            Staging::Fold => file.inlined_deletes().iter().copied().collect(),
        };
        let sources = DeleteSources {
            engine: self.engine,
            table: self.table,
            data_file: file,
            dated,
            earlier_files: &predecessors,
            own: positions,
        };
        // A first deletion needs no dates. A bare vector cannot hold any, so its predecessors stay for the older
        // snapshots.
        let needs_bare_vector = self.writes_vectors() && !self.dates_vectors();
        if staging == Staging::Extend && (predecessors.is_empty() || needs_bare_vector) {
            return Ok(StagedDeletes {
                file: self.write_from(&sources, None)?,
                assumes: None,
                absorbed: Vec::new(),
                ended: predecessors,
            });
        }
        let commit = SnapshotId(base.0 + 1);
        Ok(StagedDeletes {
            file: self.write_from(&sources, Some(commit))?,
            assumes: (!positions.is_empty()).then_some(commit),
            absorbed: predecessors,
            ended: Vec::new(),
        })
    }

    /// With `commit`, each position is stored with its snapshot, and `commit` takes the place of [`UNCOMMITTED`]. Without it,
    /// they all count from the commit that adds the file.
    pub fn write(&self, file: &DataFile, deletes: Deletes, commit: Option<SnapshotId>) -> Result<DeleteFile> {
        let sources = DeleteSources {
            engine: self.engine,
            table: self.table,
            data_file: file,
            dated: deletes,
            earlier_files: &[],
            own: &RoaringTreemap::new(),
        };
        self.write_from(&sources, commit)
    }

    fn write_from(&self, sources: &DeleteSources<'_>, commit: Option<SnapshotId>) -> Result<DeleteFile> {
        let file = sources.data_file;
        let data_file = file.stored.path.resolve(&self.table.directory);
        let vectors = self.encode_vectors(&data_file, sources, commit)?;
        let is_vector = vectors.is_some();
        let uuid = self.engine.new_uuid();
        let mark = self.pending.mark.get().copied().flatten();
        let name = if is_vector {
            file_names::new_deletion_vector(uuid, mark)
        } else {
            file_names::new_delete_file(uuid, mark)
        };
        let mut stored = StoredFile {
            path: StoredPath::relative(name),
            encryption_key: self.encrypted.then(|| new_key(self.engine)).transpose()?,
            ..StoredFile::default()
        };
        let open = OpenFile::new(&self.table.directory, &stored)?;
        self.pending.announce(self.engine, &open.path)?;
        let mut tally = Tally::default();
        let (size, footer_size) = if let Some((vectors, of_vectors)) = vectors {
            self.engine.write_file(&open.path, &vectors.bytes)?;
            tally = of_vectors;
            (vectors.bytes.len() as i64, vectors.footer_size)
        } else {
            let mut stretches = sources.stretches().map(|stretch| {
                let deletes = stretch?;
                tally.add(&deletes);
                Ok(to_positions(&deletes, commit))
            });
            let contents = NewPositions {
                data_file: &data_file,
                has_snapshots: commit.is_some(),
                stretches: &mut stretches,
            };
            let written = self.engine.write_positions(&open, contents)?;
            stored.row_group_count = Some(written.row_group_count);
            (written.size, written.footer_size)
        };
        stored.size = size;
        stored.footer_size = Some(footer_size);
        let (oldest, newest) = match commit {
            Some(_) => (tally.oldest, tally.newest),
            None => (None, None),
        };
        Ok(DeleteFile {
            id: FileId(FIRST_LOCAL_ID),
            lifetime: Lifetime {
                begin: oldest.unwrap_or(UNCOMMITTED),
                end: file.lifetime.end,
            },
            stored,
            is_vector,
            count: tally.count,
            partial_max: newest.filter(|_| !is_vector || footer_size > 0),
        })
    }

    /// `None` if the deletions must go to a Parquet file.
    fn encode_vectors(
        &self,
        data_file: &str,
        sources: &DeleteSources<'_>,
        commit: Option<SnapshotId>,
    ) -> Result<Option<(puffin::Encoded, Tally)>> {
        if !self.writes_vectors() || (commit.is_some() && !self.dates_vectors()) {
            return Ok(None);
        }
        let mut vectors = puffin::Vectors::default();
        let mut tally = Tally::default();
        for stretch in sources.stretches() {
            let deletes = stretch?;
            tally.add(&deletes);
            vectors.add(&deletes);
        }
        let encoded = match commit {
            None => Some(vectors.encode_bare()),
            Some(commit) => vectors.encode(commit, data_file),
        };
        Ok(encoded.map(|encoded| (encoded, tally)))
    }
}

/// What the catalog records of the deletions in a file.
#[derive(Default)]
struct Tally {
    count: i64,
    oldest: Option<SnapshotId>,
    newest: Option<SnapshotId>,
}

impl Tally {
    fn add(&mut self, deletes: &Deletes) {
        self.count += deletes.len();
        self.oldest = self.oldest.into_iter().chain(deletes.oldest()).min();
        self.newest = self.newest.max(deletes.newest());
    }
}

fn to_positions(deletes: &Deletes, commit: Option<SnapshotId>) -> Positions {
    let entries = deletes.entries();
    let positions = entries.iter().map(|(position, _)| *position).collect();
    let Some(commit) = commit else {
        return Positions {
            positions,
            snapshots: Vec::new(),
        };
    };
    let stored_id = |snapshot: SnapshotId| if snapshot == UNCOMMITTED { commit.0 } else { snapshot.0 };
    let snapshots = entries.iter().map(|(_, snapshot)| stored_id(*snapshot)).collect();
    Positions { positions, snapshots }
}
