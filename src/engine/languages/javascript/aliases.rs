//! Reads import aliases from the settings of runners and bundlers: Jest's `moduleNameMapper`, and the `alias` of Vite,
//! Vitest, webpack, Babel's module-resolver and similar tools. The settings are programs, so only literal values are
//! read.

use regex::Regex;
use tree_sitter::Node;

use super::TYPESCRIPT;
use super::suites::unescape;
use crate::engine::model::{ParseLimits, RepoPath};
use crate::engine::syntax::extract::{named_children, unquote};

/// The keys and variables that hold aliases.
const TABLES: [&str; 4] = ["moduleNameMapper", "alias", "aliases", "_moduleAliases"];
/// The keys that list folders in which bare specifiers are looked up.
const SEARCH_PATHS: [&str; 4] = ["modulePaths", "moduleDirectories", "modules", "root"];
/// A file without any of these is not worth parsing.
const ALIAS_KEYWORDS: [&str; 6] =
    ["lias", "moduleNameMapper", "modulePaths", "moduleDirectories", "modules:", "resolver"];

/// A placeholder for a computed target. No file has this name.
const UNKNOWN_TARGET: &str = "<computed>";

#[derive(Clone)]
enum Pattern {
    Exact(String),
    /// Matches the whole specifier, or its leading folders.
    Prefix(String),
    /// The target replaces the whole specifier, as in Jest.
    Whole(Regex),
    /// The target replaces only the part that matches, as in Vite.
    Part(Regex),
}

/// The aliases that one settings file defines.
#[derive(Default)]
pub struct ConfiguredAliases {
    /// The folders that a target may start from.
    bases: Vec<RepoPath>,
    /// Each pattern with one of its targets.
    rules: Vec<(Pattern, String)>,
    search_paths: Vec<String>,
    /// Whether the file also has aliases that are computed, or a resolver of its own.
    pub is_incomplete: bool,
}

/// Whether a file is named like the settings of a runner, a bundler or a compiler.
pub fn may_define_aliases(path: &RepoPath) -> bool {
    if !matches!(path.extension(), "" | "json" | "js" | "cjs" | "mjs" | "ts" | "cts" | "mts") {
        return false;
    }
    let name = path.file_name();
    let is_settings = name == "package.json"
        || name.contains(".config.")
        || ["jest.", "jest-", "vitest.", "webpack.", ".babelrc"].iter().any(|start| name.starts_with(start));
    is_settings && !name.starts_with("eslint.") && !path.as_str().contains("node_modules/")
}

