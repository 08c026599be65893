//! The code that a project has told its own coverage tool to leave out.

use std::ops::Range;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::tools::Package;

const CODECOV_FILES: [&str; 4] = ["codecov.yml", ".codecov.yml", ".github/codecov.yml", "codecov.yaml"];

#[derive(Default)]
pub struct Exclusions {
    /// From the repository's root.
    files: Vec<GlobMatcher>,
    /// Patterns for whole paths.
    paths: Vec<Regex>,
    marks: Vec<(Regex, Extent)>,
}

/// What a mark in the source excludes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine::tools) enum Extent {
    /// Its line, and the block that the line opens.
    Block,
    /// The next statement or definition. The pattern's first group may give a number of lines instead.
    Next,
    Start,
    Stop,
    File,
}

impl Exclusions {
    /// What applies in every language: LCOV's marks, and the files that Codecov is told to ignore.
    pub(in crate::engine::tools) fn common(package: &Package) -> Self {
        #[derive(serde::Deserialize)]
        struct Codecov {
            ignore: Vec<String>,
        }
        let mut exclusions = Self::default();
        exclusions.mark("LCOV_EXCL_LINE", Extent::Block);
        exclusions.mark("LCOV_EXCL_START", Extent::Start);
        exclusions.mark("LCOV_EXCL_STOP", Extent::Stop);
        let root = package.at(&RepoPath::root());
        let settings = CODECOV_FILES.iter().find_map(|name| root.text(name));
        let settings = settings.and_then(|text| serde_saphyr::from_str::<Codecov>(&text).ok());
        settings.iter().flat_map(|settings| &settings.ignore).for_each(|glob| exclusions.omit(&root, glob));
        exclusions
    }

    /// A pattern that does not compile is ignored: its lines are then counted.
    pub(in crate::engine::tools) fn mark(&mut self, pattern: &str, extent: Extent) {
        self.marks.extend(Regex::new(pattern).ok().map(|pattern| (pattern, extent)));
    }

    /// Leaves out the files and folders that match a glob, which is relative to the package.
    pub(in crate::engine::tools) fn omit(&mut self, package: &Package, glob: &str) {
        let glob = package.path(glob);
        // A leading `*/` stands for the folders above the project too.
        let from_root = glob.as_str().strip_prefix("*/").map(str::to_owned);
        for glob in [glob.to_string(), format!("{glob}/**")].into_iter().chain(from_root) {
            let built = GlobBuilder::new(&glob).literal_separator(!glob.starts_with("*/")).build();
            self.files.extend(built.ok().map(|glob| glob.compile_matcher()));
        }
    }

    pub(in crate::engine::tools) fn omit_matching(&mut self, pattern: &str) {
        self.paths.extend(Regex::new(pattern).ok());
    }

    /// The excluded lines of a file.
    pub fn of(&self, path: &RepoPath, text: &str) -> Lines {
        let lines: Vec<&str> = text.lines().collect();
        let whole = 0..lines.len();
        let is_omitted = self.files.iter().any(|glob| glob.is_match(path.as_str()))
            || self.paths.iter().any(|pattern| pattern.is_match(&format!("/{path}")));
        let (mut ranges, mut start) = (Vec::from_iter(is_omitted.then(|| whole.clone())), None);
        for (at, line) in lines.iter().enumerate() {
            for (found, extent) in self.marks.iter().filter_map(|(mark, extent)| Some((mark.captures(line)?, extent))) {
                let count = found.get(1).and_then(|count| count.as_str().parse::<usize>().ok());
                let stands_alone = !line.replace(&found[0], "").contains(['(', '=', ';', '{']);
                match (extent, count) {
                    (Extent::Next, Some(count)) => ranges.push(at..(at + 1).saturating_add(count).min(lines.len())),
                    (Extent::Next, None) if stands_alone => ranges.push(block_at(&lines, at + 1)),
                    (Extent::Next | Extent::Block, _) => ranges.push(block_at(&lines, at)),
                    (Extent::Start, _) => start = start.or(Some(at)),
                    (Extent::Stop, _) => ranges.extend(start.take().map(|start| start..at + 1)),
                    (Extent::File, _) => ranges.push(whole.clone()),
                }
            }
        }
        ranges.extend(start.map(|start| start..lines.len()));
        Lines::of_ranges(ranges.into_iter().map(|range| range.start as u32 + 1..range.end as u32 + 1))
    }
}

/// A line with those that are indented below it. A decorator includes what it decorates.
fn block_at(lines: &[&str], first: usize) -> Range<usize> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let is_decorator = |line: &&&str| line.trim_start().starts_with('@') || line.trim_start().starts_with("#[");
    let header = first + lines[first.min(lines.len())..].iter().take_while(is_decorator).count();
    let Some(own) = lines.get(header).map(|line| indentation(line)) else { return first..lines.len() };
    let is_inside =
        |line: &&&str| line.trim().is_empty() || indentation(line) > own || line.trim_start().starts_with(')');
    first..header + 1 + lines[header + 1..].iter().take_while(is_inside).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn excluded(text: &str) -> Vec<u32> {
        let mut exclusions = Exclusions::default();
        let marks = [("no cover", Extent::Block), (r"next ?(\d+)?", Extent::Next), ("from", Extent::Start)];
        marks.into_iter().chain([("until", Extent::Stop)]).for_each(|(mark, extent)| exclusions.mark(mark, extent));
        exclusions.of(&"a.py".into(), text).iter().collect()
    }

    #[test]
    fn a_mark_excludes_its_block_the_next_block_or_a_range() {
        assert_eq!(excluded("a\n@b # no cover\ndef c(\n  d\n):\n  e\nf"), [2, 3, 4, 5, 6]);
        assert_eq!(excluded("// next\nif (a) {\n  b\n}\nc"), [2, 3]);
        assert_eq!(excluded("// next 2\na\nb\nc"), [1, 2, 3]);
        assert_eq!(excluded("a\n// from\nb\n// until\nc"), [2, 3, 4]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_lines_of_the_file_are_excluded(text in "(no cover|next|next 9|from|until|@| |a|\n){0,12}") {
            prop_assert!(excluded(&text).iter().all(|&line| (1..=text.lines().count() as u32).contains(&line)));
        }
    }
}
