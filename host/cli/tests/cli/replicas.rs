//! Several sidecars on one PostgreSQL server.

use crate::harness::postgres::{PASSWORD, Postgres};
use crate::harness::*;

#[test]
#[ignore = "needs PostgreSQL and target/plugins; run ./dev test"]
fn replicas_race_follow_a_swap_and_outlast_the_database() {
    let (dir, mut postgres) = (TestDir::new(), Postgres::new());
    let store = format!("--store '{}?sslmode=require'", postgres.url());
    let replicas: [Server; 2] =
        std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| dir.serve(&store))).map(|it| it.join().unwrap()));

    let write = |server: &Server| {
        let mut won = Vec::new();
        while won.len() < 25 {
            let read = server.get("/v1/subjects/revert-gate/s");
            let revision = if read.status == 404 { 0 } else { read.json(200)["revision"].as_u64().unwrap() };
            let reply = server.post(&format!("/v1/apply/revert-gate/s\nIf-Match: {revision}"), window(0));
            if reply.status != 409 {
                assert_eq!(reply.json(200)["revision"], revision + 1);
                won.push(revision + 1);
            }
        }
        won
    };
    let mut won = std::thread::scope(|scope| {
        [0, 0, 1, 1]
            .map(|i| (&replicas[i], &write))
            .map(|(server, write)| scope.spawn(move || write(server)))
            .map(|it| it.join().unwrap())
    })
    .concat();
    won.sort();
    assert_eq!(won, (1..=100).collect::<Vec<_>>());
    assert_eq!(dir.run(&format!("rollgate log {store}")).lines(0).len(), 100);

    let digest = dir.variant("saboteur", 0, "next.wasm");
    dir.run(&format!("rollgate swap next.wasm {store}")).exits(0);
    replicas.iter().for_each(|server| server.await_active(&digest));

    postgres.stop();
    for server in &replicas {
        eventually("the outage is noticed", || server.metric("store_up") == 0.0);
        assert_eq!(server.decide(0).json(200)["plugin"], digest);
        assert_eq!(server.post("/v1/apply/revert-gate/s", window(0)).json(503)["error"]["kind"], "unavailable");
        assert!(server.get("/readyz").status == 200 && server.get("/v1/status").json(200)["store_error"].is_string());
    }
    postgres.start();
    dir.run(&format!("rollgate rollback revert-gate {store}")).exits(0);
    for (server, revision) in replicas.iter().zip(101..) {
        assert_eq!(server.post("/v1/apply/revert-gate/s", window(0)).json(200)["revision"], revision);
        server.await_active(&builtin_digest());
        assert!(!server.log().contains(PASSWORD));
    }
}
