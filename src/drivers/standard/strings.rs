//! Building text.

use crate::model::{Call, Change, Context, Driver, Piece, Shape, Text, Value};

pub struct Strings;

/// Text with more pieces than this keeps only its dependencies.
const MAX_PIECES: usize = 200;

impl Driver for Strings {
    fn call(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        let Some(receiver) = call.receiver() else {
            let is_new =
                call.qualifier() == "String" && matches!(call.name, "new" | "with_capacity");
            return is_new.then(|| Text::default().into());
        };
        let is_text = || !Text::alternatives(receiver).is_empty();
        match (call.name, call.args) {
            ("push_str" | "push", [more]) if call.name == "push_str" || is_text() => {
                let mut text = Text::of(receiver);
                text.push_value(more);
                let is_short = text.pieces.len() <= MAX_PIECES;
                cx.set_receiver(if is_short {
                    text.into()
                } else {
                    Value::derived([receiver, more], Change::Merged)
                });
                Some(Value::unknown())
            }
            ("replace" | "replacen", [from, to, ..]) if receiver.is_sql() => {
                Some(replaced(&Text::of(receiver), &from.as_str()?, to).into())
            }
            ("trim" | "trim_end" | "trim_start" | "trim_end_matches" | "pop" | "truncate", _)
                if is_text() =>
            {
                Some(receiver.clone())
            }
            ("repeat", [_]) if is_text() => Some(receiver.clone()),
            ("join" | "concat", [] | [_]) => {
                let Shape::List(list) = receiver.peeled().shape() else {
                    return None;
                };
                if list
                    .items
                    .iter()
                    .all(|item| Text::alternatives(item).is_empty())
                {
                    return Some(Value::derived([receiver], Change::Carried));
                }
                let mut text = Text::default();
                for (index, item) in list.items.iter().enumerate() {
                    call.args
                        .iter()
                        .filter(|_| index > 0)
                        .for_each(|separator| _ = text.push_value(separator));
                    text.push_value(item);
                }
                Some(text.into())
            }
            _ => None,
        }
    }
}

fn replaced(text: &Text, from: &str, to: &Value) -> Text {
    let mut result = Text::new(text.written_at);
    for piece in &text.pieces {
        match piece {
            Piece::Literal(literal) if !from.is_empty() => {
                for (index, part) in literal.split(from).enumerate() {
                    if index > 0 {
                        result.push_value(to);
                    }
                    result.push_str(part);
                }
            }
            other => result.pieces.push(other.clone()),
        }
    }
    result
}
