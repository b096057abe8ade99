use super::*;

fn reached(program: &Program) -> String {
    let reached = program
        .distances(&|id| program.function(id).marks & QUERY != 0)
        .into_iter()
        .map(|distance| distance != u8::MAX)
        .collect::<Vec<_>>();
    names(program, ids(program).filter(|id| reached[id.0 as usize]))
}

#[test]
fn follows_paths_values_renames_and_macros() {
    let source = r#"
        mod db { pub fn load() { "SELECT" } } mod disk { pub fn load() {} }
        use db::load as fetch;
        macro_rules! go { () => { direct() } }
        fn direct() { db::load() } fn renamed() { fetch() } fn passed() { x.map(direct) } fn wrapped() { go!() }
        fn namesake() { disk::load() } fn method() { x.load() } fn shadowed(direct: u8) { g(direct) }"#;
    with_source(source, |program| {
        assert_eq!(reached(program), "load direct renamed passed wrapped");
        assert!(program.is_mentioned_as_value(named(program, "direct")));
        assert!(!program.is_mentioned_as_value(named(program, "load")));
    });
}

#[test]
fn methods_must_fit_in_arguments_and_awaiting() {
    let source = r#"
        struct Db; impl Db { async fn claim(&self, id: u8) { "SELECT" } }
        async fn fits() { x.claim(|a, b| a).await } fn boxed() -> BoxFuture { x.claim(1) }
        async fn two() { x.claim(1, 2).await } fn sync() { x.claim(1) }"#;
    assert_eq!(with_source(source, reached), "Db::claim fits boxed");
}

#[test]
fn common_names_need_evidence() {
    let files = [
        (
            "app/src/lib.rs",
            r#"struct Db; impl Db { fn get(&self) { "SELECT" } fn new() { "SELECT" } } struct State { store: Arc<Db> }"#,
        ),
        (
            "app/src/a.rs",
            "fn by_field() { state.store.lock().unwrap().get() } fn plain() { cell.get(); Vec::new() }",
        ),
        (
            "app/src/b.rs",
            "use crate::Db; fn by_import() { x.get() } fn by_path() { Db::new() }",
        ),
    ];
    assert_eq!(
        with_files(&files, reached),
        "by_field by_import by_path Db::get Db::new"
    );
}

#[test]
fn an_impl_is_reached_from_wherever_its_trait_is_seen() {
    let files = [
        (
            "app/src/lib.rs",
            r#"struct Db; impl base::Repo for Db { fn claim(&self) { "SELECT" } } impl Db { fn own(&self) { "SELECT" } }"#,
        ),
        (
            "core/src/lib.rs",
            "pub trait Repo { fn claim(&self); } fn by_trait() { x.claim() } fn generic<R: Repo>() { R::claim(x) } fn blind() { x.own() }",
        ),
        ("other/src/lib.rs", "fn unrelated() { x.claim() }"),
    ];
    assert_eq!(
        with_files(&files, reached),
        "Db::claim Db::own by_trait generic"
    );
}
