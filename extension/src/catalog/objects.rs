//! Sequences and named types, as the bridge's structs.

use lake::spec::{ObjectBody, ObjectId, ObjectKind, SchemaObject, Sequence, TypeTree};
use lake::{Result, error};

use super::Session;
use crate::bridge::ffi::{self, Engine, EntryKind, ObjectInfo, SequenceInfo, SequenceState, Text};
use crate::bridge::{Outcome, guard};

impl EntryKind {
    pub fn of_object(self) -> Option<ObjectKind> {
        match self {
            Self::Sequence => Some(ObjectKind::Sequence),
            Self::Type => Some(ObjectKind::Type),
            _ => None,
        }
    }
}

impl From<&SequenceInfo> for Sequence {
    fn from(info: &SequenceInfo) -> Self {
        Self {
            uuid: info.uuid.clone(),
            start: info.start,
            increment: info.increment,
            min: info.min,
            max: info.max,
            cycles: info.cycles,
        }
    }
}

impl From<Sequence> for SequenceInfo {
    fn from(sequence: Sequence) -> Self {
        Self {
            uuid: sequence.uuid,
            start: sequence.start,
            increment: sequence.increment,
            min: sequence.min,
            max: sequence.max,
            cycles: sequence.cycles,
        }
    }
}

fn describe_object(id: ObjectId, object: SchemaObject) -> Result<ObjectInfo> {
    let (kind, sequence, field) = match object.body {
        ObjectBody::Sequence(sequence) => (EntryKind::Sequence, sequence.into(), Vec::new()),
        ObjectBody::Type(tree) => {
            let unknown = || {
                error!(
                    Damaged,
                    "Type \"{}\" is damaged, or is from a later release", object.name
                )
            };
            let field = (&tree.to_column().ok_or_else(unknown)?).into();
            (EntryKind::Type, SequenceInfo::default(), vec![field])
        }
    };
    Ok(ObjectInfo {
        id: id.0,
        kind,
        name: object.name,
        comment: object.comment.into(),
        sequence,
        field,
    })
}

impl Session {
    pub fn objects(
        &self,
        engine: &Engine,
        schema: i64,
        kind: EntryKind,
        name: &Text,
        at: i64,
    ) -> Outcome<Vec<ObjectInfo>> {
        guard(|| {
            let Some(kind) = kind.of_object().filter(|_| !self.is_window()) else {
                return Ok(Vec::new());
            };
            let objects = self
                .context(engine)
                .objects(ObjectId(schema), kind, name.get(), self.snapshot(at))?;
            objects
                .into_iter()
                .map(|(id, object)| describe_object(id, object))
                .collect()
        })
    }

    pub fn create_object(
        &self,
        engine: &Engine,
        schema: i64,
        object: &ObjectInfo,
        on_conflict: ffi::OnConflict,
    ) -> Outcome<()> {
        guard(|| {
            let new = SchemaObject {
                name: object.name.clone(),
                comment: object.comment.owned(),
                body: match object.field.first() {
                    Some(field) => ObjectBody::Type(TypeTree::of(&field.to_column()?)),
                    None => ObjectBody::Sequence((&object.sequence).into()),
                },
            };
            self.context(engine)
                .create_object(ObjectId(schema), new, on_conflict.into())
        })
    }

    pub fn next_values(&self, engine: &Engine, object: &ObjectInfo, values: &mut [i64]) -> Outcome<()> {
        guard(|| {
            self.context(engine)
                .next_values(&object.name, &(&object.sequence).into(), values)
        })
    }

    pub fn current_value(&self, engine: &Engine, object: &ObjectInfo) -> Outcome<i64> {
        guard(|| self.context(engine).current_value(&(&object.sequence).into()))
    }

    pub fn set_value(&self, engine: &Engine, object: &ObjectInfo, value: i64, is_drawn: bool) -> Outcome<()> {
        guard(|| {
            self.context(engine)
                .set_value(&object.name, &(&object.sequence).into(), value, is_drawn)
        })
    }

    pub fn sequence_state(&self, engine: &Engine, object: &ObjectInfo) -> Outcome<SequenceState> {
        guard(|| {
            let sequence = Sequence::from(&object.sequence);
            let state = self.context(engine).sequence_state(&sequence)?;
            let beyond = match sequence.increment {
                1.. => sequence.max.saturating_add(1),
                _ => sequence.min.saturating_sub(1),
            };
            Ok(SequenceState {
                next: state.next.unwrap_or(beyond),
                has_last: state.last.is_some(),
                last: state.last.unwrap_or_default(),
            })
        })
    }
}
