//! An abstract interpreter, called the machine, that runs programs far enough to see what they register with routers.
//!
//! It follows both sides of a branch that it cannot decide, loads a module that has nothing to do with routing only
//! when one of its values is needed, and stops after a fixed number of steps.

mod branches;
mod builtins;
mod calls;
mod classes;
mod evaluate;
mod inspect;
mod members;
mod modules;
mod operations;
mod provenance;
mod relevance;
mod speculation;
mod texts;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::branches::{Journal, Likelihood};
pub use self::inspect::PATTERN;
pub use self::modules::FILE;
pub(super) use self::provenance::Provenance;
use self::speculation::Speculation;
use super::program::{Operator, Word};
use super::project::Project;
use super::routers::Router;
use super::value::{Call, Deferred, Kind, Object, ObjectId, Role, RunId, Term, Value, ValueOrigin};
use crate::engine::syntax::layout::FileId;

const MAX_DEPTH: u32 = 1500;
const MAX_LIST: usize = 8192;
const BASE_STEPS: u64 = 1_000_000;
const STEPS_PER_ROOT: u64 = 5_000;

pub struct Machine<'p> {
    pub(super) project: &'p Project<'p>,
    pub(super) objects: Vec<Object<'p>>,
    lists: Vec<Vec<Value>>,
    terms: Vec<Term>,
    deferred: Vec<(Deferred<'p>, RunId)>,
    origins: Vec<ValueOrigin>,
    modules: FxHashMap<FileId, ObjectId>,
    /// The modules whose statements are still running.
    loading: Vec<ObjectId>,
    pub(super) routers: Vec<Router>,
    /// How many times a router was created or changed.
    pub(super) effects: u64,
    frame: Frame,
    /// The functions that are running.
    stack: Vec<super::Position>,
    journal: Journal,
    pub(super) speculation: Speculation,
    /// The file whose code is running.
    file: FileId,
    depth: u32,
    steps_left: u64,
    /// The files in which a limit was reached.
    pub(super) cut_short: BTreeSet<FileId>,
    /// Whether all code has run, and the frameworks are registering the routes that are declared rather than added by
    /// calls.
    pub(super) is_finishing: bool,
}

/// The state of one running function or module.
#[derive(Default)]
struct Frame {
    exit: Option<Exit>,
    result: Option<(Likelihood, Value)>,
    /// How likely the current statement is to run.
    likelihood: Likelihood,
    yielded: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Iteration,
    Function,
}

impl<'p> Machine<'p> {
    pub(super) fn run(project: &'p Project<'p>) -> Self {
        let mut machine = Self {
            project,
            objects: Vec::new(),
            lists: Vec::new(),
            terms: Vec::new(),
            deferred: Vec::new(),
            origins: Vec::new(),
            modules: FxHashMap::default(),
            loading: Vec::new(),
            routers: Vec::new(),
            effects: 0,
            frame: Frame::default(),
            stack: Vec::new(),
            journal: Journal::default(),
            speculation: Speculation::default(),
            file: FileId(0),
            depth: 0,
            steps_left: BASE_STEPS + STEPS_PER_ROOT * project.roots.len() as u64,
            cut_short: BTreeSet::new(),
            is_finishing: false,
        };
        for &root in &project.roots {
            machine.load_root(root);
        }
        let steps = machine.steps_left;
        machine.speculate();
        tracing::debug!(
            roots = project.roots.len(),
            files = machine.modules.len(),
            guessed = steps - machine.steps_left,
            "ran the routing code"
        );
        // Add a fresh budget, so that routes registered before the steps ran out are still reported.
        machine.steps_left += BASE_STEPS;
        machine.is_finishing = true;
        for framework in project.frameworks {
            framework.finish(&mut machine);
        }
        machine
    }

    /// Deducts steps from the budget, and returns whether any were left. The file that uses up the budget is marked as
    /// cut short.
    pub fn spend(&mut self, steps: usize) -> bool {
        let was_left = self.steps_left > 0;
        self.steps_left = self.steps_left.saturating_sub(steps as u64);
        if was_left && self.steps_left == 0 {
            self.cut_short.insert(self.file);
        }
        was_left
    }

