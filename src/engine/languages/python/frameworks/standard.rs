//! Tells the route interpreter how to evaluate calls that Python routing code commonly makes: to the standard library,
//! and to functions that read a setting, such as `os.getenv`.

use std::collections::BTreeSet;

use crate::engine::routes::machine::FILE;
use crate::engine::routes::program::Operator;
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, Value};

pub(super) struct Standard;

impl Framework for Standard {
    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let first = call.at(0);
        Some(match name {
            // Not a Python function: lowering inserts this call to get the current module's name.
            "#module" => Value::text(&module_name(machine, &first)?),
            "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed" | "iter" => {
                let items = if call.positional.is_empty() { Vec::new() } else { machine.list(&first)? };
                machine.new_list(items)
            }
            "str" | "copy.copy" | "copy.deepcopy" | "django.utils.translation.gettext_lazy" => first,
            "typing.cast" => call.at(1),
            "dict" | "collections.OrderedDict" | "types.SimpleNamespace" => {
                let mut members = machine.entries(&first);
                for pair in machine.list(&first).unwrap_or_default() {
                    let [key, value] = ["0", "1"].map(|place| machine.member(&pair, &place.into()));
                    members.extend(machine.text(&key).map(|key| (key, value)));
                }
                members.extend(call.named.iter().cloned());
                machine.new_record(members)
            }
            "enumerate" => machine.operate(Operator::Entries, vec![first]),
            "zip" => {
                let pairs = machine.list(&first)?.into_iter().zip(machine.list(&call.at(1))?);
                let pairs = pairs.map(|(left, right)| machine.new_list(vec![left, right])).collect();
                machine.new_list(pairs)
            }
            "itertools.chain" => machine.operate(Operator::Add, call.positional.clone()),
            "getattr" => {
                let owner = machine.force(&first);
                let Some(name) = machine.text(&call.at(1)) else {
                    return Some(machine.chosen_at_run_time(Some(owner)));
                };
                match (machine.find_member(&owner, &name), call.positional.get(2)) {
                    (None, Some(default)) if machine.router(&owner).is_none() => default.clone().guessed(),
                    (found, _) => found.unwrap_or_else(|| machine.member(&owner, &name)),
                }
            }
            "hasattr" => {
                let (owner, name) = (machine.force(&first).object()?, machine.text(&call.at(1))?);
                Value::from(Kind::Bool(machine.find_member(&owner.into(), &name).is_some())).guessed()
            }
            "setattr" => {
                let name = machine.text(&call.at(1))?;
                machine.set_member(&first, &name, call.at(2));
                Kind::Null.into()
            }
            "os.getenv" | "decouple.config" => call.argument(1, "default")?.guessed(),
            "pydantic.Field" | "pydantic.v1.Field" | "dataclasses.field" => call.argument(0, "default")?.guessed(),
            "os.path.join" | "posixpath.join" | "urllib.parse.urljoin" => machine.join_paths(&call.positional),
            "os.path.dirname" => Value::text(machine.text(&first)?.rsplit_once('/')?.0),
            "os.path.abspath" | "os.path.realpath" => first,
            "importlib.import_module" | "__import__" => {
                import(machine, call).unwrap_or_else(|| machine.chosen_at_run_time(None))
            }
            "werkzeug.utils.import_string" | "django.utils.module_loading.import_string" => {
                let path = machine.text(&first)?;
                machine.import_dotted(&path)
            }
            "pkgutil.iter_modules" | "pkgutil.walk_packages" => modules_in(machine, call, name.ends_with("packages"))?,
            _ => {
                let default = machine
                    .force(&call.keyword("default").filter(|_| name.contains("environ") || name.contains("onfig"))?);
                matches!(default.kind, Kind::Text(_)).then(|| default.guessed())?
            }
        })
    }
}

/// A file's dotted module name, such as `shop.api.views`. It includes each enclosing folder up to, but not including,
/// the first that has no `__init__.py`.
fn module_name(machine: &mut Machine, file: &Value) -> Option<String> {
    let path = machine.text(file)?;
    let path = path.trim_start_matches('/').trim_end_matches(".py").trim_end_matches("/__init__");
    let is_package =
        |&(slash, _): &(usize, &str)| machine.snapshot().contains(&format!("{}/__init__.py", &path[..slash]));
    let outside = path.rmatch_indices('/').find(|folder| !is_package(folder));
    Some(path[outside.map_or(0, |(slash, _)| slash + 1)..].replace('/', "."))
}

fn import(machine: &mut Machine, call: &Call) -> Option<Value> {
    let name = machine.text(&call.at(0))?;
    let package = call.argument(1, "package").and_then(|package| machine.text(&package));
    Some(match package.filter(|_| name.starts_with('.') && !name.starts_with("..")) {
        Some(package) if !package.is_empty() => machine.import_dotted(&format!("{package}{name}")),
        _ => machine.import(call.site.position.file, &name),
    })
}

/// The modules of a package, which is given by its `__path__` or by a list of folders.
fn modules_in(machine: &mut Machine, call: &Call, is_deep: bool) -> Option<Value> {
    let place = call.argument(0, "path")?;
    let folder = match machine.term(&place) {
        Some(term) if term.last() == "__path__" => {
            let file =
                term.receiver.and_then(|package| machine.option(&package, FILE)).and_then(|it| machine.text(&it));
            let file = file.map_or(machine.path(call.site.position.file).to_string(), |file| file.to_string());
            file.rsplit_once('/')?.0.to_owned()
        }
        _ => machine.list(&place)?.first().and_then(|folder| machine.text(folder))?.to_string(),
    };
    let (folder, prefix) = (folder.trim_start_matches('/'), machine.path_part(call.argument(1, "prefix")).text);
    let files =
        machine.snapshot().under(folder).iter().filter_map(|entry| entry.path.relative_to(folder)?.strip_suffix(".py"));
    let modules = files.map(|file| file.strip_suffix("/__init__").map_or((file, false), |package| (package, true)));
    let modules: BTreeSet<_> =
        modules.filter(|(name, _)| *name != "__init__" && (is_deep || !name.contains('/'))).collect();
    let describe = |(name, is_package): (&str, bool)| {
        let (name, is_package) =
            (Value::text(&format!("{prefix}{}", name.replace('/', "."))), Value::from(Kind::Bool(is_package)));
        let members = [("1", name.clone()), ("name", name), ("2", is_package.clone()), ("ispkg", is_package)];
        machine.new_record(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    };
    let modules = modules.into_iter().map(describe).collect();
    Some(machine.new_list(modules))
}
