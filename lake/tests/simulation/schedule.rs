//! Decides who acts next, between statements and in the middle of them.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use lake::spec::FormatVersion;

use crate::catalog::{self, Mishap, Pause};
use crate::connection::Mode;
use crate::draw::TABLE_NAMES;
use crate::engine::{HOUR, MILLISECOND};
use crate::judge::commits_by_itself;
use crate::model::Draft;
use crate::statement::{Alter, Command, ID, Statement};
use crate::world::{OpenTransaction, User, World};

const STEPS: usize = 40;
const ATTACHMENTS: usize = 3;
/// With how often each acts. The last keeps its transactions open for long.
const USERS: [(usize, User); 4] = [(4, 0), (4, 1), (3, 2), (1, 3)];
/// Only reads, and is never paused.
const AUDITOR: User = 9;
const MOST_RIVALS_PER_CALL: usize = 3;
/// Beyond 512 files, a first filtered read leaves the pruning to the catalog.
const MANY_FILES: usize = 520;

/// What a user is doing when rivals get their turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Plain,
    /// A statement that makes snapshots while it runs.
    SelfCommitting,
    Commit,
}

/// Its state is borrowed only between calls of the lake, since a pause within one comes back here.
#[derive(Clone)]
pub struct Simulation(Rc<RefCell<World>>);

impl Simulation {
    pub fn new(seed: u64) -> Self {
        Self(Rc::new(RefCell::new(World::new(seed))))
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.0.borrow_mut()
    }

    fn one_in(&self, tries: usize) -> bool {
        self.world().dice.one_in(tries)
    }

    pub fn run(&self) {
        for index in 0..ATTACHMENTS {
            self.world().attach(index);
        }
        self.create_first_table();
        for _ in 0..STEPS {
            self.step();
        }
        self.finish();
    }

    fn create_first_table(&self) {
        let name = TABLE_NAMES[0];
        self.begin_on(AUDITOR, 0, Mode::Explicit);
        let columns = self.world().draw(AUDITOR).new_columns();
        self.execute(AUDITOR, &Statement::On(name, Command::Create(columns)));
        let table = self.world().open[&AUDITOR].draft.tables.named(name).unwrap().clone();
        let insert = |count| {
            let rows = self.world().draw(AUDITOR).rows(&table, count);
            self.execute(AUDITOR, &Statement::On(name, Command::Insert(rows)));
        };
        for count in [5, 3] {
            if self.one_in(2) {
                insert(count);
            }
        }
        if self.one_in(200) {
            self.world().machine.count("table: with many files");
            let partition_by = |column| Statement::On(name, Command::Alter(Alter::PartitionBy(column)));
            self.execute(AUDITOR, &partition_by(Some(ID)));
            insert(MANY_FILES);
            self.execute(AUDITOR, &partition_by(None));
        }
        self.commit(AUDITOR);
    }

    fn step(&self) {
        let attachment = self.world().dice.below(ATTACHMENTS);
        let roll = self.world().dice.below(200);
        match roll {
            0 => self.cut_power(),
            1..4 => self.world().attach(attachment),
            4..12 => self.let_time_pass(),
            12..32 => self.audit(attachment),
            44..47 if self.world().format == FormatVersion::V1_0 => self.migrate(),
            32..44 => {
                let user = self.world().dice.weighted(&USERS);
                self.burst(user);
            }
            _ => {
                let user = self.world().dice.weighted(&USERS);
                self.act(user);
            }
        }
    }

    fn act(&self, user: User) {
        let is_open = self.world().open.contains_key(&user);
        let roll = self.world().dice.below(40);
        match (is_open, roll) {
            (false, 0..20) => self.autocommit(user),
            (false, _) => {
                self.begin(user, Mode::Explicit);
                self.execute_any(user);
            }
            (true, 0) => self.abandon(user),
            (true, 1..3) => self.rollback(user),
            (true, 3..19) => self.commit(user),
            (true, _) => self.execute_any(user),
        }
    }

    fn let_time_pass(&self) {
        let mut world = self.world();
        let hours = world.dice.choose(&[2, 20, 60]);
        world.note(format!("{hours} hours pass"));
        world.machine.wait(hours * HOUR);
    }

    fn cut_power(&self) {
        let mut world = self.world();
        world.note("the power is cut".to_owned());
        world.machine.count("failure: power cut");
        world.open.clear();
        world.machine.disk.lock().lose_unsynced_files();
        for index in 0..ATTACHMENTS {
            world.attach(index);
        }
    }

