//! The curator's reasons and evidence in words. Names from the repository are in backticks.

use crate::engine::curator::{
    BlindSpot, Decision, Evidence, InputKind, MIN_DAYS, MIN_RUNS, MutantSummary, OtherTest, Reason, RecordLength, Usage,
};
use crate::report::document::plural;

const MAX_NAMED: usize = 4;
const LONGEST_SNIPPET: usize = 60;

/// Empty for a test without a class.
pub(super) fn reason_of(decision: &Decision) -> String {
    decision.reason.as_ref().map(reason).unwrap_or_default()
}

/// The reason why the test cannot be removed or folded, or an empty string if there is none.
pub(super) fn objection_to(decision: &Decision) -> String {
    decision.stopped_by().map(|gate| evidence(&gate.evidence)).unwrap_or_default()
}

pub(super) fn reason(reason: &Reason) -> String {
    match reason {
        Reason::Redundant => {
            "The remaining tests cover all that it covers, and kill every mutant that it kills.".into()
        }
        Reason::Fold { members, other } => {
            format!("It is one of {members} tests that differ only in literals, with `{other}`.")
        }
        Reason::Duplicate { name, at } => format!("It repeats `{name}` (`{at}`), which stays."),
        Reason::SameText(name) => format!("Its text repeats that of `{name}`."),
        Reason::NoAssertionWord => "Nothing in it looks like an assertion, though a helper may have one.".into(),
        Reason::Trivial { has_assertion, runs_code } => match (has_assertion, runs_code) {
            (true, false) => "Its only assertion is always true.",
            (true, true) => "It runs code, but its only assertion is always true.",
            (false, false) => "It runs nothing and asserts nothing.",
            (false, true) => "Neither it nor its helpers and fixtures assert anything, so only a crash fails it.",
        }
        .into(),
        Reason::Orphan { name, commit, file } => {
            format!("It uses `{name}`, which commit {} deleted from `{file}`.", commit.short())
        }
        Reason::Tautology(call) => format!(
            "The expected value comes from the call under test, `{}`, so a wrong result passes too. \
             Compare with a known value instead.",
            one_line(call)
        ),
        Reason::DeadSignal { days, commits } => {
            format!("It has not failed in {days} days, while {commits} commits changed the files that it runs.")
        }
    }
}

