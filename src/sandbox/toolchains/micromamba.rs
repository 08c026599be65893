//! Lists and installs conda-forge's packages with micromamba. The caller holds the cache's lock.

use std::env::consts::{ARCH, OS};
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::run_outside;
use crate::engine::model::Cancellation;
use crate::engine::tools::provision::ProvisionError;
use crate::sandbox::folder::remove_tree;
use crate::sandbox::host::{Host, children};

/// The micromamba release to download if micromamba is not on `PATH`.
const RELEASE: &str = "micromamba-2.9.0-0";
const FETCH_TIMEOUT: Duration = Duration::from_secs(1200);
const PASSED_VARIABLES: [&str; 8] =
    ["PATH", "TMPDIR", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"];

/// The conda platform name of this machine, and the SHA-256 of the `RELEASE` archive for that platform.
pub fn pinned_archive() -> Option<(&'static str, &'static str)> {
    match (OS, ARCH) {
        ("linux", "x86_64") => Some(("linux-64", "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd")),
        ("linux", "aarch64") => {
            Some(("linux-aarch64", "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f"))
        }
        _ => None,
    }
}

pub struct Micromamba<'a> {
    pub host: &'a Host,
    pub channel: &'a str,
    /// Its own folder, for the channel's index and for downloads.
    pub root: PathBuf,
    pub cancellation: &'a Cancellation,
}

impl Micromamba<'_> {
    pub fn versions(&self, package: &str) -> Result<Vec<String>, ProvisionError> {
        let mut command = self.command("search")?;
        command.arg(package);
        let answer = self.run(command)?;
        let builds = answer["result"]["pkgs"].as_array().into_iter().flatten();
        let mut versions: Vec<_> = builds.filter_map(|build| Some(build["version"].as_str()?.to_owned())).collect();
        versions.dedup();
        Ok(versions)
    }

    /// Installs the first package at exactly `version`, and the others at any compatible version.
    pub fn install(&self, packages: &[&str], version: &str, prefix: &Path) -> Result<(), ProvisionError> {
        let mut command = self.command("create")?;
        command.args(["--yes", "--prefix"]).arg(prefix);
        command.args(packages.iter().take(1).map(|package| format!("{package}=={version}")));
        command.args(packages.iter().skip(1));
        // Delete downloads before, since an interrupted fetch may have left truncated files, and after, since keeping
        // them would double the cache's size.
        self.delete_downloads()?;
        let installed = self.run(command);
        self.delete_downloads()?;
        installed.map(drop)
    }

    fn delete_downloads(&self) -> io::Result<()> {
        let downloads = children(&self.root.join("pkgs"));
        downloads.iter().filter(|path| !path.ends_with("cache")).try_for_each(|path| remove_tree(path))
    }

    /// Reads none of the user's conda settings, which could add channels.
    fn command(&self, action: &str) -> Result<Command, ProvisionError> {
        fs::create_dir_all(&self.root)?;
        let mut command = Command::new(self.program()?);
        command.args([action, "--no-rc", "--override-channels", "--channel", self.channel, "--json"]);
        command.current_dir(&self.root).env_clear().env("HOME", &self.root).env("MAMBA_ROOT_PREFIX", &self.root);
        command.envs(PASSED_VARIABLES.iter().filter_map(|name| Some((name, self.host.get(name)?))));
        command.envs(self.host.get("SSL_CERT_FILE").map(|file| ("MAMBA_SSL_VERIFY", file)));
        Ok(command)
    }

    fn run(&self, command: Command) -> Result<Value, ProvisionError> {
        let finished = run_outside(command, FETCH_TIMEOUT, self.cancellation)?;
        let answer: Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
        if finished.succeeded() {
            return Ok(answer);
        }
        let log = answer["log_history"].as_array().into_iter().flatten();
        let mut errors = log.filter(|entry| entry["level"] == "error" || entry["level"] == "critical");
        let message = errors.find_map(|entry| entry["message"].as_str()).unwrap_or(&finished.stderr);
        let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
        Err(failure(if lines.is_empty() { "micromamba did not finish".into() } else { lines.join(" ") }))
    }

    fn program(&self) -> Result<PathBuf, ProvisionError> {
        let own = self.root.join(RELEASE);
        if let Some(found) = self.host.find("micromamba").or_else(|| own.is_file().then(|| own.clone())) {
            return Ok(found);
        }
        let missing = || ProvisionError::Unavailable("others are fetched with micromamba. Put it on PATH".into());
        let (platform, checksum) = pinned_archive().ok_or_else(missing)?;
        let archive = download(&format!("{}/{platform}/{RELEASE}.tar.bz2", self.channel))
            .map_err(|error| failure(format!("micromamba could not be downloaded: {error}")))?;
        if hex::encode(Sha256::digest(&archive)) != checksum {
            return Err(failure("the download of micromamba has the wrong checksum".into()));
        }
        let mut tar = Vec::new();
        bzip2::read::MultiBzDecoder::new(archive.as_slice()).read_to_end(&mut tar)?;
        let program = file_in_tar(&tar, "bin/micromamba").ok_or_else(missing)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
        file.write_all(program)?;
        file.as_file().set_permissions(Permissions::from_mode(0o755))?;
        file.as_file().sync_all()?;
        file.into_temp_path().persist(&own).map_err(io::Error::from)?;
        Ok(own)
    }
}

fn failure(cause: String) -> ProvisionError {
    ProvisionError::Unavailable(format!(
        "fetching from conda-forge failed ({cause}). Install it, or name a mirror in SPRAG_CONDA_MIRROR"
    ))
}

fn download(url: &str) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    reqwest::blocking::Client::builder()
        .build()?
        .get(url)
        .send()?
        .error_for_status()?
        .take(64 << 20)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A minimal tar reader, enough for the pinned archives: each file is a header block, then its content in whole blocks.
fn file_in_tar<'a>(mut tar: &'a [u8], name: &str) -> Option<&'a [u8]> {
    const BLOCK: usize = 512;
    loop {
        let (header, rest) = tar.split_at_checked(BLOCK)?;
        let size = usize::from_str_radix(str::from_utf8(&header[124..135]).ok()?, 8).ok()?;
        if header[..100].split(|byte| *byte == 0).next()? == name.as_bytes() {
            return rest.get(..size);
        }
        tar = rest.get(size.next_multiple_of(BLOCK)..)?;
    }
}
