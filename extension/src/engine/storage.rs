//! The lake's files, through DuckDB's file systems.

use std::fs::File;
use std::ops::Range;

use lake::engine::{ListedFile, NewPositions, OpenFile, ParquetSizes, Positions, Storage};
use lake::spec::delete_file_columns;
use lake::spec::paths::is_remote;
use lake::{ErrorKind, Result, error};

use crate::bridge::ffi::Engine;
use crate::bridge::from_engine;
use crate::values::fields;

impl Engine {
    /// The path of a directory for the system's own calls, if DuckDB's access restrictions allow it.
    fn local_directory(&self, path: &str) -> Result<Option<String>> {
        if is_remote(path) || !self.directory_exists(path)? {
            return Ok(None);
        }
        from_engine(self.ExpandPath(path)).map(Some)
    }
}

/// On macOS, DuckDB's `fsync` stops at the drive's cache. `sync_all` is `F_FULLFSYNC` there, which flushes all of that
/// and is slow, so one for a directory serves the files that were synced before it.
fn flush_drive(directory: &str) -> Result<()> {
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        // Not every file system has it.
        Err(cause) if matches!(cause.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)) => Ok(()),
        outcome => outcome.map_err(|cause| error!(Io, "Cannot sync \"{directory}\": {cause}").caused_by(cause)),
    }
}

impl Storage for Engine {
    fn canonical_path(&self, path: &str) -> Result<String> {
        let resolved = if is_remote(path) {
            path.to_owned()
        } else {
            from_engine(self.CanonicalPath(path))?
        };
        Ok(lake::spec::paths::canonical(&resolved, "/"))
    }

    fn file_size(&self, path: &str) -> Result<Option<u64>> {
        Ok(from_engine(self.FileSize(path))?.try_into().ok())
    }

    fn read_range(&self, path: &str, file_size: u64, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        from_engine(self.ReadRange(path, file_size, offset, &mut bytes))?;
        Ok(bytes)
    }

    fn write_file(&self, path: &str, contents: &[u8]) -> Result<()> {
        from_engine(self.WriteFile(path, contents))
    }

    fn remove_files(&self, paths: &[String]) -> Result<()> {
        from_engine(self.RemoveFiles(paths))
    }

    fn create_directory(&self, path: &str) -> Result<()> {
        let path = path.trim_end_matches('/');
        if path.is_empty() || is_remote(path) || from_engine(self.DirectoryExists(path))? {
            return Ok(());
        }
        let parent = path.rfind('/').map_or(".", |slash| &path[..=slash]);
        // The directory above one that the user has allowed may be out of bounds.
        if let Err(error) = self.create_directory(parent)
            && error.kind != ErrorKind::Permission
        {
            return Err(error);
        }
        from_engine(self.CreateDirectory(path))
    }

    fn directory_exists(&self, path: &str) -> Result<bool> {
        from_engine(self.DirectoryExists(path))
    }

    fn subdirectories(&self, path: &str) -> Result<Vec<String>> {
        let Some(local) = self.local_directory(path)? else {
            return Ok(Vec::new());
        };
        let Ok(entries) = std::fs::read_dir(local) else {
            return Ok(Vec::new());
        };
        let mut directories = Vec::new();
        for entry in entries.flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Some(name) = entry.file_name().to_str()
            {
                directories.push(format!("{path}{name}/"));
            }
        }
        Ok(directories)
    }

    fn remove_empty_directory(&self, path: &str) -> bool {
        match self.local_directory(path) {
            // DuckDB's own call would take the contents too.
            Ok(Some(local)) => std::fs::remove_dir(local).is_ok(),
            _ => false,
        }
    }

    fn sync(&self, path: &str) -> Result<()> {
        if is_remote(path) {
            return Ok(());
        }
        from_engine(self.Sync(path))?;
        if cfg!(target_os = "macos")
            && let Some(directory) = self.local_directory(path)?
        {
            flush_drive(&directory)?;
        }
        Ok(())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        from_engine(self.Glob(pattern))
    }

    fn list_files(&self, directory: &str) -> Result<Vec<ListedFile>> {
        Ok(from_engine(self.ListFiles(directory))?
            .into_iter()
            .map(|file| ListedFile {
                path: file.path,
                modified: file.modified,
            })
            .collect())
    }

    fn read_positions(&self, file: &OpenFile, within: Option<Range<i64>>) -> Result<Positions> {
        let Range { start, end } = within.unwrap_or_default();
        let read = from_engine(self.ReadPositions(&file.into(), &fields(&delete_file_columns()), start, end))?;
        Ok(Positions {
            positions: read.positions,
            snapshots: read.snapshots,
        })
    }

    fn write_positions(&self, file: &OpenFile, contents: NewPositions<'_>) -> Result<ParquetSizes> {
        let mut file = file.into();
        let column_count = if contents.has_snapshots { 3 } else { 2 };
        let columns = fields(&delete_file_columns()[..column_count]);
        let mut output = from_engine(self.CreateDeleteFile(&file, &columns, contents.data_file))?;
        for stretch in contents.stretches {
            let stretch = stretch?;
            from_engine(output.pin_mut().Append(&stretch.positions, &stretch.snapshots))?;
        }
        Ok(ParquetSizes {
            row_group_count: from_engine(output.pin_mut().Close(&mut file))?,
            size: file.size,
            footer_size: file.footer_size,
        })
    }
}
