//! Keeps the digits of JSON's fractions, which DuckDB would read as DOUBLE and print anew.

use std::borrow::Cow;

/// Two noncharacters, with which a string that stands for a number begins.
pub const MARK: &str = "\u{fdd0}\u{fdef}";

/// Turns each number of valid JSON that has a point or an exponent into a string that begins with [`MARK`].
pub fn mark_fractions(json: &[u8]) -> Cow<'_, [u8]> {
    let mut marked = Vec::new();
    let mut copied = 0;
    let mut place = 0;
    let mut is_in_string = false;
    while let Some(byte) = json.get(place) {
        let mut length = 1;
        match byte {
            b'\\' => length = 2,
            b'"' => is_in_string = !is_in_string,
            b'-' | b'0'..=b'9' if !is_in_string => {
                let is_in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
                length = json[place..].iter().take_while(is_in_number).count();
                let number = &json[place..place + length];
                if number.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) {
                    for piece in [&json[copied..place], b"\"", MARK.as_bytes(), number, b"\""] {
                        marked.extend_from_slice(piece);
                    }
                    copied = place + length;
                }
            }
            _ => {}
        }
        place += length;
    }
    if copied == 0 {
        return Cow::Borrowed(json);
    }
    marked.extend_from_slice(&json[copied..]);
    Cow::Owned(marked)
}
