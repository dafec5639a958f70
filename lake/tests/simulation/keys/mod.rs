//! Transactions race for a few keys of two tables, beside maintenance. No commit may break a constraint, and none may
//! fail unless a rival has met one of its keys.

mod model;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use lake::ErrorKind;
use lake::prune::Comparison;
use lake::spec::Sequence;
use model::{CHILD, Change, Key, PARENT, Rows, Verdict, Version};
use tables::{CODES, VALUE};

use crate::cell::{Cell, Row};
use crate::connection::{Connection, Mode};
use crate::statement::{Command, Filter, ID, Reply, Statement, Test};
use crate::world::{User, World};

const STEPS: usize = 60;
const ATTACHMENTS: usize = 3;
const USERS: usize = 4;
const IDS: usize = 12;

struct Draft {
    connection: Connection,
    /// How many commits there were at its start, and their rows.
    start: (usize, Rows),
    rows: Rows,
    looks: BTreeSet<Key>,
}

pub struct KeyRace {
    pub world: World,
    rows: Rows,
    commits: Vec<Change>,
    open: BTreeMap<User, Draft>,
    last_version: u64,
    numbers: BTreeSet<i64>,
}

fn with_id(id: &Cell) -> Filter {
    vec![Test::Compare(ID, Comparison::Equal, id.clone())]
}

impl KeyRace {
    pub fn new(seed: u64) -> Self {
        Self {
            world: World::new(seed),
            rows: Rows::default(),
            commits: Vec::new(),
            open: BTreeMap::new(),
            last_version: 0,
            numbers: BTreeSet::new(),
        }
    }

    pub fn run(&mut self) {
        (0..ATTACHMENTS).for_each(|index| self.world.attach(index));
        let memory = self.world.dice.choose(&[64, 2000, usize::MAX]);
        self.world.machine.memory_limit.store(memory, Relaxed);
        let connection = self.connect(Mode::Explicit);
        tables::create(connection.context(), &mut self.world.dice).unwrap();
        connection.commit().unwrap();
        for _ in 0..STEPS {
            let user = self.world.dice.below(USERS);
            match self.world.dice.below(20) {
                0 => self.world.attach(user % ATTACHMENTS),
                1..3 => self.maintain(),
                3 => self.audit(),
                4 => self.draw_numbers(),
                5..11 => self.commit(user),
                _ => self.change(user),
            }
        }
        (0..USERS).for_each(|user| self.commit(user));
        self.audit();
    }

    fn connect(&mut self, mode: Mode) -> Connection {
        let attachment = self.world.dice.below(ATTACHMENTS);
        let connection = self.world.attachments[attachment].connect(mode, false);
        connection.begin().unwrap();
        connection
    }

    fn id(&mut self) -> Cell {
        Cell::Int(self.world.dice.below(IDS) as i64)
    }

    /// A reference is mostly to a parent that the transaction sees.
    fn value(&mut self, table: &str, seen: &Rows) -> Cell {
        let dice = &mut self.world.dice;
        match dice.below(8) {
            0 | 1 => Cell::Null,
            _ if table == PARENT => Cell::Text(dice.choose(&CODES).to_owned()),
            2 => self.id(),
            _ => dice.pick(seen.of(PARENT)).map_or(Cell::Null, |row| row[0].clone()),
        }
    }

    fn add(&mut self, rows: &mut Rows, table: &'static str, row: Row) {
        self.last_version += 1;
        rows.0.insert(self.last_version, Version { table, row });
    }

    /// Draws a command, and applies it to the draft's rows.
    fn draw(&mut self, table: &'static str, draft: &mut Draft) -> Command {
        if self.world.dice.one_in(2) {
            let count = self.world.dice.choose(&[1, 1, 1, 2, 3]);
            let rows: Vec<_> = (0..count)
                .map(|_| vec![self.id(), self.value(table, &draft.rows)])
                .collect();
            for row in &rows {
                self.add(&mut draft.rows, table, row.clone());
            }
            return Command::Insert(rows);
        }
        let seen = self.world.dice.pick(draft.rows.of(table));
        let id = seen.as_ref().map_or_else(|| self.id(), |row| row[0].clone());
        draft.looks.insert((table, 0, id.clone()));
        draft
            .rows
            .0
            .retain(|_, version| version.table != table || version.row[0] != id);
        let (index, column, value) = match self.world.dice.below(4) {
            0 | 1 => return Command::Delete(with_id(&id)),
            2 => (0, ID, self.id()),
            _ => (1, VALUE, self.value(table, &draft.rows)),
        };
        if let Some(mut row) = seen {
            row[index] = value.clone();
            self.add(&mut draft.rows, table, row);
        }
        let filter = with_id(&id);
        Command::Update { filter, column, value }
    }

