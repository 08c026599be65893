//! Records lines in every Python process, whichever runner starts it.

use super::install::ini_list;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::lines::{list_wanted, read_reports};
use crate::engine::tools::coverage::{Attachment, Exclusions, Extent, LineHits, LineInstrument, Supply, WantedLines};
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

/// What coverage.py excludes unless `exclude_lines` is set.
const DEFAULT_MARKS: [&str; 3] = [
    r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(cover|COVER)",
    r"^\s*(((async )?def .*?)?\)(\s*->.*?)?:\s*)?\.\.\.\s*(#|$)",
    r"if (typing\.)?TYPE_CHECKING:",
];

pub(super) struct Probes;

impl LineInstrument for Probes {
    fn fits(&self, _: &dyn Runner) -> bool {
        true
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, _: Supply) -> Result<Attachment, ToolError> {
        context.write("lines/sitecustomize.py", include_str!("sitecustomize.py"))?;
        context.write("lines/sprag_lines.py", include_str!("sprag_lines.py"))?;
        let folder = context.scratch().join("lines").display().to_string();
        let search_path: Vec<&str> =
            [&folder].into_iter().chain(context.environment.variables.get("PYTHONPATH")).map(String::as_str).collect();
        let mut attachment = list_wanted(context, wanted)?;
        attachment.environment.set("PYTHONPATH", search_path.join(":"));
        Ok(attachment)
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, _: &TestRun) -> Result<LineHits, ToolError> {
        read_reports(context, wanted)
    }

    fn sees_every_file(&self) -> bool {
        true
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        let mut exclusions = Exclusions::common(package);
        let mut marks = setting(package, "report", "exclude_lines");
        if marks.is_empty() {
            marks.extend(DEFAULT_MARKS.map(str::to_owned));
        }
        marks.extend(setting(package, "report", "exclude_also"));
        marks.iter().for_each(|mark| exclusions.mark(mark, Extent::Block));
        let omitted = ["run", "report"].into_iter().flat_map(|section| setting(package, section, "omit"));
        for globs in omitted {
            // In coverage.py, a pattern without a slash matches in any folder.
            let anywhere = |glob: &str| if glob.contains('/') { glob.to_owned() } else { format!("**/{glob}") };
            globs.split(',').for_each(|glob| exclusions.omit(package, &anywhere(glob.trim())));
        }
        exclusions
    }
}

/// A list from coverage.py's settings, in any of the files that it reads.
fn setting(package: &Package, section: &str, key: &str) -> Vec<String> {
    let in_ini = |file, prefix| ini_list(&package.text(file).unwrap_or_default(), &format!("[{prefix}{section}]"), key);
    let in_toml = || {
        let project: toml::Table = package.text("pyproject.toml")?.parse().ok()?;
        project.get("tool")?.get("coverage")?.get(section)?.get(key)?.clone().try_into().ok()
    };
    let lists = [in_ini(".coveragerc", ""), in_ini("setup.cfg", "coverage:"), in_ini("tox.ini", "coverage:")];
    lists.into_iter().chain(in_toml()).find(|list| !list.is_empty()).unwrap_or_default()
}
