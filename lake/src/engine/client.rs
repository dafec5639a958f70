//! The user's connection.

use super::Interrupt;

/// What the lake asks of the user's connection, and tells it.
pub trait Client {
    fn interrupt(&self) -> Interrupt<'_>;

    fn interrupted(&self) -> bool {
        self.interrupt()()
    }

    /// The text of a setting of this connection, unless it is NULL.
    fn setting(&self, name: &str) -> Option<String>;

    /// Tells the user of a failure that does not fail the statement.
    fn warn(&self, message: &str);

    /// Tells the user which share of a long operation is done.
    fn report_progress(&self, done: f64);
}
