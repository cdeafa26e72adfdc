//! The credentials that `docker login`, `oras login` or a Kubernetes pull secret hold for a registry.

use crate::files;
use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use std::env;
use std::path::PathBuf;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// The second is the key of a pull secret, and so the name of its file when the secret is mounted.
const FILE_NAMES: [&str; 2] = ["config.json", ".dockerconfigjson"];
/// `docker login` keeps Docker Hub's credentials under this name.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// What a credential helper prints, as it fails, for a registry that it does not know.
const HELPER_HAS_NONE: &str = "credentials not found";

fn config_file() -> Option<PathBuf> {
    let chosen = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(env::home_dir()?.join(".docker")))?;
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.exists())
}

/// Read afresh for each pull, so that a rotated secret takes effect. This may run a credential helper.
pub fn for_registry(registry: &str) -> Result<RegistryAuth> {
    let Some(file) = config_file() else { return Ok(RegistryAuth::Anonymous) };
    let config = files::read_text(&file, MAX_FILE_BYTES)?;
    let names = if registry == "docker.io" { &[DOCKER_HUB, registry][..] } else { &[registry] };
    for name in names {
        match docker_credential::get_credential_from_reader(config.as_bytes(), name) {
            Ok(DockerCredential::UsernamePassword(user, password)) => return Ok(RegistryAuth::Basic(user, password)),
            Ok(DockerCredential::IdentityToken(_)) => {
                bail!("{} gives an identity token for {registry}; log in with a user and a password", file.display())
            }
            Err(CredentialRetrievalError::NoCredentialConfigured) => {}
            Err(CredentialRetrievalError::HelperFailure { stdout, .. }) if stdout.contains(HELPER_HAS_NONE) => {}
            Err(error) => {
                return Err(error)
                    .with_context(|| format!("cannot get {registry}'s credentials by {}", file.display()));
            }
        }
    }
    Ok(RegistryAuth::Anonymous)
}
