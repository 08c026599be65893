//! Tests that cannot fail on a wrong result.

use super::support::Support;
use super::tautology::calls_production;
use super::{circumstances, constants, finding};
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::curator::library::{Library, Region, Subject};
use crate::engine::languages::suites::{Check, Form, Piece, Value, has_word};

/// A title with such a word says that getting through is the check.
const SURVIVAL_WORDS: [&str; 19] = [
    "throw",
    "rais",
    "crash",
    "panic",
    "error",
    "exception",
    "smoke",
    "compil",
    "hang",
    "deadlock",
    "leak",
    "race",
    "overflow",
    "safe",
    "tolera",
    "noop",
    "idempot",
    "regress",
    "issue",
];
/// Comparing a value with itself is what such a test is about.
const EQUALITY_WORDS: [&str; 6] = ["reflex", "eq", "self", "itself", "ident", "nan"];

pub fn trivial(library: &Library, subject: Subject) -> Option<Finding> {
    let (region, dialect, mut has_check) = (subject.region, subject.suite().dialect, false);
    for piece in subject.body.all() {
        let Some(check) = Check::of(piece, dialect) else { continue };
        has_check = satisfies_itself(library, region, piece, check).then_some(true)?;
    }
    let support = Some(Support::of(library, subject)).filter(|support| !support.asserts)?;
    let (code, locals) = (|| subject.body.all(), region.locals());
    let in_check = |piece: Piece| piece.ancestors().chain([piece]).any(|at| Check::of(at, dialect).is_some());
    let is_argument = |call: Piece| Check::of(call, dialect).is_none() && calls_production(library, region, call);
    let runs_code = code().any(|piece| piece.callee().is_some() && (!in_check(piece) || is_argument(piece)));
    let asks_for_fixtures = dialect.habits().has_fixtures && region.parameters().iter().any(|name| *name != "self");
    let has_marks = region.marks().any(|mark| !dialect.habits().harmless_marks.contains(&mark.last_name()));
    // Unknown code in the set-up cannot be checking the work of a test that does none.
    if support.is_unresolved && (runs_code || asks_for_fixtures || has_marks) {
        return None;
    }
    let is_outside = |target: Piece| target.all().find(|at| at.is_name()).is_some_and(|at| !locals.contains(at.text()));
    let may_prepare_neighbour =
        code().filter_map(Piece::target).any(|target| is_outside(target) && target.text() != "_")
            || code().any(|piece| piece.kind() == "global_statement")
            || !circumstances::shared_names(library, subject).is_empty();
    let survives = runs_code && has_word(&subject.test.id.name, &SURVIVAL_WORDS);
    let is_about_loading = has_word(&subject.test.id.name, &["import", "export"]);
    let checks_a_type = code().any(|piece| is_only_there_for_its_type(subject, piece));
    if may_prepare_neighbour
        || survives
        || is_about_loading
        || checks_a_type
        || circumstances::overrides(library, subject)
    {
        return None;
    }
    let (confidence, reason) = match (has_check, runs_code) {
        (true, false) => (Confidence::High, "Its only assertion satisfies itself."),
        (true, true) => (Confidence::Medium, "It runs code, but its only assertion satisfies itself."),
        (false, false) => (Confidence::High, "It runs nothing and asserts nothing."),
        (false, true) => {
            (Confidence::Medium, "It asserts nothing, nor do its helpers and fixtures: only a crash fails it.")
        }
    };
    Some(finding(library.index, subject.place, Class::Trivial, confidence, reason.into()))
}

/// `_: Store = Memory()` or `Serializable unread = new Id(1)`, which a compiler or type checker judges.
fn is_only_there_for_its_type(subject: Subject, assignment: Piece) -> bool {
    let Some((target, value)) = assignment.target().zip(assignment.value()) else { return false };
    let around = assignment.parent().filter(|_| value.form() == Form::New);
    let declared = assignment.child("type").or_else(|| around?.child("type"));
    let built = value.callee().map_or("", Piece::last_name);
    declared.is_some_and(|declared| declared.text() != "var" && declared.all().all(|part| part.text() != built))
        && subject.body.all().filter(|piece| piece.is_name() && piece.text() == target.text()).count() == 1
}

