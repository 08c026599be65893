//! The grammar of arguments. They are data: none reaches a shell.

use super::CommandError;
use crate::app::local::Revision;

const QUOTES: [(&str, &str); 5] = [("``", "``"), ("`", "`"), ("\"", "\""), ("'", "'"), ("“", "”")];

pub struct Arguments<'a> {
    rest: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn new(line: &'a str) -> Self {
        Self { rest: line.trim() }
    }

    /// The next word, or several in quotes or backticks.
    pub fn word(&mut self) -> Option<&'a str> {
        let text = self.rest;
        let quoted = QUOTES.iter().find_map(|(open, close)| text.strip_prefix(open)?.split_once(close));
        let (word, rest) = quoted.or_else(|| text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        self.rest = rest.trim_start();
        Some(word.trim()).filter(|word| !word.is_empty())
    }

    /// The rest of the line, as free text.
    pub fn rest(&mut self) -> Option<&'a str> {
        Some(std::mem::take(&mut self.rest)).filter(|rest| !rest.is_empty())
    }

    /// Reads the rest of the line as one test name. A name with spaces needs no quotes here, since no argument follows
    /// it.
    pub(super) fn last_name(&mut self) -> Result<&'a str, CommandError> {
        let whole = self.rest().ok_or(CommandError::Usage)?;
        let mut quoted = Self::new(whole);
        Ok(quoted.word().filter(|_| quoted.end().is_ok()).unwrap_or(whole))
    }

    /// `BASE..HEAD`, where `..HEAD` may be left out. `None` if there is no further word.
    pub(super) fn range(&mut self) -> Result<Option<(Revision, Option<Revision>)>, CommandError> {
        let Some(word) = self.word() else { return Ok(None) };
        let (base, head) = word.split_once("...").or_else(|| word.split_once("..")).unwrap_or((word, ""));
        let revision = |text| Revision::parse(text).ok_or(CommandError::Usage);
        Ok(Some((revision(base)?, (!head.is_empty()).then(|| revision(head)).transpose()?)))
    }

    pub(super) fn end(&self) -> Result<(), CommandError> {
        if self.rest.is_empty() { Ok(()) } else { Err(CommandError::Usage) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range(text: &str) -> Option<String> {
        let (base, head) = Arguments::new(text).range().ok()??;
        Some(format!("{base} {}", head.map(|head| head.to_string()).unwrap_or_default()))
    }

    #[test]
    fn ranges_are_read_as_git_and_github_write_them() {
        assert_eq!(range("v1.2..release/2.x").unwrap(), "v1.2 release/2.x");
        assert_eq!(range("`@acme/ui@1.0...main~2`").unwrap(), "@acme/ui@1.0 main~2");
        assert_eq!(range("v1").unwrap(), "v1 ");
        for wrong in ["..main", "a..b..c", "--all", "a:b..c", "v*", "$(id)..x", "main^{tree}", "a@{1}"] {
            assert_eq!(range(wrong), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_quoted_title_is_one_word(title in "[a-zé:\\[\\]]+( [a-z]+){0,3}", quotes in prop::sample::select(&QUOTES)) {
            let line = format!("{}{title}{}  it's meant", quotes.0, quotes.1);
            let mut arguments = Arguments::new(&line);
            prop_assert_eq!((arguments.word(), arguments.rest()), (Some(&*title), Some("it's meant")));
        }

        #[test]
        fn a_revision_never_widens_a_refspec(text in "[ -~]{1,8}") {
            if let Some(revision) = Revision::parse(&text) {
                prop_assert!(!revision.name.contains(['*', ':', ' ', '^']) && !revision.name.contains(".."));
                prop_assert_eq!(revision.to_string(), text);
            }
        }
    }
}
