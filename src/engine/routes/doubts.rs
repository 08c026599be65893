//! Collects what could not be determined about routes, and reports it as one gap for each kind of problem.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::model::{Gap, GapKind};

const PLACES_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    DefaultAssumed,
    PartLeftOut,
    RouteLeftOut,
    LostMount,
    Reflection,
    CustomRoutes,
    StrayRouter,
    CutShort,
}

/// A part of the route table that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlindSpot {
    /// The prefix shared by every path that may be missing, without the leading slash.
    pub prefix: String,
    /// The file, with the line if that is known.
    pub place: String,
}

impl BlindSpot {
    pub fn may_hide(&self, path: &str) -> bool {
        path.trim_start_matches('/').starts_with(&self.prefix)
    }
}

#[derive(Default)]
pub(super) struct Doubts {
    places: BTreeMap<Doubt, BTreeSet<String>>,
    blind_spots: BTreeSet<BlindSpot>,
}

impl Doubts {
    pub fn note(&mut self, doubt: Doubt, place: impl ToString) {
        self.places.entry(doubt).or_default().insert(place.to_string());
    }

    /// Records a problem that may hide routes beginning with `prefix`.
    pub fn note_blind_spot(&mut self, doubt: Doubt, place: impl ToString, prefix: &str) {
        // Parameters may be renamed, so cut the prefix before the first one.
        let fixed = prefix.split('{').next().unwrap_or_default();
        self.blind_spots.insert(BlindSpot { prefix: fixed.trim_matches('/').to_owned(), place: place.to_string() });
        self.note(doubt, place);
    }

    pub fn blind_spots(&self) -> Vec<BlindSpot> {
        self.blind_spots.iter().cloned().collect()
    }

    pub fn into_gaps(self) -> Vec<Gap> {
        let gap = |(doubt, places): (Doubt, BTreeSet<String>)| {
            let (kind, statement) = match doubt {
                Doubt::DefaultAssumed => {
                    (GapKind::DynamicPath, "A path is set at run time, and its default is assumed")
                }
                Doubt::PartLeftOut => {
                    (GapKind::DynamicPath, "Part of a path is known only at run time, and is left out")
                }
                Doubt::RouteLeftOut => {
                    (GapKind::DynamicPath, "A route is not listed, since its path is known only at run time")
                }
                Doubt::LostMount => {
                    (GapKind::UnfollowedMount, "What is mounted could not be followed, so routes may be missing")
                }
                Doubt::Reflection => {
                    (GapKind::UnfollowedMount, "Code that is chosen at run time may add routes that are not listed")
                }
                Doubt::CustomRoutes => {
                    (GapKind::CustomRouter, "A router defines its own routes, and only the standard ones are listed")
                }
                Doubt::StrayRouter => {
                    (GapKind::UnmountedRouter, "Nothing was seen to mount a router, so its paths may lack a prefix")
                }
                Doubt::CutShort => (
                    GapKind::RoutesCutShort,
                    "Code is too large or too deep to follow in full, so routes may be missing",
                ),
            };
            let shown: Vec<String> = places.iter().take(PLACES_SHOWN).map(|place| format!("`{place}`")).collect();
            let more = if places.len() > shown.len() {
                format!(" and {} more", places.len() - shown.len())
            } else {
                String::new()
            };
            Gap::new(kind, format!("{statement}: {}{more}.", shown.join(", ")))
        };
        self.places.into_iter().map(gap).collect()
    }
}
