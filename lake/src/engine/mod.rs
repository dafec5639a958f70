//! What the lake needs from its surroundings, as small traits.

mod client;
mod clock;
mod database;
mod evaluator;
pub(crate) mod parallel;
mod process;
mod random;
mod settings;
mod storage;

pub use client::Client;
pub use clock::Clock;
pub(crate) use clock::start_of_period;
pub use database::{Database, Dialect, Interrupt, RowSink, Session, Step};
pub use evaluator::Evaluator;
pub use process::Process;
pub use random::Random;
pub use settings::{Isolation, SETTINGS, Setting, SettingType, Settings};
pub(crate) use storage::decode_key;
pub use storage::{ListedFile, NewPositions, OpenFile, ParquetSizes, Positions, Storage};

/// One connection of the query engine. Several threads may call it at once.
pub trait Engine: Storage + Evaluator + Client + Clock + Random + Sync {}

impl<T: Storage + Evaluator + Client + Clock + Random + Sync> Engine for T {}
