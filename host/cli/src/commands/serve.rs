//! `serve`: runs the server.

use super::numbers;
use super::options::{Context, StoreOption};
use crate::case_files::{self, CaseFiles};
use crate::logging;
use anyhow::{Result, ensure};
use bytesize::ByteSize;
use rollgate::Sandbox;
use rollgate_server::http::Settings;
use rollgate_server::http::listen::{self, Address};
use rollgate_server::http::shutdown::Shutdown;
use rollgate_server::http::token::Token;
use rollgate_server::service::folder::Folder;
use rollgate_server::service::sidecar::{self, Options, Sidecar};
use rollgate_server::source::{Keys, PublicKey};
use rollgate_server::store::Missing;
use std::path::PathBuf;
use std::process::ExitCode;

// The chart and Go's `rollgatetest` put a user's flags after their own, so the last of a repeated flag counts.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Serve {
    /// HOST:PORT, unix:PATH, or on Linux unix:@NAME for a socket with no file
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420", value_parser = Address::parse)]
    listen: Address,
    /// A file that holds the bearer token, and may be rewritten. Any address but loopback needs one
    #[arg(long, value_name = "FILE", env = "ROLLGATE_TOKEN_FILE")]
    token_file: Option<PathBuf>,
    /// Run as a controller's child: read the token from the first line of standard input, and stop when that closes
    #[arg(long)]
    supervised: bool,
    #[command(flatten)]
    store: StoreOption,
    /// Follow each NAME.wasm and NAME.plugin.yaml of this folder: swap in what changes and passes the gate
    #[arg(long, value_name = "DIR")]
    plugins: Option<PathBuf>,
    /// The team's cases, which a plugin from the folder must pass
    #[arg(long, value_name = "PATH", requires = "plugins")]
    cases: Vec<PathBuf>,
    /// Never let the built-in plugin decide this policy. With none of the team's, the server is not ready
    #[arg(long, value_name = "POLICY", value_delimiter = ',', env = "ROLLGATE_REQUIRE")]
    require: Vec<String>,
    /// Run no plugin or rules without a cosign signature from this public key. If given again, either key will do
    #[arg(long, value_name = "FILE", env = "ROLLGATE_KEY")]
    key: Vec<PathBuf>,
    /// Count a new plugin's strikes, but leave the rollback to an operator
    #[arg(long)]
    no_auto_rollback: bool,
    /// Room for the journal, after compression. 0 records no `decide` calls [default: as it is; 64MiB in a new store]
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    journal_limit: Option<ByteSize>,
    /// Delete a settled subject that has had no call for this long. 0 never does [default: as it is; 0 in a new store]
    #[arg(long, value_name = "TIME")]
    forget_settled_after: Option<humantime::Duration>,
    /// Plugin calls at once. Each policy's `decide` and `apply` get a quarter, and no policy crowds out another
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = numbers::whole::<u32>)]
    concurrency: u32,
    /// Calls that may wait, for each policy's `decide` and for its `apply`
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = numbers::whole::<u16>)]
    max_queue: u16,
    /// Open connections
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = numbers::positive::<u16>)]
    max_connections: u16,
    /// Time for a request's headers to arrive, idle time included, and again for its body and for its answer to be read
    #[arg(long, value_name = "TIME", default_value = "15s")]
    read_timeout: humantime::Duration,
}

impl Serve {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let shutdown = Shutdown::watch()?;
        let log = logging::start();
        let token = self.token(&shutdown)?;
        ensure!(
            token.is_some() || self.listen.is_local(),
            "any address but loopback needs a bearer token: give --token-file"
        );
        let record_decide = self.journal_limit != Some(ByteSize(0));
        let keys: Keys = self.key.iter().map(|path| PublicKey::read(path)).collect::<Result<_>>()?;
        let options = Options {
            record_decide,
            folder: self.folder(context)?,
            required: self.require.iter().map(|name| Ok(context.policy(name)?.name.into())).collect::<Result<_>>()?,
            auto_rollback: !self.no_auto_rollback,
            keys: (!self.key.is_empty()).then_some(keys),
        };

        let mut limits = context.sandbox_limits(self.concurrency);
        sidecar::share_among_policies(&mut limits, &context.catalog);
        let (sandbox, store) = (Sandbox::new(limits)?, self.store.open(Missing::Create)?);
        if let Some(limit) = self.journal_limit.filter(|_| record_decide) {
            store.set_journal_limit(limit.as_u64())?;
        }
        if let Some(lifetime) = self.forget_settled_after {
            store.set_settled_lifetime(Some(*lifetime).filter(|lifetime| !lifetime.is_zero()))?;
        }
        let sidecar = Sidecar::start(context.host(sandbox, store), options)?;
        let (max_connections, max_queue) = (self.max_connections.into(), self.max_queue.into());
        let settings = Settings {
            token,
            console: self.supervised,
            read_timeout: self.read_timeout.into(),
            max_connections,
            max_queue,
            dropped_log_lines: log.dropped_lines(),
        };
        let served = listen::serve(sidecar.clone(), &self.listen, &settings, shutdown);
        sidecar.stop(served.is_ok());
        served.map(|()| ExitCode::SUCCESS)
    }

    fn token(&self, shutdown: &Shutdown) -> Result<Option<Token>> {
        if !self.supervised {
            return self.token_file.as_deref().map(Token::follow).transpose();
        }
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        shutdown.watch_pipe(std::io::stdin())?;
        Token::fixed(&line).map(Some)
    }

    fn folder(&self, context: &Context) -> Result<Option<Folder>> {
        let Some(path) = self.plugins.clone() else { return Ok(None) };
        let cases = CaseFiles::read(&self.cases)?.all_sound(&context.catalog)?;
        ensure!(self.cases.is_empty() || !cases.is_empty(), "--cases: found no case");
        // Kubernetes and Docker set HOSTNAME, and keep it when they restart a container.
        let server_name = format!("{} {}", std::env::var("HOSTNAME").unwrap_or_default(), self.listen);
        Ok(Some(Folder {
            path,
            cases,
            read_cases: case_files::read_for_server,
            max_plugin_bytes: context.limits.max_plugin_size.as_u64(),
            server_name,
        }))
    }
}
