//! libpq's connection options: which of them are supported, and the variables that fill them in.

use super::errors::refusal;
use super::syntax;
use crate::store::{Result, StoreError};
use std::collections::HashMap;
use std::str::FromStr;

/// An option that libpq knows.
struct Known {
    name: &'static str,
    /// Empty if no variable is read for it.
    variable: &'static str,
    /// None if it is supported. Else the values that ask for what happens anyway; any other is refused.
    only: Option<&'static [&'static str]>,
}

const fn supported(name: &'static str, variable: &'static str) -> Known {
    Known { name, variable, only: None }
}

const fn only(name: &'static str, variable: &'static str, values: &'static [&'static str]) -> Known {
    Known { name, variable, only: Some(values) }
}

/// An unsupported option is listed if it has a harmless value, or a variable that could demand more safety.
const KNOWN: &[Known] = &[
    supported("application_name", "PGAPPNAME"),
    supported("channel_binding", "PGCHANNELBINDING"),
    supported("connect_timeout", "PGCONNECT_TIMEOUT"),
    supported("dbname", "PGDATABASE"),
    supported("fallback_application_name", ""),
    supported("host", "PGHOST"),
    supported("hostaddr", "PGHOSTADDR"),
    supported("keepalives", ""),
    supported("keepalives_count", ""),
    supported("keepalives_idle", ""),
    supported("keepalives_interval", ""),
    supported("keepalives_retries", ""),
    supported("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    supported("options", "PGOPTIONS"),
    supported("password", "PGPASSWORD"),
    supported("port", "PGPORT"),
    supported("requiressl", "PGREQUIRESSL"),
    supported("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    supported("sslcert", "PGSSLCERT"),
    supported("sslkey", "PGSSLKEY"),
    supported("sslmode", "PGSSLMODE"),
    supported("sslnegotiation", "PGSSLNEGOTIATION"),
    supported("sslrootcert", "PGSSLROOTCERT"),
    supported("target_session_attrs", "PGTARGETSESSIONATTRS"),
    supported("tcp_user_timeout", ""),
    supported("user", "PGUSER"),
    only("client_encoding", "", &["UTF8", "utf8", "UTF-8", "utf-8"]),
    only("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    only("require_auth", "PGREQUIREAUTH", &[]),
    only("requirepeer", "PGREQUIREPEER", &[]),
    only("service", "PGSERVICE", &[]),
    only("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
    only("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    only("sslcompression", "", &["0"]),
    only("sslcrl", "PGSSLCRL", &[]),
    only("sslcrldir", "PGSSLCRLDIR", &[]),
    only("sslsni", "PGSSLSNI", &["1"]),
];

/// The options of one `--store`, over those of the environment.
pub struct Options {
    written: HashMap<&'static str, String>,
    from_environment: HashMap<&'static str, String>,
}

impl Options {
    pub fn read(address: &str) -> Result<Self> {
        let mut written = HashMap::new();
        for pair in syntax::parse(address)? {
            let known = KNOWN.iter().find(|known| known.name == pair.name).ok_or_else(|| unknown(&pair.name))?;
            written.insert(known.name, pair.value);
        }
        let variables = KNOWN.iter().filter(|known| !known.variable.is_empty());
        let from_environment = variables
            .filter_map(|known| Some((known.name, std::env::var_os(known.variable)?.to_string_lossy().into_owned())))
            .collect();
        let options = Self { written, from_environment };
        for known in KNOWN {
            if let (Some(harmless), Some(value)) = (known.only, options.get(known.name))
                && !harmless.contains(&value)
            {
                let except = harmless.first().map(|value| format!(", other than as {value}")).unwrap_or_default();
                return Err(refusal(format!("{} is not supported{except}", options.source(known.name))));
            }
        }
        Ok(options)
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.written.get(name).or(self.from_environment.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The option as if `--store` had left it out.
    pub fn in_environment(&self, name: &str) -> Option<&str> {
        self.from_environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The entries of an option that has one for each host.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|value| value.split(',').map(str::trim).collect()).unwrap_or_default()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let not_a_number = |_| refusal(format!("{} must be a whole number", self.source(name)));
        self.get(name).map(|value| value.trim().parse().map_err(not_a_number)).transpose()
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.get(name).map(|value| choose(&self.source(name), value, choices)).transpose()
    }

    /// For a message: the option's name, and its variable if the value came from there.
    pub fn source(&self, name: &str) -> String {
        match KNOWN.iter().find(|known| known.name == name) {
            Some(known) if !self.written.contains_key(name) && self.from_environment.contains_key(name) => {
                format!("{name} (from {})", known.variable)
            }
            _ => name.into(),
        }
    }
}

pub fn choose<T: Copy>(source: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(word, _)| *word == value).map(|(_, meaning)| *meaning);
    chosen.ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        refusal(format!("{source} is one of {}", words.join(", ")))
    })
}

fn unknown(name: &str) -> StoreError {
    // Anything else may be a piece of a password.
    let looks_like_an_option = name.len() <= 32 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if looks_like_an_option { refusal(format!("the option {name} is not supported")) } else { syntax::unreadable_url() }
}
