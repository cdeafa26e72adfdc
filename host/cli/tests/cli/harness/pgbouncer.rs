//! A real PgBouncer that pools transactions in front of a [`Postgres`].

use super::eventually;
use super::postgres::{PASSWORD, Postgres, free_port};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

pub struct PgBouncer {
    port: u16,
    process: Child,
}

impl PgBouncer {
    /// All clients share so many connections to the server.
    pub fn new(postgres: &Postgres, backends: u32) -> Self {
        let (folder, port) = (postgres.folder.path(), free_port());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users.txt\n\
             pool_mode = transaction\ndefault_pool_size = {backends}\nserver_round_robin = 1\n",
            postgres.port
        );
        std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
        std::fs::write(folder.join("users.txt"), format!("\"rollgate\" \"{PASSWORD}\"\n")).unwrap();
        let log = std::fs::File::create(folder.join("pgbouncer.log")).unwrap();
        let is_root = log.metadata().unwrap().uid() == 0;
        let mut command = Command::new("pgbouncer");
        command.args(is_root.then_some("--user=nobody")).arg("pgbouncer.ini").current_dir(folder);
        let mut pooler = Self { port, process: command.stdin(Stdio::null()).stderr(log).spawn().unwrap() };
        eventually("PgBouncer listens", || {
            let log = std::fs::read_to_string(folder.join("pgbouncer.log")).unwrap();
            assert!(pooler.process.try_wait().unwrap().is_none(), "{log}");
            log.contains("process up")
        });
        pooler
    }

    pub fn url(&self) -> String {
        format!("postgres://rollgate:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
