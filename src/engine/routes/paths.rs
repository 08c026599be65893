//! The ways in which frameworks spell a path, turned into one: parameters and wildcards in braces, by name alone.

use std::str::Chars;

use super::value::HOLE;

/// The name of a wildcard, or of a group in a pattern, that has none.
const UNNAMED: &str = "{path}";

/// With exactly one slash between the two, unless one is empty.
pub fn join(prefix: &str, path: &str) -> String {
    if prefix.is_empty() || path.is_empty() {
        return format!("{prefix}{path}");
    }
    format!("{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/'))
}

/// As [`join`], where a router's `/` is its prefix itself.
pub fn join_without_root(prefix: &str, path: &str) -> String {
    if path == "/" && !prefix.is_empty() { prefix.to_owned() } else { join(prefix, path) }
}

/// The text up to the bracket that closes one which was just read.
fn enclosed(characters: &mut Chars, open: char, close: char) -> String {
    let (mut inside, mut depth) = (String::new(), 1);
    while let Some(character) = characters.next() {
        depth += i32::from(character == open) - i32::from(character == close);
        if depth == 0 {
            break;
        }
        inside.push(character);
        if character == '\\' {
            inside.extend(characters.next());
        }
    }
    inside
}

fn take_name(characters: &mut Chars) -> String {
    let name: String = characters.clone().take_while(|next| next.is_alphanumeric() || *next == '_').collect();
    *characters = characters.as_str()[name.len()..].chars();
    name
}

fn take(characters: &mut Chars, prefix: &str) -> bool {
    characters.as_str().strip_prefix(prefix).map(|rest| *characters = rest.chars()).is_some()
}

fn parameter(name: &str) -> String {
    let name: String = name.chars().filter(|character| !"{}/".contains(*character) && *character != HOLE).collect();
    if name.is_empty() { UNNAMED.to_owned() } else { format!("{{{name}}}") }
}

/// `{id:int}`, `{id:[0-9]{2}}`, `{rest...}`, `{*rest}`, `**`
pub fn from_braces(path: &str) -> String {
    let (mut plain, mut characters) = (String::new(), path.chars());
    while let Some(character) = characters.next() {
        match character {
            '{' => match enclosed(&mut characters, '{', '}').split(':').next().unwrap_or("") {
                "$" => {}
                name => plain += &parameter(name.trim_matches(['*', '.', ' '])),
            },
            '*' => {
                take(&mut characters, "*");
                plain += UNNAMED;
            }
            _ => plain.push(character),
        }
    }
    plain
}

/// `<id>`, `<int:id>`, `<regex("a>b"):id>`
pub fn from_angles(path: &str) -> String {
    let (mut plain, mut characters) = (String::new(), path.chars());
    while let Some(character) = characters.next() {
        if character != '<' {
            plain.push(character);
            continue;
        }
        let mut name = String::new();
        while let Some(inner) = characters.next().filter(|inner| *inner != '>') {
            match inner {
                '(' => drop(enclosed(&mut characters, '(', ')')),
                ':' => name.clear(),
                _ => name.push(inner),
            }
        }
        plain += &parameter(name.trim());
    }
    plain
}

/// `:id`, `:id(\d+)`, `:id?`, `*`, `*rest`, `{/:optional}`
pub fn from_colons(path: &str) -> String {
    let (mut plain, mut characters) = (String::new(), path.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' | '*' => {
                let name = take_name(&mut characters);
                if character == ':' && name.is_empty() {
                    plain.push(':');
                    continue;
                }
                if take(&mut characters, "(") {
                    enclosed(&mut characters, '(', ')');
                }
                take(&mut characters, "+");
                plain += &parameter(&name);
            }
            '(' if take(&mut characters, ".*)") || take(&mut characters, "*)") => plain += UNNAMED,
            '\\' => plain.extend(characters.next()),
            '{' | '}' | '(' | ')' | '?' => {}
            _ => plain.push(character),
        }
    }
    plain
}

