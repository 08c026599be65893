//! Unified diffs, as `git apply` reads them.

use std::fmt::Write;

use crate::engine::model::RepoPath;
use crate::engine::repo::{EntryKind, hunks_between};

const CONTEXT: usize = 3;

/// Empty if nothing changes. `None` deletes the file.
pub fn of_file(path: &RepoPath, kind: EntryKind, old: &str, new: Option<&str>) -> String {
    let hunks = hunks_between(old.as_bytes(), new.unwrap_or_default().as_bytes());
    if hunks.is_empty() {
        return String::new();
    }
    let (from, to) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
    let mut patch = format!("diff --git {from} {to}\n");
    if new.is_none() {
        patch +=
            if kind == EntryKind::Executable { "deleted file mode 100755\n" } else { "deleted file mode 100644\n" };
    }
    let _ = write!(patch, "--- {from}\n+++ {}\n", if new.is_some() { &to } else { "/dev/null" });
    let [old, new]: [Vec<&str>; 2] = [old, new.unwrap_or_default()].map(|text| text.split_inclusive('\n').collect());
    let from_zero = |lines: &std::ops::Range<u32>| lines.start as usize - 1..lines.end as usize - 1;
    for near in hunks.chunk_by(|a, b| (b.old.start - a.old.end) as usize <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (lead, trail) =
            (CONTEXT.min(from_zero(&first.old).start), CONTEXT.min(old.len() - from_zero(&last.old).end));
        let span = |first, last| {
            let (start, length) =
                (from_zero(first).start - lead, from_zero(last).end + trail + lead - from_zero(first).start);
            format!("{},{length}", start + usize::from(length > 0))
        };
        let _ = writeln!(patch, "@@ -{} +{} @@", span(&first.old, &last.old), span(&first.new, &last.new));
        let mut done = from_zero(&first.old).start - lead;
        for hunk in near {
            add_lines(&mut patch, ' ', &old[done..from_zero(&hunk.old).start]);
            add_lines(&mut patch, '-', &old[from_zero(&hunk.old)]);
            add_lines(&mut patch, '+', &new[from_zero(&hunk.new)]);
            done = from_zero(&hunk.old).end;
        }
        add_lines(&mut patch, ' ', &old[done..done + trail]);
    }
    patch
}

fn add_lines(patch: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        let _ =
            write!(patch, "{sign}{line}{}", if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" });
    }
}

fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escape =
        |byte: u8| if is_plain(byte) || byte == b' ' { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    if name.bytes().all(is_plain) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.bytes().map(escape).collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Stricter than git: every hunk must stand at the very lines that it names.
    fn apply(patch: &str, old: &str) -> String {
        let (old, mut new, mut done) = (Vec::from_iter(old.split_inclusive('\n')), String::new(), 0);
        for hunk in patch.split("\n@@ -").skip(1) {
            let (header, body) = hunk.split_once(" @@\n").unwrap();
            let numbers: Vec<usize> = header.split([',', ' ']).map(|number| number.parse().unwrap()).collect();
            let body = format!("{}\n", body.strip_suffix('\n').unwrap_or(body));
            let side = |other: char| {
                let lines = body.replace("\n\\ No newline at end of file", "\0");
                let own = lines.split_inclusive('\n').filter(|line| !line.starts_with(other));
                own.map(|line| line[1..].replace("\0\n", "")).collect::<Vec<_>>()
            };
            let start = numbers[0] - 1;
            assert_eq!(
                (&side('+')[..], side('-').len()),
                (&Vec::from_iter(old[start..][..numbers[1]].iter().map(|line| line.to_string()))[..], numbers[3])
            );
            new += &(old[done..start].concat() + &side('-').concat());
            done = start + numbers[1];
        }
        new + &old[done..].concat()
    }

    #[test]
    fn odd_names_are_quoted_as_git_quotes_them() {
        assert_eq!(quoted("a/é \".py"), r#""a/\303\251 \042.py""#);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_patch_turns_the_old_text_into_the_new(old in "([abc]\r?\n){1,24}d?", new in "([abc]\r?\n){0,24}e?") {
            prop_assert_eq!(apply(&of_file(&"t.py".into(), EntryKind::File, &old, Some(&new)), &old), new);
        }
    }
}
