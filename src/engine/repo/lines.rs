//! Cuts and replaces ranges of lines in the bytes of a file.

use std::ops::Range;

fn offset(text: &[u8], line: u32) -> usize {
    text.split_inclusive(|&byte| byte == b'\n').take(line.saturating_sub(1) as usize).map(<[u8]>::len).sum()
}

/// These lines, with their endings.
pub fn cut<'a>(text: &'a [u8], lines: &Range<u32>) -> &'a [u8] {
    &text[offset(text, lines.start)..offset(text, lines.end)]
}

/// Replaces ranges of lines. They must be sorted and must not overlap.
pub fn splice<'a>(text: &[u8], edits: impl IntoIterator<Item = (Range<u32>, &'a [u8])>) -> Vec<u8> {
    let mut spliced = Vec::new();
    let mut done = 0;
    for (lines, replacement) in edits {
        spliced.extend_from_slice(&text[done..offset(text, lines.start)]);
        spliced.extend_from_slice(replacement);
        done = offset(text, lines.end);
    }
    spliced.extend_from_slice(&text[done..]);
    spliced
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::repo::hunks_between;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reverting_every_hunk_gives_the_old_bytes(old in "[ab\r\n\n]{0,30}", new in "[ab\r\n\n]{0,30}") {
            let (old, new) = (old.as_bytes(), new.as_bytes());
            let edits = hunks_between(old, new).into_iter().map(|hunk| (hunk.new, cut(old, &hunk.old)));
            prop_assert_eq!(splice(new, edits), old);
        }
    }
}
