//! Evaluates operators for the abstract interpreter that finds HTTP routes. An operand may be unknown, or deferred (not
//! evaluated yet). A condition evaluates to a `Likelihood`, since it cannot always be decided statically.

use std::rc::Rc;

use super::super::program::Operator;
use super::super::value::{Call, Deferred, Kind, UNKNOWN_PART, Value};
use super::Machine;
use super::branches::Likelihood;

impl Machine<'_> {
    pub fn operate(&mut self, operator: Operator, operands: Vec<Value>) -> Value {
        let operands: Vec<Value> = operands.iter().map(|operand| self.force_if_cheap(operand)).collect();
        let [first, second] = [0, 1].map(|place| operands.get(place).cloned().unwrap_or_default());
        let must_wait = match operator {
            Operator::Join | Operator::Add | Operator::Format => operands.iter().any(Value::is_deferred),
            Operator::Or | Operator::Coalesce => first.is_deferred() && !self.leads_to_router(&second),
            _ => false,
        };
        if must_wait {
            return self.defer(Deferred::Operation(operator, operands));
        }
        match operator {
            Operator::Join => self.join(&operands, ""),
            Operator::Format => self.format(&first, &Call::new(self.site(0, 0), operands[1..].to_vec())),
            Operator::Add => self.add(operands),
            Operator::Append => {
                let Kind::List(list) = first.kind else { return self.operate(Operator::Add, operands) };
                let items = self.items(&second);
                self.append(list, items);
                first
            }
            Operator::Or | Operator::Coalesce => self.either(operator, first, second),
            Operator::And => match (self.truth(&first), self.truth(&second)) {
                (Likelihood::Always | Likelihood::Likely, _) if !second.is_opaque() => second.guessed_if(first.guessed),
                (first, second) => first.min(second).value(),
            },
            Operator::Not => self.truth(&first).negated().value(),
            Operator::Equal => self.equality(&first, &second).value(),
            Operator::In => match self.known_list(&second) {
                Some(items) if !items.is_empty() => {
                    items.iter().map(|item| self.equality(&first, item)).max().unwrap_or_default().value()
                }
                _ => Value::UNKNOWN,
            },
            Operator::Entries | Operator::Keys => self.enumerate(&first, operator == Operator::Entries),
            Operator::Extend => {
                if let Some(object) = first.object() {
                    self.objects[object.0].fallbacks.push(second);
                }
                first
            }
        }
    }

    fn add(&mut self, operands: Vec<Value>) -> Value {
        if operands.iter().any(|operand| matches!(operand.kind, Kind::List(_))) {
            let items = operands.iter().flat_map(|operand| self.items(operand)).collect();
            return self.new_list(items);
        }
        if operands.iter().any(|operand| matches!(operand.kind, Kind::Text(_))) {
            return self.join(&operands, "");
        }
        let call = Rc::new(Call::new(self.site(0, 0), operands));
        self.new_term("+".into(), None, Some(call))
    }

    /// Evaluates `or` and `??`. Returns the second value if the first is null or, for `or`, probably false; otherwise
    /// returns the first. If the first is unknown, as in `os.getenv("PREFIX") or "/api"`, the second is treated as its
    /// default value and is marked as a guess.
    fn either(&mut self, operator: Operator, first: Value, second: Value) -> Value {
        let first = self.force(&first);
        let is_unknown_part = matches!(&first.kind, Kind::Text(text) if text.contains(UNKNOWN_PART));
        if first.is_opaque() || (is_unknown_part && matches!(second.kind, Kind::Text(_))) {
            let keeps_first = matches!(second.kind, Kind::Unknown | Kind::Null | Kind::Bool(false) | Kind::Term(_));
            return if keeps_first && first.kind != Kind::Unknown { first } else { second.guessed() };
        }
        let is_absent = first.is_null() || (operator == Operator::Or && self.truth(&first) < Likelihood::Even);
        match is_absent {
            true if second.kind == Kind::Unknown && operator == Operator::Coalesce => first.guessed(),
            true => second.guessed_if(first.guessed),
            false => first,
        }
    }

    fn equality(&mut self, first: &Value, second: &Value) -> Likelihood {
        let [first, second] =
            [first, second].map(|side| if self.is_free_of_calls(side) { self.force(side) } else { side.clone() });
        let is_known = |side: &Value| match &side.kind {
            Kind::Text(text) => !text.contains(UNKNOWN_PART),
            _ => !side.is_opaque() && !side.is_deferred(),
        };
        if !is_known(&first) || !is_known(&second) {
            return Likelihood::Even;
        }
        let is_setting = first.guessed || second.guessed || first.origin.is_some() != second.origin.is_some();
        let likelihood = if is_setting { Likelihood::Likely } else { Likelihood::Always };
        if first.kind == second.kind { likelihood } else { likelihood.negated() }
    }

    fn enumerate(&mut self, collection: &Value, with_values: bool) -> Value {
        let collection = self.force(collection);
        let entries: Vec<(Value, Value)> = match self.list(&collection) {
            Some(items) => (0..).map(|place| Kind::Number(place).into()).zip(items).collect(),
            None if collection.object().is_some() => {
                self.entries(&collection).into_iter().map(|(name, value)| (Kind::Text(name).into(), value)).collect()
            }
            None => return collection,
        };
        let items =
            entries.into_iter().map(|(key, value)| if with_values { self.new_list(vec![key, value]) } else { key });
        let items = items.collect();
        self.new_list(items)
    }
}