    fn change(&mut self, user: User) {
        let mut draft = self.open.remove(&user).unwrap_or_else(|| Draft {
            connection: self.connect(Mode::Explicit),
            start: (self.commits.len(), self.rows.clone()),
            rows: self.rows.clone(),
            looks: BTreeSet::new(),
        });
        let table = self.world.dice.choose(&[PARENT, CHILD]);
        let statement = Statement::On(table, self.draw(table, &mut draft));
        self.world.note(format!("{user}: {statement:?}"));
        match draft.connection.execute(&statement) {
            Ok(_) => {
                assert!(draft.rows.keep_constraints(), "the statement has broken a constraint");
                self.open.insert(user, draft);
            }
            Err(error) => {
                assert!(
                    error.kind == ErrorKind::Constraint && !draft.rows.keep_constraints(),
                    "{error}"
                );
                self.world.machine.count("keys: a statement is refused");
                draft.connection.rollback();
            }
        }
    }

    fn commit(&mut self, user: User) {
        let Some(draft) = self.open.remove(&user) else { return };
        let (start, before) = &draft.start;
        let change = Change::between(before, &draft.rows, draft.looks);
        let verdict = change.verdict(&self.rows, &self.commits[*start..]);
        let outcome = draft.connection.commit();
        self.world.note(format!("{user}: COMMIT gives {outcome:?}"));
        if let Err(error) = outcome {
            assert!(error.to_string().contains("Transaction conflict"), "{error}");
            assert_ne!(verdict, Verdict::Commits, "{error}");
            self.world.machine.count("keys: a commit is refused");
            return;
        }
        assert_ne!(verdict, Verdict::Fails, "a conflict was missed");
        if *start < self.commits.len() {
            self.world.machine.count("keys: a commit after a rival");
        }
        self.rows = change.applied_to(&self.rows);
        self.commits.push(change);
    }

    fn maintain(&mut self) {
        let commands = [
            Command::Flush,
            Command::Merge,
            Command::Rewrite { threshold: 0.0 },
            Command::Optimize,
        ];
        let statement = Statement::On(
            self.world.dice.choose(&[PARENT, CHILD]),
            self.world.dice.choose(&commands),
        );
        self.world.note(format!("{statement:?}"));
        let connection = self.connect(Mode::Autocommit);
        connection.execute(&statement).unwrap();
        connection.commit().unwrap();
    }

    /// Reads each table whole, and one row of it by the index of its key.
    fn audit(&mut self) {
        let connection = self.connect(Mode::Explicit);
        for table in [PARENT, CHILD] {
            for filter in [Filter::new(), with_id(&self.id())] {
                let mut expected = self.rows.of(table);
                expected.retain(|row| filter.iter().all(|test| test.passes(&row[0])));
                let reply = connection.execute(&Statement::On(table, Command::Select { filter, at: None }));
                assert!(
                    matches!(&reply, Ok(Reply::Selected(found)) if found.rows == expected),
                    "{reply:?} for {expected:?}"
                );
            }
        }
    }

    fn draw_numbers(&mut self) {
        let sequence = Sequence {
            uuid: "numbers".to_owned(),
            start: 1,
            increment: 1,
            min: 1,
            max: i64::MAX,
            cycles: false,
        };
        let connection = self.connect(Mode::Explicit);
        for _ in 0..self.world.dice.below(25) {
            let mut values = vec![0; self.world.dice.choose(&[1, 1, 7])];
            connection
                .context()
                .next_values("numbers", &sequence, &mut values)
                .unwrap();
            for value in values {
                assert!(self.numbers.insert(value), "{value} is drawn twice");
            }
        }
        connection.rollback();
    }
}
