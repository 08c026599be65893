//! Records lines with Go's own cover profile, for the changed packages only.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::sync::LazyLock;

use regex::Regex;

use super::profile::{Block, Modules, block};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::{
    Attachment, Exclusions, FileHits, LineHits, LineInstrument, Supply, WantedLines, recordings, unmeasurable,
};
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

const PROFILE: &str = "lines.profile";

pub(super) struct CoverProfile;

impl LineInstrument for CoverProfile {
    fn fits(&self, _: &dyn Runner) -> bool {
        true
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, _: Supply) -> Result<Attachment, ToolError> {
        let modules = Modules::of(&context.package.snapshot);
        let packages: BTreeSet<String> = wanted.keys().filter_map(|file| modules.import_path(&file.parent())).collect();
        let runner_options = vec![
            format!("-coverpkg={}", Vec::from_iter(packages).join(",")),
            format!("-coverprofile={}", recordings(context).join(PROFILE).display()),
        ];
        Ok(Attachment { runner_options, ..Attachment::default() })
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, run: &TestRun) -> Result<LineHits, ToolError> {
        let mut failures = run.results.iter().filter_map(|result| result.failure.as_ref());
        if failures.any(|failure| failure.message.contains("panic: ")) {
            return Err(unmeasurable("a test panics, and Go then writes no profile for its package", String::new()));
        }
        let snapshot = &context.package.snapshot;
        let modules = Modules::of(snapshot);
        let profile = context.workspace.open(&recordings(context).join(PROFILE));
        let profile =
            profile.map_err(|cause| unmeasurable(format!("its profile is unreadable ({cause})"), String::new()))?;
        let mut blocks: BTreeMap<RepoPath, BTreeMap<Block, bool>> = BTreeMap::new();
        for line in profile.lines().map_while(Result::ok) {
            let Some((block, count)) = block(&line, &|name| modules.file(name)) else { continue };
            *blocks.entry(block.file.clone()).or_default().entry(block).or_default() |= count > 0;
        }
        let is_partial = has_test_that_builds(context.package);
        let of_file = |(file, blocks): (RepoPath, _)| {
            let hits = hits_of(&snapshot.text(file.as_str())?, wanted.get(&file)?, &blocks);
            Some((file, FileHits { is_partial, ..hits }))
        };
        Ok(blocks.into_iter().filter_map(of_file).collect())
    }

    fn sees_every_file(&self) -> bool {
        true
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        Exclusions::common(package)
    }
}

/// Whether a test builds a program with the `go` command. What that program runs is not in the profile.
fn has_test_that_builds(package: &Package) -> bool {
    static BUILD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i:\bgo\w*)["()]*,\s*"(?:build|run|install)"|\bgexec\.Build"#).expect("a valid pattern")
    });
    let mut tests = package.files().filter(|path| path.as_str().ends_with("_test.go"));
    tests.any(|path| package.snapshot.text(path.as_str()).is_some_and(|text| BUILD.is_match(&text)))
}

/// Blocks share lines. A line belongs to the block of its first statement, or else to the block that it opens.
fn hits_of(text: &str, wanted: &Lines, blocks: &BTreeMap<Block, bool>) -> FileHits {
    let blocks: Vec<(&Block, &bool)> = blocks.iter().collect();
    let has_run = |number: u32, line: &str| {
        let code = line.trim_start_matches([' ', '\t', '}']);
        let code = code.strip_prefix("else ").unwrap_or(code);
        let first = (number, (line.len() - code.len()) as u32 + 1);
        let next = blocks.partition_point(|(block, _)| (block.start.line, block.start.arm) <= first);
        let around = blocks[..next].last().filter(|(block, _)| first < block.end);
        around.or(blocks.get(next).filter(|(block, _)| block.start.line == number)).map(|(_, has_run)| **has_run)
    };
    let lines = (1..).zip(text.lines()).filter(|(number, _)| wanted.contains(*number));
    let lines: Vec<(u32, bool)> = lines.filter_map(|(number, line)| Some((number, has_run(number, line)?))).collect();
    FileHits {
        executable: lines.iter().map(|(number, _)| *number).collect(),
        ran: lines.iter().filter(|(_, has_run)| *has_run).map(|(number, _)| *number).collect(),
        is_partial: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_blocks_share_belongs_to_its_first_statement() {
        let text =
            "func F(a int) int {\n\tif a < 1 {\n\t\treturn 1\n\t} else if a < 2 {\n\t\treturn 2\n\t}\n\treturn 3\n}\n";
        let profile = ["1.19,2.11 1 1", "2.11,4.3 1 1", "4.8,4.18 1 0", "4.18,6.3 1 0", "7.2,7.10 1 0"];
        let blocks = profile.map(|range| block(&format!("a.go:{range}"), &|name| Some(name.into())).unwrap());
        let hits = hits_of(text, &(1..8).collect(), &blocks.map(|(block, count)| (block, count > 0)).into());
        assert_eq!(Vec::from_iter(hits.executable.iter()), [1, 2, 3, 4, 5, 7]);
        assert_eq!(Vec::from_iter(hits.ran.iter()), [1, 2, 3]);
    }
}
