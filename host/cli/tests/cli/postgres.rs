//! PostgreSQL as its users configure it: addresses, variables, schemas and a pooler.

mod tls;

use crate::harness::pgbouncer::PgBouncer;
use crate::harness::postgres::{PASSWORD, Postgres};
use crate::harness::*;
use crate::on_call::{STOPS, nodes};
use std::io::Write;

const CONNECTS: (i32, &str) = (0, "");

/// Opens a store after the given assignments, with the test's folder as home, and expects an exit code and a message.
#[track_caller]
fn open(dir: &TestDir, variables: &str, store: &str, (code, text): (i32, &str)) {
    let ran = dir.run(&format!("HOME=$PWD {variables} rollgate log --store \"{store}\""));
    assert!(ran.code == code && ran.err.contains(text), "{variables} {store}: exit {}: {}", ran.code, ran.err);
    assert!(!ran.out.contains(PASSWORD) && !ran.err.contains(PASSWORD), "{store}: {}{}", ran.out, ran.err);
}

fn sql(postgres: &Postgres, url: &str, statements: &str) -> String {
    postgres.run(&format!("psql -qAtX -v ON_ERROR_STOP=1 '{url}' <<'END'\n{statements}\nEND")).trim().into()
}

/// Returns the new revision.
#[track_caller]
fn apply(dir: &TestDir, store: &str) -> u64 {
    let ran = dir.feed(&format!("rollgate apply revert-gate --subject s --store '{store}'"), window(0));
    ran.json(0)["revision"].as_u64().unwrap()
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_before_connecting() {
    let dir = TestDir::new();
    // A socket's folder with no server in it.
    let pairs = format!("host=$PWD password={PASSWORD}");
    for (variables, store, text) in [
        ("", format!("{pairs} sslmode=sure"), "sslmode is one of"),
        ("PGSSLMODE=sure", pairs.clone(), "PGSSLMODE"),
        ("", format!("{pairs} sslmode=verify-ca"), "needs a root certificate"),
        ("", format!("{pairs} sslmode=require sslrootcert=system"), "needs sslmode=verify-full"),
        ("", format!("{pairs} sslmode=require sslrootcert=missing.crt"), "sslrootcert: missing.crt"),
        ("", format!("{pairs} sslcrl=revoked.pem"), "sslcrl is not supported"),
        ("", format!("{pairs} sslpassword={PASSWORD}"), "sslpassword is not supported"),
        ("", format!("{pairs} sslmod=require"), "sslmod is not supported"),
        ("", format!("{pairs} sslkey=client.key"), "sslkey needs sslcert"),
        ("PGGSSENCMODE=require", pairs.clone(), "gssencmode (from PGGSSENCMODE) is not supported"),
        ("PGSERVICE=production", pairs.clone(), "service (from PGSERVICE) is not supported"),
        ("PGREQUIREAUTH=scram-sha-256", pairs.clone(), "PGREQUIREAUTH"),
        ("", format!("{pairs} connect_timeout=soon"), "connect_timeout must be a whole number"),
        ("", format!("{pairs} port=1,2"), "as many entries"),
        ("", format!("{pairs} port=65536"), "no port number"),
        ("", format!("{pairs} user='unclosed"), "NAME=VALUE"),
        ("", format!("host=$PWD password=two {PASSWORD} user=u"), "NAME=VALUE"),
        ("", "dbname=d".into(), "name a host"),
        ("", format!("postgres:///d?{PASSWORD}=1"), "the URL is not"),
        ("", format!("postgres://u:a@{PASSWORD}@/d"), "the URL is not"),
        ("", format!("postgress://u:{PASSWORD}@/d"), "postgres:// URL"),
        ("", format!("postgres:/u:{PASSWORD}@/d"), "postgres:// URL"),
        ("", format!("Host=h;Password={PASSWORD}"), "postgres:// URL"),
    ] {
        open(&dir, variables, &store, (2, text));
    }
    assert_eq!(dir.run("ls -A").out, "");
    assert_eq!(apply(&dir, "zone=a.db"), 1);
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn a_suggested_command_holds_no_password() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let pairs = format!("host=127.0.0.1 port={} user=rollgate password={PASSWORD} dbname=postgres", postgres.port);
    let ticks: String = STOPS.split(' ').map(|statuses| format!("{}\n", nodes(statuses))).collect();
    dir.feed(&format!("rollgate apply rebaseline --subject s --store '{pairs}'"), ticks).exits(0);
    for store in [pairs, postgres.url()] {
        let story = dir.run(&format!("rollgate show rebaseline --subject s --store '{store}'")).json(0);
        assert_eq!(story["problems"][0]["command"], r#"rollgate reset rebaseline --subject s --store "$STORE_URL""#);
    }
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn an_address_is_read_as_libpq_reads_it() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let (url, port, folder) = (postgres.url(), postgres.port, postgres.folder.path().display());
    sql(&postgres, &url, r#"CREATE ROLE "me@server" SUPERUSER LOGIN PASSWORD 'a/b?c d'''"#);
    let login = format!("user=rollgate password={PASSWORD} dbname=postgres");
    assert_eq!(apply(&dir, &format!("host=127.0.0.1 port={port} {login}")), 1);
    assert_eq!(apply(&dir, &url), 2);

    let as_me = format!("postgres://127.0.0.1:{port}/postgres?password=a%2Fb%3Fc%20d%27");
    let variables = format!("PGHOST=127.0.0.1 PGPORT={port} PGUSER=rollgate PGPASSWORD={PASSWORD} PGDATABASE=postgres");
    // It accepts connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_first = url.replace('@', &format!("@{},", silent.local_addr().unwrap()));
    for (variables, store, expected) in [
        ("", format!(r"host = 127.0.0.1 port={port} user=me@server password='a/b?c d\'' dbname=postgres"), CONNECTS),
        ("", format!("postgresql://me%40server:a/b?c%20d'@127.0.0.1:{port}/postgres"), CONNECTS),
        ("", format!("{as_me}&sslmode=verify-full&sslrootcert={folder}/ca.crt&user=me@server"), CONNECTS),
        (
            "",
            format!("{as_me}&sslmode=verify-full&sslrootcert={folder}/stranger.crt&user=me@server"),
            (5, "UnknownIssuer"),
        ),
        ("", format!("host={folder} port={port} {login}"), CONNECTS),
        ("", format!("hostaddr=127.0.0.1 port={port} {login} sslmode=require channel_binding=require"), CONNECTS),
        ("", format!("{url}?target_session_attrs=read-write&keepalives_count=3&gssencmode=disable"), CONNECTS),
        ("", format!("{url}?target_session_attrs=read-only"), (5, "not read only")),
        (&variables, "postgres://".into(), CONNECTS),
        ("PGPORT=none PGPASSWORD=wrong", url.clone(), CONNECTS),
        ("", url.replace(PASSWORD, &format!("{PASSWORD}x")), (5, "authentication failed")),
        ("", format!("{silent_first}?connect_timeout=3"), CONNECTS),
        (
            "PGCONNECT_TIMEOUT=1",
            format!("postgres://{}/d", silent.local_addr().unwrap()),
            (5, "did not answer within 1s"),
        ),
    ] {
        open(&dir, variables, &store, expected);
    }
    assert_eq!(dir.run("ls -A").out, "");
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn a_role_with_a_schema_of_its_own_finds_the_same_store_or_is_told() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let first = postgres.url();
    let second = first.replace("//rollgate", "//deployer");
    sql(
        &postgres,
        &first,
        &format!("CREATE ROLE deployer SUPERUSER LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA deployer"),
    );
    assert_eq!([apply(&dir, &first), apply(&dir, &second)], [1, 2]);
    assert_eq!(sql(&postgres, &first, "SELECT count(*) FROM pg_tables WHERE schemaname = 'deployer'"), "0");

    sql(&postgres, &first, "ALTER SCHEMA public RENAME TO rollgate");
    open(&dir, "", &second, (2, r#"a store in the schema "rollgate""#));
    assert_eq!(apply(&dir, &format!("{second}?options=-csearch_path%3Drollgate")), 3);
    assert_eq!(apply(&dir, &format!("{second}?options=-csearch_path%3Ddeployer")), 1);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer; run ./dev test"]
fn replicas_work_through_transaction_pooling_and_leave_no_setting_behind() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let pooler = PgBouncer::new(&postgres, 2);
    let store = format!("--store {}", pooler.url());
    let replicas = [dir.serve(&store), dir.serve(&store)];
    std::thread::scope(|scope| {
        for subject in 0..4 {
            let replicas = &replicas;
            scope.spawn(move || {
                for tick in 0..15 {
                    let path = format!("/v1/apply/revert-gate/{subject}\nIdempotency-Key: {tick}");
                    assert_eq!(replicas[tick % 2].post(&path, window(tick as u32)).json(200)["revision"], tick + 1);
                }
            });
        }
    });
    let left_behind =
        "SELECT current_setting('statement_timeout'), current_setting('idle_in_transaction_session_timeout'),
                              (SELECT count(*) FROM pg_prepared_statements);";
    assert_eq!(sql(&postgres, &pooler.url(), &left_behind.repeat(4)), ["0|0|0"; 4].join("\n"));
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn a_read_that_times_out_on_a_lock_leaves_no_backend_waiting() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let url = postgres.url();
    apply(&dir, &url);
    let mut holder = dir.shell(&format!("exec psql -qX '{url}'")).spawn().unwrap();
    writeln!(holder.stdin.as_mut().unwrap(), "BEGIN; LOCK rollgate_format;").unwrap();
    let locks = |granted: bool| {
        let query = format!(
            "SELECT count(*) FROM pg_locks WHERE relation = 'rollgate_format'::regclass AND granted = {granted}"
        );
        sql(&postgres, &url, &query)
    };
    eventually("the table is locked", || locks(true) == "1");

    open(&dir, "", &url, (5, "did not answer within 5s"));
    eventually("the statement is cancelled", || locks(false) == "0");
    drop(holder.stdin.take());
    assert!(holder.wait().unwrap().success());
}
