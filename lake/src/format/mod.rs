//! Encodings that the format prescribes.
