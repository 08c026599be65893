//! Rewrites valid code that the grammars cannot parse into parsable code of the same length.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::syntax::grammar::blanked;

/// The maximum number of bytes to search for the type arguments of a tagged template.
const LONGEST_ARGUMENTS: usize = 2000;

/// The grammars accept `&` in JSX text and attributes only as the start of an entity. A `|` is valid wherever `&` is.
pub fn for_javascript(text: &str) -> String {
    if text.contains("</") || text.contains("/>") { text.replace('&', "|") } else { text.to_owned() }
}

pub fn for_typescript(text: &str) -> String {
    static NEWER: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        // `export type *`, variance annotations, and an imported type as a type argument or an array's element.
        [r"\bexport (type) \*", r"[<,]\s*(in out|in|out) [A-Z]", r#"(?:<|: )(?:typeof )?import(\(["'][^"'\n]*["']\))"#]
            .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let text = NEWER.iter().fold(without_tag_arguments(text), |text, pattern| blanked(&text, pattern));
    for_javascript(&text.replace("import  ", "Import  "))
}

/// Blanks out the type arguments in ``tag<Props>`...` ``.
fn without_tag_arguments(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for (end, _) in text.match_indices(">`") {
        let Some(start) = opening_bracket(text.as_bytes(), end) else { continue };
        let follows_tag = start > 0 && (bytes[start - 1].is_ascii_alphanumeric() || b"_)".contains(&bytes[start - 1]));
        if follows_tag && bytes[start + 1] != b'/' {
            bytes[start..=end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// The `<` that the `>` at `end` closes.
fn opening_bracket(bytes: &[u8], end: usize) -> Option<usize> {
    let mut depth = 0;
    for at in (end.saturating_sub(LONGEST_ARGUMENTS)..=end).rev() {
        match bytes[at] {
            b'>' if at == 0 || bytes[at - 1] != b'=' => depth += 1,
            b'<' if depth == 1 => return Some(at),
            b'<' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_repair_keeps_every_offset_and_line(text in r"(<|>|>`|=>|&|é|a|\n|</|<in T|: import\('é'\)){0,14}") {
            let breaks = |text: &str| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>();
            let repaired = for_typescript(&text);
            prop_assert_eq!((repaired.len(), breaks(&repaired)), (text.len(), breaks(&text)));
        }
    }
}