pub(super) fn evidence(evidence: &Evidence) -> String {
    match evidence {
        Evidence::OutOfTime => "The time budget ended before this was checked.".into(),

        Evidence::NotExempt => {
            "It covers no critical code, is in no register entry, and is not the last test of a requirement.".into()
        }
        Evidence::NotEditable => "It is inherited, generated or in a framework that Sprag does not edit.".into(),
        Evidence::KeptBy(user) => format!("`{user}` asked to keep it."),
        Evidence::DeclinedIn(number) => format!("Pull request {number} proposed this, and was closed unmerged."),
        Evidence::Vendored => "It is vendored.".into(),
        Evidence::CaughtRegression => "It has caught a regression.".into(),
        Evidence::InRegister => "An entry of the regression register names it.".into(),
        Evidence::NamedByScript(file) => format!("`{file}` names it."),
        Evidence::CoversCritical(name) => format!("It covers `{name}`, which is marked critical."),
        Evidence::LastOfRequirement(id) => format!("It is the last test of `{id}`."),

        Evidence::NeverFailed(length) => {
            format!("No failure in {}, nor in the two runs of this pass.", record(*length))
        }
        Evidence::NoFailureBefore(commit, length) => {
            format!("No failure before {}; {}.", commit.short(), record(*length))
        }
        Evidence::PassedBothRuns => "It passed both runs of this pass.".into(),
        Evidence::ShortRecord(length) => {
            format!("It has {}, and needs {MIN_RUNS} over {MIN_DAYS} days.", record(*length))
        }
        Evidence::FailedAt(time, commit) => {
            format!("It failed on {}, at commit {}.", time.strftime("%Y-%m-%d"), commit.short())
        }
        Evidence::FailedWithinYear => "It failed within the last year.".into(),
        Evidence::FailsNow => "It fails now.".into(),
        Evidence::Flaky => "It is flaky.".into(),
        Evidence::NotRun => "It was skipped or did not run, so it cannot be judged.".into(),

        Evidence::Covered { lines: 0, .. } => "It covers no production line.".into(),
        Evidence::Covered { lines: 1, by } => format!("Its one line is covered by {}.", tests(by)),
        Evidence::Covered { lines, by } => {
            format!("Its {lines} lines and their branches are covered by {}.", tests(by))
        }
        Evidence::SharesAllLines => "Other tests cover all that it covers.".into(),
        Evidence::BrokenSince(commit) => {
            format!("It has been broken since {}, and failed in both runs of this pass.", commit.short())
        }
        Evidence::NotSeenFailing => "It was not seen to fail in both runs of this pass.".into(),
        Evidence::ChecksExistingCode => "It also checks code that is still there.".into(),
        Evidence::NoMap => "There is no coverage map for it.".into(),
        Evidence::NeededByRemoval => "It must stay, because it replaces another test that is being removed.".into(),
        Evidence::UnreliableOriginal(original) => {
            format!("The test that it repeats, {}, does not always pass or may not stay.", test(original))
        }
        Evidence::SharedId => "Another test has the same id, so their results cannot be told apart.".into(),
        Evidence::PartlyMeasured => "It starts a program, or its coverage could not be measured in full.".into(),
        Evidence::ReadsData(file) => format!("It reads `{file}`, and data files are not mutated."),
        Evidence::CoversNothing => {
            "It covers no production line: it may work through a subprocess, a browser or data.".into()
        }
        Evidence::UniqueLine(at) => format!("No other test that stays and asserts something covers `{at}`."),
        Evidence::UniqueBranch(at) => {
            format!("No other test that stays and asserts something takes its branch at `{at}`.")
        }
        Evidence::UniqueUsage(used) => format!("No other remaining test of this code uses {}.", usage(used)),

        Evidence::NoLabel => "It has no protective label.".into(),
        Evidence::Labelled(label) => format!("It is labelled `{label}`."),
        Evidence::NotFlagged => "It is not flagged for a rewrite.".into(),
        Evidence::Flagged => "`curator.flagged` lists it for a rewrite.".into(),

        Evidence::Killed { mutants: 0, .. } => "It runs no code that can be mutated.".into(),
        Evidence::Killed { killed: 0, mutants, .. } => format!("It kills none of {}.", plural(*mutants, "mutant")),
        Evidence::Killed { killed, mutants, by } => {
            let rest = if killed < mutants { ", and it kills none of the others" } else { "" };
            format!("Without it, {killed} of {} are killed by {}{rest}.", plural(*mutants, "mutant"), tests(by))
        }
        Evidence::ExactCopyOf(original) => format!("{} is the same code, and ran the same lines.", test(original)),
        Evidence::BlindSpot(kind) => blind_spot(*kind).into(),
        Evidence::OpaqueCode { at, what } => {
            format!("`{at}` {what}, which may have cases that neither coverage nor mutants reveal.")
        }
        Evidence::NotSubsumed => "No test that stays has all its statements, even with other literals.".into(),
        Evidence::NotSubsumedAndCallsLibrary { at, name } => {
            format!("`{at}` calls `{name}`, which is not mutated, and no test that stays has all its statements.")
        }
        Evidence::FailsAlone => "It does not pass when it is run alone.".into(),
        Evidence::ReadsDataAlone(file) => {
            format!("It reads `{file}` when it is run alone, and data files are not mutated.")
        }
        Evidence::CannotMutate(file) => format!("It runs `{file}`, which Sprag cannot mutate."),
        Evidence::NotUtf8(file) => format!("`{file}` is not UTF-8, so Sprag cannot mutate it."),
        Evidence::NoResult(at) => format!("It gave no result for the mutant with {}.", mutant(at)),
        Evidence::OnlyKiller(at) => format!("Only this test kills the mutant with {}.", mutant(at)),
        Evidence::OnlyKillerAfterOthers(at) => {
            format!("It runs after other tests, and only it kills the mutant with {}.", mutant(at))
        }
        Evidence::NoReliableKiller(at) => format!("No other test reliably kills the mutant with {}.", mutant(at)),
        Evidence::KillsNone { mutants: 0 } => "Sprag has no mutant to try in the code that it runs.".into(),
        Evidence::KillsNone { mutants } => {
            format!("It kills none of {}, so it may check something else.", plural(*mutants, "mutant"))
        }
        Evidence::NoMutantKilledIn(file) => {
            format!("No test kills any mutant in the lines that it covers in `{file}`.")
        }

        Evidence::ConfirmedBy(user) => format!("`{user}` confirmed its removal."),
        Evidence::AwaitsConfirmation => "A person must decide. Is it left over from an old design? \
            Does it only check construction? Does it protect a business rule?"
            .into(),

        Evidence::TrialPassed { cases } => {
            format!("With the change set applied, the suite loads, {cases} cases pass, and nothing else is lost.")
        }
        Evidence::UnsafeEdit(cause) => format!("It cannot be edited safely: {cause}."),
        Evidence::TooFewToFold => "Too few tests of its group can be folded to be worth a table.".into(),
    }
}

