//! Models the built-in methods of lists, records (dictionaries and object literals) and functions for the route
//! interpreter. One model serves all languages.

use std::ops::Range;
use std::rc::Rc;

use super::super::program::Operator;
use super::super::value::{Call, Kind, ObjectId, Role, Value};
use super::Machine;

impl Machine<'_> {
    pub(super) fn builtin_method(&mut self, receiver: &Value, name: &str, call: &Call) -> Option<Value> {
        let specific = match &receiver.kind {
            Kind::Text(text) => self.text_method(receiver, text, name, call),
            Kind::List(list) => self.list_method(receiver, *list, name, call),
            Kind::Object(record) if matches!(self.role(*record), Role::Record) => {
                self.record_method(*record, name, call)
            }
            _ => None,
        };
        specific.or_else(|| self.common_method(receiver, name, call))
    }

    pub fn call_with(&mut self, callee: &Value, arguments: Vec<Value>, call: &Call) -> Value {
        self.call(callee, Rc::new(Call::new(call.site, arguments)))
    }

    fn common_method(&mut self, receiver: &Value, name: &str, call: &Call) -> Option<Value> {
        Some(match name {
            "then" => self.call_with(&call.at(0), vec![receiver.clone()], call),
            "bind" | "call" | "apply" if self.function(receiver).is_some() || self.is_router_method(receiver) => {
                let this = self.force(&call.at(0));
                let bound = match (self.function(receiver), this.object()) {
                    (Some(function), Some(this)) => Value { kind: Kind::Bound(function, this), ..receiver.clone() },
                    _ => receiver.clone(),
                };
                let arguments = match name {
                    "bind" => return Some(bound),
                    "call" => call.after(1).to_vec(),
                    _ => self.list(&call.at(1))?,
                };
                self.call_with(&bound, arguments, call)
            }
            "clone" | "into" | "unwrap" | "expect" | "catch" | "finally" if !receiver.is_opaque() => receiver.clone(),
            "unwrap_or" => self.operate(Operator::Coalesce, vec![receiver.clone(), call.at(0)]),
            "unwrap_or_else" => {
                let default = self.call_with(&call.at(0), vec![Value::UNKNOWN], call);
                self.operate(Operator::Coalesce, vec![receiver.clone(), default])
            }
            // A setting with a default, as in `environ.get("PREFIX", "/api")`.
            "get" if receiver.is_opaque() && matches!(call.at(0).kind, Kind::Text(_)) => {
                let default = call.argument(1, "default").or_else(|| call.keyword("fallback"))?;
                Some(self.force(&default)).filter(Value::is_scalar)?.guessed()
            }
            _ => return None,
        })
    }

    fn list_method(&mut self, receiver: &Value, list: usize, name: &str, call: &Call) -> Option<Value> {
        match name {
            "append" | "push" | "add" | "unshift" => self.append(list, call.positional.clone()),
            "insert" => self.append(list, call.after(1).to_vec()),
            "extend" => {
                let items = self.items(&call.at(0));
                self.append(list, items);
            }
            "concat" => {
                return Some(self.operate(Operator::Add, [std::slice::from_ref(receiver), &call.positional].concat()));
            }
            "join" => {
                let separator = self.text(&call.at(0))?;
                return Some(self.join(&self.lists[list].clone(), &separator));
            }
            "includes" | "contains" => return Some(self.operate(Operator::In, vec![call.at(0), receiver.clone()])),
            "entries" | "enumerate" => return Some(self.operate(Operator::Entries, vec![receiver.clone()])),
            "flat" => {
                let items = self.flattened(std::slice::from_ref(receiver));
                return Some(self.new_list(items));
            }
            "slice" => {
                let items = self.lists[list].get(sliced(self.lists[list].len(), call)?)?.to_vec();
                return Some(self.new_list(items));
            }
            "forEach" | "for_each" | "map" | "flatMap" | "filter" => {
                return Some(self.iterate_with_callback(list, name, call));
            }
            "reduce" | "fold" => {
                let (step, start) = if name == "fold" { (call.at(1), call.at(0)) } else { (call.at(0), call.at(1)) };
                let items = self.list(receiver)?.into_iter();
                return Some(items.fold(start, |total, item| self.call_with(&step, vec![total, item], call)));
            }
            "copy" | "sort" | "reverse" | "values" | "iter" | "into_iter" | "collect" | "to_vec" => {}
            _ => return None,
        }
        Some(receiver.clone())
    }

    fn iterate_with_callback(&mut self, list: usize, name: &str, call: &Call) -> Value {
        let mut results = Vec::new();
        for (index, item) in (0..).zip(self.lists[list].clone()) {
            let result = self.call_with(&call.at(0), vec![item.clone(), Kind::Number(index).into()], call);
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
        let receiver = Value::from(record);
        Some(match name {
            "get" | "pop" | "setdefault" => {
                let default = call.argument(1, "default").unwrap_or(Kind::Null.into());
                let Some(key) = self.key(&call.at(0)) else { return Some(default.guessed()) };
                let found = self.find_member(&receiver, &key);
                if name == "setdefault" && found.is_none() {
                    self.store(record, &key, default.clone());
                }
                found.unwrap_or(default.guessed())
            }
            "set" => {
                let key = self.key(&call.at(0))?;
                self.store(record, &key, call.at(1));
                receiver
            }
            "items" | "entries" => self.operate(Operator::Entries, vec![receiver]),
            "keys" => self.operate(Operator::Keys, vec![receiver]),
            "values" => {
                let values = self.entries(&receiver).into_iter().map(|(_, value)| value).collect();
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
                self.operate(Operator::Extend, vec![receiver, source.guessed()])
            }
            "copy" => {
                let members = self.entries(&receiver);
                self.new_record(members)
            }
            _ => return None,
        })
    }
}

/// Returns the range that `slice(start, end)` selects. A negative bound counts from the end.
pub(super) fn sliced(length: usize, call: &Call) -> Option<Range<usize>> {
    let bound = |index: usize, absent: usize| match call.positional.get(index).map(|bound| &bound.kind) {
        None | Some(Kind::Null) => Some(absent),
        Some(&Kind::Number(from_end @ ..0)) => Some(length.saturating_add_signed(from_end as isize)),
        Some(&Kind::Number(offset)) => Some(length.min(offset as usize)),
        _ => None,
    };
    Some(bound(0, 0)?..bound(1, length)?)
}
