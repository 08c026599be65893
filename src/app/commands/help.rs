use super::{COMMANDS, Command, say};
use crate::report::document::{Document, Text, code};

pub(super) const HELP: Command = Command {
    name: "help",
    arguments: "",
    summary: "List the commands",
    needs_write_access: false,
    needs_pull_request: false,
    run: |_| Box::pin(async { Ok(table()) }),
};

fn table() -> Document {
    let open = COMMANDS.iter().filter(|command| !command.needs_write_access).map(|command| code(command.name));
    let mut answer = Document::new();
    answer.table(["Command", "Effect"], COMMANDS.iter().map(|command| [command.usage(), command.summary.into()]));
    answer.paragraph(Text::from("All but ") + Text::join(open, ", ") + " need write access.");
    answer
}

pub(super) fn unknown(name: &str) -> Document {
    let mut answer =
        say(Text::from("There is no command ") + code(format!("{name:.40}")) + ". These are the commands:");
    answer.append(table());
    answer
}
