//! Reads coverage counters after each test: Jest's own, or else V8's. Nothing needs to be downloaded.

use crate::engine::tools::coverage::{Attachment, Instrument, Supply};
use crate::engine::tools::{ToolContext, ToolError};

pub(super) struct Counters {
    runner: &'static str,
    /// The runner's option that loads the first of the files.
    option: &'static str,
    files: &'static [(&'static str, &'static str)],
    further_options: &'static [&'static str],
}

const V8: (&str, &str) = ("v8.cjs", include_str!("v8.cjs"));

pub(super) const JEST: Counters = Counters {
    runner: "Jest",
    option: "--testRunner",
    files: &[("jest.cjs", include_str!("jest.cjs")), ("istanbul.cjs", include_str!("istanbul.cjs"))],
    // All of the project's code is counted, whatever its settings leave out, and no threshold applies.
    further_options: &[
        "--coverage=true",
        "--coverageProvider=babel",
        "--collectCoverageFrom=[]",
        "--coveragePathIgnorePatterns=/node_modules/",
        "--coverageReporters=none",
        "--coverageThreshold={}",
    ],
};

pub(super) const MOCHA: Counters = Counters {
    runner: "Mocha",
    option: "--require",
    files: &[("mocha.cjs", include_str!("mocha.cjs")), V8],
    further_options: &[],
};

pub(super) const VITEST: Counters = Counters {
    runner: "Vitest",
    option: "--reporter",
    // Put the file under `node_modules`, which Vite lets Node load directly. Vite might refuse any other file from
    // outside the project.
    files: &[
        ("node_modules/vitest.mjs", include_str!("vitest.mjs")),
        ("vitest_setup.mjs", include_str!("vitest_setup.mjs")),
        V8,
    ],
    further_options: &[],
};

const RECORDER: [(&str, &str); 2] =
    [("recorder.cjs", include_str!("recorder.cjs")), ("places.cjs", include_str!("places.cjs"))];

impl Instrument for Counters {
    fn fits(&self, runner: &str) -> bool {
        runner == self.runner
    }

    fn attach(&self, context: &ToolContext, _: Supply) -> Result<Attachment, ToolError> {
        for (name, source) in self.files.iter().chain(&RECORDER) {
            context.write(name, source)?;
        }
        let option = format!("{}={}", self.option, context.scratch().join(self.files[0].0).display());
        let runner_options = self.further_options.iter().map(|&option| option.to_owned()).chain([option]).collect();
        Ok(Attachment { runner_options, ..Attachment::default() })
    }
}
