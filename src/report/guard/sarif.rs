//! SARIF 2.1.0, for code scanning. It has only the problems that the change introduces.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::json::severity_name;
use super::places::blamed_line;
use super::verdict_name;
use crate::engine::guard::{GuardReport, Waiver};
use crate::engine::model::{Location, TestId};
use crate::report::sarif::{location, log, result, test_result};

pub fn sarif(report: &GuardReport) -> Value {
    let results: Vec<Value> = test_results(report).into_iter().chain(finding_results(report)).collect();
    let rules: BTreeSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules = rules.iter().map(|id| json!({"id": id})).collect();
    let mut log = log(rules, results, &report.gaps, |gap| report.doubts.iter().any(|doubt| doubt.gap == *gap));
    log["runs"][0]["properties"] =
        json!({"verdict": verdict_name(report.verdict()), "base": report.base, "head": report.head});
    log
}

fn test_results(report: &GuardReport) -> Vec<Value> {
    let tests = &report.tests;
    let mut results = Vec::new();
    for (rule, failures) in [("regression", &tests.regressions), ("new-failure", &tests.new_failures)] {
        for test in failures {
            let text = format!("{} fails: {}\nTo reproduce: {}", test.id, test.failure.message, test.reproduce);
            let mut result = of_test(rule, "error", &text, (&test.id, test.line), &test.waiver);
            if let Some(blamed) = blamed_line(test) {
                let mut related = location(&blamed);
                related["message"] = json!({"text": "Suspected of causing it"});
                result["relatedLocations"] = json!([related]);
            }
            results.push(result);
        }
    }
    for (rule, how, lost) in
        [("removed-test", "removed", &tests.removed), ("newly-skipped-test", "skipped", &tests.newly_skipped)]
    {
        results.extend(lost.iter().map(|test| {
            let level = if test.label.is_some() { "error" } else { "warning" };
            of_test(rule, level, &format!("{} is {how}", test.id), (&test.id, test.line), &test.waiver)
        }));
    }
    results.extend(tests.rewritten.iter().filter(|test| !test.is_lost).map(|test| {
        let level = if test.label.is_some() { "error" } else { "note" };
        let text = format!("The base's version of {} fails: {}", test.id, test.message);
        of_test("rewritten-test", level, &text, (&test.id, test.line), &test.waiver)
    }));
    results.extend(tests.flaky.iter().filter(|test| test.is_only_on_head).map(|test| {
        of_test(
            "flaky-test",
            "warning",
            &format!("{} is flaky on the head only", test.id),
            (&test.id, test.line),
            &None,
        )
    }));
    results.extend(tests.silenced.iter().filter_map(|root| {
        let first =
            tests.newly_skipped.iter().chain(&tests.removed).find(|test| test.id.file.is_under(root.as_str()))?;
        Some(of_test("no-tests", "error", "The base ran tests, and the head runs none", (&first.id, first.line), &None))
    }));
    results
}

fn of_test(rule: &str, level: &str, text: &str, test: (&TestId, u32), waiver: &Option<Waiver>) -> Value {
    let mut result = test_result(rule, level, text, test);
    if let Some(Waiver { user, reason, .. }) = waiver {
        result["suppressions"] = json!([{"kind": "external", "justification": format!("{user}: {reason}")}]);
    }
    result
}

fn finding_results(report: &GuardReport) -> impl Iterator<Item = Value> {
    report.types.new.iter().chain(&report.lint.new).map(|new| {
        let (found, place) = (&new.finding, Location::new(new.finding.file.clone(), new.finding.line));
        let mut result = result(&found.rule, severity_name(found.severity), &found.message, &place);
        result["properties"] = json!({"tool": new.tool});
        result
    })
}
