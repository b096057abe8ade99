//! Drives two requests through fixed interleavings, one statement at a time. A step ends when the
//! statement returns or the server says that it is blocked, so no outcome depends on timing.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use racelint::engine::Engine;

use crate::database::{Connection, Database, Failure};
use crate::request::{Program, dialect};
use crate::serve::{Request, State};

/// The worst that any interleaving did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Clean,
    FailedRequest,
    WrongData,
}

pub struct Observed {
    pub outcome: Outcome,
    /// The interleaving that showed it, and what each request returned.
    pub evidence: String,
    /// The fewest requests that won in any interleaving.
    pub fewest_wins: usize,
}

#[derive(Clone, Copy, Debug)]
enum Schedule {
    Alternate,
    /// A runs this many statements, and then B runs as far as it can.
    CutInAfter(usize),
    /// Both stop inside their write, after its reads and before its first row.
    InsideWrite,
}

pub struct Stage {
    observer: Connection,
    requests: [Connection; 2],
    pooled: Mutex<Connection>,
    database: Database,
}

impl Stage {
    pub fn new(program: &Program, name: &'static str) -> Self {
        let database = Database::create(program.engine, name);
        let mut observer = database.connect();
        observer.script(&dialect(program.world.schema, database.engine));
        Self {
            observer,
            requests: [database.connect(), database.connect()],
            pooled: Mutex::new(database.connect()),
            database,
        }
    }

    pub fn connection(&mut self) -> &mut Connection {
        &mut self.observer
    }

    /// As after a deploy. A SQLite connection prepares statements by the schema that it last saw.
    pub fn reconnect(&mut self) {
        self.requests = [self.database.connect(), self.database.connect()];
    }

    /// Plays every schedule.
    pub fn explore(&mut self, program: &Program) -> Observed {
        let statements = program.steps.len() + 2 * usize::from(program.around.is_some());
        let mut schedules = vec![Schedule::Alternate];
        schedules.extend((1..=statements + 1).map(Schedule::CutInAfter));
        let trigger = pausing_trigger(program);
        schedules.extend(trigger.as_ref().map(|_| Schedule::InsideWrite));

        let mut all = Vec::new();
        for schedule in schedules {
            self.reset(program);
            let trigger = trigger
                .as_ref()
                .filter(|_| matches!(schedule, Schedule::InsideWrite));
            trigger.inspect(|(pause, _)| self.observer.script(pause));
            all.push(self.play(program, schedule));
            trigger.inspect(|(_, remove)| self.observer.script(remove));
        }
        let fewest_wins = all.iter().map(|each| each.fewest_wins).min().unwrap();
        let worst = all.into_iter().max_by_key(|each| each.outcome).unwrap();
        Observed {
            fewest_wins,
            ..worst
        }
    }

    /// Plays the two requests in turns, and leaves their rows in place.
    pub fn replay_overlap(&mut self, program: &Program) -> Outcome {
        self.reset(program);
        self.play(program, Schedule::Alternate).outcome
    }

    pub fn reset(&mut self, program: &Program) {
        let schema = dialect(program.world.schema, program.engine);
        for definition in schema.rsplit("CREATE TABLE ") {
            if let Some((table, _)) = definition.split_once(" (") {
                // InnoDB locks a deleted row until it is purged, which would bring timing back in.
                self.observer.script(&match program.engine.is_innodb() {
                    true => format!("SET foreign_key_checks = 0; TRUNCATE {table}"),
                    false => format!("DELETE FROM {table}"),
                });
            }
        }
        self.observer
            .script(&dialect(program.world.rows, program.engine));
        self.pooled.get_mut().unwrap().release_session_locks();
    }

    fn play(&mut self, program: &Program, schedule: Schedule) -> Observed {
        let (observer, pooled) = (&mut self.observer, &self.pooled);
        let results = std::thread::scope(|scope| {
            let mut actors = Vec::new();
            for (index, connection) in self.requests.iter_mut().enumerate() {
                let (go, gate) = channel();
                let (report, reports) = channel();
                let (id, state) = (connection.id(), State::Running);
                actors.push(Actor {
                    engine: program.engine,
                    id,
                    go,
                    reports,
                    state,
                });
                let arguments = program.world.arguments.iter();
                let variables = arguments.map(|(name, pair)| (*name, pair[index])).collect();
                let request = Request {
                    program,
                    connection,
                    pooled,
                    variables,
                    gate,
                    report,
                };
                scope.spawn(move || request.serve());
            }
            Director { actors, observer }.direct(schedule)
        });

        let wins = results
            .iter()
            .filter(|each| matches!(each, Ok(true)))
            .count();
        let damage = dialect(program.world.damage, program.engine);
        let outcome = if self
            .observer
            .number(&damage.replace("$WINS", &wins.to_string()))
            > 0
        {
            Outcome::WrongData
        } else if results.iter().any(Result::is_err) {
            Outcome::FailedRequest
        } else {
            Outcome::Clean
        };
        let evidence = format!("{outcome:?}: {schedule:?} gave {results:?}");
        Observed {
            outcome,
            evidence,
            fewest_wins: wins,
        }
    }
}

