//! Runs a range of seeds on all cores, and reports the first that fails.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::counts::Counts;
use crate::keys::KeyRace;
use crate::schedule::Simulation;
use crate::world::World;

const DEFAULT_SEEDS: u64 = 800;

/// All that can be seen of one seed's run.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub steps: Vec<String>,
    pub counts: Counts,
    /// The files at the end, with their contents.
    pub disk: String,
    pub failure: Option<String>,
}

impl Run {
    pub fn of(seed: u64) -> Self {
        let simulation = Simulation::new(seed);
        let panic = catch_unwind(AssertUnwindSafe(|| simulation.run())).err();
        Self::ended(&mut simulation.world(), panic)
    }

    pub fn of_keys(seed: u64) -> Self {
        let mut race = KeyRace::new(seed);
        let panic = catch_unwind(AssertUnwindSafe(|| race.run())).err();
        Self::ended(&mut race.world, panic)
    }

    fn ended(world: &mut World, panic: Option<Box<dyn Any + Send>>) -> Self {
        let failure = panic.map(|panic| match panic.downcast::<String>() {
            Ok(message) => *message,
            Err(panic) => panic.downcast_ref::<&str>().copied().unwrap_or("a panic").to_owned(),
        });
        Self {
            steps: std::mem::take(&mut world.log),
            counts: world.machine.counts.lock().clone(),
            disk: format!("{:?}", world.machine.disk.lock()),
            failure,
        }
    }
}

fn variable(name: &str, default: u64) -> u64 {
    match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} must be a number")),
        Err(_) => default,
    }
}

pub fn chosen() -> Range<u64> {
    let first = variable("SIMULATION_FIRST_SEED", 0);
    first..first + variable("SIMULATION_SEEDS", DEFAULT_SEEDS)
}

/// Returns what the seeds have exercised, or the report on the lowest that fails.
pub fn run_all(seeds: Range<u64>, run_of: fn(u64) -> Run) -> Result<Counts, String> {
    let next = AtomicU64::new(seeds.start);
    let counts = Mutex::new(Counts::default());
    let failures = Mutex::new(Vec::new());
    let work = || {
        while failures.lock().is_empty() {
            let seed = next.fetch_add(1, Relaxed);
            if seed >= seeds.end {
                return;
            }
            let run = run_of(seed);
            counts.lock().absorb(&run.counts);
            if let Some(failure) = run.failure {
                failures.lock().push((seed, run.steps.join("\n"), failure));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    match failures.into_inner().into_iter().min() {
        None => Ok(counts.into_inner()),
        Some((seed, steps, failure)) => Err(format!(
            "{steps}\n\nSeed {seed} fails at the last of these steps: {failure}\n\
             Repeat it with: make simulation SIMULATION_FIRST_SEED={seed} SIMULATION_SEEDS=1"
        )),
    }
}
