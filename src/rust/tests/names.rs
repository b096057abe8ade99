use super::*;
use crate::ir::TypeId;

fn signature(program: &Program, name: &str) -> String {
    let signature = program.signature(named(program, name));
    format!(
        "{} -> {}",
        show::types(program, &signature.params),
        show::ty(program, &signature.output)
    )
}

#[test]
fn paths_cross_modules_globs_and_crates() {
    let files = [
        (
            "core/src/lib.rs",
            "#[path = \"odd.rs\"] mod store; pub use store::{load as fetch, *};",
        ),
        (
            "core/src/odd.rs",
            "pub fn load() {} pub fn save() {} fn hidden() {} pub use crate::*;",
        ),
        ("app/src/lib.rs", "mod a; use base::*; fn top() {}"),
        (
            "app/src/a/mod.rs",
            "use super::*; fn f() { fetch; save; hidden; top; crate::top; base::load; self::stray::g; }",
        ),
        ("app/src/a/stray.rs", "pub fn g() {}"),
    ];
    assert_eq!(
        with_files(&files, body_of_f),
        "{fn#load; fn#save; hidden; fn#top; fn#top; fn#load; fn#g;}"
    );
}

#[test]
fn files_without_a_package_or_root_see_each_other() {
    let files = [
        ("a.rs", "use crate::b::g; fn f() { g() }"),
        ("b.rs", "pub fn g() {}"),
    ];
    assert_eq!(with_files(&files, body_of_f), "{fn#g()}");
}

#[test]
fn external_paths_are_expanded() {
    assert_lowers(
        "use sqlx::{self, query as q, Pool}; use anyhow::anyhow; type Db = Pool<u8>;
         fn f() { q; Db::connect; anyhow::Ok; q!(1); }",
        "{sqlx::query; sqlx::Pool::connect; anyhow::Ok; sqlx::query!(1);}",
    );
}

#[test]
fn blocks_have_their_own_items_and_locals_shadow_them() {
    assert_lowers(
        "mod schema { table! { cats } table! { dogs } } enum Kind { Big, Small(u8) }
         fn f() {
             { use schema::cats::dsl::*; const N: u8 = 1; id; N; }
             { use schema::dogs::dsl::*; const N: u8 = 2; id; N; let id = Small; id; }
             use Kind::*;
         }",
        "{{<cats.id>; const#0;}; {<dogs.id>; const#1; let %0 = @Kind.Small; %0;}}",
    );
}

#[test]
fn cycles_end() {
    let source =
        "use a::X; mod a { pub use super::X; } type L = Vec<(L, L)>; trait A: B {} trait B: A {}
        fn f(x: X, l: L, a: &dyn A) { X::g() }";
    with_source(source, |program| {
        let params = &program.signature(named(program, "f")).params;
        assert!(show::ty(program, &params[1]).starts_with("Vec<(Vec<("));
        assert_eq!(program.methods(&params[2], "f".into()), []);
        assert!(body_of_f(program).ends_with("X::g()}"));
    });
}

#[test]
fn signatures_see_aliases_generics_and_associated_types() {
    let source = "
        struct Fault; struct Store; type Result<T, E = Fault> = std::result::Result<T, E>;
        trait Repo { type Row: Clone; fn get(&self) -> Self::Row; }
        impl Repo for Store { type Row = (u8, [u8; 2]); fn get(&self) -> Result<Self::Row> {} }
        fn f<'a, E, R: Repo>(e: &'a mut E, r: R::Row, g: impl Fn(u8) -> bool + 'a) where E: Executor<'a, Database = Pg> {}";
    with_source(source, |program| {
        assert_eq!(signature(program, "Repo::get"), "@Repo -> dyn<Clone>");
        assert_eq!(
            signature(program, "Store::get"),
            "@Store -> std::result::Result<(u8, [u8]), @Fault>"
        );
        assert_eq!(
            signature(program, "f"),
            "E:<Executor<Pg>>, dyn<Clone>, dyn<Fn<(u8), bool>> -> ()"
        );
    });
}

#[test]
fn members_are_named_by_their_type() {
    assert_lowers(
        "#[derive(Model)] struct Row(u8); trait Repo {} type Alias = Row;
         fn f<T: Repo>() { Row(1); Alias::new; Entity::find; Repo::get; T::get; <Row as Repo>::get; }",
        "{@Row(1); @Row.new; @Entity.find; @Repo.get; T:<@Repo>.get; @Row.get;}",
    );
}

#[test]
fn methods_follow_the_order_of_the_language() {
    let source = "
        struct A; struct B;
        trait Base { fn own(&self); fn given(&self) {} } trait Sub: Base {}
        trait Extra { fn extra(&self); } impl<T: Base> Extra for T { fn extra(&self) {} }
        impl A { fn own(&self) {} } impl Base for A { fn own(&self) {} }
        impl Base for String { fn own(&self) {} }
        fn f(a: A, b: B, sub: &dyn Sub, text: String) {}";
    with_source(source, |program| {
        let params = &program.signature(named(program, "f")).params;
        let found =
            |index: usize, name: &str| names(program, program.methods(&params[index], name.into()));
        assert_eq!(found(0, "own"), "A::own");
        assert_eq!(found(0, "given"), "Base::given");
        assert_eq!(found(0, "extra"), "T::extra");
        assert_eq!(found(1, "extra"), "");
        assert_eq!(found(2, "own"), "A::own String::own");
        assert_eq!(found(3, "given"), "Base::given");
    });
}

#[test]
fn details_hold_fields_and_attributes() {
    let source = r#"
        #[cfg_attr(feature = "db", derive(diesel::Queryable), diesel(table_name = Other, check, key(a, b)))]
        struct Row<T> { #[rename = "n"] pub name: Map<T, u8>, #[cfg(test)] probe: u8 }
        struct Other(pub u8);
        impl std::ops::Deref for Other { type Target = u8; }"#;
    with_source(source, |program| {
        let (row, other) = (
            program.type_details(TypeId(0)),
            program.type_details(TypeId(1)),
        );
        assert_eq!(row.derives, ["Queryable"]);
        let settings: Vec<_> = row
            .attributes
            .iter()
            .map(|setting| (setting.key.as_str(), &*setting.value))
            .collect();
        assert_eq!(
            settings,
            [("table_name", "Other"), ("check", ""), ("key", "a, b")]
        );
        assert!(row.attributes[0].path.is_some());
        let [name] = &row.members[..] else {
            panic!("{:?}", row.members)
        };
        assert_eq!(show::ty(program, &name.ty), "Map<T:, u8>");
        assert_eq!(name.attributes[0].value, "n");
        assert_eq!(other.members[0].name, "0");
        assert_eq!(
            show::ty(program, program.deref_target(TypeId(1)).unwrap()),
            "u8"
        );
    });
}

#[test]
fn lazy_statics_are_constants() {
    with_source(
        "lazy_static! { pub static ref LOCK: Mutex<u8> = Mutex::new(0); }",
        |program| {
            let id = crate::ir::ConstId(0);
            assert!(program.constants()[0].is_static);
            assert_eq!(show::ty(program, program.constant_type(id)), "Mutex<u8>");
            assert_eq!(
                show::body(program, program.constant_body(id).unwrap()),
                "Mutex::new(0)"
            );
        },
    );
}
