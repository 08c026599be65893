//! Finds the commands in a comment.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

const PREFIX: &str = "/sprag";
const MAX_COMMANDS: usize = 20;

/// What follows `/sprag` on each line that starts with it, outside quotes, code and HTML.
pub fn find(comment: &str) -> Vec<String> {
    let comment = comment.replace("\r\n", "\n").replace('\r', "\n");
    let mut start = 0;
    let lines = comment.split_inclusive('\n').filter_map(|line| {
        start += line.len();
        let line = line.trim_start();
        let (prefix, rest) = line.split_at_checked(PREFIX.len())?;
        let is_command = prefix.eq_ignore_ascii_case(PREFIX) && rest.chars().next().is_none_or(char::is_whitespace);
        is_command.then(|| (start - line.len(), rest.trim()))
    });
    let lines: Vec<(usize, &str)> = lines.collect();
    let quoted = if lines.is_empty() { Vec::new() } else { quoted_ranges(&comment) };
    let mut commands: Vec<String> = Vec::new();
    for (_, command) in lines.into_iter().filter(|(at, _)| !quoted.iter().any(|range| range.contains(at))) {
        if commands.len() < MAX_COMMANDS && !commands.iter().any(|earlier| earlier == command) {
            commands.push(command.to_owned());
        }
    }
    commands
}

fn quoted_ranges(comment: &str) -> Vec<Range<usize>> {
    let is_quoting = |event: &Event| {
        matches!(
            event,
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::HtmlBlock)
                | Event::Code(_)
                | Event::InlineHtml(_)
        )
    };
    Parser::new(comment).into_offset_iter().filter(|(event, _)| is_quoting(event)).map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_starts_a_line_in_any_letter_case() {
        assert_eq!(find("Thanks!\r\n/Sprag  REVIEW \r\n\r\n> old\r\n\r\n /sprag\r\n"), ["REVIEW", ""]);
        for text in
            ["Try /sprag help", "/spragged", "`/sprag help`", "`a\n/sprag help`", "<!--\n/sprag help\n-->", "/spraé"]
        {
            assert!(find(text).is_empty(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quoting_a_comment_silences_it(lines in prop::collection::vec("/sprag [a-z]{1,6}|[a-zé`>]{0,3}", 1..6)) {
            let quoted = |prefix: &str| lines.iter().map(|line| format!("{prefix}{line}\n")).collect::<String>();
            for text in [quoted("> "), quoted("    "), format!("~~~\n{}~~~", quoted("")), format!("<pre>\n{}</pre>", quoted(""))] {
                prop_assert_eq!(find(&text), Vec::<String>::new());
                prop_assert_eq!(find(&format!("{text}\n\n/sprag help")), ["help"]);
            }
        }
    }
}
