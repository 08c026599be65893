//! Evidence that is missing, and the kinds of it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Evidence that is missing. What a gap covers was not checked, and is never shown as passed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    /// Plain text: the cause and, where there is one, the remedy. Names from the repository are in backticks.
    pub message: String,
}

impl Gap {
    /// Only the `wording` module calls this. An analysis creates a gap by converting one of the causes defined there.
    pub fn new(kind: GapKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

macro_rules! gap_kinds {
    ($($kind:ident => $name:literal,)*) => {
        /// The names appear in JSON output and in stored reviews, so none may be changed or removed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum GapKind {
            $($kind,)*
        }

        impl GapKind {
            const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

gap_kinds! {
    BenchmarkFailed => "benchmark-failed",
    CiUnfinished => "ci-unfinished",
    CustomRouter => "custom-router",
    CutShort => "cut-short",
    DuplicateId => "duplicate-id",
    DynamicPath => "dynamic-path",
    HistoryUnavailable => "history-unavailable",
    IgnoredSettings => "ignored-settings",
    InstallFailed => "install-failed",
    InvalidEntry => "invalid-entry",
    InvalidIndex => "invalid-index",
    InvalidManifest => "invalid-manifest",
    InvalidSettings => "invalid-settings",
    KnownFlake => "known-flake",
    LostTest => "lost-test",
    ManyFiles => "many-files",
    MissingLfsObject => "missing-lfs-object",
    MissingMetric => "missing-metric",
    MissingShard => "missing-shard",
    MissingSubmodule => "missing-submodule",
    NoBaseline => "no-baseline",
    NoFix => "no-fix",
    NoHistory => "no-history",
    NoInstrument => "no-instrument",
    NoMap => "no-map",
    NoResults => "no-results",
    NoRunner => "no-runner",
    NoSuchFolder => "no-such-folder",
    NoTests => "no-tests",
    NoTestsRan => "no-tests-ran",
    NoTool => "no-tool",
    NoisyMetric => "noisy-metric",
    NotARegression => "not-a-regression",
    NotNarrowed => "not-narrowed",
    NotReproduced => "not-reproduced",
    NotRun => "not-run",
    OlderBaseline => "older-baseline",
    OnlyFailingTests => "only-failing-tests",
    OutOfTime => "out-of-time",
    OutdatedLink => "outdated-link",
    OverLimit => "over-limit",
    ParentFails => "parent-fails",
    RoutesCutShort => "routes-cut-short",
    Service => "service",
    ShallowClone => "shallow-clone",
    SkippedFile => "skipped-file",
    StartUpCode => "start-up-code",
    StepFailed => "step-failed",
    SuiteCannotRun => "suite-cannot-run",
    SuiteLeftOut => "suite-left-out",
    TimedOut => "timed-out",
    ToolMissing => "tool-missing",
    ToolOnBaseOnly => "tool-on-base-only",
    Toolchain => "toolchain",
    UncheckedRisks => "unchecked-risks",
    UnconfirmedCulprit => "unconfirmed-culprit",
    UndeclaredId => "undeclared-id",
    UnexplainedExit => "unexplained-exit",
    UnfollowedMount => "unfollowed-mount",
    UnjoinedResults => "unjoined-results",
    UnlinkedTemplate => "unlinked-template",
    UnlistedTests => "unlisted-tests",
    Unloadable => "unloadable",
    Unmeasured => "unmeasured",
    UnmountedRouter => "unmounted-router",
    UnparsedFile => "unparsed-file",
    UnparsedSettings => "unparsed-settings",
    UnparsedTest => "unparsed-test",
    UnreadFile => "unread-file",
    UnreadFramework => "unread-framework",
    UnreadRoutes => "unread-routes",
    UnreadTests => "unread-tests",
    UnreadableArtifact => "unreadable-artifact",
    UnreadableOutput => "unreadable-output",
    UnreportedTest => "unreported-test",
    UnverifiedFix => "unverified-fix",
    Workflow => "workflow",
    WorkflowFailed => "workflow-failed",
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// By name in binary formats too, so that adding a kind does not change what is stored.
impl Serialize for GapKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for GapKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let kind = Self::ALL.iter().copied().find(|kind| kind.name() == name);
        kind.ok_or_else(|| serde::de::Error::custom(format!("`{name}` is not a kind of gap")))
    }
}
