//! Removes tests from a file, with the groups, helpers and imports that only they used. The rest is left unchanged.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Item, Node, NodeKind, Role, SuiteFile};

const SHARES_A_LINE: &str = "it shares a line with other code";
const INERT_MARKS: [&str; 5] = ["Override", "SuppressWarnings", "derive", "allow", "track_caller"];
const UNUSED_ON_PURPOSE: [&str; 3] = ["noqa", "unused", "eslint-disable"];
/// A comment that contains one of these applies to a whole section, not only to the next item.
#[rustfmt::skip]
const OF_A_SECTION: [&str; 9] =
    ["fmt:", "@formatter:", "pylint:", "eslint-disable ", "eslint-enable", "#region", "# region", "---", "==="];
const BREAKS_THE_FILE: &str = "the edited file does not parse";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub bytes: Range<usize>,
    pub text: String,
}

/// Applies replacements to a text. Overlapping deletions are merged, and a duplicate insertion is made once.
pub fn replace(text: &str, mut replacements: Vec<Replacement>) -> String {
    replacements.sort_by(|a, b| (a.bytes.start, a.bytes.end, &a.text).cmp(&(b.bytes.start, b.bytes.end, &b.text)));
    replacements.dedup();
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for replacement in replacements {
        edited.push_str(&text[done..replacement.bytes.start.max(done)]);
        edited.push_str(&replacement.text);
        done = done.max(replacement.bytes.end);
    }
    edited + &text[done..]
}

/// Returns the file's text with these tests removed and these replacements made, or `None` if nothing useful is left.
///
/// `is_needed` says whether a definition of that name must stay although this file no longer uses it.
pub fn remove_tests(
    file: &SuiteFile,
    tests: &[usize],
    replacements: Vec<Replacement>,
    is_needed: &dyn Fn(&str) -> bool,
) -> Result<Option<String>, &'static str> {
    let mut gone: FxHashSet<usize> = tests.iter().copied().collect();
    let stays = |item: &Item| !item.name.is_empty() && item.group.is_none() && is_needed(&item.name);
    let used_before = used_names(file);
    // Keep items that were already unused in this file, since removing the tests is not what made them unnecessary.
    let stands_apart = |item: &Item| match item.role {
        Role::Definition => item.group.is_none() && !used_before.contains(item.name.as_str()),
        Role::Import => {
            let is_excused = file.comments_of(item).any(|text| UNUSED_ON_PURPOSE.iter().any(|at| text.contains(at)));
            let bindings = file.dialect.bindings(file.node(item.whole));
            is_excused && bindings.iter().any(|(name, _)| !used_before.contains(name))
        }
        _ => false,
    };
    let is_emptied = |group: Option<usize>, gone: &FxHashSet<usize>| {
        let mut members = file.members(group).filter(|(at, _)| !gone.contains(at));
        !members.any(|(_, item)| may_hold_tests(file, item) || stands_apart(item) || group.is_none() && stays(item))
    };
    for &test in tests {
        for group in file.lineage(file.items[test].group) {
            if is_emptied(Some(group), &gone)
                && !is_used_outside(file, &file.items[group])
                && !stays(&file.items[group])
            {
                gone.insert(group);
            }
        }
    }
    if is_emptied(None, &gone) {
        return Ok(None);
    }
    let outermost = gone.iter().filter(|&&at| !file.lineage(file.items[at].group).any(|group| gone.contains(&group)));
    let lines: Option<Vec<_>> = outermost.map(|&at| lines_of(file, file.items[at].bytes.clone())).collect();
    let mut edits = deletions(&file.tree.text, lines.ok_or(SHARES_A_LINE)?);
    edits.extend(replacements);
    let mut edited = replace(&file.tree.text, edits);
    loop {
        let file = file.with_text(edited).ok_or(BREAKS_THE_FILE)?;
        let used = used_names(&file);
        let edits = leftovers(&file, &|name| used_before.contains(name) && !used.contains(name), is_needed);
        if edits.is_empty() {
            return Ok(Some(file.tree.text.clone()));
        }
        edited = replace(&file.tree.text, edits);
    }
}

