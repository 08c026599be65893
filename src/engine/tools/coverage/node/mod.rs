//! V8's own block counters, read after each test. Node has them built in, so nothing is downloaded.

use super::{Attachment, Instrument, Supply};
use crate::engine::tools::{Site, ToolError};

pub(super) struct Counters {
    runner: &'static str,
    /// The runner's option that loads the first of the files.
    option: &'static str,
    files: &'static [(&'static str, &'static str)],
}

pub(super) const JEST: Counters =
    Counters { runner: "Jest", option: "--testRunner", files: &[("jest.cjs", include_str!("jest.cjs"))] };

pub(super) const MOCHA: Counters =
    Counters { runner: "Mocha", option: "--require", files: &[("mocha.cjs", include_str!("mocha.cjs"))] };

pub(super) const VITEST: Counters = Counters {
    runner: "Vitest",
    option: "--reporter",
    files: &[("vitest.mjs", include_str!("vitest.mjs")), ("vitest_setup.mjs", include_str!("vitest_setup.mjs"))],
};

const RECORDER: [(&str, &str); 2] =
    [("recorder.cjs", include_str!("recorder.cjs")), ("places.cjs", include_str!("places.cjs"))];

impl Instrument for Counters {
    fn fits(&self, runner: &str) -> bool {
        runner == self.runner
    }

    fn attach(&self, site: &Site, _: Supply) -> Result<Attachment, ToolError> {
        for (name, source) in self.files.iter().chain(&RECORDER) {
            site.write(name, source)?;
        }
        let option = format!("{}={}", self.option, site.scratch().join(self.files[0].0).display());
        Ok(Attachment { runner_options: vec![option], ..Attachment::default() })
    }
}
