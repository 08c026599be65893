//! What `package.json` says about tools.

use serde_json::Value;

use super::known::runner_of;
use super::script::{self, Scripts, Step};
use crate::engine::model::RepoPath;
use crate::engine::tools::Package;

/// The name under which the workflow's commands are read as one more script.
const WORKFLOW_SCRIPT: &str = "(workflow)";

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

    /// The commands that run the tests: those of the workflow if they start a known runner, else those of `npm test`.
    pub fn test_steps(&self) -> Vec<Step> {
        let lines = self.1.arguments.lines.join("\n");
        let mut scripts = self.scripts();
        scripts.insert(WORKFLOW_SCRIPT, &lines);
        let steps = self.expand(WORKFLOW_SCRIPT, &scripts);
        if steps.iter().any(|step| runner_of(step).is_some()) { steps } else { self.steps_of("test") }
    }

    pub fn steps_of(&self, script: &str) -> Vec<Step> {
        self.expand(script, &self.scripts())
    }

    fn scripts(&self) -> Scripts<'_> {
        let scripts = self.0["scripts"].as_object().into_iter().flatten();
        scripts.filter_map(|(name, line)| Some((name.as_str(), line.as_str()?))).collect()
    }

    fn expand(&self, script: &str, scripts: &Scripts) -> Vec<Step> {
        script::expand(script, scripts, &|folder| self.1.has(&format!("{folder}/package.json")))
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
