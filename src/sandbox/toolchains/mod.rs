//! Finds the version of a toolchain or server that a repository asks for: installed, cached, or on conda-forge.

mod cache;
mod catalog;
mod choice;
mod installed;
mod micromamba;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io, iter};

pub use self::cache::{Cache, Entry};
use self::catalog::Tool;
use self::choice::{Candidate, Origin};
use self::micromamba::Micromamba;
use super::masking::Secrets;
use super::process::{Run, ServiceUsage};
use super::{Job, Limits, Settings, bwrap};
use crate::engine::model::Cancellation;
use crate::engine::tools::executor::{Ending, Environment, ExecError, Finished};
use crate::engine::tools::provision::{ProvisionError, ServiceKind, Toolchain, ToolchainRequest, VersionRange};

const CONDA_FORGE: &str = "https://conda.anaconda.org/conda-forge";
/// Beside a fetched tool's `bin`: links to those of its programs that go on `PATH`.
const LINKS: &str = "sprag-bin";
/// How long a list of the channel's versions is used.
const LIST_LIFETIME: Duration = Duration::from_secs(6 * 3600);

/// The address of the channel to fetch from, or why nothing is fetched.
pub fn channel(settings: &Settings) -> Result<&str, &'static str> {
    let mirror = settings.toolchains.mirror.as_deref();
    if settings.toolchains.without_fetching {
        Err("SPRAG_NO_TOOLCHAIN_FETCH is set")
    } else if mirror.is_none() && settings.without_public_hosts {
        Err("SPRAG_NO_PUBLIC_HOSTS is set without SPRAG_CONDA_MIRROR")
    } else if micromamba::pinned_archive().is_none() && settings.host.find("micromamba").is_none() {
        Err("micromamba is not on PATH")
    } else {
        Ok(mirror.unwrap_or(CONDA_FORGE).trim_end_matches('/'))
    }
}

/// One version of a tool, ready for use.
#[derive(Clone)]
pub struct Provided {
    pub version: String,
    pub is_neighbour: bool,
    pub environment: Environment,
    /// The tool's cache entry, or `None` if the tool is installed on the machine.
    pub entry: Option<Arc<Entry>>,
}

