//! The three catalog databases.
