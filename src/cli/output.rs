//! Results on standard output, errors on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};

use super::options::Format;
use super::progress;
use crate::report::document::Document;

/// Prints a result in the requested format, and builds only that format.
pub fn print_as<J: serde::Serialize>(
    format: Format,
    json: impl FnOnce() -> J,
    document: impl FnOnce() -> Document,
) -> io::Result<()> {
    match format {
        Format::Json => print_json(&json()),
        Format::Text => print(&document().terminal()),
        Format::Markdown => print(&document().markdown()),
    }
}

pub fn print(text: &str) -> io::Result<()> {
    write(|out| writeln!(out, "{}", text.trim_end()))
}

/// Indented for a terminal, and on one line for a program.
pub fn print_json(document: &impl serde::Serialize) -> io::Result<()> {
    let is_terminal = io::stdout().is_terminal();
    write(|out| {
        if is_terminal {
            serde_json::to_writer_pretty(&mut *out, document)
        } else {
            serde_json::to_writer(&mut *out, document)
        }?;
        writeln!(out)
    })
}

fn write(content: impl FnOnce(&mut BufWriter<io::StdoutLock<'static>>) -> io::Result<()>) -> io::Result<()> {
    progress::clear();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match content(&mut out).and_then(|()| out.flush()) {
        // The reader closed the pipe, as `head` does. The exit status should still reflect the verdict.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints a finding while the command goes on. It goes to standard error, so that the result stays one document.
pub fn print_early(finding: &Document) {
    progress::print(finding.terminal().trim_end());
}

pub fn print_error(error: &dyn std::error::Error) {
    progress::clear();
    eprintln!("error: {}", error.to_string().replace(|c: char| c.is_control() && c != '\n', " "));
}