/// For a request that is one write with a subquery: SQL that makes each row's write wait for a lock
/// that the observer holds, and SQL that undoes that. SQLite has one writer at a time.
fn pausing_trigger(program: &Program) -> Option<(String, String)> {
    let [step] = &program.steps[..] else {
        return None;
    };
    let words: Vec<&str> = step.sql.text.split(' ').collect();
    let (event, table) = match words[..] {
        _ if !step.sql.text.contains("SELECT") => return None,
        ["INSERT" | "MERGE", "INTO", table, ..] => ("INSERT", table),
        ["UPDATE", table, ..] => ("UPDATE", table),
        _ => return None,
    };
    let trigger = format!("CREATE TRIGGER pause BEFORE {event} ON {table} FOR EACH ROW");
    match program.engine {
        Engine::Sqlite => None,
        Engine::Postgres => Some((
            format!(
                "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS \
                 'BEGIN PERFORM pg_advisory_xact_lock_shared(0); RETURN NEW; END'; \
                 {trigger} EXECUTE FUNCTION pause(); SELECT pg_advisory_lock(0)"
            ),
            "DROP FUNCTION pause CASCADE".into(),
        )),
        _ => Some((
            format!(
                "{trigger} DO GET_LOCK(DATABASE(), 60), RELEASE_LOCK(DATABASE()); \
                 DO GET_LOCK(DATABASE(), 60)"
            ),
            "DROP TRIGGER pause".into(),
        )),
    }
}

struct Actor {
    engine: Engine,
    id: i64,
    go: Sender<()>,
    reports: Receiver<State>,
    state: State,
}

struct Director<'a> {
    actors: Vec<Actor>,
    observer: &'a mut Connection,
}

impl Director<'_> {
    fn direct(mut self, schedule: Schedule) -> Vec<Result<bool, Failure>> {
        self.settle();
        match schedule {
            Schedule::Alternate => {}
            Schedule::CutInAfter(statements) => {
                for _ in 0..statements {
                    self.step(0);
                }
                while self.step(1) {}
                while self.step(0) {}
            }
            Schedule::InsideWrite => {
                while self.step(0) {}
                while self.step(1) {}
                self.observer.release_session_locks();
            }
        }
        let start = Instant::now();
        while !self
            .actors
            .iter()
            .all(|actor| matches!(actor.state, State::Done(_)))
        {
            // If both are blocked, the server will pick a victim.
            self.settle();
            self.step(0);
            self.step(1);
            assert!(start.elapsed().as_secs() < 120, "{schedule:?} hangs");
        }
        let results = self.actors.into_iter().map(|actor| match actor.state {
            State::Done(result) => result,
            _ => unreachable!(),
        });
        results.collect()
    }

    /// Lets one request run one statement. Returns whether it can run another.
    fn step(&mut self, index: usize) -> bool {
        let actor = &mut self.actors[index];
        if !matches!(actor.state, State::Ready { .. }) {
            return false;
        }
        actor.state = State::Running;
        actor.go.send(()).unwrap();
        self.settle();
        matches!(self.actors[index].state, State::Ready { stalled: false })
    }

    /// Waits until each request is ready, done or blocked.
    fn settle(&mut self) {
        // One statement's end can unblock the other request, so look again after every report.
        while self
            .actors
            .iter_mut()
            .any(|actor| actor.moves(self.observer))
        {}
    }
}

impl Actor {
    fn moves(&mut self, observer: &mut Connection) -> bool {
        if !matches!(self.state, State::Running) {
            return false;
        }
        match self.reports.recv_timeout(Duration::from_millis(2)) {
            Ok(state) => self.state = state,
            Err(RecvTimeoutError::Timeout) => return !observer.sees_blocked(self.engine, self.id),
            Err(RecvTimeoutError::Disconnected) => panic!("a request panicked"),
        }
        true
    }
}
