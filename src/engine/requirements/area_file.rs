//! Parses one file of the requirements index, which defines an area and declares its requirements.

use std::sync::LazyLock;

use regex::Regex;

use super::Tier;
use super::front_matter::FrontMatter;
use super::ids::{IdFinder, without_revision};
use super::loose_ids::{statement, unknown_form};
use super::markdown::{Line, LineKind, content, split_lines, value_of};
use crate::engine::model::Globs;

/// Matches the non-functional label. In prose, "non-functional" may describe a broken button, so that spelling counts
/// only when it is written as a label.
static NON_FUNCTIONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)non\\?_functional|(?:^|[(\[`*:,])\s*non[- ]?functional\s*(?:$|[)\]`*:,])")
        .expect("a valid pattern")
});

#[derive(Debug, Default, PartialEq)]
pub struct AreaFile {
    /// From the front matter.
    pub name: Option<String>,
    pub paths: Globs,
    pub declarations: Vec<Declaration>,
    /// Every id that it names anywhere outside examples and comments, with the line.
    pub mentions: Vec<(u32, String)>,
    /// The problems found, each as a line number and a description.
    pub mistakes: Vec<(u32, String)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Declaration {
    /// The id as written. A local id such as `R1` is not yet qualified with its area.
    pub id: String,
    pub line: u32,
    pub title: String,
    pub is_functional: bool,
    /// It stays in the document, but will not be built.
    pub is_rejected: bool,
    /// It is written in a form, such as a table row, that may just repeat a declaration made elsewhere.
    pub is_tentative: bool,
    pub tier: Option<Tier>,
    pub covers: Vec<String>,
}

/// A list under `Covers:` or `Depends:`, whose entries refer to ids and do not declare them.
#[derive(Clone, Copy)]
struct References {
    are_covered: bool,
    /// Entries are indented at least this far.
    indent: usize,
}

impl AreaFile {
    pub fn read(text: &str, finder: &IdFinder) -> Self {
        let mut lines = split_lines(text);
        let front = FrontMatter::read(&lines);
        let mut file = Self::default();
        for (number, line) in (1..).zip(&lines).take(front.lines.end).skip(front.lines.start) {
            file.note_mentions(number, line, finder);
        }
        lines[front.lines.clone()].fill("");
        let body = content(&lines);
        file.read_body(&body, finder);
        file.read_front_matter(&front, finder);
        if let Some((line, written)) = unknown_form(&body, finder) {
            let cause =
                format!("`{written}` is no id that Sprag knows. Correct it, or add its form to `scope.id_patterns`");
            file.mistakes.push((line, cause));
        }
        file
    }

    /// Reads a file that is not Markdown. It declares nothing, but the ids that it mentions are recorded.
    pub fn of_other_format(text: &str, finder: &IdFinder) -> Self {
        let mut file = Self::default();
        for (number, line) in (1..).zip(split_lines(text)) {
            file.note_mentions(number, line, finder);
        }
        file
    }

    fn note_mentions(&mut self, line: u32, text: &str, finder: &IdFinder) {
        for mention in finder.find(text) {
            if mention.is_certain && !mention.id.starts_with("TC-") {
                self.mentions.push((line, mention.id.to_owned()));
            }
        }
    }

    fn read_front_matter(&mut self, front: &FrontMatter, finder: &IdFinder) {
        let broken = front.error.iter().map(|(line, cause)| (*line, format!("its front matter was not read: {cause}")));
        self.mistakes.extend(broken);
        for (line, key, meant) in front.mistaken_keys() {
            self.mistakes.push((line, format!("the key `{key}` was ignored. If it means `{meant}`, rename it")));
        }
        let [name, paths, ids] = ["area", "paths", "id"].map(|key| match front.get(key)? {
            (line, Some(texts)) => Some((line, texts)),
            (line, None) => {
                self.mistakes.push((line, format!("`{key}` must be text, or a list of texts")));
                None
            }
        });
        self.name = name.and_then(|(_, names)| names.into_iter().find(|name| !name.is_empty()));
        if let Some((line, patterns)) = paths {
            // YAML reads `paths: a, b` as a single string, so split it.
            let split = |text: &String| {
                text.split(if text.contains('{') { "\n" } else { "," })
                    .map(|part| part.trim().to_owned())
                    .collect::<Vec<_>>()
            };
            match Globs::new(patterns.iter().flat_map(split).filter(|pattern| !pattern.is_empty())) {
                Ok(paths) => self.paths = paths,
                Err(error) => self.mistakes.push((line, format!("its `paths` were not read: {error}"))),
            }
        }
        let Some((line, ids)) = ids else { return };
        let text = |key| front.get(key).and_then(|(_, texts)| texts).unwrap_or_default().join(", ");
        let is_functional = !["type", "kind", "category"].iter().any(|key| NON_FUNCTIONAL.is_match(&text(key)))
            && text("non_functional") != "true";
        let is_rejected = is_rejection(&text("status"));
        for written in ids.iter().flat_map(|ids| ids.split(',')) {
            let Some(id) = finder.opening(written.trim()) else { continue };
            let is_functional = is_functional && !NON_FUNCTIONAL.is_match(written);
            // The title often repeats the front matter's id.
            match self.declarations.iter_mut().find(|declared| declared.id == id) {
                Some(repeated) => {
                    repeated.is_functional &= is_functional;
                    repeated.is_rejected |= is_rejected;
                    repeated.is_tentative = false;
                }
                None => self.declarations.push(Declaration {
                    id: id.to_owned(),
                    line,
                    title: text("title"),
                    is_functional,
                    is_rejected,
                    is_tentative: false,
                    tier: Tier::named(&text("tier")),
                    covers: Vec::new(),
                }),
            }
        }
    }

