//! Slash commands. One table drives parsing, help and permissions. To add a command, write its file and list it in
//! `COMMANDS`.

mod accept;
mod analyst;
mod arguments;
mod curate;
mod dashboard;
mod find;
mod help;
mod job;
mod mutants;
mod mute;
mod named_test;
mod quarantine;
mod review;
mod scope;

use futures::future::BoxFuture;

use self::arguments::Arguments;
pub use self::find::find;
pub use self::job::RunCommand;
pub use self::named_test::FindTestTask;
use super::jobs::CommandComment;
use super::local::Revision;
use super::review::ReviewSubject;
use super::run::{JobError, Run};
use crate::report::document::{Document, Text, code};

const COMMANDS: &[Command] = &[
    help::HELP,
    review::REVIEW,
    review::GUARD,
    accept::ACCEPT,
    quarantine::QUARANTINE,
    quarantine::UNQUARANTINE,
    dashboard::DASHBOARD,
    mutants::MUTANTS,
    mute::MUTE,
    mute::UNMUTE,
    scope::SCOPE,
    curate::CURATE,
    curate::CONFIRM,
    curate::KEEP,
    analyst::BISECT,
    analyst::ANALYZE,
    analyst::RISK,
];

struct Command {
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    needs_write_access: bool,
    needs_pull_request: bool,
    /// May run twice for one comment, so it must be safe to repeat. An empty answer means that another job will reply.
    run: for<'a> fn(Invocation<'a>) -> BoxFuture<'a, Result<Document, CommandError>>,
}

impl Command {
    fn usage(&self) -> Text {
        code(format!("/sprag {} {}", self.name, self.arguments).trim_end())
    }
}

enum CommandError {
    /// The arguments do not fit the grammar.
    Usage,
    Job(JobError),
}

impl From<JobError> for CommandError {
    fn from(error: JobError) -> Self {
        Self::Job(error)
    }
}

struct Invocation<'a> {
    run: &'a Run,
    origin: &'a CommandComment,
    /// The unique id of the command.
    id: String,
    arguments: Arguments<'a>,
}

impl Invocation<'_> {
    fn subject(&self) -> ReviewSubject {
        ReviewSubject::Pull(self.origin.thread)
    }
}

fn say(text: impl Into<Text>) -> Document {
    Document::saying(text)
}

/// Executes one command and returns the answer. `position` is its index among the comment's commands.
async fn execute(run: &Run, origin: &CommandComment, position: usize, line: &str) -> Result<Document, JobError> {
    let mut arguments = Arguments::new(line);
    let name = arguments.word().unwrap_or(help::HELP.name).to_lowercase();
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else { return Ok(help::unknown(&name)) };
    let named = code(format!("/sprag {name}"));
    if command.needs_write_access && !run.may_write(&origin.repo, &origin.user).await? {
        return Ok(say(named
            + " needs write access to this repository, which "
            + code(&origin.user)
            + " does not have."));
    }
    if command.needs_pull_request && !origin.is_pull {
        return Ok(say(named + " works on a pull request only."));
    }
    match (command.run)(Invocation { run, origin, id: format!("{}-{position}", origin.comment), arguments }).await {
        Ok(answer) => Ok(answer),
        Err(CommandError::Usage) => Ok(say(Text::from("Usage: ") + command.usage() + ". " + command.summary + ".")),
        Err(CommandError::Job(error)) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_documented() {
        let manual = include_str!("../../../docs/reviews.md");
        for command in COMMANDS {
            assert!(manual.contains(&format!("`{}`", command.usage().plain())), "{}", command.name);
        }
    }
}
