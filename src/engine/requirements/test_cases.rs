//! Documents that tie test cases (`TC-1`) to requirements with a `requirement_id`: Markdown, YAML, JSON or TOML.

use super::front_matter::FrontMatter;
use super::ids::IdFinder;
use super::markdown::{Line, LineKind, content, split_lines, value_of};

pub const EXTENSIONS: [&str; 7] = ["md", "markdown", "txt", "yml", "yaml", "json", "toml"];

#[derive(Debug, PartialEq)]
pub struct TestCase {
    pub id: String,
    pub line: u32,
    pub requirements: Vec<String>,
}

#[derive(Debug, Default)]
pub struct CaseFile {
    pub cases: Vec<TestCase>,
    pub mistakes: Vec<(u32, String)>,
}

/// One `requirement_id`.
struct Link {
    line: u32,
    requirements: Vec<String>,
    /// The link is in the front matter, so it applies to every case that has no link of its own.
    is_default: bool,
}

impl CaseFile {
    pub fn read(file_stem: &str, text: &str, finder: &IdFinder) -> Self {
        let raw = split_lines(text);
        let front = FrontMatter::read(&raw);
        let lines = content(&raw);
        let links = links(&lines, &front, finder);
        let mut cases = cases(file_stem, &lines, finder);
        let own: Vec<&Link> = links.iter().filter(|link| !link.is_default).collect();
        let starts: Vec<u32> = cases.iter().map(|case| case.line).collect();
        let links_lead = own.first().zip(starts.first()).is_some_and(|(link, case)| link.line < *case);
        for (at, case) in cases.iter_mut().enumerate().filter(|(_, case)| case.requirements.is_empty()) {
            let next = starts[at..].iter().copied().find(|&start| start > case.line).unwrap_or(u32::MAX);
            let nearest = if links_lead {
                own.iter().rev().find(|link| link.line <= case.line)
            } else {
                own.iter().find(|link| (case.line..next).contains(&link.line))
            };
            let whole_file = links.iter().find(|link| link.is_default || links.len() == 1);
            case.requirements =
                nearest.copied().or(whole_file).map(|link| link.requirements.clone()).unwrap_or_default();
        }
        cases.retain(|case| !case.requirements.is_empty());
        // Do not report unclosed front matter: a YAML file also starts with `---`, and never closes it.
        let broken = front.error.filter(|_| !front.lines.is_empty());
        Self {
            cases,
            mistakes: broken
                .map(|(line, cause)| (line, format!("its front matter is broken: {cause}")))
                .into_iter()
                .collect(),
        }
    }
}

fn is_case(id: &str) -> bool {
    id.starts_with("TC-")
}

fn ids_in(text: &str, finder: &IdFinder, are_cases: bool) -> Vec<String> {
    let ids = finder.find(text).into_iter().map(|mention| mention.id);
    ids.filter(|id| is_case(id) == are_cases).map(str::to_owned).collect()
}

fn links(lines: &[Line], front: &FrontMatter, finder: &IdFinder) -> Vec<Link> {
    let link = |(at, line): (usize, &Line)| {
        // In JSON or YAML's flow style, other keys may come first on the line.
        let value = line.text.split(['{', ',']).position(|part| value_of(part, "requirement_id").is_some())?;
        let value = value_of(line.text.splitn(value + 1, ['{', ',']).last()?, "requirement_id")?;
        let is_entry = |next: &&Line| {
            let entry = next.text.trim_start_matches(['"', '\'']);
            matches!(value, "" | "[") && finder.opening(entry).is_some_and(|id| !is_case(id))
        };
        let texts = [value].into_iter().chain(lines[at + 1..].iter().take_while(is_entry).map(|entry| entry.text));
        let requirements: Vec<String> = texts.flat_map(|text| ids_in(text, finder, false)).collect();
        let is_default = front.lines.contains(&(line.number as usize - 1));
        (!requirements.is_empty()).then_some(Link { line: line.number, requirements, is_default })
    };
    lines.iter().enumerate().filter_map(link).collect()
}