/// Whether an item may declare tests or check something. A loop or a shared suite can declare tests, and a statement
/// can assert at load time.
fn may_hold_tests(file: &SuiteFile, item: &Item) -> bool {
    let is_set_up =
        |call: Node| file.dialect.rules().harmless_calls.contains(&call.chain().last().map_or("", Node::text));
    let runs_code =
        |node: Node| node.node_kind() == NodeKind::Function || node.node_kind() == NodeKind::Call && !is_set_up(node);
    let mut nodes = file.node(item.whole).all();
    let checks = |node: Node| file.dialect.check(node).is_some();
    match item.role {
        Role::Test | Role::Group => true,
        Role::Statement => nodes.any(|node| runs_code(node) || checks(node)),
        Role::Variable { .. } => item.name == "_" && nodes.any(checks),
        // In languages where an annotation declares a test, an unknown annotation may declare one too.
        Role::Definition => {
            !file.dialect.rules().has_fixtures
                && item.marks.iter().any(|&mark| !INERT_MARKS.contains(&file.node(mark).last_name()))
        }
        _ => false,
    }
}

/// Whether a group must stay even when empty. A class with bases may inherit tests, and one that is used elsewhere may
/// provide set-up.
fn is_used_outside(file: &SuiteFile, group: &Item) -> bool {
    let harmless = file.dialect.rules().harmless_bases;
    let is_use = |node: Node| node.is_name() && node.text() == group.name && !group.bytes.contains(&node.bytes().start);
    let is_class = file.node(group.whole).node_kind() != NodeKind::Call;
    group.bases.iter().any(|&base| !harmless.contains(&file.node(base).last_name()))
        || is_class && file.tree.root().all().any(is_use)
}

/// Every name that is read outside the imports. Parameters and strings count, since they can request fixtures.
fn used_names(file: &SuiteFile) -> FxHashSet<&str> {
    let mut used = FxHashSet::default();
    for item in file.items.iter().filter(|item| item.role != Role::Import) {
        let members = item.body.filter(|_| item.role == Role::Group).map(|body| file.node(body));
        let nodes = item.marks.iter().chain([&item.whole]).flat_map(|&id| file.node(id).all());
        for node in nodes.filter(|&node| !members.is_some_and(|members| members.contains(node))) {
            let is_own_name = node.text() == item.name && (node.declares() || node.field() == "name");
            if (node.is_name() || node.node_kind() == NodeKind::Label || node.is_literal()) && !is_own_name {
                used.insert(node.unquoted().1);
            }
        }
    }
    used
}

fn leftovers(file: &SuiteFile, is_unused: &dyn Fn(&str) -> bool, is_needed: &dyn Fn(&str) -> bool) -> Vec<Replacement> {
    let (mut lines, mut edits) = (Vec::new(), Vec::new());
    for item in &file.items {
        let whole = file.node(item.whole);
        if item.role == Role::Import {
            let bindings = file.dialect.bindings(whole);
            match bindings.iter().find(|(name, _)| is_unused(name)) {
                Some(_) if bindings.iter().all(|(name, _)| is_unused(name)) => {
                    lines.extend(own_lines(file, item.bytes.clone()));
                }
                Some((_, binding)) => match own_lines(file, binding.bytes()) {
                    Some(line) => lines.push(line),
                    None => edits.extend(out_of_list(&file.tree.text, binding.bytes())),
                },
                None => {}
            }
        } else if is_passive(file, item) && is_unused(&item.name) && !is_needed(&item.name) {
            lines.extend(lines_of(file, item.bytes.clone()));
        }
    }
    edits.extend(deletions(&file.tree.text, lines));
    edits
}

/// Whether an item has no effect unless something refers to it. A method that may override a base's does not qualify.
fn is_passive(file: &SuiteFile, item: &Item) -> bool {
    let whole = file.node(item.whole);
    let may_override = item.group.is_some_and(|group| !file.items[group].bases.is_empty());
    match item.role {
        Role::Definition => item.marks.is_empty() && !may_override,
        Role::Fixture { is_automatic, .. } => !is_automatic && !may_override,
        Role::Variable { .. } => {
            let declared = whole.all().filter(|node| node.declares()).count();
            declared == 1
                && !may_override
                && item.marks.is_empty()
                && whole.all().all(|at| at.node_kind() != NodeKind::Call)
        }
        _ => false,
    }
}

/// Deletes one entry of a list, with its comma.
fn out_of_list(text: &str, entry: Range<usize>) -> Option<Replacement> {
    let (before, after) = (&text[..entry.start], &text[entry.end..]);
    let bytes = match (before.trim_end().strip_suffix(','), after.strip_prefix(',')) {
        (_, Some(rest)) if !rest.starts_with(['\n', '\r']) => {
            entry.start..text.len() - rest.trim_start_matches(' ').len()
        }
        (Some(start), _) => start.len()..entry.end,
        _ => return None,
    };
    Some(Replacement { bytes, text: String::new() })
}

