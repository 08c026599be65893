//! What could not be told about routes, gathered into one gap of each kind.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::Gap;

const PLACES_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    DefaultAssumed,
    PartLeftOut,
    RouteLeftOut,
    LostMount,
    StrayRouter,
    CutShort,
}

#[derive(Default)]
pub(super) struct Doubts(BTreeMap<Doubt, BTreeSet<String>>);

impl Doubts {
    pub fn note(&mut self, doubt: Doubt, place: impl ToString) {
        self.0.entry(doubt).or_default().insert(place.to_string());
    }

    pub fn into_gaps(self) -> Vec<Gap> {
        let gap = |(doubt, places): (Doubt, BTreeSet<String>)| {
            let (kind, statement) = match doubt {
                Doubt::DefaultAssumed => ("dynamic-path", "A path is set at run time, and its default is assumed"),
                Doubt::PartLeftOut => ("dynamic-path", "Part of a path is known only at run time, and is left out"),
                Doubt::RouteLeftOut => {
                    ("dynamic-path", "A route is not listed, since its path is known only at run time")
                }
                Doubt::LostMount => {
                    ("unfollowed-mount", "What is mounted could not be followed, so routes may be missing")
                }
                Doubt::StrayRouter => {
                    ("unmounted-router", "Nothing was seen to mount a router, so its paths may lack a prefix")
                }
                Doubt::CutShort => {
                    ("routes-cut-short", "Code is too large or too deep to follow in full, so routes may be missing")
                }
            };
            let shown: Vec<String> = places.iter().take(PLACES_SHOWN).map(|place| format!("`{place}`")).collect();
            let more = if places.len() > shown.len() {
                format!(" and {} more", places.len() - shown.len())
            } else {
                String::new()
            };
            Gap::new(kind, format!("{statement}: {}{more}.", shown.join(", ")))
        };
        self.0.into_iter().map(gap).collect()
    }
}
