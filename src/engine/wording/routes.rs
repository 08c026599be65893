//! Gaps in the list of endpoints, and in what a change means for them.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::phrases::listed;
use crate::engine::model::{Gap, GapKind, RepoPath};

/// Why the list of routes, or a change's effect on them, may be incomplete.
pub enum RouteGap<'a> {
    DefaultAssumed { places: &'a BTreeSet<String> },
    PartLeftOut { places: &'a BTreeSet<String> },
    RouteLeftOut { places: &'a BTreeSet<String> },
    UnfollowedMount { places: &'a BTreeSet<String> },
    Reflection { places: &'a BTreeSet<String> },
    CustomRoutes { places: &'a BTreeSet<String> },
    UnmountedRouter { places: &'a BTreeSet<String> },
    CutShort { places: &'a BTreeSet<String> },
    NoThread { error: &'a dyn Display },
    UnreadFramework { path: &'a RepoPath, package: &'a str },
    UnreadRoutes { places: &'a BTreeSet<String>, endpoints: &'a BTreeSet<String> },
    UnreadDescription { places: &'a BTreeSet<String> },
    StartUpCode { places: &'a BTreeSet<String> },
    UnlinkedTemplate { template: &'a RepoPath },
}

impl From<RouteGap<'_>> for Gap {
    fn from(cause: RouteGap) -> Self {
        match cause {
            RouteGap::DefaultAssumed { places } => Gap::new(
                GapKind::DynamicPath,
                at_places("A path is set at run time, and its default is assumed", places),
            ),
            RouteGap::PartLeftOut { places } => Gap::new(
                GapKind::DynamicPath,
                at_places("Part of a path is known only at run time, and is left out", places),
            ),
            RouteGap::RouteLeftOut { places } => Gap::new(
                GapKind::DynamicPath,
                at_places("A route is not listed, since its path is known only at run time", places),
            ),
            RouteGap::UnfollowedMount { places } => Gap::new(
                GapKind::UnfollowedMount,
                at_places("What is mounted could not be followed, so routes may be missing", places),
            ),
            RouteGap::Reflection { places } => Gap::new(
                GapKind::UnfollowedMount,
                at_places("Code that is chosen at run time may add routes that are not listed", places),
            ),
            RouteGap::CustomRoutes { places } => Gap::new(
                GapKind::CustomRouter,
                at_places("A router defines its own routes, and only the standard ones are listed", places),
            ),
            RouteGap::UnmountedRouter { places } => Gap::new(
                GapKind::UnmountedRouter,
                at_places("Nothing was seen to mount a router, so its paths may lack a prefix", places),
            ),
            RouteGap::CutShort { places } => Gap::new(
                GapKind::RoutesCutShort,
                at_places("Code is too large or too deep to follow in full, so routes may be missing", places),
            ),
            RouteGap::NoThread { error } => {
                Gap::new(GapKind::RoutesCutShort, format!("No thread could be started to look for endpoints: {error}."))
            }
            RouteGap::UnreadFramework { path, package } => Gap::new(
                GapKind::UnreadFramework,
                format!("`{path}` uses `{package}`. Sprag does not read its routes, so they are not listed."),
            ),
            RouteGap::UnreadRoutes { places, endpoints } => {
                let places = listed(places);
                let endpoints = listed(endpoints);
                Gap::new(
                    GapKind::UnreadRoutes,
                    format!(
                        "The routes at {places} could not be followed. Check whether these are still served: \
                         {endpoints}."
                    ),
                )
            }
            RouteGap::UnreadDescription { places } => Gap::new(
                GapKind::UnfollowedMount,
                at_places("Routes are made from an OpenAPI description that Sprag could not find or read", places),
            ),
            RouteGap::StartUpCode { places } => {
                let places = listed(places);
                Gap::new(
                    GapKind::StartUpCode,
                    format!(
                        "The code at {places} is run or handed to a library at start-up. Sprag cannot tell which \
                         endpoints it affects."
                    ),
                )
            }
            RouteGap::UnlinkedTemplate { template } => Gap::new(
                GapKind::UnlinkedTemplate,
                format!("Sprag cannot tell which endpoints render `{template}`, if any."),
            ),
        }
    }
}

fn at_places(statement: &str, places: &BTreeSet<String>) -> String {
    format!("{statement}: {}.", listed(places))
}
