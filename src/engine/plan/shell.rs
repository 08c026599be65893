//! Splits a shell script into its commands, far enough to tell what each one does.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(super) type Variables = BTreeMap<String, String>;

/// A command as written. A pipeline, a loop or a conditional is one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ShellCommand {
    pub text: String,
    /// The parts of a loop or a conditional, keywords included. Empty for any other command.
    pub parts: Vec<String>,
}

pub(super) fn commands(script: &str) -> Vec<ShellCommand> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut parts = Vec::new();
    let mut depth = 0_usize;
    for (from, to) in simple_commands(script) {
        let text = script[from..to].trim();
        if text.is_empty() {
            continue;
        }
        if depth == 0 {
            start = from;
        }
        let keyword = text.split_whitespace().find(|word| !["then", "else", "do"].contains(word)).unwrap_or_default();
        if ["if", "for", "while", "until", "case"].contains(&keyword) || keyword == "{" || text.ends_with(" {") {
            depth += 1;
        }
        if depth > 0 {
            parts.push(text.to_owned());
        }
        if ["fi", "done", "esac", "}"].contains(&keyword) {
            depth = depth.saturating_sub(1);
        }
        if depth == 0 {
            commands
                .push(ShellCommand { text: script[start..to].trim().to_owned(), parts: std::mem::take(&mut parts) });
        }
    }
    if depth > 0 {
        commands.push(ShellCommand { text: script[start..].trim().to_owned(), parts });
    }
    commands
}

/// The byte ranges between line breaks, `;` and `&&`, without comments.
fn simple_commands(script: &str) -> Vec<(usize, usize)> {
    static HERE_DOCUMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:^|[^<])<<-?\s*['"]?([A-Za-z_]+)"#).expect("a valid pattern"));
    let bytes = script.as_bytes();
    let line_end = |from: usize| bytes[from..].iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |n| from + n);
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut at = 0;
    let mut quote = None;
    let mut parentheses = 0_usize;
    while at < bytes.len() {
        let byte = bytes[at];
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (None, b'(') => parentheses += 1,
            (None, b')') => parentheses = parentheses.saturating_sub(1),
            _ if parentheses > 0 => {}
            (None, b'#') if at == 0 || bytes[at - 1].is_ascii_whitespace() => {
                ranges.push((start, at));
                at = line_end(at);
                start = at;
            }
            (None, b'\n') if script[start..at].trim_end().ends_with('|') => {}
            (None, b'\n' | b';') => {
                if let Some(found) = HERE_DOCUMENT.captures(&script[start..at]) {
                    while at < bytes.len() {
                        let line = &script[at + 1..line_end(at + 1)];
                        at += 1 + line.len();
                        if line.trim() == &found[1] {
                            break;
                        }
                    }
                }
                ranges.push((start, at));
                start = bytes.len().min(at + 1);
            }
            (None, b'&') if bytes.get(at + 1) == Some(&b'&') => {
                ranges.push((start, at));
                at += 1;
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    ranges.push((start, bytes.len()));
    ranges
}

/// The words of a command, with its operators.
pub(super) fn all_words(command: &str) -> Vec<String> {
    let command = command.replace("\\\n", " ");
    shlex::split(&command).unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect())
}

/// The words of a command, up to its first pipe or redirection.
pub(super) fn words(command: &str) -> Vec<String> {
    let is_operator = |word: &String| word.trim_start_matches(['1', '2', '&']).starts_with(['|', '>', '<']);
    all_words(command).into_iter().take_while(|word| !is_operator(word)).collect()
}

/// `NAME=value` as its two halves.
pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}

/// Fills in `$NAME`, `${NAME}` and `${NAME:-default}`. An unknown variable without a default stays as written.
pub(super) fn substitute(text: &str, variables: &Variables) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z0-9_]+)(?::?([-?])([^}]*))?\})").expect("a valid pattern")
    });
    let value = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let has_default = found.get(3).is_some_and(|operator| operator.as_str() == "-");
        variables.get(name).cloned().unwrap_or_else(|| found[if has_default { 4 } else { 0 }].to_owned())
    };
    VARIABLE.replace_all(text, value).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(script: &str) -> Vec<String> {
        commands(script).into_iter().map(|command| command.text).collect()
    }

    #[test]
    fn a_script_is_split_only_between_whole_commands() {
        let script = "a 'x;y' && b \\\n  c # d\nif e; then f; fi\ncat <<EOF\ng; h\nEOF\n(i; j) | k";
        assert_eq!(texts(script), ["a 'x;y'", "b \\\n  c", "if e; then f; fi", "cat <<EOF\ng; h\nEOF", "(i; j) | k"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_command_is_a_piece_of_the_script(script in "(if|fi|<<E|E|&&|[ é;#'\"()|\\\\\n]){0,14}") {
            for text in texts(&script) {
                prop_assert!(!text.is_empty() && script.contains(&text));
            }
        }
    }
}
