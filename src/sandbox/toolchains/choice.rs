//! Chooses which of the available versions of a tool to use.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::catalog::Tool;
use crate::engine::tools::provision::{Version, VersionRange};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The one that `PATH` leads to.
    Path,
    /// Another installation on the machine, by the folder that holds its `bin`.
    Installed(PathBuf),
    Cache,
    Channel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub version: Version,
    /// The version as its makers write it.
    pub text: String,
    pub origin: Origin,
}

impl Candidate {
    /// `None` for anything but numbers and dots, such as a release candidate.
    pub fn release(text: &str, origin: Origin) -> Option<Self> {
        let is_release = text.split('.').all(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()));
        let version = Version::find_in(text).filter(|_| is_release)?;
        Some(Self { version, text: text.to_owned(), origin })
    }
}

fn series(tool: &Tool, Version([major, minor, _]): Version) -> (u64, u64) {
    if tool.has_minor_series { (major, minor) } else { (0, major) }
}

/// The newest version in the range that is below the tool's `preferred_below`. If there is none, the newest version of
/// the oldest release series in the range.
pub fn best_fit<'a>(tool: &Tool, range: &VersionRange, candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    let fitting = || candidates.iter().filter(|candidate| range.contains(candidate.version));
    let preferred = fitting().filter(|candidate| tool.preferred_below.is_none_or(|limit| candidate.version < limit));
    preferred
        .max_by_key(|candidate| candidate.version)
        .or_else(|| fitting().min_by_key(|candidate| (series(tool, candidate.version), Reverse(candidate.version))))
}

/// Chooses a substitute when no version is in the range: one from the requested release series, or else from the
/// nearest later series within `tool.reach`. It prefers a version that is not older than requested, and then one that
/// needs no download.
pub fn neighbour<'a>(tool: &Tool, range: &VersionRange, candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    let rank = |candidate: &Candidate, wanted: Version| {
        let (own, asked) = (series(tool, candidate.version), series(tool, wanted));
        let distance = own.1.checked_sub(asked.1).filter(|distance| own.0 == asked.0 && *distance <= tool.reach)?;
        Some((distance, candidate.version < wanted, candidate.origin == Origin::Channel, Reverse(candidate.version)))
    };
    let ranked = candidates.iter().filter_map(|candidate| {
        Some((range.lower_bounds().filter_map(|wanted| rank(candidate, wanted)).min()?, candidate))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::super::catalog::TOOLCHAINS;
    use super::*;

    #[test]
    fn a_fitting_version_comes_before_a_neighbour_and_a_distant_one_is_none() {
        let pythons = "3.12.9 3.13.1 3.13.5 3.14.0 3.14.2 3.15.0 3.16.0rc1";
        for (name, versions, range, expected) in [
            ("python", pythons, ">=3.9", Some("3.13.5")),
            ("python", pythons, ">=3.14", Some("3.14.2")),
            ("python", pythons, "3.13.2", Some("3.13.5")),
            ("python", pythons, "3.16", None),
            ("python", pythons, "3.11", None),
            ("node", "20.20.0 22.12.0 24.1.0", "22.13", Some("22.12.0")),
            ("node", "20.20.0", "22.13", None),
            ("go", "1.19.9 1.22.1 1.23.0", "1.20", Some("1.22.1")),
        ] {
            let tool = TOOLCHAINS.iter().find(|tool| tool.name == name).unwrap();
            let all: Vec<_> =
                versions.split(' ').filter_map(|text| Candidate::release(text, Origin::Channel)).collect();
            let range: VersionRange = range.parse().unwrap();
            let chosen = best_fit(tool, &range, &all).or_else(|| neighbour(tool, &range, &all));
            assert_eq!(chosen.map(|chosen| chosen.text.as_str()), expected, "{name} {range}");
        }
    }
}
