//! Records lines with probes in the source of the changed files.

use super::probes::{Site, probe, sites, with_probes};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::{
    Attachment, Exclusions, Extent, FileHits, LineHits, LineInstrument, SourceEdit, Supply, WantedLines, recordings,
};
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

pub(super) struct Probes;

impl LineInstrument for Probes {
    fn fits(&self, _: &dyn Runner) -> bool {
        true
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, _: Supply) -> Result<Attachment, ToolError> {
        let mut edits = Vec::new();
        for (number, (path, lines)) in wanted.iter().enumerate() {
            let Some(original) = committed_text(context, path) else { continue };
            let probe = |site: &Site| probe(&recordings(context).join(marker(number, site.line)));
            let instrumented = with_probes(&original, &first_sites(&original, lines), probe);
            edits.push(SourceEdit { path: path.clone(), original, instrumented });
        }
        Ok(Attachment { edits, ..Attachment::default() })
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, _: &TestRun) -> Result<LineHits, ToolError> {
        let of_file = |(number, (path, lines)): (usize, (&RepoPath, &Lines))| {
            let text = committed_text(context, path);
            let executable: Lines =
                text.iter().flat_map(|text| first_sites(text, lines)).map(|site| site.line).collect();
            let has_run = |&line: &u32| context.workspace.exists(&recordings(context).join(marker(number, line)));
            let ran = executable.iter().filter(has_run).collect();
            (path.clone(), FileHits { executable, ran, is_partial: text.is_none() })
        };
        Ok(wanted.iter().enumerate().map(of_file).collect())
    }

    fn sees_every_file(&self) -> bool {
        true
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        let mut exclusions = Exclusions::common(package);
        exclusions.mark(r"^\s*#\[.*(?:coverage\(off\)|not\(tarpaulin_include\))", Extent::Block);
        exclusions.mark(r"^#!\[.*(?:coverage\(off\)|not\(tarpaulin_include\))", Extent::File);
        exclusions
    }
}

fn committed_text(context: &ToolContext, path: &RepoPath) -> Option<String> {
    String::from_utf8(context.package.snapshot.read(path.as_str()).ok()??).ok()
}

/// The name of the file that a probe creates.
fn marker(file: usize, line: u32) -> String {
    format!("{file}-{line}")
}

/// A line has run if its first statement has.
fn first_sites(text: &str, wanted: &Lines) -> Vec<Site> {
    let mut sites = sites(text, wanted);
    sites.retain(|site| !site.has_attribute);
    sites.dedup_by_key(|site| site.line);
    sites
}
