//! Models the built-in methods of lists, records and functions, for all languages together.

use std::ops::Range;
use std::rc::Rc;

use super::super::program::Operator;
use super::super::value::{Call, Kind, ObjectId, Role, Value};
use super::Machine;

impl Machine<'_> {
    pub(super) fn builtin_method(&mut self, owner: &Value, name: &str, call: &Call) -> Option<Value> {
        let specific = match &owner.kind {
            Kind::Text(text) => self.text_method(owner, text, name, call),
            Kind::List(list) => self.list_method(owner, *list, name, call),
            Kind::Object(record) if matches!(self.role(*record), Role::Record) => {
                self.record_method(*record, name, call)
            }
            _ => None,
        };
        specific.or_else(|| self.common_method(owner, name, call))
    }

    pub fn call_with(&mut self, callee: &Value, arguments: Vec<Value>, call: &Call) -> Value {
        self.call(callee, Rc::new(Call::new(call.site, arguments)))
    }

    fn common_method(&mut self, owner: &Value, name: &str, call: &Call) -> Option<Value> {
        Some(match name {
            "then" => self.call_with(&call.at(0), vec![owner.clone()], call),
            "bind" | "call" | "apply" if self.function(owner).is_some() || self.is_router_method(owner) => {
                let this = self.force(&call.at(0));
                let bound = match (self.function(owner), this.object()) {
                    (Some(function), Some(this)) => Value { kind: Kind::Bound(function, this), ..owner.clone() },
                    _ => owner.clone(),
                };
                let arguments = match name {
                    "bind" => return Some(bound),
                    "call" => call.after(1).to_vec(),
                    _ => self.list(&call.at(1))?,
                };
                self.call_with(&bound, arguments, call)
            }
            "clone" | "into" | "unwrap" | "expect" | "catch" | "finally" if !owner.is_opaque() => owner.clone(),
            "unwrap_or" => self.operate(Operator::Coalesce, vec![owner.clone(), call.at(0)]),
            "unwrap_or_else" => {
                let default = self.call_with(&call.at(0), vec![Value::UNKNOWN], call);
                self.operate(Operator::Coalesce, vec![owner.clone(), default])
            }
            // A setting with a default, as in `environ.get("PREFIX", "/api")`.
            "get" if owner.is_opaque() && matches!(call.at(0).kind, Kind::Text(_)) => {
                let default = call.argument(1, "default").or_else(|| call.keyword("fallback"))?;
                Some(self.force(&default)).filter(Value::is_scalar)?.guessed()
            }
            _ => return None,
        })
    }

    fn list_method(&mut self, owner: &Value, list: usize, name: &str, call: &Call) -> Option<Value> {
        match name {
            "append" | "push" | "add" | "unshift" => self.append(list, call.positional.clone()),
            "insert" => self.append(list, call.after(1).to_vec()),
            "extend" => {
                let items = self.items(&call.at(0));
                self.append(list, items);
            }
            "concat" => {
                return Some(self.operate(Operator::Add, [std::slice::from_ref(owner), &call.positional].concat()));
            }
            "join" => {
                let separator = self.text(&call.at(0))?;
                return Some(self.join(&self.lists[list].clone(), &separator));
            }
            "includes" | "contains" => return Some(self.operate(Operator::In, vec![call.at(0), owner.clone()])),
            "entries" | "enumerate" => return Some(self.operate(Operator::Entries, vec![owner.clone()])),
            "flat" => {
                let items = self.flattened(std::slice::from_ref(owner));
                return Some(self.new_list(items));
            }
            "slice" => {
                let items = self.lists[list].get(sliced(self.lists[list].len(), call)?)?.to_vec();
                return Some(self.new_list(items));
            }
            "forEach" | "for_each" | "map" | "flatMap" | "filter" => return Some(self.visit(list, name, call)),
            "reduce" | "fold" => {
                let (step, start) = if name == "fold" { (call.at(1), call.at(0)) } else { (call.at(0), call.at(1)) };
                let items = self.list(owner)?.into_iter();
                return Some(items.fold(start, |total, item| self.call_with(&step, vec![total, item], call)));
            }
            "copy" | "sort" | "reverse" | "values" | "iter" | "into_iter" | "collect" | "to_vec" => {}
            _ => return None,
        }
        Some(owner.clone())
    }

    fn visit(&mut self, list: usize, name: &str, call: &Call) -> Value {
        let mut results = Vec::new();
        for (place, item) in (0..).zip(self.lists[list].clone()) {
            let result = self.call_with(&call.at(0), vec![item.clone(), Kind::Number(place).into()], call);
            match name {
                "filter" if matches!(result.kind, Kind::Bool(false) | Kind::Null) && !result.guessed => {}
                "filter" => results.push(item),
                "flatMap" => results.extend(self.items(&result)),
                _ => results.push(result),
            }
        }
        self.new_list(results)
    }

    fn record_method(&mut self, record: ObjectId, name: &str, call: &Call) -> Option<Value> {
        let owner = Value::from(record);
        Some(match name {
            "get" | "pop" | "setdefault" => {
                let default = call.argument(1, "default").unwrap_or(Kind::Null.into());
                let Some(key) = self.key(&call.at(0)) else { return Some(default.guessed()) };
                let found = self.find_member(&owner, &key);
                if name == "setdefault" && found.is_none() {
                    self.store(record, &key, default.clone());
                }
                found.unwrap_or(default.guessed())
            }
            "set" => {
                let key = self.key(&call.at(0))?;
                self.store(record, &key, call.at(1));
                owner
            }
            "items" | "entries" => self.operate(Operator::Entries, vec![owner]),
            "keys" => self.operate(Operator::Keys, vec![owner]),
            "values" => {
                let values = self.entries(&owner).into_iter().map(|(_, value)| value).collect();
                self.new_list(values)
            }
            "update" | "from_mapping" => {
                for (key, value) in self.entries(&call.at(0)).into_iter().chain(call.named.iter().cloned()) {
                    self.store(record, &key, value);
                }
                Kind::Null.into()
            }
            "from_object" => {
                let source = self.text(&call.at(0)).map_or_else(|| call.at(0), |path| self.import_dotted(&path));
                self.operate(Operator::Extend, vec![owner, source.guessed()])
            }
            "copy" => {
                let members = self.entries(&owner);
                self.new_record(members)
            }
            _ => return None,
        })
    }
}

/// Returns the range that `slice(start, end)` selects. A negative bound counts from the end.
pub(super) fn sliced(length: usize, call: &Call) -> Option<Range<usize>> {
    let bound = |place: usize, absent: usize| match call.positional.get(place).map(|bound| &bound.kind) {
        None | Some(Kind::Null) => Some(absent),
        Some(&Kind::Number(from_end @ ..0)) => Some(length.saturating_add_signed(from_end as isize)),
        Some(&Kind::Number(offset)) => Some(length.min(offset as usize)),
        _ => None,
    };
    Some(bound(0, 0)?..bound(1, length)?)
}
