//! GitHub's API lags behind its webhooks, and refuses writes that it would take a moment later.

use crate::hub::Fault;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{NO_GUARD, QUICK, RIGHT_TAX, Story, UNGUARDED};

#[test]
fn a_404_or_a_write_that_came_too_quickly_is_tried_again() {
    let story = Story::begin(&QUICK);
    story.hub.world().faults.extend([
        ("GET", "pulls/1", Fault::NotFound),
        ("GET", "check-runs", Fault::NotFound),
        ("POST", "issues/1/comments", Fault::TooQuickly),
        ("POST", "reviews", Fault::TooQuickly),
    ]);
    let pull = story.open(WRONG_TAX);
    story.assert_caught_once(pull);

    story.hub.world().faults.extend([("GET", "permission", Fault::NotFound), ("GET", "comments", Fault::NotFound)]);
    assert!(story.ask(pull, "maintainer", "/sprag mute").starts_with("Muted"));
    assert_eq!(story.hub.world().faults, []);
}

#[test]
fn an_outdated_answer_is_waited_out_whatever_the_event() {
    let story = Story::begin(&[(NO_GUARD.0, &format!("{}skip: {{drafts: true}}\n", NO_GUARD.1))]);
    let (hub, pull) = (&story.hub, story.hub.prepare_pull(story.repo, "dev", &[]));
    hub.edit(pull, |pull| pull["draft"] = true.into());
    hub.tell(pull, "opened");
    let lag_during = |event: &dyn Fn()| {
        story.settle();
        let retries = || story.server.log().matches("as it was before the webhook").count();
        let (before, shown) = (retries(), hub.world().thread(pull).pull.clone());
        hub.world().thread(pull).outdated_pull = shown;
        event();
        story.until("it has seen the lag", || (retries() > before).then_some(()));
        hub.world().thread(pull).outdated_pull = None;
    };

    lag_during(&|| hub.push(pull, &[(PRICES, &tax(RIGHT_TAX))]));
    assert_eq!(story.conclusions(pull), ["skipped"; 3]);
    lag_during(&|| {
        hub.edit(pull, |pull| pull["draft"] = false.into());
        hub.tell(pull, "ready_for_review");
    });
    assert_eq!(story.conclusions(pull), UNGUARDED);
}

#[test]
fn a_line_that_github_will_not_take_costs_only_its_own_comment() {
    let fees = |fee: u32| format!("def fee():\n    return {fee}\n");
    let test = ("tests/test_fees.py", "from shop.fees import fee\n\ndef test_fee():\n    assert fee() == 5\n");
    let story = Story::begin(&[QUICK[0], QUICK[1], test, ("shop/fees.py", &fees(5))]);
    story.hub.world().repos[story.repo].hidden_files.push("shop/fees.py");
    let pull = story.hub.open_pull(story.repo, &[(PRICES, &tax(WRONG_TAX)), ("shop/fees.py", &fees(6))]);
    story.assert_caught_once(pull);
    assert_eq!(story.inline_comments(pull)[0]["path"], PRICES);
    assert!(story.summary(pull).contains("test_fee"));
}
