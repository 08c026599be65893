//! Fetches a partial clone's missing objects with the user's own git, which has the remote's credentials.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use crate::engine::repo::{ObjectFetcher, Repository};

/// The command that git itself runs for a missing object. Maintenance is off, since it would repack files being read.
const FETCH: [&str; 14] = [
    "-c",
    "fetch.negotiationAlgorithm=noop",
    "-c",
    "maintenance.auto=false",
    "-c",
    "gc.auto=0",
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--filter=blob:none",
    "--stdin",
    "--",
];

pub struct GitFetcher {
    git_dir: PathBuf,
    /// The folder against which a remote's relative path is resolved.
    top: PathBuf,
    /// Further variables for git.
    variables: Vec<(String, String)>,
}

impl GitFetcher {
    pub fn new(repository: &Repository, variables: Vec<(String, String)>) -> Self {
        let git_dir = repository.git_dir();
        let top = repository.work_dir().unwrap_or(git_dir.as_path()).to_owned();
        Self { git_dir, top, variables }
    }

    fn run(&self, remote: &str, ids: &[String]) -> io::Result<Output> {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(&self.git_dir).args(FETCH).arg(remote).current_dir(&self.top);
        git.envs(self.variables.clone());
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // Ignore a write error: if git exits before reading all its input, its own message says why.
            let _ = writeln!(input, "{}", ids.join("\n"));
        }
        child.wait_with_output()
    }
}

impl ObjectFetcher for GitFetcher {
    fn fetch(&self, remote: &str, ids: &[String]) -> Result<(), String> {
        let output = self.run(remote, ids).map_err(|error| format!("git could not be run: {error}"))?;
        if output.status.success() { Ok(()) } else { Err(cause_of_failure(&output)) }
    }
}

/// The line in which git says why it failed.
pub fn cause_of_failure(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    match cause.or(said.lines().next()) {
        Some(cause) => cause.trim_end_matches('.').to_owned(),
        None => format!("git ended with {}", output.status),
    }
}
