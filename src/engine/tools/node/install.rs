//! npm, pnpm, Yarn and Bun, which share a manifest and differ in a few flags.

use serde_json::Value;

use super::lock_versions;
use crate::engine::model::RepoPath;
use crate::engine::tools::conventions::InstallCommand;
use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::{InstallSource, Recipe};
use crate::engine::tools::installs::{Folder, InstallError};
use crate::engine::tools::package::is_foreign;

const LOCK_FILES: [(&str, Manager); 6] = [
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("package-lock.json", Manager::Npm),
    ("npm-shrinkwrap.json", Manager::Npm),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
];
const SETTINGS: [&str; 7] =
    ["package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml"];
const DEPENDENCIES: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// The options of a workflow's install that decide whether it succeeds.
const KEPT_OPTIONS: [&str; 4] = ["--legacy-peer-deps", "--force", "--ignore-scripts", "--no-optional"];
const PRINT_FOLDER_WITH_HEADERS: &str = "const folder = path.resolve(process.execPath, '../..'); \
    if (fs.existsSync(folder + '/include/node/common.gypi')) console.log(folder)";
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

impl Manager {
    fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Bun => "bun",
        }
    }
}

pub fn install(package: &Folder) -> Result<Environment, InstallError> {
    install_with(package, &[])
}

/// Installs as strictly as the workflow's command for this package does.
pub fn install_with(package: &Folder, commands: &[InstallCommand]) -> Result<Environment, InstallError> {
    let mut environment = Environment::default();
    let Some(package) = package.upwards().find(|folder| folder.has("package.json")) else { return Ok(environment) };
    let is_top = |top: &Folder| top.includes(member_patterns(top).iter().map(String::as_str), &package);
    let root = package.upwards().skip(1).find(is_top).unwrap_or_else(|| package.clone());
    let mut project = Project::at(&root);
    let is_own = |command: &&InstallCommand| {
        [&package.path, &root.path].contains(&&command.folder) && command.words[0] == project.manager.program()
    };
    project.workflow_words = commands.iter().find(is_own).map(|command| command.words.clone()).unwrap_or_default();
    if project.members.iter().all(|(_, manifest)| dependencies(manifest).next().is_none()) && project.members.len() == 1
    {
        // The package has no dependencies, but it may use the tools of a parent package, so install that one.
        return package.upwards().nth(1).map_or(Ok(environment), |above| install_with(&above, commands));
    }
    environment.path = [&package, &root].map(|folder| folder.inside("node_modules/.bin")).to_vec();
    environment.path.push(root.tool_path("manager/bin"));
    if project.manager == Manager::Yarn {
        // Tools are started directly, not through Yarn's loader.
        environment.set("YARN_NODE_LINKER", "node-modules");
    }
    if root.cached(project.recipe(), || project.install(&environment).map(Some))? == InstallSource::Restored
        && !project.workflow_has("--ignore-scripts")
    {
        project.run_own_scripts(&environment)?;
    }
    Ok(environment)
}

fn member_patterns(top: &Folder) -> Vec<String> {
    let pnpm: Option<Value> = top.text("pnpm-workspace.yaml").and_then(|text| serde_saphyr::from_str(&text).ok());
    let listed = pnpm.unwrap_or_else(|| top.json("package.json")["workspaces"].clone());
    let patterns = listed.as_array().or_else(|| listed["packages"].as_array()).into_iter().flatten();
    patterns.filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect()
}

fn dependencies(manifest: &Value) -> impl Iterator<Item = &str> {
    DEPENDENCIES.iter().filter_map(|kind| manifest[kind].as_object()).flatten().filter_map(|(_, range)| range.as_str())
}

struct Project<'a> {
    root: &'a Folder<'a>,
    /// The workspace's members, with the root last.
    members: Vec<(Folder<'a>, Value)>,
    manager: Manager,
    /// The version in `packageManager`.
    pinned: Option<String>,
    is_locked: bool,
    /// The workflow's install command. Empty if there is none.
    workflow_words: Vec<String>,
}

