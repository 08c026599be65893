//! Test tiers, from unit to end-to-end, and how a test's tier is determined.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::TierPaths;
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::RepoPath;
use crate::engine::syntax::lists::any_word_pattern;

/// Lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    #[default]
    Unit,
    Component,
    Integration,
    Contract,
    E2e,
}

const NAMES: &str = "(unit|component|integration|contract|e2e)";

/// Matches a tier in a mark: `@e2e`, `@pytest.mark.e2e`, `@Tag("e2e")`, `:e2e` or `#[e2e]`. Arguments of other
/// decorators do not count.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = any_word_pattern(CONVENTIONS.tag_prefixes);
    let labelled = r#"(?:tag|tags|group|groups|category|tier|type|attr|feature)\b.*?\b"#;
    pattern(&format!(r#"(?:^[@#\[:"']*(?:[\w.]+\.)?|\b{prefixes}|{labelled}){NAMES}(?:_?tests?)?\b"#))
});

/// Matches a tier in prose: `@e2e`, `[e2e]`, `@group e2e`, `tier: e2e`, a build constraint, or the type of an
/// OpenFastTrace tag.
static IN_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    let directives = any_word_pattern(CONVENTIONS.tag_directives);
    pattern(&format!(
        r"(?:(?:^|\s)@(?:group\s+|tag\s+)?|\[|\btier\W{{1,4}}|{directives}\s+){NAMES}\b|\[\s*([is]test)\s*(?:->|~)"
    ))
});

/// Matches a tier that a requirement asks for: `(e2e)`, `(non_functional, e2e)`, `[e2e]`, `@e2e`, `tier: e2e` or
/// `needs an e2e test`.
static ASKED: LazyLock<Regex> = LazyLock::new(|| {
    let bracketed = format!(r"[(\[`](?:[\w-]+,\s*)*{NAMES}(?: tests?)?(?:,\s*[\w-]+)*[)\]`]");
    pattern(&format!(r"{bracketed}|(?:@|\btier\W{{1,4}}){NAMES}\b|\b(?:needs|requires) an? {NAMES} test"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!(
        "(?i){}",
        source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9a-z_]").replace(r"\W", "[ :=*`]")
    ))
    .expect("a valid pattern")
}

impl Tier {
    const ALL: [Self; 5] = [Self::Unit, Self::Component, Self::Integration, Self::Contract, Self::E2e];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unit => "unit",
            Self::Component => "component",
            Self::Integration => "integration",
            Self::Contract => "contract",
            Self::E2e => "e2e",
        }
    }

    /// Parses a tier's name, or OpenFastTrace's equivalent (`utest`, `itest` or `stest`).
    pub(super) fn named(name: &str) -> Option<Self> {
        let names = Self::ALL.map(|tier| (tier.name(), tier));
        let mut names =
            names.into_iter().chain([("utest", Self::Unit), ("itest", Self::Integration), ("stest", Self::E2e)]);
        names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, tier)| tier)
    }

    /// Finds a tier in a decorator, annotation, attribute or tag.
    pub(super) fn of_mark(mark: &str) -> Option<Self> {
        Self::captured(&MARK, mark)
    }

    /// Finds a tier in a title, comment or docstring.
    pub(super) fn of_prose(text: &str) -> Option<Self> {
        Self::captured(&IN_PROSE, text)
    }

    /// The tier that a requirement's line asks for.
    pub(super) fn asked_in(line: &str) -> Option<Self> {
        Self::captured(&ASKED, line)
    }

    /// The tier of the nearest folder that is named after one.
    fn of_folder(file: &RepoPath) -> Option<Self> {
        let tier_of = |folder: &str| {
            let folder = folder.trim_matches('_').to_ascii_lowercase();
            let name = folder.strip_suffix("tests").or(folder.strip_suffix("test")).unwrap_or(&folder);
            Self::named(name.trim_end_matches(['_', '-']))
        };
        file.folder_names().rev().find_map(tier_of)
    }

    fn captured(pattern: &Regex, text: &str) -> Option<Self> {
        let found = pattern.is_match(text).then(|| pattern.captures(text))??;
        Self::named(found.iter().skip(1).flatten().next()?.as_str())
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl TierPaths {
    /// Decides a test's tier: by the settings, else by a tag, else by a folder's name. If several tiers in the settings
    /// match, the highest wins, so that `unit: [tests]` can be combined with narrower globs.
    pub(super) fn decide(&self, file: &RepoPath, tagged: impl FnOnce() -> Option<Tier>) -> Tier {
        let globs = [&self.unit, &self.component, &self.integration, &self.contract, &self.e2e];
        let listed = Tier::ALL.into_iter().zip(globs).rev().find(|(_, globs)| globs.matches(file));
        listed.map(|(tier, _)| tier).or_else(tagged).or_else(|| Tier::of_folder(file)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_gives_a_tier_and_a_mere_word_does_not() {
        for mark in ["@pytest.mark.e2e", "@Tag(\"e2e\")", ":e2e", "#[Group('e2e')]", "@E2ETest", "type: :e2e"] {
            assert_eq!(Tier::of_mark(mark), Some(Tier::E2e), "{mark}");
        }
        for mark in ["@pytest.mark.parametrize(\"a\", [\"contract\"])", "@patch(\"shop.contract\")", "@e2e_helper"] {
            assert_eq!(Tier::of_mark(mark), None, "{mark}");
        }
        for prose in ["pays @integration", "[integration] pays", "* @group integration", "[itest->req~a~1]"] {
            assert_eq!(Tier::of_prose(prose), Some(Tier::Integration), "{prose}");
        }
        assert_eq!(Tier::of_prose("signs a contract with ann@e2e.example"), None);
    }

    #[test]
    fn a_requirement_asks_for_a_tier_in_so_many_words() {
        for line in ["(e2e) A basket is paid.", "A basket is paid. Tier: e2e", "(must, E2E)", "Needs an e2e test."] {
            assert_eq!(Tier::asked_in(line), Some(Tier::E2e), "{line}");
        }
        assert_eq!(Tier::asked_in("A contract has a unit price (per unit)."), None);
    }

    #[test]
    fn the_nearest_folder_decides() {
        let tier = |path: &str| Tier::of_folder(&path.into());
        assert_eq!(tier("tests/e2e/component/a.js"), Some(Tier::Component));
        assert_eq!(tier("src/integrationTest/java/A.java"), Some(Tier::Integration));
        assert_eq!(tier("src/components/e2e.test.js"), None);
    }
}
