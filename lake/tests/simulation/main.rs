//! A seeded simulation of several attachments of one lake, on an engine in memory and a real SQLite catalog.
//!
//! `schedule` decides who acts, `draw` what they say, `connection` says it to the lake, and `judge` holds the outcome
//! against `model`. `keys` has a schedule and a model of its own.
//!
//! On one thread, four users of three attachments interleave DML, DDL, restores, staged files, rollbacks and all
//! maintenance. A rival can also act in the middle of a call: between two reads of the catalog, or just before the
//! write lock is taken. Commits get lost or refused, transactions vanish, the power is cut and the clock advances.
//! Each seed chooses the attachments' inlining limits, cache and file sizes and deletion vectors, the lake's format,
//! and how likely each statement is. A 1.0 lake may be migrated at any step.
//!
//! Against a model of plain maps, it checks that:
//!
//! - a transaction reads its snapshot with its own changes, with and without a filter, whatever its attachment has
//!   cached;
//! - commits take effect in their order, and none succeeds that would lose an update or that must conflict by
//!   `docs/transactions.md`;
//! - a transaction conflicts only where that rule allows it, row by row (`model/row_rule.rs`), and then leaves no
//!   snapshot and no file;
//! - no file is touched while the write lock is held, except by a commit that has let go of it twice for that;
//! - a row keeps its row id, and shares it with no other;
//! - every surviving snapshot reads the same at the end, through a new attachment, after all files that may go are
//!   deleted;
//! - the files that then remain are those that the catalog names, and `verify` finds nothing.
//!
//! A second schedule (`keys/`) has transactions race for twelve keys of a parent and a child, beside maintenance. No
//! commit may break a constraint, and none may fail unless a rival has met one of its keys.
//!
//! `make test-rust` runs the first 800 seeds. A failure prints its seed and steps, and the seed replays exactly for
//! as long as the code is the same. So a fault that it finds gets a test in `regressions.rs`. A run ends with how
//! often each thing happened.
//!
//! To replay one, run `make simulation SIMULATION_FIRST_SEED=17 SIMULATION_SEEDS=1`.
//!
//! To add a statement, give it a variant in `statement.rs`, a way to be drawn in `draw.rs`, its calls of `lake` in
//! `connection.rs` and its meaning in `model/draft.rs`. The engine has integer and text columns and identity
//! partitions, and no SQL, so values, types and expressions are left to the model test.

#![cfg(test)]

mod attachment;
mod catalog;
mod cell;
mod connection;
mod counts;
mod dice;
mod draw;
mod engine;
mod judge;
mod keys;
mod model;
mod regressions;
mod schedule;
mod seeds;
mod statement;
mod world;

use seeds::Run;

/// A run of this many seeds that lacks one of the [`ESSENTIALS`] no longer tests what it should.
const SEEDS_FOR_COVERAGE: u64 = 100;
const ESSENTIALS: [&str; 16] = [
    "commit: after a rival",
    "failure: conflict",
    "failure: its snapshot has expired",
    "file: deletes",
    "file: deletes of several snapshots",
    "file: deletion vector",
    "file: flushed rows",
    "file: merged rows",
    "file: rewritten rows",
    "file: rows of a partition",
    "migrate",
    "rival: between two reads",
    "rival: just before the write lock",
    "rows: add staged files",
    "rows: inlined",
    "rows: restore",
];

const KEY_ESSENTIALS: [&str; 3] = [
    "keys: a commit after a rival",
    "keys: a commit is refused",
    "keys: a statement is refused",
];

fn run_seeds(run_of: fn(u64) -> Run, essentials: &[&str]) {
    let seeds = seeds::chosen();
    let counts = seeds::run_all(seeds.clone(), run_of).unwrap_or_else(|report| panic!("{report}"));
    println!("Seeds {seeds:?} have passed, with:\n{counts}");
    if seeds.end - seeds.start >= SEEDS_FOR_COVERAGE {
        for event in essentials {
            assert!(counts.has(event), "no seed has exercised \"{event}\"");
        }
    }
}

#[test]
fn the_lake_agrees_with_the_model() {
    run_seeds(Run::of, &ESSENTIALS);
}

#[test]
fn keys_hold_and_cause_no_needless_conflict() {
    run_seeds(Run::of_keys, &KEY_ESSENTIALS);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        let first = Run::of(seed);
        assert_eq!(first, Run::of(seed), "seed {seed}");
    }
    assert_ne!(Run::of(0).steps, Run::of(1).steps);
}
