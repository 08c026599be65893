//! Assigns a changed file to a category, such as models or services.

use super::Settings;
use crate::engine::index::{FileImpact, FileRole, Impact, Index};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::RepoPath;

/// In the order in which they are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Tests,
    Docs,
    ApiRoutes,
    Models,
    Migrations,
    Services,
    Other,
    Utilities,
    Config,
}

impl Category {
    pub const ALL: [Self; 9] = {
        use Category::*;
        [Tests, Docs, ApiRoutes, Models, Migrations, Services, Other, Utilities, Config]
    };

    /// The priority that a change here gives to the endpoints that it reaches.
    pub fn score(self) -> u8 {
        match self {
            Self::ApiRoutes => 100,
            Self::Models | Self::Migrations => 80,
            Self::Services | Self::Other => 60,
            Self::Utilities => 40,
            Self::Config => 30,
            Self::Tests | Self::Docs => 0,
        }
    }

    /// Names of folders, and of files without their extension.
    fn usual_names(self) -> &'static [&'static str] {
        match self {
            Self::ApiRoutes => &["api", "routes", "controllers"],
            Self::Models => &["models", "schemas", "entities"],
            Self::Migrations => &["migrations", "migration", "migrate", "alembic"],
            Self::Services => &["services", "business"],
            Self::Utilities => &["utils", "helpers", "lib"],
            Self::Tests | Self::Docs | Self::Other | Self::Config => &[],
        }
    }

    pub(super) fn of_change(impact: &Impact, file: &FileImpact, settings: &Settings) -> Self {
        let registers =
            |index: &Index| index.routes().endpoints.iter().any(|endpoint| endpoint.site.file == *file.path());
        Self::of(file.path(), file.role, registers(impact.head()) || registers(impact.base()), settings)
    }

    /// Whether the file holds models, even if it is in a category with a higher score, as `api/models/` is.
    pub(super) fn is_model(path: &RepoPath, settings: &Settings) -> bool {
        Self::Models.names(path, Some(path.stem()), settings)
    }

    pub(super) fn is_migration(path: &RepoPath, settings: &Settings) -> bool {
        Self::Migrations.names(path, Some(path.stem()), settings)
    }

    fn names(self, path: &RepoPath, stem: Option<&str>, settings: &Settings) -> bool {
        path.folder_names()
            .chain(stem)
            .any(|name| self.usual_names().iter().any(|usual| usual.eq_ignore_ascii_case(name)))
            || settings.categories.get(&self).is_some_and(|globs| globs.matches(path))
    }

    fn of(path: &RepoPath, role: FileRole, registers_routes: bool, settings: &Settings) -> Self {
        // Ignore the name of a package's root file: `lib.rs`, for example, does not mean that it holds utilities.
        let stem = Some(path.stem()).filter(|_| !CONVENTIONS.package_root_files.contains(&path.file_name()));
        let matches = |category: &Self| {
            let is_usual = match category {
                Self::Tests => role == FileRole::Test,
                Self::Docs => role == FileRole::Docs,
                Self::ApiRoutes => registers_routes,
                Self::Config => is_configuration(path) || matches!(role, FileRole::Dependencies | FileRole::Tooling),
                _ => false,
            };
            is_usual || category.names(path, stem, settings)
        };
        Self::ALL.into_iter().find(matches).unwrap_or(Self::Other)
    }
}

/// Whether a file holds an application's settings.
pub(super) fn is_configuration(path: &RepoPath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    let is_data = ["yml", "yaml", "properties", "toml", "json", "ini"].contains(&path.extension());
    ["config.", "settings.", ".env"].iter().any(|start| name.starts_with(start))
        || path.folder_names().next_back() == Some("settings")
            && (is_data || CONVENTIONS.settings_code_extensions.contains(&path.extension()))
        || is_data && (name.starts_with("application") || path.folder_names().any(|folder| folder == "config"))
}
