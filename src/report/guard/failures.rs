//! The tests that fail the verdict.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Room, list_some, proofs};
use crate::engine::analyst::Proof;
use crate::engine::guard::{Evidence, FailedTest, GuardReport, LostTest, Suspect};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::{FailureRates, Rate};
use crate::report::document::{Document, Item, Text, code, plural, untrusted};
use crate::report::test_names::{test_id, test_title};

/// This many tests with the same message and suspect are shown as one finding.
const MIN_ALIKE: usize = 6;
const MESSAGE_LINES: usize = 12;
const MESSAGE_LINE_LENGTH: usize = 240;

pub(super) fn blocking(document: &mut Document, report: &GuardReport, proofs: &[Proof], room: Room) {
    let tests = &report.tests;
    for (heading, failures) in [("Regressions", &tests.regressions), ("New tests that fail", &tests.new_failures)] {
        let groups = by_cause(failures.iter().filter(|test| test.waiver.is_none()));
        let shared =
            shared_suspects(&groups).filter(|_| groups.iter().all(|at| proofs::proof_of(proofs, at[0]).is_none()));
        let item = |(place, group): (usize, &Vec<&FailedTest>)| match place < room.in_detail {
            true => Item::new(title(group), Document::of(|body| details(body, group[0], proofs, shared.is_none()))),
            false => title(group).into(),
        };
        document.section(heading, |section| {
            if let Some(suspects) = &shared {
                section.paragraph(
                    Text::from("Suspected for all: ") + Text::join(suspects.iter().map(suspect), "; ") + ".",
                );
            }
            list_some(section, groups.iter().enumerate().map(item), room.by_name);
        });
    }
    document.section("Tests that no longer run", |section| {
        let silenced = tests.silenced.iter().map(|package| match package.is_root() {
            true => Text::from("The base ran tests, and the head runs none."),
            false => Text::from("The base ran tests in ") + code(package) + ", and the head runs none.",
        });
        let lost =
            [("removed", &tests.removed), ("skipped", &tests.newly_skipped)].into_iter().flat_map(|(how, lost)| {
                let open = lost.iter().filter(|test| test.waiver.is_none());
                open.filter_map(move |test: &LostTest| {
                    Some(test_id(&test.id) + format!(" is {how}, though it is ") + code(test.label.as_ref()?) + ".")
                })
            });
        list_some(section, silenced.chain(lost), room.by_name);
    });
}

/// Groups the tests of a file that failed to load, the cases of one test, and many tests that fail in the same way.
pub(super) fn by_cause<'a>(failures: impl Iterator<Item = &'a FailedTest>) -> Vec<Vec<&'a FailedTest>> {
    let symptom = |test: &'a FailedTest| {
        (test.failure.message.as_str(), test.suspects.first().map(|suspect| (&suspect.file, suspect.line)))
    };
    let failures: Vec<&FailedTest> = failures.collect();
    let mut alike: FxHashMap<_, FxHashSet<TestId>> = FxHashMap::default();
    for &test in failures.iter().filter(|test| !test.failure.message.is_empty()) {
        alike.entry(symptom(test)).or_default().insert(test.id.definition());
    }
    let mut groups: Vec<Vec<&FailedTest>> = Vec::new();
    let mut places = FxHashMap::default();
    for test in failures {
        let cause = if test.unloaded.is_some() {
            Cause::Load(&test.failure.message)
        } else if alike.get(&symptom(test)).is_some_and(|tests| tests.len() >= MIN_ALIKE) {
            let (message, suspect) = symptom(test);
            Cause::Shared(message, suspect)
        } else {
            Cause::Own(test.id.definition())
        };
        let place = *places.entry(cause).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(test);
    }
    groups
}

#[derive(PartialEq, Eq, Hash)]
enum Cause<'a> {
    Load(&'a str),
    /// The message and the first suspect.
    Shared(&'a str, Option<(&'a RepoPath, Option<u32>)>),
    Own(TestId),
}

