//! Takes the workflow's token out of the tests' reach. They run as the same user as Sprag.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use secrecy::SecretString;

const VARIABLE: &str = "GITHUB_TOKEN";
const IS_ON_INPUT: &str = "SPRAG_TOKEN_IS_ON_INPUT";

/// `/proc` shows the variables that a process was started with, even those that it has removed. So Sprag replaces
/// itself with a process that gets the token through a pipe, and this returns only there.
pub(super) fn take() -> io::Result<Option<SecretString>> {
    if std::env::var_os(IS_ON_INPUT).is_some() {
        // Other processes of this user can then not read its memory.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        return Ok(Some(io::read_to_string(io::stdin())?.into()));
    }
    let token = std::env::var(VARIABLE).unwrap_or_default();
    let token = token.trim();
    if token.is_empty() {
        return Ok(None);
    }
    // Nobody reads the pipe yet, and this much always fits into one.
    if token.len() > 4096 {
        return Err(io::Error::other(format!("{VARIABLE} is too long to be a token")));
    }
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(token.as_bytes())?;
    drop(writer);
    let mut again = Command::new(std::env::current_exe()?);
    again.args(std::env::args_os().skip(1)).stdin(reader).env(IS_ON_INPUT, "1");
    for (name, _) in std::env::vars_os().filter(|(_, value)| value.to_string_lossy().contains(token)) {
        again.env_remove(name);
    }
    Err(again.exec())
}
