//! The scenarios of a `.feature` file, each with the tags, comments and titles that it has or inherits.

use super::markdown::split_lines;
use crate::engine::model::{RepoPath, TestId};

// The keywords in English, German, French, Spanish, Portuguese, Italian, Dutch, Russian, Japanese and Chinese.
const FEATURES: &str = "Feature|Business Need|Ability|Funktionalität|Funktion|Fonctionnalité|Característica|\
                        Funcionalidade|Funzionalità|Functionaliteit|Функция|Функционал|機能|フィーチャ|功能";
const RULES: &str = "Rule|Regel|Règle|Regla|Regra|Regola|Правило|ルール|规则";
const SCENARIOS: &str = "Scenario|Scenario Outline|Scenario Template|Example|Szenario|Szenariogrundriss|Beispiel|\
                         Scénario|Plan du scénario|Plan du Scénario|Exemple|Escenario|Esquema del escenario|Ejemplo|\
                         Cenário|Esquema do Cenário|Exemplo|Schema dello scenario|Esempio|Abstract Scenario|Voorbeeld|\
                         Сценарий|Структура сценария|シナリオ|シナリオアウトライン|场景|场景大纲";
const SKIPPING: [&str; 5] = ["@skip", "@skipped", "@ignore", "@disabled", "@pending"];

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario<'a> {
    /// The titles of its feature and rule.
    pub groups: Vec<&'a str>,
    pub title: &'a str,
    pub line: u32,
    /// Its steps and examples, after those of its backgrounds.
    pub steps: Vec<&'a str>,
    /// The lines that may name ids, the feature's first.
    pub notes: Vec<(u32, &'a str)>,
}

impl Scenario<'_> {
    pub fn is_in(file: &RepoPath) -> bool {
        file.extension() == "feature"
    }

    pub fn id(&self, file: &RepoPath) -> TestId {
        TestId::new(file.clone(), self.groups.iter().map(|&title| title.to_owned()).collect(), self.title)
    }

    /// Whether the two scenarios are the same apart from their location.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let notes = |scenario: &Self| scenario.notes.iter().map(|(_, note)| *note).collect::<Vec<_>>();
        self.title == other.title && self.steps == other.steps && notes(self) == notes(other)
    }

    /// Its own and inherited tags, innermost first.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        let lines = self.notes.iter().rev().filter(|(_, note)| note.starts_with('@'));
        lines.flat_map(|(_, tags)| tags.split_whitespace().take_while(|tag| !tag.starts_with('#')))
    }

    pub fn is_skipped(&self) -> bool {
        self.tags().any(|tag| SKIPPING.iter().any(|skipping| skipping.eq_ignore_ascii_case(tag)))
    }
}

pub fn scenarios(text: &str) -> Vec<Scenario<'_>> {
    let mut found: Vec<Scenario> = Vec::new();
    // The enclosing feature and rule, stored as scenarios so that their notes and steps can be inherited.
    let mut groups: Vec<Scenario> = Vec::new();
    let mut above: Vec<(u32, &str)> = Vec::new();
    let (mut is_in_scenario, mut is_description, mut quotes) = (false, false, None);
    for (number, line) in (1..).zip(split_lines(text).into_iter().map(str::trim)) {
        let quote = ["\"\"\"", "```"].into_iter().find(|quote| line.starts_with(quote));
        let is_quoted = quotes.is_some() || quote.is_some();
        quotes = if quotes.is_none() { quote } else { quotes.filter(|_| quotes != quote) };
        if line.is_empty() || (!is_quoted && line.starts_with(['@', '#'])) {
            above.extend((!line.is_empty()).then_some((number, line)));
            continue;
        }
        let (keyword, title) = line.split_once(':').filter(|_| !is_quoted).unwrap_or_default();
        let depth = [FEATURES, RULES, SCENARIOS].iter().position(|all| all.split('|').any(|known| known == keyword));
        if let Some(depth) = depth {
            groups.truncate(depth);
            let (inherited, steps) =
                groups.last().map(|group| (group.notes.clone(), group.steps.clone())).unwrap_or_default();
            let notes = inherited.into_iter().chain(above.drain(..)).chain([(number, title.trim())]).collect();
            let titles = groups.iter().map(|group| group.title).collect();
            (is_in_scenario, is_description) = (depth == 2, depth < 2);
            let opened = Scenario { groups: titles, title: title.trim(), line: number, steps, notes };
            if is_in_scenario { &mut found } else { &mut groups }.push(opened);
        } else if let Some(open) = if is_in_scenario { found.last_mut() } else { groups.last_mut() } {
            // Ignore skip tags here: skipping one table of examples does not skip the scenario.
            open.notes.extend(above.drain(..).filter(|(_, note)| !SKIPPING.iter().any(|tag| note.contains(tag))));
            is_description &= !line.ends_with(':');
            if is_description { open.notes.push((number, line)) } else { open.steps.push(line) }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_scenario_inherits_from_its_feature_and_rule_only() {
        let text = "@a\nFeature: Till\n  About b\n  Background:\n    Given c\n  @skip\n  Rule: Cash\n    # d\n    Scenario: One\n\
                    \x20     \"\"\"\n      Scenario: Quoted\n      \"\"\"\n  Rule: Card\n    Scenario Outline: Two\n      When e\n\
                    \x20     @f\n      Examples:\n        | g |\n";
        let found = scenarios(text);
        let notes = |at: usize| found[at].notes.iter().map(|(_, note)| *note).collect::<Vec<_>>();
        assert_eq!(notes(0), ["@a", "Till", "About b", "@skip", "Cash", "# d", "One"]);
        assert_eq!(notes(1), ["@a", "Till", "About b", "Card", "Two", "@f"]);
        let rows: Vec<_> = found.iter().map(|one| (one.groups.join("/"), one.steps.len(), one.is_skipped())).collect();
        assert_eq!(rows, [("Till/Cash".to_owned(), 5, true), ("Till/Card".to_owned(), 5, false)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_scenario_is_found_on_its_line(text in "((Feature: a|Rule: b|Scenario: c|@d|# e|Given f|)\r?\n){0,16}") {
            let wanted = (1..).zip(text.lines()).filter(|(_, line)| line.starts_with("Scenario")).map(|(number, _)| number);
            prop_assert_eq!(scenarios(&text).iter().map(|one| one.line).collect::<Vec<_>>(), wanted.collect::<Vec<u32>>());
        }
    }
}
