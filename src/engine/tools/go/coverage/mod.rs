//! Go's cover profiles, one for each test.

use std::collections::BTreeMap;
use std::io::BufRead;

use rustc_hash::FxHashMap;

use super::profile::{Block, Modules, block};
use crate::engine::model::coverage::{Lines, Ran};
use crate::engine::model::test_run::TestRun;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::coverage::{Attachment, Instrument, RecordedScope, Recording, Supply, recordings};
use crate::engine::tools::{ToolContext, ToolError};

pub(super) struct Profiles;

impl Instrument for Profiles {
    fn fits(&self, runner: &str) -> bool {
        runner == "go test"
    }

    fn attach(&self, context: &ToolContext, _: Supply) -> Result<Attachment, ToolError> {
        let script = context.write("each_test.sh", include_str!("each_test.sh"))?;
        let patterns: Vec<_> =
            Modules::of(&context.package.snapshot).roots.keys().map(|name| format!("{name}/...")).collect();
        let runner_options = vec![
            "-covermode=atomic".into(),
            format!("-coverpkg={}", patterns.join(",")),
            format!("-exec=sh '{}'", script.display()),
        ];
        Ok(Attachment { runner_options, ..Attachment::default() })
    }

    fn read(&self, context: &ToolContext, _: &TestRun) -> Result<Recording, ToolError> {
        let (snapshot, mut recording) = (&context.package.snapshot, Recording::default());
        let modules = Modules::of(snapshot);
        let source = |name: &str| modules.file(name);
        let reports = context.workspace.files(&recordings(context));
        for report in reports.iter().filter(|file| file.extension().is_some_and(|at| at == "profiles")) {
            let lines = context.workspace.open(report)?.split(b'\n').map_while(Result::ok);
            let places = Places { source: &source, path: &|from, path| context.workspace.repo_path(from, path) };
            read_package(lines.map(|line| String::from_utf8_lossy(&line).into_owned()), &places, &mut recording);
        }
        for footprint in recording.footprints.values_mut() {
            footprint.opened.retain(|file| snapshot.contains(file.as_str()));
        }
        Ok(recording)
    }
}

struct Places<'a> {
    /// The file that a profile names by its import path.
    source: &'a dyn Fn(&str) -> Option<RepoPath>,
    /// Resolves a path used by a program that runs in the given folder.
    path: &'a dyn Fn(&RepoPath, &str) -> Option<RepoPath>,
}

fn by_file<'a>(blocks: impl Iterator<Item = &'a Block>) -> impl Iterator<Item = (RepoPath, Ran)> {
    let mut files: BTreeMap<&RepoPath, Vec<&Block>> = BTreeMap::new();
    blocks.for_each(|block| files.entry(&block.file).or_default().push(block));
    files.into_iter().map(|(file, blocks)| {
        let lines = Lines::of_ranges(blocks.iter().map(|block| block.start.line..block.end.0.saturating_add(1)));
        (file.clone(), Ran { lines, branches: blocks.iter().map(|block| block.start).collect() })
    })
}

/// Reads one package's section of the recording. It holds the package's folder and the profile of a run with no tests,
/// followed by each test's verdict, profile and log.
fn read_package(lines: impl Iterator<Item = String>, places: &Places, recording: &mut Recording) {
    let mut lines = lines.peekable();
    let root = RepoPath::root();
    let Some(folder) = lines.next().and_then(|line| (places.path)(&root, line.strip_prefix("folder ")?)) else {
        return;
    };
    let is_verdict = |line: &String| line.starts_with("passed ") || line.starts_with("failed ");
    let start_up = std::iter::from_fn(|| lines.next_if(|line| !is_verdict(line)));
    let start_up: FxHashMap<Block, u64> = start_up.filter_map(|line| block(&line, places.source)).collect();
    by_file(start_up.keys()).for_each(|(file, all)| recording.add_executable_lines(file, &all.lines));
    recording.add_coverage(
        RecordedScope::Import,
        by_file(start_up.iter().filter(|(_, count)| **count > 0).map(|(at, _)| at)),
    );

    while let Some((verdict, name)) = lines.next().as_ref().and_then(|line| line.split_once(' ')) {
        let (mut blocks, mut opened, mut is_partial) = (Vec::new(), Vec::new(), verdict != "passed");
        let mut working_folder = Some(folder.clone());
        while let Some(line) = lines.next_if(|line| line != "end") {
            let resolve = |path| (places.path)(working_folder.as_ref().unwrap_or(&root), path);
            match line.split_once(' ') {
                // The test may have started another program, whose coverage is not recorded. The log shows that as an
                // environment lookup, or as opening `/dev/null` for the program's input.
                Some(("getenv", _) | ("open", "/dev/null")) => is_partial = true,
                Some(("open", path)) => opened.extend(resolve(path)),
                Some(("chdir", path)) => working_folder = resolve(path),
                _ => blocks.extend(block(&line, places.source)),
            }
        }
        if lines.next().is_none() {
            return;
        }
        let own = blocks.iter().filter(|(block, count)| *count > start_up.get(block).copied().unwrap_or(0));
        let test = RecordedScope::Test(TestId::new(folder.clone(), Vec::new(), name));
        let footprint = recording.add_coverage(test, by_file(own.map(|(block, _)| block)));
        footprint.opened.extend(opened);
        footprint.is_partial |= is_partial;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = "folder fare\nmode: atomic\nm/a.go:3.13,5.2 1 1\nm/a.go:7.9,9.2 1 1\nm/a.go:11.9,12.2 1 0\n\
        passed TestFare\nm/a.go:3.13,5.2 1 1\nm/a.go:7.9,9.2 1 2\nopen testdata/zones.csv\nend";

    fn read(report: &str) -> Recording {
        let places = Places { source: &|name| Some(name.into()), path: &|folder, path| folder.join(path) };
        let mut recording = Recording::default();
        read_package(report.lines().map(str::to_owned), &places, &mut recording);
        recording
    }

    fn test() -> RecordedScope {
        RecordedScope::Test(TestId::new("fare", Vec::new(), "TestFare"))
    }

    #[test]
    fn a_test_is_credited_with_what_ran_more_often_than_at_start_up() {
        let (recording, file) = (read(REPORT), RepoPath::new("m/a.go"));
        assert_eq!(recording.footprints[&test()].lines(&file), Some(&(7..10).collect()));
        assert_eq!(recording.footprints[&test()].opened, ["fare/testdata/zones.csv".into()].into());
        assert_eq!(recording.footprints[&RecordedScope::Import].lines(&file).map(Lines::len), Some(6));
        assert_eq!(recording.executable[&file].len(), 8);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_cut_report_leaves_its_test_unknown(length in 0..REPORT.len()) {
            prop_assert!(!read(&REPORT[..length]).footprints.contains_key(&test()));
        }

        #[test]
        fn no_block_is_endless(numbers in prop::array::uniform2(prop::sample::select(vec![0, 7, u32::MAX.into(), u64::MAX]))) {
            let recording = read(&format!("folder .\na.go:{}.1,{}.1 1 1", numbers[0], numbers[1]));
            prop_assert!(recording.executable.values().all(|lines| lines.len() <= 8));
        }
    }
}
