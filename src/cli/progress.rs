//! What goes to standard error while a command works.

use std::io::IsTerminal;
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

/// Clears the progress line, before a result or an error is printed.
pub fn clear() {
    if let Some(bar) = BAR.get() {
        bar.finish_and_clear();
    }
}

pub fn log_to_standard_error() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("sprag=warn"));
    let colour = std::io::stderr().is_terminal();
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(colour).with_writer(std::io::stderr).init();
}
