use std::collections::BTreeSet;

use super::{Command, CommandError, Invocation, say};
use crate::app::review::{Review, Waiver};
use crate::engine::model::TestId;
use crate::report::document::{Document, Text, code, untrusted};

pub(super) const LONGEST_REASON: usize = 300;

pub(super) const ACCEPT: Command = Command {
    name: "accept",
    arguments: "TEST REASON",
    summary: "Waive one intended break or removal, for this commit and its merge group; quote a name with spaces",
    needs_write_access: true,
    needs_pull_request: true,
    run: |call| Box::pin(accept(call)),
};

async fn accept(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let (name, reason) = call.arguments.word().zip(call.arguments.rest()).ok_or(CommandError::Usage)?;
    let origin = call.origin;
    let reason = format!("{reason:.LONGEST_REASON$}");
    let waive = |review: &mut Review| {
        let Some(round) = review.round.as_mut().filter(|round| round.was_reported_before(origin.comment)) else {
            return say(
                "Nothing was accepted: the guard had not reported on the latest commit when you wrote. Read its verdict, then ask again.",
            );
        };
        let head = code(round.target.head.short());
        let waived = round.waivers.iter().map(|waiver| &waiver.test);
        let test = match &matching(round.acceptable.iter().chain(waived), name)[..] {
            [test] => test.clone(),
            [] if round.acceptable.is_empty() => {
                return say(Text::from("No test fails the guard on ") + head + ", so there is nothing to accept.");
            }
            [] => {
                return choice(
                    code(name) + " is not among the tests that fail the guard on " + head + ":",
                    &round.acceptable,
                );
            }
            several => return choice(code(name) + " could be any of these. Give the whole id:", several),
        };
        round.waivers.retain(|earlier| earlier.test != test);
        round.waivers.push(Waiver { test: test.clone(), user: origin.user.clone(), reason: reason.clone() });
        let checks = round.checks_on_results();
        review.request(call.subject(), &call.id, checks);
        say(code(&origin.user) + " accepted " + code(test) + " for " + head + ": " + untrusted(&reason))
    };
    Ok(call.run.update(&origin.repo, call.subject(), waive).await?)
}

pub(super) fn choice(question: Text, tests: &[TestId]) -> Document {
    say(question + " " + Text::some_of(tests.iter().map(code), 10) + ".")
}

/// The tests whose id is `name` or ends in it. A name without a parameter case matches all of that test's cases.
pub(super) fn matching<'a>(tests: impl Iterator<Item = &'a TestId>, name: &str) -> Vec<TestId> {
    let forms: BTreeSet<TestId> = tests.flat_map(|test| [test.clone(), test.definition()]).collect();
    if let Some(exact) = forms.iter().find(|test| test.to_string() == name) {
        return vec![exact.clone()];
    }
    forms.into_iter().filter(|test| test.is_named(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_named_by_whole_parts_from_the_end() {
        let total = TestId::new("tests/cart.py", vec![], "test_total");
        let tests =
            [total.clone().with_case("1"), total.with_case("2"), TestId::new("tests/tax.py", vec![], "test_total")];
        let found = |name| matching(tests.iter(), name).iter().map(TestId::to_string).collect::<Vec<_>>();
        assert_eq!(found("test_total"), ["tests/cart.py::test_total", "tests/tax.py::test_total"]);
        assert_eq!(found("cart.py::test_total"), ["tests/cart.py::test_total"]);
        assert_eq!(found("test_total[2]"), ["tests/cart.py::test_total[2]"]);
        assert!(found("total").is_empty());
    }
}
