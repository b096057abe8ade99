//! Runs one request on its own thread, and waits for its turn before each statement.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender};

use racelint::engine::Engine;

use crate::database::{Connection, Failure, Reply};
use crate::request::{Mode, Program, Sql, Then, Value};

#[derive(Debug)]
pub enum State {
    /// Waits for its turn. `stalled` if SQLite refused this same statement for now.
    Ready {
        stalled: bool,
    },
    Running,
    Done(Result<bool, Failure>),
}

pub struct Request<'a> {
    pub program: &'a Program,
    pub connection: &'a mut Connection,
    pub pooled: &'a Mutex<Connection>,
    pub variables: HashMap<&'static str, Value>,
    pub gate: Receiver<()>,
    pub report: Sender<State>,
}

impl Request<'_> {
    pub fn serve(mut self) {
        let result = self.transaction();
        if !matches!(result, Ok(true)) {
            // This fails where no transaction is open any more.
            self.connection.run("ROLLBACK", &[]).ok();
        }
        if let Some((_, after)) = &self.program.around {
            self.send(after, false).unwrap();
        }
        self.report.send(State::Done(result)).unwrap();
    }

    fn transaction(&mut self) -> Result<bool, Failure> {
        let Program { engine, mode, .. } = *self.program;
        if let Some((before, _)) = &self.program.around {
            assert_eq!(self.send(before, false)?.rows, [[1]]);
        }
        if mode == Mode::Autocommit {
            return self.work();
        }
        match engine {
            Engine::Sqlite => drop(self.send(&Sql::new(&mode.begin(engine), engine), false)?),
            // A server takes no lock and no snapshot at BEGIN, so it is not a step of its own.
            _ => self.connection.script(&mode.begin(engine)),
        }
        Ok(self.work()?
            && self
                .send(&Sql::new("COMMIT", engine), false)
                .map(|_| true)?)
    }

    fn work(&mut self) -> Result<bool, Failure> {
        for step in &self.program.steps {
            let reply = match (self.send(&step.sql, step.on_pool), step.then) {
                (Err(Failure::Duplicate), Then::StopOnDuplicate) => return Ok(false),
                (Err(Failure::Duplicate), Then::IgnoreDuplicate) => continue,
                (Err(Failure::Other(_)), Then::StopOnError) => return Ok(false),
                (reply, _) => reply?,
            };
            let row = reply.rows.first().ok_or(Failure::Other("no row".into()));
            match step.then {
                Then::KeepOrStop(_) if row.is_err() => return Ok(false),
                Then::KeepIfPositive(_) if row.as_ref().is_ok_and(|row| row[0] <= 0) => {
                    return Ok(false);
                }
                Then::Keep(name) | Then::KeepIfPositive(name) | Then::KeepOrStop(name) => {
                    self.variables.insert(name, Value::Int(row?[0]));
                }
                Then::KeepBoth(first, second) => {
                    let values = row?.iter().copied().map(Value::Int);
                    self.variables
                        .extend([first, second].into_iter().zip(values));
                }
                Then::WinIfFound if row.is_ok() => return Ok(true),
                Then::StopIfFound if row.is_ok() => return Ok(false),
                Then::StopIfAtLeast(limit) if row?[0] >= limit => return Ok(false),
                Then::StopUnlessChanged if reply.changed == 0 => return Ok(false),
                Then::WinIfChanged if reply.changed > 0 => return Ok(true),
                _ => {}
            }
        }
        Ok(true)
    }

    fn send(&mut self, sql: &Sql, on_pool: bool) -> Result<Reply, Failure> {
        let values: Vec<Value> = sql.values.iter().map(|each| self.evaluate(each)).collect();
        let mut stalled = false;
        loop {
            self.report.send(State::Ready { stalled }).unwrap();
            self.gate.recv().unwrap();
            let reply = match on_pool {
                true => self.pooled.lock().unwrap().run(&sql.text, &values),
                false => self.connection.run(&sql.text, &values),
            };
            match reply {
                Err(Failure::WouldWait) => stalled = true,
                reply => return reply,
            }
        }
    }

    fn evaluate(&self, expression: &str) -> Value {
        if let Some(variable) = expression.strip_prefix("decayed(")
            && let Value::Int(number) = self.evaluate(variable.trim_end_matches(')'))
        {
            return Value::Int(number * 9 / 10);
        }
        let operand = |word: &str| match word.parse() {
            Ok(number) => Value::Int(number),
            Err(_) => *(self.variables.get(word)).unwrap_or_else(|| panic!("no value `{word}`")),
        };
        let words: Vec<&str> = expression.split(' ').collect();
        match (operand(words[0]), &words[1..]) {
            (value, []) => value,
            (Value::Int(left), [sign, right]) if let Value::Int(right) = operand(right) => {
                Value::Int(if *sign == "+" {
                    left + right
                } else {
                    left - right
                })
            }
            _ => panic!("cannot compute `{expression}`"),
        }
    }
}
