//! Each way in which a plugin can misbehave: the error names the cause, and the next call works.

use crate::faulty::{Faulty, MESSAGE, NEXT, REASON, VERDICTS, slice};
use crate::{SANDBOX, window};
use rollgate::revert_gate::RevertGate;
use rollgate::{Cause, Fault, Limits, Plugin, Sandbox, StepError, Tunable};
use std::sync::LazyLock;
use std::time::Duration;

const SPIN: &str = "(loop $again (br $again))";
const RECURSE: &str = "(drop (call $decide (i32.const 0)))";

/// With one permit, a slot or a permit that leaked would fail or hang the next call.
static NARROW: LazyLock<Sandbox> = LazyLock::new(|| sandbox(|_| {}));

fn sandbox(adjust: impl FnOnce(&mut Limits)) -> Sandbox {
    let mut limits = SANDBOX.limits().clone();
    limits.concurrency = 1;
    adjust(&mut limits);
    Sandbox::new(limits).unwrap()
}

fn load(sandbox: &Sandbox, wasm: &[u8]) -> Result<Plugin<RevertGate>, Fault> {
    Plugin::load(sandbox, wasm)
}

#[track_caller]
fn assert_fault_in(sandbox: &Sandbox, wasm: &[u8], cause: Cause, text: &str) {
    for _ in 0..3 {
        let result = load(sandbox, wasm).map_err(StepError::from).and_then(|plugin| plugin.decide(&window(0)));
        let Err(StepError::Fault(fault)) = result else { panic!("no fault: {result:?}") };
        assert_eq!(fault.cause(), cause, "{fault}");
        assert!(fault.to_string().contains(text), "{fault}");
    }
    let sound = load(sandbox, &Faulty::default().build()).unwrap();
    assert_eq!(sound.decide(&window(0)).unwrap().decision().reason, "ok");
}

#[track_caller]
fn assert_fault(faulty: Faulty, cause: Cause, text: &str) {
    assert_fault_in(&NARROW, &faulty.build(), cause, text);
}

fn deciding(decide: &str) -> Faulty<'_> {
    Faulty { decide, ..Faulty::default() }
}

#[test]
fn an_endless_loop_runs_out_of_fuel_wherever_it_is() {
    assert_fault(deciding(SPIN), Cause::OutOfFuel, "ran out of fuel");
    assert_fault(Faulty { realloc: SPIN, ..Faulty::default() }, Cause::OutOfFuel, "ran out of fuel");
    assert_fault(Faulty { post_return: SPIN, ..Faulty::default() }, Cause::OutOfFuel, "ran out of fuel");
    assert_fault(Faulty { start: SPIN, ..Faulty::default() }, Cause::Load, "ran out of fuel");
    let fills = "(loop $again (memory.fill (i32.const 0) (i32.const 0) (i32.const 65536)) (br $again))";
    assert_fault(deciding(fills), Cause::OutOfFuel, "ran out of fuel");
}

#[test]
fn a_loop_that_fuel_bounds_poorly_meets_the_deadline() {
    let sandbox = sandbox(|limits| (limits.fuel, limits.deadline) = (u64::MAX, Duration::from_millis(300)));
    let grows = deciding("(loop $again (drop (memory.grow (i32.const 0))) (br $again))").build();
    assert_fault_in(&sandbox, &grows, Cause::Deadline, "depends on load");
}