fn blind_spot(kind: BlindSpot) -> &'static str {
    match kind {
        BlindSpot::Conditional => "It depends on where it runs, and mutants are run on one machine only.",
        BlindSpot::Random => "Its inputs are random, so another run may catch more.",
        BlindSpot::Resources => "It tests timing, memory or concurrency, which mutation testing cannot check.",
        BlindSpot::Types => "A type checker or another tool also reads it, which mutation testing cannot check.",
        BlindSpot::Bug => "Its name or comments cite a bug, which the mutants may not resemble.",
        BlindSpot::Subtype => "It defines its own class, and mutation testing cannot check how the code treats that.",
        BlindSpot::Named => "Other test code names it.",
    }
}

fn record(length: RecordLength) -> String {
    format!("{} over {} on record", plural(length.runs as usize, "run"), plural(length.days as usize, "day"))
}

fn usage(usage: &Usage) -> String {
    match usage {
        Usage::Name(name) => format!("`{name}`"),
        Usage::Character(sign) if sign.is_ascii_graphic() && *sign != '`' => format!("a text with `{sign}`"),
        Usage::Character(sign) => format!("a text with U+{:04X}", u32::from(*sign)),
        Usage::Input(kind) => input(*kind).to_owned(),
    }
}

fn input(kind: InputKind) -> &'static str {
    match kind {
        InputKind::Fraction => "a fraction as an input",
        InputKind::LongText => "a long text",
        InputKind::Null => "a missing value",
        InputKind::Negative => "a negative input",
        InputKind::VeryLarge => "a very large input",
        InputKind::EmptyCollection => "an empty collection",
        InputKind::EmptyText => "an empty text",
        InputKind::Zero => "zero as an input",
    }
}

/// Includes the line, since many tests have the same title.
fn test(OtherTest { name, file, line }: &OtherTest) -> String {
    match file {
        Some(file) => format!("`{name}` (`{file}:{line}`)"),
        None => format!("`{name}` (line {line})"),
    }
}

/// `a`, `b` and 3 more
fn tests(tests: &[OtherTest]) -> String {
    let mut shown: Vec<String> = tests.iter().take(MAX_NAMED).map(test).collect();
    if tests.len() > MAX_NAMED {
        shown.push(format!("{} more", tests.len() - MAX_NAMED));
    }
    match shown.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

fn mutant(mutant: &MutantSummary) -> String {
    let change = match mutant.meaning {
        Some(meaning) => meaning.to_owned(),
        None => format!("turning into `{}`", snippet(&mutant.new)),
    };
    format!("`{}` {change} at `{}`", snippet(&mutant.old), mutant.at)
}

fn snippet(code: &str) -> String {
    let line = one_line(code);
    if line.chars().count() > LONGEST_SNIPPET { format!("{line:.0$}…", LONGEST_SNIPPET - 1) } else { line }
}

/// Collapses code to one line and replaces its backticks, so that it can be quoted in a code span.
fn one_line(code: &str) -> String {
    code.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'")
}
