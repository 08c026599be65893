//! Reads the files, functions and members that a Django or Jinja template refers to.

use crate::engine::languages::templates::{Template, TemplateEngine};
use crate::engine::syntax::facts::Name;

pub(super) static ENGINE: TemplateEngine = TemplateEngine {
    cache_id: "jinja-1",
    read,
    folders: &["templates/", "jinja2/"],
    registering_members: &[
        Name::of("jinja_env"),
        Name::of("filters"),
        Name::of("globals"),
        Name::of("add_template_filter"),
        Name::of("add_template_global"),
        Name::of("add_app_template_filter"),
        Name::of("add_app_template_global"),
    ],
    is_registering_decorator: |decorator| decorator.split('(').next().is_some_and(|name| name.contains("template_")),
    is_tag_library: |path| path.folder_names().any(|folder| folder == "templatetags"),
    generic_views: &[
        (Name::of("ListView"), "_list.html"),
        (Name::of("DetailView"), "_detail.html"),
        (Name::of("CreateView"), "_form.html"),
        (Name::of("UpdateView"), "_form.html"),
        (Name::of("DeleteView"), "_confirm_delete.html"),
    ],
};

const QUERIES: [&str; 5] = [".all", ".count", ".exists", ".first", ".last"];

fn read(text: &str) -> Template {
    let (mut template, mut rest) = (Template::default(), text);
    // An opening delimiter that is never closed is plain text, and so are all later ones of its kind.
    let mut closings = vec!["}}", "%}", "#}"];
    while let Some((_, after)) = rest.split_once('{') {
        rest = after;
        let closing = match after.as_bytes() {
            [b'{', ..] => "}}",
            [b'%', ..] => "%}",
            // `{#` followed by a letter is not a comment, since CSS such as `{#menu` looks the same.
            [b'#', next, ..] if !next.is_ascii_alphabetic() => "#}",
            _ => continue,
        };
        match closings.contains(&closing).then(|| after[1..].split_once(closing)).flatten() {
            Some((_, further)) if closing == "#}" => rest = further,
            Some((code, further)) if code.split_whitespace().next() == Some("comment") => {
                rest = further.split_once("endcomment").map_or("", |(_, further)| further)
            }
            Some((code, further)) => {
                read_code(&mut template, code, closing == "%}");
                rest = further;
            }
            None => closings.retain(|other| *other != closing),
        }
    }
    for names in [&mut template.functions, &mut template.members, &mut template.relations] {
        names.sort_unstable();
        names.dedup();
    }
    template.files.sort_unstable();
    template.files.dedup();
    template
}

fn read_code(template: &mut Template, mut code: &str, is_tag: bool) {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut before = if is_tag { "{%" } else { "" };
    while let Some(first) = code.chars().next() {
        let length = match first {
            '"' | '\'' => code[1..].find(first).map_or(code.len(), |end| end + 2),
            _ if is_in_word(first) => code.find(|c| !is_in_word(c)).unwrap_or(code.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = code.split_at(length);
        code = rest;
        match first {
            '"' | '\'' if token.contains('.') && !token.contains([' ', '{']) => {
                template.files.push(token.trim_matches(first).to_owned())
            }
            // The `-` in `{%-` only trims whitespace.
            _ if first.is_whitespace() || before == "{%" && !is_in_word(first) => continue,
            _ if !is_in_word(first) => {}
            _ if before == "." => {
                template.members.push(Name::of(token));
                template.relations.extend(QUERIES.iter().any(|it| rest.starts_with(it)).then(|| Name::of(token)));
            }
            _ if ["{%", "|", "is", "filter"].contains(&before) || rest.starts_with('(') => {
                template.functions.push(Name::of(token))
            }
            _ => {}
        }
        before = token;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(names: &[&str]) -> Vec<Name> {
        let mut names: Vec<Name> = names.iter().map(|name| Name::of(name)).collect();
        names.sort_unstable();
        names
    }

    #[test]
    fn only_code_counts_and_a_variable_is_no_function() {
        let text = "{%- extends 'deck.html' %} knots | tons <style>@media print{#log{}}</style> {# {{ old() }} #}
            {{ boat.crew|head:'a b.c' }} {% if tide is high %}{{ fare(age) }}
            {% comment %}{{ older() }}{% endcomment %} {{ boat.oars.count }}";
        let expected = Template {
            files: vec!["deck.html".into()],
            functions: names(&["extends", "head", "if", "high", "fare"]),
            members: names(&["crew", "oars", "count"]),
            relations: names(&["oars"]),
        };
        assert_eq!(read(text), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_filter_is_found_whatever_follows_it(name in "[a-zé_]{1,8}", after in "[{}%#|.('\"aé -]{0,40}") {
            let found = read(&["{{ boat|", &name, " }}", &after].concat());
            prop_assert!(found.functions.contains(&Name::of(&name)));
        }
    }
}