#[test]
fn deep_recursion_is_a_fault_even_on_a_thread_with_a_tiny_stack() {
    let wasm = deciding(RECURSE).build();
    let (sandbox, sound) = (NARROW.clone(), Faulty::default().build());
    let on_tiny_stack = move || {
        let Err(StepError::Fault(fault)) = load(&sandbox, &wasm).unwrap().decide(&window(0)) else { panic!() };
        assert_eq!(fault.cause(), Cause::StackOverflow);
        assert!(load(&sandbox, &sound).unwrap().decide(&window(0)).is_ok());
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(on_tiny_stack).unwrap().join().unwrap();
}

#[test]
fn allocating_without_end_names_the_memory_limit() {
    let allocates = deciding("(loop $again (drop (memory.grow (i32.const 100))) (br $again))");
    assert_fault(allocates, Cause::OutOfMemory, "memory limit of 134217728 bytes");
}

#[test]
fn a_trap_names_its_function() {
    assert_fault(deciding("(unreachable)"), Cause::Trap, "panicked or trapped (unreachable) in decide");
    assert_fault(deciding("(drop (i32.load (i32.const 70000)))"), Cause::Trap, "out of bounds");
}

#[test]
fn a_huge_result_is_refused_before_it_is_copied() {
    for huge in [slice(MESSAGE, 65536, 5_000_000), slice(VERDICTS, 65536, 400_000)] {
        assert_fault(Faulty { pages: 100, ..deciding(&huge) }, Cause::BadResult, "over the size limit");
    }
}

#[test]
fn a_result_that_breaks_the_contract_is_a_fault() {
    let store = |at: u32| format!("(i32.store8 (i32.const {at}) (i32.const 7))");
    for broken in [store(0), store(NEXT), slice(MESSAGE, 104, 1), slice(MESSAGE, 1 << 30, 1), slice(VERDICTS, 1, 1)] {
        assert_fault(deciding(&broken), Cause::BadResult, "breaks the contract");
    }
}

#[test]
fn reasons_and_texts_are_bounded() {
    let letters = "(memory.fill (i32.const 2000) (i32.const 97) (i32.const 5000))";
    let with = |at, length| format!("{letters} {}", slice(at, 2000, length));
    let verdict_without_reason = slice(VERDICTS, 200, 1);
    for bad in [slice(REASON, 102, 2), with(REASON, 0), with(REASON, 65), verdict_without_reason] {
        assert_fault(deciding(&bad), Cause::BadResult, "1 to 64 of a-z0-9_");
    }
    assert_fault(deciding(&with(MESSAGE, 4097)), Cause::BadResult, "over 4 KiB");
    assert_fault(deciding(&invalid(&with(4, 4097))), Cause::BadResult, "over 4 KiB");
    let longest = deciding(&(with(REASON, 64) + &with(MESSAGE, 4096))).build();
    assert!(load(&NARROW, &longest).unwrap().decide(&window(0)).is_ok());
}

fn invalid(field: &str) -> String {
    format!("(i32.store8 (i32.const 0) (i32.const 1)) {field}")
}

#[test]
fn a_plugin_may_call_only_a_custom_entry_invalid() {
    assert_fault(deciding(&invalid(&slice(4, 100, 2))), Cause::BadResult, "called a valid snapshot invalid");
    let refuses_custom = deciding(&invalid(&slice(4, 105, 18))).build();
    assert_fault_in(&NARROW, &refuses_custom, Cause::BadResult, "called a valid snapshot invalid");
    let tuned = load(&NARROW, &refuses_custom).unwrap().with_tunables(vec![Tunable::new("a", "b")]);
    assert!(matches!(tuned.decide(&window(0)), Err(StepError::Invalid(it)) if it.field == "settings.custom[0]"));

    let swapped_in = tuned.owning_tunables();
    assert!(matches!(swapped_in.decide(&window(0)), Err(StepError::Fault(fault)) if fault.cause() == Cause::BadResult));
    let mut with_entry = window(0);
    with_entry.settings.custom.push(Tunable::new("sent", "by the caller"));
    assert!(matches!(swapped_in.decide(&with_entry), Err(StepError::Invalid(_))));
}

#[test]
fn an_invalid_snapshot_is_invalid_whatever_the_plugin_does() {
    let mut snapshot = window(0);
    snapshot.settings.resend_after_seconds = Some(0);
    for decide in ["", "(unreachable)", &invalid(&slice(4, 100, 2))] {
        let result = load(&NARROW, &deciding(decide).build()).unwrap().decide(&snapshot);
        assert!(matches!(result, Err(StepError::Invalid(it)) if it.field == "settings.resend_after_seconds"));
    }
}

#[test]
fn a_forbidden_decision_names_its_rules() {
    let stands_down = deciding(&format!("(i32.store8 (i32.const {NEXT}) (i32.const 1))")).build();
    let Err(StepError::Forbidden(broken)) = load(&NARROW, &stands_down).unwrap().decide(&window(0)) else { panic!() };
    assert_eq!(broken.iter().map(|it| it.rule).collect::<Vec<_>>(), ["revert-gate.no_stand_down_in_revert_phase"]);
}

#[test]
fn what_is_not_a_sandboxed_component_does_not_load() {
    let sound = Faulty::default().build();
    let wasi = r#"(component (import "wasi:cli/environment@0.2.0" (instance (export "get-environment" (func)))))"#;
    let memories = format!("(component (core module $m (memory 1)) {})", "(core instance (instantiate $m))".repeat(3));
    for (wasm, text) in [
        (wat::parse_str(wasi).unwrap(), "`--target wasm32-unknown-unknown`"),
        (wat::parse_str(wasi).unwrap(), "imports wasi:cli/environment@0.2.0"),
        (Faulty::default().core_module(), "`wasm-tools component new`"),
        (sound[..sound.len() / 2].to_vec(), "would not load"),
        (Vec::new(), "empty"),
        (b"(component)".to_vec(), "not a WebAssembly binary"),
        (b"\x7fELF precompiled".to_vec(), "not a WebAssembly binary"),
        ([sound, vec![0; 8 << 20]].concat(), "over the size limit of 8388608 bytes"),
        (wat::parse_str(memories).unwrap(), "memories"),
        (wat::parse_str("(component (core module (memory 1) (memory 1) (memory 1)))").unwrap(), "memories"),
        (wat::parse_file(crate::project("fixtures/inputs/composed.wat")).unwrap(), "must export"),
        (wat::parse_str("(component (core module (memory i64 1)))").unwrap(), "memory64"),
        (
            <rollgate::rebaseline::Rebaseline as rollgate::Policy>::BUILTIN.to_vec(),
            "exports [rollgate:rebaseline/policy@2.0.0]",
        ),
    ] {
        assert_fault_in(&NARROW, &wasm, Cause::Load, text);
    }
    assert_fault(Faulty { pages: 3000, ..Faulty::default() }, Cause::Load, "memory");
    assert_fault(Faulty { extra: "(table 10000000 funcref)", ..Faulty::default() }, Cause::Load, "table");
}

#[test]
fn only_compatible_versions_of_the_contract_load() {
    for version in ["1.0.1", "1.1.0"] {
        let more = ("decide: func", "more: func(); decide: func");
        let extra = format!(r#"(func (export "rollgate:policy/revert-gate@{version}#more"))"#);
        let wasm = Faulty { version: Some(version), contract: more, extra: &extra, ..Faulty::default() }.build();
        assert!(load(&NARROW, &wasm).unwrap().decide(&window(0)).is_ok());
    }
    for version in ["2.0.0", "0.9.0", "1.0.0-rc1"] {
        let exports = format!("exports [rollgate:policy/revert-gate@{version}]");
        assert_fault(Faulty { version: Some(version), ..Faulty::default() }, Cause::Load, &exports);
    }
    let reordered = ("mode: mode,\n        claim: claim,", "claim: claim, mode: mode,");
    for contract in [("next: next,", "next: next, extra: u8,"), ("abort,", "abort, linger,"), reordered] {
        assert_fault(Faulty { contract, ..Faulty::default() }, Cause::Load, "its types are not those of");
    }
}

#[test]
fn nothing_carries_over_between_calls() {
    let decide = "(if (i32.or (global.get $called) (i32.or (i32.load (i32.const 5000)) (i32.load (i32.const 4000000)))) (then (unreachable)))
        (if (i32.ne (memory.grow (i32.const 1)) (i32.const 70)) (then (unreachable)))
        (global.set $called (i32.const 1)) (i32.store (i32.const 5000) (i32.const 1)) (i32.store (i32.const 4000000) (i32.const 1))";
    let wasm = Faulty { extra: "(global $called (mut i32) (i32.const 0))", pages: 70, ..deciding(decide) }.build();
    let plugin = load(&NARROW, &wasm).unwrap();
    assert!((0..20).all(|_| plugin.decide(&window(0)).is_ok()));
}

#[test]
fn results_do_not_depend_on_the_cpu() {
    let nan = "(f32.store (i32.const 300) (f32.div (f32.load (i32.const 304)) (f32.load (i32.const 304))))
        (if (i32.ne (i32.load (i32.const 300)) (i32.const 0x7fc00000)) (then (unreachable)))";
    assert!(load(&NARROW, &deciding(nan).build()).unwrap().decide(&window(0)).is_ok());
    let relaxed = "(component (core module (func (drop (i32x4.relaxed_trunc_f32x4_s (v128.const i64x2 0 0))))))";
    assert_fault_in(&NARROW, &wat::parse_str(relaxed).unwrap(), Cause::Load, "relaxed SIMD");
}

#[test]
fn more_callers_than_slots_wait_their_turn() {
    let busy = "(local.set 0 (i32.const 300000)) (loop $again (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))";
    let plugin = load(&sandbox(|limits| limits.concurrency = 2), &deciding(busy).build()).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| assert!((0..20).all(|_| plugin.decide(&window(0)).is_ok())));
        }
    });
}

