//! `swap --key` for files, and `serve --key`.

use crate::harness::registry::{BUNDLE_FORMAT, EARLIER_FORMAT};
use crate::harness::*;

#[test]
#[ignore = "needs cosign and openssl; run ./dev test"]
fn a_file_needs_its_own_signature_from_the_key() {
    let dir = TestDir::new();
    dir.make_key("team");
    dir.make_key("other");
    let swap = |key: &str| dir.run(&format!("rollgate swap p.wasm --key {key}"));
    // What is signed is no plugin, so a good signature gets it as far as the sandbox.
    let is_signed = "the plugin would not load";
    dir.write("p.wasm", "first");
    swap("team.pub").says(1, "unsigned: there is no p.wasm.sigstore.json");
    for format in [EARLIER_FORMAT, BUNDLE_FORMAT] {
        dir.write("p.wasm", "first");
        dir.sign_file("team", format, "p.wasm");
        swap("team.pub").says(1, is_signed);
        swap("other.pub").says(1, "signed by another key");
        dir.write("p.wasm", "second");
        swap("team.pub").says(1, "signed for other bytes");
    }

    dir.write("p.wasm", "first");
    for name in ["team.pub", "p.wasm.sigstore.json"] {
        let text = format!("\u{feff}{}", dir.read(name).replace('\n', " \r\n"));
        dir.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    swap("team.pub").says(1, is_signed);
    dir.write("p.wasm.sigstore.json", "{}");
    swap("team.pub").says(1, "is not what `cosign sign-blob --bundle` writes");
    swap("team.key").says(2, "it is a private key");
    dir.run("openssl genpkey -algorithm ed25519 | openssl pkey -pubout >ed.pub; cat other.pub ed.pub >two.pub")
        .exits(0);
    swap("ed.pub").says(2, "no ECDSA P-256 key");
    swap("two.pub").says(2, "several keys");
    dir.run("rollgate serve --key missing.pub").says(2, "cannot read missing.pub");
}

#[test]
#[ignore = "needs target/plugins and cosign; run ./dev test"]
fn a_server_with_a_key_runs_nothing_unsigned_whichever_way_it_comes() {
    let dir = TestDir::new();
    for key in ["team", "next", "other"] {
        dir.make_key(key);
    }
    let early = dir.variant("saboteur", 1, "early.wasm");
    dir.run("mkdir plugins; rollgate swap early.wasm --set a=1 && rollgate swap early.wasm --shadow").exits(0);

    // It was there before the server.
    let server = dir.serve_unready("--key team.pub --key next.pub --plugins plugins");
    eventually("the server has looked", || server.decide(0).body.contains("unsigned: early.wasm"));
    server.get("/readyz").json(503);
    dir.feed("rollgate apply revert-gate --subject s", window(0)).says(5, "unsigned: early.wasm");

    let later = dir.variant("saboteur", 2, "plugins/gate.wasm");
    let refusal = || server.get("/v1/status").json(200)["refused_files"][0]["refusal"].to_string();
    eventually("the folder's file is refused", || refusal().contains("unsigned: "));
    dir.sign_file("other", BUNDLE_FORMAT, "plugins/gate.wasm");
    eventually("its signature is refused", || refusal().contains("signed by another key"));
    dir.run("rollgate swap plugins/gate.wasm --key other.pub").says(1, "as `serve --key` demands");
    assert_eq!(dir.status()["active"], early);
    dir.sign_file("next", BUNDLE_FORMAT, "plugins/gate.wasm");
    eventually("the signed file decides", || server.decide(0).body.contains(&later));

    dir.run("rollgate swap early.wasm").says(1, "unsigned: ");
    dir.run("rollgate promote revert-gate").says(4, "unsigned: early.wasm");
    dir.run("rollgate rollback revert-gate").says(4, "unsigned: early.wasm");
    assert_eq!(dir.status()["active"], later);

    dir.sign_file("team", BUNDLE_FORMAT, "early.wasm");
    dir.run("rollgate swap early.wasm --shadow && rollgate rollback revert-gate").exits(0);
    server.await_active(&early);
}
