//! Where the lake's files are, and which catalog may delete them.

use crate::Result;
use crate::state::home;
pub use crate::state::home::Ownership;
use crate::transaction::Context;

/// Stores another data path, at once. It moves no file, and fails unless the lake's files are there.
///
/// Returns the directory. An attachment that uses another one refuses to write from then on.
pub fn set_data_path(context: Context<'_>, data_path: &str) -> Result<String> {
    context.require_writable()?;
    context.check_text("A data path", data_path)?;
    home::set_data_path(context.reader(), data_path)
}

/// How much this catalog may delete, as of now.
pub fn ownership(context: Context<'_>) -> Result<Ownership> {
    home::ownership(context.reader())
}

/// Makes this the one catalog that deletes files, at once. The others then delete only what they write from now on.
pub fn take_ownership(context: Context<'_>) -> Result<()> {
    context.require_home()?;
    home::take_ownership(context.reader())
}
