//! `sprag history show --format html` in headless Chromium.

use std::fs;

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::support::Checkout;

const HOSTILE: &str = "</script><img src=x onerror='document.title=1'>";

/// Ten days of 300 tests. One is flaky, and one has been broken for two days.
fn page() -> (Checkout, String) {
    let repo = Checkout::empty();
    let names: Vec<String> = (0..300).map(|number| format!("test_route_{number}")).collect();
    repo.write("test_tram.py", names.iter().map(|name| format!("def {name}():\n    pass\n")).collect::<String>());
    repo.write(".github/sprag.yml", "guard: {quarantine: [test_route_42]}\n");
    let report = repo.path().with_file_name("junit.xml");
    for day in 10..20 {
        let commit = repo.commit(&[("day.txt", &day.to_string())]);
        for hour in 10..12 {
            let case = |(number, name): (usize, &String)| {
                let fails = (number == 7 && day >= 18) || (number == 42 && day % 3 == 0 && hour == 10);
                let (failure, seconds) = (if fails { "<failure/>" } else { "" }, (number * day) as f64 / 9000.0);
                format!("<testcase classname='test_tram' name='{name}' time='{seconds:.3}'>{failure}</testcase>")
            };
            let cases: String = names.iter().enumerate().map(case).collect();
            let hostile = HOSTILE.replace('<', "&lt;");
            fs::write(&report, format!("<testsuite>{cases}<testcase name=\"{hostile}\"/></testsuite>")).unwrap();
            let at = format!("2026-03-{day}T{hour}:00:00Z");
            let imported =
                repo.sprag(&["history", "import", report.to_str().unwrap(), "--commit", &commit, "--at", &at]);
            assert_eq!(imported.status, 0, "{}", imported.stderr);
        }
    }
    let file = repo.path().with_file_name("history.html");
    fs::write(&file, repo.sprag(&["history", "show", "--format", "html"]).stdout).unwrap();
    (repo, format!("file://{}", file.display()))
}

#[test]
fn the_page_opens_with_what_needs_attention_and_can_be_sorted_and_filtered() {
    let (_repo, url) = page();
    let browser = Browser::start();
    browser.open(&url);
    let ask = |expression: &str| browser.evaluate(&format!("return {expression}"), &[]);
    let names =
        || ask("[...document.querySelectorAll('#rows td:first-child')].map(cell => cell.firstChild.textContent)");
    let id = |number: u32| Value::from(format!("test_tram.py::test_route_{number}"));

    assert_eq!(names().as_array().unwrap()[..2], [id(7), id(42)]);
    assert_eq!(ask("performance.getEntriesByType('resource').length"), 0);
    browser.click("//summary");
    let sections = ask("document.getElementById('sections').innerText").to_string();
    assert!(["Quarantine", "test_route_42", "Curation"].iter().all(|word| sections.contains(word)), "{sections}");
    let mut text_colors = Vec::new();
    for (width, scheme) in [(1280, "light"), (1280, "dark"), (380, "light"), (380, "dark")] {
        browser.emulate(width, scheme);
        browser.expect(&format!("history-{width}-{scheme}"), "301 of 301 tests");
        assert_eq!(ask("document.documentElement.scrollWidth <= innerWidth"), true, "{width}");
        text_colors.push(ask("getComputedStyle(document.body).color"));
    }
    assert_ne!(text_colors[0], text_colors[1]);

    browser.emulate(1280, "light");
    browser.click("//th/button[.='Seconds']");
    assert_eq!(names()[0], id(299));
    browser.click("//button[.='Show more']");
    assert_eq!(names().as_array().unwrap().len(), 301);
    browser.type_into("//input", "IMG script");
    assert_eq!(names(), json!([HOSTILE]));
    assert_eq!(ask("[document.title, document.images.length]"), json!(["Test history", 0]));
}
