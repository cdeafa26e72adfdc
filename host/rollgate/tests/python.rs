//! The Python plugin, in the same sandbox and against the same cases as the built-in.

use rollgate::cases::Case;
use rollgate::input::Documents;
use rollgate::json::AnyPlugin;
use rollgate::v2::rebaseline::{Budget, Member, Rebaseline, Snapshot, Status};
use rollgate::{Limits, Plugin, Policy, Sandbox};

const WASM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/plugins/python-rebaseline.wasm");

/// One test, because compiling the interpreter is nearly all of its time.
#[test]
#[ignore = "needs the Python plugin; run ./dev test"]
fn the_python_plugin_decides_as_the_built_in_does() {
    let wasm = std::fs::read(WASM).expect("`./dev python-guest` builds the plugin");
    let mut limits = Limits::default();
    limits.plugin_bytes = 32 << 20;
    let sandbox = Sandbox::new(limits).unwrap();
    let python = Plugin::<Rebaseline>::load(&sandbox, &wasm).unwrap().without_deadline();
    assert_eq!(python.contract().interface, Rebaseline::INTERFACE);

    let documents = Documents::new(Rebaseline::CASES).unwrap();
    let cases: Vec<_> = documents.map(|document| Case::parse(&document.unwrap()).unwrap()).collect();
    let any = AnyPlugin::from(python.clone());
    let failures: Vec<_> =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case.name, any.test(case).err()?))).collect();
    assert!(!cases.is_empty());
    assert!(failures.is_empty(), "{failures:#?}");

    // The cases are small. A real fleet must fit the default fuel too.
    let members = (0..1000).map(|i| Member::new(format!("node-{i}"), Status::Waiting)).collect();
    let fleet = Snapshot::new(members, Budget::Percent(10));
    let builtin = Plugin::<Rebaseline>::builtin(&sandbox).unwrap().without_deadline();
    assert_eq!(python.decide(&fleet).unwrap().decision(), builtin.decide(&fleet).unwrap().decision());
}
