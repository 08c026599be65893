//! Finds the lines of a failed command's output that show why it failed.

use super::executor::Finished;

const LINES: usize = 20;
const LONGEST_QUOTE: usize = 200;
const LINES_BEFORE: usize = 3;

fn is_error(line: &str) -> bool {
    let line = line.to_lowercase();
    ["error:", "error[", "[error]", "npm error", "err!", "err_", "fatal:", "not found", "exception:"]
        .iter()
        .any(|sign| line.contains(sign))
}

/// Whether a line of a failure's message says that a name or a module was not found.
pub fn is_unknown_name(line: &str) -> bool {
    const SIGNS: [&str; 12] = [
        "not defined",
        "undefined",
        "no attribute",
        "not have the attribute",
        "cannot import",
        "no module named",
        "cannot find",
        "not a function",
        "not a constructor",
        "export named",
        "unresolved",
        "not found",
    ];
    let line = line.to_lowercase();
    SIGNS.iter().any(|sign| line.contains(sign))
}

/// Whether a failure's message says that a top-level Python module is not installed.
pub fn is_missing_module(message: &str) -> bool {
    let name = message.split_once("No module named '").and_then(|(_, rest)| rest.split('\'').next());
    name.is_some_and(|name| !name.contains('.'))
}

/// Whether a failure's message says that a host could not be looked up, in the words of glibc, Python, Go, Node, Java or Rust.
pub fn is_unknown_host(message: &str) -> bool {
    const SIGNS: [&str; 10] = [
        "Temporary failure in name resolution",
        "Name or service not known",
        "NameResolutionError",
        "NoResolverConfiguration",
        "no such host",
        "dial tcp: lookup ",
        "getaddrinfo EAI_AGAIN",
        "getaddrinfo ENOTFOUND",
        "UnknownHostException",
        "failed to lookup address",
    ];
    SIGNS.iter().any(|sign| message.contains(sign))
}

impl Finished {
    /// The last lines of the output or, if the error appears earlier, the lines around the error.
    pub fn lines_around_error(&self) -> String {
        let end = self.last_lines(LINES);
        let all = self.stdout.lines().chain(self.stderr.lines());
        let lines: Vec<&str> = all.filter(|line| !line.trim().is_empty()).collect();
        match lines.iter().position(|line| is_error(line)) {
            // npm marks every line as an error, even the help text that ends its output.
            Some(first) if !end.lines().any(is_error) || lines[first].starts_with("npm error") => {
                let start = first.saturating_sub(LINES_BEFORE);
                lines[start..lines.len().min(start + LINES)].join("\n")
            }
            _ => end,
        }
    }
}

/// The line that best shows the error in an excerpt.
pub fn error_line(output: &str) -> &str {
    // npm and pip begin with lines that hold only a code, or nothing.
    let says_nothing = |line: &str| {
        line.trim() == "npm error"
            || line.starts_with("npm error code")
            || line.contains("subprocess-exited-with-error")
    };
    let error = output.lines().find(|line| is_error(line) && !says_nothing(line));
    error.or(output.lines().last()).unwrap_or_default().trim()
}

/// That line in backticks, after a colon. Empty if there was no output.
pub fn quoted_error(output: &str) -> String {
    let line: String = error_line(output).replace('`', "'").chars().take(LONGEST_QUOTE).collect();
    if line.is_empty() { line } else { format!(": `{line}`") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::tools::executor::Ending;

    #[test]
    fn an_error_is_found_above_a_long_summary() {
        let stdout = format!("{}error: no libpq\n{}", "building\n".repeat(50), "cleaning up\n".repeat(50));
        let excerpt = Finished { stdout, ..Finished::unstarted(Ending::Exited(1)) }.lines_around_error();
        assert_eq!((error_line(&excerpt), excerpt.lines().count()), ("error: no libpq", LINES));
    }

    #[test]
    fn a_line_that_says_something_is_quoted() {
        let output = "npm error code E404\nnpm error 404 Not Found - GET `left-pad`\nnpm error 404";
        assert_eq!(quoted_error(output), ": `npm error 404 Not Found - GET 'left-pad'`");
        assert_eq!(quoted_error(""), "");
    }
}
