//! Turns a report's names into test ids, when the runner is unknown.

use super::Case;
use super::attempts::JEST_LOAD_FAILURE;
use crate::engine::model::test_run::{LoadFailure, Outcome, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::ToolContext;

pub fn add(context: &ToolContext, case: Case, run: &mut TestRun) {
    let known = |path: &str| {
        let path = path.replace('\\', "/");
        let candidates = context.repo_path(&path).into_iter().chain(RepoPath::root().join(&path));
        candidates.into_iter().find(|file| context.package.snapshot.contains(file.as_str()))
    };
    case.add_to(run, &context.package.root, known);
}

fn add_named(case: Case, run: &mut TestRun, folder: &RepoPath, known: impl Fn(&str) -> Option<RepoPath>) {
    let unloaded = match case.class.as_str() {
        JEST_LOAD_FAILURE => known(&case.name),
        "" if case.outcome == Outcome::Errored => known(&format!("{}.py", case.name.replace('.', "/"))),
        _ => None,
    };
    if let Some(scope) = unloaded {
        return run.load_failures.push(LoadFailure { scope, failure: case.failure.unwrap_or_default() });
    }
    let file = case.file.iter().chain([&case.class]).chain(case.suites.iter().rev()).find_map(|path| known(path));
    let mut groups = groups(&case, file.as_ref());
    groups.retain(|group| known(group).is_none_or(|named| Some(&named) != file.as_ref()));
    let (name, parameters) = case.name_and_parameters();
    let mut names: Vec<&str> = if name.contains(' ') { vec![name] } else { name.split("::").collect() };
    let name = names.pop().unwrap_or(name).to_owned();
    groups.extend(names.into_iter().map(str::to_owned));
    let file = file.unwrap_or_else(|| folder.clone());
    let id = TestId { file, groups, name, case: parameters.map(str::to_owned) };
    run.results.push(case.into_result(id));
}

fn groups(case: &Case, file: Option<&RepoPath>) -> Vec<String> {
    // Node's runner calls every class `test`, and jest-junit repeats the name.
    if ["", "test", &case.name].contains(&case.class.as_str()) {
        return case.suites.iter().filter(|suite| !suite.is_empty()).cloned().collect();
    } else if case.class.contains(' ') {
        return vec![case.class.clone()];
    } else if file.is_some_and(|file| file.as_str().ends_with(case.class.trim_start_matches("./"))) {
        return Vec::new();
    }
    let names: Vec<&str> = case.class.split(['.', '\\', '/', ':', '$']).filter(|name| !name.is_empty()).collect();
    // The path to the file is not a group. In Java and PHP the file is named after its class, which is a group.
    let start = file.and_then(|file| {
        let at = names.iter().position(|name| *name == file.stem())?;
        Some(if file.stem().starts_with(char::is_uppercase) { at } else { at + 1 })
    });
    names[start.unwrap_or(0)..].iter().map(|name| name.to_string()).collect()
}

impl Case {
    /// Adds the case to a run in `folder`. `known` maps a path in the report to a file in the repository, if there is
    /// one.
    pub fn add_to(self, run: &mut TestRun, folder: &RepoPath, known: impl Fn(&str) -> Option<RepoPath>) {
        add_named(self, run, folder, known);
    }

    /// Takes apart `adds[1-2]`, `adds(int)[1]`, `adds with data set #1` and Go's `TestAdds/small`.
    pub fn name_and_parameters(&self) -> (&str, Option<&str>) {
        if let Some((name, set)) = self.name.split_once(" with data set ") {
            return (name, Some(set.trim_matches('"')));
        }
        let length = self.name.find(|letter: char| !letter.is_alphanumeric() && !"_:$".contains(letter));
        let (name, rest) = self.name.split_at(length.unwrap_or(self.name.len()));
        let is_type = |letter: char| letter.is_alphanumeric() || " ,.[]$_".contains(letter);
        let signature = rest
            .strip_prefix('(')
            .and_then(|it| it.split_once(')'))
            .or_else(|| rest.strip_prefix('{')?.split_once('}'));
        let rest = signature.filter(|(types, _)| types.chars().all(is_type)).map_or(rest, |(_, rest)| rest);
        // With `--dist loadgroup`, pytest-xdist appends `@group`.
        let group =
            rest.rfind('@').filter(|&mark| name.starts_with("test") && (mark == 0 || rest[..mark].ends_with(']')));
        let rest = &rest[..group.filter(|&mark| !rest[mark..].contains([']', ' '])).unwrap_or(rest.len())];
        let bracketed = rest.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let subtest = rest.strip_prefix('/').filter(|_| name.starts_with("Test"));
        match bracketed.or(subtest) {
            _ if name.is_empty() => (&self.name, None),
            Some(parameters) => (name, Some(parameters)),
            None if rest.is_empty() => (name, None),
            None => (&self.name, None),
        }
    }
}
