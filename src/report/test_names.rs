//! Tests' ids as a reader sees them. JSON and the commands that repeat a failure have the whole ids.

use super::document::{Text, code};
use crate::engine::model::TestId;

const MAX_TITLE_CHARS: usize = 80;
const MAX_CASE_CHARS: usize = 40;
/// Beyond this length, the outer groups are left out.
const MAX_ID_CHARS: usize = 160;
/// A test's title or case is truncated at the first of these, since the rest is probably source code or a data dump.
const SIGNS_OF_SOURCE: [&str; 5] = ["\n", "\\n", "=> {", ") {", "function ("];

pub(super) fn test_id(id: &TestId) -> Text {
    code(shortened_id(id))
}

/// The test's own title, without its file and groups.
pub(super) fn test_title(id: &TestId) -> Text {
    code(shortened(&id.name, MAX_TITLE_CHARS))
}

pub(super) fn shortened_id(id: &TestId) -> String {
    let mut short = TestId {
        file: id.file.clone(),
        groups: id.groups.iter().map(|group| shortened(group, MAX_TITLE_CHARS)).collect(),
        name: shortened(&id.name, MAX_TITLE_CHARS),
        case: id.case.as_deref().map(|case| shortened(case, MAX_CASE_CHARS)),
    };
    if short.groups.len() > 1 && short.to_string().chars().count() > MAX_ID_CHARS {
        short.groups.splice(..short.groups.len() - 1, ["…".to_owned()]);
    }
    short.to_string()
}

fn shortened(text: &str, max_chars: usize) -> String {
    let too_long = text.char_indices().nth(max_chars).map(|(end, _)| end);
    // Do not truncate a short text at an escaped line break, as in `a\nb`. It is test data that distinguishes the case
    // from others.
    let signs = SIGNS_OF_SOURCE.iter().filter(|sign| too_long.is_some() || **sign != "\\n");
    match signs.filter_map(|sign| text.find(sign)).chain(too_long).min() {
        Some(end) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_case(case: &str) -> String {
        shortened_id(&TestId::new("t.py", Vec::new(), "test_parse").with_case(case))
    }

    #[test]
    fn source_text_is_cut_off_and_short_data_stays() {
        assert_eq!(with_case(r"a\nb-2"), r"t.py::test_parse[a\nb-2]");
        assert_eq!(with_case(r"class A:\n    def total(self):\n        return 1\n"), "t.py::test_parse[class A:…]");
        assert_eq!(with_case("rejects (x) => { return x; }"), "t.py::test_parse[rejects (x)…]");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_id_is_one_short_line(titles in prop::collection::vec("[a-zé {)\n]{0,300}", 2..6)) {
            let id = TestId::new("t.js", titles[2..].to_vec(), &titles[0]).with_case(&titles[1]);
            let short = shortened_id(&id);
            prop_assert!(short.chars().count() < 230 && !short.contains('\n'), "{short}");
        }
    }
}
