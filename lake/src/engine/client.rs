//! The user's connection.

use super::Interrupt;

/// What the lake asks of the user's connection, and tells it.
pub trait Client {
    /// A test that other threads may poll too. It must be cheap, since every wait and long loop does.
    fn interrupt(&self) -> Interrupt<'_>;

    /// Whether the user has cancelled the statement.
    fn interrupted(&self) -> bool {
        self.interrupt()()
    }

    /// The text form of a setting of this connection, or of its default, unless that is NULL. The lake asks only for those
    /// of [`SETTINGS`](super::SETTINGS), and only through [`Settings`](super::Settings).
    fn setting(&self, name: &str) -> Option<String>;

    /// Tells the user of a failure that does not fail the statement.
    fn warn(&self, message: &str);

    /// Records an event for a user who has asked for a log. It must hold no secret and no value of a row.
    fn log(&self, message: &str);

    /// Tells the user which share of a long operation is done, from 0 to 1.
    fn report_progress(&self, done: f64);
}
