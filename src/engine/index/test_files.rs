//! Decides which source files are test code: those named like it, and those from which a runner collects tests.

use super::role::is_test_path;
use super::{Index, discovery};
use crate::engine::syntax::layout::FileId;

pub(super) fn mark(index: &mut Index) {
    let mut found = Vec::new();
    let mut undecided = Vec::new();
    for file in index.sources() {
        let layout = index.layout(file);
        let inline = layout.and_then(|layout| layout.inline_tests());
        if is_test_path(index.path(file)) || inline.is_some_and(|inline| inline.is_only_for_tests(file)) {
            found.push(file);
        } else if layout.is_some_and(|layout| layout.collects(file))
            && !inline.is_some_and(|inline| inline.has_inline_tests(file))
        {
            undecided.push(file);
        }
    }
    set(index, &found);
    // A file may get all its tests by importing them from one that has just been marked.
    while !undecided.is_empty() {
        let mut found: Vec<FileId> = discovery::find_in(index, &undecided).iter().map(|test| test.suite.file).collect();
        if found.is_empty() {
            break;
        }
        found.dedup();
        set(index, &found);
        undecided.retain(|&file| !index.is_test_code(file));
    }
}

fn set(index: &mut Index, files: &[FileId]) {
    for file in files {
        if let Some(source) = &mut index.sources[file.0 as usize] {
            source.is_test_code = true;
        }
    }
}
