//! A call whose caller has given up never commits over a later one.

use crate::harness::client::head;
use crate::harness::postgres::Postgres;
use crate::harness::*;
use serde_json::json;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;

fn observation(status: &str) -> String {
    json!({"members": [{"name": "a", "status": status}], "budget": {"count": 1}}).to_string()
}

fn request(subject: &str, status: &str) -> String {
    let body = observation(status);
    head(&format!("POST /v1/apply/rebaseline/{subject}"), body.len()) + &body
}

/// The writer sends no `If-Match`, times out on the stalled server, and goes on with the other.
fn a_stalled_server_commits_nothing(stalled: &Server, other: &Server) {
    // Some clients send a line break after the body, which hides the end of the stream behind it.
    for (subject, trailer) in [("plain", ""), ("trailer", "\r\n")] {
        let apply = |status| other.post(&format!("/v1/apply/rebaseline/{subject}"), observation(status)).json(200);
        let conflicts = || stalled.metric(r#"errors_total{policy="rebaseline",kind="conflict"}"#);
        apply("waiting");
        let conflicts_before = conflicts();

        stalled.freeze();
        stalled.connect().send(&(request(subject, "waiting") + trailer)).unwrap();
        apply("erroring");
        let stored = || other.get(&format!("/v1/subjects/rebaseline/{subject}")).json(200);
        let newest = stored();
        stalled.signal("CONT");

        eventually("the abandoned call ends", || conflicts() > conflicts_before || stored() != newest);
        assert_eq!(stored(), newest);
        assert_eq!(newest["revision"], 2);
    }
}

#[test]
fn on_sqlite_over_tcp_and_a_unix_socket() {
    for listen in ["127.0.0.1:0", "unix:$PWD/gate.sock"] {
        let dir = TestDir::new();
        let stalled = dir.start(&format!("exec rollgate serve --listen {listen}"));
        a_stalled_server_commits_nothing(&stalled, &dir.serve(""));
    }
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn on_postgresql() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let store = format!("--store {}", postgres.url());
    a_stalled_server_commits_nothing(&dir.serve(&store), &dir.serve(&store));
}

/// The server is frozen meanwhile, so that it finds the end of the stream before it commits.
fn send_and_half_close<S: Read + Write>(
    server: &Server,
    mut stream: S,
    half_close: fn(&S, Shutdown) -> std::io::Result<()>,
    requests: &str,
) -> String {
    server.freeze();
    stream.write_all(requests.as_bytes()).unwrap();
    half_close(&stream, Shutdown::Write).unwrap();
    server.signal("CONT");
    let mut replies = String::new();
    stream.read_to_string(&mut replies).unwrap();
    replies
}

#[test]
fn a_client_that_only_stops_sending_gets_ordinary_answers() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let over_tcp = |requests: &str| {
        send_and_half_close(&server, TcpStream::connect(&server.address).unwrap(), TcpStream::shutdown, requests)
    };
    let pipelined = over_tcp(&request("s", "waiting").repeat(3));
    assert!(pipelined.starts_with("HTTP/1.1 200 OK\r\n") && pipelined.contains("etag: \"3\""), "{pipelined}");
    assert_eq!(pipelined.matches("}HTTP/1.1 200 OK\r\n").count(), 2, "{pipelined}");
    let old = over_tcp(&request("s", "waiting").replace("HTTP/1.1", "HTTP/1.0"));
    assert!(old.starts_with("HTTP/1.0 200 OK\r\n") && old.contains("etag: \"4\""), "{old}");

    let server = dir.start("exec rollgate serve --listen unix:gate.sock");
    let stream = UnixStream::connect(dir.path("gate.sock")).unwrap();
    let reply = send_and_half_close(&server, stream, UnixStream::shutdown, &request("s", "waiting"));
    assert!(reply.starts_with("HTTP/1.1 200 OK\r\n") && reply.contains("etag: \"5\""), "{reply}");
}

#[test]
fn wildcards_and_lists_are_preconditions() {
    let dir = TestDir::new();
    let server = dir.serve("");
    for (header, status) in [
        ("If-Match: *", 412),
        ("If-None-Match: *\nIdempotency-Key: first", 200),
        ("If-None-Match: *\nIdempotency-Key: first", 200),
        ("If-None-Match: *", 412),
        ("If-Match: *", 200),
        ("If-Match: \"1\"", 409),
        ("If-Match: \"1\", \"3\"", 412),
        ("If-Match: \"1\"\nIf-Match: \"2\"", 200),
        ("If-None-Match: \"1\", W/\"3\"", 412),
        ("If-None-Match: \"1\"", 200),
        ("If-Match: *\nIf-None-Match: *", 412),
        ("If-Match: *, \"4\"", 400),
    ] {
        let reply = server.post(&format!("/v1/apply/rebaseline/s\n{header}"), observation("waiting"));
        assert_eq!(reply.status, status, "{header}: {}", reply.body);
    }
    assert_eq!(server.get("/v1/subjects/rebaseline/s").json(200)["revision"], 4);
}
