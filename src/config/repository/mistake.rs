//! Turns a YAML parser's error into a message for the file's author.

use serde_json::Value;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::outline::{Node, outline};
use super::{RepoSettings, SettingsError};

pub fn explain(error: &Error, text: &str) -> SettingsError {
    let position = error.location().map_or((1, 1), |at| (at.line(), at.column()));
    let error = error.original_error();
    let nodes = outline(text);
    let mut node = nodes.iter().rev().find(|node| node.position <= position);
    let mut line = position.0;
    let said = UserMessageFormatter.format_message(error);
    if let Error::Message { .. } = error
        && let Some(quoted) = quoted_in(&said, &nodes, node)
    {
        (node, line) = (Some(quoted), quoted.position.0);
    }
    let keys = node.map_or(&[][..], |node| &node.keys);
    let subject = if keys.is_empty() { "the file".to_owned() } else { format!("`{}`", keys.join(".")) };
    let message = match error {
        Error::SerdeUnknownField { field, expected, .. } => unknown_key(field, expected, keys),
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            format!("`{}` is not valid in {subject}. {}", shortened(variant), suggested_value(variant, expected))
        }
        Error::SerdeMissingField { field, .. } => format!("the key `{field}` is missing here. Add it"),
        Error::DuplicateMappingKey { .. } => format!("{subject} is set twice. Keep one"),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. } => {
            "the file nests too deeply, or its aliases expand beyond the limit on its size. Write the values out".into()
        }
        Error::MultipleDocuments { .. } => "a second YAML document begins here. Remove the `---`".into(),
        Error::ExternalMessage { .. } | Error::UnknownAnchor { .. } => format!(
            "this is not valid YAML: {said}. Indent with spaces, and quote values that begin with `*`, `@` or a bracket"
        ),
        Error::Message { .. } => format!("{subject} is wrong: {said}"),
        _ => match expected_shape(keys) {
            Some(shape) => format!("{subject} must be {shape}"),
            None => format!("{subject} is wrong: {said}"),
        },
    };
    let has_odd_space = text.lines().nth(line.saturating_sub(1) as usize).is_some_and(|line| line.contains('\u{a0}'));
    let message = if has_odd_space {
        message + ". The line has a no-break space, which YAML does not treat as a space"
    } else {
        message
    };
    SettingsError { line: u32::try_from(line).unwrap_or(u32::MAX).max(1), message }
}

/// Finds the entry that the message quotes. A list of globs is validated as a whole, so its error has no exact
/// position.
fn quoted_in<'a>(message: &str, nodes: &'a [Node], near: Option<&Node>) -> Option<&'a Node> {
    let is_quoted = |node: &&Node| {
        let text = node.text.trim_start_matches("./").trim_matches('/');
        !node.text.is_empty() && ['\'', '`'].iter().any(|quote| message.contains(&format!("{quote}{text}{quote}")))
    };
    let within = near.map_or(&[][..], |near| &near.keys[..near.keys.len().min(1)]);
    nodes.iter().filter(|node| node.keys.starts_with(within)).find(is_quoted)
}

fn unknown_key(key: &str, valid: &[&str], keys: &[String]) -> String {
    let parents = &keys[..keys.len().saturating_sub(1)];
    let place = if parents.is_empty() { String::new() } else { format!(" under `{}`", parents.join(".")) };
    let schema = RepoSettings::schema();
    let home = properties(schema.as_value()).find(|(_, section)| properties(section).any(|(name, _)| name == key));
    let hint = match home {
        Some((section, _)) if parents.is_empty() => format!("Indent it under `{section}`"),
        _ => suggestion(key, valid),
    };
    format!("`{}` is not a key{place}. {hint}", shortened(key))
}

/// Suggests a value only for a typo or a synonym. Unlike keys, values that look alike may mean opposite things.
fn suggested_value(written: &str, valid: &[&str]) -> String {
    let written = shortened(written).to_lowercase();
    let meant = match written.as_str() {
        "false" | "off" | "no" | "n" | "0" | "none" | "disable" | "disabled" => "never",
        "true" | "on" | "yes" | "y" | "1" | "enable" | "enabled" => "always",
        other => other,
    };
    match valid.iter().find(|name| strsim::damerau_levenshtein(meant, name) <= name.len().div_ceil(4)) {
        Some(name) => suggestion(name, valid),
        None => {
            let names: Vec<String> = valid.iter().map(|name| format!("`{name}`")).collect();
            format!("Use one of {}", names.join(", "))
        }
    }
}

fn suggestion(written: &str, valid: &[&str]) -> String {
    let written = shortened(written).to_lowercase();
    let likeness = |name: &&&str| (strsim::jaro_winkler(&written, name) * 1000.0) as u32;
    let Some(nearest) = valid.iter().rev().max_by_key(likeness) else { return "Remove it".to_owned() };
    let others: Vec<String> = valid.iter().filter(|name| *name != nearest).map(|name| format!("`{name}`")).collect();
    let others = if others.is_empty() { String::new() } else { format!(" The others are {}", others.join(", ")) };
    format!("Did you mean `{nearest}`?{others}")
}

fn shortened(text: &str) -> String {
    text.chars().take(80).collect()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// What the schema allows under these keys, in words.
fn expected_shape(keys: &[String]) -> Option<String> {
    let root = RepoSettings::schema();
    let mut schema = root.as_value();
    for key in keys {
        let holder = schema.get("items").unwrap_or(schema);
        schema = holder["properties"].get(key).or(holder.get("additionalProperties"))?;
    }
    shape(schema)
}

fn shape(schema: &Value) -> Option<String> {
    let quoted = |names: Vec<&str>| names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let choices = schema.get("enum").or(schema.get("oneOf")).and_then(Value::as_array);
    if let Some(choices) = choices {
        let names = choices.iter().filter_map(|choice| choice.get("const").unwrap_or(choice).as_str());
        return Some(format!("one of {}", quoted(names.collect())));
    }
    let kind = &schema["type"];
    Some(match kind.as_str().or(kind[0].as_str())? {
        "boolean" => "`true` or `false`".to_owned(),
        "integer" => format!("a whole number from {}", schema["minimum"].as_u64().unwrap_or(0)),
        "number" => "a number".to_owned(),
        "array" => format!("a list, as in `[a, b]`, with each entry {}", shape(&schema["items"])?),
        "object" if schema.get("properties").is_some() => {
            format!("a mapping with keys among {}", quoted(properties(schema).map(|(key, _)| key.as_str()).collect()))
        }
        "object" => "a mapping, as in `{name: value}`".to_owned(),
        _ => "text".to_owned(),
    })
}
