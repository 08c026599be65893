//! Shared helpers for the frameworks that declare routes with annotations.

use std::rc::Rc;

use super::lower::ABSTRACT;
use crate::engine::routes::program::Word;
use crate::engine::routes::routers::{GENERATED, PathPart, Reach, Route};
use crate::engine::routes::value::{Kind, ObjectId, last_name};
use crate::engine::routes::{Call, Machine, RouterId, Site, Value};

/// How many levels of the repository's own meta-annotations are followed to find one of a framework's.
const MAX_META_DEPTH: u32 = 3;
/// The suffixes that OpenAPI Generator gives to the generated types that an application implements.
const GENERATED_ENDINGS: [&str; 3] = ["Api", "ApiDelegate", "ApiService"];

/// The first of the named annotations on a definition, directly or through an annotation of the repository's own.
pub fn annotation(machine: &mut Machine, definition: &Value, names: &[&str], depth: u32) -> Option<(String, Rc<Call>)> {
    if let Some(mark) = machine.marks(definition).into_iter().find(|mark| names.contains(&mark.last())) {
        return Some((mark.last().to_owned(), mark.call?));
    }
    machine.own_marks(definition).iter().filter(|_| depth < MAX_META_DEPTH).find_map(|own| {
        let class = machine.class_of(own)?;
        let (name, call) = annotation(machine, &class.into(), names, depth + 1)?;
        let mut call = Call::clone(&call);
        call.named.extend(machine.entries(own));
        call.site = Site { position: machine.position(definition.object()?), line: 0 };
        Some((name, Rc::new(call)))
    })
}

/// A signature's name and number of parameters. An override of a generic method may differ in everything else.
fn outline(signature: &str) -> (Option<&str>, usize) {
    (signature.split('(').next(), signature.matches(',').count())
}

pub fn is_concrete(machine: &mut Machine, class: ObjectId) -> bool {
    machine.class_member(class, ABSTRACT).is_some_and(|flag| flag.kind == Kind::Bool(false))
}

/// Finds the methods of a class and its supertypes that have a route mapping. Returns the mapping, the method that
/// declares it, and the override that actually runs.
pub fn mapped_methods<T>(
    machine: &mut Machine,
    class: ObjectId,
    mapping: impl Fn(&mut Machine, &Value) -> Option<T>,
) -> Vec<(T, Value, Value)> {
    let methods = machine.methods(class);
    let overriding = machine.entries(&class.into());
    let declared: Vec<(Word, Value)> = machine.lineage(class).iter().flat_map(|base| machine.entries(base)).collect();
    let mut mapped: Vec<Word> = Vec::new();
    let mut found = Vec::new();
    for (signature, declaration) in declared {
        if mapped.contains(&signature) || machine.function(&declaration).is_none() {
            continue;
        }
        let Some(own) = mapping(machine, &declaration) else { continue };
        let is_like = |(other, _): &&(Word, Value)| outline(other) == outline(&signature) && !mapped.contains(other);
        let same = overriding.iter().find(|(other, _)| *other == signature);
        let answer = same.or(overriding.iter().chain(&methods).find(is_like));
        let (overridden, answer) = answer.cloned().unwrap_or((signature.clone(), declaration.clone()));
        mapped.extend([signature, overridden]);
        found.push((own, declaration, answer));
    }
    found
}

/// The application whose main class shares the most folders with a class.
pub fn nearest<'a, T>(machine: &Machine, all: &'a [T], main: fn(&T) -> ObjectId, class: ObjectId) -> Option<&'a T> {
    let folders = |class: ObjectId| machine.path(machine.position(class).file).folder_names();
    let shared = |it: &&T| folders(main(it)).zip(folders(class)).take_while(|(a, b)| a == b).count();
    all.iter().rev().max_by_key(shared)
}

/// Registers a class, such as a filter, as middleware that runs for every request.
pub fn intercept(machine: &mut Machine, router: RouterId, class: ObjectId) {
    let guards: Vec<Value> =
        machine.methods(class).into_iter().map(|(_, method)| method).chain([class.into()]).collect();
    let site = Site { position: machine.position(class), line: 0 };
    machine.guard(router, Reach::Router, PathPart::default(), &guards, site);
}

/// Adds a placeholder for the routes that a class gets from an interface that the build generates, if it has one.
pub fn add_generated(machine: &mut Machine, router: RouterId, class: ObjectId, path: PathPart) {
    let is_generated = |base: &Word| GENERATED_ENDINGS.iter().any(|ending| last_name(base).ends_with(ending));
    if machine.foreign_bases(class).iter().any(is_generated) {
        let site = Site { position: machine.position(class), line: 0 };
        machine.add_route(router, Route { method: GENERATED, path, handlers: &[class.into()], guards: &[], site });
    }
}
