//! Evaluates string operations: joining, formatting and string methods.

use super::super::value::{Call, Kind, UNKNOWN_PART, Value};
use super::Machine;
use super::builtins::sliced;

const MAX_TEXT: usize = 2048;

impl Machine<'_> {
    /// Converts a value to text for interpolation, and also returns whether the value is a guess.
    fn shown(&mut self, value: &Value) -> (String, bool) {
        let value = self.force(value);
        let text = match &value.kind {
            Kind::Text(text) => text.to_string(),
            Kind::Number(number) => number.to_string(),
            _ => UNKNOWN_PART.to_string(),
        };
        (text, value.guessed)
    }

    fn new_text(&mut self, text: &str, guessed: bool, parts: Vec<Value>) -> Value {
        self.spend(text.len() / 64);
        if text.len() > MAX_TEXT {
            return self.made(Value::UNKNOWN, parts);
        }
        let value = Value::text(text).guessed_if(guessed);
        if parts.iter().any(|part| part.origin.is_some() || !part.is_scalar()) {
            self.made(value, parts)
        } else {
            value
        }
    }

    pub fn join(&mut self, parts: &[Value], separator: &str) -> Value {
        let (texts, guesses): (Vec<String>, Vec<bool>) = parts.iter().map(|part| self.shown(part)).unzip();
        self.new_text(&texts.join(separator), guesses.contains(&true), parts.to_vec())
    }

    /// Joins the parts of a path, and resolves `.` and `..`.
    pub fn join_paths(&mut self, parts: &[Value]) -> Value {
        let joined = self.join(parts, "/");
        let Kind::Text(text) = &joined.kind else { return joined };
        let mut segments = Vec::new();
        for segment in text.split('/') {
            match segment {
                "" | "." => {}
                ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
                _ => segments.push(segment),
            }
        }
        let root = if text.starts_with('/') { "/" } else { "" };
        Value { kind: Kind::Text(format!("{root}{}", segments.join("/")).into()), ..joined }
    }

    /// Formats a template with placeholders such as `%s` and `%(name)s`, or else `{}`, `{0}` and `{name}`.
    pub fn format(&mut self, template: &Value, arguments: &Call) -> Value {
        let Some(text) = self.text(template) else { return Value::UNKNOWN };
        let first = self.force(&arguments.at(0));
        let mut positional = self.list(&first).unwrap_or_else(|| arguments.positional.clone()).into_iter();
        let (open, mut rest, mut parts) = (if text.contains('%') { '%' } else { '{' }, &*text, Vec::new());
        while let Some((before, after)) = rest.split_once(open) {
            parts.push(Value::text(&before.replace("}}", "}")));
            if let Some(after) = after.strip_prefix(open) {
                parts.push(Value::text(&open.to_string()));
                rest = after;
                continue;
            }
            let (key, after) = match (open, after.strip_prefix('(')) {
                ('{', _) => after.split_once('}').unwrap_or((after, "")),
                (_, Some(named)) => named.split_once(')').unwrap_or((named, "")),
                _ => ("", after),
            };
            rest = if open == '%' { after.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest) } else { after };
            parts.push(match key.split([':', '!']).next().unwrap_or("") {
                "" => positional.next().unwrap_or_default(),
                key if open == '%' => self.member(&first, &key.into()),
                key => key.parse().map_or_else(|_| arguments.keyword(key).unwrap_or_default(), |at| arguments.at(at)),
            });
        }
        parts.push(Value::text(&rest.replace("}}", "}")));
        self.join(&parts, "").guessed_if(template.guessed)
    }

    pub(super) fn text_method(&mut self, owner: &Value, text: &str, name: &str, call: &Call) -> Option<Value> {
        let [first, second] = [0, 1].map(|place| self.text(&call.at(place)));
        let is_stripped = |character: char| first.as_ref().map_or(character == ' ', |set| set.contains(character));
        let result = match name {
            "format" | "formatted" => return Some(self.format(owner, call)),
            "join" => {
                let parts = self.list(&call.at(0))?;
                return Some(self.join(&parts, text));
            }
            "concat" => return Some(self.join(&[std::slice::from_ref(owner), &call.positional].concat(), "")),
            "split" | "rsplit" => {
                let separator = first.filter(|separator| !separator.is_empty())?;
                let parts: Vec<&str> = match (name, call.at(1).kind) {
                    ("rsplit", Kind::Number(1)) => {
                        text.rsplit_once(&*separator).map_or(vec![text], |(a, b)| vec![a, b])
                    }
                    _ => text.split(&*separator).collect(),
                };
                let parts = parts.into_iter().map(|part| Value::text(part).guessed_if(owner.guessed)).collect();
                return Some(self.new_list(parts));
            }
            "partition" | "rpartition" => {
                let separator = first?;
                let (before, after) =
                    if name == "partition" { text.split_once(&*separator)? } else { text.rsplit_once(&*separator)? };
                return Some(self.new_list([before, &separator, after].map(Value::text).to_vec()));
            }
            "startswith" | "startsWith" | "endswith" | "endsWith" | "includes" if !text.contains(UNKNOWN_PART) => {
                let holds = match name {
                    "includes" => text.contains(&*first?),
                    "startswith" | "startsWith" => text.starts_with(&*first?),
                    _ => text.ends_with(&*first?),
                };
                return Some(Value::from(Kind::Bool(holds)).guessed_if(owner.guessed));
            }
            "lower" | "toLowerCase" | "to_lowercase" => text.to_lowercase(),
            "upper" | "toUpperCase" | "to_uppercase" => text.to_uppercase(),
            "strip" | "trim" => text.trim_matches(is_stripped).to_owned(),
            "lstrip" | "trim_start_matches" => text.trim_start_matches(is_stripped).to_owned(),
            "rstrip" | "trim_end_matches" => text.trim_end_matches(is_stripped).to_owned(),
            "removeprefix" => text.strip_prefix(&*first?).unwrap_or(text).to_owned(),
            "removesuffix" => text.strip_suffix(&*first?).unwrap_or(text).to_owned(),
            "slice" | "substring" => text.get(sliced(text.len(), call)?)?.to_owned(),
            "replace" | "replaceAll" => match (first, self.pattern(&call.at(0))) {
                (Some(old), _) if !old.is_empty() => text.replace(&*old, &second?),
                (_, Some(pattern)) => regex::Regex::new(&pattern).ok()?.replace_all(text, &*second?).into_owned(),
                _ => return None,
            },
            "toString" | "to_string" | "to_owned" | "as_str" | "as_ref" | "String" => text.to_owned(),
            _ => return None,
        };
        Some(self.new_text(&result, owner.guessed, vec![owner.clone()]))
    }
}
