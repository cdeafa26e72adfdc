//! What a command asks: a store, or a running server.

use super::options::StoreOption;
use anyhow::{Context, Result, ensure};
use rollgate_server::http::client::Client;
use rollgate_server::http::console;
use rollgate_server::http::listen::Address;
use rollgate_server::store::may_hold_password;
use std::path::PathBuf;

/// The value of `--server` that means the child of a controller in this container.
const CHILD: &str = "child";

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub store: StoreOption,
    /// Ask a running server instead: HOST:PORT, unix:PATH, or `child` for the one that a controller here has started
    #[arg(long, value_name = "ADDR")]
    server: Option<String>,
    /// A file that holds that server's bearer token
    #[arg(long, value_name = "FILE", env = "ROLLGATE_TOKEN_FILE")]
    token_file: Option<PathBuf>,
}

impl Source {
    /// None if the command is to use the store.
    pub fn client(&self) -> Result<Option<Client>> {
        let Some(server) = &self.server else { return Ok(None) };
        ensure!(self.store.if_not_default().is_none(), "give --store or --server, not both");
        if server == CHILD {
            return Ok(Some(Client::new(console::find()?, None)?));
        }
        let address = server.strip_prefix("http://").map_or(server.as_str(), |url| url.trim_end_matches('/'));
        let address = Address::parse(address).context("--server")?;
        Ok(Some(Client::new(address, self.token_file.as_deref())?))
    }

    pub fn is_server(&self) -> bool {
        self.server.is_some()
    }

    /// A line of shell that runs `rollgate` with these arguments, on the same store or server as this command.
    pub fn command(&self, arguments: &str) -> String {
        let mut line = format!("rollgate {arguments}");
        if let Some(server) = &self.server {
            line += &flag("server", server);
            if let Some(file) = self.token_file.as_ref().filter(|_| server != CHILD) {
                line += &flag("token-file", &file.to_string_lossy());
            }
        } else if let Some(store) = self.store.if_not_default() {
            // This line may end up in a page or a chat.
            line += &if may_hold_password(store) { r#" --store "$STORE_URL""#.into() } else { flag("store", store) };
        }
        line
    }
}

/// A flag and its value for a line of shell, with a space before them.
pub fn flag(name: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!(" --{name}{separator}{}", quoted(value))
}

/// One word of shell, which is also safe to print on a terminal.
fn quoted(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte)) {
        text.into()
    } else if rollgate_model::printable(text) == text {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        format!("$'{}'", text.as_bytes().escape_ascii())
    }
}
