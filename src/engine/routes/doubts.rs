//! Collects what could not be determined about routes, and reports it as one gap for each kind of problem.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::model::Gap;
use crate::engine::wording::RouteGap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    DefaultAssumed,
    PartLeftOut,
    RouteLeftOut,
    UnfollowedMount,
    Reflection,
    CustomRoutes,
    UnmountedRouter,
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
        let causes = self.places.iter().map(|(doubt, places)| match doubt {
            Doubt::DefaultAssumed => RouteGap::DefaultAssumed { places },
            Doubt::PartLeftOut => RouteGap::PartLeftOut { places },
            Doubt::RouteLeftOut => RouteGap::RouteLeftOut { places },
            Doubt::UnfollowedMount => RouteGap::UnfollowedMount { places },
            Doubt::Reflection => RouteGap::Reflection { places },
            Doubt::CustomRoutes => RouteGap::CustomRoutes { places },
            Doubt::UnmountedRouter => RouteGap::UnmountedRouter { places },
            Doubt::CutShort => RouteGap::CutShort { places },
        });
        causes.map(Gap::from).collect()
    }
}
