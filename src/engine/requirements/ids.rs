//! Finds ids in text. An id is a whole token: `REQ-1` is in neither `REQ-1.2` nor `PREREQ-1`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Conventions;

static USUAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:REQ|TC|FEAT|F)-[0-9]+(?:[-.][0-9]+)*"));
static LOCAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\pL\pN_][\pL\pN_.-]*:R[0-9]+(?:\.[0-9]+)*"));
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z]+~[\pL\pN][\pL\pN_.-]*~[0-9]+"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[\s*[A-Za-z]+(?:~[^\s\]>]*~[0-9]+)?\s*->([^\]]*)\]"));
static RELATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"@relation[({]([^)}]*)[)}]"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    pub id: &'a str,
    pub start: usize,
    /// False for `billing:R1`, and for `req~a~1` outside a tag: such text is an id only where an index declares it.
    pub is_certain: bool,
    pub extent: Extent,
}

/// The code that an id marker applies to. Only StrictDoc's markers state this explicitly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Symbol,
    File,
    RangeStart,
    RangeEnd,
}

pub struct IdFinder {
    custom: Vec<Regex>,
}

impl IdFinder {
    pub fn new(conventions: Conventions<'_>) -> Self {
        let mut finder = Self { custom: conventions.id_patterns.iter().map(|pattern| pattern.0.clone()).collect() };
        // Anything that the settings list as a requirement is an id, whatever its form.
        let listed = conventions.areas.values().flat_map(|area| &area.requirements).map(|id| id.trim());
        let mut unusual: Vec<&str> = listed.filter(|id| !id.is_empty() && finder.opening(id) != Some(id)).collect();
        unusual.sort_by_key(|id| std::cmp::Reverse(id.len()));
        if !unusual.is_empty() {
            finder.custom.extend(Regex::new(&unusual.into_iter().map(regex::escape).collect::<Vec<_>>().join("|")));
        }
        finder
    }

    /// Returns the ids in the text, in order. If ids overlap, the one that starts first wins, then the longest.
    pub fn find<'a>(&self, text: &'a str) -> Vec<Mention<'a>> {
        let mut found = if text.contains("@relation") { relations(text) } else { Vec::new() };
        let mut add = |pattern: &Regex, is_certain: &dyn Fn(usize) -> bool| {
            for id in pattern.find_iter(text).filter(|id| is_whole(text, id.range())) {
                let (id, start) = (id.as_str(), id.start());
                found.push(Mention { id, start, is_certain: is_certain(start), extent: Extent::Symbol });
            }
        };
        self.custom.iter().for_each(|pattern| add(pattern, &|_| true));
        if text.contains('-') {
            add(&USUAL, &|_| true);
        }
        if text.contains(":R") {
            add(&LOCAL, &|_| false);
        }
        if text.contains('~') {
            let tags: Vec<Range<usize>> = TAG.captures_iter(text).filter_map(|tag| Some(tag.get(1)?.range())).collect();
            add(&ITEM, &|start| tags.iter().any(|tag| tag.contains(&start)));
        }
        found.sort_by_key(|mention| (mention.start, std::cmp::Reverse(mention.id.len())));
        found.dedup_by(|later, kept| later.start < kept.start + kept.id.len());
        found
    }

    /// Returns the id that the text begins with. A bare `R1` counts here too.
    pub fn opening<'a>(&self, text: &'a str) -> Option<&'a str> {
        let word = text.split([' ', '\t']).next().unwrap_or_default().trim_end_matches(['_', '*', ':', '.']);
        let at_start = |text: &'a str| self.find(text).first().filter(|first| first.start == 0).map(|first| first.id);
        at_start(text).or_else(|| at_start(word)).or_else(|| bare(word))
    }
}

/// `R1` or `R1.2` at the start of a word.
fn bare(word: &str) -> Option<&str> {
    let digits = word.strip_prefix('R').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))?;
    let length = digits.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(digits.len());
    let id = word[..=length].trim_end_matches('.');
    is_whole(word, 0..id.len()).then_some(id)
}

pub fn is_bare(id: &str) -> bool {
    bare(id) == Some(id)
}

/// An OpenFastTrace id without its revision; any other id as it is.
pub fn without_revision(id: &str) -> &str {
    id.rsplit_once('~').map(|(name, _)| name).filter(|name| name.contains('~')).unwrap_or(id)
}

