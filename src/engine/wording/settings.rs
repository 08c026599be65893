//! Gaps in reading the repository's settings.

use std::fmt::Display;

use crate::engine::model::{Gap, GapKind, RepoPath};

/// Which settings were not used, and why.
pub enum SettingsGap<'a> {
    SecondFile { ignored: &'a str, used: &'a str },
    Link { path: &'a str },
    Misplaced { path: &'a RepoPath, expected: &'a str },
    Invalid { path: &'a str, error: &'a dyn Display },
}

impl From<SettingsGap<'_>> for Gap {
    fn from(cause: SettingsGap) -> Self {
        match cause {
            SettingsGap::SecondFile { ignored, used } => Gap::new(
                GapKind::IgnoredSettings,
                format!("`{ignored}` was ignored, since `{used}` exists too. Merge them into one."),
            ),
            SettingsGap::Link { path } => Gap::new(
                GapKind::IgnoredSettings,
                format!("`{path}` was ignored, since it is a link. Put the settings in the file itself."),
            ),
            SettingsGap::Misplaced { path, expected } => Gap::new(
                GapKind::IgnoredSettings,
                format!("`{path}` was ignored. If it holds Sprag's settings, they belong in `{expected}`, as YAML."),
            ),
            SettingsGap::Invalid { path, error } => Gap::new(
                GapKind::InvalidSettings,
                format!("The defaults were used, since `{path}` on the base is wrong at {error}"),
            ),
        }
    }
}