    fn read_body(&mut self, lines: &[Line], finder: &IdFinder) {
        let mut references: Option<References> = None;
        // How far a line must be indented to belong to the last declaration. `None` once that has ended.
        let mut item_indent: Option<usize> = None;
        for (at, line) in lines.iter().enumerate() {
            let is_item = line.kind == LineKind::ListItem;
            item_indent = item_indent.filter(|&indent| line.kind != LineKind::Heading && line.indent >= indent);
            references = references.filter(|list| match line.kind {
                LineKind::ListItem => line.indent >= list.indent,
                kind => kind == LineKind::Other && line.indent > list.indent,
            });
            let keyword =
                ["covers", "depends", "depends_on"].into_iter().find_map(|key| Some((key, value_of(line.text, key)?)));
            if let Some((key, inline)) = keyword {
                let list = References { are_covered: key == "covers", indent: line.indent + usize::from(is_item) };
                self.refer(list, inline, finder);
                references = Some(list).filter(|_| inline.is_empty());
            } else if let Some(list) = references {
                self.refer(list, line.text, finder);
            } else if let Some(needs) = value_of(line.text, "needs") {
                self.need(needs);
            } else if value_of(line.text, "status").is_some_and(is_rejection) {
                if let Some(item) = self.declarations.last_mut().filter(|_| item_indent.is_some()) {
                    item.is_rejected = true;
                }
            } else {
                self.note_mentions(line.number, line.text, finder);
                let before = at.checked_sub(1).map(|before| &lines[before]);
                if let Some(declared) =
                    declaration(line, before, finder).or_else(|| tentative_declaration(line, finder))
                {
                    self.declarations.push(declared);
                    let is_one_of_many = is_item || line.text.starts_with('|');
                    item_indent = Some(if is_one_of_many { line.indent + 1 } else { 0 });
                }
            }
        }
    }

    fn refer(&mut self, list: References, text: &str, finder: &IdFinder) {
        if let Some(item) = self.declarations.last_mut().filter(|_| list.are_covered) {
            let found = finder.find(text).into_iter().map(|mention| mention.id);
            item.covers.extend(found.chain(finder.opening(text)).map(str::to_owned));
            item.covers.dedup();
        }
    }

