//! Reaches the first of the servers that an address names.

use super::errors::{describe, refusal};
use super::options::Options;
use super::tls::Tls;
use crate::store::{Result, StoreError};
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::Duration;
use tokio::time::timeout;
use tokio_postgres::config::{ChannelBinding, SslNegotiation, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

const DEFAULT_PORT: u16 = 5432;
/// libpq would wait for ever, and so would every call that needs the connection.
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

struct Server {
    /// A name, an IP address, or the folder of a Unix socket.
    host: String,
    /// Given by `hostaddr`, in which case the name serves only to check the certificate.
    address: Option<IpAddr>,
    port: u16,
}

pub struct Connector {
    servers: Vec<Server>,
    in_random_order: bool,
    /// For each address of each server, from the first packet until the login is done.
    timeout: Duration,
    /// All but the server.
    config: Config,
    tls: Tls,
}

/// A connection that a task on the current runtime drives.
pub struct Connected {
    pub client: Client,
    /// For the second connection that cancelling a statement takes.
    pub tls: MakeRustlsConnect,
}

impl Connector {
    pub fn new(address: &str) -> Result<Self> {
        let options = Options::read(address)?;
        let tls = Tls::new(&options)?;
        let mut config = login(&options)?;
        config.ssl_mode(tls.encryption());
        set_tcp_options(&mut config, &options)?;
        Ok(Self {
            servers: servers(&options)?,
            in_random_order: options.choice("load_balance_hosts", &[("disable", false), ("random", true)])?
                == Some(true),
            timeout: duration(&options, "connect_timeout", Duration::from_secs)?.unwrap_or(DEFAULT_CONNECT_TIMEOUT),
            config,
            tls,
        })
    }

    /// The error says what became of each server.
    pub async fn connect(&self) -> Result<Connected> {
        let tls = self.tls.connector()?;
        let mut servers: Vec<_> = self.servers.iter().enumerate().collect();
        if self.in_random_order {
            let random = RandomState::new();
            servers.sort_by_key(|(position, _)| random.hash_one(position));
        }
        let mut failures = Vec::new();
        for (_, server) in servers {
            match self.connect_to(server, &tls).await {
                Ok(client) => return Ok(Connected { client, tls }),
                Err(why) => failures.push(format!("PostgreSQL at {}, port {}: {why}", server.host, server.port)),
            }
        }
        Err(StoreError::Failed(failures.join("; ")))
    }

    /// The client crate could try the addresses itself, but would wait without end on one that accepts and is silent.
    async fn connect_to(&self, server: &Server, tls: &MakeRustlsConnect) -> std::result::Result<Client, String> {
        let mut failures = Vec::new();
        for config in self.configs_for(server).await? {
            match timeout(self.timeout, config.connect(tls.clone())).await {
                Ok(Ok((client, connection))) => {
                    tokio::spawn(connection);
                    return Ok(client);
                }
                Ok(Err(error)) => failures.push(describe(&error)),
                Err(_) => failures.push(format!("it did not answer within {:?}", self.timeout)),
            }
        }
        failures.dedup();
        Err(failures.join(", then "))
    }

    /// One for each address that the server has.
    async fn configs_for(&self, server: &Server) -> std::result::Result<Vec<Config>, String> {
        let mut config = self.config.clone();
        config.host(&server.host).port(server.port);
        let addresses = match server.address {
            Some(address) => vec![address],
            None if server.host.starts_with('/') => return Ok(vec![config]),
            None => {
                let found = timeout(self.timeout, tokio::net::lookup_host((&*server.host, server.port))).await;
                let found = found.map_err(|_| format!("its name was not resolved within {:?}", self.timeout))?;
                found.map_err(|error| error.to_string())?.map(|address| address.ip()).collect()
            }
        };
        Ok(addresses.into_iter().map(|address| config.clone().hostaddr(address).clone()).collect())
    }
}

fn servers(options: &Options) -> Result<Vec<Server>> {
    let (hosts, addresses, ports) = (options.list("host"), options.list("hostaddr"), options.list("port"));
    let count = hosts.len().max(addresses.len());
    if [&hosts, &addresses].iter().any(|list| ![0, count].contains(&list.len()))
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(refusal(
            "host, hostaddr and port must list as many entries each, or there must be one port for all",
        ));
    }
    let entry = |list: &[&'_ str], position: usize| {
        list.get(position).or(list.first()).filter(|entry| !entry.is_empty()).map(ToString::to_string)
    };
    let server = |position| {
        let address = entry(&addresses, position);
        let host = entry(&hosts, position).or(address.clone());
        let port = entry(&ports, position).map_or(Ok(DEFAULT_PORT), |port| port.parse());
        Ok(Server {
            host: host
                .ok_or_else(|| refusal("name a host, or the folder of a Unix socket as in host=/run/postgresql"))?,
            address: address
                .map(|address| address.parse())
                .transpose()
                .map_err(|_| refusal("hostaddr is no IP address"))?,
            port: port.map_err(|_| refusal(format!("{} is no port number", options.source("port"))))?,
        })
    };
    (0..count.max(1)).map(server).collect()
}

fn login(options: &Options) -> Result<Config> {
    let mut config = Config::new();
    if let Some(user) = options.get("user") {
        config.user(user);
    }
    if let Some(password) = options.get("password") {
        config.password(password);
    }
    if let Some(database) = options.get("dbname") {
        config.dbname(database);
    }
    if let Some(settings) = options.get("options") {
        config.options(settings);
    }
    let name = options.get("application_name").or(options.get("fallback_application_name"));
    config.application_name(name.unwrap_or("rollgate"));

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    config.channel_binding(options.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer));
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    config.ssl_negotiation(options.choice("sslnegotiation", &negotiations)?.unwrap_or(SslNegotiation::Postgres));
    let targets = [
        ("any", TargetSessionAttrs::Any),
        ("read-write", TargetSessionAttrs::ReadWrite),
        ("primary", TargetSessionAttrs::ReadWrite),
        ("read-only", TargetSessionAttrs::ReadOnly),
    ];
    config.target_session_attrs(options.choice("target_session_attrs", &targets)?.unwrap_or(TargetSessionAttrs::Any));
    Ok(config)
}

fn set_tcp_options(config: &mut Config, options: &Options) -> Result<()> {
    config.keepalives(options.number::<u64>("keepalives")? != Some(0));
    if let Some(idle) = duration(options, "keepalives_idle", Duration::from_secs)? {
        config.keepalives_idle(idle);
    }
    if let Some(interval) = duration(options, "keepalives_interval", Duration::from_secs)? {
        config.keepalives_interval(interval);
    }
    if let Some(count @ 1..) = options.number("keepalives_count")?.or(options.number("keepalives_retries")?) {
        config.keepalives_retries(count);
    }
    if let Some(timeout) = duration(options, "tcp_user_timeout", Duration::from_millis)? {
        config.tcp_user_timeout(timeout);
    }
    Ok(())
}

/// Zero or less asks for the default.
fn duration(options: &Options, name: &str, in_unit: fn(u64) -> Duration) -> Result<Option<Duration>> {
    Ok(options.number::<i32>(name)?.filter(|count| *count > 0).map(|count| in_unit(count.unsigned_abs().into())))
}