impl<'a> Project<'a> {
    fn at(root: &'a Folder<'a>) -> Self {
        let (patterns, manifest) = (member_patterns(root), root.json("package.json"));
        let manifests =
            root.files(|path| path.file_name() == "package.json" && !path.folder().is_empty() && !is_foreign(path));
        let folders = manifests.iter().filter_map(|(path, _)| Some(root.at(root.path.join(path.folder())?)));
        let members = folders.filter(|folder| root.includes(patterns.iter().map(String::as_str), folder));
        let (named, pinned) =
            manifest["packageManager"].as_str().and_then(|pin| pin.split('+').next()?.split_once('@')).unzip();
        let named = LOCK_FILES.iter().map(|(_, manager)| *manager).find(|manager| named == Some(manager.program()));
        let locked: Vec<_> =
            LOCK_FILES.iter().filter(|(name, _)| root.has(name)).map(|(_, manager)| *manager).collect();
        let at_hand = locked.iter().find(|manager| root.has_program(manager.program())).or(locked.first());
        let usual = if root.has("pnpm-workspace.yaml") { Manager::Pnpm } else { Manager::Npm };
        let manager = named.or(at_hand.copied()).unwrap_or(usual);
        Self {
            root,
            members: members
                .chain([root.clone()])
                .map(|folder| (folder.clone(), folder.json("package.json")))
                .collect(),
            manager,
            pinned: pinned
                .filter(|version| version.starts_with(|first: char| first.is_ascii_digit()))
                .map(str::to_owned),
            is_locked: locked.contains(&manager),
            workflow_words: Vec::new(),
        }
    }

    fn workflow_has(&self, word: &str) -> bool {
        self.workflow_words.iter().any(|own| own == word)
    }

    fn kept_options(&self) -> impl Iterator<Item = &str> {
        KEPT_OPTIONS.into_iter().filter(|option| self.workflow_has(option))
    }

    fn is_berry(&self) -> bool {
        self.root.has(".yarnrc.yml")
            || self.root.text("yarn.lock").is_some_and(|lock| lock.contains("__metadata:"))
            || self.pinned.as_ref().is_some_and(|version| !version.starts_with("1."))
    }

    /// Whether a lock file that does not match the manifest is an error. In CI, that is the default for pnpm and for
    /// Yarn 2 and later.
    fn is_frozen(&self) -> bool {
        let is_strict_by_default = self.manager == Manager::Pnpm || (self.manager == Manager::Yarn && self.is_berry());
        let may_update_lock = if is_strict_by_default {
            ["--no-frozen-lockfile", "--no-immutable"].iter().any(|word| self.workflow_has(word))
        } else {
            !self.workflow_words.is_empty()
                && !["ci", "clean-install", "--frozen-lockfile"].iter().any(|word| self.workflow_has(word))
        };
        self.is_locked && !may_update_lock
    }

    fn recipe(&self) -> Recipe {
        let mut inputs = self.root.files(|path| {
            SETTINGS.contains(&path.file_name())
                || LOCK_FILES.iter().any(|(name, _)| path.as_str() == *name)
                || path.folder_names().any(|name| ["patches", ".yarn", "node_modules"].contains(&name))
        });
        // Some managers copy a `file:` dependency, and a cached copy would be another commit's code.
        let copied = self.members.iter().flat_map(|(folder, manifest)| {
            let paths = dependencies(manifest)
                .filter_map(|range| range.strip_prefix("file:").or(range.starts_with('.').then_some(range)));
            paths.filter_map(|path| folder.path.join(path))
        });
        let copied: Vec<_> = copied.collect();
        inputs.extend(
            self.root.at(RepoPath::root()).files(|path| copied.iter().any(|copy| path.is_under(copy.as_str()))),
        );
        let lock_file = LOCK_FILES.iter().find(|(_, manager)| *manager == self.manager && !self.is_locked);
        let key_parts = self.kept_options().map(str::to_owned).chain([self.is_frozen().to_string()]).collect();
        Recipe { inputs, key_parts, resolution: lock_file.map(|(name, _)| self.root.inside(name)), ..Recipe::default() }
    }

