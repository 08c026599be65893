//! Plugins that test all mutants in one run. Each mutant is behind a runtime switch, and each test is repeated for the
//! mutants whose switches it reaches.

use crate::engine::tools::warm::{Loading, WarmPlugin};

const REPEATER: (&str, &str) = ("repeater.cjs", include_str!("repeater.cjs"));

static JEST: WarmPlugin = WarmPlugin {
    files: &[("jest.cjs", include_str!("jest.cjs")), REPEATER],
    loading: Loading::ByPath { option: "--testRunner" },
    uses_switches: true,
};

static MOCHA: WarmPlugin = WarmPlugin {
    files: &[("mocha.cjs", include_str!("mocha.cjs")), REPEATER],
    loading: Loading::ByPath { option: "--require" },
    uses_switches: true,
};

static VITEST: WarmPlugin = WarmPlugin {
    // The reporter adds the set-up file, as it does for coverage.
    files: &[
        ("node_modules/vitest.mjs", include_str!("../coverage/vitest.mjs")),
        ("vitest_setup.mjs", include_str!("vitest_setup.mjs")),
        REPEATER,
    ],
    loading: Loading::ByPath { option: "--reporter" },
    uses_switches: true,
};

pub(super) fn plugin_for(runner: &str) -> Option<&'static WarmPlugin> {
    let plugins =
        [(super::jest::JEST.name, &JEST), (super::mocha::MOCHA.name, &MOCHA), (super::vitest::VITEST.name, &VITEST)];
    plugins.into_iter().find(|(name, _)| *name == runner).map(|(_, plugin)| plugin)
}
