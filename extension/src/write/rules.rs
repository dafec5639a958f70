//! What the adapter computes and tests for each row, and what it says of a row that fails.

use lake::scan::Terms;
use lake::write::constraints::{check_violation, null_violation};

use super::Writer;
use crate::bridge::ffi::{Computation, Engine, RowCheck, RowRules};
use crate::bridge::{Outcome, guard};
use crate::catalog::Session;

impl Writer {
    pub fn rules_for_copies(&self) -> Outcome<RowRules> {
        guard(|| {
            let rules = self.0.rules_for_copies();
            let computation = |(column, terms): &(usize, Terms)| Computation {
                column: *column,
                terms: terms.into(),
                failure: String::new(),
            };
            Ok(RowRules {
                computed: rules.computed.iter().map(computation).collect(),
                required: rules.required,
                checks: Vec::new(),
            })
        })
    }

    pub fn fail_for_null(&self, column: usize) -> Outcome<()> {
        guard(|| Err(null_violation(&self.0.table, column)))
    }
}

impl Session {
    pub fn rules_for_new_rows(&self, engine: &Engine, writer: &Writer) -> Outcome<RowRules> {
        guard(|| {
            let table = &writer.0.table;
            let rules = writer.0.rules_for_new_rows();
            let computation = |(column, terms): &(usize, Terms)| Computation {
                column: *column,
                terms: terms.into(),
                failure: format!(
                    "Incorrect value for generated column \"{}\"",
                    table.columns[*column].name
                ),
            };
            let mut checks = Vec::new();
            for (terms, formula) in rules.checks.iter().zip(table.checks()) {
                checks.push(RowCheck {
                    terms: terms.into(),
                    violation: check_violation(table, &self.context(engine).spell(formula, table)?).message,
                });
            }
            Ok(RowRules {
                computed: rules.computed.iter().map(computation).collect(),
                required: rules.required,
                checks,
            })
        })
    }

    pub fn check_statement(&self, engine: &Engine) -> Outcome<()> {
        guard(|| self.context(engine).check_statement())
    }
}
