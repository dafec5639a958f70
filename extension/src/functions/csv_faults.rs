//! The one place that reads the words of DuckDB's CSV reader.
//!
//! It throws all these faults as an `InvalidInputException` with nothing but a text (`csv_error.cpp`).

use lake::operations::load::CsvFault;

/// The reader quotes the faulty line, which may be of any length.
const LONGEST_LINE: usize = 200;

pub fn classify(message: &str) -> CsvFault {
    let first_line = message.lines().next().unwrap_or_default();
    if message.contains("Invalid unicode (byte sequence mismatch)") {
        CsvFault::NotUtf8(first_line.to_owned())
    } else if first_line.contains("File is not latin-1 encoded") {
        CsvFault::NotLatin1
    } else if first_line.contains("does not support the encoding") {
        CsvFault::UnknownEncoding(first_line.to_owned())
    } else {
        CsvFault::Other(summary(message))
    }
}

/// The reader goes on to suggest options of its own, and to list all that it was given.
fn summary(message: &str) -> String {
    let account = message.split("Possible").next().unwrap_or_default();
    let lines: Vec<String> = account
        .trim()
        .trim_end_matches('.')
        .lines()
        .map(|line| line.chars().take(LONGEST_LINE).collect())
        .collect();
    lines.join("\n")
}
