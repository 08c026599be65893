//! Converts each framework's path syntax to one form, in which parameters and wildcards are just a name in braces.

use std::str::Chars;

use super::value::UNKNOWN_PART;

/// The placeholder for an unnamed wildcard or an unnamed group in a regular expression.
const UNNAMED: &str = "{path}";

/// Joins two paths with exactly one slash between them, unless one is empty.
pub fn join(prefix: &str, path: &str) -> String {
    if prefix.is_empty() || path.is_empty() {
        return format!("{prefix}{path}");
    }
    format!("{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/'))
}

/// Like [`join`], but the path `/` gives the prefix itself, with no trailing slash added.
pub fn join_without_root(prefix: &str, path: &str) -> String {
    if path == "/" && !prefix.is_empty() { prefix.to_owned() } else { join(prefix, path) }
}

/// Consumes and returns the text up to the matching closing bracket. The opening bracket has already been read.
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
    let name: String =
        name.chars().filter(|character| !"{}/".contains(*character) && *character != UNKNOWN_PART).collect();
    if name.is_empty() { UNNAMED.to_owned() } else { format!("{{{name}}}") }
}

/// Converts the brace syntax: `{id:int}`, `{id:[0-9]{2}}`, `{rest...}`, `{*rest}` and `**`.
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

/// Converts the angle bracket syntax: `<id>`, `<int:id>` and `<regex("a>b"):id>`.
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

/// Converts the colon syntax: `:id`, `:id(\d+)`, `:id?`, `*`, `*rest` and `{/:optional}`.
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

/// Converts the colon syntax, in which a parameter may be followed by a constraint in brackets: `:id<int>`,
/// `:id{[0-9]+}`.
pub fn from_constrained_colons(path: &str, open: char, close: char) -> String {
    let (mut bare, mut characters) = (String::new(), path.chars());
    while let Some(character) = characters.next() {
        bare.push(character);
        if character == ':' {
            bare += &take_name(&mut characters);
            if take(&mut characters, open.encode_utf8(&mut [0; 4])) {
                enclosed(&mut characters, open, close);
            }
        }
    }
    from_colons(&bare)
}

/// Converts a regular expression. Each group, and each run of non-literal syntax, becomes a parameter.
pub fn from_pattern(pattern: &str) -> String {
    let mut plain = String::new();
    // A group that only wraps other syntax is read inline, ignoring its parentheses, so no recursion is needed.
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

/// Removes the parameter names from a path, since they do not affect the API contract.
pub fn without_names(path: &str) -> String {
    path.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("{}")
}

/// Removes the unknown parts of a path. One that starts a segment other than the first becomes `{unknown}`.
pub(super) fn without_holes(path: &str) -> String {
    let mut plain = String::new();
    for character in path.chars() {
        match character {
            UNKNOWN_PART if plain.ends_with('/') && plain.len() > 1 => plain.push_str("{unknown}"),
            UNKNOWN_PART => {}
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
            prop_assert_eq!(&from_constrained_colons(&spelt(":", "{[0-9]{2}}"), '{', '}'), &plain);
            prop_assert_eq!(&from_constrained_colons(&spelt(":", "<min(1)>?"), '<', '>'), &plain);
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