    /// Transactions that are open meanwhile can add no snapshot any more.
    fn migrate(&self) {
        let mut world = self.world();
        world.machine.count("migrate");
        world.format = FormatVersion::V1_1;
        for index in 0..ATTACHMENTS {
            world.attach(index);
        }
        for (user, open) in std::mem::take(&mut world.open) {
            let outcome = open.connection.commit();
            world.note(format!("{user}: Commit after the migration: {outcome:?}"));
            world.judge_undone(&open);
        }
    }

    /// The first and the last user share an attachment.
    fn attachment_of(user: User) -> usize {
        user % ATTACHMENTS
    }

    fn begin(&self, user: User, mode: Mode) {
        self.begin_on(user, Self::attachment_of(user), mode);
    }

    fn begin_on(&self, user: User, index: usize, mode: Mode) {
        let is_serializable = self.one_in(8);
        let attachment = self.world().attachments[index].clone();
        let connection = Rc::new(attachment.connect(mode, is_serializable));
        let head = self.world().history.head();
        let began_at = self.tick();
        let level = if is_serializable { ", serializable" } else { "" };
        self.world().note(format!("{user}: Begin {mode:?} on {index}{level}"));
        let start = self.among_rivals(user, Call::Plain, || connection.begin()).unwrap();
        assert!(
            start >= head,
            "it begins at snapshot {start}, after {head} was committed"
        );
        let mut world = self.world();
        let open = OpenTransaction {
            attachment,
            connection,
            draft: Draft::new(&world.history, start, mode, is_serializable),
            began_at,
            oldest_file: began_at,
        };
        world.open.insert(user, open);
    }

    fn tick(&self) -> i64 {
        let world = self.world();
        world.machine.wait(MILLISECOND);
        world.machine.now()
    }

    fn is_open(&self, user: User) -> bool {
        self.world().open.contains_key(&user)
    }

    fn autocommit(&self, user: User) {
        self.begin(user, Mode::Autocommit);
        self.execute_any(user);
        if self.is_open(user) {
            self.commit(user);
        }
    }

    /// Several commits that nobody else looks at. Expiry then often takes all but the last out of the log.
    fn burst(&self, user: User) {
        if self.is_open(user) {
            self.commit(user);
        }
        let first = self.world().history.head() + 1;
        for _ in 0..4 {
            self.autocommit(user);
        }
        let mut hidden = self.world().history.surviving();
        hidden.pop();
        hidden.retain(|id| *id >= first);
        if !hidden.is_empty() && !self.one_in(3) {
            self.world().machine.count("upkeep: expire the newest but one");
            self.begin(user, Mode::Autocommit);
            self.execute(user, &Statement::Expire(hidden.into_iter().collect()));
            self.commit(user);
        }
    }

    /// Only some statements are followed by a look at their table, since that look fixes the transaction's view of it.
    fn execute_any(&self, user: User) {
        self.tick();
        let mix = self.world().mix.clone();
        let statement = self.world().draw(user).statement(&mix);
        self.execute(user, &statement);
        if let Statement::On(name, _) = statement
            && !statement.only_reads()
            && self.is_open(user)
            && self.one_in(3)
        {
            self.select(user, name, None);
        }
    }

    /// Does nothing if the table is not there.
    fn select(&self, user: User, name: &'static str, at: Option<i64>) {
        let mut world = self.world();
        let mut draw = world.draw(user);
        let tables = at.map_or(&draw.draft.tables, |at| draw.history.tables_at(at));
        let Some(table) = tables.named(name) else {
            return;
        };
        let filter = draw.filter_to_read(table);
        drop(world);
        self.execute(user, &Statement::On(name, Command::Select { filter, at }));
    }

    /// A statement that fails takes its transaction with it.
    fn execute(&self, user: User, statement: &Statement) {
        self.tick();
        self.world().announce(user, statement);
        let connection = self.world().open[&user].connection.clone();
        let call = if commits_by_itself(statement, connection.mode) {
            Call::SelfCommitting
        } else {
            Call::Plain
        };
        let outcome = self.among_rivals(user, call, || connection.execute(statement));
        self.world().judge_statement(user, statement, &outcome);
        if outcome.is_err() {
            self.rollback(user);
        }
    }

    fn commit(&self, user: User) {
        self.tick();
        self.world().note(format!("{user}: Commit"));
        let connection = self.world().open[&user].connection.clone();
        let mishap = self.draw_mishap(user);
        *self.world().catalog.mishap.lock() = mishap;
        let outcome = self.among_rivals(user, Call::Commit, || connection.commit());
        let mut world = self.world();
        *world.catalog.mishap.lock() = None;
        world.judge_commit(user, mishap, &outcome);
    }

