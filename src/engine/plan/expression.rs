//! Evaluates GitHub's `${{ }}` expressions as a pull request's run on Linux would.
//!
//! `None` stands for a value that only a real run knows, such as another job's output.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::shell::Variables;

/// Stands for the checkout's root in commands and variables, until there is a checkout.
pub const WORKSPACE: &str = "${GITHUB_WORKSPACE}";
const MAX_TOKENS: usize = 200;

#[derive(Clone, Default)]
pub(super) struct Contexts {
    pub matrix: Value,
    pub inputs: Value,
    pub env: Variables,
}

impl Contexts {
    /// The text with each expression replaced by its value. The error is the expression that has none.
    pub fn interpolate(&self, text: &str) -> Result<String, String> {
        let mut result = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${{") {
            let (expression, after) = after.split_once("}}").ok_or_else(|| after.trim().to_owned())?;
            result.push_str(before);
            result.push_str(&as_text(&self.evaluate(expression).ok_or_else(|| expression.trim().to_owned())?));
            rest = after;
        }
        Ok(result + rest)
    }

    /// Like [`Self::interpolate`], but a lone expression keeps its type.
    pub fn resolve(&self, value: &Value) -> Option<Value> {
        let Some(text) = value.as_str() else { return Some(value.clone()) };
        match lone_expression(text) {
            Some(expression) => self.evaluate(expression),
            None => self.interpolate(text).ok().map(Value::String),
        }
    }

    /// Whether an `if` holds. An absent one does.
    pub fn holds(&self, condition: &Value) -> Option<bool> {
        match condition {
            Value::Null => Some(true),
            Value::String(text) => self.evaluate(lone_expression(text).unwrap_or(text)).map(|value| is_truthy(&value)),
            other => Some(is_truthy(other)),
        }
    }

    fn evaluate(&self, expression: &str) -> Option<Value> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"'(?:[^']|'')*'|[A-Za-z0-9_.*-]+|&&|\|\||[=!<>]=|\S").expect("a valid pattern")
        });
        let tokens: Vec<&str> = TOKEN.find_iter(expression).map(|token| token.as_str()).collect();
        if tokens.len() > MAX_TOKENS {
            return None;
        }
        let mut parser = Parser { contexts: self, tokens: &tokens };
        parser.or().filter(|_| parser.tokens.is_empty())
    }

    fn lookup(&self, path: &str) -> Option<Value> {
        let (context, rest) = path.split_once('.').unwrap_or((path, ""));
        let within = |value: &Value| rest.split('.').fold(value, |value, key| &value[key]).clone();
        Some(match (context, rest) {
            ("matrix", _) => Some(within(&self.matrix)).filter(|value| !as_text(value).contains("${{"))?,
            ("inputs", _) => within(&self.inputs),
            ("env", name) => json!(self.env.get(name)?),
            ("runner", "os") => json!("Linux"),
            ("runner", "arch") => json!("X64"),
            ("runner", "temp") => json!("/tmp"),
            ("github", "workspace") => json!(WORKSPACE),
            ("github", "event_name") => json!("pull_request"),
            // Only a workflow that is started by hand has these.
            ("github", _) if rest.starts_with("event.inputs.") => Value::Null,
            ("github", "ref") => json!("refs/pull/1/merge"),
            // Use the same value for the base and the head, so that they can share cached installs.
            ("github", "sha") => json!("0".repeat(40)),
            ("github", "run_id" | "run_number" | "run_attempt") => json!("1"),
            ("steps", _) if rest.ends_with(".cache-hit") => json!(""),
            // Sprag's services listen on their container port, so a port mapping evaluates to that same port.
            ("job", _) if rest.contains(".ports.") => json!(rest.rsplit('.').next()?),
            _ => return None,
        })
    }
}

fn lone_expression(text: &str) -> Option<&str> {
    text.trim().strip_prefix("${{")?.strip_suffix("}}").filter(|inner| !inner.contains("${{"))
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        _ => true,
    }
}

fn as_number(value: &Value) -> f64 {
    match value {
        _ if !is_truthy(value) => 0.0,
        Value::Bool(_) => 1.0,
        other => as_text(other).parse().unwrap_or(f64::NAN),
    }
}

/// Strings are compared without case, and anything else as numbers.
fn compare(left: &Value, right: &Value) -> Option<std::cmp::Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.to_lowercase().cmp(&right.to_lowercase())),
        _ => as_number(left).partial_cmp(&as_number(right)),
    }
}

