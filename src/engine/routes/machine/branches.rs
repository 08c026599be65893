//! Evaluates conditions and loops. If a condition cannot be decided, both branches run, and each variable keeps its
//! more likely value.

use super::super::program::{AssignmentScope, Expr, Operator, Pattern, Word};
use super::super::value::{Deferred, Kind, ObjectId, Role, UNKNOWN_PART, Value};
use super::{Exit, Machine};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likelihood {
    Never,
    Unlikely,
    Even,
    Likely,
    #[default]
    Always,
}

impl Likelihood {
    pub fn negated(self) -> Self {
        match self {
            Self::Never => Self::Always,
            Self::Unlikely => Self::Likely,
            Self::Even => Self::Even,
            Self::Likely => Self::Unlikely,
            Self::Always => Self::Never,
        }
    }

    pub fn value(self) -> Value {
        match self {
            Self::Even => Value::UNKNOWN,
            _ => Value::from(Kind::Bool(self > Self::Even)).guessed_if(matches!(self, Self::Likely | Self::Unlikely)),
        }
    }
}

/// The old values overwritten by code that may not run, such as an undecided branch.
#[derive(Default)]
pub(super) struct Journal {
    entries: Vec<(ObjectId, Word, Value)>,
    /// Objects with this id or a higher one were created inside that code, so writes to them are not recorded.
    first_new: usize,
}

impl<'p> Machine<'p> {
    pub(super) fn truth(&mut self, value: &Value) -> Likelihood {
        let value = if self.is_free_of_calls(value) { self.force(value) } else { value.clone() };
        let holds = match &value.kind {
            Kind::Null => false,
            Kind::Bool(holds) => *holds,
            Kind::Number(number) => *number != 0,
            Kind::Text(text) if text.is_empty() || text.contains(|character| character != UNKNOWN_PART) => {
                !text.is_empty()
            }
            Kind::List(list) if !self.lists[*list].is_empty() => true,
            Kind::Object(_) | Kind::Bound(..) => return Likelihood::Likely,
            _ => return Likelihood::Even,
        };
        // A named constant may be a setting, so treat it as only likely. Routes that it disables are then still found.
        let likelihood = if value.guessed || value.origin.is_some() { Likelihood::Likely } else { Likelihood::Always };
        if holds { likelihood } else { likelihood.negated() }
    }

    /// Whether the value can be computed without calling any function.
    pub(super) fn is_free_of_calls(&self, value: &Value) -> bool {
        let mut value = value;
        while let Kind::Deferred(id) = value.kind {
            match &self.deferred[id].0 {
                Deferred::Member(owner, _) => value = owner,
                Deferred::Module(_) | Deferred::Definition(..) | Deferred::Done(_) => break,
                _ => return false,
            }
        }
        true
    }

    pub(super) fn branch(&mut self, [condition, then, otherwise]: &'p [Expr; 3], scope: ObjectId) -> Value {
        let condition = self.evaluate(condition, scope);
        let likelihood = match self.truth(&condition) {
            Likelihood::Always => return self.evaluate(then, scope),
            Likelihood::Never => return self.evaluate(otherwise, scope),
            doubtful => doubtful,
        };
        let first = self.perhaps(likelihood, |machine| machine.evaluate(then, scope));
        let first_exit = self.frame.exit.take();
        let second = self.perhaps(likelihood.negated(), |machine| machine.evaluate(otherwise, scope));
        self.frame.exit = self.frame.exit.min(first_exit);
        let (likelier, other) = if likelihood == Likelihood::Unlikely { (second, first) } else { (first, second) };
        self.operate(Operator::Coalesce, vec![likelier, other]).guessed()
    }

    pub fn is_unlikely(&self) -> bool {
        self.frame.likelihood == Likelihood::Unlikely
    }

