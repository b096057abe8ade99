//! What statements mean, as one line of text each.

use racelint::engine::{Engine, Isolation};
use racelint::sql::{self, Assignment, Expr, Placeholder, Query, Statement, TransactionMode};

fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

fn assignments(list: &[Assignment]) -> String {
    join(list.iter().map(|it| format!("{}={}", it.column, it.value)))
}

fn describe(query: &Query) -> String {
    let mut text = format!("{:?} {}", query.verb, query.table.unwrap_or("-".into()));
    let mut add = |label: &str, part: String| {
        if !part.is_empty() {
            text += &format!(" {label}[{part}]");
        }
    };
    add("join", join(&query.joined));
    add("derived", join(&query.derived));
    add("set", assignments(&query.assignments));
    add("where", join(&query.filter));
    add("limit", join(&query.limit));
    if let Some(lock) = &query.lock {
        add("lock", format!("{:?} {:?}", lock.strength, lock.wait));
        add("of", join(&lock.of));
    }
    if let Some(conflict) = &query.conflict {
        add("conflict", format!("{:?}", conflict.form));
        add("on", join(&conflict.target) + &join(conflict.constraint));
        add("if", join(&conflict.target_filter));
        add("then", assignments(&conflict.assignments));
        add("where", join(&conflict.filter));
    }
    add("from", join(query.source.as_deref().map(describe)));
    add("nested", join(query.nested.iter().map(describe)));
    text + if query.many_rows { " many" } else { "" }
        + if query.has_hidden_clause {
            " hidden"
        } else {
            ""
        }
}

fn query(text: &str) -> Query {
    match sql::parse(text, None).pop().map(|parsed| parsed.statement) {
        Some(Ok(Statement::Query(query))) => *query,
        other => panic!("{text}: {other:?}"),
    }
}

