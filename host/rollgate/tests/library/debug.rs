//! The debug import: what gets out through it, and how little it can cost the host.

use crate::faulty::Faulty;
use crate::{SANDBOX, window};
use rollgate::revert_gate::RevertGate;
use rollgate::{Cause, Fault, Plugin, Sandbox, StepError};
use std::sync::{Arc, Mutex};

const IMPORTS: &str = r#"
    (import "rollgate:debug/output@1.0.0" "print" (func $print (param i32 i32)))
    (import "rollgate:debug/output@1.0.0" "panicked" (func $panicked (param i32 i32)))"#;
const WORLD: (&str, &str) = ("export revert-gate;", "import rollgate:debug/output@1.0.0; export revert-gate;");
const LETTERS: &str = "(memory.fill (i32.const 2000) (i32.const 97) (i32.const 5000))";

/// At address 100, the memory holds `okNO` and a byte that is no UTF-8.
fn call(function: &str, address: u32, length: u32) -> String {
    format!("(call ${function} (i32.const {address}) (i32.const {length}))")
}

fn decide(sandbox: &Sandbox, body: &str) -> Result<(), Fault> {
    let wasm = Faulty { decide: body, extra: IMPORTS, contract: WORLD, pages: 40, ..Faulty::default() }.build();
    match Plugin::<RevertGate>::load(sandbox, &wasm).unwrap().decide(&window(0)) {
        Ok(_) => Ok(()),
        Err(StepError::Fault(fault)) => Err(fault),
        Err(other) => panic!("{other}"),
    }
}

/// The lines that a listener gets. The plugin must fare the same with none.
fn listen(body: &str) -> (Vec<String>, Result<(), Fault>) {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let heard = lines.clone();
    let result = decide(&SANDBOX.with_debug_listener(move |line| heard.lock().unwrap().push(line.to_owned())), body);
    assert_eq!(format!("{result:?}"), format!("{:?}", decide(&SANDBOX, body)));
    let lines = lines.lock().unwrap().clone();
    (lines, result)
}

#[test]
fn a_listener_gets_each_line_cut_to_size() {
    let body = [LETTERS.into(), call("print", 100, 2), call("print", 100, 5), call("print", 2000, 5000)].join(" ");
    let (lines, result) = listen(&body);
    result.unwrap();
    assert_eq!(lines, ["ok".into(), "(text that is not valid Unicode)".into(), "a".repeat(1024) + "…"]);
}

#[test]
fn printing_without_end_gives_200_lines_and_runs_out_of_fuel() {
    let (lines, result) = listen(&format!("(loop $again {} (br $again))", call("print", 100, 2)));
    assert_eq!(result.unwrap_err().cause(), Cause::OutOfFuel);
    assert_eq!(lines.len(), 201);
    assert_eq!(lines[200], "(only the first 200 lines of a call are shown)");
}

#[test]
fn each_call_costs_a_thousand_units_of_fuel() {
    let mut limits = SANDBOX.limits().clone();
    (limits.fuel, limits.concurrency) = (10_500, 1);
    let sandbox = Sandbox::new(limits).unwrap();
    // Fuel is looked at when a loop begins.
    let calls = |function, count| call(function, 100, 2).repeat(count) + "(loop)";
    for function in ["print", "panicked"] {
        decide(&sandbox, &calls(function, 10)).unwrap();
        assert_eq!(decide(&sandbox, &calls(function, 11)).unwrap_err().cause(), Cause::OutOfFuel);
    }
}

#[test]
fn a_text_that_is_huge_or_outside_the_memory_is_a_fault() {
    for (address, length) in [(0, 2 << 20), (1 << 30, 1)] {
        let (lines, result) = listen(&call("print", address, length));
        assert_eq!((lines.len(), result.unwrap_err().cause()), (0, Cause::BadResult));
    }
}

#[test]
fn the_first_panic_becomes_the_message_of_a_fault() {
    let panics = call("panicked", 102, 2) + &call("panicked", 100, 2);
    decide(&SANDBOX, &panics).unwrap();

    let fault = decide(&SANDBOX, &format!("{panics} (unreachable)")).unwrap_err();
    assert_eq!((fault.cause(), fault.to_string().as_str()), (Cause::Trap, "the plugin panicked: NO"));
    let fault = decide(&SANDBOX, &format!("{panics} (loop $again (br $again))")).unwrap_err();
    assert_eq!(fault.cause(), Cause::OutOfFuel);
    assert!(fault.to_string().ends_with(", after it panicked: NO"), "{fault}");
    let fault = decide(&SANDBOX, &format!("{LETTERS} {} (unreachable)", call("panicked", 2000, 5000))).unwrap_err();
    assert_eq!(fault.to_string(), format!("the plugin panicked: {}…", "a".repeat(1024)));
}

#[test]
fn an_import_of_that_name_that_would_return_something_is_refused() {
    for function in [r#""print" (func (param "text" string) (result u32))"#, r#""clock" (func (result u64))"#] {
        let import = format!(r#"(import "rollgate:debug/output@1.0.0" (instance (export {function})))"#);
        let component = format!(
            r#"(component {import}
                (core module $module (func (export "decide")))
                (core instance $core (instantiate $module))
                (func $decide (canon lift (core func $core "decide")))
                (instance $policy (export "decide" (func $decide)))
                (export "rollgate:policy/revert-gate@1.0.0" (instance $policy)))"#
        );
        let fault = Plugin::<RevertGate>::load(&SANDBOX, &wat::parse_str(component).unwrap()).unwrap_err();
        assert!(fault.to_string().contains("imports instance `rollgate:debug/output@1.0.0`"), "{fault}");
    }
}
