use super::*;

/// `a` is `%0` and `b` is `%1`.
#[track_caller]
fn assert_body(body: &str, expected: &str) {
    assert_lowers(
        &format!("async fn f(a: A, mut b: B) {{ {body} }}"),
        &format!("{{{expected}}}"),
    );
}

#[test]
fn expressions() {
    assert_body(
        "(&a as u8).0.1[-2].m::<T>(&mut *b).await?",
        "%0.0.1[-2].mT(&mut *%1).await?",
    );
    assert_body(
        "b += a << 1; b >>= 1; a <= b",
        "%1 = Add(%1, Arithmetic(%0, 1)); %1 = Arithmetic(%1, 1); LessOrEqual(%0, %1)",
    );
    assert_body("S { a, c: 1.5, ..b }", "S{a: %0, c: other ..%1}");
    assert_body("async move |a, (c, _)| a", "|%2, (%3, _)| async %2");
    assert_body("\"a\\n\\\r\n   b\"; r\"c\r\n\"; 'd'", "'a\nb'; 'c\n'; 'd'");
    assert_body("let gen = r#try!(a); try!(gen)", "let %2 = %0?; %2?");
    assert_body("#[cfg(test)] if a { b } else { b } #[allow(x)] a", "%0");
}

#[test]
fn links_stay_with_their_expression_whether_or_not_syn_sees_them() {
    assert_body(
        "a.m(b).n(!b).o(&b.c, 1,)?.d",
        "%0.m(%1).n(!%1).o(%1.c, 1)?.d",
    );
    assert_body("!a.c + (b).m()[0].d", "Add(!%0.c, %1.m()[0].d)");
    assert_body("(a.c)(b)(!b).m(b)", "%0.c(%1)(!%1).m(%1)");
    assert_body("if a { a } else { b }.m(!b)", "if %0 {%0} else {%1}.m(!%1)");
    assert_body("{ a } (b)", "{%0}; %1");
    assert_body("vec![a].m(); b", "[%0].m(); %1");
    assert_body("a.m(g::<A, B>, 0x10)", "%0.m(g, 16)");
    assert_body(
        "match a { E::V(&c, 1, None) => c, E::W(mut c) => c }",
        "match %0 {E::V(0: %2, 1: 1, 2: None()) => %2, E::W(0: %3) => %3}",
    );
    assert_body("a as &dyn Fn(A); b as extern \"C\" fn(A) -> B", "%0; %1");
}

#[test]
fn control_flow_and_patterns() {
    assert_body(
        "if let Some(a) = a && a { a } else { a }",
        "if And(%0 is Some(0: %2), %2) {%2} else {%0}",
    );
    assert_body(
        "'x: while a { continue 'x }",
        "loop'x if %0 {continue'x} else break",
    );
    assert_body("for a in a { break }", "loop %2 in %0 {break}");
    assert_body(
        "let [c, ..]: [u8] = a else { return };",
        "let [%2 ..]: [u8] = %0 else {return};",
    );
    assert_body(
        "match a { None => 0, Ok(c) | Err(c) if c => c, 1..=2 | -3 => b }",
        "match %0 {None() => 0, or(Ok(0: %2), Err(0: %2)) if %2 => %2, or(?, -3) => %1}",
    );
}

#[test]
fn text_macros() {
    assert_body(
        r#"format!("{{{a}}} {} {n:>3} {0}", b, n = 1)"#,
        "Format('{', %0, '} ', %1, ' ', 1, ' ', %1)",
    );
    assert_body(r#"format!(concat!("x", "{}"), a)"#, "Format('x', %0)");
    assert_body(
        r#"writeln!(&mut b, "{a}")"#,
        "%1.push_str(Format(%0, '\n'))",
    );
    assert_body("stringify!(a.b c)", "'a.b c'");
}

#[test]
fn macros_that_leave_or_branch() {
    assert_body(
        r#"ensure!(a, "no {b}"); bail!(b)"#,
        "if !%0 return Err(Format('no ', %1)); return Err(%1)",
    );
    assert_body("assert_eq!(a, 1); todo!()", "if !Equal(%0, 1) Abort; Abort");
    assert_body("matches!(a, Some(c) if c,)", "And(%0 is Some(0: %2), %2)");
    assert_body(
        "info!(?a); warn!(\"{}\", a.await)",
        "Opaque(); warn!('{}', %0.await)",
    );
    assert_body(
        "select! { biased; c = a, if b => { c } else => b }",
        "match Opaque() {? => {let %2 = %0.await; {%2}}, ? => {%1}}",
    );
    assert_body(
        "try_stream! { use x::y; yield y; }",
        "async {Opaque(x::y);}",
    );
}

#[test]
fn other_macros_keep_their_arguments_in_place() {
    assert_body(
        r#"query_as!(Vec<T>, "q", a as _, b as Json<&T, U>)"#,
        "query_as!(Opaque(), 'q', %0, %1)",
    );
    assert_body(
        r#"params! { "x" => a, ":y": g::<A, B>(|c, d| c), z = b }"#,
        "params!('x', %0, ':y', g(|%2, %3| %2), %1)",
    );
    assert_body(r#"json!({ "x": { "y": a } })"#, "json!('x', 'y', %0)");
}

#[test]
fn spans_cover_whole_expressions() {
    let source = "fn f() { /* é */ (&a).b::<T>(!c as Vec<u8>, include_str!(\"q.sql\")).await }";
    with_files(
        &[("app/src/lib.rs", source), ("app/src/q.sql", "SELECT 1")],
        |program| {
            let exprs = &program.body(named(program, "f")).unwrap().exprs;
            let texts: Vec<_> = exprs
                .iter()
                .map(|expr| program.project.sources.text(expr.span))
                .collect();
            let call = "(&a).b::<T>(!c as Vec<u8>, include_str!(\"q.sql\"))";
            assert_eq!(
                texts,
                [
                    "a",
                    "c",
                    "!c",
                    "SELECT 1",
                    call,
                    &format!("{call}.await"),
                    &source[7..]
                ]
            );
        },
    );
}
