//! SARIF 2.1, as linters and type checkers write it. Only what a finding needs is read, and all of that is optional.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::path::Path;

use serde::Deserialize;

use super::utf8::Utf8;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::excerpt;
use crate::engine::tools::executor::Finished;
use crate::engine::tools::{Finding, Severity, ToolContext, ToolError};

#[derive(Debug, thiserror::Error)]
pub enum SarifError {
    #[error("it is not a whole SARIF 2.1 log: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("it holds a run without `results`, which means that the tool analysed nothing")]
    NoResults,
}

/// The findings in a log that a finished command wrote.
pub fn findings(context: &ToolContext, log: &Path, finished: &Finished) -> Result<Vec<Finding>, ToolError> {
    let log = context.workspace.open(log).map_err(|cause| ToolError::unreadable(finished, cause))?;
    let locate =
        |path: &str| if path.is_empty() { Some(context.package.root.clone()) } else { context.repo_path(path) };
    read(log, locate).map_err(|cause| ToolError::unreadable(finished, cause))
}

/// `locate` is called with each path in the log, or with an empty one. Findings for which it returns no file are
/// dropped.
pub fn read(log: impl Read, locate: impl Fn(&str) -> Option<RepoPath>) -> Result<Vec<Finding>, SarifError> {
    let log: Log = serde_json::from_reader(BufReader::new(Utf8::new(log)))?;
    let mut findings = Vec::new();
    for run in &log.runs {
        let results = run.results.as_ref().ok_or(SarifError::NoResults)?;
        findings.extend(results.iter().filter_map(|result| run.finding(result, &locate)));
    }
    Ok(findings)
}

#[derive(Deserialize)]
struct Log {
    runs: Vec<Run>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Run {
    tool: Tool,
    results: Option<Vec<SarifResult>>,
    artifacts: Option<Vec<Artifact>>,
    original_uri_base_ids: Option<BTreeMap<String, ArtifactLocation>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    driver: Component,
    extensions: Option<Vec<Component>>,
}

#[derive(Default, Deserialize)]
struct Component {
    rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: Option<String>,
    default_configuration: Option<Configuration>,
    message_strings: Option<BTreeMap<String, Message>>,
}

#[derive(Deserialize)]
struct Configuration {
    level: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Option<Rule>,
    kind: Option<String>,
    level: Option<String>,
    baseline_state: Option<String>,
    message: Option<Message>,
    locations: Option<Vec<Location>>,
    suppressions: Option<Vec<Suppression>>,
}

#[derive(Deserialize)]
struct Message {
    text: Option<String>,
    id: Option<String>,
    arguments: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Suppression {
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Option<ArtifactLocation>,
    region: Option<Region>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: Option<i64>,
}

#[derive(Deserialize)]
struct Artifact {
    location: Option<ArtifactLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactLocation {
    uri: Option<String>,
    uri_base_id: Option<String>,
    index: Option<i64>,
}

impl Run {
    fn finding(&self, result: &SarifResult, locate: impl Fn(&str) -> Option<RepoPath>) -> Option<Finding> {
        let is_accepted = |it: &Suppression| it.status.as_deref().is_none_or(|status| status == "accepted");
        if matches!(result.kind.as_deref(), Some("pass" | "notApplicable" | "informational"))
            || result.baseline_state.as_deref() == Some("absent")
            || result.suppressions.iter().flatten().any(is_accepted)
        {
            return None;
        }
        let id = result.rule_id.as_ref().or_else(|| result.rule.as_ref()?.id.as_ref());
        let components = [&self.tool.driver].into_iter().chain(self.tool.extensions.iter().flatten());
        let named =
            components.flat_map(|it| it.rules.iter().flatten()).find(|rule| id.is_some() && rule.id.as_ref() == id);
        let rule = named.or_else(|| nth(&self.tool.driver.rules, result.rule_index));
        let level = result.level.as_ref().or_else(|| rule?.default_configuration.as_ref()?.level.as_ref());
        let place = result.locations.iter().flatten().find_map(|location| location.physical_location.as_ref());
        let path = place.and_then(|place| self.path(place.artifact_location.as_ref()?));
        let line = place.and_then(|place| u32::try_from(place.region.as_ref()?.start_line?).ok());
        Some(Finding {
            file: locate(&path.unwrap_or_default())?,
            line: line.unwrap_or(1).max(1),
            rule: excerpt(id.or_else(|| rule?.id.as_ref()).map_or("", String::as_str), 200),
            severity: if level.is_some_and(|it| it.eq_ignore_ascii_case("error")) {
                Severity::Error
            } else {
                Severity::Warning
            },
            message: excerpt(&result.message.as_ref().and_then(|it| it.words(rule)).unwrap_or_default(), 2000),
        })
    }

