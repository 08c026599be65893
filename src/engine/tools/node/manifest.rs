//! What `package.json` says about tools.

use serde_json::Value;

use super::script::{self, Step};
use crate::engine::model::RepoPath;
use crate::engine::tools::Package;

pub(super) struct Manifest<'a>(Value, &'a Package);

impl<'a> Manifest<'a> {
    /// A missing or broken manifest is treated as empty.
    pub fn of(package: &'a Package) -> Self {
        Self(
            package.text("package.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default(),
            package,
        )
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        ["devDependencies", "dependencies"].iter().any(|kind| self.0[kind].get(name).is_some())
    }

    /// The commands that `npm test` expands to.
    pub fn test_steps(&self) -> Vec<Step> {
        self.steps_of("test")
    }

    pub fn steps_of(&self, script: &str) -> Vec<Step> {
        let scripts = self.0["scripts"].as_object().into_iter().flatten();
        let scripts = scripts.filter_map(|(name, line)| Some((name.as_str(), line.as_str()?))).collect();
        script::expand(script, &scripts, &|folder| self.1.has(&format!("{folder}/package.json")))
    }
}

pub(super) fn parse_error(package: &Package) -> Option<(RepoPath, String)> {
    let error = serde_json::from_str::<Value>(&package.text("package.json")?).err()?;
    Some((package.path("package.json"), error.to_string()))
}

/// Whether the package, or a workspace around it, installs anything.
pub(super) fn has_dependencies(package: &Package) -> bool {
    [package.root.as_str()].into_iter().chain(package.root.ancestors()).any(|root| {
        let package = Package { root: root.into(), ..package.clone() };
        let manifest = Manifest::of(&package);
        ["devDependencies", "dependencies", "workspaces"].iter().any(|field| manifest.field(field).is_some())
    })
}