    /// Handles `Needs: impl, itest`. The requirement asks for the lowest tier listed, unless that is the unit tier.
    fn need(&mut self, needs: &str) {
        if let Some(item) = self.declarations.last_mut() {
            let lowest = needs.split(',').filter_map(|kind| Tier::named(kind.trim())).min();
            item.tier = item.tier.or(lowest.filter(|tier| *tier != Tier::Unit));
        }
    }
}

fn is_rejection(status: &str) -> bool {
    let status = status.trim_matches(|c: char| !c.is_alphanumeric());
    ["rejected", "withdrawn", "obsolete"].iter().any(|word| word.eq_ignore_ascii_case(status))
}

fn tentative_declaration(line: &Line, finder: &IdFinder) -> Option<Declaration> {
    let found = statement(line, finder)?;
    let cells: Vec<&str> = line.text.split('|').skip(1).collect();
    Some(Declaration {
        id: found.id.to_owned(),
        line: line.number,
        title: found.title.replace("**", "").replace("~~", ""),
        is_functional: !NON_FUNCTIONAL.is_match(line.text) && !cells.iter().any(|cell| NON_FUNCTIONAL.is_match(cell)),
        is_rejected: found.is_struck_out || cells.iter().any(|cell| is_rejection(cell)),
        is_tentative: true,
        tier: Tier::asked_in(line.text),
        covers: Vec::new(),
    })
}

fn declaration(line: &Line, before: Option<&Line>, finder: &IdFinder) -> Option<Declaration> {
    // `[REQ-1] Text` declares; `[REQ-1](#req-1)` is a table of contents.
    let is_link = line.text.split_once(']').is_some_and(|(_, rest)| rest.starts_with(['(', '[']));
    let text = line.text.strip_prefix('[').filter(|_| !is_link).unwrap_or(line.text);
    let id = finder.opening(text)?;
    let is_decoration = |c: char| "*_`]:.-–—#".contains(c) || c.is_whitespace();
    let rest = text[id.len()..].trim_start_matches(is_decoration);
    let is_alone = rest.is_empty() && line.indent < 4;
    let heading = before.filter(|before| is_alone && before.kind == LineKind::Heading).map(|heading| heading.text);
    let title = match line.kind {
        LineKind::Heading | LineKind::ListItem => rest,
        LineKind::ParagraphStart if is_alone => heading.unwrap_or_default(),
        LineKind::Other if is_alone && without_revision(id) != id => "",
        _ => return None,
    };
    let says = |found: &dyn Fn(&str) -> bool| found(&text[id.len()..]) || found(title);
    Some(Declaration {
        id: id.to_owned(),
        line: line.number,
        title: title.replace("**", "").trim().to_owned(),
        is_functional: !says(&|text| NON_FUNCTIONAL.is_match(text)),
        is_rejected: false,
        is_tentative: false,
        tier: Tier::asked_in(&text[id.len()..]).or_else(|| Tier::asked_in(title)),
        covers: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> AreaFile {
        AreaFile::read(text, &IdFinder::usual())
    }

    fn ids(text: &str) -> Vec<String> {
        read(text).declarations.into_iter().map(|declared| declared.id).collect()
    }

    #[test]
    fn an_id_in_prose_a_link_an_example_or_a_comment_is_not_declared() {
        let text = "# REQ-1 Tax\n\nAs in\nREQ-90\nor REQ-91.\n\n- See REQ-92\n- [REQ-93](#a)\n- [REQ-2] b\n\n\
                    ````md\n```\n- REQ-94\n```\n````\n\n<!--\n- REQ-95\n-->\n<!-- oft:off -->\n- REQ-96\n<!-- oft:on -->\n\
                    \nREQ-3 Underlined\n---\n\nREQ-97 opens a paragraph.\n\n## 2.1 R4: c\n- R2D2 is a robot\n";
        assert_eq!(ids(text), ["REQ-1", "REQ-2", "REQ-3", "R4"]);
    }

    #[test]
    fn a_statement_in_any_form_is_declared() {
        for text in [
            "**REQ-2**: Tax",
            "REQ-2 Tax",
            "[REQ-2] Tax",
            "Text above\nREQ-2 — Tax",
            "- ✅ REQ-2 Tax",
            "- ⚠️ **REQ-2** Tax",
            "- :tada: REQ-2 Tax",
            "- [~] REQ-2 Tax",
            "- [P1] REQ-2: Tax",
            "- (REQ-2) Tax",
            "## 🧾 REQ-2 Tax",
            "## Requirement REQ-2: Tax",
            "| Id | Text |\n|---|---|\n| REQ-2 | Tax | high |",
            "| 7 | `REQ-2` | Tax |",
            "REQ-2 | Tax",
        ] {
            let file = read(text);
            let declared: Vec<_> = file.declarations.iter().map(|item| (&*item.id, &*item.title)).collect();
            assert_eq!((declared, file.mistakes.len()), (vec![("REQ-2", "Tax")], 0), "{text}");
        }
        assert_eq!(ids("## Tax (REQ-2)\n\n| Depends on | REQ-3 |\n| TC-1 | REQ-4 |\n"), ["REQ-2"]);
    }

    #[test]
    fn a_rejection_holds_only_for_its_own_item() {
        let file = read(
            "## Barter\n`req~barter~1`\nStatus: rejected\n\n## REQ-1 Tax\n\n## Eggs\nStatus: rejected\n\n\
             - REQ-2 a\n  - **Status:** Rejected\n- ~~REQ-3~~ b\n- REQ-4 c\n\nStatus: rejected\n\n| REQ-5 | d | withdrawn |\n",
        );
        let rejected: Vec<_> = file.declarations.iter().filter(|item| item.is_rejected).map(|item| &*item.id).collect();
        assert_eq!((rejected, file.declarations.len()), (vec!["req~barter~1", "REQ-2", "REQ-3", "REQ-5"], 6));
    }

    #[test]
    fn a_mistaken_key_and_an_unknown_form_of_id_are_named() {
        for (text, line, words) in [
            ("---\ntitle: a\npath: [a.py]\n---\n", 3, "`paths`"),
            ("---\npahts: a.py\n---\n", 2, "`paths`"),
            ("---\nowns: ['src/**']\n---\n", 2, "`paths`"),
            ("---\nareas: a\n---\n", 2, "`area`"),
            ("- REQ-1 a\n- req-2 b\n", 2, "`req-2`"),
            ("# Tax\n- SRS-1 a\n- SRS-2 b\n", 2, "`SRS-1`"),
        ] {
            let mistakes = read(text).mistakes;
            assert!(
                mistakes.len() == 1 && mistakes[0].0 == line && mistakes[0].1.contains(words),
                "{text}: {mistakes:?}"
            );
        }
        assert!(read("---\ntitle: a\nowner: b\n---\n- UTF-8 is used.\n- REQ-1 a\n- REQ-2 b\n").mistakes.is_empty());
    }

    #[test]
    fn openfasttrace_items_cover_what_they_list() {
        let file = read(
            "### Refund\n`dsn~refund~2`\n\nText.\n\nCovers:\n\n* [`req~a~1`](s.md#a)\n* req~b~1\n\nDepends:\n- `dsn~c~1`\n\n\
             Needs: impl, itest\n\n    dsn~example~1\n\n- REQ-1 a\n  - Covers:\n    - FEAT-1\n- REQ-2 b\n",
        );
        let rows: Vec<_> =
            file.declarations.iter().map(|item| (&*item.id, &*item.title, item.covers.join(" "))).collect();
        let covered = |ids: &str| ids.to_owned();
        let wanted = [
            ("dsn~refund~2", "Refund", covered("req~a~1 req~b~1")),
            ("REQ-1", "a", covered("FEAT-1")),
            ("REQ-2", "b", covered("")),
        ];
        assert_eq!((rows, file.declarations[0].tier), (wanted.to_vec(), Some(Tier::Integration)));
    }

    #[test]
    fn a_label_makes_a_requirement_non_functional() {
        let file =
            read("- REQ-1 (non_functional) a\n- REQ-2 a [Non-Functional]\n- REQ-3 A non-functional key is grey.\n");
        assert_eq!(file.declarations.iter().map(|item| item.is_functional).collect::<Vec<_>>(), [false, false, true]);
    }

    #[test]
    fn front_matter_declares_an_id_once() {
        assert_eq!(ids("---\nid: [FEAT-1, FEAT-2, intro]\n---\n# FEAT-1 Player\n"), ["FEAT-1", "FEAT-2"]);
    }

    #[test]
    fn broken_front_matter_names_its_line_and_spares_the_rest() {
        for (front, line) in
            [("area: a\nid: b: c\n---", 3), ("area: a\n", 1), ("\npaths: ['[a']\n---", 3), ("paths: {a: b}\n---", 2)]
        {
            let file = read(&format!("---\n{front}\n- REQ-1 a\n"));
            assert_eq!((file.mistakes[0].0, file.declarations.len()), (line, 1), "{front}: {file:?}");
        }
    }

    fn one_of(forms: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
        prop::sample::select(forms)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_way_of_writing_a_file_reads_alike(
            above in one_of(&["", "\n\n", "# Prices\n", "# Prices\n\n", "Prices\n======\n\n", "<!-- Draft -->\n"]),
            front in one_of(&["area: billing\npaths: [\"a/**\"]", "Area: \"billing\" \nPATHS:\n  - a/**\n", "paths: a/**\narea: billing"]),
            bullet in one_of(&["- ", "* ", "+\t", "1. ", "12) ", "• ", "    - ", "- [x] ", "### ", "> - ", "a. ", "-\u{a0}"]),
            emphasis in one_of(&["", "**", "`", "__", "*", "_"]),
            colon in one_of(&["", ":", " -", "."]),
            end in one_of(&["\n", "\r\n", "\r", "  \n"]),
        ) {
            let text = format!("{above}---\n{front}\n---\n{bullet}{emphasis}REQ-1{emphasis}{colon} Tax\n{bullet}{emphasis}R2{colon}{emphasis} Fee");
            let file = read(&text.replace('\n', end));
            let declared: Vec<_> = file.declarations.iter().map(|item| (&*item.id, &*item.title)).collect();
            prop_assert_eq!(declared, [("REQ-1", "Tax"), ("R2", "Fee")]);
            prop_assert_eq!((file.name.as_deref(), file.paths.patterns()), (Some("billing"), &["a/**".to_owned()][..]));
            prop_assert!(file.mistakes.is_empty());
        }

        #[test]
        fn whatever_is_declared_is_on_its_line(text in r"(---\n|\n|- |# |```|id: |REQ-1|R2|a~b~1|Covers:|\[|\]|\(|\||✅|~~|\*|<!--|é| ){0,24}") {
            for item in read(&text).declarations {
                prop_assert!(text.lines().skip(item.line as usize - 1).any(|line| line.contains(&item.id)));
            }
        }
    }
}