fn is_whole(text: &str, id: Range<usize>) -> bool {
    !continues(text[..id.start].chars().rev()) && !continues(text[id.end..].chars())
}

/// Whether the adjacent characters, given nearest first, continue the token.
fn continues(mut outward: impl Iterator<Item = char>) -> bool {
    // Chinese and Japanese use no spaces, so treat their characters as token boundaries.
    let is_word = |c: char| c == '_' || (c.is_alphanumeric() && c < '\u{2e80}');
    match outward.next() {
        Some('-' | '~') => outward.next().is_some_and(is_word),
        Some('.') => outward.next().is_some_and(|c| c.is_ascii_digit()),
        next => next.is_some_and(is_word),
    }
}

/// StrictDoc's `@relation(SRS-1, SRS-2, scope=function)`, whose ids may have any form.
fn relations(text: &str) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    for list in RELATION.captures_iter(text).filter_map(|marker| marker.get(1)) {
        let scope = list.as_str().split(',').find_map(|part| part.trim().strip_prefix("scope="));
        let extent = match scope {
            Some("file") => Extent::File,
            Some("range_start") => Extent::RangeStart,
            Some("range_end") => Extent::RangeEnd,
            _ => Extent::Symbol,
        };
        let mut start = list.start();
        for part in list.as_str().split(',') {
            let id = part.trim();
            // Prisma's `@relation(fields: [a, b])` and `@relation("name")` are not markers.
            let is_id = id.starts_with(char::is_alphabetic)
                && id.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
                && (scope.is_some() || id.contains(|c: char| c.is_ascii_digit() || c == '-'));
            if is_id {
                found.push(Mention {
                    id,
                    start: start + part.len() - part.trim_start().len(),
                    is_certain: true,
                    extent,
                });
            }
            start += part.len() + 1;
        }
    }
    found
}

#[cfg(test)]
impl IdFinder {
    pub fn usual() -> Self {
        Self { custom: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn certain(text: &str) -> Vec<&str> {
        let finder = IdFinder { custom: vec![pattern(r"STORY-\d+"), pattern(r"SYS-REQ-\d+")] };
        finder.find(text).into_iter().filter(|mention| mention.is_certain).map(|mention| mention.id).collect()
    }

    #[test]
    fn ids_are_whole_tokens() {
        assert_eq!(
            certain("REQ-1. (TC-2,F-3.1) @FEAT-4-5: 要件STORY-6を"),
            ["REQ-1", "TC-2", "F-3.1", "FEAT-4-5", "STORY-6"]
        );
        assert_eq!(certain("SYS-REQ-7"), ["SYS-REQ-7"]);
        assert!(certain("UTF-8 PREREQ-1 X-REQ-1 REQ-1a REQ-1_b REQ-1.2x REQ- req-1 STORY-6.1").is_empty());
    }

    #[test]
    fn tags_of_other_tools_are_read() {
        assert_eq!(certain("[impl->dsn~a.b~1] [ utest -> req~c~2 ] req~d~3"), ["dsn~a.b~1", "req~c~2"]);
        assert_eq!(certain("[impl~own~1->dsn~a~1>>utest] [impl->req~a~1, req~b~1]"), ["dsn~a~1", "req~a~1", "req~b~1"]);
        assert_eq!(certain("@relation(SRS_1, REQ-2, scope=function, role=Test)"), ["SRS_1", "REQ-2"]);
        assert!(certain("@relation(fields: [a, b, c], references: [id])").is_empty());
        assert_eq!(IdFinder::usual().find("@relation(REQ-2, scope=file)")[0].extent, Extent::File);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn mentions_stand_where_they_say_and_never_overlap(
            text in r"(REQ-1|F-2\.3|a~b~1|a:R1|R1|\[x->|\]|@relation\(|\)|scope=file|[-.,_ é書]){0,12}",
        ) {
            let mut end = 0;
            for mention in IdFinder::usual().find(&text) {
                prop_assert!(mention.start >= end && text[mention.start..].starts_with(mention.id));
                end = mention.start + mention.id.len();
            }
            prop_assert!(IdFinder::usual().opening(&text).is_none_or(|id| text.starts_with(id)));
        }
    }
}
