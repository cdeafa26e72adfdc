//! `swap oci://…`.

use crate::harness::registry::{BUNDLE_FORMAT, EARLIER_FORMAT};
use crate::harness::*;
use serde_json::json;

/// The tests of pulling push this, and not a plugin, which spares them the gate.
const CONTENT: &str = "no plugin";

/// Succeeds if `line`, which is a swap, got [`CONTENT`] and found its signature good.
#[track_caller]
fn assert_pulls(dir: &TestDir, line: &str) {
    let other = rollgate::digest(b"other");
    let expected = format!("the plugin's digest is {}, not {other}", rollgate::digest(CONTENT.as_bytes()));
    dir.run(&format!("{line} --digest {other}")).says(1, &expected);
}

#[test]
#[ignore = "needs target/plugins, crane, oras and cosign; run ./dev test"]
fn a_plugin_is_swapped_in_by_tag_or_digest_and_only_with_its_signature() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let swap = |rest: &str| dir.run(&format!("rollgate swap oci://{}/policy{rest}", registry.host));
    let digest = dir.variant("saboteur", 1, "gate.wasm");
    let manifest = dir.push(&registry, "1", "gate.wasm:application/wasm");
    dir.make_key("team");

    swap(":1 --key team.pub").says(1, "unsigned: ");
    swap(&format!(":1 --digest {manifest}")).says(1, "is that of its manifest");
    assert_eq!(dir.status()["active"], builtin_digest());
    dir.sign(&registry, "team", BUNDLE_FORMAT, &manifest);
    let admitted = swap(":1 --key team.pub").json(0);
    let fingerprint = dir.run("openssl pkey -pubin -in team.pub -outform DER | sha256sum").out;
    assert_eq!(admitted["signed_by"], json!([format!("sha256:{fingerprint:.64}")]));
    assert_eq!(dir.status()["active"], digest);
    assert_eq!(dir.status()["version"]["source"], format!("oci://{}/policy:1", registry.host));
    let again = swap(&format!("@{manifest} --digest {digest}")).json(0);
    assert_eq!((&again["plugin"], &again["changed"]), (&json!(digest), &json!(false)));
}

#[test]
#[ignore = "needs crane, oras and cosign; run ./dev test"]
fn a_signature_counts_in_either_format_but_not_from_another_key_or_for_other_bytes() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let (host, front) = (&registry.host, dir.front(&registry));
    dir.write("p.wasm", CONTENT);
    dir.make_key("team");
    dir.make_key("other");
    for (name, format, suffix) in [("bundle", BUNDLE_FORMAT, ""), ("earlier", EARLIER_FORMAT, ".sig")] {
        let swap = |tag: &str| format!("rollgate swap oci://{host}/policy:{tag} --key team.pub");
        let manifest = dir.push(&registry, name, &format!("p.wasm --annotation name={name}"));
        dir.sign(&registry, "other", format, &manifest);
        dir.run(&swap(name)).says(1, "signed by another key");
        dir.sign(&registry, "team", format, &manifest);
        assert_pulls(&dir, &swap(name));

        let unsigned = dir.push(&registry, "copy", &format!("p.wasm --annotation name=copy-of-{name}"));
        let [from, to] = [&manifest, &unsigned].map(|digest| digest.replace(':', "-") + suffix);
        dir.run(&format!("crane tag {host}/policy:{from} {to}")).exits(0);
        dir.run(&swap("copy")).says(1, &format!("signed for other bytes: the signature is for {manifest:.19}"));
    }

    dir.set_front("referrers");
    assert_pulls(&dir, &format!("rollgate swap oci://{}/policy:bundle --key team.pub", front.host));

    let attested = dir.push(&registry, "attested", "p.wasm --annotation name=attested");
    dir.write("report.json", "{}");
    dir.cosign("attest", "team", &format!("--predicate report.json {host}/policy@{attested}"));
    dir.run(&format!("rollgate swap oci://{host}/policy:attested --key team.pub")).says(1, "unsigned: ");
}

