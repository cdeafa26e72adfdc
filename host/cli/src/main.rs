fn main() -> std::process::ExitCode {
    rollgate_cli::main(Default::default())
}