/// The suspected hunks that several failures share, if all of them suspect the same locations. Each hunk is given the
/// weakest evidence that any of the failures has for it.
pub(super) fn shared_suspects(groups: &[Vec<&FailedTest>]) -> Option<Vec<Suspect>> {
    let [first, _, ..] = groups else { return None };
    let mut shared = first[0].suspects.clone();
    for test in groups.iter().map(|group| group[0]) {
        if test.suspects.len() != shared.len() {
            return None;
        }
        for (known, own) in shared.iter_mut().zip(&test.suspects) {
            if (&known.file, known.line) != (&own.file, own.line) {
                return None;
            }
            known.evidence = known.evidence.min(own.evidence);
        }
    }
    Some(shared).filter(|shared| !shared.is_empty())
}

pub(super) fn title(group: &[&FailedTest]) -> Text {
    let first = group[0];
    if first.unloaded.is_some() {
        let mut scopes: Vec<_> = group.iter().filter_map(|test| test.unloaded.as_ref()).collect();
        scopes.dedup();
        let verb = if scopes.len() == 1 { " does" } else { " do" };
        let scopes = scopes.iter().map(|scope| if scope.is_root() { "The suite".into() } else { code(scope) });
        let names = Text::some_of(group.iter().map(|test| test_title(&test.id)), 3);
        return Text::some_of(scopes, 3)
            + verb
            + format!(" not load or build, which stops {}: ", plural(group.len(), "test"))
            + names;
    }
    let mut title = test_id(&first.id);
    if group.iter().any(|test| test.id.definition() != first.id.definition()) {
        title += format!(" and {}, with the same message", plural(group.len() - 1, "more test"));
    } else if group.len() > 1 {
        title += format!(" and {}", plural(group.len() - 1, "more case"));
    }
    if let Some(former) = &first.formerly {
        title += Text::from(", formerly ") + test_id(former);
    }
    if first.fails_only_in_suite {
        title += ", which passes alone and fails among the other tests";
    }
    if let Some(FailureRates { base, head }) = first.failure_rates {
        let rate = |rate: Rate| format!("{} of {} runs", rate.failures, rate.runs);
        title += format!(", which fails {} on the head and {} on the base", rate(head), rate(base));
    }
    title
}

fn details(body: &mut Document, test: &FailedTest, proofs: &[Proof], shows_suspects: bool) {
    evidence(body, test);
    let suspects = test.suspects.iter().map(suspect);
    if let Some(proof) = proofs::proof_of(proofs, test) {
        proofs::details(body, test, proof);
    } else if shows_suspects && !test.suspects.is_empty() {
        body.paragraph(Text::from("Suspected: ") + Text::join(suspects, "; ") + ".");
    }
}

/// The failure's message, and the command that repeats it.
pub(super) fn evidence(body: &mut Document, test: &FailedTest) {
    body.code_block("", short_message(&test.failure.message)).code_block("sh", &test.reproduce);
}

pub(super) fn short_message(message: &str) -> String {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let cut = |line: &str| match line.char_indices().nth(MESSAGE_LINE_LENGTH) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    };
    let mut shown: Vec<String> = lines.by_ref().take(MESSAGE_LINES).map(cut).collect();
    shown.extend(lines.next().map(|_| "...".to_owned()));
    shown.join("\n")
}

pub(super) fn place(suspect: &Suspect) -> Text {
    suspect.line.map_or_else(|| code(&suspect.file), |line| code(format!("{}:{line}", suspect.file)))
}

fn suspect(suspect: &Suspect) -> Text {
    let commits = suspect.commits.iter().map(|commit| code(commit.id.short()) + " " + untrusted(commit.subject()));
    let commits = Text::some_of(commits, 2);
    place(suspect)
        + format!(" ({})", reason(suspect.evidence))
        + if commits.is_empty() { commits } else { Text::from(", from ") + commits }
}

pub(super) fn reason(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::InTrace => "in the stack trace",
        Evidence::NearTrace => "in a function of the stack trace",
        Evidence::Named => "named in the failure",
        Evidence::Reached => "reached by the test",
        Evidence::InTest => "in the test itself",
        Evidence::Changed => "changed, with no link found to the test",
    }
}