/// A regular expression. Each group, and each run of anything that is not literal, is a parameter.
pub fn from_pattern(pattern: &str) -> String {
    let mut plain = String::new();
    // Groups that only enclose are read in place of their brackets, so that nothing here recurses.
    let mut characters = pattern.chars();
    let open = |plain: &mut String| {
        if !plain.ends_with('}') {
            plain.push_str(UNNAMED);
        }
    };
    while let Some(character) = characters.next() {
        match character {
            '^' | '$' | '?' | ')' | '*' | '+' => {}
            '(' if take(&mut characters, "?:") => {}
            '(' => {
                let inside = characters.clone();
                let group = enclosed(&mut characters, '(', ')');
                let name = group.strip_prefix("?P<").or(group.strip_prefix("?<")).and_then(|rest| rest.split_once('>'));
                match name {
                    Some((name, _)) => plain += &parameter(name),
                    None if group.starts_with('?') => {}
                    None if group.contains("(?P<") => characters = inside,
                    None => plain += UNNAMED,
                }
            }
            '[' => {
                enclosed(&mut characters, '[', ']');
                open(&mut plain);
            }
            '{' => drop(enclosed(&mut characters, '{', '}')),
            '.' if characters.as_str().starts_with(['*', '+']) => open(&mut plain),
            '\\' => match characters.next() {
                Some('A' | 'Z' | 'b') | None => {}
                Some(class) if class.is_alphabetic() => open(&mut plain),
                Some(escaped) => plain.push(escaped),
            },
            _ => plain.push(character),
        }
    }
    plain
}

/// Leaves out what is unknown, unless it is a segment in the midst of a path, which then counts as a parameter.
pub(super) fn without_holes(path: &str) -> String {
    let mut plain = String::new();
    for character in path.chars() {
        match character {
            HOLE if plain.ends_with('/') && plain.len() > 1 => plain.push_str("{unknown}"),
            HOLE => {}
            '/' if plain.ends_with('/') => {}
            _ => plain.push(character),
        }
    }
    plain
}

/// Whether a request for `path` can begin with `prefix`, by whole segments.
pub(super) fn covers(prefix: &str, path: &str) -> bool {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    let may_match = |wanted: &str, found: &str| wanted == found || wanted.contains('{') || found.contains('{');
    prefix.split('/').filter(|wanted| !wanted.is_empty()).all(|wanted| match segments.next() {
        Some(found) => may_match(wanted, found),
        None => wanted == UNNAMED,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn converters_and_patterns_are_dropped() {
        assert_eq!(from_braces("/a/{id:[0-9]{2}}/{rest...}/{$}"), "/a/{id}/{rest}/");
        assert_eq!(from_angles("/<int:id>/<regex('a>b:'):name>.<kind>"), "/{id}/{name}.{kind}");
        assert_eq!(from_colons(r"/:id(\d+)/:key(*)/:page?{/:more}/*"), "/{id}/{key}/{page}/{more}/{path}");
        assert_eq!(from_pattern(r"^a/(?P<id>[^/.]+)(?:/(\d+))?/b\.json$"), "a/{id}/{path}/b.json");
    }

    #[test]
    fn a_prefix_covers_whole_segments() {
        assert!(covers("/api", "/api/books") && covers("/{shop}/admin", "/north/admin") && covers("", "/"));
        assert!(!covers("/api", "/apiary") && !covers("/api/books", "/api"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_spelling_gives_the_same_path(segments in prop::collection::vec(("[a-z]{1,4}", any::<bool>()), 0..5)) {
            let spelt = |before: &str, after: &str| -> String {
                let segment = |(name, varies): &(String, bool)| if *varies { format!("/{before}{name}{after}") } else { format!("/{name}") };
                segments.iter().map(segment).collect()
            };
            let plain = spelt("{", "}");
            prop_assert_eq!(&from_braces(&spelt("{", ":int}")), &plain);
            prop_assert_eq!(&from_angles(&spelt("<int:", ">")), &plain);
            prop_assert_eq!(&from_colons(&spelt(":", r"(\d+)")), &plain);
            prop_assert_eq!(&from_pattern(&spelt("(?P<", ">[^/]+)")), &plain);
            prop_assert!(covers(&plain, &join(&plain, "more")));
        }

        #[test]
        fn no_text_is_too_odd_to_read(path in r"([(){}<>\[\]:*?/\\.é]|\(\?P<|a){0,16}") {
            for read in [from_braces, from_angles, from_colons, from_pattern] {
                prop_assert!(!without_holes(&read(&path)).contains("//"));
            }
        }
    }
}
