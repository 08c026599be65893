use clap::CommandFactory;

use super::{Cli, Outcome, Status, output};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "sprag", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Status::Fine)
}
