//! Sequences and named types: their definitions, and the values that a transaction draws.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::dependencies::Used;
use super::{Context, OnConflict};
use crate::spec::*;
use crate::state::{Reserving, SequenceState};
use crate::{Result, bail, error};

impl Context<'_> {
    /// Those of a kind in a schema, or the one of a name. Each comes with an id that changes when it does.
    pub fn objects(
        self,
        schema: ObjectId,
        kind: ObjectKind,
        name: Option<&str>,
        at: Option<Snapshot>,
    ) -> Result<Vec<(ObjectId, SchemaObject)>> {
        let holders = self.stored_macros(schema, name.map(|name| kind.macro_name(name)).as_deref(), at)?;
        let held = |holder: &Arc<Macro>| Some((holder.id, SchemaObject::held_by(holder)?));
        Ok(holders
            .iter()
            .filter_map(held)
            .filter(|(_, object)| object.kind() == kind)
            .collect())
    }

    /// A sequence gets its UUID here.
    pub fn create_object(self, schema: ObjectId, mut new: SchemaObject, on_conflict: OnConflict) -> Result<()> {
        self.check_text("A name", &new.name)?;
        let (kind, name) = (new.kind(), &new.name);
        if !self.objects(schema, kind, Some(name), None)?.is_empty() {
            let capitalized = if kind == ObjectKind::Type { "Type" } else { "Sequence" };
            match on_conflict {
                OnConflict::Ignore => return Ok(()),
                OnConflict::Fail => bail!(Catalog, "{capitalized} with name \"{name}\" already exists!"),
                OnConflict::Replace => self.drop_object(schema, kind, name, false)?,
            }
        }
        if let ObjectBody::Sequence(sequence) = &mut new.body {
            sequence.uuid = self.engine.new_uuid().to_string();
        }
        self.create_macro(new.to_macro(schema), OnConflict::Fail)
    }

    /// Replaces the comment on a sequence or type. `None` removes it.
    pub fn comment_on_object(
        self,
        schema: ObjectId,
        kind: ObjectKind,
        name: &str,
        comment: Option<String>,
    ) -> Result<()> {
        for (_, object) in self.objects(schema, kind, Some(name), None)? {
            let comment = comment.clone();
            self.create_macro(SchemaObject { comment, ..object }.to_macro(schema), OnConflict::Replace)?;
        }
        Ok(())
    }

    /// Fails if the SQL in a table's definition uses the object, unless such tables are to go too by `cascade`. A column
    /// that only has a type keeps it.
    pub fn drop_object(self, schema: ObjectId, kind: ObjectKind, name: &str, cascade: bool) -> Result<()> {
        let holder = self.stored_macros(schema, Some(&kind.macro_name(name)), None)?.pop();
        let holder =
            holder.ok_or_else(|| error!(Catalog, "The {} \"{name}\" is not the lake's to drop", kind.word()))?;
        self.release(Used::Object(kind), schema, name, cascade)?;
        self.remove_macro(&holder);
        Ok(())
    }

    /// Fills in the next values of a sequence. No other transaction gets them, even after a rollback.
    pub fn next_values(self, name: &str, sequence: &Sequence, values: &mut [i64]) -> Result<()> {
        self.require_writable()?;
        let reserving = match self.transaction.has_turn.load(Relaxed) {
            true => Reserving::Forbidden,
            false => Reserving::Allowed,
        };
        self.lake()
            .counters
            .draw(self.access(), name, sequence, values, reserving)
    }

    /// The last value that the attachment has drawn.
    pub fn current_value(self, sequence: &Sequence) -> Result<i64> {
        let last = self.lake().counters.last(sequence);
        last.ok_or_else(|| error!(Sequence, "currval: sequence is not yet defined in this session"))
    }

    /// Has a sequence go on with a value, or after it if that counts as drawn.
    pub fn set_value(self, name: &str, sequence: &Sequence, value: i64, is_drawn: bool) -> Result<()> {
        self.require_writable()?;
        let Sequence { min, max, .. } = *sequence;
        if !(min..=max).contains(&value) {
            bail!(
                Sequence,
                "setval: value {value} is out of bounds for sequence \"{name}\" ({min}..{max})"
            );
        }
        if self.transaction.has_turn.load(Relaxed) {
            bail!(
                NotSupported,
                "A statement that calls setval has lost a conflict. Call setval on its own"
            );
        }
        let state = SequenceState {
            next: sequence.after(value, is_drawn.into()),
            last: is_drawn.then_some(value),
        };
        self.lake().counters.restart(self.access(), sequence, state)
    }

    /// Asks the catalog.
    pub fn sequence_state(self, sequence: &Sequence) -> Result<SequenceState> {
        self.lake().counters.state(self.access(), sequence)
    }

    /// Call it before the write lock is taken for the whole of a statement, which can then reserve no values.
    pub(crate) fn prepare_for_turn(self) -> Result<()> {
        self.transaction.has_turn.store(true, Relaxed);
        self.lake().counters.stock_up(self.access())
    }
}
