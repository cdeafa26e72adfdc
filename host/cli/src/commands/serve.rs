use super::numbers;
use super::options::{Context, StoreOption};
use crate::files::CaseFiles;
use crate::logging;
use anyhow::{Result, ensure};
use bytesize::ByteSize;
use rollgate_server::http::Settings;
use rollgate_server::http::listen::{self, Address};
use rollgate_server::http::shutdown::Shutdown;
use rollgate_server::http::token::Token;
use rollgate_server::service::folder::Folder;
use rollgate_server::service::sidecar::Sidecar;
use rollgate_server::store::Missing;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Serve {
    /// HOST:PORT or unix:PATH
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420", value_parser = Address::parse)]
    listen: Address,
    /// A file that holds the bearer token, and may be rewritten. Any address but loopback needs one
    #[arg(long, value_name = "FILE", env = "ROLLGATE_TOKEN_FILE")]
    token_file: Option<PathBuf>,
    #[command(flatten)]
    store: StoreOption,
    /// Swap in each NAME.wasm of this folder when it changes and passes the gate
    #[arg(long, value_name = "DIR")]
    plugins: Option<PathBuf>,
    /// The team's cases, which a plugin from the folder must pass
    #[arg(long, value_name = "PATH", requires = "plugins")]
    cases: Vec<PathBuf>,
    /// Room for recorded calls, after compression. 0 records no `decide` calls
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = numbers::size)]
    journal_limit: ByteSize,
    /// Plugin calls at once. Each policy's `decide` and `apply` get a quarter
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
        let token = self.token_file.as_deref().map(Token::follow).transpose()?;
        ensure!(
            token.is_some() || self.listen.is_local(),
            "any address but loopback needs a bearer token: give --token-file"
        );
        let cases = CaseFiles::read(&self.cases)?.all_sound(&context.catalog)?;
        ensure!(self.cases.is_empty() || !cases.is_empty(), "--cases: found no case");
        let folder = self.plugins.map(|path| Folder::new(path, cases, context.limits.max_plugin_size.as_u64()));

        let (sandbox, store) = (context.sandbox_for(self.concurrency)?, self.store.open(Missing::Create)?);
        let record_decide = self.journal_limit.as_u64() > 0;
        if record_decide && store.journal_size()?.1 != self.journal_limit.as_u64() {
            store.set_journal_limit(self.journal_limit.as_u64())?;
        }
        let sidecar = Sidecar::start(context.host(sandbox, store), record_decide, folder)?;
        let (max_connections, max_queue) = (self.max_connections.into(), self.max_queue.into());
        let settings = Settings {
            token,
            read_timeout: self.read_timeout.into(),
            max_connections,
            max_queue,
            dropped_log_lines: log.dropped_lines(),
        };
        listen::serve(sidecar.clone(), &self.listen, &settings, shutdown)?;
        sidecar.flush();
        Ok(ExitCode::SUCCESS)
    }
}
