//! What all SARIF 2.1.0 logs share.

use serde_json::{Value, json};

use crate::engine::model::{Gap, Location, TestId};

/// A log with one run. `is_fatal` identifies the gaps that prevented a verdict.
pub fn log(rules: Vec<Value>, results: Vec<Value>, gaps: &[Gap], is_fatal: impl Fn(&Gap) -> bool) -> Value {
    let notification = |gap: &Gap| {
        let level = if is_fatal(gap) { "error" } else { "note" };
        json!({"descriptor": {"id": gap.kind}, "level": level, "message": {"text": gap.message}})
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Sprag", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{
                "executionSuccessful": !gaps.iter().any(&is_fatal),
                "toolExecutionNotifications": gaps.iter().map(notification).collect::<Value>(),
            }],
            "results": results,
        }],
    })
}

/// A result that is identified by its test, so that it stays the same when the test moves.
pub fn test_result(rule: &str, level: &str, text: &str, (id, line): (&TestId, u32)) -> Value {
    let mut result = result(rule, level, text, &Location::new(id.file.clone(), line));
    result["partialFingerprints"] = json!({"test/v1": id.to_string()});
    result
}

pub fn result(rule: &str, level: &str, text: &str, place: &Location) -> Value {
    json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [location(place)]})
}

pub fn location(place: &Location) -> Value {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let uri: String = if place.file.is_root() { ".".into() } else { place.file.as_str().bytes().map(escape).collect() };
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line.max(1)}}})
}
