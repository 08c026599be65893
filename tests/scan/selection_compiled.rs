use crate::{check, selected};

#[test]
fn go_packages_methods_and_interfaces() {
    let files = [
        ("go.mod", "module example.com/post/v2\n"),
        (
            "rate/rate.go",
            "package rate\n\nconst (\n\tLetter = iota\n\tParcel\n)\n\ntype Scale struct{}\n\nfunc Flat() int { return base() }\n",
        ),
        ("rate/more.go", "package rate\n\nfunc base() int { return 5 }\n\nfunc (s *Scale) Weigh() int { return 7 }\n"),
        (
            "desk/desk.go",
            "package desk\n\ntype Weigher interface{ Weigh() int }\n\nfunc Quote(w Weigher) int { return w.Weigh() }\n",
        ),
        (
            "desk/desk_test.go",
            r#"
            package desk_test

            import (
                "testing"
                "example.com/post/v2/desk"
                prices "example.com/post/v2/rate"
            )

            func TestFlat(t *testing.T)   { prices.Flat() }
            func TestQuote(t *testing.T)  { desk.Quote(nil) }
            func TestParcel(t *testing.T) { _ = prices.Parcel }
        "#,
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("rate/more.go", "5", "6"), "TestFlat"),
            (("rate/more.go", "7", "8"), "TestQuote"),
            (("rate/rate.go", "iota", "iota + 1"), "TestParcel"),
            (("rate/more.go", "func base", "func init() { panic(1) }\n\nfunc base"), "TestFlat, TestParcel, TestQuote"),
        ],
    );
}

#[test]
fn java_packages_static_imports_and_implementations() {
    let files = [
        ("src/main/java/org/zoo/Feed.java", "package org.zoo;\npublic interface Feed { int grams(); }\n"),
        (
            "src/main/java/org/zoo/fish/Herring.java",
            "package org.zoo.fish;\nimport org.zoo.*;\nclass Herring implements Feed { public int grams() { return 90; } }\n",
        ),
        (
            "src/main/java/org/zoo/util/Clock.java",
            "package org.zoo.util;\npublic class Clock { public static int noon() { return 12; } }\n",
        ),
        ("src/main/java/org/zoo/Gate.java", "package org.zoo;\nclass Gate { static final int WIDTH = 3; }\n"),
        (
            "src/test/java/org/zoo/FeedTest.java",
            "package org.zoo;\nclass FeedTest { Feed feed; @Test void feeds() { feed.grams(); } }\n",
        ),
        (
            "src/test/java/org/zoo/GateTest.java",
            "package org.zoo;\nclass GateTest { @Test void opens() { use(Gate.WIDTH); } @Test void idles() {} }\n",
        ),
        (
            "src/test/java/org/zoo/ClockTest.java",
            "package org.zoo;\nimport static org.zoo.util.Clock.*;\nclass ClockTest { @Test void ticks() { noon(); } }\n",
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("src/main/java/org/zoo/fish/Herring.java", "90", "80"), "feeds"),
            (("src/main/java/org/zoo/Gate.java", "3", "4"), "opens"),
            (("src/main/java/org/zoo/util/Clock.java", "12", "13"), "ticks"),
        ],
    );
}

#[test]
fn rust_modules_impls_macros_and_workspaces() {
    let files = [
        ("core/Cargo.toml", "[package]\nname = \"mill-core\"\n"),
        ("core/src/lib.rs", "#[macro_use]\nmod macros;\npub mod grain;\npub use grain::sack::Sack;\n"),
        ("core/src/macros.rs", "macro_rules! dozen { () => { 12 }; }\n"),
        (
            "core/src/grain.rs",
            "
            pub mod sack;
            const KILOS: u32 = 25;
            pub fn label() -> String { format!(\"{KILOS}\") }
            fn eggs() -> u32 { dozen!() }

            #[cfg(test)]
            mod tests {
                use super::*;
                #[test]
                fn labels() { assert_eq!(label(), \"25\"); }
                #[test]
                fn counts() { super::eggs(); }
            }
        ",
        ),
        (
            "core/src/grain/sack.rs",
            "pub struct Sack;\nimpl Sack { pub fn new() -> Self { Self } }\nimpl Drop for Sack { fn drop(&mut self) { crate::grain::sack::tie(1) } }\nfn tie(_: u8) { 7; }\n",
        ),
        ("app/Cargo.toml", "[package]\nname = \"app\"\n"),
        ("app/tests/sacks.rs", "use mill_core::{self, Sack};\n#[test]\nfn fills() { Sack::new(); }\n"),
    ];
    check(
        &files,
        selected,
        &[
            (("core/src/grain.rs", "= 25", "= 50"), "labels"),
            (("core/src/macros.rs", "12", "13"), "counts"),
            (("core/src/grain/sack.rs", "7", "8"), "fills"),
            (("core/src/grain.rs", "super::eggs();", "super::eggs() + 1;"), "counts"),
        ],
    );
}

#[test]
fn ruby_and_php_link_files() {
    let files = [
        ("lib/cafe/till.rb", "module Cafe\n  class Till\n    def total = 3\n  end\nend\n"),
        ("lib/tips.rb", "def tip\n  1\nend\n"),
        ("spec/till_spec.rb", "RSpec.describe Cafe::Till do\n  it('totals') { subject.total }\nend\n"),
        ("spec/tips_spec.rb", "require 'tips'\ndescribe 'tips' do\n  it('rounds') { send(:tip) }\nend\n"),
        ("src/Menu.php", "<?php\nnamespace Cafe;\nclass Menu { function size() { return 9; } }\n"),
        (
            "tests/MenuTest.php",
            "<?php\nuse Cafe\\Menu as Card;\nclass MenuTest extends TestCase {\nfunction testSize() { new Card(); }\nfunction testOther() {}\n}\n",
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("lib/cafe/till.rb", "3", "4"), "totals"),
            (("lib/tips.rb", "1", "2"), "rounds"),
            (("src/Menu.php", "9", "8"), "testSize"),
        ],
    );
}
