//! What earlier releases published or stored.

use crate::harness::*;

#[test]
fn the_committed_schemas_are_current() {
    let dir = TestDir::new();
    let files: Vec<_> = std::fs::read_dir(project("schemas")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(files.len(), 6);
    for path in files {
        let name = path.file_name().unwrap().to_str().unwrap();
        let arguments = name.trim_end_matches(".json").replace('.', " ");
        let committed: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert!(dir.run(&format!("rollgate schema {arguments}")).json(0) == committed, "{name}: run ./dev schemas");
    }
}

#[test]
fn the_chart_gives_serve_flags_that_it_has() {
    let manifest = std::fs::read_to_string(project("deploy/chart/templates/_sidecar.tpl")).unwrap();
    let flags: Vec<_> = manifest.lines().filter_map(|line| line.trim().strip_prefix("- --")).collect();
    assert_eq!(flags.len(), 4);
    // The flags before `--help` are parsed, and nothing listens.
    TestDir::new().run(&format!("rollgate serve --{} --help", flags.join(" --"))).exits(0);
    TestDir::new().run("rollgate serve --lissen=x --help").exits(2);
}

#[test]
fn a_store_of_format_1_opens_whole() {
    opens_whole("format-1.db");
}

#[test]
fn a_store_of_format_2_opens_whole() {
    let dir = opens_whole("format-2.db");
    // The memory, the last answer and the later snapshots of this subject are deltas.
    let log = dir.run("rollgate log --subject large").lines(0);
    assert_eq!(column(&log, "/snapshot/members/0/name"), "node-1 node-20 node-40 node-41");
    assert_eq!(column(&log, "/snapshot/members/300/age_seconds"), "0 19 39 40");
    let subject = dir.serve("").get("/v1/subjects/rebaseline/large").json(200);
    assert_eq!(subject["memory"]["previous"].as_object().unwrap().len(), 360);
    assert_eq!((&subject["answer"]["revision"], &subject["answer"]["decision"]), (&4.into(), &log[3]["decision"]));
}

/// The file was written by the commands in fixtures/stores/README.md, and must never be made again.
fn opens_whole(file: &str) -> TestDir {
    let dir = TestDir::new();
    dir.run(&format!("cp $F/stores/{file} rollgate.db")).exits(0);
    let log = dir.run("rollgate log").lines(0);
    assert_eq!(column(&log[..6], "/kind"), "swap shadow apply apply apply apply");
    assert_eq!(dir.status()["shadow"]["source"], "skip-outranks-revert.wasm");

    // The plugin, its setting and the count of ticks all come from the store.
    let next = dir.run("sed -n 6p $F/streams/supersession.jsonl | rollgate apply supersession --subject s").json(0);
    assert_eq!([&next["plugin"], &next["decision"]["verdicts"][0]["action"]], [&log[0]["plugin"], &"fail".into()]);
    let rest = dir.run("tail -n +4 $F/streams/rebaseline.jsonl | rollgate apply rebaseline --subject s").lines(0);
    let whole = dir.run("rollgate apply rebaseline $F/streams/rebaseline.jsonl --subject afresh").lines(0);
    assert_eq!(rest, whole[3..]);
    dir
}