/// What a local name stands for, if the test assigns it once and does nothing else that could change it.
pub fn assignment_of<'a>(test: Region<'a>, name: Piece<'a>) -> Option<Piece<'a>> {
    let is_same = |piece: &Piece| piece.is_name() && piece.text() == name.text();
    let assigns = |at: &Piece| at.target().is_some_and(|target| target.all().any(|part| is_same(&part)));
    let assignments: Vec<Piece> = test.whole().all().filter(assigns).collect();
    let declarations = test.whole().all().filter(|piece| is_same(piece) && piece.declares()).count();
    let &[assignment] = &assignments[..] else { return None };
    (name.is_name() && declarations == 1 && assignment.target().is_some_and(|at| is_same(&at))).then_some(assignment)
}

pub fn is_same_code(a: Piece, b: Piece) -> bool {
    let is_same = |(a, b): (Piece, Piece)| a.form() == b.form() && (a.all().len() > 1 || a.unquoted() == b.unquoted());
    a.all().len() == b.all().len()
        && a.all().zip(b.all()).all(|(a, b)| a.all().len() == b.all().len() && is_same((a, b)))
}

/// Whether the check is a test library's, and passes for this true condition. `page.assert("Welcome")` is no such check,
/// and `isTrue("text")` fails.
fn takes_any_truth(check: Piece, condition: Piece) -> bool {
    const STARTS: [&str; 11] = [
        "assert",
        "assert!",
        "assertTrue",
        "assertThat",
        "expect",
        "require",
        "Assert",
        "Assertions",
        "self",
        "chai",
        "t",
    ];
    if !matches!(check.form(), Form::Call | Form::Member) {
        return true;
    }
    let is_strict = ["isTrue", "true"].contains(&check.last_name());
    let is_boolean = !condition.is_literal() && condition.kind() != "array";
    let is_own_member =
        |link: Piece| link.form() == Form::Member && link.receiver().is_some_and(|it| it.text() == "self");
    let start = check.chain().last().map_or("", Piece::text);
    STARTS.contains(&start)
        && (start != "self" || check.callee().is_some_and(is_own_member))
        && (is_boolean || !is_strict)
}

/// Whether the check passes whatever the code under test does.
pub fn satisfies_itself<'a>(library: &Library, test: Region<'a>, whole: Piece<'a>, check: Check<'a>) -> bool {
    let value = |piece: Piece<'a>| piece.is_name().then(|| assignment_of(test, piece)?.value()).flatten();
    // Another name for a variable may change it behind the test's back.
    let is_lent = |name: Piece| {
        test.whole().text().contains(&format!("&{}", name.text())) || test.whole().text().contains("mut ")
    };
    let constant = |piece: Piece<'a>| value(piece).filter(|at| at.is_literal() && !is_lent(piece)).unwrap_or(piece);
    let is_arithmetic = |piece: Piece| {
        piece.all().all(|at| matches!(at.form(), Form::Token | Form::Literal(Value::Whole)) || at.operation().is_some())
    };
    match check {
        Check::Constant => true,
        Check::Holds(condition) => {
            let condition = constant(condition);
            // A helper that the condition calls may assert.
            let mut calls = condition.all().filter(|piece| piece.callee().is_some());
            constants::truth(condition) == Some(true)
                && (["true", "True", "1"].contains(&condition.text()) || takes_any_truth(whole, condition))
                && calls.all(|call| calls_production(library, test, call))
        }
        Check::Equal(left, right) if left.is_name() && left.text() == right.text() => {
            let is_built = value(left).is_some_and(|value| super::tautology::constructs(library, test, value.bare()));
            value(left).is_some() && !is_built && !has_word(&test.item().name, &EQUALITY_WORDS)
        }
        Check::Equal(left, right) => {
            let (left, right) = (constant(left), constant(right));
            let always_runs = whole.parent().map(Piece::spot) == test.item().body;
            left.is_literal() && is_same_code(left, right)
                || always_runs
                    && is_arithmetic(left)
                    && is_arithmetic(right)
                    && !(left.is_literal() && right.is_literal())
        }
        Check::Other => false,
    }
}
