//! Finds a commit's settings file, and any misplaced or misnamed files that look like one.

use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::wording::SettingsGap;

/// The first that exists is read.
const PATHS: [&str; 2] = [".github/sprag.yml", ".github/sprag.yaml"];

/// The file that is read. If there is none, the usual path.
pub fn settings_path(snapshot: &Snapshot) -> &'static str {
    PATHS.into_iter().find(|path| snapshot.entry(path).is_some_and(|entry| entry.is_file())).unwrap_or(PATHS[0])
}

/// Names a file that looks like a settings file but is ignored.
pub fn ignored_settings(snapshot: &Snapshot) -> Option<Gap> {
    let used = settings_path(snapshot);
    let cause = match snapshot.entry(used) {
        Some(entry) if entry.is_file() => {
            let other = PATHS.into_iter().find(|&path| path != used && snapshot.contains(path))?;
            SettingsGap::SecondFile { ignored: other, used }
        }
        _ => match PATHS.into_iter().find(|path| snapshot.contains(path)) {
            Some(link) => SettingsGap::Link { path: link },
            None => {
                let near = &snapshot.entries().iter().find(|entry| is_near_miss(&entry.path))?.path;
                SettingsGap::Misplaced { path: near, expected: used }
            }
        },
    };
    Some(cause.into())
}

fn is_near_miss(path: &RepoPath) -> bool {
    let folder = path.folder();
    let is_among = |folders: &[&str]| folders.iter().any(|known| known.eq_ignore_ascii_case(folder));
    let is_own_folder = is_among(&[".sprag", ".github/sprag"]);
    // A `sprag.yml` in the workflows folder is a workflow, not a settings file.
    if !is_own_folder && !is_among(&["", ".github", "github", ".config"]) {
        return false;
    }
    let name = path.file_name().to_lowercase();
    let words: Vec<&str> = name.trim_start_matches('.').split(['.', '-', '_']).collect();
    let is_named = strsim::damerau_levenshtein(words[0], "sprag") <= 1
        || (is_own_folder && ["config", "settings"].contains(&words[0]));
    // Outside `.github`, a file in another format may hold the server's settings.
    let formats: &[&str] = if folder == ".github" { &["yml", "yaml", "json", "toml"] } else { &["yml", "yaml"] };
    is_named && words.iter().any(|word| formats.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_name_or_place_is_noticed() {
        let is_near = |path: &str| is_near_miss(&RepoPath::new(path));
        for path in [
            "sprag.yml",
            ".sprag.yaml",
            ".sprag/config.yml",
            ".GitHub/sprag.yml",
            ".github/Sprag.YML",
            ".github/sparg.yml",
            ".github/sprag.toml",
            ".github/sprag.yml.txt",
        ] {
            assert!(is_near(path), "{path}");
        }
        for path in [
            ".github/workflows/sprag.yml",
            ".github/stale.yml",
            ".sprag/regressions/REG-001.yaml",
            "sprag.toml",
            "config.yml",
        ] {
            assert!(!is_near(path), "{path}");
        }
    }
}
