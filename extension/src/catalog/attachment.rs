//! An attached lake, or the window onto its catalog.

use std::sync::Arc;

use catalog_backends::redact;
use lake::operations::maintenance;
use lake::transaction::Transaction;
use lake::{Lake, bail};

use super::Session;
use super::attach_options::{Request, Window};
use super::open::{DuckDbCatalog, Opened, release};
use crate::bridge::ffi::{AttachRequest, AttachmentInfo, Engine};
use crate::bridge::{Outcome, from_engine, guard};

#[derive(Clone)]
pub struct Attachment {
    lake: Arc<Lake>,
    /// The target without any password.
    path: String,
    face: Face,
    window: Window,
    duckdb: Option<DuckDbCatalog>,
}

/// Whose tables an attached database shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Face {
    Lake,
    /// Those of the lake's catalog, read-only.
    Window,
}

pub fn attach(engine: &Engine, given: &AttachRequest) -> Outcome<Box<Attachment>> {
    guard(|| {
        let mut request = Request::read(engine, &given.name, &given.target, &given.options, given.is_read_only)?;
        if given.insists_on_writing && request.lake.moment.is_some() {
            bail!(
                InvalidInput,
                "SNAPSHOT_VERSION and SNAPSHOT_TIME can only be used in read-only mode. Leave READ_WRITE out"
            );
        }
        if let Some(path) = &mut request.lake.data_path
            && path.starts_with('~')
        {
            *path = from_engine(engine.ExpandPath(path))?;
        }
        let Opened { database, duckdb } = request.open(engine)?;
        let path = redact(&request.target);
        let lake = match Lake::open(database, engine, request.lake) {
            Ok(lake) => Arc::new(lake),
            Err(error) => {
                release(engine, duckdb.as_ref()).ok();
                return Err(error.context(format!("Cannot attach the DuckLake at \"{path}\"")));
            }
        };
        Ok(Box::new(Attachment {
            lake,
            path,
            face: Face::Lake,
            window: request.window,
            duckdb,
        }))
    })
}

impl Attachment {
    pub fn info(&self) -> Outcome<AttachmentInfo> {
        guard(|| {
            let mut info = AttachmentInfo {
                default_schema: "main".to_owned(),
                path: self.path.clone(),
                data_path: self.lake.data_path.clone(),
                is_read_only: self.lake.attached_with.read_only,
                is_encrypted: self.lake.encrypted,
                is_window: self.face == Face::Window,
                window_name: self.window.name.clone(),
                window_is_hidden: self.window.is_hidden,
            };
            if info.is_window {
                info.default_schema = self.lake.database.schema().to_owned();
                info.is_read_only = true;
                info.window_name.clear();
            }
            Ok(info)
        })
    }

    pub fn window(&self) -> Outcome<Box<Self>> {
        guard(|| {
            Ok(Box::new(Self {
                face: Face::Window,
                duckdb: None,
                ..self.clone()
            }))
        })
    }

    pub fn detach(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            if self.face == Face::Lake {
                self.lake.return_unused_values(engine).ok();
            }
            release(engine, self.duckdb.as_ref())
        })
    }

    pub fn claim_maintenance(&self) -> bool {
        self.lake.agenda.claim()
    }

    pub fn maintain(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            maintenance::maintain_due_tables(Transaction::new(self.lake.clone()).with(engine));
            Ok(())
        })
    }

    pub fn release_maintenance(&self) {
        self.lake.agenda.release();
    }

    pub fn close_maintenance(&self) -> u64 {
        self.lake.agenda.close();
        maintenance::PATIENCE_AT_CLOSE.as_millis() as u64
    }

    pub fn begin(&self, name: &str) -> Outcome<Box<Session>> {
        guard(|| Ok(Box::new(Session::new(self.lake.clone(), name, self.face))))
    }
}
