//! Recognises strings that name a URL, a module or a file.

use std::ops::Range;

use crate::engine::syntax::ancillary;
use crate::engine::syntax::facts::LiteralKind;

const LONGEST: usize = 300;
const HTTP_METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
/// Code that shows that the next string names a folder, as in `HERE / "prompts"` or `listdir("prompts")`.
const BEFORE_A_FOLDER: [&str; 10] =
    ["/", "dirname,", "listdir(", "scandir(", "readdir(", "readdirSync(", "ReadDir(", "read_dir(", "walk(", "Path("];
const FILE_ENDINGS: [&str; 26] = [
    "md",
    "markdown",
    "mdx",
    "rst",
    "adoc",
    "txt",
    "html",
    "htm",
    "jinja",
    "jinja2",
    "j2",
    "tmpl",
    "ejs",
    "hbs",
    "pug",
    "sql",
    "json",
    "yaml",
    "yml",
    "toml",
    "ini",
    "csv",
    "xml",
    "graphql",
    "properties",
    "proto",
];

/// A string literal's content as written: without its prefix and quotes, but with its escapes.
pub fn unquote(literal: &str) -> &str {
    let quoted = literal.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '#').trim_end_matches('#');
    let within = |quote| quoted.strip_prefix(quote)?.strip_suffix(quote);
    ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find_map(within).unwrap_or(literal)
}

/// Classifies the string at these bytes. A URL also gets its HTTP method and any appended part from the surrounding
/// code.
pub(super) fn read(source: &str, bytes: Range<usize>, names_code: bool) -> Option<(LiteralKind, String)> {
    let content = unquote(source.get(bytes.clone())?);
    if names_a_folder(&source[..bytes.start], content) {
        return Some((LiteralKind::Document, format!("./{content}")));
    }
    if content.len() <= LONGEST && ancillary::may_name(content) {
        return Some((LiteralKind::Document, with_holes(content)));
    }
    let (kind, mut text) = classify(content, names_code)?;
    if kind == LiteralKind::Url {
        if source[bytes.end..].trim_start().starts_with(['+', '.']) && text.ends_with('/') {
            text.push_str("{}");
        }
        text = with_http_method(&source[..bytes.start], &text);
    }
    Some((kind, text))
}

/// Puts the HTTP method before a request's target if the preceding code shows it, as `client.post(` does.
pub fn with_http_method(code_before: &str, target: &str) -> String {
    let before = code_before.trim_end().strip_suffix('(').unwrap_or_default();
    let callee = &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    match HTTP_METHODS.iter().find(|method| method.eq_ignore_ascii_case(callee)) {
        Some(method) => format!("{method} {target}"),
        None => target.to_owned(),
    }
}

fn names_a_folder(before: &str, content: &str) -> bool {
    let before = before.trim_end();
    before.ends_with(['/', ',', '('])
        && BEFORE_A_FOLDER.iter().any(|context| before.ends_with(context))
        && !content.starts_with('/')
        && (1..=LONGEST).contains(&content.len())
        && content.chars().all(|c| c.is_alphanumeric() || "_-/".contains(c))
}

/// Whether a string is a relative path, a glob with a folder, or a path below a folder of documents.
fn is_path(content: &str) -> bool {
    content.starts_with("./")
        || content.starts_with("../")
        || content.contains("/*")
        || content.contains("*.{")
        || content.contains("docs/")
        || content.contains("doc/")
}

/// What the content of a string may name.
pub(super) fn classify(content: &str, names_code: bool) -> Option<(LiteralKind, String)> {
    if content.is_empty() || content.len() > LONGEST {
        return None;
    }
    let has_any = |[a, b, c]: [u8; 3]| memchr::memchr3(a, b, c, content.as_bytes()).is_some();
    if !has_any(*b"./:") && content != "docs" || has_any(*b"\n<<") {
        return None;
    }
    let ending = content.rsplit_once('.').map(|(_, ending)| ending);
    if let Some(path) = url_path(content).filter(|_| !ending.is_some_and(|ending| FILE_ENDINGS[..5].contains(&ending)))
    {
        return Some((LiteralKind::Url, path));
    }
    if content.contains(' ') {
        return None;
    }
    if ending.is_some_and(|ending| FILE_ENDINGS.contains(&ending))
        || content.trim_matches(['.', '/']) == "docs"
        || is_path(content)
    {
        return Some((LiteralKind::Document, with_holes(content)));
    }
    let dotted = content.split(['{', '%']).next().filter(|dotted| names_code && dotted.contains(['.', ':']))?;
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let is_open = dotted.len() < content.len();
    let parts = dotted.strip_suffix('.').unwrap_or(dotted);
    (parts.split(['.', ':']).all(is_name) && (!is_open || dotted.ends_with('.')))
        .then(|| (LiteralKind::Module, dotted.replace(':', ".")))
}

fn url_path(content: &str) -> Option<String> {
    if !content.starts_with(['/', '{', '$', '%', '#', 'h']) || !content.contains('/') {
        return None;
    }
    let text = with_holes(content);
    let path = match text.strip_prefix("http://").or(text.strip_prefix("https://")) {
        Some(address) => &address[address.find('/')?..],
        None => &text,
    };
    let path = path.split(['?', '#']).next()?;
    (path.trim_start_matches("{}").starts_with('/') && !path.contains([' ', '\\'])).then(|| path.to_owned())
}

/// Replaces each interpolation or format specifier with `{}`.
fn with_holes(content: &str) -> String {
    let (mut text, mut depth) = (String::with_capacity(content.len()), 0_usize);
    let mut characters = content.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '$' | '#' if characters.peek() == Some(&'{') => {}
            '{' => depth += 1,
            '}' if depth > 0 => {
                depth -= 1;
                text.push_str(if depth == 0 { "{}" } else { "" });
            }
            _ if depth > 0 => {}
            '%' if characters.next_if(|verb| "sdv".contains(*verb)).is_some() => text.push_str("{}"),
            _ => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_told_apart() {
        let url = |path: &str| Some((LiteralKind::Url, path.to_owned()));
        assert_eq!(classify("/books/${book.id}/stars?fresh=1", false), url("/books/{}/stars"));
        assert_eq!(classify("http://localhost:8000/books/%d", false), url("/books/{}"));
        assert_eq!(classify("{base}/books", false), url("{}/books"));
        assert_eq!(classify("shop.main:app", true), Some((LiteralKind::Module, "shop.main.app".into())));
        assert_eq!(classify("shop.plugins.{name}", true), Some((LiteralKind::Module, "shop.plugins.".into())));
        assert_eq!(classify("mail/{kind}.html", true), Some((LiteralKind::Document, "mail/{}.html".into())));
        assert_eq!([classify("1.5", true), classify("Done. Next", true), classify("a.b", false)], [None, None, None]);
    }
}
