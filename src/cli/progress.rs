//! What goes to standard error while a command works.

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tracing_subscriber::EnvFilter;

use crate::engine::model::Progress;

static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// One line that is redrawn in place, on a terminal only.
pub struct TerminalProgress;

impl Progress for TerminalProgress {
    fn step(&self, what: &str, total: Option<u64>) {
        if !std::io::stderr().is_terminal() {
            return;
        }
        let bar = BAR.get_or_init(ProgressBar::new_spinner);
        let template = if total.is_some() {
            "{spinner} {msg} {bar:24} {pos}/{len}, {eta} left"
        } else {
            "{spinner} {msg} {elapsed}"
        };
        bar.reset();
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_length(total.unwrap_or_default());
        bar.set_message(what.replace(char::is_control, " "));
        bar.enable_steady_tick(Duration::from_millis(100));
    }

    fn advance(&self) {
        if let Some(bar) = BAR.get() {
            bar.inc(1);
        }
    }
}

/// Prints above the progress line.
pub fn print(text: &str) {
    let print = || _ = writeln!(std::io::stderr(), "{text}");
    match BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// Clears the progress line, before a result or an error is printed.
pub fn clear() {
    if let Some(bar) = BAR.get() {
        bar.finish_and_clear();
    }
}

fn log_filter() -> EnvFilter {
    EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("sprag=warn"))
}

pub fn log_to_standard_error() {
    let colour = std::io::stderr().is_terminal();
    tracing_subscriber::fmt().with_env_filter(log_filter()).with_ansi(colour).with_writer(std::io::stderr).init();
}

/// A log line may quote a repository's text, which GitHub's runner must not take for a command.
pub fn log_for_runner() {
    struct Inert;
    impl Write for Inert {
        fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
            let text = crate::report::action::log_text(&String::from_utf8_lossy(event));
            std::io::stderr().write_all(text.as_bytes()).map(|()| event.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    tracing_subscriber::fmt().with_env_filter(log_filter()).with_ansi(false).with_writer(|| Inert).init();
}
