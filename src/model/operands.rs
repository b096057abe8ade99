//! The values that go with an event. A caller's copy is restated only if something looks at it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Substitution, Terms, Value};
use crate::sql::Placeholder;

type Bindings = [(Placeholder, Value)];

#[derive(Clone, Debug)]
pub struct Operands(Rc<State>);

#[derive(Debug)]
enum State {
    Own(Box<Bindings>),
    Restated {
        source: Operands,
        terms: Rc<Terms>,
        known: OnceCell<Box<Bindings>>,
    },
}

impl Operands {
    pub fn restated(&self, substitution: &Substitution) -> Self {
        match &*self.0 {
            State::Own(own) if own.iter().all(|(_, value)| !value.is_symbolic()) => self.clone(),
            _ => Self(Rc::new(State::Restated {
                source: self.clone(),
                terms: substitution.terms().clone(),
                known: OnceCell::new(),
            })),
        }
    }
}

impl From<Vec<(Placeholder, Value)>> for Operands {
    fn from(own: Vec<(Placeholder, Value)>) -> Self {
        Self(Rc::new(State::Own(own.into())))
    }
}

impl std::ops::Deref for Operands {
    type Target = Bindings;

    fn deref(&self) -> &Bindings {
        match &*self.0 {
            State::Own(own) => own,
            State::Restated {
                source,
                terms,
                known,
            } => known.get_or_init(|| {
                let mut substitution = Substitution::from(terms.clone());
                source
                    .iter()
                    .map(|(key, value)| (*key, substitution.value(value)))
                    .collect()
            }),
        }
    }
}
