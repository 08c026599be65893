//! Version requirements as npm, Python, Cargo and version files write them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

/// The major, minor and patch numbers of a release. Those that are not written are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Version(pub [u64; 3]);

impl Version {
    const HIGHEST: Self = Self([u64::MAX; 3]);

    /// The first version in a text such as `v22.13.1` or `go version go1.24 linux/amd64`.
    pub fn find_in(text: &str) -> Option<Self> {
        let text = &text[text.find(|it: char| it.is_ascii_digit())?..];
        let end = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
        let numbers = leading_numbers(&text[..end]);
        (!numbers.is_empty()).then(|| Self::padded(&numbers))
    }

    fn padded(numbers: &[u64]) -> Self {
        Self([0, 1, 2].map(|index| numbers.get(index).copied().unwrap_or(0)))
    }

    /// The exclusive upper bound of the versions with this prefix: `[3, 9]` gives 3.10.0.
    fn after(numbers: &[u64]) -> Self {
        let Some((last, first)) = numbers.split_last() else { return Self::HIGHEST };
        Self::padded(&[first, &[last.saturating_add(1)]].concat())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

fn leading_numbers(text: &str) -> Vec<u64> {
    text.split('.').map_while(|part| part.parse().ok()).take(3).collect()
}

/// A version range, such as `3.13`, `22.x`, `^20 || >=22`, `>=3.9,<3.13`, `~=3.11`, `lts/*` or `stable`.
///
/// A bare version is a prefix, so `3.13` matches 3.13.2. A suffix such as `-rc1` is ignored. `Display` prints the
/// original text.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct VersionRange {
    text: String,
    /// A version fits if it meets every condition of one of these.
    alternatives: Vec<Vec<Condition>>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Condition {
    versions: std::ops::Range<Version>,
    is_excluded: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version or a range of versions, such as `3.13`, `22.x` or `>=1.24`")]
pub struct VersionRangeError(String);

impl VersionRange {
    /// Every version.
    pub fn any() -> Self {
        Self { text: "*".into(), alternatives: vec![Vec::new()] }
    }

    /// Whether the first version in this text fits.
    pub fn matches(&self, version: &str) -> bool {
        Version::find_in(version).is_some_and(|version| self.contains(version))
    }

    pub fn contains(&self, version: Version) -> bool {
        let is_met = |condition: &Condition| condition.versions.contains(&version) != condition.is_excluded;
        self.alternatives.iter().any(|conditions| conditions.iter().all(is_met))
    }

    /// The lower bound of each `||` alternative.
    pub fn lower_bounds(&self) -> impl Iterator<Item = Version> {
        self.alternatives.iter().filter_map(|conditions| {
            conditions.iter().filter(|condition| !condition.is_excluded).map(|condition| condition.versions.start).max()
        })
    }
}

impl FromStr for VersionRange {
    type Err = VersionRangeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let lowercase = text.to_lowercase();
        let alternatives = resolve_alias(&lowercase).split("||").map(conditions).collect::<Option<_>>();
        Ok(Self { text: text.into(), alternatives: alternatives.ok_or_else(|| VersionRangeError(text.into()))? })
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn resolve_alias(text: &str) -> &str {
    match text {
        "" | "stable" | "oldstable" | "latest" | "current" | "node" | "system" => "*",
        // From Node 26 on, every major release gets long-term support.
        "lts" | "lts/*" | "lts/latest" => "24 || >=26",
        "lts/-1" => "22 || 24",
        "lts/krypton" => "24",
        "lts/jod" => "22",
        "lts/iron" => "20",
        "lts/hydrogen" => "18",
        "lts/gallium" => "16",
        "lts/fermium" => "14",
        "lts/erbium" => "12",
        other => other,
    }
}

fn conditions(text: &str) -> Option<Vec<Condition>> {
    static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(===?|!=|~=|~>|[<>]=?|[=^~]|)\s*v?((?:[0-9]+|[x*])(?:\.(?:[0-9]+|[x*]))*)(?:[-+_.]?[a-z][\w.+-]*|[-+_][\w.+-]+)?[\s,]*")
            .expect("the pattern is valid")
    });
    let text = match text.split_once(" - ") {
        Some((lowest, highest)) => format!(">={} <={}", lowest.trim(), highest.trim()),
        None => text.trim().to_owned(),
    };
    let (mut rest, mut conditions) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let found = COMPARISON.captures(rest)?;
        conditions.push(condition(&found[1], &leading_numbers(&found[2])));
        rest = &rest[found[0].len()..];
    }
    Some(conditions).filter(|conditions| !conditions.is_empty())
}

fn condition(operator: &str, numbers: &[u64]) -> Condition {
    let lowest = Version::padded(numbers);
    let after_first = |count: usize| Version::after(&numbers[..count.min(numbers.len())]);
    let versions = match operator {
        ">=" => lowest..Version::HIGHEST,
        ">" => after_first(3)..Version::HIGHEST,
        "<" => Version::default()..lowest,
        "<=" => Version::default()..after_first(3),
        "^" => lowest..after_first(numbers.iter().position(|number| *number != 0).map_or(3, |index| index + 1)),
        "~" => lowest..after_first(2),
        "~=" | "~>" => lowest..after_first(numbers.len().max(2) - 1),
        _ => lowest..after_first(3),
    };
    Condition { versions, is_excluded: operator == "!=" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranges_of_each_ecosystem_are_understood() {
        for (text, inside, outside) in [
            ("3.13", "3.13.2", "3.1.3"),
            ("v22.x", "v22.13.1", "23.0.0"),
            ("^20 || >=22", "24.1.0", "21.7.0"),
            ("^0.5.1", "0.5.9", "0.6.0"),
            (">=3.9,<3.13", "3.12.9", "3.13.0"),
            (">= 3.9, != 3.11.*", "3.12.0", "3.11.4"),
            ("~=3.11", "3.14.0", "4.0.0"),
            ("~=3.11.2", "3.11.9", "3.12.0"),
            ("~1.24", "go1.24.3", "1.25.0"),
            ("18 - 20", "20.9.0", "21.0.0"),
            ("3.14.0-rc.1", "3.14.0", "3.14.1"),
            ("lts/*", "24.11.0", "25.0.0"),
            ("lts/Iron", "20.20.0", "22.0.0"),
            ("stable", "1.95.0", "none"),
        ] {
            let range: VersionRange = text.parse().unwrap();
            assert!(range.matches(inside) && !range.matches(outside), "{text}");
            assert_eq!(range.to_string(), text);
        }
        for text in ["nightly", "pypy3.10", ">=", "20 ||", "${{ matrix.node }}"] {
            assert!(text.parse::<VersionRange>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_version_is_either_below_a_bound_or_not(version in [0..4u64, 0..4u64, 0..4u64], bound in "[0-3](\\.[0-3]){0,2}") {
            let fits = |operator: &str| format!("{operator}{bound}").parse::<VersionRange>().unwrap().contains(Version(version));
            prop_assert_ne!(fits("<"), fits(">="));
            prop_assert_ne!(fits("<="), fits(">"));
            prop_assert_ne!(fits("=="), fits("!="));
        }
    }
}