    /// Runs code that may or may not run in the real program, then merges the values it overwrote with the old ones.
    pub(super) fn perhaps(&mut self, likelihood: Likelihood, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let inner = Journal { entries: Vec::new(), first_new: self.objects.len() };
        let (outer, before) = (std::mem::replace(&mut self.journal, inner), self.frame.likelihood);
        self.frame.likelihood = before.min(likelihood);
        let value = work(self);
        self.frame.likelihood = before;
        let mut overwritten = std::mem::replace(&mut self.journal, outer).entries;
        overwritten.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        overwritten.dedup_by(|later, first| (later.0, &later.1) == (first.0, &first.1));
        self.spend(overwritten.len());
        for (object, name, old) in overwritten {
            let new = self.objects[object.0].set(&name, old.clone()).unwrap_or_default();
            let merged = self.merge(old, new, likelihood);
            self.store(object, &name, merged);
        }
        value
    }

    fn merge(&mut self, old: Value, new: Value, likelihood: Likelihood) -> Value {
        if old.kind == new.kind {
            return new;
        }
        let grows = matches!(new.kind, Kind::List(_) | Kind::Object(_) | Kind::Bound(..));
        let order = if grows || likelihood == Likelihood::Likely { vec![new, old] } else { vec![old, new] };
        self.operate(Operator::Coalesce, order).guessed()
    }

    pub(super) fn store(&mut self, object: ObjectId, name: &Word, value: Value) {
        if let Some(old) = self.objects[object.0].set(name, value)
            && object.0 < self.journal.first_new
        {
            self.journal.entries.push((object, name.clone(), old));
        }
    }

    /// Records a possible return value, and keeps the best one so far. A value that leads to a router ranks highest,
    /// then a known value, then the most likely one.
    pub(super) fn offer_result(&mut self, value: Value) {
        let offer = (self.frame.likelihood.min(Likelihood::Likely), value);
        let Some(earlier) = self.frame.result.take() else {
            self.frame.result = Some(offer);
            return;
        };
        let [earlier_rank, rank] = [&earlier, &offer].map(|(likelihood, value)| {
            (self.leads_to_router(value), !value.is_opaque() && !value.is_null(), *likelihood)
        });
        let (likelihood, value) = if rank > earlier_rank { offer } else { earlier };
        self.frame.result = Some((likelihood, value.guessed()));
    }

    pub(super) fn repeat(&mut self, pattern: &'p Pattern, [over, body]: &'p [Expr; 2], scope: ObjectId) -> Value {
        let over = self.evaluate(over, scope);
        let over = self.force(&over);
        let items = match over.kind {
            Kind::Object(_) if self.known_router(&over).is_none() => {
                Some(self.iterate(&over)).filter(|items| !items.is_empty())
            }
            _ => self.list(&over),
        };
        let first_yielded = self.frame.yielded.len();
        let once = |machine: &mut Self, item: Value| {
            let block = machine.allocate(Role::Block(scope));
            machine.assign(AssignmentScope::Block, pattern, item, block);
            machine.evaluate(body, block)
        };
        let Some(items) = items else {
            let item = self.chosen_at_run_time(Some(over));
            self.perhaps(Likelihood::Even, |machine| once(machine, item));
            self.frame.exit = None;
            let yielded = self.frame.yielded.split_off(first_yielded);
            return self.new_list(yielded);
        };
        for item in items {
            once(self, item);
            self.frame.exit.take_if(|exit| *exit == Exit::Iteration);
            if self.frame.exit.is_some() || self.steps_left == 0 {
                break;
            }
        }
        let yielded = self.frame.yielded.split_off(first_yielded);
        self.new_list(yielded)
    }

    /// The keys of a record, or the values of an enumeration.
    fn iterate(&mut self, object: &Value) -> Vec<Value> {
        let (is_class, entries) = (self.class(object).is_some(), self.entries(object).into_iter());
        if is_class {
            return entries.map(|(_, value)| value).filter(Value::is_scalar).collect();
        }
        entries.map(|(name, _)| Kind::Text(name).into()).collect()
    }
}
