//! `NAME.plugin.yaml` in the folder of `serve --plugins`.

use crate::harness::registry::{BUNDLE_FORMAT, EARLIER_FORMAT};
use crate::harness::*;
use serde_json::{Value, json};

const FILE: &str = "plugins/gate.plugin.yaml";

fn declare(dir: &TestDir, entries: &str) {
    dir.write(FILE, format!("policy: revert-gate\n{entries}"));
}

/// As `ROLE=DIGEST` for each entry that does not lag, and as `ROLE lags` for each that does.
fn standing(server: &Server) -> String {
    let status = server.get("/v1/status").json(200);
    let describe = |entry: &Value| match (entry["role"].as_str().unwrap(), entry["lags"] == true) {
        (role, true) => format!("{role} lags"),
        (role, false) => format!("{role}={}", entry["running"].as_str().unwrap()),
    };
    status["declared"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn await_standing(server: &Server, expected: &str) {
    eventually(expected, || standing(server) == expected);
}

#[track_caller]
fn await_problem(server: &Server, text: &str) {
    eventually(text, || server.get("/v1/status").json(200)["declared"].to_string().contains(text));
}

/// A copy of the saboteur, outside the folder. Returns its digest and its entry.
fn local(dir: &TestDir, tag: u8) -> (String, String) {
    let digest = dir.variant("saboteur", tag, &format!("{tag}.wasm"));
    let entry = format!("\n  source: ../{tag}.wasm\n  digest: {digest}\n");
    (digest, entry)
}

#[test]
#[ignore = "needs target/plugins, crane, oras and cosign; run ./dev test"]
fn three_clusters_follow_a_signed_plugin_through_shadow_promotion_and_revert_and_one_that_is_cut_off_lags() {
    let (build, clusters) = (TestDir::new(), [TestDir::new(), TestDir::new(), TestDir::new()]);
    let registry = build.registry();
    build.make_key("team");
    let [(old, _), (new, new_manifest)] = [(1, EARLIER_FORMAT), (2, BUNDLE_FORMAT)].map(|(tag, format)| {
        let digest = build.variant("saboteur", tag, "gate.wasm");
        let manifest = build.push(&registry, &tag.to_string(), "gate.wasm:application/wasm");
        build.sign(&registry, "team", format, &manifest);
        (digest, manifest)
    });
    let far_link = build.front(&registry);
    let hosts = [&registry, &registry, &far_link].map(|registry| registry.host.clone());
    let commit = |entries: &str| {
        for (cluster, host) in clusters.iter().zip(&hosts) {
            let entries = entries
                .replace("OLD", &format!("{{source: 'oci://{host}/policy:1', digest: '{old}'}}"))
                .replace("NEW", &format!("{{source: 'oci://{host}/policy@{new_manifest}'}}"));
            cluster.write("plugins/team.pub", build.read("team.pub"));
            declare(cluster, &format!("key: team.pub\n{entries}"));
        }
    };
    let options = "--plugins plugins --require revert-gate";
    commit("active: OLD");
    let [first, second, far] = clusters.each_ref().map(|cluster| cluster.serve(options));
    for server in [&first, &second, &far] {
        assert_eq!(server.decide(0).json(200)["plugin"], old);
        await_standing(server, &format!("active={old}"));
    }

    build.set_front("silent");
    commit("active: OLD\nshadow: NEW");
    for server in [&first, &second] {
        await_standing(server, &format!("active={old}, shadow={new}"));
        assert_eq!(server.decide(0).json(200)["plugin"], old);
    }
    await_standing(&far, &format!("active={old}, shadow lags"));

    commit("active: NEW");
    for server in [&first, &second] {
        await_standing(server, &format!("active={new}"));
        assert_eq!((&server.decide(0).json(200)["plugin"], server.metric("declaration_lag")), (&json!(new), 0.0));
    }
    await_standing(&far, "active lags");
    far.stop();
    let far = clusters[2].serve(options);
    assert_eq!(far.decide(0).json(200)["plugin"], old);
    await_standing(&far, "active lags");
    let series = format!(r#"policy="revert-gate",role="active",declared="",running="{old}"}} 1"#);
    assert!(far.get("/metrics").body.contains(&format!(r#"_declaration_lag{{file="gate.plugin.yaml",{series}"#)));

    build.set_front("down");
    eventually("status says why", || clusters[2].on_terminal("rollgate status").contains("down for maintenance"));
    assert_eq!(far.metric("refused_files"), 0.0);
    build.set_front("");
    await_standing(&far, &format!("active={new}"));

    // A revert needs no registry, and is followed even if it comes with a restart.
    drop(registry);
    second.stop();
    commit("active: OLD\nshadow: NEW");
    let second = clusters[1].serve(options);
    for server in [&first, &second, &far] {
        await_standing(server, &format!("active={old}, shadow={new}"));
    }
    commit("active: OLD");
    for (server, cluster) in [&first, &second, &far].into_iter().zip(&clusters) {
        eventually("the shadow is gone", || cluster.status()["shadow"].is_null());
        assert_eq!((&server.decide(0).json(200)["plugin"], server.metric("declaration_lag")), (&json!(old), 0.0));
    }
    let log = clusters[0].run(r#"rollgate log | grep -v '"kind":"decide"'"#).lines(0);
    assert_eq!(column(&log, "/kind"), "swap shadow promote rollback shadow drop_shadow");
}

#[test]
#[ignore = "needs target/plugins, crane, oras and cosign; run ./dev test"]
fn an_empty_store_waits_for_no_registry_and_a_signature_that_comes_late_is_found() {
    let dir = TestDir::new();
    let registry = dir.registry();
    let front = dir.front(&registry);
    dir.make_key("team");
    let digest = dir.variant("saboteur", 1, "gate.wasm");
    let manifest = dir.push(&registry, "1", "gate.wasm");
    declare(&dir, &format!("active: {{source: 'oci://{}/policy:1', digest: '{digest}'}}", front.host));
    dir.set_front("silent");
    let server = dir.serve("--plugins plugins --key team.pub");
    await_problem(&server, "it is being pulled");
    assert_eq!(server.decide(0).json(200)["plugin"], builtin_digest());

    dir.set_front("");
    await_problem(&server, "unsigned: ");
    eventually("it counts as refused", || server.metric("refused_files") == 1.0);
    assert_eq!(server.decide(0).json(200)["plugin"], builtin_digest());
    dir.sign(&registry, "team", BUNDLE_FORMAT, &manifest);
    server.await_active(&digest);
    eventually("the refusal is gone", || dir.run("rollgate status").json(0)["refused_files"] == json!([]));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn neither_a_restart_nor_an_edit_of_another_entry_nor_a_late_replica_undoes_a_rollback() {
    let dir = TestDir::new();
    let [(first, first_entry), (second, second_entry), (third, third_entry)] = [1, 2, 3].map(|tag| local(&dir, tag));
    declare(&dir, &format!("active:{first_entry}"));
    dir.run("cp -r plugins late").exits(0);
    let server = dir.serve("--plugins plugins");
    assert_eq!(server.decide(0).json(200)["plugin"], first, "the built-in plugin must not decide meanwhile");
    let late = dir.serve("--plugins late");
    declare(&dir, &format!("active:{second_entry}"));
    server.await_active(&second);
    dir.run("rollgate rollback revert-gate").exits(0);
    await_problem(&server, "rolled back or replaced");

    server.stop();
    let server = dir.serve("--plugins plugins");
    declare(&dir, &format!("active:{second_entry}shadow:{third_entry}"));
    await_standing(&server, &format!("active lags, shadow={third}"));
    dir.run("cp plugins/* late").exits(0);
    await_standing(&late, &format!("active lags, shadow={third}"));
    assert_eq!(dir.status()["active"], first);

    declare(&dir, "active: {source: builtin}");
    await_standing(&server, &format!("active={}", builtin_digest()));
    std::fs::remove_file(dir.path(FILE)).unwrap();
    eventually("the series are gone", || !server.get("/metrics").body.contains("declaration_lag{"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_file_that_cannot_be_followed_changes_nothing_and_says_why() {
    let dir = TestDir::new();
    let (digest, entry) = local(&dir, 1);
    let bad = dir.variant("skip-outranks-revert", 1, "bad.wasm");
    let of_gate = |rest: &str| format!("policy: revert-gate\n{rest}");
    let files = [
        ("a.plugin.yaml", String::new(), "it is empty"),
        ("b.plugin.yaml", of_gate(&format!("actve:{entry}")), "actve"),
        ("c.plugin.yaml", of_gate("active: {source: 'oci://127.0.0.1:1/policy:1'}"), "active: digest: it is missing"),
        ("d.plugin.yaml", format!("policy: other\nactive:{entry}"), "there is no policy"),
        ("e.plugin.yaml", of_gate(&format!("key: none.pub\nactive:{entry}")), "key: cannot read"),
        ("f.plugin.yaml", of_gate(&format!("active:{}", entry.replace("../", ""))), "is swapped in by itself"),
        ("g.plugin.yaml", format!("policy: rebaseline\nactive:{entry}"), "is of revert-gate, not of rebaseline"),
        ("h.yaml", of_gate(&format!("active:{entry}")), "must end in .plugin.yaml"),
        ("i.plugin.yml", "policy: supersession\nactive: {source: builtin}".into(), "j.plugin.yaml declares the same"),
        ("j.plugin.yaml", "policy: supersession\nactive: {source: builtin}".into(), "i.plugin.yml declares the same"),
        (
            "k.plugin.yaml",
            of_gate(&format!("active: {{source: ../bad.wasm, digest: '{bad}', cases: ours.yaml}}")),
            "active: ",
        ),
    ];
    for (name, content, _) in &files {
        dir.write(&format!("plugins/{name}"), content);
    }
    dir.run("cp $F/cases/revert-gate.json plugins/ours.yaml").exits(0);
    let server = dir.serve("--plugins plugins");
    let refused = || dir.run("rollgate status").json(0)["refused_files"].as_array().unwrap().clone();
    eventually("each is refused", || refused().len() == files.len());
    for (found, (name, _, cause)) in refused().iter().zip(&files) {
        assert!(found["name"] == *name && found["refusal"].as_str().unwrap().contains(cause), "{found}");
    }
    eventually("each lags", || server.metric("declaration_lag") == files.len() as f64);
    assert_eq!(dir.run("rollgate log").lines(0).len(), 0);

    // As Notepad saves it.
    let text = format!("\u{feff}# ours\npolicy: revert-gate  \nactive:{entry}  custom: {{release: 1.10}}\n");
    dir.write("plugins/k.plugin.yaml", text.replace('\n', "\r\n"));
    server.await_active(&digest);
    assert_eq!(dir.status()["version"]["tunables"], json!([{"name": "release", "value": "1.10"}]));
}

#[test]
#[ignore = "needs target/plugins and cosign; run ./dev test"]
fn a_plugin_and_its_rules_come_and_go_together_and_both_must_be_signed() {
    let dir = TestDir::new();
    dir.make_key("team");
    let plugin = dir.variant("maintenance-window", 1, "plugin.wasm");
    let rules = dir.variant("window-rules", 1, "rules.wasm");
    dir.sign_file("team", BUNDLE_FORMAT, "plugin.wasm");
    dir.write("plugins/day.yaml", "instants: [2026-03-02T12:00:00Z, 2026-03-02T23:00:00Z]");
    let entry = |name: &str, digest: &str| format!("{{source: ../{name}.wasm, digest: '{digest}', setup: day.yaml}}");
    declare(&dir, &format!("active: {}\nrules: {}", entry("plugin", &plugin), entry("rules", &rules)));
    let server = dir.serve("--plugins plugins --key team.pub");
    await_problem(&server, "unsigned: there is no plugins/../rules.wasm.sigstore.json");
    dir.run("rollgate swap plugin.wasm --rules rules.wasm").says(1, "--rules: unsigned: ");
    dir.run("rollgate swap rules.wasm").says(1, "unsigned: ");
    assert_eq!(dir.status()["active"], builtin_digest());

    // These rules would be refused alone, since the built-in plugin breaks them.
    dir.sign_file("team", BUNDLE_FORMAT, "rules.wasm");
    await_standing(&server, &format!("active={plugin}, rules={rules}"));
    assert_eq!(dir.status()["version"]["setup"]["instants"].as_array().unwrap().len(), 2);

    declare(&dir, "active: {source: builtin}");
    await_standing(&server, &format!("active={}", builtin_digest()));
    assert_eq!(dir.status()["rules"]["active"], Value::Null);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_return_to_the_builtin_plugin_goes_in_with_its_new_rules_or_not_at_all() {
    let dir = TestDir::new();
    let (plugin, plugin_entry) = local(&dir, 1);
    let strict = dir.variant("window-rules", 1, "strict.wasm");
    let lenient = dir.variant("saboteur-rules", 1, "lenient.wasm");
    dir.write("plugins/day.yaml", "instants: [2026-03-02T12:00:00Z]");
    declare(&dir, &format!("active:{plugin_entry}"));
    let server = dir.serve("--plugins plugins");
    await_standing(&server, &format!("active={plugin}"));

    let builtin_under = |name: &str, digest: &str| {
        format!("active: {{source: builtin}}\nrules: {{source: ../{name}.wasm, digest: '{digest}', setup: day.yaml}}")
    };
    declare(&dir, &builtin_under("strict", &strict));
    await_problem(&server, "cutover_in_window");
    assert_eq!(dir.status()["active"], plugin);

    declare(&dir, &builtin_under("lenient", &lenient));
    await_standing(&server, &format!("active={}, rules={lenient}", builtin_digest()));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_key_with_no_value_does_not_pass_for_no_key() {
    let dir = TestDir::new();
    let (_, entry) = local(&dir, 1);
    declare(&dir, &format!("key: \nactive:{entry}"));
    let server = dir.serve("--plugins plugins");
    await_problem(&server, "key: it has no value");
    assert_eq!(dir.status()["active"], builtin_digest());
}

#[test]
fn a_key_with_no_value_is_refused_however_it_is_written() {
    for text in [
        r#"{"policy": "revert-gate", "active": {"source": "builtin"}, "key": null}"#,
        "  policy: revert-gate\n  key:\n  active: {source: builtin}\n",
        "policy: revert-gate\nKey:\nactive: {source: builtin}\n",
    ] {
        let dir = TestDir::new();
        dir.write(FILE, text);
        await_problem(&dir.serve("--plugins plugins"), "key: it has no value");
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_promotion_keeps_the_setup_that_is_declared_with_it() {
    let dir = TestDir::new();
    let (digest, entry) = local(&dir, 1);
    dir.write("plugins/day.yaml", "instants: [2026-03-02T12:00:00Z]");
    declare(&dir, &format!("active: {{source: builtin}}\nshadow:{entry}"));
    let server = dir.serve("--plugins plugins");
    await_standing(&server, &format!("active={}, shadow={digest}", builtin_digest()));

    declare(&dir, &format!("active:{entry}  setup: day.yaml"));
    await_standing(&server, &format!("active={digest}"));
    let instants = || dir.status()["version"]["setup"]["instants"].as_array().map(Vec::len);
    eventually("the setup is stored", || instants() == Some(1));
}