/// The result of each request, by tool name and version range. An error is a one-line explanation.
type Answers = BTreeMap<(&'static str, String), Result<Provided, String>>;

/// The toolchains of one job.
pub struct Toolchains {
    settings: Arc<Settings>,
    pub cache: Cache,
    /// Remembered so that both sides of a change get the same answer. They also keep their entries from being pruned.
    answers: Mutex<Answers>,
    /// Stored separately from `answers`, which stays locked during a download.
    prefixes: Mutex<Vec<PathBuf>>,
}

impl Toolchains {
    pub fn new(settings: Arc<Settings>, job: &Job) -> Self {
        let folder = settings.toolchains.folder.clone().unwrap_or_else(|| job.state_dir.join("toolchains"));
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let cache = Cache { folder, max_bytes: settings.limits.toolchains };
        Self { settings, cache, answers: Mutex::default(), prefixes: Mutex::default() }
    }

    /// The folders of the cache that this job's commands must see.
    pub fn prefixes(&self) -> Vec<PathBuf> {
        self.prefixes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn toolchain(
        &self,
        request: &ToolchainRequest,
        cancellation: &Cancellation,
    ) -> Result<Toolchain, ProvisionError> {
        let Some(tool) = catalog::TOOLCHAINS.iter().find(|tool| tool.name == request.name) else {
            let known: Vec<_> = catalog::TOOLCHAINS.iter().map(|tool| tool.name).collect();
            let message = format!("`{}` is not a known toolchain. Choose among {}", request.name, known.join(", "));
            return Err(ProvisionError::Unavailable(message));
        };
        // Java 1.8 is Java 8.
        let written = request.version.to_string();
        let modern: Option<VersionRange> =
            written.strip_prefix("1.").filter(|_| tool.name == "java").and_then(|rest| rest.parse().ok());
        let Provided { version, is_neighbour, environment, .. } =
            self.provide(tool, modern.as_ref().unwrap_or(&request.version), cancellation)?;
        Ok(Toolchain { name: request.name.clone(), version, is_neighbour, environment })
    }

    pub fn server(
        &self,
        kind: ServiceKind,
        range: &VersionRange,
        cancellation: &Cancellation,
    ) -> Result<Provided, ProvisionError> {
        self.provide(catalog::server(kind), range, cancellation)
    }

    fn provide(
        &self,
        tool: &Tool,
        range: &VersionRange,
        cancellation: &Cancellation,
    ) -> Result<Provided, ProvisionError> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (tool.name, range.to_string());
        if let Some(answer) = answers.get(&key) {
            return answer.clone().map_err(ProvisionError::Unavailable);
        }
        let answer = self.search(tool, range, cancellation);
        if cancellation.is_cancelled() {
            return Err(ProvisionError::Cancelled);
        }
        if let Ok(Provided { entry: Some(entry), .. }) = &answer {
            self.prefixes.lock().unwrap_or_else(PoisonError::into_inner).push(entry.path.clone());
        }
        answers.insert(key, answer.clone());
        answer.map_err(ProvisionError::Unavailable)
    }

    fn search(&self, tool: &Tool, range: &VersionRange, cancellation: &Cancellation) -> Result<Provided, String> {
        let obtain = |candidate: &Candidate| self.obtain(tool, range, candidate, cancellation);
        let mut at_hand = Vec::new();
        for candidate in installed::candidates(tool, &self.settings.host, cancellation) {
            let fits = range.contains(candidate.version);
            at_hand.push(candidate);
            if fits {
                break;
            }
        }
        if choice::best_fit(tool, range, &at_hand).is_none() {
            let (names, start) = (self.cache.names(), format!("{}-", tool.name));
            at_hand
                .extend(names.iter().filter_map(|name| Candidate::release(name.strip_prefix(&start)?, Origin::Cache)));
        }
        let found = match choice::best_fit(tool, range, &at_hand) {
            Some(candidate) => obtain(candidate),
            None => self.published(tool, cancellation).and_then(|published| {
                let all = [at_hand.as_slice(), published.as_slice()].concat();
                let none = || ProvisionError::Unavailable("conda-forge has no such version. Ask for another".into());
                obtain(
                    choice::best_fit(tool, range, &all)
                        .or_else(|| choice::neighbour(tool, range, &all))
                        .ok_or_else(none)?,
                )
            }),
        };
        found.or_else(|error| {
            let neighbour = choice::neighbour(tool, range, &at_hand).and_then(|candidate| obtain(candidate).ok());
            neighbour.ok_or_else(|| self.explain(tool, range, at_hand.first(), &error))
        })
    }

    fn explain(&self, tool: &Tool, range: &VersionRange, own: Option<&Candidate>, error: &ProvisionError) -> String {
        let cause = match error {
            ProvisionError::Executor(ExecError::Scratch(error)) => format!(
                "{} cannot be written: {error}. Make room, or set SPRAG_TOOLCHAINS_DIR",
                self.cache.folder.display()
            ),
            other => other.to_string(),
        };
        let own = own.map_or_else(|| "none".to_owned(), |own| format!("{}.{}", own.version.0[0], own.version.0[1]));
        let version = if range.to_string() == "*" { String::new() } else { format!(" {range}") };
        format!("needs {}{version}; this machine has {own}, and {cause}", tool.title)
    }

    /// The versions that the channel has.
    fn published(&self, tool: &Tool, cancellation: &Cancellation) -> Result<Vec<Candidate>, ProvisionError> {
        let micromamba = self.micromamba(cancellation)?;
        let channel_hash = xxhash_rust::xxh3::xxh3_64(micromamba.channel.as_bytes());
        let file = micromamba.root.join(format!("{}-{channel_hash:x}.json", tool.name));
        let remembered = || -> Option<Vec<String>> {
            file.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < LIST_LIFETIME)?;
            serde_json::from_slice(&fs::read(&file).ok()?).ok()
        };
        let versions = match remembered() {
            Some(versions) => versions,
            None => {
                let _lock = self.cache.lock(cancellation)?;
                let versions = micromamba.versions(tool.packages[0])?;
                if !versions.is_empty() {
                    fs::write(&file, serde_json::to_vec(&versions).map_err(io::Error::from)?)?;
                }
                versions
            }
        };
        Ok(versions.iter().filter_map(|version| Candidate::release(version, Origin::Channel)).collect())
    }

    fn micromamba<'a>(&'a self, cancellation: &'a Cancellation) -> Result<Micromamba<'a>, ProvisionError> {
        let channel = channel(&self.settings).map_err(|reason| {
            ProvisionError::Unavailable(format!("nothing is fetched, since {reason}. Change that, or install it"))
        })?;
        let folder = &self.cache.folder;
        if folder.to_string_lossy().contains(':') || folder.starts_with(bwrap::TOP) {
            let cause = format!("commands could not use one in {}. Set SPRAG_TOOLCHAINS_DIR", folder.display());
            return Err(ProvisionError::Unavailable(cause));
        }
        Ok(Micromamba { host: &self.settings.host, channel, root: folder.join("micromamba"), cancellation })
    }

    fn obtain(
        &self,
        tool: &Tool,
        range: &VersionRange,
        candidate: &Candidate,
        cancellation: &Cancellation,
    ) -> Result<Provided, ProvisionError> {
        let (environment, entry) = match &candidate.origin {
            Origin::Path => (Environment::default(), None),
            Origin::Installed(prefix) => (installed_environment(tool, prefix), None),
            Origin::Cache | Origin::Channel => {
                let name = format!("{}-{}", tool.name, candidate.text);
                let entry = self.cache.open_or_make(&name, cancellation, |prefix| {
                    tracing::info!(tool = tool.name, version = %candidate.text, "fetching from conda-forge");
                    self.micromamba(cancellation)?.install(tool.packages, &candidate.text, prefix)?;
                    Ok(link_programs(tool, prefix)?)
                })?;
                (self.fetched_environment(tool, &entry.path), Some(Arc::new(entry)))
            }
        };
        let is_neighbour = !range.contains(candidate.version);
        Ok(Provided { version: candidate.text.clone(), is_neighbour, environment, entry })
    }

    /// Stands in for conda's activation scripts.
    fn fetched_environment(&self, tool: &Tool, prefix: &Path) -> Environment {
        if tool.name == "java" {
            // Older packages have the JDK at the top.
            let home = prefix.join("lib/jvm");
            return installed_environment(tool, if home.is_dir() { &home } else { prefix });
        }
        let bin = if tool.programs.is_some() { LINKS } else { "bin" };
        let mut environment = Environment { path: vec![prefix.join(bin)], ..Environment::default() };
        if tool.name == "go" {
            environment.set("GOROOT", prefix.join("go").display());
            // Otherwise conda's Go package would look for conda's own C compiler.
            environment.set("CC", "gcc");
            environment.set("CXX", "g++");
            environment.set("CGO_ENABLED", u8::from(self.settings.host.find("gcc").is_some()));
        }
        environment
    }
}

