use super::*;
use crate::rust::limits::{MAX_BODY_TOKENS, MAX_NESTING};

#[test]
fn finds_every_kind_of_function() {
    let source = r####"#!/usr/bin/env run }
        /* a /* nested } */ comment */
        pub(crate) const unsafe fn free<'a, T: Fn() -> u8>(x: &'a T) -> [u8; { 1 }] {
            let _ = ('}', b'{', '\'', "}\"", r##""#}"##, br"\", c"{", 1.0.max(2.), x.0.1);
            fn inner() {}
        }
        impl<T> Trait for Holder<T> where T: Copy { async fn r#type(&self) {} }
        trait Trait { fn declared(&self); fn provided() {} }
        mod inline { pub extern "C" fn größe() {} }
        cfg_if! { if #[cfg(test)] { fn faked() {} } else { fn real() {} } }
    "####;
    with_source(source, |program| {
        assert_eq!(
            all_names(program),
            "free inner Holder::type Trait::declared Trait::provided größe real"
        );
        assert_eq!(complaints(program), "");
        let method = program.function(named(program, "Holder::type"));
        assert!(method.is_async && method.has_self && method.has_body);
        assert!(!program.function(named(program, "Trait::declared")).has_body);
    });
}

#[test]
fn leaves_out_test_code() {
    let root = "
        #[cfg(test)] mod fixtures;
        mod checks;
        #[cfg(not(test))] fn kept() { #[cfg(test)] run(\"SELECT 1\"); }
        #[cfg(any(test, feature = \"x\"))] fn a() {}
        #[cfg(all(unix, test))] impl A { fn b() {} }
        #[tokio::test(flavor = \"multi_thread\")] async fn c() {}
        #[cfg_attr(unix, rstest)] fn d() {}
        mod tests { fn e() {} }";
    let files = [
        ("app/src/lib.rs", root),
        ("app/src/fixtures.rs", "mod deeper; fn g() {}"),
        ("app/src/fixtures/deeper.rs", "fn h() {}"),
        ("app/src/checks.rs", "#![cfg(test)] fn i() {}"),
    ];
    with_files(&files, |program| {
        assert_eq!(all_names(program), "kept");
        assert_eq!(program.functions()[0].marks, 0);
    });
}

#[test]
fn marks_come_through_constants_files_and_macros() {
    let source = r#"
        const INNER: &str = "SELECT 1";
        const OUTER: &str = INNER;
        macro_rules! wrapped { () => { run(OUTER).await } }
        fn by_macro() { wrapped!() }
        fn by_template() { format!("{INNER} LIMIT 1") }
        fn by_file() { include_str!("../q.sql") }
        fn logs() { tracing::info!("SELECT failed") }"#;
    with_files(
        &[("app/src/lib.rs", source), ("app/q.sql", "SELECT 2")],
        |program| {
            let marks: Vec<_> = program
                .functions()
                .iter()
                .map(|function| function.marks)
                .collect();
            assert_eq!(marks, [QUERY | AWAIT, QUERY, QUERY, 0]);
            assert_eq!(program.included_files().len(), 1);
        },
    );
}

#[test]
fn a_bad_function_costs_only_itself() {
    for broken in ["if a {", "a(b", "}", "a)", "let = ;", "a(]"] {
        let source = format!(
            "impl A {{\n    fn bad() {{\n        {broken}\n    }}\n    fn good() {{\n    }}\n}}\nfn last() {{}}\n"
        );
        with_source(&source, |program| {
            assert_eq!(all_names(program), "A::bad A::good last", "{broken}");
            assert!(program.body(named(program, "A::good")).is_some());
            assert!(program.body(named(program, "A::bad")).is_none(), "{broken}");
            assert!(complaints(program).contains("`A::bad` was not read"));
        });
    }
}

#[test]
fn a_broken_file_is_named_without_lowering() {
    for source in [
        "fn a() {",
        "fn a() { \"x }",
        "/* fn a() {}",
        "use a::b\nfn a() {}",
        "plain words",
        "fn a",
    ] {
        assert_eq!(
            with_source(source, |program| program.skipped().len()),
            1,
            "{source}"
        );
    }
}

#[test]
fn refuses_past_its_limits_without_overflowing() {
    let deep = |open: &str, close: &str, count: usize| {
        format!("{}x{}", open.repeat(count), close.repeat(count))
    };
    let shapes = [
        ("(", ")"),
        ("&", ""),
        ("|| ", ""),
        ("|a, b| ", ""),
        ("return ", ""),
        ("", ".f()"),
        ("a = ", ""),
        ("if a {} else ", ""),
        ("vec![", "]"),
        ("m!({a: ", "})"),
        ("f::<A, ", ">"),
        ("match ", " {}"),
        ("- ", ""),
    ];
    for (open, close) in shapes {
        for count in [MAX_NESTING - 2, 300, 550, 650, 1_300, 5_000] {
            let complaint = with_source(
                &format!("fn f() {{ {} }}", deep(open, close, count)),
                complaints,
            );
            assert!(
                count < 5_000 || complaint.contains("`f` was not read"),
                "{open}: {complaint}"
            );
        }
    }
    let long = format!("fn f() {{ {} }}", "a;".repeat(MAX_BODY_TOKENS));
    assert!(with_source(&long, complaints).contains("more than 200000 tokens"));
    assert!(with_source(&deep("mod a {", "}", 5_000), complaints).contains("items nest"));
}

#[test]
fn finds_the_function_and_statements_around_a_place() {
    let source = "/// Doc.\n#[inline]\nfn f() {\n    if a {\n        let x = here();\n    }\n    fn g() {}\n    x\n}";
    with_source(source, |program| {
        let text = |span| program.project.sources.text(span);
        let start = source.find("here").unwrap();
        let at = crate::source::Span::new(Default::default(), start, start + 4);
        let function = program.function_at(at).unwrap();
        assert_eq!(text(program.function(function).span), source);
        let statements: Vec<_> = program
            .statement_spans(function, at)
            .into_iter()
            .map(text)
            .collect();
        assert_eq!(
            statements,
            ["let x = here();", "if a {\n        let x = here();\n    }"]
        );
    });
}
