//! Keys, checks and indexes: how they are defined, and the one checkpoint that all new rows pass.
//!
//! A change to a table's rows leaves a note of what is [`Unchecked`]. The end of a statement settles those notes against
//! the rows that the transaction sees, and so does the commit. The rows of rivals are met at the commit too, by the
//! searches that each [`KeyRule`] gives.

mod checkpoint;
mod define;
mod indexes;
mod references;
mod rules;
mod violations;

pub(crate) use checkpoint::Unchecked;
pub use define::NewConstraint;
pub use references::Reference;
pub(crate) use rules::KeyRule;
