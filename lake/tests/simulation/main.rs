//! A seeded simulation of several attachments of one lake, on an engine in memory and a real SQLite catalog.
//!
//! `schedule` decides who acts, `draw` what they say, `connection` says it to the lake, and `judge` holds the outcome
//! against `model`. `keys` has a schedule and a model of its own. `docs/contributing.md` tells how to run and extend it.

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