    /// Only the commit of a snapshot is sure to get over one.
    fn draw_mishap(&self, user: User) -> Option<Mishap> {
        let mut world = self.world();
        let draft = &world.open[&user].draft;
        if draft.tables == *world.history.tables_at(draft.start) || !world.dice.one_in(10) {
            return None;
        }
        let mishaps = [Mishap::Contention, Mishap::LostRequest, Mishap::LostReply];
        let mishap = world.dice.choose(&mishaps);
        world.note(format!("    {mishap:?}"));
        world.machine.count("commit: with a mishap");
        Some(mishap)
    }

    fn rollback(&self, user: User) {
        let mut world = self.world();
        world.note(format!("{user}: Rollback"));
        world.machine.count("rollback");
        let open = world.open.remove(&user).unwrap();
        open.connection.rollback();
        world.judge_undone(&open);
    }

    /// Its files become orphans.
    fn abandon(&self, user: User) {
        let mut world = self.world();
        world.note(format!("{user}: vanishes"));
        world.machine.count("failure: abandoned transaction");
        world.open.remove(&user);
    }

    fn among_rivals<T>(&self, user: User, call: Call, work: impl FnOnce() -> T) -> T {
        if user == AUDITOR || self.world().paused.is_some() {
            return work();
        }
        let simulation = self.clone();
        let mut rivals = 0;
        let on_pause = move |pause| {
            if rivals < MOST_RIVALS_PER_CALL
                && let Some(rival) = simulation.choose_rival(user, call, pause)
            {
                rivals += 1;
                simulation.let_rival_in(user, call, rival);
            }
        };
        catalog::with_pauses(on_pause, work)
    }

    fn choose_rival(&self, user: User, call: Call, pause: Pause) -> Option<User> {
        let mut world = self.world();
        // The model learns of a commit when its call returns, so nobody may build on it before.
        if call == Call::Commit && world.seen_commits != world.catalog.commits() {
            return None;
        }
        let (tries, event) = match pause {
            Pause::BeforeLock => (5, "rival: just before the write lock"),
            Pause::BeforeRead => (25, "rival: between two reads"),
        };
        if !world.dice.one_in(tries) {
            return None;
        }
        let rival = world.dice.weighted(&USERS);
        // A reader may hold a lock of its attachment, for which a rival on this thread would wait for ever.
        let may_share_locks = pause == Pause::BeforeRead && Self::attachment_of(rival) == Self::attachment_of(user);
        if rival == user || may_share_locks {
            return None;
        }
        world.machine.count(event);
        Some(rival)
    }

    fn let_rival_in(&self, user: User, call: Call, rival: User) {
        let mut world = self.world();
        world.catch_up(call == Call::SelfCommitting);
        world.paused = Some(user);
        let mishap = world.catalog.mishap.lock().take();
        drop(world);
        if self.one_in(8) {
            self.burst(rival);
        } else if self.is_open(rival) {
            self.commit(rival);
        } else {
            self.autocommit(rival);
        }
        let mut world = self.world();
        *world.catalog.mishap.lock() = mishap;
        world.paused = None;
    }

    /// Reads all tables of the newest snapshot, with whatever the attachment has cached.
    fn audit(&self, attachment: usize) {
        self.begin_on(AUDITOR, attachment, Mode::Explicit);
        self.audit_snapshot(None);
        self.commit(AUDITOR);
    }

    fn audit_snapshot(&self, at: Option<i64>) {
        let world = self.world();
        let tables = world.history.tables_at(at.unwrap_or(world.history.head())).clone();
        drop(world);
        for table in tables.all() {
            let filter = Vec::new();
            self.execute(AUDITOR, &Statement::On(table.name, Command::Select { filter, at }));
        }
        if at.is_none() {
            self.execute(AUDITOR, &Statement::ListTables { at });
        }
    }

    /// Deletes every file that may go, and then reads every snapshot through a new attachment.
    fn finish(&self) {
        for (_, user) in USERS {
            if self.is_open(user) {
                self.commit(user);
            }
        }
        for attachment in 0..ATTACHMENTS {
            self.audit(attachment);
        }
        self.world().attach(0);
        self.begin_on(AUDITOR, 0, Mode::Explicit);
        let older_than = self.world().open[&AUDITOR].began_at;
        self.execute(AUDITOR, &Statement::Cleanup { older_than });
        self.execute(AUDITOR, &Statement::DeleteOrphans { older_than });
        self.world().judge_disk();
        self.execute(AUDITOR, &Statement::Verify);
        self.audit_snapshot(None);
        let snapshots = self.world().history.surviving();
        for at in snapshots {
            self.audit_snapshot(Some(at));
        }
        self.commit(AUDITOR);
    }
}
