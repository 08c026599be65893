//! The job's checkout: fetches the commits that it lacks, and hides its stored login while the tests run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::app::action::Event;
use crate::engine::model::CommitId;
use crate::workflow::WorkflowError;

/// A shallow checkout is deepened by these steps until the two commits meet.
const DEPTHS: [&str; 3] = ["--depth=100", "--deepen=1000", "--unshallow"];
const REMOTE: &str = "origin";
const LOGINS: &str = r"^http\..*\.extraheader$";

pub(super) struct JobCheckout {
    folder: PathBuf,
    /// Git's settings that hold the login, which are now only in memory.
    logins: Vec<(String, String)>,
    /// The files that held them, with their content.
    hidden: BTreeMap<PathBuf, Vec<u8>>,
}

impl JobCheckout {
    pub fn open(folder: &Path, server: &Url, token: Option<&SecretString>) -> Result<Self, WorkflowError> {
        let mut checkout = Self { folder: folder.to_owned(), logins: Vec::new(), hidden: BTreeMap::new() };
        let top = checkout.git(&["rev-parse", "--show-toplevel"]).map_err(|cause| {
            WorkflowError::Refused(format!("there is no checkout ({cause}). Add `actions/checkout` before this step"))
        })?;
        checkout.folder = top.trim_end_matches('\n').into();
        checkout.logins = checkout.hide_logins(&checkout.folder.clone())?;
        let submodules = checkout.git(&["submodule", "foreach", "--quiet", "--recursive", "pwd"]).unwrap_or_default();
        for submodule in submodules.lines() {
            checkout.hide_logins(Path::new(submodule))?;
        }
        if let Some(token) = token.filter(|_| checkout.logins.is_empty()) {
            let login = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
            let key = format!("http.{}/.extraheader", server.origin().ascii_serialization());
            checkout.logins.push((key, format!("AUTHORIZATION: basic {login}")));
        }
        Ok(checkout)
    }

    /// By default `actions/checkout` leaves the token in git's settings, where a test could read it.
    fn hide_logins(&mut self, folder: &Path) -> Result<Vec<(String, String)>, WorkflowError> {
        let config = ["-C", &folder.to_string_lossy(), "config"];
        let listed = self.git(
            &[&config[..], &["--local", "--includes", "--show-origin", "--null", "--get-regexp", LOGINS]].concat(),
        );
        let listed = listed.unwrap_or_default();
        let mut logins = Vec::new();
        for [origin, setting] in listed.split('\0').collect::<Vec<_>>().as_chunks().0 {
            let (Some(file), Some((key, value))) = (origin.strip_prefix("file:"), setting.split_once('\n')) else {
                continue;
            };
            let path = folder.join(file);
            let unreadable = |cause| WorkflowError::Io { action: format!("read {}", path.display()), cause };
            let content = fs::read(&path).map_err(unreadable)?;
            self.hidden.entry(path).or_insert(content);
            // This fails only if an earlier round has removed all values of the key.
            let _ = self.git(&[&config[..], &["--file", file, "--unset-all", key]].concat());
            logins.push((key.to_owned(), value.to_owned()));
        }
        Ok(logins)
    }

    /// The variables that give git the login.
    pub fn git_variables(&self) -> Vec<(String, String)> {
        let mut variables = vec![("GIT_TERMINAL_PROMPT".to_owned(), "0".to_owned())];
        let given: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        // In a job's container, the checkout belongs to another user.
        let trust = ("safe.directory".to_owned(), "*".to_owned());
        for (number, (key, value)) in (given..).zip(self.logins.iter().chain([&trust])) {
            variables.push((format!("GIT_CONFIG_KEY_{number}"), key.clone()));
            variables.push((format!("GIT_CONFIG_VALUE_{number}"), value.clone()));
        }
        variables.push(("GIT_CONFIG_COUNT".to_owned(), (given + self.logins.len() + 1).to_string()));
        variables
    }

    /// Fetches the head, the base and their merge base. Returns the base.
    pub fn fetch(&self, event: &Event) -> Result<CommitId, WorkflowError> {
        let is_shallow = || self.git(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|it| it.trim() == "true");
        let base = match event.base {
            Some(base) => base,
            None => self.tip_of(&event.base_branch)?,
        };
        let commits = [base.to_string(), event.head.to_string()];
        let commits = commits.each_ref().map(String::as_str);
        let fetch = |depth: &[&str]| {
            let fetch = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags"];
            let fetched = self.git(&[&fetch[..], &["--recurse-submodules=no"], depth, &[REMOTE], &commits].concat());
            fetched.map_err(|cause| not_fetched(&cause))
        };
        // `git merge-base` also fails if either commit is missing.
        let has_merge_base = || self.git(&[&["merge-base"][..], &commits].concat()).is_ok();
        for depth in DEPTHS {
            if has_merge_base() {
                return Ok(base);
            } else if !is_shallow() {
                return fetch(&[]).map(|_| base);
            }
            fetch(&[depth])?;
        }
        Ok(base)
    }

    fn tip_of(&self, branch: &str) -> Result<CommitId, WorkflowError> {
        let name = format!("refs/heads/{branch}");
        let listed = self.git(&["ls-remote", REMOTE, &name]).map_err(|cause| not_fetched(&cause))?;
        let tip = listed.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t')?.parse().ok());
        tip.ok_or_else(|| WorkflowError::Refused(format!("`{REMOTE}` has no branch `{branch}` to compare with")))
    }

    /// The error is git's own message.
    fn git(&self, arguments: &[&str]) -> Result<String, String> {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(&self.folder).envs(self.git_variables()).stdin(Stdio::null());
        let output = git.output().map_err(|error| format!("git could not be run: {error}"))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(crate::cli::git_fetcher::cause_of_failure(&output)),
        }
    }
}

impl Drop for JobCheckout {
    /// Later steps may need the login.
    fn drop(&mut self) {
        for (file, content) in &self.hidden {
            let _ = fs::write(file, content);
        }
    }
}

fn not_fetched(cause: &str) -> WorkflowError {
    WorkflowError::Refused(format!(
        "could not fetch the commits to compare: {cause}. Give the job `contents: read`, or check out with `fetch-depth: 0`"
    ))
}