fn installed_environment(tool: &Tool, prefix: &Path) -> Environment {
    let mut environment = Environment { path: vec![prefix.join("bin")], ..Environment::default() };
    if tool.name == "java" {
        environment.set("JAVA_HOME", prefix.display());
    }
    environment
}

fn link_programs(tool: &Tool, prefix: &Path) -> io::Result<()> {
    fs::create_dir(prefix.join(LINKS))?;
    for program in tool.programs.unwrap_or_default() {
        let target = prefix.join("bin").join(program);
        if target.exists() {
            std::os::unix::fs::symlink(target, prefix.join(LINKS).join(program))?;
        }
    }
    Ok(())
}

/// Runs a program that Sprag or the operator chose, with no sandbox.
fn run_outside(command: Command, time: Duration, cancellation: &Cancellation) -> Result<Finished, ProvisionError> {
    let run = Run {
        stdin: None,
        limits: Limits { time, disk: u64::MAX, ..Limits::default() },
        folders: [Path::new(""); 2],
        stdout: None,
        stall_watch: None,
        secrets: &Secrets::new(iter::empty()),
        cancellation,
        service_usage: &ServiceUsage::default(),
        service: None,
    };
    let finished = run.supervise(command)?;
    if finished.ending == Ending::Cancelled { Err(ProvisionError::Cancelled) } else { Ok(finished) }
}