/// Each case is a statement, and on the next line what it means whatever the hint.
fn check(cases: &str) {
    let lines: Vec<_> = cases.trim().lines().map(str::trim).collect();
    let mut wrong = String::new();
    for case in lines.chunks(2) {
        for hint in [
            None,
            Some(Engine::Postgres),
            Some(Engine::Mysql),
            Some(Engine::Sqlite),
        ] {
            let meanings = sql::parse(case[0], hint)
                .into_iter()
                .map(|it| match it.statement {
                    Ok(Statement::Query(query)) => describe(&query),
                    other => format!("{other:?}"),
                });
            let meaning = join(meanings);
            if meaning != case[1] {
                wrong += &format!("{}\n  {hint:?}: {meaning}\n", case[0]);
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn lock_clauses_are_kept() {
    check(
        "SELECT * FROM t WHERE id = $1 FOR NO KEY UPDATE
         Select t where[id = ?] lock[NoKeyUpdate Block]
         SELECT 1 FROM t FOR KEY SHARE NOWAIT
         Select t lock[KeyShare NoWait]
         SELECT 1 FROM a x JOIN b y ON x.id = y.a FOR UPDATE OF x, y SKIP LOCKED LIMIT 1
         Select a join[b] where[id = a] limit[1] lock[Update SkipLocked] of[a, b]
         SELECT n FROM `t` FORCE INDEX (i) LOCK IN SHARE MODE
         Select t lock[Share Block]
         (SELECT n FROM t) FOR UPDATE
         Select t lock[Update Block]
         WITH next AS MATERIALIZED (SELECT id FROM jobs FOR UPDATE) UPDATE jobs SET a = 1 FROM next
         Update jobs derived[next] set[a=1] nested[Select jobs lock[Update Block]]",
    );
}

#[test]
fn conflict_clauses_are_kept() {
    check(
        "INSERT INTO t (a) VALUES ($1) ON CONFLICT (lower(a), b) WHERE c IS NULL DO NOTHING
         Insert t set[a=?] conflict[OnConflict] on[lower(a), b] if[c IS NULL]
         INSERT INTO t AS o (a) VALUES (1), (2) ON CONFLICT ON CONSTRAINT k DO UPDATE SET a = o.a + excluded.a WHERE o.a < 9
         Insert t set[a=1] conflict[OnConflict] on[k] then[a=a + EXCLUDED.a] where[a < 9] many
         INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO NOTHING ON CONFLICT (b) DO UPDATE SET a = 2
         Insert t set[a=1] conflict[OnConflict] then[a=2]
         INSERT INTO t (a, b) VALUES (?, ?) ON DUPLICATE KEY UPDATE a = VALUES(a), b = IF(VALUES(b), (VALUES(a)), b)
         Insert t set[a=?, b=?] conflict[OnDuplicateKey] then[a=EXCLUDED.a, b=if(EXCLUDED.b, EXCLUDED.a, b)]
         INSERT INTO t (a, b) VALUES (1, 2) AS new (x, y) ON DUPLICATE KEY UPDATE a = new.x + y
         Insert t set[a=1, b=2] conflict[OnDuplicateKey] then[a=EXCLUDED.a + EXCLUDED.b]
         INSERT IGNORE t SET a = 1
         Insert t set[a=1] conflict[Ignore]
         insert or ignore into [my t] values (1, default)
         Insert my t set[0=1, 1=DEFAULT] conflict[OrIgnore]
         REPLACE INTO t (a) SELECT b FROM u
         Insert t set[a=b] conflict[Replace] from[Select u]
         INSERT INTO t (a) SELECT unnest($1) ON CONFLICT (a) DO NOTHING
         Insert t set[a=unnest(?)] conflict[OnConflict] on[a] from[Select -]
         INSERT INTO t DEFAULT VALUES RETURNING id
         Insert t",
    );
}

#[test]
fn odd_syntax_is_read() {
    check(
        r#"UPDATE IGNORE t SET a = 1 ORDER BY a LIMIT 1
           Update t set[a=1] limit[1]
           UPDATE t, u SET u.a = t.a WHERE t.id = u.id
           Update u join[t] set[a=a] where[id = id]
           DELETE y FROM a x JOIN b y USING (id)
           Delete b join[a]
           UPDATE "s"."T" SET "a" = "T"."a" * 2, (b, c) = (1, 2) WHERE "id" = :__b0
           Update t set[a=a * 2, b=1, c=2] where[id = ?]
           SELECT top, format FROM sample view WHERE offset = 1 AND interval > 2
           Select sample where["offset" = 1, "interval" > 2]
           SELECT 1 FROM t WHERE j ? 'k' AND j ?| $1 AND a[1:n] = b::text[] AND c = ANY($2)
           Select t where[j ? 'k', j ?| ?, a [] ARRAY[1, n] = b, c IN (?)]
           SELECT 1 FROM t WHERE a BETWEEN 1 AND 2 AND b > now() - INTERVAL ? DAY AND c IS @c
           Select t where[a >= 1, a <= 2, b > now() - INTERVAL ?, c IS NOT DISTINCT FROM :c]
           SELECT 1 FROM t WHERE a = 'it\'s; so' AND b LIKE '%' ESCAPE '\' /* ; */ # ;
           Select t where[a = 'it\''s; so', b like '%']
           SELECT 1 FROM t WHERE CAST(a AS SIGNED) = extract(epoch FROM b) + position('x' IN c)
           Select t where[a = extract('epoch', b) + position('x', c)]
           MERGE INTO t USING (VALUES ($1, 5)) s (k, n) ON t.k = s.k WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.k, s.n)
           Merge t derived[s] set[k=?, n=5] where[k = ?] nested[Select -]
           END; SELECT 1 FROM t
           Ok(Commit), Select t"#,
    );
}

#[test]
fn unknown_text_hides_only_what_it_could() {
    check(
        "SELECT __hole0 FROM __hole1.t WHERE a IN (__hole2) AND b = $__hole3 ORDER BY __hole4 __hole5 LIMIT 1
         Select t where[a IN (?), b = ?] limit[1]
         SELECT a FROM t___hole0 WHERE a > now() - INTERVAL 1 __hole1 AND b __hole2 ?
         Select - where[a > now() - INTERVAL 1, b ? ?]
         SELECT a FROM t WHERE a = 1 __hole0
         Select t where[a = 1] hidden
         SELECT a FROM t__hole0 ORDER BY a
         Select t hidden
         SELECT a FROM t __hole0 AND b = 1
         Select t where[b = 1] hidden
         DELETE FROM t WHERE a = 1 AND (__hole0)
         Delete t where[a = 1, ?] hidden
         UPDATE t SET __hole0, a = 1 WHERE id = 2
         Update t set[__hole0=?, a=1] where[id = 2]
         INSERT INTO t (a, b) VALUES __hole0 ON CONFLICT DO NOTHING
         Insert t set[a=?, b=?] conflict[OnConflict] many
         INSERT INTO t (a, __hole0, z) VALUES (1, __hole1, 2, 3)
         Insert t set[a=1, __hole0=?, z=3]
         INSERT __hole0 INTO t (a) VALUES (1)
         Insert t set[a=1] hidden
         INSERT INTO t (a) VALUES (1) __hole0
         Insert t set[a=1] hidden
         INSERT INTO t (a) __hole0
         Insert t set[a=?] many hidden
         UPDATE t x __hole0 WHERE a[1:__hole1] = :__hole2
         Update t set[__hole0=?] where[a [] ARRAY[1, ?] = ?]
         __hole0 SELECT a FROM t
         Select t",
    );
}

#[test]
fn text_put_together_in_loops_is_mended() {
    check(
        "UPDATE t SET , a = 1,, b = 2, WHERE AND a = 1 AND AND b IN () WHERE c = 1 AND
         Update t set[a=1, b=2] where[a = 1, b IN (), c = 1]
         UPDATE t SET WHERE id = 1
         Update t where[id = 1]
         SELECT a, FROM t WHERE ORDER BY LIMIT 1
         Select t limit[1]
         INSERT INTO t (a,) VALUES (1,),
         Insert t set[a=1]",
    );
}

#[test]
fn columns_know_their_tables_and_outputs_their_names() {
    let read = query(r#"SELECT u.Id, count(*) AS "count!: i64", other FROM users u, posts"#);
    assert_eq!(
        join(read.outputs.iter().flat_map(|it| it.name)),
        "id, count, other"
    );
    let (table, name) = (Some("users".into()), "id".into());
    assert_eq!(read.outputs[0].expr, Expr::Column { table, name });
    assert!(matches!(
        read.outputs[2].expr,
        Expr::Column { table: None, .. }
    ));
}

#[test]
fn placeholders_in_rows_that_are_passed_over_still_count() {
    let insert = query("INSERT INTO t (a) VALUES (?), (?), (?) ON DUPLICATE KEY UPDATE a = ?");
    let value = &insert.conflict.unwrap().assignments[0].value;
    assert_eq!(*value, Expr::Placeholder(Placeholder::Position(3)));
}

#[test]
fn commands_need_no_grammar() {
    let text = "BEGIN IMMEDIATE; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
        SET LOCAL lock_timeout = '1s'; ROLLBACK TO s; PRAGMA a(b); LOCK t IN SHARE MODE;
        CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT CASE WHEN 1 THEN 2 END; SELECT 2; END;
        COPY t FROM stdin;\n1\tit's\n\\.\n\\connect db\nCOMMIT";
    let parsed = sql::parse(text, None).into_iter();
    let mode = TransactionMode::default();
    let isolation = Some(Isolation::Serializable);
    let expected = [
        Statement::Begin(TransactionMode {
            immediate: true,
            ..mode
        }),
        Statement::SetTransaction(TransactionMode { isolation, ..mode }),
        Statement::SetLockTimeout,
        Statement::RollbackToSavepoint,
        Statement::Other,
        Statement::LockTables {
            tables: vec!["t".into()],
            exclusive: false,
        },
        Statement::Definition,
        Statement::Other,
        Statement::Commit,
    ];
    assert_eq!(
        parsed.map(|it| it.statement.unwrap()).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn syntax_proves_an_engine() {
    let proof = |text| {
        sql::parse(text, None)
            .pop()
            .map(|it| (it.engine, it.excludes_mariadb))
    };
    let alias = "INSERT INTO t VALUES (1) AS n ON DUPLICATE KEY UPDATE a = n.a";
    assert_eq!(proof(alias), Some((Some(Engine::Mysql), true)));
    assert_eq!(
        proof("SELECT a::int"),
        Some((Some(Engine::Postgres), false))
    );
    assert_eq!(proof("SELECT ?1"), Some((Some(Engine::Sqlite), false)));
    assert_eq!(proof("SELECT `a` FROM t WHERE b = $1"), Some((None, false)));
}

#[test]
fn prose_is_not_sql() {
    for text in [
        "\\n  SELECT 1",
        "-- note\nselect * from t",
        "UPDATE {table} SET a = 1",
        "with a as (select 1) select * from a",
        "insert into t values (1)",
        "create table t (a int)",
        "BEGIN",
    ] {
        assert!(sql::looks_like_sql(text), "{text}");
    }
    for text in [
        "Select a file from the list",
        "update failed",
        "Delete from the queue?",
        "DELETE",
        "commit",
        "select_all",
        "create an account",
    ] {
        assert!(!sql::looks_like_sql(text), "{text}");
    }
}

#[test]
fn limits_are_reached_before_the_stack_is() {
    let is_read = |text: String| sql::parse(&text, None)[0].statement.is_ok();
    let worker = std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(move || {
            let nested = |n| format!("{}SELECT 1{}", "SELECT (".repeat(n), ")".repeat(n));
            assert!(is_read(nested(sql::MAX_NESTING - 1)));
            assert!(!is_read(nested(20_000)));
            for (link, limit) in [
                (" OR a", sql::MAX_OPERATORS),
                (" IS NULL", sql::MAX_OPERATORS),
                (" UNION SELECT 1", sql::MAX_OPERATORS),
                (" JOIN u", sql::MAX_JOINS),
            ] {
                let start = if link.contains("JOIN") {
                    "SELECT 1 FROM t"
                } else {
                    "SELECT a"
                };
                assert!(is_read(format!("{start}{}", link.repeat(limit))), "{link}");
                assert!(
                    !is_read(format!("{start}{}", link.repeat(20_000))),
                    "{link}"
                );
            }
            for prefix in [
                "NOT ",
                "- ",
                "CASE WHEN ",
                "INTERVAL ",
                "INSERT t ON CONFLICT (",
            ] {
                assert!(
                    !is_read(format!("SELECT {}1", prefix.repeat(20_000))),
                    "{prefix}"
                );
            }
            assert!(is_read(format!(
                "INSERT INTO t VALUES (1){}",
                ",(2)".repeat(sql::MAX_TOKENS)
            )));
        });
    worker.unwrap().join().unwrap();
}