pub(crate) fn line_start(text: &str, byte: usize) -> usize {
    text[..byte].rfind('\n').map_or(0, |at| at + 1)
}

pub(crate) fn line_end(text: &str, byte: usize) -> usize {
    text[byte..].find('\n').map_or(text.len(), |at| byte + at + 1)
}

/// Extends a byte range to whole lines. Returns `None` if those lines contain anything else apart from a comment.
fn own_lines(file: &SuiteFile, bytes: Range<usize>) -> Option<Range<usize>> {
    let text = &file.tree.text;
    let last = text[..bytes.end].trim_end().len();
    let (start, end) = (line_start(text, bytes.start), line_end(text, last));
    let rest = text[last..end].trim_start_matches([';', ',']).trim();
    let is_alone = rest.is_empty() || file.tree.comments_in(last..end).any(|comment| comment.trim_end() == rest);
    (is_alone && text[start..bytes.start].trim().is_empty()).then_some(start..end)
}

/// The whole lines of an item, with the comments that stand directly above it.
pub(crate) fn lines_of(file: &SuiteFile, bytes: Range<usize>) -> Option<Range<usize>> {
    let (text, mut lines) = (&file.tree.text, own_lines(file, bytes)?);
    let earlier = &file.tree.comments[..file.tree.comments.partition_point(|comment| comment.start < lines.start)];
    let is_its_own =
        |comment: &str| !comment.starts_with(['"', '\'']) && !OF_A_SECTION.iter().any(|at| comment.contains(at));
    for comment in earlier.iter().rev().take_while(|comment| is_its_own(&text[comment.start..comment.end])) {
        match own_lines(file, comment.clone()) {
            Some(above) if above.end == lines.start && above.start > 0 => lines.start = above.start,
            _ => break,
        }
    }
    Some(lines)
}

/// Deletes whole lines and merges the blank lines around them, leaving none at the start or the end of a block.
pub(crate) fn deletions(text: &str, mut lines: Vec<Range<usize>>) -> Vec<Replacement> {
    lines.sort_by_key(|lines| lines.start);
    lines.dedup_by(|next, kept| {
        let touches = text.get(kept.end..next.start).is_none_or(|between| between.trim().is_empty());
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    let widen = |lines: Range<usize>| {
        let (before, after) = (text[..lines.start].trim_end(), text[lines.end..].trim_start());
        let above = if before.is_empty() { 0 } else { line_end(text, before.len()) };
        let below = if after.is_empty() { text.len() } else { line_start(text, text.len() - after.len()) };
        let blank_lines = |gap: Range<usize>| text[gap].matches('\n').count();
        let opens_block = before.is_empty() || before.ends_with(['{', '(', ':']);
        let closes_block = after.is_empty() || after.starts_with(['}', ')']);
        let keeps_gap_below =
            closes_block || !opens_block && blank_lines(lines.end..below) >= blank_lines(above..lines.start);
        Replacement { bytes: if keeps_gap_below { above..lines.end } else { lines.start..below }, text: String::new() }
    };
    lines.into_iter().map(widen).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn insertions_that_several_folds_ask_for_are_made_once() {
        let insertions = ["a\n", "b\n", "a\n", "b\n"].map(|text| Replacement { bytes: 0..0, text: text.into() });
        assert_eq!(replace("c\n", insertions.into()), "a\nb\nc\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn deleting_blocks_leaves_the_file_that_never_had_them(
            stays in prop::collection::vec(any::<bool>(), 1..7),
            gap in "\n{0,2}",
            ending in "\r?\n",
        ) {
            let blocks: Vec<String> = (0..stays.len()).map(|at| format!("test {at}\n  body\n")).collect();
            let write = |blocks: Vec<&str>| blocks.join(&gap).replace('\n', &ending);
            let text = write(blocks.iter().map(String::as_str).collect());
            let having = |wanted: bool| blocks.iter().zip(&stays).filter(move |(_, stays)| **stays == wanted).map(|(block, _)| block);
            let place = |block: String| text.find(&block).map(|start| start..start + block.len()).unwrap();
            let lines = having(false).map(|block| place(block.replace('\n', &ending))).collect();
            prop_assert_eq!(replace(&text, deletions(&text, lines)), write(having(true).map(String::as_str).collect()));
        }
    }
}