    fn install(&self, environment: &Environment) -> Result<Vec<std::path::PathBuf>, InstallError> {
        let root = self.root;
        let is_berry = self.is_berry();
        self.install_manager()?;
        let arguments: &[&str] = match (self.manager, self.is_frozen()) {
            (Manager::Npm, true) => &["ci", "--include=dev", "--no-audit", "--no-fund"],
            (Manager::Npm, false) => &["install", "--include=dev", "--no-audit", "--no-fund"],
            (Manager::Pnpm, true) => &["install", "--frozen-lockfile"],
            (Manager::Pnpm, false) => &["install", "--no-frozen-lockfile"],
            (Manager::Yarn, true) if is_berry => &["install", "--immutable"],
            (Manager::Yarn, false) if is_berry => &["install", "--no-immutable"],
            (Manager::Yarn, true) => &["install", "--frozen-lockfile", "--production=false", "--ignore-engines"],
            (Manager::Yarn, false) => &["install", "--production=false", "--ignore-engines"],
            (Manager::Bun, true) => &["install", "--frozen-lockfile"],
            (Manager::Bun, false) => &["install"],
        };
        let mut command =
            Command::new(self.manager.program()).args(arguments).args(self.kept_options()).within(environment);
        if !self.is_locked {
            // Projects without a lock file often disable it, but Sprag needs one to install the same versions on both
            // sides.
            command = command.env("npm_config_package_lock", true).env("npm_config_lockfile", true);
        }
        let found = root.attempt(&Command::new("node").args(["-e", PRINT_FOLDER_WITH_HEADERS]).within(environment))?;
        if found.succeeded() && !found.stdout.trim().is_empty() {
            // Use the headers that come with Node, which node-gyp would otherwise download.
            command = command.env("npm_config_nodedir", found.stdout.trim());
        }
        root.run(&command)?;
        let modules = self.members.iter().map(|(folder, _)| folder.inside("node_modules"));
        Ok(modules.chain([root.tool_path("manager"), root.inside(".yarn/install-state.gz")]).collect())
    }

    /// The version that the manifest pins, or else the major version that the lock file needs.
    fn wanted_version(&self) -> Option<&str> {
        let root = self.root;
        match self.manager {
            Manager::Npm => None,
            _ if self.pinned.is_some() => self.pinned.as_deref(),
            Manager::Yarn => {
                root.text("yarn.lock").filter(|lock| !lock.trim().is_empty()).map(|lock| lock_versions::yarn(&lock))
            }
            _ if root.has_program(self.manager.program()) => None,
            Manager::Pnpm => lock_versions::pnpm(&root.text("pnpm-lock.yaml")?),
            Manager::Bun => Some("1"),
        }
    }

    /// Installs the package manager that the project needs, unless one of that generation is on `PATH`.
    fn install_manager(&self) -> Result<(), InstallError> {
        let (root, program) = (self.root, self.manager.program());
        if let Some(version) = self.wanted_version() {
            let present = root.attempt(&Command::new(program).arg("--version"))?;
            if !present.succeeded() || present.stdout.trim().split('.').next() != version.split('.').next() {
                let is_classic = version.split('.').next() == Some("1");
                let name = if self.manager == Manager::Yarn && !is_classic { "@yarnpkg/cli-dist" } else { program };
                let npm = Command::new("npm")
                    .args(["install", "--global", "--prefix"])
                    .arg(root.tool_path("manager").display());
                root.run(&npm.arg(format!("{name}@{version}")))?;
            }
        }
        Ok(())
    }

    /// The output of the project's own install scripts depends on its sources, so they run for every commit.
    fn run_own_scripts(&self, environment: &Environment) -> Result<(), InstallError> {
        for (folder, manifest) in &self.members {
            let is_needed =
                |name: &&&str| manifest["scripts"][name].as_str().is_some_and(|line| !is_only_about_tooling(line));
            for script in INSTALL_SCRIPTS.iter().filter(is_needed) {
                let run = Command::new(self.manager.program()).args(["run", script]).within(environment);
                folder.run(&run.env("npm_config_ignore_scripts", self.manager == Manager::Npm))?;
            }
        }
        Ok(())
    }
}

fn is_only_about_tooling(script: &str) -> bool {
    let starts = ["husky", "simple-git-hooks", "lefthook", "only-allow", "npx only-allow"];
    !script.contains(['&', ';']) && starts.iter().any(|start| script.starts_with(start))
}

pub(super) fn lists_dependencies(path: &RepoPath) -> bool {
    SETTINGS.contains(&path.file_name()) || LOCK_FILES.iter().any(|(name, _)| path.file_name() == *name)
}