#[test]
fn unusable_limits_are_an_error() {
    let mut limits = SANDBOX.limits().clone();
    limits.concurrency = 0;
    assert!(Sandbox::new(limits).is_err_and(|error| error.to_string().contains("concurrency")));
}

#[test]
fn a_function_that_would_cost_too_much_to_compile_is_refused_before_it_is() {
    let many_locals = format!("(local {}) {}", "i32 ".repeat(40_000), "(block (br_if 0 (local.get 0)))".repeat(2_000));
    for body in [
        "(loop (br_if 0 (local.get 0)))".repeat(48_000),
        "(drop (memory.grow (local.get 0)))".repeat(48_000),
        "(if (local.get 0) (then (call $heavy (i32.const 0))))".repeat(48_000),
        many_locals,
    ] {
        let extra = format!("(func $heavy (param i32) {body})");
        assert_fault(Faulty { extra: &extra, ..Faulty::default() }, Cause::Load, "too complex to compile");
    }
}

#[test]
fn the_compartments_of_one_call_share_one_deadline() {
    use rollgate::v2::rebaseline::{Budget, Memory, Rebaseline, Snapshot};
    // Each instance ends long before it would look at the clock.
    let plugin = Plugin::<Rebaseline>::builtin(&sandbox(|limits| limits.deadline = Duration::from_millis(20))).unwrap();
    let empty = |index: u32| (index.to_string(), Snapshot::new(Vec::new(), Budget::Count(1)));
    let error =
        plugin.apply_all(&mut Memory::default(), &mut Vec::from_iter((0..50_000).map(empty))).unwrap_err().error;
    assert!(matches!(error, StepError::Fault(fault) if fault.cause() == Cause::Deadline));
}
