//! What the Action writes: the job's summary, workflow commands and outputs.
//!
//! The runner obeys any line that starts with `::`, and `##[` anywhere. A repository's text reaches the log only through
//! [`command`] or [`log_text`].

use super::document::{Document, code};
use super::publication::{self, Annotation, Check, CheckResult, Conclusion, Level};
use crate::engine::guard::GuardReport;

/// GitHub shows at most this many annotations of each level for one step.
const MAX_PER_LEVEL: usize = 10;

pub struct Reviewed<'a> {
    /// The pull request's comment, as Markdown.
    pub comment: String,
    pub checks: Vec<(Check, &'a CheckResult)>,
    pub guard: Option<&'a GuardReport>,
}

impl Reviewed<'_> {
    /// `fail`, `inconclusive`, `pass` or `skipped`.
    pub fn verdict(&self) -> &'static str {
        let has = |conclusion| self.checks.iter().any(|(_, result)| result.conclusion == conclusion);
        match self.guard {
            _ if has(Conclusion::Failure) => "fail",
            _ if has(Conclusion::ActionRequired) => "inconclusive",
            Some(guard) => super::guard::verdict_name(guard.verdict()),
            None => "skipped",
        }
    }

    /// The comment, and below it each check's full report.
    pub fn summary(&self) -> String {
        let mut summary = self.comment.clone();
        for (check, result) in &self.checks {
            let title = format!("The {}'s full report", check.word());
            summary +=
                &format!("\n<details><summary>{title}</summary>\n\n{}\n\n</details>\n", result.report.trim_end());
        }
        summary
    }

    /// One line for each check, for the log.
    pub fn log(&self) -> String {
        let line = |(check, result): &(Check, &CheckResult)| code(check.word()) + ": " + code(&result.title);
        log_text(&Document::of(|log| _ = log.list(self.checks.iter().map(line))).terminal())
    }

    /// The workflow commands that create annotations. Lines that are suspected of causing regressions come first.
    pub fn annotations(&self) -> Vec<String> {
        let blamed = self.guard.map(publication::blamed_lines).unwrap_or_default();
        let all: Vec<&Annotation> =
            blamed.iter().chain(self.checks.iter().flat_map(|(_, it)| &it.annotations)).collect();
        let mut commands = Vec::new();
        for (level, name) in [(Level::Failure, "error"), (Level::Warning, "warning"), (Level::Notice, "notice")] {
            for note in all.iter().filter(|note| note.level == level).take(MAX_PER_LEVEL) {
                let (line, end) = (note.line.to_string(), note.end_line.unwrap_or(note.line).to_string());
                let properties =
                    [("file", note.file.as_str()), ("line", &line), ("endLine", &end), ("title", &note.title)];
                commands.push(command(name, &properties, &note.message));
            }
        }
        commands
    }

    /// The lines for `GITHUB_OUTPUT`. None holds a repository's text.
    pub fn outputs(&self) -> String {
        let regressions = self.guard.map_or(0, |guard| guard.tests.regressions.len());
        let mut outputs = format!("verdict={}\nregressions={regressions}\n", self.verdict());
        for (check, result) in &self.checks {
            outputs += &format!("{}={}\n", check.word(), result.conclusion.word());
        }
        outputs
    }
}

/// A workflow command on one line, escaped as GitHub's toolkit does.
pub fn command(name: &str, properties: &[(&str, &str)], message: &str) -> String {
    let escape = |text: &str| inert(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"));
    let property =
        |(key, value): &(&str, &str)| format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C"));
    let properties: Vec<String> = properties.iter().map(property).collect();
    let space = if properties.is_empty() { "" } else { " " };
    format!("::{name}{space}{}::{}", properties.join(","), escape(message))
}

/// Makes text safe for the job's log. The runner cannot interpret it as a workflow command, and each line gets a prefix
/// so that problem matchers anchored at the start of a line do not match it.
pub fn log_text(text: &str) -> String {
    text.trim_end().split(['\n', '\r']).map(|line| format!("| {}\n", inert(line))).collect()
}

fn inert(line: &str) -> String {
    let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    line.replace(is_break, " ").replace("##[", "## [")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_text_makes_a_command_of_its_own(text in "(::|error|##\\[|#|[ \\n\\r,%=\\x0b\\u{85}]|0A){0,12}") {
            let own = command("error", &[("file", &text)], &text);
            let (properties, _) = own.strip_prefix("::error ").unwrap().split_once("::").unwrap();
            prop_assert!(!properties.contains([',', ':']) && !own.contains(char::is_control) && !own.contains("##["));

            let log = log_text(&text);
            prop_assert!(log.split_terminator(char::is_control).all(|line| line.starts_with("| ")) && !log.contains("##["));
        }
    }
}