impl ConfiguredAliases {
    /// Reads a settings file, or returns `None` if it has no aliases. `package` is the folder of the nearest manifest.
    pub fn read(path: &RepoPath, text: &str, package: &RepoPath) -> Option<Self> {
        if !ALIAS_KEYWORDS.iter().any(|sign| text.contains(sign)) {
            return None;
        }
        let is_json = ["", "json"].contains(&path.extension());
        let source = if is_json { format!("({text}\n)") } else { text.to_owned() };
        let mut aliases = Self { bases: vec![path.parent(), package.clone()], ..Self::default() };
        aliases.bases.dedup();
        let Ok(tree) = TYPESCRIPT.parse(&source, ParseLimits::default()) else {
            aliases.is_incomplete = true;
            return Some(aliases);
        };
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            if !aliases.read_node(node, &source) {
                pending.extend(named_children(node).into_iter().rev());
            }
        }
        let is_empty = aliases.rules.is_empty() && aliases.search_paths.is_empty() && !aliases.is_incomplete;
        (!is_empty).then_some(aliases)
    }

    /// Reads the aliases at a node. Returns true if its children need no visit.
    fn read_node(&mut self, node: Node, source: &str) -> bool {
        let key = match node.kind() {
            "pair" => node.child_by_field_name("key"),
            "variable_declarator" => node.child_by_field_name("name"),
            // The aliases cannot be read here, as in `config.resolve.alias = ...`, or `{ alias }` with a table from
            // elsewhere.
            "property_identifier" | "shorthand_property_identifier" => {
                self.is_incomplete |= TABLES.contains(&text_of(node, source));
                return true;
            }
            _ => None,
        };
        let (Some(key), Some(value)) = (key, node.child_by_field_name("value")) else { return false };
        let key = name_of(key, source);
        if TABLES.contains(&key.as_str()) {
            self.read_table(value, source, key == "moduleNameMapper");
            return true;
        }
        if SEARCH_PATHS.contains(&key.as_str()) && value.kind() == "array" {
            self.search_paths.extend(paths_in(value, source).into_iter().filter(|path| path != "node_modules"));
        } else if key == "rootDir" || key == "root" {
            let root = path_in(value, source).and_then(|root| self.bases[0].join(&root));
            self.bases.extend(root);
        } else if key == "resolver" && node.kind() == "pair" {
            self.is_incomplete = true;
        }
        false
    }

    fn read_table(&mut self, table: Node, source: &str, has_regex_keys: bool) {
        let entries = match table.kind() {
            "object" | "array" => named_children(table),
            _ => vec![table],
        };
        for entry in entries {
            let Some((pattern, value)) = read_entry(entry, source, has_regex_keys) else {
                // `pathsToModuleNameMapper` only repeats the `paths` of `tsconfig.json`, which are read separately.
                self.is_incomplete |= !text_of(entry, source).contains("pathsToModuleNameMapper");
                continue;
            };
            let targets = paths_in(value, source);
            // Even with an unknown target, the rule shows that the specifier is not a package.
            if targets.is_empty() {
                self.rules.push((pattern, UNKNOWN_TARGET.to_owned()));
                continue;
            }
            self.rules.extend(targets.into_iter().map(|target| (pattern.clone(), target)));
        }
    }

    /// The targets as they are written.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|(_, target)| target.as_str())
    }

    /// Whether an alias applies to the specifier.
    pub fn maps(&self, specifier: &str) -> bool {
        self.rules.iter().any(|(pattern, target)| pattern.apply(specifier, target).is_some())
    }

    /// The paths that a specifier may refer to, likeliest first.
    pub fn candidates(&self, specifier: &str) -> Vec<RepoPath> {
        let mut paths: Vec<String> = Vec::new();
        for (pattern, target) in &self.rules {
            // Skip a rule that only strips a relative import's extension. That import is still relative to the
            // importing file.
            if !(specifier.starts_with('.') && target.starts_with('$')) {
                paths.extend(pattern.apply(specifier, target));
            }
        }
        if !specifier.starts_with('.') {
            paths.extend(self.search_paths.iter().map(|folder| format!("{folder}/{specifier}")));
        }
        let mut candidates = Vec::new();
        for path in &paths {
            let relative = path.trim_start_matches("<rootDir>");
            candidates.extend(self.bases.iter().filter_map(|base| base.join(relative)));
        }
        candidates
    }
}

impl Pattern {
    fn of_key(key: &str, is_regex: bool) -> Option<Self> {
        if is_regex || key.starts_with('^') {
            return Regex::new(key).ok().map(Self::Whole);
        }
        Some(match key.strip_suffix('$').filter(|name| !name.is_empty()) {
            Some(name) => Self::Exact(name.to_owned()),
            None => Self::Prefix(key.trim_end_matches("/*").trim_end_matches('/').to_owned()),
        })
    }

