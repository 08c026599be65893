//! The dashboard comment, and its charts in Mermaid itself.

use serde_json::json;

use crate::browser::Browser;
use crate::hub::Pull;
use crate::story::{NO_GUARD, Story};
use crate::support::tools_dir;

fn junit(failing: &[&str]) -> Option<String> {
    let case = |name: &str| {
        let failure = if failing.contains(&name) { "<failure message='no'/>" } else { "" };
        format!(
            "<testcase file='tests/test_prices.py' classname='tests.test_prices' name='{name}' time='1.5'>{failure}</testcase>"
        )
    };
    Some(format!(
        "<testsuite>{}{}</testsuite>",
        case("test_a_total_includes_tax"),
        case("test_shipping_is_free_from_fifty")
    ))
}

fn run_workflow(story: &Story, failing: &[&str]) {
    let workflow = story.hub.start_workflow_on_main(story.repo, "test.yml");
    story.hub.finish_workflow(workflow, &[("junit", junit(failing))]);
    story.settle();
}

#[track_caller]
fn page(story: &Story, issue: Pull) -> String {
    story.comments(issue).remove(0)
}

#[test]
fn the_one_dashboard_shows_what_needs_attention_and_follows_commands() {
    let story = Story::begin(&[NO_GUARD]);
    run_workflow(&story, &[]);
    run_workflow(&story, &["test_shipping_is_free_from_fifty"]);
    story.hub.git(story.repo).commit("main", &[("shop/more.py", "MORE = 1\n")]);
    run_workflow(&story, &["test_a_total_includes_tax"]);
    let [first, second] = [(); 2].map(|()| story.hub.open_issue(story.repo));

    let shown = story.ask(first, "maintainer", "/sprag dashboard");

    let section =
        |title: &str| shown.split("\n#").find(|section| section.lines().next().unwrap().contains(title)).unwrap_or("");
    assert!(section("Broken").contains("test_a_total_includes_tax"), "{shown}");
    assert!(section("Flaky").contains("test_shipping_is_free_from_fifty"), "{shown}");
    assert!(section("Curation").contains("is possible after"), "{shown}");
    assert_charts_render(&shown);

    story.ask(second, "maintainer", "/sprag quarantine test_shipping_is_free_from_fifty It waits for a clock");
    assert!(page(&story, first).contains("It waits for a clock"));

    assert!(story.ask(second, "maintainer", "/sprag dashboard").contains("It waits for a clock"));
    assert!(page(&story, first).ends_with(&format!("The dashboard has moved to #{}.\n", second.number)));
}

#[track_caller]
fn assert_charts_render(markdown: &str) {
    let charts: Vec<&str> =
        markdown.split("```mermaid\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    let folder = tempfile::tempdir().unwrap();
    let script = tools_dir().join("app/node_modules/mermaid/dist/mermaid.min.js");
    let html =
        format!("<!doctype html><meta charset='utf-8'><body><script src='file://{}'></script>", script.display());
    std::fs::write(folder.path().join("charts.html"), html).unwrap();
    let browser = Browser::start();
    browser.open(&format!("file://{}/charts.html", folder.path().display()));
    let draw = "return mermaid.render(arguments[0], arguments[1]).then(({svg}) => {
        document.body.insertAdjacentHTML('beforeend', svg);
        return [...document.querySelectorAll(`#${arguments[0]} .plot rect`)].map(bar => bar.getBBox().height > 0);
    })";
    let bars = charts
        .iter()
        .enumerate()
        .map(|(at, chart)| browser.evaluate(draw, &[json!(format!("chart{at}")), json!(chart)]));
    assert!(bars.collect::<Vec<_>>().iter().map(|bars| bars[0] == true).eq([true, true]), "{charts:?}");
    browser.expect("dashboard-charts", "Tests that pass");
}
