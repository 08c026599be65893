use super::accept::LONGEST_REASON;
use super::{Command, CommandError, Invocation, named_test, say};
use crate::app::jobs::Dashboard;
use crate::app::key_of;
use crate::app::review::Review;
use crate::app::run::JobError;
use crate::engine::guard::Quarantine;
use crate::engine::model::TestId;
use crate::report::document::{Document, Text, code, untrusted};
use crate::report::publication::{Check, CheckResult};

pub(super) const QUARANTINE: Command = Command {
    name: "quarantine",
    arguments: "TEST REASON",
    summary: "Keep a flaky test's failures from failing the guard, in the whole repository; quote a name with spaces",
    needs_write_access: true,
    needs_pull_request: false,
    run: |call| Box::pin(quarantine(call)),
};

pub(super) const UNQUARANTINE: Command = Command {
    name: "unquarantine",
    arguments: "TEST",
    summary: "Let a quarantined test fail the guard again",
    run: |call| Box::pin(unquarantine(call)),
    ..QUARANTINE
};

async fn quarantine(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let (name, reason) = call.arguments.word().zip(call.arguments.rest()).ok_or(CommandError::Usage)?;
    let mut found = named_test::find(&call, name).await?;
    // The index lists test definitions but not their parameter cases, which only the runner knows. So for `test[case]`,
    // look up `test` and then add the case.
    if let Some((definition, case)) = name.strip_suffix(']').and_then(|name| name.split_once('['))
        && found.is_err()
        && let Ok(mut test) = named_test::find(&call, definition).await?
    {
        test.id = test.id.with_case(case);
        found = Ok(test);
    }
    let test = match found {
        Ok(test) => test,
        Err(answer) => return Ok(answer),
    };
    if let Some(label) = test.label {
        return Ok(say(code(&test.id)
            + " is protected by the label "
            + code(label)
            + ", so it cannot be quarantined."));
    }
    let reason = format!("{reason:.LONGEST_REASON$}");
    let user = &call.origin.user;
    let entry = Quarantine { test: test.id.to_string(), user: Some(user.clone()), reason: Some(reason.clone()) };
    call.run.app.store.add_to_quarantine(&key_of(&call.origin.repo), &entry).await.map_err(JobError::from)?;
    apply(&call, &entry, |result| &result.acceptable).await?;
    let mut answer = say(code(user) + " quarantined " + code(&test.id) + ": " + untrusted(&reason));
    answer.paragraph(
        Text::from("It still runs, and its failures are shown but do not fail the guard. ")
            + code("/sprag unquarantine")
            + " undoes this.",
    );
    Ok(answer)
}

async fn unquarantine(mut call: Invocation<'_>) -> Result<Document, CommandError> {
    let name = call.arguments.last_name()?;
    let (store, key) = (&call.run.app.store, key_of(&call.origin.repo));
    let mut entries = store.quarantine(&key).await.map_err(JobError::from)?;
    // The test may have been deleted or renamed since it was quarantined, so match the name against the quarantine
    // entries instead of the repository's tests.
    let is_exact = entries.iter().any(|entry| entry.test == name);
    entries.retain(|entry| if is_exact { entry.test == name } else { TestId::ends_in_parts(&entry.test, name) });
    let entry = match &entries[..] {
        [entry] => entry,
        [] => {
            let settings =
                Text::from(". If it is listed in ") + code("guard.quarantine") + ", remove it from that setting.";
            return Ok(say(Text::from("No test called ") + code(name) + " is quarantined" + settings));
        }
        several => {
            let ids = Text::some_of(several.iter().map(|entry| code(&entry.test)), 10);
            return Ok(say(code(name) + " could be any of these. Give the whole id: " + ids + "."));
        }
    };
    store.remove_from_quarantine(&key, &entry.test).await.map_err(JobError::from)?;
    apply(&call, entry, |result| &result.quarantined).await?;
    Ok(say(code(&entry.test) + " is out of quarantine, and can fail the guard again."))
}

/// Reruns each open guard whose verdict the entry may change, and refreshes the dashboard.
async fn apply(
    call: &Invocation<'_>,
    entry: &Quarantine,
    affected: fn(&CheckResult) -> &Vec<TestId>,
) -> Result<(), JobError> {
    let judge_again = |review: &mut Review| {
        let result = review.open_round().and_then(|round| round.result(Check::Guard));
        if result.is_some_and(|result| affected(result).iter().any(|test| entry.covers(test))) {
            review.judge_again(&[Check::Guard]);
        }
    };
    call.run.update_open_pulls(&call.origin.repo, judge_again).await?;
    Dashboard::refresh(call.run, &call.origin.repo).await
}
