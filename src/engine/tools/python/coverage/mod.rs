//! coverage.py under pytest, with one context for each test.

use std::path::PathBuf;

use crate::engine::tools::coverage::supply::{cached_folder, download};
use crate::engine::tools::coverage::{Attachment, Instrument, Supply, appended};
use crate::engine::tools::executor::Command;
use crate::engine::tools::{ToolContext, ToolError};

/// Each Python gets the release that is pinned for it.
const REQUIREMENTS: [&str; 2] =
    ["coverage==7.18.0; python_version >= '3.11'", "coverage==7.6.1; python_version < '3.11'"];

pub(super) struct CoveragePy;

impl Instrument for CoveragePy {
    fn fits(&self, runner: &str) -> bool {
        runner == "pytest"
    }

    fn attach(&self, context: &ToolContext, supply: Supply) -> Result<Attachment, ToolError> {
        context.write("sprag_coverage.py", include_str!("sprag_coverage.py"))?;
        context.write("sprag_recorder.py", include_str!("sprag_recorder.py"))?;
        let mut attachment = Attachment { runner_options: vec!["-psprag_coverage".into()], ..Attachment::default() };
        let search_path = appended(context, "PYTHONPATH", ":", &context.scratch().display().to_string());
        attachment.environment.set("PYTHONPATH", search_path);
        if supply == Supply::Pinned {
            attachment.environment.set("SPRAG_COVERAGE_PY", pinned(context)?.display());
        }
        Ok(attachment)
    }
}

/// Its tracer is compiled for one version of Python.
fn pinned(context: &ToolContext) -> Result<PathBuf, ToolError> {
    let describe = "import sys, sysconfig; print(sysconfig.get_config_var('SOABI')); print(sys.executable)";
    let asked = context.run(Command::new("python3").args(["-I", "-c", describe]))?;
    let (abi, python) = asked.stdout.trim().split_once('\n').unwrap_or(("", "python3"));
    let edition = xxhash_rust::xxh3::xxh3_64(format!("{abi}{REQUIREMENTS:?}").as_bytes());
    cached_folder(context, &format!("coverage-{edition:x}"), |folder| {
        let install = match context.has_program("uv") {
            true => {
                Command::new("uv").args(["pip", "install", "--no-config", "--compile-bytecode", "--python", python])
            }
            false => Command::new("pip").args(["--python", python, "--disable-pip-version-check", "install"]),
        };
        let install = install.args(["--quiet", "--no-deps", "--target"]).arg(folder.display()).args(REQUIREMENTS);
        download(context, "coverage.py", install.env("PIP_USER", 0))
    })
}
