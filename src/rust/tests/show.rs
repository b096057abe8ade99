//! Writes IR and types as short text to compare with. A local is `%` and its slot.

use crate::ir::{
    Body, ExprId, ExprKind, Literal, Path, Pattern, StatementKind, Target, Type, TypeKind,
};
use crate::rust::Program;
use crate::source::Name;

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn joined(segments: &[Name]) -> String {
    segments
        .iter()
        .map(Name::as_str)
        .collect::<Vec<_>>()
        .join("::")
}

pub fn types(program: &Program, types: &[Type]) -> String {
    list(types, |item| ty(program, item))
}

pub fn ty(program: &Program, ty: &Type) -> String {
    let generic = |name: String, args: &[Type]| match args {
        [] => name,
        _ => format!("{name}<{}>", types(program, args)),
    };
    match &**ty {
        TypeKind::Unknown => "?".to_owned(),
        TypeKind::Project { id, args } => generic(format!("@{}", program.type_def(*id).name), args),
        TypeKind::External { path, args } => generic(joined(path), args),
        TypeKind::Bounds(bounds) => generic("dyn".to_owned(), bounds),
        TypeKind::Parameter { name, bounds } => generic(format!("{name}:"), bounds),
        TypeKind::Tuple(parts) => format!("({})", types(program, parts)),
        TypeKind::Slice(element) => format!("[{}]", self::ty(program, element)),
    }
}

fn path(program: &Program, path: &Path) -> String {
    match &path.target {
        Target::Function(id) => format!("fn#{}", program.function(*id).name),
        Target::Const(id) => format!("const#{}", id.0),
        Target::Type(id) => format!("@{}", program.type_def(*id).name),
        Target::Member(owner) => format!("{}.{}", ty(program, owner), path.name()),
        Target::Generated(description) => format!("<{description}>"),
        Target::External => joined(&path.segments),
    }
}

fn literal(value: Literal) -> String {
    match value {
        Literal::Bool(flag) => flag.to_string(),
        Literal::Int(number) => number.to_string(),
        Literal::Text(text) => format!("'{text}'"),
        Literal::Other => "other".to_owned(),
    }
}

fn pattern(program: &Program, shown: &Pattern) -> String {
    let all = |patterns: &[Pattern]| list(patterns, |inner| pattern(program, inner));
    match shown {
        Pattern::Wildcard => "_".to_owned(),
        Pattern::Bind(slot, _) => format!("%{}", slot.0),
        Pattern::Literal(value) => literal(*value),
        Pattern::Constructor(name, fields) => {
            let fields = list(fields, |(name, inner)| {
                format!("{name}: {}", pattern(program, inner))
            });
            format!("{}({fields})", path(program, name))
        }
        Pattern::Tuple(elements) => format!("({})", all(elements)),
        Pattern::Slice { elements, open } => {
            format!("[{}{}]", all(elements), if *open { " .." } else { "" })
        }
        Pattern::Or(cases) => format!("or({})", all(cases)),
        Pattern::Typed(inner, declared) => {
            format!("{}: {}", pattern(program, inner), ty(program, declared))
        }
        Pattern::Refutable => "?".to_owned(),
    }
}

pub fn body(program: &Program, body: &Body) -> String {
    expr(program, body, body.root)
}

fn expr(program: &Program, body: &Body, id: ExprId) -> String {
    let one = |id: &ExprId| expr(program, body, *id);
    let all = |ids: &[ExprId]| list(ids, one);
    let after = |prefix: &str, id: &Option<ExprId>| {
        id.map_or(String::new(), |id| format!("{prefix}{}", one(&id)))
    };
    let bound = |shown: &Pattern| pattern(program, shown);
    let label = |label: &Option<Name>| label.map_or(String::new(), |label| format!("'{label}"));
    match &body[id].kind {
        ExprKind::Literal(value) => literal(*value),
        ExprKind::Local(slot) => format!("%{}", slot.0),
        ExprKind::Path(shown) => path(program, shown),
        ExprKind::Field(base, name) => format!("{}.{name}", one(base)),
        ExprKind::Index(base, index) => format!("{}[{}]", one(base), one(index)),
        ExprKind::Call { callee, args } => format!("{}({})", one(callee), all(args)),
        ExprKind::Method {
            receiver,
            name,
            type_args,
            args,
        } => format!(
            "{}.{name}{}({})",
            one(receiver),
            types(program, type_args),
            all(args)
        ),
        ExprKind::Macro { path: name, args } => format!("{}!({})", path(program, name), all(args)),
        ExprKind::Format(parts) => format!("Format({})", all(parts)),
        ExprKind::Struct {
            path: name,
            fields,
            rest,
        } => {
            let fields = list(fields, |(name, value)| format!("{name}: {}", one(value)));
            format!("{}{{{fields}{}}}", path(program, name), after(" ..", rest))
        }
        ExprKind::Tuple(elements) => format!("({})", all(elements)),
        ExprKind::Array(elements) => format!("[{}]", all(elements)),
        ExprKind::Not(value) => format!("!{}", one(value)),
        ExprKind::Deref(value) => format!("*{}", one(value)),
        ExprKind::BorrowMut(value) => format!("&mut {}", one(value)),
        ExprKind::Binary(operator, left, right) => {
            format!("{operator:?}({}, {})", one(left), one(right))
        }
        ExprKind::Assign(place, value) => format!("{} = {}", one(place), one(value)),
        ExprKind::Await(value) | ExprKind::Raced(value) => format!("{}.await", one(value)),
        ExprKind::Try(value) => format!("{}?", one(value)),
        ExprKind::Matches(value, shown) => format!("{} is {}", one(value), bound(shown)),
        ExprKind::If {
            condition,
            then,
            otherwise,
        } => format!(
            "if {} {}{}",
            one(condition),
            one(then),
            after(" else ", otherwise)
        ),
        ExprKind::Match(subject, arms) => {
            let arms = list(arms, |arm| {
                format!(
                    "{}{} => {}",
                    bound(&arm.pattern),
                    after(" if ", &arm.guard),
                    one(&arm.body)
                )
            });
            format!("match {} {{{arms}}}", one(subject))
        }
        ExprKind::Block {
            statements, tail, ..
        } => {
            let statements = statements.iter().map(|statement| match &statement.kind {
                StatementKind::Let {
                    pattern,
                    value,
                    otherwise,
                } => format!(
                    "let {}{}{}; ",
                    bound(pattern),
                    after(" = ", value),
                    after(" else ", otherwise)
                ),
                StatementKind::Expr(value) => format!("{}; ", one(value)),
            });
            format!(
                "{{{}}}",
                (statements.collect::<String>() + &after("", tail)).trim_end()
            )
        }
        ExprKind::Loop {
            over,
            body,
            label: name,
        } => {
            let over = over
                .as_ref()
                .map(|(shown, items)| format!(" {} in {}", bound(shown), one(items)));
            format!(
                "loop{}{} {}",
                label(name),
                over.unwrap_or_default(),
                one(body)
            )
        }
        ExprKind::Closure { params, body } => format!("|{}| {}", list(params, bound), one(body)),
        ExprKind::Async(block) => format!("async {}", one(block)),
        ExprKind::Return(value) => format!("return{}", after(" ", value)),
        ExprKind::Break(name, value) => format!("break{}{}", label(name), after(" ", value)),
        ExprKind::Continue(name) => format!("continue{}", label(name)),
        ExprKind::Range(parts) => format!("Range({})", all(parts)),
        ExprKind::Opaque(parts) => format!("Opaque({})", all(parts)),
        other => format!("{other:?}"),
    }
}