/// Returns the test cases that the document defines. If it defines none, returns those that it mentions.
fn cases(file_stem: &str, lines: &[Line], finder: &IdFinder) -> Vec<TestCase> {
    let (mut own, mut mentioned) = (Vec::new(), Vec::new());
    let mut has_link_column = false;
    for line in lines {
        let is_row = line.text.starts_with('|');
        has_link_column = is_row
            && (has_link_column
                || line.text.split_inclusive('|').any(|cell| value_of(cell, "requirement_id").is_some()));
        let key = line
            .text
            .split([':', '='])
            .next()
            .unwrap_or_default()
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase();
        let is_keyed = key == "id" || key.contains("case") || key.starts_with("tc") || key.starts_with("test");
        let is_own = is_row || is_keyed || line.kind == LineKind::Heading;
        for id in ids_in(line.text, finder, true) {
            let requirements = if has_link_column { ids_in(line.text, finder, false) } else { Vec::new() };
            if is_own { &mut own } else { &mut mentioned }.push(TestCase { id, line: line.number, requirements });
        }
    }
    let number =
        file_stem.strip_prefix("TC-").map(|rest| rest.split(|c: char| !c.is_ascii_digit() && !"-.".contains(c)));
    let named =
        number.and_then(|mut parts| parts.next()).map(|number| format!("TC-{}", number.trim_end_matches(['-', '.'])));
    if own.is_empty() {
        own.extend(named.filter(|id| id.len() > 3).map(|id| TestCase { id, line: 1, requirements: Vec::new() }));
    }
    if own.is_empty() { mentioned } else { own }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn links_of(stem: &str, text: &str) -> String {
        let cases = CaseFile::read(stem, text, &IdFinder::usual()).cases;
        let mut links: Vec<String> =
            cases.iter().map(|case| format!("{}={}", case.id, case.requirements.join("+"))).collect();
        links.dedup();
        links.join(" ")
    }

    #[test]
    fn one_link_speaks_for_every_case() {
        for text in [
            "---\nrequirement_id: REQ-1\n---\n## TC-1 a\nUnlike TC-9.\n- TC-2 b\n",
            "---\nid: [TC-1, TC-2]\nRequirement-ID:\n  - REQ-1\n---\n# TC-2 b\n",
            "# Tax\n\n- TC-1 a\n- TC-2 b\n\n**requirement_id**: `REQ-1`\n",
            "{\n  \"requirement_id\": \"REQ-1\",\n  \"cases\": [\"TC-1\", \"TC-2\"]\n}\n",
        ] {
            assert_eq!(links_of("tax", text), "TC-1=REQ-1 TC-2=REQ-1", "{text}");
        }
        assert_eq!(links_of("TC-7-tax", "requirement_id: REQ-1\n\nSee also TC-9.\n"), "TC-7=REQ-1");
        assert_eq!(links_of("TC-7", "# TC-7 has no link to REQ-1\n"), "");
    }

    #[test]
    fn each_case_may_have_its_own_link() {
        for text in [
            "## TC-1\nrequirement_id: REQ-1\n\n## TC-2\nrequirement_id: REQ-2, a:R3\n",
            "- requirement_id: REQ-1\n  id: TC-1\n- requirement_id: [REQ-2, a:R3]\n  id: TC-2\n",
            "---\nrequirement_id: REQ-1\n---\n## TC-1\n## TC-2\n- requirement_id: REQ-2 a:R3\n",
            "| Case | requirement_id |\n|---|---|\n| TC-1 | REQ-1 |\n| TC-2 | REQ-2, a:R3 |\n",
            "[{\"id\": \"TC-1\", \"requirement_id\": \"REQ-1\"},\n {\"id\": \"TC-2\", \"requirement_id\": [\"REQ-2\", \"a:R3\"]}]",
        ] {
            assert_eq!(links_of("tax", text), "TC-1=REQ-1 TC-2=REQ-2+a:R3", "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn links_join_only_ids_of_the_document(text in r"(---\n|\n|- |# |\||,|requirement_id: |TC-1 |REQ-2 |é){0,20}") {
            for case in CaseFile::read("a", &text, &IdFinder::usual()).cases {
                prop_assert_eq!(case.id, "TC-1");
                prop_assert!(text.contains("requirement_id") && case.requirements.iter().all(|id| id == "REQ-2"));
            }
        }
    }
}
