//! The Test Anything Protocol, version 13 or 14, with subtests indented by four spaces.

use std::sync::LazyLock;

use regex::Regex;

const INDENT: usize = 4;
/// Lines that are indented further are ignored, which limits the depth of the tree.
const MAX_DEPTH: usize = 64;

static TEST_POINT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(not )?ok(?: \d+)?(?:$| (?:- ?)?(.*?)(?:(?:^| )# ((?i:skip|todo)|time=)(.*))?$)";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Ok,
    NotOk,
    /// It has a `SKIP` or `TODO` directive, with this reason.
    Skipped(String),
    /// The report has the start of this subtest, but not its result.
    Unfinished,
}

/// A test point: a single assertion, or the result of a subtest.
#[derive(Debug, PartialEq)]
pub struct Point {
    pub name: String,
    pub status: Status,
    pub seconds: f64,
    /// The YAML block that follows it, without its indentation.
    pub diagnostics: String,
    /// The points of its subtest. `None` for an assertion.
    pub children: Option<Vec<Point>>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub points: Vec<Point>,
    /// The number of top-level points that the plan announces.
    pub planned: Option<usize>,
    /// A test stopped the whole run.
    pub has_bailed_out: bool,
}

/// Lines that are not TAP are ignored, as the protocol asks.
pub fn parse(text: &str) -> Report {
    // The document itself, then each subtest that has started and not ended.
    let mut open = vec![Subtest::default()];
    let mut planned = None;
    let mut has_bailed_out = false;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let content = line.trim_start_matches(' ');
        let margin = &line[..line.len() - content.len()];
        let depth = margin.len() / INDENT;
        if !margin.len().is_multiple_of(INDENT) || depth > MAX_DEPTH {
            continue;
        }
        if let Some(name) = content.strip_prefix("# Subtest") {
            move_to(&mut open, depth);
            open.push(Subtest { name: unescape(name.trim_start_matches(':').trim()), points: Vec::new() });
        } else if content.starts_with("Bail out!") {
            has_bailed_out = true;
        } else if let Some(count) = content.strip_prefix("1..").filter(|_| depth == 0) {
            planned = count.split(' ').next().and_then(|count| count.parse().ok());
        } else if let Some(mut point) = test_point(content) {
            if open.len() > depth + 1 {
                move_to(&mut open, depth + 1);
                point.children = open.pop().map(|subtest| subtest.points);
            }
            let block_margin = format!("{margin}  ");
            if lines.next_if(|line| line.strip_prefix(&block_margin) == Some("---")).is_some() {
                while let Some(line) = lines.next_if(|line| line.trim().is_empty() || line.starts_with(&block_margin)) {
                    match line.strip_prefix(&block_margin).unwrap_or_default() {
                        "..." => break,
                        line => point.diagnostics.extend([line, "\n"]),
                    }
                }
            }
            move_to(&mut open, depth);
            open[depth].points.push(point);
        }
    }
    move_to(&mut open, 0);
    Report { points: open.swap_remove(0).points, planned, has_bailed_out }
}

#[derive(Default)]
struct Subtest {
    name: String,
    points: Vec<Point>,
}

/// Makes the subtest at `depth` the innermost one. Deeper ones are closed as unfinished.
fn move_to(open: &mut Vec<Subtest>, depth: usize) {
    for parent in (depth..open.len() - 1).rev() {
        let Subtest { name, points } = open.remove(parent + 1);
        let status = Status::Unfinished;
        let point = Point { name, status, seconds: 0.0, diagnostics: String::new(), children: Some(points) };
        open[parent].points.push(point);
    }
    open.resize_with(depth + 1, Subtest::default);
}

fn test_point(line: &str) -> Option<Point> {
    let parts = TEST_POINT.captures(line)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let is_timed = part(3) == "time=";
    let status = if !part(3).is_empty() && !is_timed {
        Status::Skipped(part(4).trim().to_owned())
    } else if part(1).is_empty() {
        Status::Ok
    } else {
        Status::NotOk
    };
    let milliseconds = part(4).strip_suffix("ms").filter(|_| is_timed).and_then(|time| time.parse::<f64>().ok());
    let seconds = milliseconds.unwrap_or_default() / 1000.0;
    Some(Point { name: unescape(part(2).trim()), status, seconds, diagnostics: String::new(), children: None })
}

fn unescape(name: &str) -> String {
    name.split(r"\\").map(|part| part.replace(r"\#", "#")).collect::<Vec<_>>().join(r"\")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = r"TAP version 14
1..2
# Subtest: cart \#1
    ok 1 - has items
    # Subtest: total
        not ok 1 - sum
          ---
          diff: |
            ok 9 - only text
          ...

        1..1
    not ok 2 - total # time=60ms
    okay, said the application
    not ok 3 - later # TODO why
    1..3
not ok 1 - cart \#1 # time=70ms
# Subtest: dies
    ok 1
";

    fn outline(points: &[Point]) -> String {
        let describe = |point: &Point| {
            let children = point.children.as_ref().map(|children| format!(" [{}]", outline(children)));
            format!("{}: {:?}{}", point.name, point.status, children.unwrap_or_default())
        };
        points.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn subtests_nest_and_a_yaml_block_holds_no_test_points() {
        for text in [REPORT.to_owned(), REPORT.replace('\n', "\r\n")] {
            let report = parse(&text);
            let cart = r#"cart #1: NotOk [has items: Ok, total: NotOk [sum: NotOk], later: Skipped("why")]"#;
            assert_eq!(outline(&report.points), format!("{cart}, dies: Unfinished [: Ok]"));
            assert_eq!((report.planned, report.points[0].seconds), (Some(2), 0.07));
        }
    }

    #[test]
    fn a_subtest_can_stop_the_run() {
        assert!(parse("# Subtest: a\n    Bail out! no database\n").has_bailed_out && !parse(REPORT).has_bailed_out);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_name_survives_escaping(name in r"[a-z][a-z#\\ -]{0,12}( # skip)?[a-z]") {
            let escaped = name.replace('\\', r"\\").replace('#', r"\#");
            let report = parse(&format!("not ok 1 - {escaped}\n"));
            prop_assert_eq!((&report.points[0].name, &report.points[0].status), (&name, &Status::NotOk));
        }

        #[test]
        fn lines_in_any_order_lose_no_test_point(
            lines in prop::collection::vec((0..4usize, prop::sample::select(&["ok 1", "# Subtest: a", "1..1"][..])), 0..20)
        ) {
            fn count(points: &[Point]) -> usize {
                let own = points.iter().filter(|point| point.status == Status::Ok).count();
                own + points.iter().flat_map(|point| &point.children).map(|children| count(children)).sum::<usize>()
            }
            let text: String = lines.iter().map(|(depth, line)| format!("{}{line}\n", "    ".repeat(*depth))).collect();
            prop_assert_eq!(count(&parse(&text).points), text.matches("ok 1").count());
        }
    }
}
