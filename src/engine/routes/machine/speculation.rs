//! Speculatively runs the functions that were never seen to be called: factories, entry points and callbacks.
//!
//! Each speculative call has a `RunId`. If the function is later called with real arguments, everything that the
//! speculative run registered is discarded.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::Position;
use super::super::program::{CONSTRUCTOR, FIELD_INITIALISER, Parameter, Receiver, Word};
use super::super::value::{Call, Kind, ObjectId, Role, RunId, Site, Value};
use super::Machine;
use super::branches::Likelihood;

/// Once a function has used this many steps without touching a router, it runs only when its result is needed.
const IDLE_STEPS: u64 = 4000;

#[derive(Default)]
pub(in super::super) struct Speculation {
    pub current: RunId,
    /// For each run from 1 on: its parent run, and whether it has been discarded.
    runs: Vec<(RunId, bool)>,
    pending: Vec<ObjectId>,
    visits: FxHashMap<Position, Visits>,
    /// Caches whether a definition is near routing code, with the call distance at which it was checked.
    pub(super) relevance: FxHashMap<ObjectId, (bool, u32)>,
    /// The methods that are declared outside their types, by name.
    pub(super) outside_methods: FxHashMap<Word, Vec<ObjectId>>,
    /// Request handlers. They are assumed to register nothing, so they are not run speculatively.
    pub handlers: FxHashSet<Position>,
    /// The latest instance of each class, or of one of its subclasses.
    pub(super) instances: FxHashMap<ObjectId, ObjectId>,
}

#[derive(Default)]
struct Visits {
    guess: Option<RunId>,
    steps: u64,
    has_effects: bool,
}

pub(super) struct Visit {
    position: Position,
    steps_left: u64,
    effects: u64,
}

impl Speculation {
    fn ancestry(&self, run: RunId) -> impl Iterator<Item = RunId> {
        std::iter::successors(Some(run), |run| self.runs.get(run.0.checked_sub(1)?).map(|(parent, _)| *parent))
    }

    pub fn is_kept(&self, run: RunId) -> bool {
        self.ancestry(run).all(|run| run.0 == 0 || !self.runs[run.0 - 1].1)
    }
}