    fn path(&self, location: &ArtifactLocation) -> Option<String> {
        let listed = || nth(&self.artifacts, location.index)?.location.as_ref();
        let mut location = if location.uri.is_some() { location } else { listed()? };
        let mut uri = location.uri.clone()?;
        // A base URI may refer to another, and the chain may be cyclic.
        for _ in 0..8 {
            let base = location.uri_base_id.as_ref().and_then(|id| self.original_uri_base_ids.as_ref()?.get(id));
            let Some(base) = base.filter(|_| !uri.starts_with("file:") && !uri.starts_with('/')) else { break };
            if let Some(folder) = base.uri.as_ref().filter(|folder| !folder.is_empty()) {
                uri = format!("{}/{uri}", folder.strip_suffix('/').unwrap_or(folder));
            }
            location = base;
        }
        let path = ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme));
        Some(percent_decoded(path.unwrap_or(&uri)))
    }
}

impl Message {
    fn words(&self, rule: Option<&Rule>) -> Option<String> {
        let template =
            self.text.as_ref().or_else(|| rule?.message_strings.as_ref()?.get(self.id.as_ref()?)?.text.as_ref())?;
        let arguments = self.arguments.iter().flatten().take(20).enumerate();
        let fill = |text: String, (number, value): (usize, &String)| text.replacen(&format!("{{{number}}}"), value, 3);
        Some(arguments.fold(template.clone(), fill))
    }
}

fn nth<T>(items: &Option<Vec<T>>, index: Option<i64>) -> Option<&T> {
    items.as_ref()?.get(usize::try_from(index?).ok()?)
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or("").as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|digits| hex::decode(digits).ok()) {
            Some(byte) => bytes.extend(byte.into_iter().chain(part[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn lines(run: Value) -> Vec<String> {
        let locate = |path: &str| RepoPath::root().join(path.strip_prefix("/work/").unwrap_or(path));
        let findings = read(format!("\u{feff}{}", json!({"runs": [run]})).as_bytes(), locate).unwrap();
        findings
            .iter()
            .map(|it| format!("{}:{} {} {:?} {}", it.file, it.line, it.rule, it.severity, it.message))
            .collect()
    }

    fn at(artifact: Value, line: i64) -> Value {
        json!([{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}])
    }

    #[test]
    fn what_a_result_leaves_out_comes_from_its_rule_and_its_run() {
        let rule = json!({"id": "R1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "Drop {0}"}}});
        let run = json!({
            "tool": {"driver": {"rules": [rule]}},
            "originalUriBaseIds": {"TOP": {"uri": "file:///work/"}, "SRC": {"uri": "src/", "uriBaseId": "TOP"}},
            "artifacts": [{"location": {"uri": "b.c", "uriBaseId": "SRC"}}],
            "results": [
                {"ruleIndex": 0, "message": {"id": "m", "arguments": ["x"]}, "locations": at(json!({"index": 0}), 4)},
                {"ruleId": "R1", "level": "odd", "message": {"text": "Hm"}, "locations": at(json!({"uri": "a%20b.c"}), 0)},
                {"ruleId": "R2", "ruleIndex": -1, "locations": null},
                {"ruleId": "R1", "suppressions": [{"kind": "inSource"}]},
                {"ruleId": "R1", "kind": "pass"},
            ],
        });
        assert_eq!(lines(run), ["src/b.c:4 R1 Error Drop x", "a b.c:1 R1 Warning Hm", ":1 R2 Warning "]);
    }

    #[test]
    fn a_log_that_shows_no_analysis_is_not_a_clean_one() {
        for log in ["", "[]", "{}", r#"{"runs": [{"results": ["#, r#"{"runs": [{"results": null}]}"#] {
            assert!(read(log.as_bytes(), |_| None).is_err(), "{log}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_file_name_survives_its_uri(name in "[a-z%# é書+]{1,10}", line in 1..9999i64) {
            let uri = url::Url::from_file_path(format!("/work/{name}")).unwrap();
            let run = json!({"results": [{"locations": at(json!({"uri": uri.as_str()}), line)}]});
            prop_assert_eq!(lines(run), [format!("{name}:{line}  Warning ")]);
        }
    }
}
