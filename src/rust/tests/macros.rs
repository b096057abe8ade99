use super::*;

#[test]
fn arguments_keep_their_precedence_and_their_variables() {
    assert_lowers(
        "macro_rules! twice { ($e:expr) => {{ let a = 2; if a { return } $e * a }} } fn f(a: u8) { twice!(a + 1) }",
        "{{{let %1 = 2; if %1 {return}; Arithmetic(Add(%0, 1), %1)}}}",
    );
}

#[test]
fn rules_repetitions_and_recursion() {
    assert_lowers(
        "macro_rules! m {
            (@rows $([$($cell:literal),*]);+ $(;)?) => { [$(($($cell,)*)),+] };
            ($($t:ty)* => $($rest:tt)*) => { $(<$t>::new();)* m!(@rows $($rest)*) };
         }
         fn f() { m!(u8 Vec<u8> => [1, 2]; [];) }",
        "{{u8::new(); Vec::new(); {[(1, 2), ()]}}}",
    );
}

#[test]
fn a_statement_macro_declares_variables_imports_and_constants() {
    assert_lowers(
        "table! { cats } macro_rules! m { ($name:ident) => { use cats::dsl::*; const N: u8 = 1; let $name = (id, N); } }
         fn f() { m!(pair); pair }",
        "{let %0: u8 = 1; let %1 = (<cats.id>, %0); {}; %1}",
    );
}

#[test]
fn dollar_crate_and_spans_point_at_the_definition() {
    let files = [
        (
            "core/src/lib.rs",
            "pub fn run() {} #[macro_export] macro_rules! go { ($e:expr) => { $crate::run(\"q\", $e) } }",
        ),
        ("app/src/lib.rs", "fn f() { base::go!(1 + 2) }"),
    ];
    with_files(&files, |program| {
        assert_eq!(body_of_f(program), "{{fn#run('q', Add(1, 2))}}");
        let exprs = &program.body(named(program, "f")).unwrap().exprs;
        let texts: Vec<_> = exprs
            .iter()
            .map(|expr| program.project.sources.text(expr.span))
            .collect();
        assert_eq!(
            texts[4..7],
            ["1 + 2", "crate::run(\"q\", $e)", "base::go!(1 + 2)"]
        );
    });
}

#[test]
fn macros_define_functions() {
    let source = r#"
        macro_rules! getter { (#[doc = $doc:expr] $name:ident, $sql:literal) => { fn $name(&self) { run($sql) } } }
        macro_rules! store { ($ty:ident) => { struct $ty; impl $ty { getter!(
            /// Doc.
            get, "SELECT 1"); } paste! { fn [<open_ $ty:snake>]() {} } } }
        store!(BigStore);"#;
    with_source(source, |program| {
        assert_eq!(all_names(program), "BigStore::get open_big_store");
        let getter = named(program, "BigStore::get");
        assert_eq!(program.function(getter).marks, QUERY);
        assert_eq!(
            show::body(program, program.body(getter).unwrap()),
            "{run('SELECT 1')}"
        );
    });
}

#[test]
fn the_nearest_earlier_definition_is_meant() {
    assert_lowers(
        "fn g() { macro_rules! m { () => { 1 } } } fn f() { macro_rules! m { () => { 2 } } m!() } macro_rules! m { () => { 3 } }",
        "{{2}}",
    );
}

#[test]
fn endless_expansion_is_cut_and_named() {
    for rule in [
        r#"() => { m!(); m!(); const Q: &str = "SELECT 1"; }"#,
        r#"($($t:tt)*) => { m!("SELECT 1" $($t)* $($t)*); }"#,
    ] {
        for call in ["m!();", "fn f() { m!(); }"] {
            let complaint = with_source(&format!("macro_rules! m {{ {rule} }} {call}"), complaints);
            assert!(complaint.contains("64"), "{rule} {call}: {complaint}");
            assert!(complaint.lines().count() <= 2, "{complaint}");
        }
    }
}