struct Parser<'a> {
    contexts: &'a Contexts,
    tokens: &'a [&'a str],
}

impl<'a> Parser<'a> {
    fn take_any(&mut self) -> Option<&'a str> {
        let (first, rest) = self.tokens.split_first()?;
        self.tokens = rest;
        Some(*first)
    }

    fn take(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.take_any().is_some()
    }

    fn or(&mut self) -> Option<Value> {
        let mut value = self.and();
        while self.take("||") {
            let right = self.and();
            value = value.and_then(|left| if is_truthy(&left) { Some(left) } else { right });
        }
        value
    }

    fn and(&mut self) -> Option<Value> {
        let mut value = self.comparison();
        while self.take("&&") {
            let right = self.comparison();
            value = match value {
                Some(left) if !is_truthy(&left) => Some(left),
                Some(_) => right,
                None => right.filter(|right| !is_truthy(right)),
            };
        }
        value
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand();
        let Some(operator) = ["==", "!=", "<", "<=", ">", ">="].into_iter().find(|operator| self.take(operator)) else {
            return left;
        };
        let right = self.operand();
        let holds = compare(&left?, &right?).map_or(operator == "!=", |order| match operator {
            "==" => order.is_eq(),
            "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            _ => order.is_ge(),
        });
        Some(json!(holds))
    }

    fn operand(&mut self) -> Option<Value> {
        let token = self.take_any()?;
        if token == "!" {
            return self.operand().map(|value| json!(!is_truthy(&value)));
        }
        if token == "(" {
            let value = self.or();
            return if self.take(")") { value } else { None };
        }
        if let Some(text) = token.strip_prefix('\'') {
            return Some(json!(text.strip_suffix('\'')?.replace("''", "'")));
        }
        if self.take("(") {
            let mut arguments = Vec::new();
            while !self.tokens.is_empty() && !self.take(")") {
                arguments.push(self.or());
                self.take(",");
            }
            return call(&token.to_lowercase(), &arguments.into_iter().collect::<Option<Vec<_>>>()?);
        }
        let mut path = token.to_owned();
        while self.take("[") {
            let key = self.or();
            self.take("]");
            path = format!("{path}.{}", as_text(&key?));
        }
        serde_json::from_str(&path).ok().or_else(|| self.contexts.lookup(&path))
    }
}

fn call(function: &str, arguments: &[Value]) -> Option<Value> {
    let lower = |value: &Value| as_text(value).to_lowercase();
    Some(match (function, arguments) {
        ("success" | "always", []) => json!(true),
        ("failure" | "cancelled", []) => json!(false),
        ("contains", [Value::Array(items), item]) => json!(items.iter().any(|own| lower(own) == lower(item))),
        ("contains", [text, part]) => json!(lower(text).contains(&lower(part))),
        ("startswith", [text, part]) => json!(lower(text).starts_with(&lower(part))),
        ("endswith", [text, part]) => json!(lower(text).ends_with(&lower(part))),
        ("fromjson", [text]) => serde_json::from_str(&as_text(text)).ok()?,
        ("format", [pattern, values @ ..]) => {
            let mut text = as_text(pattern);
            for (place, value) in values.iter().enumerate() {
                text = text.replace(&format!("{{{place}}}"), &as_text(value));
            }
            json!(text)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn expressions_have_githubs_values() {
        let contexts = Contexts { matrix: json!({"node": 22, "os": "ubuntu-latest"}), ..Contexts::default() };
        let value = |expression: &str| contexts.interpolate(&format!("${{{{ {expression} }}}}")).ok();
        let cases = [
            ("matrix.node == '22' && 'yes' || 'no'", Some("yes")),
            ("matrix.absent || format('{0}.x', matrix['node'])", Some("22.x")),
            ("!startsWith(matrix.os, 'Ubuntu')", Some("false")),
            ("job.services.db.ports[5432]", Some("5432")),
            ("needs.build.outputs.x && runner.os == 'Windows'", Some("false")),
            ("secrets.TOKEN", None),
            ("1 +", None),
        ];
        for (expression, expected) in cases {
            assert_eq!(value(expression).as_deref(), expected, "{expression}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn negation_flips_whatever_has_a_value(text in "(true|0|'é'|x|==|&&|\\|\\||!| ){0,8}") {
            let holds = |text: String| Contexts::default().holds(&json!(text));
            if let Some(value) = holds(format!("({text})")) {
                prop_assert_eq!(holds(format!("!({text})")), Some(!value));
            }
        }
    }
}
