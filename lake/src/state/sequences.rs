//! The values of sequences that an attachment has reserved, and hands out without asking the catalog.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Access;
use crate::catalog::sequences;
use crate::spec::Sequence;
use crate::{Result, bail};

/// So many reservations take no more than is asked for, and so a small program leaves no gap.
const EXACT_RESERVATIONS: u64 = 16;
const MOST_SPARE: u64 = 1 << 16;
/// Near its end, a sequence must have values left for other attachments.
const SHARE_OF_REMAINING: u128 = 64;

/// By the UUID of the sequence.
#[derive(Default)]
pub struct Counters(Mutex<HashMap<String, Arc<Counter>>>);

/// Whether a draw may ask the catalog for more values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reserving {
    Allowed,
    /// The caller holds the write lock, for which it would wait itself.
    Forbidden,
}

/// How far a sequence has got.
pub struct SequenceState {
    /// The first value from which on none has been given out. `None` if none is left.
    pub next: Option<i64>,
    /// The last value that this attachment has given out.
    pub last: Option<i64>,
}

struct Counter {
    sequence: Sequence,
    /// Never held while the catalog is at work.
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    blocks: VecDeque<Block>,
    last: Option<i64>,
    given: u64,
    reservations: u64,
    /// How many values to have in stock for a statement that runs under the write lock.
    wanted_for_turn: u64,
    /// The most that a draw of the last such statement has lacked.
    shortfall: u64,
}

#[derive(Clone, Copy)]
struct Block {
    next: i64,
    /// At least one.
    count: u64,
}

impl Counter {
    /// Returns how many values it has filled in, from the first.
    fn hand_out(&self, values: &mut [i64]) -> usize {
        let mut stock = self.stock.lock();
        for (filled, value) in values.iter_mut().enumerate() {
            let Some(Block { next, count }) = stock.blocks.pop_front() else {
                return filled;
            };
            *value = next;
            if let Some(next) = self.sequence.after(next, 1).filter(|_| count > 1) {
                stock.blocks.push_front(Block { next, count: count - 1 });
            }
            stock.last = Some(next);
            stock.given += 1;
        }
        values.len()
    }

    /// Returns false if the sequence has no value left.
    fn reserve(&self, access: Access<'_>, needed: u64) -> Result<bool> {
        let sequence = &self.sequence;
        let spare = {
            let mut stock = self.stock.lock();
            stock.reservations += 1;
            let is_busy = stock.reservations > EXACT_RESERVATIONS;
            if is_busy { (stock.given / 2).min(MOST_SPARE) } else { 0 }
        };
        let count_from = |next| needed + u128::from(spare).min(sequence.remaining(next) / SHARE_OF_REMAINING) as u64;
        let step = |next: Option<i64>| sequence.after(next?, count_from(next?));
        let Some(next) = sequences::advance(access.connect()?, sequence, step)? else {
            return Ok(false);
        };
        let count = count_from(next);
        self.stock.lock().blocks.push_back(Block { next, count });
        Ok(true)
    }

    /// The counter in the catalog as it would be without the last block, if nobody has reserved a value since.
    fn without(&self, block: Option<Block>, stored: Option<i64>) -> Option<i64> {
        let is_newest = |block: &Block| self.sequence.after(block.next, block.count) == stored;
        block.filter(is_newest).map_or(stored, |block| Some(block.next))
    }
}

impl Counters {
    fn of(&self, sequence: &Sequence) -> Arc<Counter> {
        let new = || Counter {
            sequence: sequence.clone(),
            stock: Mutex::default(),
        };
        let mut counters = self.0.lock();
        counters
            .entry(sequence.uuid.clone())
            .or_insert_with(|| new().into())
            .clone()
    }

    fn all(&self) -> Vec<Arc<Counter>> {
        self.0.lock().values().cloned().collect()
    }

    /// Fills in values that nobody else gets. If it may not reserve as many, it fails with a conflict, and the next
    /// [`Self::stock_up`] reserves more.
    pub fn draw(
        &self,
        access: Access<'_>,
        name: &str,
        sequence: &Sequence,
        mut values: &mut [i64],
        reserving: Reserving,
    ) -> Result<()> {
        let counter = self.of(sequence);
        loop {
            let filled = counter.hand_out(values);
            values = &mut values[filled..];
            let missing = values.len() as u64;
            if missing == 0 {
                return Ok(());
            }
            let has_values = match reserving {
                Reserving::Allowed => counter.reserve(access, missing)?,
                Reserving::Forbidden => sequences::next_value(&mut access.connect()?, sequence)?.is_some(),
            };
            if !has_values {
                let (end, bound) = match sequence.increment {
                    1.. => ("maximum", sequence.max),
                    _ => ("minimum", sequence.min),
                };
                bail!(
                    Sequence,
                    "nextval: reached {end} value of sequence \"{name}\" ({bound})"
                );
            }
            if reserving == Reserving::Forbidden {
                let shortfall = &mut counter.stock.lock().shortfall;
                *shortfall = missing.max(*shortfall);
                bail!(
                    Conflict,
                    "Transaction conflict: too few values of sequence \"{name}\" were reserved"
                );
            }
        }
    }

    /// Call it before a statement runs under the write lock.
    pub fn stock_up(&self, access: Access<'_>) -> Result<()> {
        for counter in self.all() {
            let mut stock = counter.stock.lock();
            if stock.shortfall > 0 {
                stock.wanted_for_turn = 2 * std::mem::take(&mut stock.shortfall).max(stock.wanted_for_turn);
            }
            let held = stock.blocks.iter().map(|block| block.count).sum();
            let missing = stock.wanted_for_turn.saturating_sub(held);
            drop(stock);
            if missing > 0 {
                counter.reserve(access, missing)?;
            }
        }
        Ok(())
    }

    pub fn last(&self, sequence: &Sequence) -> Option<i64> {
        self.of(sequence).stock.lock().last
    }

    pub fn state(&self, access: Access<'_>, sequence: &Sequence) -> Result<SequenceState> {
        let stored = sequences::next_value(&mut access.connect()?, sequence)?;
        let counter = self.of(sequence);
        let stock = counter.stock.lock();
        Ok(SequenceState {
            next: counter.without(stock.blocks.back().copied(), stored),
            last: stock.last,
        })
    }

    /// Has the sequence go on from another value. Other attachments first use up what they have reserved.
    pub fn restart(&self, access: Access<'_>, sequence: &Sequence, state: SequenceState) -> Result<()> {
        sequences::advance(access.connect()?, sequence, |_| state.next)?;
        let counter = self.of(sequence);
        let mut stock = counter.stock.lock();
        stock.blocks.clear();
        stock.last = state.last.or(stock.last);
        Ok(())
    }

    pub fn return_unused(&self, access: Access<'_>) -> Result<()> {
        for counter in self.all() {
            let block = counter.stock.lock().blocks.pop_back();
            if block.is_some() {
                let step = |stored| counter.without(block, stored);
                sequences::advance(access.connect()?, &counter.sequence, step)?;
            }
        }
        Ok(())
    }
}
