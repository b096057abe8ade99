//! Mutates valid code at random. `RACELINT_FUZZ_SECONDS` makes each test go on for that long.

use std::time::{Duration, Instant};

use super::*;
use crate::ir::{ConstId, ExprKind, TypeId};
use crate::source::Span;

const ITEMS: &str = r##"
use crate::{a::*, b::{self, C as D}};
/// Größe.
#[cfg_attr(x, derive(Model), table(name = "é\n", key(a)))]
pub struct Row<T: Into<u8> = u8> where T: Copy { pub(crate) id: T, next: Option<Box<Self>> }
enum Kind { A = 1 << 2, B(u8), C { d: [u8; 2] } }
type Rows<T> = Vec<Row<T>>;
lazy_static! { static ref ALL: Rows<u8> = vec![]; }
trait Repo: Send { type Item: Repo; const N: u8; fn get(&self) -> Self::Item; }
impl<T> Repo for Row<T> {
    type Item = (Self, &'static dyn Fn(u8) -> u8);
    async fn get(&mut self, (a, _): (u8, u8)) -> impl Repo {
        use Kind::*;
        const Q: &str = r#"SELECT "é""#;
        'x: for B(c) | C { d: [c, ..] } in 0..=a { if let -1 = c as i8 { break 'x; } }
        let s: String = format!("{Q} {} {{", <T as Repo>::get::<u8>(&self.id.0, '\''));
        select! { r = self.get() => { r? }, else => matches!(s, A if a > 1.0e-3) }
        json!({ "a": [async move |x| x.await, Row { id: 1, ..b }] })
    }
}
mod a { pub use super::*; #[cfg(test)] mod b; table! { cats } }
"##;

const MACROS: &str = r#"
macro_rules! run {
    (@one $e:expr $(, $k:ident = $v:literal)* $(,)?) => { $crate::go($e $(, ($v, stringify!($k)))*) };
    ($p:pat => $($t:tt)+) => {{ use a::*; let $p = run!(@one $($t)+) else { return }; }};
}
macro_rules! define {
    ($(#[$m:meta])* $v:vis $name:ident<$l:lifetime>: $t:ty, $b:block; $($i:item)*) => {
        $(#[$m])* $v fn $name<$l>(x: $t) $b $($i)*
        paste! { fn [<$name:upper _é>]() { run!(_ => concat!("é", 1)) } }
    };
}
define!(#[inline] pub first<'a>: Vec<u8>, { run!(Some(y) => x + 1, k = "é",); }; struct S; fn second() {});
fn go() { run!(@one |a, b| a) }
"#;

const PIECES: &[&str] = &[
    "(", ")", "{", "}", "[", "]", "<", ">", "\"", "'", "r#", "#", "$", "$(", ")*", "!", "::", ":",
    ";", ",", "=>", "=", "|", ".", "/*", "//", "\n", "\\", "é", "\u{a0}", "fn ", "impl ", "use ",
    "const ", "mod ", "as ", "0", "-",
];

fn mutated(random: &mut fastrand::Rng, seed: &str) -> String {
    let mut text = seed.to_owned();
    for _ in 0..random.usize(1..5) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..12));
        let from = seed.floor_char_boundary(random.usize(..seed.len()));
        match random.u8(..10) {
            0 => text.truncate(start),
            1..4 => text.replace_range(start..end, ""),
            4..6 => text.insert_str(
                start,
                &seed[from..seed.floor_char_boundary(from + random.usize(..40))],
            ),
            _ => text.insert_str(start, PIECES[random.usize(..PIECES.len())]),
        }
    }
    text
}

/// Asks for everything, and returns every span that was given.
fn read_everything(program: &Program) -> Vec<Span> {
    program.distances(&|id| program.function(id).marks != 0);
    let mut spans: Vec<_> = program
        .functions()
        .iter()
        .map(|function| function.span)
        .collect();
    for (id, definition) in (0..).map(TypeId).zip(program.types()) {
        spans.push(definition.span);
        spans.extend(
            program
                .type_details(id)
                .members
                .iter()
                .map(|member| member.span),
        );
    }
    let mut bodies = Vec::new();
    for id in ids(program) {
        program.signature(id);
        bodies.extend(program.body(id));
    }
    for id in (0..program.constants().len() as u32).map(ConstId) {
        program.constant_type(id);
        bodies.extend(program.constant_body(id));
    }
    for expr in bodies.iter().flat_map(|body| &body.exprs) {
        spans.push(expr.span);
        if let ExprKind::Block { statements, .. } = &expr.kind {
            spans.extend(statements.iter().map(|statement| statement.span));
        }
    }
    spans.extend(program.skipped().iter().map(|skipped| skipped.span));
    spans
}

fn fuzz(seed: &str) {
    const QUICK_ROUNDS: u64 = 400;
    assert_eq!(with_source(seed, complaints), "");
    let seconds = std::env::var("RACELINT_FUZZ_SECONDS").map_or(0, |value| value.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    for round in (0..).take_while(|&round| round < QUICK_ROUNDS || Instant::now() < deadline) {
        let text = mutated(&mut fastrand::Rng::with_seed(round), seed);
        let is_sound = |program: &Program| {
            let is_inside =
                |span: &Span| text.get(span.start as usize..span.end as usize).is_some();
            read_everything(program).iter().all(is_inside)
                && program.skipped().iter().all(|skipped| !skipped.is_internal)
        };
        let outcome = std::panic::catch_unwind(|| with_source(&text, is_sound));
        assert!(outcome.unwrap_or(false), "round {round}:\n{text}");
    }
}

#[test]
fn mutated_items_are_read_without_fault() {
    fuzz(ITEMS);
}

#[test]
fn mutated_macros_are_expanded_without_fault() {
    fuzz(MACROS);
}
