//! Every file that the catalog or an open transaction names.

use std::collections::HashMap;

use crate::Result;
use crate::catalog::locations::{self, Locations};
use crate::catalog::schedule::{self, Scheduled};
use crate::transaction::Context;

/// What the open transactions and one state of the catalog name. All paths are in full.
pub(super) struct Inventory {
    /// What some snapshot or transaction needs, once for each row that names it, and the catalog's own file.
    pub needed: Vec<String>,
    pub scheduled: Vec<Scheduled>,
    pub schema_directories: Vec<String>,
    pub table_directories: Vec<String>,
}

impl Inventory {
    /// As of now, and not of the transaction's snapshot.
    pub fn take(context: Context<'_>) -> Result<Self> {
        let lake = context.lake();
        // Open transactions come first, so that a file which one commits meanwhile is among the rows.
        let mut needed = lake.pending_paths();
        needed.extend(lake.attached_with.catalog_file.clone());
        let mut connection = context.access().connect()?;
        connection.begin_read()?;
        let locations = Locations::load(&mut connection, &lake.data_path)?;
        needed.extend(locations::file_paths(&mut connection, &locations)?);
        Ok(Self {
            needed,
            scheduled: schedule::load(&mut connection, &lake.data_path)?,
            schema_directories: locations::schema_directories(&mut connection, &lake.data_path)?,
            table_directories: locations.into_table_directories(),
        })
    }

    /// Makes it what it would be after an expiry that schedules these files. Each loses one of the rows that name it.
    pub fn assume_scheduled(&mut self, files: &[Scheduled]) {
        let mut rows_to_lose = HashMap::<&str, usize>::new();
        for file in files {
            *rows_to_lose.entry(&file.path).or_default() += 1;
        }
        self.needed.retain(|path| match rows_to_lose.get_mut(path.as_str()) {
            Some(left) if *left > 0 => {
                *left -= 1;
                false
            }
            _ => true,
        });
        self.scheduled.extend_from_slice(files);
    }
}
