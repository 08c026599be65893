//! Records lines with breakpoints in every Node process of a test runner.

use std::path::Path;

use serde_json::Value;

use super::bun::BUN;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::lines::{list_wanted, read_reports};
use crate::engine::tools::coverage::{Attachment, Exclusions, Extent, LineHits, LineInstrument, Supply, WantedLines};
use crate::engine::tools::{Package, Runner, Tool, ToolContext, ToolError};

const PRELOAD: &str = "SPRAG_LINES_PRELOAD";

const MARKS: [(&str, Extent); 4] = [
    (r"(?:istanbul|c8|v8|node:coverage) ignore (?:next|if)\b ?(\d+)?", Extent::Next),
    ("(?:istanbul|c8|v8) ignore start|node:coverage disable", Extent::Start),
    ("(?:istanbul|c8|v8) ignore (?:stop|end)|node:coverage enable", Extent::Stop),
    ("(?:istanbul|c8|v8) ignore file", Extent::File),
];

pub(super) struct Breakpoints;

/// The file for the runner to load, if this run records lines. Other steps, such as a linter, load it only if Sprag
/// cannot tell them from the runner.
pub(super) fn preload<'a>(context: &'a ToolContext) -> Option<&'a Path> {
    context.environment.variables.get(PRELOAD).map(Path::new)
}

impl LineInstrument for Breakpoints {
    fn fits(&self, runner: &dyn Runner) -> bool {
        runner.name() != BUN.name()
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, _: Supply) -> Result<Attachment, ToolError> {
        context.write("coverage/places.cjs", include_str!("../coverage/places.cjs"))?;
        context.write("lines/breakpoints.cjs", include_str!("breakpoints.cjs"))?;
        context.write("lines/istanbul.cjs", include_str!("istanbul.cjs"))?;
        let preload = context.write("lines/preload.cjs", include_str!("preload.cjs"))?;
        let mut attachment = list_wanted(context, wanted)?;
        attachment.environment.set(PRELOAD, preload.display());
        Ok(attachment)
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, _: &TestRun) -> Result<LineHits, ToolError> {
        read_reports(context, wanted)
    }

    fn sees_every_file(&self) -> bool {
        false
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        let mut exclusions = Exclusions::common(package);
        MARKS.into_iter().for_each(|(mark, extent)| exclusions.mark(mark, extent));
        let list = |file: &str, pointer: &str| -> Vec<String> {
            let settings = package.text(file).and_then(|text| serde_json::from_str::<Value>(&text).ok());
            settings.and_then(|it| serde_json::from_value(it.pointer(pointer)?.clone()).ok()).unwrap_or_default()
        };
        let own_files = [".nycrc", ".nycrc.json", ".c8rc", ".c8rc.json"].map(|file| list(file, "/exclude"));
        let in_manifest = ["/nyc/exclude", "/c8/exclude"].map(|pointer| list("package.json", pointer));
        own_files.iter().chain(&in_manifest).flatten().for_each(|glob| exclusions.omit(package, glob));
        for (file, section) in [("package.json", "/jest"), ("jest.config.json", "")] {
            let collected = list(file, &format!("{section}/collectCoverageFrom"));
            collected.iter().filter_map(|glob| glob.strip_prefix('!')).for_each(|glob| exclusions.omit(package, glob));
            for pattern in list(file, &format!("{section}/coveragePathIgnorePatterns")) {
                let root = regex::escape(format!("/{}", package.root).trim_end_matches(['/', '.']));
                exclusions.omit_matching(&pattern.replace("<rootDir>", &format!("^{root}")));
            }
        }
        exclusions
    }
}
