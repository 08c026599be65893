//! Unified diffs, as `git apply` reads them.

use gix::diff::blob::unified_diff::{ConsumeHunk, ContextSize, DiffLineKind, HunkHeader};
use gix::diff::blob::{Algorithm, InternedInput, UnifiedDiff, diff_with_slider_heuristics};

use super::EntryKind;
use crate::engine::model::RepoPath;

/// The diff of one file, without git's header. A side is `None` if the file does not exist there.
///
/// If the diff would not be UTF-8, the file is treated as binary, since a lossy patch would corrupt it.
pub fn unified_diff(path: &RepoPath, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let is_binary = [old, new].into_iter().flatten().any(|text| text.contains(&0));
    if !is_binary && let Some(diff) = write_diff(&format!("a/{path}"), &format!("b/{path}"), old, new) {
        return diff;
    }
    format!("Binary files a/{path} and b/{path} differ\n")
}

/// The diff of an existing text file, with git's header. Empty if nothing changes. `None` deletes the file.
pub fn git_diff(path: &RepoPath, kind: EntryKind, old: &str, new: Option<&str>) -> String {
    if old == new.unwrap_or_default() {
        return String::new();
    }
    let from = quoted(&format!("a/{path}"));
    let to = quoted(&format!("b/{path}"));
    let deletion = match new {
        Some(_) => "",
        None if kind == EntryKind::Executable => "deleted file mode 100755\n",
        None => "deleted file mode 100644\n",
    };
    let diff = write_diff(&from, &to, Some(old.as_bytes()), new.map(str::as_bytes)).expect("both sides are UTF-8");
    format!("diff --git {from} {to}\n{deletion}{diff}")
}

/// `None` if a line of the diff is not UTF-8.
fn write_diff(from: &str, to: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
    let from = if old.is_some() { from } else { "/dev/null" };
    let to = if new.is_some() { to } else { "/dev/null" };
    let input = InternedInput::new(old.unwrap_or_default(), new.unwrap_or_default());
    let diff = diff_with_slider_heuristics(Algorithm::Myers, &input);
    let writer = HunkWriter(format!("--- {from}\n+++ {to}\n"));
    UnifiedDiff::new(&diff, &input, writer, ContextSize::symmetrical(3)).consume().ok()
}

/// Writes hunks as git does. gix's own writer leaves out the marker for a missing final newline.
struct HunkWriter(String);

impl ConsumeHunk for HunkWriter {
    type Out = String;

    fn consume_hunk(&mut self, mut header: HunkHeader, lines: &[(DiffLineKind, &[u8])]) -> std::io::Result<()> {
        // Git numbers an empty range by the line before it.
        header.before_hunk_start -= u32::from(header.before_hunk_len == 0);
        header.after_hunk_start -= u32::from(header.after_hunk_len == 0);
        self.0.push_str(&header.to_string());
        self.0.push('\n');
        for &(kind, line) in lines {
            self.0.push(kind.to_prefix());
            self.0.push_str(std::str::from_utf8(line).map_err(std::io::Error::other)?);
            if !line.ends_with(b"\n") {
                self.0.push_str("\n\\ No newline at end of file\n");
            }
        }
        Ok(())
    }

    fn finish(self) -> String {
        self.0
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

    /// Stricter than git: every hunk must apply at exactly the lines that it names.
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
    fn a_new_file_starts_from_line_zero() {
        let diff = unified_diff(&"a".into(), None, Some("x".as_bytes()));
        assert_eq!(diff, "--- /dev/null\n+++ b/a\n@@ -0,0 +1,1 @@\n+x\n\\ No newline at end of file\n");
    }

    #[test]
    fn a_line_that_is_not_utf8_gives_no_patch_to_apply() {
        let diff = unified_diff(&"a".into(), Some(b"cafe\n".as_slice()), Some(b"caf\xe9\n".as_slice()));
        assert_eq!(diff, "Binary files a/a and b/a differ\n");
    }

    #[test]
    fn odd_names_are_quoted_as_git_quotes_them() {
        assert_eq!(quoted("a/é \".py"), r#""a/\303\251 \042.py""#);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_patch_turns_the_old_text_into_the_new(old in "([abc]\r?\n){1,24}d?", new in "([abc]\r?\n){0,24}e?") {
            prop_assert_eq!(apply(&git_diff(&"t.py".into(), EntryKind::File, &old, Some(&new)), &old), new);
        }
    }
}
