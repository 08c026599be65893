//! Tells the route interpreter how to evaluate calls that routing code commonly makes: to JavaScript built-ins, Node
//! modules, TypeScript's `tslib` helpers and the `config` package.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::engine::model::RepoPath;
use crate::engine::routes::program::Operator;
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, Value};

pub(super) struct Standard;

impl Framework for Standard {
    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        let first = call.at(0);
        Some(match name.strip_prefix("lodash.").or(name.strip_prefix("underscore.")).unwrap_or(name) {
            "require" | "import" | "module.createRequire()" => {
                require(machine, call).unwrap_or_else(|| machine.chosen_at_run_time(None))
            }
            "Object.keys" => machine.operate(Operator::Keys, vec![first]),
            "Object.entries" => machine.operate(Operator::Entries, vec![first]),
            "Object.values" => {
                machine.force(&first).object()?;
                let values = machine.entries(&first).into_iter().map(|(_, value)| value).collect();
                machine.new_list(values)
            }
            "Object.assign" | "assign" | "extend" | "merge" => {
                for (key, value) in call.after(1).iter().flat_map(|source| machine.entries(source)).collect::<Vec<_>>()
                {
                    machine.set_member(&first, &key, value);
                }
                first
            }
            "Object.defineProperty" if call.at(0).object().is_some() => {
                let key = machine.text(&call.at(1))?;
                let getter =
                    machine.option(&call.at(2), "get").map(|getter| machine.call_with(&getter, Vec::new(), call));
                let value = getter.or_else(|| machine.option(&call.at(2), "value"))?;
                machine.set_member(&first, &key, value);
                first
            }
            "each" | "forEach" => {
                let entries = machine.operate(Operator::Entries, vec![first]);
                for entry in machine.list(&entries)? {
                    let value_and_key = machine.list(&entry)?.into_iter().rev().collect();
                    machine.call_with(&call.at(1), value_and_key, call);
                }
                Value::UNKNOWN
            }
            "Object.freeze" | "Array.from" | "Promise.resolve" | "Promise.all" | "String" | "path.normalize"
            | "url.fileURLToPath" => first,
            // `new URL("./routes", import.meta.url)`
            "URL" | "url.URL" => {
                let file = machine.text(&call.at(1))?;
                let path = RepoPath::new(file.strip_prefix('/')?).parent().join(&machine.text(&first)?)?;
                Value::text(&format!("/{path}"))
            }
            "tslib.__awaiter" => {
                machine.call_method(&first, &"call".into(), Rc::new(Call::new(call.site, vec![call.at(1)])))
            }
            "tslib.__exportStar" => machine.operate(Operator::Extend, vec![call.at(1), first]),
            "Array.isArray" if !machine.force(&first).is_opaque() => Kind::Bool(machine.list(&first).is_some()).into(),
            "Map" if call.positional.is_empty() => machine.new_settings(Vec::new()),
            "util.format" => machine.operate(Operator::Format, call.positional.clone()),
            "path.join" | "path.resolve" | "path.posix.join" | "url-join" => machine.join_paths(&call.positional),
            "path.dirname" => Value::text(machine.text(&first)?.rsplit_once('/')?.0),
            "path.extname" => Value::text(machine.text(&first).as_ref().and_then(|path| path.get(path.rfind('.')?..))?),
            "path.basename" => {
                let (path, suffix) = (machine.text(&first)?, machine.text(&call.at(1)).unwrap_or_default());
                path.rsplit('/').next().map(|name| Value::text(name.strip_suffix(&*suffix).unwrap_or(name)))?
            }
            "fs.readdirSync" | "fs.promises.readdir" | "fs/promises.readdir" | "fs-extra.readdirSync" => {
                list_folder(machine, call)?
            }
            "config.get" => setting(machine, call)?,
            _ => return None,
        })
    }
}

fn require(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (specifier, file) = (machine.text(&call.at(0))?, call.site.position.file);
    // A path built from `__dirname` is relative to the repository's root.
    let to_root = if specifier.starts_with('/') {
        "./".to_owned() + &"../".repeat(machine.path(file).folder_names().count())
    } else {
        String::new()
    };
    Some(machine.import(file, &format!("{to_root}{}", specifier.trim_start_matches('/'))))
}

fn list_folder(machine: &mut Machine, call: &Call) -> Option<Value> {
    let folder = machine.text(&call.at(0))?;
    let folder = folder.trim_start_matches("./").trim_matches('/');
    let entries =
        machine.snapshot().under(folder).iter().filter_map(|entry| entry.path.relative_to(folder)?.split('/').next());
    let names: BTreeSet<&str> = entries.collect();
    (!names.is_empty()).then(|| machine.new_list(names.into_iter().map(Value::text).collect()))
}

/// The `config` package reads its defaults from `config/default.*` at the top of a package.
fn setting(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (key, file) = (machine.text(&call.at(0))?, call.site.position.file);
    let defaults = machine.path(file).ancestors().enumerate().find_map(|(height, _)| {
        let defaults = machine.import(file, &format!("./{}config/default", "../".repeat(height)));
        let defaults = machine.force(&defaults);
        let json = || {
            let path = machine.path(file).parent().join(&format!("{}config/default.json", "../".repeat(height)))?;
            machine.json(path.as_str())
        };
        defaults.object().map(Value::from).or_else(json)
    })?;
    let defaults = machine.member(&defaults, &"default".into());
    Some(key.split('.').try_fold(defaults, |owner, name| machine.option(&owner, name))?.guessed())
}
