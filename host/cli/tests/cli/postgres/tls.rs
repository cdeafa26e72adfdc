//! A demand for TLS never gets less, and the certificates that people have are understood.

use super::{CONNECTS, apply, open};
use crate::harness::postgres::{PASSWORD, Postgres};
use crate::harness::*;

/// Runs a line of shell in the server's folder, adds a setting, and restarts the server.
fn reconfigure(postgres: &mut Postgres, line: &str, setting: &str) {
    postgres.stop();
    postgres.run(&format!("set -e; umask 077; {line}\necho \"{setting}\" >>data/postgresql.conf"));
    postgres.start();
}

fn serve_certificate(postgres: &mut Postgres, name: &str, setting: &str) {
    reconfigure(postgres, &format!("cp {name}.crt data/server.crt; cp {name}.key data/server.key"), setting);
}

/// Certificates of the kinds that libpq accepts and the public web does not.
fn with_certificates() -> (TestDir, Postgres) {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let certificates = project("fixtures/certificates");
    dir.run(&format!("cp {}/* . && cp * {}", certificates.display(), postgres.folder.path().display())).exits(0);
    apply(&dir, &postgres.url());
    (dir, postgres)
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn every_demand_for_tls_refuses_a_server_without_it() {
    let (dir, mut postgres) = with_certificates();
    reconfigure(&mut postgres, "", "ssl=off");
    let (url, refused) = (postgres.url(), (5, "server does not support TLS"));
    for (variables, query, expected) in [
        ("", "", CONNECTS),
        ("", "sslmode=allow", CONNECTS),
        ("PGSSLMODE=prefer", "sslmode=disable", CONNECTS),
        ("", "sslmode=require", refused),
        ("", "ssl%6Dode=requir%65", refused),
        ("", "sslmode=disable&sslmode=verify-full", refused),
        ("", "sslmode=verify-ca&sslrootcert=root.crt", refused),
        ("", "sslrootcert=system", refused),
        ("", "requiressl=1", refused),
        ("", "ssl=true", (2, "ssl is not supported")),
        ("", "sslnegotiation=direct", (5, "sslnegotiation")),
        ("", "channel_binding=require", (5, "channel binding")),
        ("PGSSLMODE=require", "", refused),
        ("PGSSLMODE=verify-full", "", refused),
        ("PGSSLMODE=verify-full", "sslmode=disable", refused),
        ("PGSSLMODE=disable", "sslmode=require", refused),
        ("PGSSLROOTCERT=system", "", refused),
        ("PGREQUIRESSL=1", "", refused),
        ("PGCHANNELBINDING=require", "", (5, "channel binding")),
    ] {
        open(&dir, variables, &format!("{url}?{query}"), expected);
    }
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn the_chain_and_the_name_are_checked_as_the_mode_asks() {
    let (dir, postgres) = with_certificates();
    let (url, folder) = (postgres.url(), postgres.folder.path().display());
    let by_name = url.replace("127.0.0.1", "localhost");
    dir.run(&format!("cp {folder}/*.crt . && mkdir -p {{right,wrong,revoking}}/.postgresql")).exits(0);
    dir.run("cp ca.crt right/.postgresql/root.crt && cp stranger.crt wrong/.postgresql/root.crt").exits(0);
    dir.run("cp ca.crt revoking/.postgresql/root.crt && touch revoking/.postgresql/root.crl").exits(0);
    let (stranger, misnamed) = ((5, "UnknownIssuer"), (5, "not valid for name"));
    for (variables, store, expected) in [
        ("", format!("{url}?sslmode=require"), CONNECTS),
        ("", format!("{url}?sslmode=verify-full&sslrootcert=ca.crt"), CONNECTS),
        ("", format!("{by_name}?sslmode=verify-ca&sslrootcert=ca.crt"), CONNECTS),
        ("", format!("{by_name}?sslmode=verify-full&sslrootcert=ca.crt"), misnamed),
        ("", format!("{url}?sslmode=require&sslrootcert=stranger.crt"), stranger),
        ("", format!("{url}?sslmode=verify-full"), stranger),
        ("SSL_CERT_FILE=ca.crt", format!("{url}?sslrootcert=system"), CONNECTS),
        ("SSL_CERT_FILE=ca.crt", format!("{by_name}?sslrootcert=system"), misnamed),
        ("PGSSLMODE=verify-full PGSSLROOTCERT=ca.crt", format!("{by_name}?sslmode=require"), misnamed),
        ("HOME=right", format!("{url}?sslmode=verify-ca"), CONNECTS),
        ("HOME=wrong", format!("{url}?sslmode=require"), stranger),
        ("HOME=wrong", url.clone(), CONNECTS),
        ("HOME=revoking", format!("{url}?sslmode=require"), (2, "revocation lists")),
    ] {
        open(&dir, variables, &store, expected);
    }
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn certificates_made_as_in_postgresqls_manual_are_accepted_only_from_their_root() {
    let (dir, mut postgres) = with_certificates();
    let (by_address, by_name) = (postgres.url(), postgres.url().replace("127.0.0.1", "localhost"));
    let verified = |url: &str, root: &str| format!("{url}?sslmode=verify-full&sslrootcert={root}.crt");
    for (certificate, root, version) in [
        ("self-signed", "self-signed", "TLSv1.3"),
        ("common-name", "root", "TLSv1.3"),
        ("version-1", "root", "TLSv1.3"),
        ("version-1", "root", "TLSv1.2"),
    ] {
        serve_certificate(&mut postgres, certificate, &format!("ssl_max_protocol_version='{version}'"));
        open(&dir, "", &by_name, CONNECTS);
        open(&dir, "", &verified(&by_name, root), CONNECTS);
        open(&dir, "", &verified(&by_address, root), (5, "not valid for name"));
        open(&dir, "", &verified(&by_name, "impostor"), (5, "TLS handshake"));
        open(
            &dir,
            &format!("SSL_CERT_FILE={root}.crt"),
            &format!("{by_name}?sslrootcert=system"),
            (5, "TLS handshake"),
        );
    }
    open(&dir, "", &format!("{by_name}?ssl_min_protocol_version=TLSv1.3"), (5, "TLS handshake"));
    open(&dir, "", &verified(&by_name, "expired-root"), (5, "version 1"));

    serve_certificate(&mut postgres, "common-name", "");
    open(&dir, "", &verified(&by_name, "expired-root"), (5, "UnknownIssuer"));
    serve_certificate(&mut postgres, "other-alternative", "");
    open(&dir, "", &verified(&by_name, "root"), (5, "not valid for name"));
    serve_certificate(&mut postgres, "expired", "");
    open(&dir, "", &verified(&by_name, "expired"), (5, "expired"));
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn a_client_certificate_logs_in() {
    let (dir, mut postgres) = with_certificates();
    reconfigure(&mut postgres, "echo hostssl all all all cert >data/pg_hba.conf", "ssl_ca_file='../root.crt'");
    dir.run(
        "mkdir -p home/.postgresql && for end in crt key; do cp client.$end home/.postgresql/postgresql.$end; done",
    )
    .exits(0);
    dir.run("openssl pkey -in client.key -aes128 -passout pass:x -out locked.key").exits(0);
    let url = postgres.url().replace(&format!(":{PASSWORD}"), "") + "?sslmode=require";
    for (variables, options, expected) in [
        ("", "", (5, "requires a valid client certificate")),
        ("", "&sslcert=client.crt&sslkey=client.key", CONNECTS),
        ("PGSSLCERT=client.crt PGSSLKEY=client.key", "", CONNECTS),
        ("HOME=home", "", CONNECTS),
        ("", "&sslcert=client.crt", (2, "give sslkey")),
        ("", "&sslcert=client.crt&sslkey=locked.key", (2, "without a passphrase")),
        ("", "&sslcert=common-name.crt&sslkey=client.key", (2, "not the key of sslcert")),
    ] {
        open(&dir, variables, &format!("{url}{options}"), expected);
    }
}
