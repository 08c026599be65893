//! Finds what can break a client between two versions of a contract. Additions never do.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{ChangeKind, Contract, Direction, Field, Place, Schema, SchemaId, Schemas, Types};
use crate::engine::model::Location;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Break {
    pub kind: ChangeKind,
    /// The field's name, after those of the objects around it: `author.name`.
    pub field: String,
    /// Where the new version declares the field, or else the object that has lost it.
    pub location: Location,
    /// Where the old version declared a field that is gone.
    pub removed_from: Option<Location>,
}

/// Two versions of a field, and its dotted name.
struct Pair {
    old: SchemaId,
    new: Field,
    path: String,
    /// False for a parameter, which is text and so is never null.
    may_be_null: bool,
}

struct Comparison<'a> {
    old: &'a Schemas,
    new: &'a Schemas,
    direction: Direction,
    pending: VecDeque<Pair>,
    /// The objects and arrays whose contents have been compared.
    opened: FxHashSet<(SchemaId, SchemaId, Direction)>,
    found: Vec<Break>,
}

pub fn compare((old_schemas, old): (&Schemas, &Contract), (new_schemas, new): (&Schemas, &Contract)) -> Vec<Break> {
    let mut comparison = Comparison {
        old: old_schemas,
        new: new_schemas,
        direction: Direction::Request,
        pending: VecDeque::new(),
        opened: FxHashSet::default(),
        found: Vec::new(),
    };
    for (place, parameter) in &new.parameters {
        let is_same = |(other_place, other): &&(Place, Field)| match place {
            Place::Path(_) => other_place == place,
            Place::Header => other_place == place && other.name.eq_ignore_ascii_case(&parameter.name),
            _ => other_place == place && other.name == parameter.name,
        };
        let before = old.parameters.iter().find(is_same).map(|(_, before)| before);
        if before.is_some() || !old.is_incomplete && !matches!(place, Place::Path(_)) {
            comparison.request_field(before, parameter, parameter.name.clone(), false);
        }
    }
    match (&old.body, &new.body) {
        (Some(before), Some(body)) => comparison.request_field(Some(before), body, String::new(), false),
        (None, Some(body)) if !old.is_incomplete && body.is_required == Some(true) => comparison.new_body(body),
        _ => {}
    }
    comparison.finish();
    comparison.direction = Direction::Response;
    for (status, before) in &old.responses {
        // If both versions have a single response, compare them even if the status changed: the same clients read it.
        let only = new.responses.first().filter(|_| old.responses.len() == 1 && new.responses.len() == 1);
        if let Some((_, body)) = new.responses.iter().find(|(other, _)| other == status).or(only) {
            let pair = Pair { old: before.schema, new: body.clone(), path: String::new(), may_be_null: true };
            comparison.pending.push_back(pair);
        }
    }
    comparison.finish();
    comparison.found
}

fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

impl Comparison<'_> {
    fn report(&mut self, kind: ChangeKind, path: &str, location: &Location, removed_from: Option<&Location>) {
        let field = if path.is_empty() { "body" } else { path }.to_owned();
        if self.found.iter().all(|known| (known.kind, &known.field) != (kind, &field)) {
            self.found.push(Break { kind, field, location: location.clone(), removed_from: removed_from.cloned() });
        }
    }

    fn request_field(&mut self, old: Option<&Field>, new: &Field, path: String, may_be_null: bool) {
        if new.is_required == Some(true) && old.is_none_or(|old| old.is_required == Some(false)) {
            self.report(ChangeKind::RequestFieldRequired, &path, &new.location, None);
        }
        self.pending.extend(old.map(|old| Pair { old: old.schema, new: new.clone(), path, may_be_null }));
    }

    fn new_body(&mut self, body: &Field) {
        let Some(schema) = self.new.flattened(body.schema) else { return };
        let fields = schema.fields.unwrap_or_default();
        if fields.iter().all(|field| field.is_required != Some(true)) {
            self.report(ChangeKind::RequestFieldRequired, "", &body.location, None);
        }
        fields.iter().for_each(|field| self.request_field(None, field, field.name.clone(), true));
    }

    fn finish(&mut self) {
        while let Some(pair) = self.pending.pop_front() {
            if let Some((old, new)) = self.old.flattened(pair.old).zip(self.new.flattened(pair.new.schema)) {
                self.schemas(&pair, old, new);
            }
        }
    }

    fn schemas(&mut self, pair: &Pair, old: Schema, new: Schema) {
        let is_request = self.direction == Direction::Request;
        // The receiver must accept all that the sender may send.
        let (sender, receiver) = if is_request { (&old, &new) } else { (&new, &old) };
        let sent = if pair.may_be_null { sender.types } else { sender.types - Types::NULL };
        let has_other_format =
            sent.contains(Types::STRING) && receiver.format.is_some() && sender.format != receiver.format;
        if !sent.is_empty() && !receiver.types.is_empty() && (!receiver.types.contains(sent) || has_other_format) {
            self.report(ChangeKind::TypeChanged, &pair.path, &pair.new.location, None);
            if !receiver.types.intersects(sent - Types::NULL) {
                return;
            }
        }
        if let (Some(before), Some(now), true) = (&old.values, &new.values, is_request)
            && before.iter().any(|value| !now.contains(value))
        {
            self.report(
                ChangeKind::ValueRemoved,
                &pair.path,
                new.location.as_ref().unwrap_or(&pair.new.location),
                None,
            );
        }
        if !self.opened.insert((pair.old, pair.new.schema, self.direction)) {
            return;
        }
        if let Some((before, now)) = old.items.zip(new.items) {
            let new = Field { schema: now, ..pair.new.clone() };
            self.pending.push_back(Pair { old: before, new, path: pair.path.clone(), may_be_null: pair.may_be_null });
        }
        let Some((before, now)) = old.fields.zip(new.fields) else { return };
        if is_request {
            for field in &now {
                let earlier = before.iter().find(|earlier| earlier.name == field.name);
                self.request_field(earlier, field, joined(&pair.path, &field.name), true);
            }
            return;
        }
        for field in &before {
            let path = joined(&pair.path, &field.name);
            match now.iter().find(|later| later.name == field.name) {
                Some(later) => {
                    self.pending.push_back(Pair { old: field.schema, new: later.clone(), path, may_be_null: true })
                }
                None => {
                    let object = new.location.as_ref().unwrap_or(&pair.new.location);
                    self.report(ChangeKind::ResponseFieldRemoved, &path, object, Some(&field.location));
                }
            }
        }
    }
}
