//! Starts each toolchain inside the sandbox, where a file that it needs may be missing.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use super::{Finding, Topic};
use crate::engine::model::{Cancellation, CommitId};
use crate::engine::repo::{Repository, Snapshot};
use crate::engine::tools::Ecosystem;
use crate::engine::tools::executor::{Command, Ending, Executor, Trust};
use crate::sandbox::{Job, Sandbox};

const TOOLCHAINS: Topic = Topic("toolchains");

/// Each program, the argument that makes it print its version, and what needs it.
fn programs() -> Vec<(&'static str, &'static str, &'static str)> {
    let mut programs = Vec::new();
    for toolset in Ecosystem::all().map(Ecosystem::toolset) {
        let required = toolset.programs.iter().filter_map(|program| Some((program.name, program.version_argument?)));
        programs.extend(required.map(|(name, argument)| (name, argument, toolset.name)));
    }
    programs.push(("perl", "-eprint $^V", "installs and services in the sandbox"));
    programs
}

pub fn examine(sandbox: &Sandbox) -> Vec<Finding> {
    try_all(sandbox).unwrap_or_else(|error| {
        vec![TOOLCHAINS.problem(format!("none could be started: {error}"), "Check SPRAG_SANDBOX_MOUNTS and TMPDIR")]
    })
}

fn try_all(sandbox: &Sandbox) -> Result<Vec<Finding>, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let executor = sandbox.executor(Job { state_dir: folder.path().join("state"), ..Job::default() });
    let workspace = executor.check_out(&empty_commit(&folder.path().join("git"))?, Trust::Base)?;
    let version = regex::Regex::new(r"\d+(\.\d+)+")?;
    let mut findings = Vec::new();
    let mut working = Vec::new();
    let mut absent = Vec::new();
    for (program, argument, user) in programs() {
        let command = Command { timeout: Some(Duration::from_secs(60)), ..Command::new(program).arg(argument) };
        let finished = workspace.run(&command, &Cancellation::default())?;
        let output = finished.last_lines(10);
        if finished.succeeded() {
            working.push(format!("{program} {}", version.find(&output).map_or("works", |found| found.as_str())));
        } else if finished.ending == Ending::NotFound {
            absent.push(format!("{program} (for {user})"));
        } else {
            let message = format!("{program} {}: {}", finished.ending, output.lines().last().unwrap_or_default());
            let remedy = "If it works outside the sandbox, add the folders that it needs to SPRAG_SANDBOX_MOUNTS";
            findings.push(TOOLCHAINS.problem(message, remedy));
        }
    }
    findings.splice(..0, (!working.is_empty()).then(|| TOOLCHAINS.ok(working.join(", "))));
    if !absent.is_empty() {
        let message = format!("not on PATH: {}", absent.join(", "));
        findings.push(TOOLCHAINS.warning(
            message,
            "Install those that your repositories use and that docs/sandbox.md does not list as fetched",
        ));
    }
    findings.push(match sandbox.toolchain_channel() {
        Ok(channel) => TOOLCHAINS.ok(format!("other versions and database servers will be fetched from {channel}")),
        Err(reason) => TOOLCHAINS.warning(
            format!("no toolchain or database server is fetched, since {reason}"),
            "Change that, or only those that are installed or cached are used",
        ),
    });
    Ok(findings)
}

fn empty_commit(folder: &Path) -> Result<Snapshot, Box<dyn Error>> {
    let bare = gix::create::Kind::Bare;
    let isolated = gix::open::Options::isolated();
    let git = gix::ThreadSafeRepository::init_opts(folder, bare, Default::default(), isolated)?.to_thread_local();
    let tree = git.write_object(gix::objs::Tree::empty())?;
    let author = gix::actor::SignatureRef { name: "sprag".into(), email: "sprag".into(), time: "0 +0000" };
    let commit = git.new_commit_as(author, author, "", tree, gix::commit::NO_PARENT_IDS)?;
    Ok(Repository::open(folder)?.snapshot(CommitId(commit.id.as_bytes().try_into()?))?)
}
