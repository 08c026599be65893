//! Lets a step wait for a server even if the program that it polls with is missing.
//!
//! GitHub's runners have programs such as `nc` and `pg_isready`, and many machines do not. A loop around one of them
//! would never end there.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// The body of a bash function that replaces a missing polling program. It succeeds if the port in its arguments
/// accepts a connection. Without a port it succeeds immediately, since the step is then waiting for one of Sprag's own
/// services, which are ready before the first step.
const SUBSTITUTE: &str = r#"local port=' ([0-9]{4,5})[ /]' words=" ${*//[:=]/ } "
  [[ ! $words =~ $port ]] || (: <"/dev/tcp/localhost/${BASH_REMATCH[1]}") 2>/dev/null"#;

/// The program in `until PROGRAM`, `while ! PROGRAM`, `if PROGRAM ...; then break` and `PROGRAM ... && break`.
static POLLER: LazyLock<Regex> = LazyLock::new(|| {
    let program = r"([a-z][\w-]*) ";
    let patterns = [
        format!(r"\b(?:until|while\s+!)\s+{program}"),
        format!(r"\bif\s+{program}[^;\n]*[;\s]+then\s(?:\s*echo[^;\n]*[;\n])?\s*(?:break|exit 0)"),
        format!(r"(?m)(?:^|\bdo\s)\s*{program}[^;\n]*&&\s*(?:break|exit 0)"),
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});

/// Lines for bash that define each program that the command polls with, unless it is installed.
pub(super) fn substitutes(command: &str) -> Vec<String> {
    let define = |name: &str| {
        format!("command -v {name} >/dev/null || {{ {name}() {{\n  {SUBSTITUTE}\n}}; export -f {name}; }}")
    };
    pollers(command).into_iter().map(define).collect()
}

fn pollers(command: &str) -> BTreeSet<&str> {
    const KEYWORDS: [&str; 6] = ["for", "while", "until", "if", "do", "time"];
    let found = command.split(" do ").flat_map(|part| POLLER.captures_iter(part));
    let names = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
    names.filter(|name| command.contains("sleep") && !KEYWORDS.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_program_in_a_loops_condition_is_replaced(name in "x[a-z_-]{1,8}") {
            let loops = [
                "until P -p 5432; do sleep 1; done; psql -c x",
                "timeout 60 bash -c 'while ! P -z db 5432; do sleep 1; done'",
                "for i in 1 2; do P localhost:8000 && break; sleep 1; done",
                "for i in 1 2; do\n  if P ping; then\n    echo ready\n    break\n  fi\n  sleep 1\ndone\nmigrate up",
            ];
            for command in loops.map(|command| command.replace('P', &name)) {
                prop_assert_eq!(pollers(&command), BTreeSet::from([name.as_str()]), "{}", command);
            }
            let without_waiting = format!("until {name} up; do echo again; done");
            prop_assert!(pollers(&without_waiting).is_empty());
        }
    }
}