#[test]
#[ignore = "needs crane and oras; run ./dev test"]
fn the_plugin_is_found_among_the_layers_and_nothing_false_or_oversized_is_taken() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let front = dir.front(&registry);
    let swap = |rest: &str| format!("rollgate swap oci://{}/policy{rest}", front.host);
    dir.write("p.wasm", CONTENT);
    dir.run("echo a > README.md; echo b > q.wasm").exits(0);
    let manifest = dir.push(&registry, "1", "p.wasm");
    dir.push(&registry, "documented", "README.md p.wasm");
    dir.push(&registry, "two", "p.wasm q.wasm");
    dir.run(&format!("crane index append -m {0}/policy:1 -t {0}/policy:index", registry.host)).exits(0);

    dir.run(&swap(":1 --max-plugin-size 8")).says(1, "the layer has 9 bytes, which is over the size limit of 8");
    assert!(dir.read("front.log").contains("/manifests/1") && !dir.read("front.log").contains("/blobs/"));
    assert_pulls(&dir, &swap(":1 --max-plugin-size 9"));
    assert_pulls(&dir, &swap(":documented"));
    dir.run(&swap(":two")).says(1, "holds 2 WebAssembly files");
    dir.run(&swap(":index")).says(1, "is an index");
    dir.run(&swap(":missing")).says(2, "no such repository, tag or digest");
    for (mode, code, message) in [
        ("corrupt-blobs", 1, "do not match their digest"),
        ("corrupt-manifests", 1, "do not match their digest"),
        ("endless", 1, "does not have the 9 bytes of its manifest"),
        ("down", 5, "down for maintenance"),
    ] {
        dir.set_front(mode);
        dir.run(&swap(&format!("@{manifest}"))).says(code, message);
    }
}

#[test]
#[ignore = "needs crane and oras; run ./dev test"]
fn credentials_come_from_a_login_a_helper_or_a_pull_secret() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let front = dir.front(&registry);
    let (host, swap) = (&front.host, format!("rollgate swap oci://{}/policy:1", front.host));
    dir.write("p.wasm", CONTENT);
    dir.push(&registry, "1", "p.wasm");
    let secret = |password| json!({"auths": {host: {"username": "team", "password": password}}}).to_string();
    dir.write("secret/.dockerconfigjson", secret("secret"));
    dir.write("stale/.dockerconfigjson", secret("outdated"));
    dir.write("helped/config.json", json!({"credHelpers": {host: "vault"}}).to_string());
    dir.write("docker-credential-vault", "#!/bin/sh\ncat >asked\necho '{\"Username\":\"team\",\"Secret\":\"secret\"}'");
    dir.write("unknown/config.json", r#"{"credsStore": "empty"}"#);
    dir.write(
        "docker-credential-empty",
        "#!/bin/sh\ncat >asked\necho credentials not found in native keychain; exit 1",
    );
    dir.write("broken/config.json", "{");
    dir.run(&format!("chmod +x docker-*; DOCKER_CONFIG=home/.docker crane auth login {host} -u team -p secret"))
        .exits(0);

    assert_pulls(&dir, &format!("PATH=$PATH:$PWD DOCKER_CONFIG=unknown {swap}"));
    dir.run(&format!("DOCKER_CONFIG=broken {swap}")).says(2, "broken/config.json");
    for mode in ["basic", "token"] {
        dir.set_front(mode);
        dir.run(&swap).says(2, "access is denied");
        let denied = dir.run(&format!("DOCKER_CONFIG=stale {swap}")).says(2, "access is denied");
        assert!(!denied.err.contains("outdated"));
        assert_pulls(&dir, &format!("env -u DOCKER_CONFIG HOME=$PWD/home {swap}"));
        assert_pulls(&dir, &format!("DOCKER_CONFIG=secret {swap}"));
        assert_pulls(&dir, &format!("PATH=$PATH:$PWD DOCKER_CONFIG=helped {swap}"));
    }
    assert_eq!(dir.read("asked"), *host);
}

/// The front is the proxy, so the name is never looked up.
#[test]
#[ignore = "needs crane, oras and openssl; run ./dev test"]
fn only_loopback_is_spoken_to_in_plain_http_and_never_through_a_proxy() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let front = dir.front(&registry);
    dir.write("p.wasm", CONTENT);
    dir.push(&registry, "1", "p.wasm");
    let proxy = format!("http://{}", front.host);
    let swap = format!("env -i PATH=\"$PATH\" HTTP_PROXY={proxy} HTTPS_PROXY={proxy} $TRUST rollgate swap");
    assert_pulls(&dir, &format!("{swap} oci://{}/policy:1", registry.host));
    assert!(!dir.read("front.log").contains("GET"));

    dir.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout front.key -out front.pem \
         -subj /CN=registry -addext subjectAltName=DNS:registry.invalid -addext basicConstraints=CA:FALSE \
         -config /dev/null",
    )
    .exits(0);
    dir.run(&format!("{swap} oci://registry.invalid/policy:1")).says(5, "invalid peer certificate");
    assert_pulls(&dir, &format!("TRUST=SSL_CERT_FILE=front.pem; {swap} oci://registry.invalid/policy:1"));
    let log = dir.read("front.log");
    assert!(log.contains("CONNECT registry.invalid:443") && !log.contains("GET http:"), "{log}");
}
