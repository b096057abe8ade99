use crate::model::{Call, Context, Driver, Value};

pub struct SeaOrm;

impl Driver for SeaOrm {
    fn call(&self, _cx: &mut dyn Context, _call: &Call) -> Option<Value> {
        None
    }
}
