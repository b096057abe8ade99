use crate::model::{Call, Context, Driver, Value};

pub struct Diesel;

impl Driver for Diesel {
    fn call(&self, _cx: &mut dyn Context, _call: &Call) -> Option<Value> {
        None
    }
}
