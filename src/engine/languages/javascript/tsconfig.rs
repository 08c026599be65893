//! Reads `baseUrl` and `paths` from `tsconfig.json` and `jsconfig.json`.

use serde_json::Value;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

#[derive(Default)]
pub struct Aliases {
    base: Option<RepoPath>,
    /// Each pattern, with its targets from the repository's root.
    paths: Vec<(String, Vec<RepoPath>)>,
}

pub fn read_json(snapshot: &Snapshot, path: &RepoPath) -> Option<Value> {
    let mut text = snapshot.text(path.as_str())?;
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

/// Matches a specifier against a pattern, and returns the part that `*` matched. An exact match without `*` gives an
/// empty string.
pub fn starred<'a>(pattern: &str, specifier: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((before, after)) => specifier.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == specifier).then_some(""),
    }
}

impl Aliases {
    /// Follows `extends` and `references` as far as they stay in the repository.
    pub fn read(snapshot: &Snapshot, file: &RepoPath) -> Self {
        let (mut aliases, mut files, mut patterns) = (Self::default(), vec![file.clone()], Vec::new());
        let mut next = 0;
        while let Some(file) = files.get(next).cloned() {
            next += 1;
            let (Some(config), folder) = (read_json(snapshot, &file), file.parent()) else { continue };
            let options = &config["compilerOptions"];
            aliases.base = aliases.base.or_else(|| folder.join(options["baseUrl"].as_str()?));
            patterns.extend(options["paths"].as_object().map(|paths| (folder.clone(), paths.clone())));
            let extended = config["extends"].as_array().into_iter().flatten().chain([&config["extends"]]);
            let referenced = config["references"].as_array().into_iter().flatten().map(|reference| &reference["path"]);
            for other in extended.chain(referenced).filter_map(Value::as_str) {
                let mut forms =
                    [other.to_owned(), format!("{other}.json")].into_iter().filter_map(|form| folder.join(&form));
                let found = forms.find(|path| snapshot.contains(path.as_str()) && !files.contains(path));
                files.extend(found);
            }
        }
        for (folder, paths) in patterns {
            let base = aliases.base.as_ref().unwrap_or(&folder);
            for (pattern, targets) in paths {
                let targets = targets.as_array().into_iter().flatten().filter_map(|target| base.join(target.as_str()?));
                aliases.paths.push((pattern, targets.collect()));
            }
        }
        aliases.paths.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.find('*').unwrap_or(usize::MAX)));
        aliases
    }

    /// The paths that a specifier may refer to, without extensions, likeliest first.
    pub fn candidates(&self, specifier: &str) -> Vec<RepoPath> {
        let matching = self.paths.iter().filter_map(|(pattern, targets)| Some((starred(pattern, specifier)?, targets)));
        let mapped = matching.flat_map(|(star, targets)| {
            targets.iter().filter_map(move |target| RepoPath::root().join(&target.as_str().replace('*', star)))
        });
        mapped.chain(self.base.as_ref().and_then(|base| base.join(specifier))).collect()
    }
}
