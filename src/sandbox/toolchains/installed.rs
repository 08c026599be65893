//! Finds the toolchains that are installed on the machine and visible in the sandbox.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::catalog::Tool;
use super::choice::{Candidate, Origin};
use super::run_outside;
use crate::engine::model::Cancellation;
use crate::engine::tools::provision::Version;
use crate::sandbox::host::{Host, children};

/// The machine's default comes first. Each is started only when the iterator gets to it.
pub fn candidates<'a>(
    tool: &'a Tool,
    host: &'a Host,
    cancellation: &'a Cancellation,
) -> impl Iterator<Item = Candidate> + 'a {
    let places = tool.version_command.map(|(program, _)| places(tool, program, host, cancellation));
    places.into_iter().flatten().filter_map(move |(program, origin)| {
        let version = version_in(&output(&program, tool.version_command?.1, host, cancellation)?)?;
        let version = match version {
            Version([1, major, _]) if tool.name == "java" => Version([major, 0, 0]),
            version => version,
        };
        Some(Candidate { version, text: version.to_string(), origin })
    })
}

/// Each installed copy of the program: its path and its origin.
fn places(tool: &Tool, program: &str, host: &Host, cancellation: &Cancellation) -> Vec<(PathBuf, Origin)> {
    let on_path = host.find(program);
    // `default` is an installation to use instead of the program on `PATH`. `others` are the remaining installations.
    let (default, mut others): (Option<PathBuf>, Vec<PathBuf>) = match tool.name {
        // Maven and Gradle go by `JAVA_HOME`, so that must be set to agree with `PATH`.
        "java" => {
            let real = on_path.as_ref().and_then(|javac| javac.canonicalize().ok());
            let home = real.and_then(|javac| Some(javac.parent()?.parent()?.to_owned()));
            let home = host.get("JAVA_HOME").map(PathBuf::from).or(home);
            (home.filter(|home| home.join("release").exists()), children(Path::new("/usr/lib/jvm")))
        }
        // Bypass rustup's launchers, which would try to download the version that a repository's file names.
        "rust" => {
            let launcher = on_path.as_ref().filter(|rustc| rustc.with_file_name("rustup").exists());
            let sysroot = launcher.and_then(|rustc| output(rustc, "--print=sysroot", host, cancellation));
            let mut all = children(&host.folder("RUSTUP_HOME", ".rustup").join("toolchains"));
            all.retain(|folder| !["/nightly", "/beta"].iter().any(|name| folder.to_string_lossy().contains(name)));
            (sysroot.map(|sysroot| sysroot.trim().into()), all)
        }
        // pyenv and nodenv
        "python" | "node" => {
            let shims = host.path().into_iter().filter(|folder| folder.ends_with("shims"));
            (None, shims.flat_map(|shims| children(&shims.with_file_name("versions"))).collect())
        }
        _ => (None, Vec::new()),
    };
    others.retain(|prefix| !prefix.is_symlink() && Some(prefix) != default.as_ref());
    let on_path = on_path.filter(|_| default.is_none()).map(|program| (program, Origin::Path));
    let prefixes = default.into_iter().chain(others.into_iter().rev());
    let installed = prefixes.map(|prefix| (prefix.join("bin").join(program), Origin::Installed(prefix)));
    on_path.into_iter().chain(installed).filter(|(program, _)| program.is_file()).collect()
}

/// What the program prints, away from any repository's files and without downloading anything.
fn output(program: &Path, argument: &str, host: &Host, cancellation: &Cancellation) -> Option<String> {
    let mut command = Command::new(program);
    command.arg(argument).current_dir("/").env_clear();
    command.envs(host.variables.iter().filter(|(name, _)| !name.starts_with("SPRAG_")));
    command.envs([("GOTOOLCHAIN", "local"), ("COREPACK_ENABLE_NETWORK", "0"), ("RUSTUP_AUTO_INSTALL", "0")]);
    let finished = run_outside(command, Duration::from_secs(60), cancellation).ok().filter(|it| it.succeeded())?;
    // Java 8 prints its version to standard error.
    Some(if finished.stdout.trim().is_empty() { finished.last_lines(1) } else { finished.stdout })
}

/// Looks word by word, since colour codes have digits too.
fn version_in(output: &str) -> Option<Version> {
    let is_version = |word: &&str| word.trim_start_matches(['v', 'g', 'o']).starts_with(|it: char| it.is_ascii_digit());
    Version::find_in(output.split_whitespace().find(is_version)?)
}
