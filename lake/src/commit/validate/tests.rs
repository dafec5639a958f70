//! One or more cases for each rule.
