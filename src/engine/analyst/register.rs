//! The regression register. Each entry is a YAML file that people may edit. There is one entry for each pair of culprit
//! (the commit that caused a regression) and symptom (the test, metric, endpoint or rule that shows it).

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::Date;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Kind, Regression, RegressionSubject, Severity};
use crate::engine::model::{CommitId, RepoPath, decode_text};
use crate::engine::repo::Commit;

const LARGEST_FILE: usize = 1 << 20;
/// A longer list of files or tests is of no use to a reader.
const MAX_LISTED: usize = 200;
/// The limit on `other_tests`. It is small because each of those tests is run before the entry is closed.
const MAX_OTHER_TESTS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub status: Status,
    #[serde(default)]
    pub severity: Severity,
    #[serde(default, rename = "type")]
    pub kind: Kind,
    #[serde(default)]
    pub detection: Detection,
    #[serde(default)]
    pub analysis: RootCauseAnalysis,
    #[serde(default)]
    pub resolution: Resolution,
    #[serde(default)]
    pub prevention: PreventionNotes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Open,
    Investigating,
    Fixing,
    Resolved,
    WontFix,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["open", "investigating", "fixing", "resolved", "wont-fix"][self as usize]
    }
}

/// The path and content that an entry's file should have in the repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryFile {
    pub entry: Entry,
    pub path: RepoPath,
    pub text: String,
    pub is_new: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detection {
    pub date: Option<Date>,
    /// Sprag writes `test`, `intermittent-test`, `test-in-suite`, `benchmark`, `endpoint`, `contract` or `scanner`.
    pub method: String,
    pub reporter: String,
    /// The test, metric, endpoint or rule.
    pub test_name: Option<String>,
    /// Further tests that fail for the same cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_tests: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RootCauseAnalysis {
    pub root_cause: String,
    pub introduced_in: Introduction,
    pub blast_radius: AffectedCode,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Introduction {
    pub commit: Option<String>,
    pub date: Option<Date>,
    pub author: Option<String>,
    pub pr: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AffectedCode {
    /// The files that contain the cause.
    pub direct_files: Vec<String>,
    /// Those that depend on them.
    pub transitive_files: Vec<String>,
    pub affected_tests: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resolution {
    pub fix_commit: Option<String>,
    pub fix_pr: Option<u64>,
    pub regression_test_added: bool,
    pub resolved_date: Option<Date>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PreventionNotes {
    pub guardrails_recommended: Vec<String>,
    pub similar_risks: Vec<String>,
}

/// The day in UTC of a time in seconds since 1970.
pub fn day(seconds: i64) -> Date {
    Timestamp::from_second(seconds).unwrap_or_default().to_zoned(jiff::tz::TimeZone::UTC).date()
}

/// The number in `REG-007` or `REG-007.yaml`.
pub fn number(name: &str) -> Option<u32> {
    name.strip_prefix("REG-")?.trim_end_matches(".yaml").trim_end_matches(".yml").parse().ok()
}

pub fn id(number: u32) -> String {
    format!("REG-{number:03}")
}

/// Removes the domains of email addresses, which some people use as their name or put in a commit's subject.
fn without_addresses(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([^\s<@]+)@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+").expect("a valid pattern"));
    ADDRESS.replace_all(text, "$1").into_owned()
}

/// The pull request's number, read from the subject of a squash or merge commit.
fn pull_request(commit: &Commit) -> Option<u64> {
    let subject = commit.subject();
    let squashed = subject.strip_suffix(')').and_then(|rest| rest.rsplit_once("(#")).map(|(_, number)| number);
    squashed.or_else(|| subject.strip_prefix("Merge pull request #")?.split(' ').next())?.parse().ok()
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().take(MAX_LISTED).map(|item| item.to_string()).collect()
}

impl Entry {
    /// A new entry, without its id.
    pub fn of(regression: &Regression, now: i64) -> Self {
        let Regression { bisection, blast_radius, prevention, .. } = regression;
        let method = match regression.subject {
            RegressionSubject::Tests(_) if regression.is_intermittent() => "intermittent-test",
            RegressionSubject::Tests(_) if bisection.needs_suite => "test-in-suite",
            RegressionSubject::Tests(_) => "test",
            RegressionSubject::Metric(_) => "benchmark",
            RegressionSubject::Endpoint(_) => "endpoint",
            RegressionSubject::Contract(_) => "contract",
            RegressionSubject::Scanner(_) => "scanner",
        };
        let places = listed(bisection.cause.hunks.iter().map(|hunk| format!("{}:{}", hunk.file, hunk.span().0)));
        let root_cause = match bisection.culprit() {
            Some(culprit) if places.is_empty() => format!("{} ({})", culprit.id.short(), culprit.subject()),
            Some(culprit) => format!("{} ({}) changed {}", culprit.id.short(), culprit.subject(), places.join(", ")),
            None => format!("A commit in {}..{}", bisection.good.short(), bisection.bad.short()),
        };
        let introduced_in = bisection.culprit().map(|culprit| Introduction {
            commit: Some(culprit.id.to_string()),
            date: Some(day(culprit.time)),
            author: Some(without_addresses(&culprit.author)),
            pr: pull_request(culprit),
        });
        Self {
            id: String::new(),
            title: regression.title().replace('`', ""),
            status: Status::Open,
            severity: regression.severity,
            kind: regression.kind,
            detection: Detection {
                date: Some(day(now)),
                method: method.into(),
                reporter: "sprag".into(),
                test_name: Some(bisection.symptom.clone()),
                other_tests: match &regression.subject {
                    RegressionSubject::Tests(tests) => {
                        listed(tests.iter().skip(1).take(MAX_OTHER_TESTS).map(|(id, _)| id))
                    }
                    _ => Vec::new(),
                },
            },
            analysis: RootCauseAnalysis {
                root_cause: without_addresses(&root_cause),
                introduced_in: introduced_in.unwrap_or_default(),
                blast_radius: AffectedCode {
                    direct_files: listed(&blast_radius.changed),
                    transitive_files: listed(blast_radius.direct.iter().chain(&blast_radius.transitive)),
                    affected_tests: listed(blast_radius.tests.values().flatten()),
                },
            },
            resolution: Resolution { regression_test_added: bisection.is_test_backported, ..Resolution::default() },
            prevention: PreventionNotes {
                guardrails_recommended: listed(
                    prevention.tests.iter().chain(prevention.guardrails.iter().map(|at| &at.advice)),
                ),
                similar_risks: prevention.similar.clone(),
            },
        }
    }

    /// Parses an entry's file. The error is a phrase for use inside a longer message, such as "it is over 1 MB".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > LARGEST_FILE {
            return Err("it is over 1 MB".into());
        }
        let options = serde_saphyr::options! { with_snippet: false, null_as_string: true };
        let entry: Self =
            serde_saphyr::from_str_with_options(&decode_text(bytes), options).map_err(|error| error.to_string())?;
        number(&entry.id)
            .filter(|_| !entry.id.contains('.'))
            .map(|_| entry)
            .ok_or("its `id` is not like `REG-001`".into())
    }

    pub fn yaml(&self) -> String {
        serde_saphyr::to_string(self).expect("an entry is plain data")
    }

    /// Updates the text of an older version of this entry. If only the status and resolution changed, people's comments
    /// and extra fields are kept.
    pub fn merge_into(&self, earlier: &str) -> String {
        let Resolution { fix_commit, fix_pr, resolved_date, .. } = &self.resolution;
        let mut lines: Vec<String> = earlier.lines().map(str::to_owned).collect();
        let top = |lines: &[String], key: &str| lines.iter().position(|line| line.starts_with(&format!("{key}:")));
        let status = format!("status: {}", self.status.name());
        match top(&lines, "status") {
            Some(at) => lines[at] = status,
            None => lines.push(status),
        }
        let start = 1 + top(&lines, "resolution").unwrap_or_else(|| {
            lines.push("resolution:".into());
            lines.len() - 1
        });
        let fields =
            [("resolved_date", json!(resolved_date)), ("fix_pr", json!(fix_pr)), ("fix_commit", json!(fix_commit))];
        for (key, value) in fields {
            let block: Vec<&String> = lines[start..].iter().take_while(|line| line.starts_with(' ')).collect();
            let indent = block.first().map_or(2, |line| line.len() - line.trim_start().len());
            let line = format!("{:indent$}{key}: {value}", "");
            match block.iter().position(|line| line.trim_start().starts_with(&format!("{key}:"))) {
                Some(at) => lines[start + at] = line,
                None => lines.insert(start, line),
            }
        }
        let ending = if earlier.contains("\r\n") { "\r\n" } else { "\n" };
        let edited = lines.join(ending) + ending;
        if Self::parse(edited.as_bytes()).is_ok_and(|read| read == *self) { edited } else { self.yaml() }
    }

    /// Whether both entries are about the same test, and only this one has a culprit.
    pub fn completes(&self, other: &Self) -> bool {
        self.analysis.introduced_in.commit.is_some()
            && other.analysis.introduced_in.commit.is_none()
            && other.detection.test_name.is_some()
            && self.detection.test_name == other.detection.test_name
    }

    pub fn file_name(&self) -> String {
        format!("{}.yaml", self.id)
    }

    /// Identifies an entry by its culprit and symptom, or by its id if it has neither.
    pub fn fingerprint(&self) -> String {
        match (&self.analysis.introduced_in.commit, &self.detection.test_name) {
            (None, None) => self.id.clone(),
            (commit, symptom) => fingerprint(commit.as_deref(), symptom.as_deref().unwrap_or_default()),
        }
    }

    pub fn is_about(&self, culprit: Option<CommitId>, symptom: &str) -> bool {
        self.fingerprint() == fingerprint(culprit.map(|id| id.to_string()).as_deref(), symptom)
    }

    pub fn files(&self) -> &[String] {
        &self.analysis.blast_radius.direct_files
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.status, Status::Resolved | Status::WontFix)
    }

    pub fn resolve(&mut self, commit: &Commit) {
        self.status = Status::Resolved;
        self.resolution.fix_commit = Some(commit.id.to_string());
        self.resolution.fix_pr = pull_request(commit);
        self.resolution.resolved_date = Some(day(commit.time)).max(self.detection.date);
    }
}

/// Uses only the first seven digits of the commit, since people write short hashes.
fn fingerprint(commit: Option<&str>, symptom: &str) -> String {
    format!("{:.7} {symptom}", commit.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sparse_entry_is_read_and_a_wrong_one_is_named() {
        let entry = Entry::parse(
            b"id: REG-012\nstatus: wont-fix\nanalysis:\n  introduced_in: {commit: 1234567}\nresolution:\n",
        );
        assert_eq!(entry.map(|entry| (entry.is_open(), entry.fingerprint())), Ok((false, "1234567 ".into())));
        assert!(Entry::parse(b"id: ../x\n").unwrap_err().contains("REG-001"));
        assert!(Entry::parse(b"id: REG-1\nstatus: gone\n").unwrap_err().contains("line 2"));
    }

    #[test]
    fn no_address_is_kept() {
        assert_eq!(without_addresses("dev@example.com fixed @critical"), "dev fixed @critical");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn resolving_an_entry_keeps_what_people_wrote(
            status in "(status: fixing\n)?",
            resolution in "(resolution:\n(    fix_pr: null\n)?(    note: soon\n)?)?",
            ending in "\r?\n",
        ) {
            let written = format!("# Seen by a customer.\nid: REG-001\n{status}{resolution}ticket: 7\n").replace('\n', &ending);
            let mut entry = Entry::parse(written.as_bytes()).unwrap();
            let (id, message) = (CommitId([1; 20]), "Mend (#4)".into());
            entry.resolve(&Commit { id, parents: Vec::new(), author: String::new(), time: 0, message });
            let edited = entry.merge_into(&written);
            prop_assert_eq!(Entry::parse(edited.as_bytes()), Ok(entry));
            let is_replaced = |line: &str| line.contains("status") || line.contains("fix_pr");
            prop_assert!(written.split_inclusive('\n').all(|line| is_replaced(line) || edited.contains(line)), "{}", edited);
        }

        #[test]
        fn parsing_any_text_gives_an_entry_or_an_error(text in r"(id: |REG-|1|status|: |\n|  |- |\[|\{|&a |\*a|'|é){0,20}") {
            prop_assert!(Entry::parse(text.as_bytes()).map_or_else(|cause| !cause.is_empty(), |at| number(&at.id).is_some()));
        }

        #[test]
        fn an_entry_reads_back(title in "[ -~é\n]{0,30}|no|null|0012", name in "[a-z:\\[\\]#' 1]{1,12}") {
            let detection = Detection { test_name: Some(name), date: Some(day(0)), ..Detection::default() };
            let entry = Entry { id: id(7), title, detection, ..Entry::default() };
            prop_assert_eq!(Entry::parse(entry.yaml().as_bytes()), Ok(entry));
        }
    }
}
