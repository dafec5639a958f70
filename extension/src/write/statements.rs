//! What INSERT, UPDATE, DELETE and MERGE ask of their transaction.

use std::sync::Arc;

use lake::spec::Origin;

use super::Writer;
use crate::bridge::ffi::{Engine, WriteStream};
use crate::bridge::{Outcome, guard};
use crate::catalog::{Relation, Session};
use crate::scan::Marks;

impl Session {
    pub fn writer(&self, engine: &Engine, relation: &Relation, stream: WriteStream) -> Outcome<Box<Writer>> {
        let origin = if stream == WriteStream::Updated {
            Origin::Update
        } else {
            Origin::Insert
        };
        guard(|| {
            let context = self.context(engine);
            let table = relation.writable_table()?;
            if engine.IsAutoCommit() {
                context.note_single_statement();
            }
            if let Some(old) = &relation.succeeds {
                context.evolve(old, table)?;
            }
            Ok(Box::new(Writer(Arc::new(context.writer(table, origin)?))))
        })
    }

    pub fn append(&self, engine: &Engine, writer: &Writer) -> Outcome<()> {
        guard(|| {
            self.context(engine).append(&writer.0);
            Ok(())
        })
    }

    pub fn note_insert(&self, engine: &Engine, relation: &Relation) -> Outcome<()> {
        guard(|| {
            self.context(engine).note_insert(relation.table()?.id);
            Ok(())
        })
    }

    pub fn delete_rows(&self, engine: &Engine, relation: &Relation, marks: &Marks) -> Outcome<()> {
        guard(|| {
            let _turn = self.calls.lock();
            let context = self.context(engine);
            if engine.IsAutoCommit() {
                context.note_single_statement();
            }
            context.delete(relation.writable_table()?, &marks.0)
        })
    }
}
