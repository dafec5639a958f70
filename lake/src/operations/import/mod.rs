//! Takes in files that exist already: those of a user, and those that another transaction has staged.

mod added_files;
mod register;
mod staging;

pub use register::add_files;
pub use staging::add_staged_files;
pub use staging::stage_files;

pub use register::Registration;