impl Machine<'_> {
    /// Queues a function or class to be run speculatively if nothing else calls it.
    pub(super) fn consider(&mut self, definition: ObjectId) {
        let is_local = matches!(self.role(definition), Role::Function { scope, .. } if !matches!(self.role(scope), Role::Module(_)));
        if is_local || self.project.is_eager(self.file) {
            self.speculation.pending.push(definition);
        }
        if let Role::Function { code, .. } = self.role(definition)
            && matches!(code.receiver, Receiver::Outside(..))
        {
            self.speculation.outside_methods.entry(code.name.clone()).or_default().push(definition);
        }
    }

    pub(super) fn begin_visit(&mut self, position: Position) -> Visit {
        let speculation = &mut self.speculation;
        if let Some(guess) = speculation.visits.entry(position).or_default().guess
            && !speculation.ancestry(speculation.current).any(|run| run == guess)
        {
            speculation.runs[guess.0 - 1].1 = true;
        }
        Visit { position, steps_left: self.steps_left, effects: self.effects }
    }

    pub(super) fn end_visit(&mut self, visit: Visit) {
        let visits = self.speculation.visits.entry(visit.position).or_default();
        visits.steps += visit.steps_left.saturating_sub(self.steps_left);
        visits.has_effects |= visit.effects != self.effects;
    }

    /// Whether a call that receives no router can be deferred until its result is needed.
    pub(super) fn can_wait(&mut self, function: ObjectId, call: &Call) -> bool {
        // Deferring a recursive call would hide the recursion from the depth check.
        if self.stack.contains(&self.position(function)) {
            return false;
        }
        let visits = self.speculation.visits.get(&self.position(function));
        if visits.is_some_and(|visits| !visits.has_effects && visits.steps > IDLE_STEPS) {
            return true;
        }
        // The function could mutate or call its arguments.
        let has_effects =
            call.values().any(|value| matches!(value.kind, Kind::List(_) | Kind::Object(_) | Kind::Bound(..)))
                || matches!(self.role(function), Role::Function { code, .. } if &*code.name == CONSTRUCTOR);
        self.speculation.current != RunId(0)
            && !has_effects
            && !self.may_route(function)
            && !self.writes_outside(function)
    }

    pub(super) fn speculate(&mut self) {
        // Run free functions first, since they create the instances that methods need. Run plug-ins last, since they
        // need the application.
        let mut queues: [VecDeque<ObjectId>; 3] = Default::default();
        loop {
            for definition in std::mem::take(&mut self.speculation.pending) {
                let turn = match self.role(definition) {
                    Role::Function { code, .. } if code.parameters.iter().any(Parameter::is_application) => 2,
                    Role::Function { code, class: None, .. } if !matches!(code.receiver, Receiver::Outside(..)) => 0,
                    _ => 1,
                };
                queues[turn].push_back(definition);
            }
            match queues.iter_mut().find_map(VecDeque::pop_front) {
                Some(next) if self.steps_left > 0 => self.guess(next),
                _ => return,
            }
        }
    }

    fn guess(&mut self, definition: ObjectId) {
        let position = self.position(definition);
        if self.speculation.visits.contains_key(&position) || self.speculation.handlers.contains(&position) {
            return;
        }
        self.file = position.file;
        let this = match self.role(definition) {
            Role::Function { code, .. } if matches!(&*code.name, CONSTRUCTOR | FIELD_INITIALISER) => return,
            Role::Function { code, scope, class } => match &code.receiver {
                Receiver::Outside(_, class) => {
                    let class = self.look_up(class, scope);
                    self.class(&class).map(|class| self.some_instance(class))
                }
                _ => class.map(|class| self.some_instance(class)),
            },
            _ if self.speculation.instances.contains_key(&definition) => return,
            _ => None,
        };
        // Skip a router's own method for adding routes. Its framework calls it, with paths that are already known.
        let takes_path = self.parameter_names(&definition.into()).iter().any(|name| matches!(&**name, "path" | "rule"));
        if takes_path && this.is_some_and(|this| self.objects[this.0].router.is_some()) {
            return;
        }
        if !this.is_some_and(|this| self.leads_to_router(&this.into())) && !self.may_route(definition) {
            return;
        }
        let parent = self.objects[this.unwrap_or(definition).0].run;
        if !self.speculation.is_kept(parent) {
            return;
        }
        self.speculation.runs.push((parent, false));
        self.speculation.current = RunId(self.speculation.runs.len());
        self.speculation.visits.entry(position).or_default().guess = Some(self.speculation.current);
        let call = Call { is_open: true, ..Call::new(Site { position, line: 0 }, Vec::new()) };
        self.perhaps(Likelihood::Even, |machine| match machine.role(definition) {
            Role::Class { .. } => machine.instantiate(definition, &call),
            _ => machine.enter(definition, this, &call),
        });
        self.speculation.current = RunId(0);
    }

    /// The application, if there is exactly one. It is used as the value of a plug-in's `app` parameter.
    pub(super) fn only_application(&self) -> Option<Value> {
        let mut applications =
            self.routers.iter().filter(|router| router.is_application && self.speculation.is_kept(router.run));
        let first = applications.next()?;
        applications.all(|other| other.site == first.site).then(|| first.object.into())
    }

    fn some_instance(&mut self, class: ObjectId) -> ObjectId {
        let known = self.speculation.instances.get(&class).copied();
        known.filter(|instance| self.speculation.is_kept(self.objects[instance.0].run)).unwrap_or_else(|| {
            let instance = self.instance_of(&Value::from(class)).object().unwrap_or(class);
            self.objects[instance.0].run = self.objects[class.0].run;
            self.speculation.instances.insert(class, instance);
            instance
        })
    }
}
