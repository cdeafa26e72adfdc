//! The command line.

mod apply;
mod build;
mod eval;
mod log;
mod new;
mod numbers;
mod options;
mod replay;
mod rules;
mod schema;
mod serve;
mod show;
mod simulate;
mod source;
mod status;
mod subjects;
mod swap;
mod test;
mod verify;
mod versions;

use crate::output::{self, Output, USAGE};
use clap::{CommandFactory, Parser, Subcommand};
use options::{Context, Limits};
use rollgate::json::{Catalog, Failure};
use rollgate_model::Worlds;
use std::io::{self, Write};
use std::process::ExitCode;

/// Sandboxed WebAssembly policy plugins for controllers, behind a guard that no plugin can get round.
#[derive(Parser)]
#[command(name = "rollgate", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object a line, as when output is piped
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    limits: Limits,
}

/// What a shell reports for a process that SIGPIPE ended.
const BROKEN_PIPE: u8 = 141;

const AFTER_HELP: &str = "POLICY is supersession, rebaseline or revert-gate.

Exit codes: 0 done; 1 a check found something; 2 bad usage or input; 3 the plugin or the rules failed; \
4 the guard or the team's rules refused; 5 a conflict, or the store, a server or a registry failed.";

#[derive(Subcommand)]
enum Command {
    /// Decide on each snapshot, storing nothing
    Eval(eval::Eval),
    /// Run case files and folders
    Test(test::Test),
    /// For each snapshot: fill in what is remembered, decide, guard, commit and print the effects
    Apply(apply::Apply),
    /// Clear a stopped rollout and its counters, keeping the open batch
    Reset(subjects::Edit),
    /// Delete a subject, or one of its compartments
    Forget(subjects::Edit),
    /// List the subjects: which are stopped or stuck, since when, and why
    Subjects(subjects::Subjects),
    /// Tell one subject's story: what holds it up, and what gets it going again
    Show(show::Show),
    /// Show the journal
    Log(log::Log),
    /// Run the sidecar
    Serve(serve::Serve),
    /// Check a plugin or the team's rules, then make it active or the shadow
    Swap(swap::Swap),
    /// Return to an earlier plugin, or to earlier rules
    Rollback(versions::Rollback),
    /// Make the shadow active
    Promote(versions::Promote),
    /// Show which plugins decide, and why
    Status(status::Status),
    /// Run the recorded snapshots through a plugin or rules, and show what would differ
    Replay(replay::Replay),
    /// Check a plugin against every order of events
    Verify(verify::Verify),
    /// Play one order of events and show its timeline
    Simulate(simulate::Simulate),
    /// Write a project to start from, for a plugin or for rules
    New(new::New),
    /// Build a project in Go or Rust into a plugin or rules
    Build(build::Build),
    /// Print a JSON Schema, or the sidecar's OpenAPI document
    Schema(schema::Schema),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub fn run(catalog: Catalog, worlds: Worlds) -> ExitCode {
    let Arguments { command, json, limits } = Arguments::parse();
    let context = &Context { catalog, worlds, limits, out: Output::new(json) };
    let prints_text = matches!(command, Command::Test(_) | Command::Serve(_));
    let result = match command {
        Command::Eval(command) => command.run(context),
        Command::Test(command) => command.run(context),
        Command::Apply(command) => command.run(context),
        Command::Reset(command) => command.reset(context),
        Command::Forget(command) => command.forget(context),
        Command::Subjects(command) => command.run(context),
        Command::Show(command) => command.run(context),
        Command::Log(command) => command.run(context),
        Command::Serve(command) => command.run(context),
        Command::Swap(command) => command.run(context),
        Command::Rollback(command) => command.run(context),
        Command::Promote(command) => command.run(context),
        Command::Status(command) => command.run(context),
        Command::Replay(command) => command.run(context),
        Command::Verify(command) => command.run(context),
        Command::Simulate(command) => command.run(context),
        Command::New(command) => command.run(context),
        Command::Build(command) => command.run(context),
        Command::Schema(command) => command.run(context),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| report(error, context.out, prints_text))
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "rollgate", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the error of a command, also as JSON unless the command `prints_text`, and returns its exit code.
fn report(error: anyhow::Error, out: Output, prints_text: bool) -> ExitCode {
    // As if ended by SIGPIPE: `| head` needs no message, but an `apply` cut short is no success.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::from(BROKEN_PIPE);
    }
    output::note(format!("{error:#}"));
    let failure = match error.downcast::<rollgate_server::store::StoreError>() {
        Ok(error) => Ok(error.into()),
        Err(error) => error.downcast::<Failure>(),
    };
    let Ok(failure) = failure else { return ExitCode::from(USAGE) };
    if out.json && !prints_text {
        let _ = out.either(&serde_json::json!({"error": failure}), String::new);
    }
    output::exit_code(&failure)
}