    /// Runs `work` one recursion level deeper. At the depth or step limit, skips it and returns the default value.
    pub fn descend<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.cut_short.insert(self.file);
        }
        if self.depth == MAX_DEPTH || !self.spend(1) {
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs `work` in a new frame, with `file` as the current file.
    fn framed(&mut self, file: FileId, work: impl FnOnce(&mut Self)) -> Frame {
        let outer = (std::mem::take(&mut self.frame), std::mem::replace(&mut self.file, file));
        work(self);
        self.file = outer.1;
        std::mem::replace(&mut self.frame, outer.0)
    }

    pub(super) fn allocate(&mut self, role: Role<'p>) -> ObjectId {
        self.objects.push(Object::new(role, self.file, self.speculation.current));
        ObjectId(self.objects.len() - 1)
    }

    fn role(&self, object: ObjectId) -> Role<'p> {
        self.objects[object.0].role
    }

    pub fn new_record(&mut self, members: Vec<(Word, Value)>) -> Value {
        self.spend(members.len());
        let record = self.allocate(Role::Record);
        for (name, value) in members {
            self.objects[record.0].set(&name, value);
        }
        record.into()
    }

    /// Creates a record that may have more members at run time than the code shows.
    pub fn new_settings(&mut self, members: Vec<(Word, Value)>) -> Value {
        let settings = self.new_record(members);
        self.operate(Operator::Extend, vec![settings, Value::UNKNOWN])
    }

    pub fn new_list(&mut self, items: Vec<Value>) -> Value {
        self.lists.push(Vec::new());
        self.append(self.lists.len() - 1, items);
        Kind::List(self.lists.len() - 1).into()
    }

    fn append(&mut self, list: usize, mut items: Vec<Value>) {
        let room = MAX_LIST - self.lists[list].len();
        if items.len() > room {
            items.truncate(room);
            self.cut_short.insert(self.file);
        }
        self.spend(items.len());
        self.lists[list].append(&mut items);
    }

    pub fn new_term(&mut self, name: Word, receiver: Option<Value>, call: Option<Rc<Call>>) -> Value {
        self.terms.push(Term { name, receiver, call });
        Kind::Term(self.terms.len() - 1).into()
    }

    fn defer(&mut self, work: Deferred<'p>) -> Value {
        self.deferred.push((work, self.speculation.current));
        Kind::Deferred(self.deferred.len() - 1).into()
    }

    /// Evaluates a deferred value. Any other value is returned unchanged.
    pub fn force(&mut self, value: &Value) -> Value {
        let Kind::Deferred(id) = value.kind else { return value.clone() };
        // A cyclic reference to the value, made while it is being computed, gets an unknown value.
        let work = std::mem::replace(&mut self.deferred[id].0, Deferred::Done(Value::UNKNOWN));
        let outer = std::mem::replace(&mut self.speculation.current, self.deferred[id].1);
        let result = match work {
            Deferred::Done(result) => result,
            work => self.descend(|machine| {
                let result = machine.perform(work);
                machine.force(&result)
            }),
        };
        self.speculation.current = outer;
        self.deferred[id].0 = Deferred::Done(result.clone());
        self.inherit_name(result.guessed_if(value.guessed), value)
    }

    /// Evaluates the value only if that is cheap: it is already computed, or is a plain definition.
    fn force_if_cheap(&mut self, value: &Value) -> Value {
        match value.kind {
            Kind::Deferred(id) if matches!(self.deferred[id].0, Deferred::Done(_) | Deferred::Definition(..)) => {
                self.force(value)
            }
            _ => value.clone(),
        }
    }

    fn perform(&mut self, work: Deferred<'p>) -> Value {
        match work {
            Deferred::Module(file) => self.module_value(file),
            Deferred::Definition(code, scope) => {
                let mut value = Value::UNKNOWN;
                self.framed(self.objects[scope.0].file, |machine| value = machine.evaluate(code, scope));
                value
            }
            Deferred::Member(owner, name) => {
                let owner = self.force(&owner);
                self.find_member(&owner, &name).unwrap_or_else(|| self.absent_member(&owner, &name))
            }
            Deferred::Call(callee, call) => {
                let callee = self.force(&callee);
                self.call_now(&callee, call)
            }
            Deferred::Method(owner, name, call) => {
                let owner = self.force(&owner);
                self.call_method(&owner, &name, call)
            }
            Deferred::New(class, call) => {
                let class = self.force(&class);
                self.construct(&class, call)
            }
            Deferred::Operation(operator, operands) => {
                let operands = operands.iter().map(|operand| self.force(operand)).collect();
                self.operate(operator, operands)
            }
            Deferred::Instance(declared) => {
                let declared = self.force(&declared);
                self.instance_of(&declared)
            }
            Deferred::Done(result) => result,
        }
    }
}
