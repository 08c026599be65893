//! One explained regression: its kind, its severity, and all that is known of it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::benchmarks::Metric;
use super::register::Entry;
use super::{Bisection, BlastRadius, Prevention, Scope};
use crate::engine::index::{ContractChange, Index, has_label, protective_label};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{CommitId, Gap, Location, TestId};
use crate::engine::requirements::{Tier, TracedTest};
use crate::engine::syntax::facts::Name;
use crate::engine::wording::RegressionTitle;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Functional,
    Api,
    Security,
    Performance,
    Memory,
    Visual,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["functional", "api", "security", "performance", "memory", "visual"][self as usize]
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["low", "medium", "high", "critical"][self as usize]
    }
}

/// What revealed a regression.
#[derive(Clone, Debug)]
pub enum RegressionSubject {
    /// Tests of one kind that share a fix, with their lines. The first one was bisected.
    Tests(Vec<(TestId, u32)>),
    Metric(Box<Metric>),
    /// Where the base registered it.
    Endpoint(Location),
    Contract(Box<ContractChange>),
    Scanner(Location),
}

#[derive(Clone, Debug)]
pub struct Regression {
    /// Its entry in the register. Empty until it has one.
    pub id: String,
    pub kind: Kind,
    pub severity: Severity,
    pub subject: RegressionSubject,
    pub bisection: Bisection,
    pub blast_radius: BlastRadius,
    pub prevention: Prevention,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PassRate {
    pub passed: usize,
    pub failed: usize,
}

impl PassRate {
    pub fn percent(self) -> Option<f64> {
        (self.passed + self.failed > 0).then(|| 100.0 * self.passed as f64 / (self.passed + self.failed) as f64)
    }
}

/// All regressions between two commits.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub project: String,
    /// In seconds since 1970.
    pub time: i64,
    pub base_name: String,
    pub base: CommitId,
    pub head: CommitId,
    /// The most severe first.
    pub regressions: Vec<Regression>,
    pub metrics: Vec<Metric>,
    /// On the base and on the head.
    pub pass_rates: [PassRate; 2],
    /// The register's entries of these regressions, and those that this analysis closed.
    pub entries: Vec<Entry>,
    /// Tests or benchmarks gave no result, so regressions may be missing.
    pub is_incomplete: bool,
    pub gaps: Vec<Gap>,
}

/// The facts about the bad commit that are needed to classify its regressions.
pub struct HeadContext<'a> {
    pub index: &'a Index,
    pub traced: &'a [TracedTest],
    /// Protective labels beside the built-in ones.
    pub protect: &'a [String],
    pub register: &'a [Entry],
}

impl HeadContext<'_> {
    pub fn kind_of(&self, test: &TestId) -> Kind {
        let definition = test.definition();
        let is_in_security_folder = test.file.folder_names().any(|name| name == "security");
        if has_label(self.index, test, "security") || is_in_security_folder {
            Kind::Security
        } else if self.traced.iter().any(|traced| traced.id == definition && traced.tier == Tier::Contract) {
            Kind::Api
        } else if self.compares_snapshots(test) {
            Kind::Visual
        } else {
            Kind::Functional
        }
    }

    fn compares_snapshots(&self, id: &TestId) -> bool {
        static CALL: LazyLock<Regex> = LazyLock::new(|| {
            let calls = CONVENTIONS.snapshot_patterns.join("|");
            Regex::new(&format!("(?i-u){calls}")).expect("a valid pattern")
        });
        self.index.test(id).is_some_and(|test| {
            let text = self.index.source_text(test.symbol.file).unwrap_or_default();
            let bytes = &self.index.symbol(test.symbol).bytes;
            // A production function may also have "snapshot" in its name.
            let is_production = |name: &str| {
                let mut production = self.index.sources().filter(|&file| !self.index.is_test_code(file));
                production.any(|file| self.index.facts(file).symbols.iter().any(|at| at.name == Name::of(name)))
            };
            let body = text.get(bytes.start as usize..bytes.end as usize).unwrap_or_default();
            CALL.find_iter(body).any(|call| !is_production(call.as_str()))
        })
    }

    pub fn regression(&self, subject: RegressionSubject, bisection: Bisection) -> Regression {
        let blast_radius = BlastRadius::of(self.index, &bisection.cause.files, self.traced);
        let (kind, severity) = match &subject {
            RegressionSubject::Endpoint(_) | RegressionSubject::Contract(_) => (Kind::Api, Severity::Critical),
            RegressionSubject::Scanner(_) => (Kind::Security, Severity::Critical),
            RegressionSubject::Metric(metric) => {
                // Allow for floating-point error, so that a worsening of 20% counts as twice a threshold of 10%.
                let is_double = metric.judgement().is_some_and(|at| at.worsening >= 2.0 * at.threshold - 1e-9);
                let kind = if metric.is_memory() { Kind::Memory } else { Kind::Performance };
                (kind, if is_double { Severity::High } else { Severity::Medium })
            }
            RegressionSubject::Tests(tests) => {
                let is_protected =
                    tests.iter().any(|(test, _)| protective_label(self.index, test, self.protect).is_some());
                let files: BTreeSet<_> = tests.iter().map(|(test, _)| &test.file).collect();
                match self.kind_of(&tests[0].0) {
                    Kind::Visual => (Kind::Visual, if files.len() > 1 { Severity::Medium } else { Severity::Low }),
                    Kind::Functional if !is_protected && blast_radius.scope != Scope::SystemWide => {
                        (Kind::Functional, Severity::High)
                    }
                    kind => (kind, Severity::Critical),
                }
            }
        };
        let prevention = Prevention::default();
        let regression = Regression { id: String::new(), kind, severity, subject, bisection, blast_radius, prevention };
        Regression { prevention: Prevention::of(&regression, self.register), ..regression }
    }
}

impl Regression {
    /// The regression's title, with names in backticks.
    pub fn title(&self) -> String {
        let name = &self.bisection.symptom;
        let title = match &self.subject {
            RegressionSubject::Tests(tests) if tests.len() > 1 => {
                RegressionTitle::TestsFail { first: name, others: tests.len() - 1 }
            }
            RegressionSubject::Tests(_) if self.is_intermittent() => RegressionTitle::TestFailsSometimes { name },
            RegressionSubject::Tests(_) => RegressionTitle::TestFails { name },
            RegressionSubject::Metric(metric) => {
                let worsening = metric.judgement().map_or(0.0, |judgement| judgement.worsening);
                RegressionTitle::MetricIsWorse { name, worsening }
            }
            RegressionSubject::Endpoint(_) => RegressionTitle::EndpointRemoved { name },
            RegressionSubject::Contract(change) => {
                RegressionTitle::ContractBroken { endpoint: &change.endpoint, change: change.message() }
            }
            RegressionSubject::Scanner(_) => RegressionTitle::ScannerFinding { name },
        };
        title.to_string()
    }

    pub fn is_intermittent(&self) -> bool {
        matches!(self.subject, RegressionSubject::Tests(_))
            && self.bisection.failure_rate > 0.0
            && self.bisection.failure_rate < 1.0
    }
}
