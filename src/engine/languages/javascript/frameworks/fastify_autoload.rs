//! Registers the plug-ins of a folder, as @fastify/autoload does.

use std::collections::BTreeSet;

use super::fastify::{add_declared, is_unscoped, new_scope, register};
use crate::engine::model::RepoPath;
use crate::engine::routes::routers::PathPart;
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Machine, RouterId, Site, Value, paths};
use crate::engine::syntax::layout::{FileId, Module};

const EXTENSIONS: [&str; 6] = ["js", "cjs", "mjs", "ts", "cts", "mts"];

struct Loader {
    /// The options that each plug-in gets.
    options: Value,
    has_folder_prefixes: bool,
    /// Whether a folder called `_id` stands for the parameter `id`.
    has_parameters: bool,
    has_hooks: bool,
    cascades_hooks: bool,
    ignored: Option<regex::Regex>,
    site: Site,
}

pub(super) fn load(machine: &mut Machine, router: RouterId, settings: &Value, site: Site) {
    let options = machine.option(settings, "options").unwrap_or_else(|| machine.new_record(Vec::new()));
    let prefix = machine.option(&options, "prefix");
    let prefix = machine.path_part(prefix);
    let folder = machine.option(settings, "dir").and_then(|folder| machine.text(&folder));
    let folder = folder.and_then(|folder| RepoPath::root().join(&folder));
    let Some(folder) = folder.filter(|folder| !machine.snapshot().under(folder.as_str()).is_empty()) else {
        return machine.mount(router, prefix, None, &[], site);
    };
    let naming = machine.option(settings, "dirNameRoutePrefix");
    if naming.as_ref().is_some_and(|naming| machine.function(naming).is_some()) {
        machine.note_custom_routes(router, prefix.clone(), site);
    }
    let mut is_on = |name: &str| machine.option(settings, name).is_some_and(|flag| flag.kind == Kind::Bool(true));
    let [has_parameters, has_hooks, cascades_hooks] = ["routeParams", "autoHooks", "cascadeHooks"].map(&mut is_on);
    let ignored = machine.option(settings, "ignorePattern").and_then(|pattern| machine.pattern(&pattern));
    let loader = Loader {
        options,
        has_folder_prefixes: naming.is_none_or(|naming| naming.kind != Kind::Bool(false)),
        has_parameters,
        has_hooks,
        cascades_hooks,
        ignored: ignored.and_then(|pattern| regex::Regex::new(&pattern).ok()),
        site,
    };
    loader.load_folder(machine, router, &folder, &prefix);
}

fn is_hooks_file(path: &RepoPath) -> bool {
    path.stem().to_ascii_lowercase().replace(['_', '.'], "") == "autohooks"
}

impl Loader {
    fn load_folder(&self, machine: &mut Machine, router: RouterId, folder: &RepoPath, prefix: &PathPart) {
        let snapshot = machine.snapshot();
        let mut files: Vec<&RepoPath> = Vec::new();
        let mut folders = BTreeSet::new();
        for path in snapshot.under(folder.as_str()).iter().map(|entry| &entry.path) {
            let relative = path.relative_to(folder.as_str()).unwrap_or_default();
            let name = relative.split('/').next().unwrap_or_default();
            if self.ignored.as_ref().map_or(name.starts_with('.') && !is_hooks_file(path), |it| it.is_match(name)) {
                continue;
            }
            if name != relative {
                folders.insert(name);
            } else if EXTENSIONS.contains(&path.extension()) && !path.stem().ends_with(".d") {
                files.push(path);
            }
        }
        let mut scope = router;
        if let Some(hooks) = files.iter().find(|path| self.has_hooks && is_hooks_file(path)) {
            scope = new_scope(machine, router, PathPart::default(), self.site);
            let module = open(machine, hooks);
            let hooks = machine.option(&module, "default").unwrap_or(module);
            machine.call_with(&hooks, vec![machine.router_value(scope)], &Call::new(self.site, Vec::new()));
        }
        // If the folder has an index file, only that file is loaded.
        let has_index = files.iter().any(|path| path.stem() == "index");
        for path in files.into_iter().filter(|path| !is_hooks_file(path) && (!has_index || path.stem() == "index")) {
            self.load_file(machine, scope, path, prefix);
        }
        for name in folders {
            let segment = match name.strip_prefix('_').filter(|_| self.has_parameters) {
                Some(parameter) => format!(":{}", parameter.trim_start_matches('_').replace("__", ":")),
                None => name.to_owned(),
            };
            let prefix =
                if self.has_folder_prefixes { prefix.map(|it| format!("{it}/{segment}")) } else { prefix.clone() };
            let parent = if self.cascades_hooks { scope } else { router };
            let inner = folder.join(name).unwrap_or_default();
            machine.descend(|machine| self.load_folder(machine, parent, &inner, &prefix));
        }
    }

    fn load_file(&self, machine: &mut Machine, router: RouterId, path: &RepoPath, prefix: &PathPart) {
        let module = open(machine, path);
        let plug_in = machine.option(&module, "default").unwrap_or(module.clone());
        let mut setting = |name: &str| machine.option(&module, name).or_else(|| machine.option(&plug_in, name));
        let [is_loaded, replacement, own, configuration] =
            ["autoload", "prefixOverride", "autoPrefix", "autoConfig"].map(&mut setting);
        if is_loaded.is_some_and(|flag| flag.kind == Kind::Bool(false)) {
            return;
        }
        let own = own.or_else(|| machine.option(configuration.as_ref()?, "prefix"));
        let prefix = match replacement {
            Some(replacement) => machine.path_part(Some(replacement)),
            None => machine.path_part(own).map(|own| paths::join(&prefix.text, own)),
        };
        if machine.option(&plug_in, "method").is_some() {
            let scope = new_scope(machine, router, prefix, self.site);
            let site = FileId::find(machine.snapshot(), path.as_str()).map(|file| machine.site_of(file, "default"));
            add_declared(machine, scope, &plug_in, site.unwrap_or(self.site));
        } else if !is_plain_module(machine, &plug_in) {
            register(machine, router, &plug_in, prefix, configuration.as_ref().unwrap_or(&self.options), self.site);
        }
    }
}

/// Whether a module has only named exports, and so is not a plug-in.
fn is_plain_module(machine: &mut Machine, exports: &Value) -> bool {
    let exports = machine.force(exports);
    exports.object().is_some() && machine.function(&exports).is_none() && !is_unscoped(machine, &exports)
}

fn open(machine: &mut Machine, path: &RepoPath) -> Value {
    FileId::find(machine.snapshot(), path.as_str()).map(|file| machine.open(Module::File(file))).unwrap_or_default()
}
