//! The same policy with no world, for the tests of what `verify` and `swap` then say.

fn main() -> std::process::ExitCode {
    rollgate_cli::main(rollgate::json::Catalog::default().with::<own_policy::Retention>())
}
