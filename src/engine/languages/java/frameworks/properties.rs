//! A Spring application's default properties, and the placeholders that refer to them.

use std::collections::BTreeMap;

use serde_json::Value as Yaml;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::routes::routers::PathPart;
use crate::engine::routes::value::UNKNOWN_PART;

/// Limits substitution, since properties may refer to each other in a cycle.
const MAX_SUBSTITUTIONS: usize = 16;

#[derive(Default)]
pub(super) struct Properties(BTreeMap<String, String>);

/// Normalises a name as Spring's relaxed binding does, so that `context-path` equals `contextPath`.
fn relaxed(name: &str) -> String {
    name.trim().replace(['-', '_'], "").to_lowercase()
}

impl Properties {
    /// Reads the properties of the module that a source file belongs to.
    pub fn of(snapshot: &Snapshot, source: &RepoPath) -> Self {
        let mut properties = Self::default();
        let module = source.as_str().rsplit_once("src/main/").map_or("", |(module, _)| module);
        for folder in ["", "config/"] {
            let read =
                |extension: &str| snapshot.text(&format!("{module}src/main/resources/{folder}application.{extension}"));
            properties.add_yaml(&read("yml").or_else(|| read("yaml")).unwrap_or_default());
            properties.add_lines(&read("properties").unwrap_or_default());
        }
        properties
    }

    /// Returns the value of the first of these properties that is set, as a path. Returns an empty path if none is set.
    pub fn path(&self, names: &[&str]) -> PathPart {
        let value = names.iter().find_map(|name| self.0.get(&relaxed(name)));
        value.map(|value| self.resolve(&PathPart::new(value))).unwrap_or_default()
    }

    fn add_lines(&mut self, text: &str) {
        let pairs = text
            .split(['\r', '\n'])
            .filter(|line| !line.trim_start().starts_with(['#', '!']))
            .filter_map(|line| line.split_once(['=', ':']));
        self.0.extend(pairs.map(|(name, value)| (relaxed(name), value.trim().to_owned())));
    }

    /// Adds the properties of a YAML file, skipping documents that apply only to a profile.
    fn add_yaml(&mut self, text: &str) {
        // Maven's `@version@` placeholder is not valid YAML until the build replaces it.
        let text = text.replace(": @", ": _");
        let documents = text.split("\n---").filter(|document| !document.contains("on-profile"));
        let mut pending: Vec<(String, Yaml)> =
            documents.filter_map(|it| Some((String::new(), serde_saphyr::from_str(it).ok()?))).collect();
        while let Some((name, value)) = pending.pop() {
            match value {
                Yaml::Object(members) => {
                    pending.extend(members.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)))
                }
                Yaml::String(text) => _ = self.0.entry(relaxed(name.trim_start_matches('.'))).or_insert(text),
                Yaml::Number(number) => pending.push((name, number.to_string().into())),
                _ => {}
            }
        }
    }

    /// Replaces each `${name}` and `${name:default}`, innermost first.
    pub fn resolve(&self, path: &PathPart) -> PathPart {
        let mut path = path.clone();
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some((before, (inside, after))) =
                path.text.rsplit_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            else {
                break;
            };
            let (name, default) =
                inside.split_once(':').map_or((inside, None), |(name, default)| (name, Some(default)));
            let value = self
                .0
                .get(&relaxed(name))
                .map(String::as_str)
                .or(default)
                .map_or(UNKNOWN_PART.to_string(), str::to_owned);
            path = PathPart { text: format!("{before}{value}{after}"), guessed: true };
        }
        path
    }

    /// The prefix of every path in the application.
    pub fn context_path(&self) -> PathPart {
        let names = ["server.servlet.context-path", "spring.webflux.base-path", "spring.mvc.servlet.path"];
        let parts = names.iter().filter_map(|name| self.0.get(&relaxed(name))).map(|part| part.trim_end_matches('/'));
        self.resolve(&PathPart::new(parts.collect::<String>()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn both_formats_give_the_same_path(base in "(/[a-z]{1,5}){1,3}", noise in r"[a-z:${}\-\n @=#]{0,30}") {
            let (mut lines, mut yaml, mut odd) = (Properties::default(), Properties::default(), Properties::default());
            lines.add_lines(&format!("# note\nshop.basePath = {base}\r\nserver.servlet.context-path=${{shop.base-path}}"));
            yaml.add_yaml(&format!("version: @v@\nserver:\n  servlet:\n    context-path: ${{ROOT:{base}}}\n"));
            prop_assert_eq!(&lines.context_path().text, &base);
            prop_assert_eq!(&yaml.context_path().text, &base);

            odd.add_lines(&format!("a=${{a}}{noise}"));
            odd.add_yaml(&noise);
            let circular = odd.resolve(&PathPart::new("${a}"));
            prop_assert!(circular.guessed);
        }
    }
}