    fn apply(&self, specifier: &str, target: &str) -> Option<String> {
        match self {
            Self::Exact(name) => (specifier == name.as_str()).then(|| target.to_owned()),
            Self::Prefix(prefix) => {
                let rest = specifier.strip_prefix(prefix.as_str())?;
                (rest.is_empty() || rest.starts_with('/')).then(|| format!("{}{rest}", target.trim_end_matches("/*")))
            }
            Self::Whole(regex) | Self::Part(regex) => {
                let groups = regex.captures(specifier)?;
                let mut path = target.to_owned();
                for number in 1..groups.len() {
                    let group = groups.get(number).map_or("", |group| group.as_str());
                    path = path.replace(&format!("${number}"), group).replace(&format!("\\{number}"), group);
                }
                if matches!(self, Self::Part(_)) {
                    let matched = groups.get(0)?;
                    path = format!("{}{path}/{}", &specifier[..matched.start()], &specifier[matched.end()..]);
                }
                Some(path)
            }
        }
    }
}

/// The pattern and the target of `key: target` or of `{ find, replacement }`.
fn read_entry<'t>(entry: Node<'t>, source: &str, has_regex_keys: bool) -> Option<(Pattern, Node<'t>)> {
    if entry.kind() == "pair" {
        let key = entry.child_by_field_name("key").filter(|key| key.kind() != "computed_property_name")?;
        return Some((Pattern::of_key(&name_of(key, source), has_regex_keys)?, entry.child_by_field_name("value")?));
    }
    let find = property(entry, "find", source)?;
    let pattern = match find.kind() {
        "regex" => Pattern::Part(Regex::new(text_of(find.child_by_field_name("pattern")?, source)).ok()?),
        "string" => Pattern::of_key(&name_of(find, source), false)?,
        _ => return None,
    };
    Some((pattern, property(entry, "replacement", source)?))
}

fn property<'t>(object: Node<'t>, name: &str, source: &str) -> Option<Node<'t>> {
    let has_name = |pair: &Node| pair.child_by_field_name("key").is_some_and(|key| name_of(key, source) == name);
    named_children(object).into_iter().find(has_name)?.child_by_field_name("value")
}

fn text_of<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// An identifier, or the content of a string.
fn name_of(node: Node, source: &str) -> String {
    let text = text_of(node, source);
    if node.kind() == "string" { unescape(unquote(text)) } else { text.to_owned() }
}

/// One path, or each of a list.
fn paths_in(value: Node, source: &str) -> Vec<String> {
    let items = if value.kind() == "array" { named_children(value) } else { vec![value] };
    items.into_iter().filter_map(|item| path_in(item, source)).collect()
}

/// The strings of an expression such as `path.resolve(__dirname, 'src', 'lib')`, joined into one path.
fn path_in(expression: Node, source: &str) -> Option<String> {
    let mut parts = Vec::new();
    let mut pending = vec![expression];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "string" | "string_fragment" => parts.push(name_of(node, source)),
            _ => pending.extend(named_children(node).into_iter().rev()),
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn each_way_of_writing_an_alias_leads_to_the_same_file(
            name in "[a-z]{1,6}",
            folder in "[a-z]{1,6}",
            rest in "[a-z]{1,4}(/[a-z]{1,4})?",
        ) {
            let forms = [
                "x = { moduleNameMapper: { '^@NAME/(.*)$': '<rootDir>/FOLDER/$1' } }",
                "x = { resolve: { alias: { '@NAME': path.resolve(__dirname, 'FOLDER') } } }",
                "x = { alias: [{ find: '@NAME', replacement: `${__dirname}/FOLDER` }] }",
                r"x = { alias: [{ find: /^@NAME\//, replacement: new URL('./FOLDER/', import.meta.url) }] }",
                r"x = { alias: { '^@NAME/(.+)': './FOLDER/\\1' } }",
            ];
            let specifier = format!("@{name}/{rest}");
            let expected = vec![RepoPath::new(format!("web/{folder}/{rest}"))];
            for form in forms {
                let text = form.replace("NAME", &name).replace("FOLDER", &folder);
                let aliases = ConfiguredAliases::read(&"web/a.config.js".into(), &text, &"web".into()).unwrap();
                prop_assert_eq!(&aliases.candidates(&specifier), &expected);
                prop_assert!(!aliases.is_incomplete && !aliases.maps("other"));
            }
        }
    }
}
