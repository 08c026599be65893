//! Text that looks inert and that the program reads: documents, docstrings and directives.

use crate::{check, selected};

#[test]
fn documents_are_read_by_relative_paths_globs_and_folders() {
    let code = "
        export const near = () => read('./near.md');
        export const above = () => read('../texts/above.md');
        export const globbed = () => load('./pages/*.{md,mdx}');
        export const listed = () => readdirSync('../mails');
        export const schema = () => read(`${root}/docs/api.json`);
        export const api = () => require('../api').mount('docs/', `docs/${page}`);
    ";
    let tests = "
        import { near, above, globbed, listed, schema, api } from './src/texts.js';
        import { joined } from './notes.js';
        test('near', () => near());
        test('above', () => above());
        test('globbed', () => globbed());
        test('listed', () => listed());
        test('joined', () => joined());
        test('schema', () => schema());
        test('api', () => api());
    ";
    let documents = [
        ("src/near.md", "near"),
        ("texts/above.md", "above"),
        ("src/pages/home.mdx", "globbed"),
        ("mails/welcome.md", "listed"),
        ("notes/first.md", "joined"),
        ("docs/api.json", "schema"),
        ("mails/README.md", ""),
        ("api/design.md", ""),
        ("docs/guide.md", ""),
    ];
    let mut files = vec![("src/texts.js", code), ("texts.test.js", tests), ("api/index.js", "exports.a = 0;\n")];
    files.push(("notes.js", "export const joined = (name) => read(join(__dirname, 'notes', name + '.md'));\n"));
    files.extend(documents.map(|(path, _)| (path, "1\n")));
    check(&files, selected, &documents.map(|(path, expected)| ((path, "1", "2"), expected)));
}

#[test]
fn a_docstring_counts_where_something_reads_it() {
    let commands = "
        def describe(command):
            return command.__doc__
        def sail():
            'Sails.'
        def moor():
            'Moors.'
        def row():
            'Rows.'
    ";
    let tests = "
        from commands import describe, moor, row, sail
        def test_sail(): assert sail.__doc__
        def test_moor(): assert describe(moor)
        def test_row(): row()
    ";
    let cases = [
        (("commands.py", "Sails", "Goes"), "test_sail"),
        (("commands.py", "Moors", "Stops"), "test_moor"),
        (("commands.py", "Rows", "Paddles"), ""),
    ];
    check(&[("commands.py", commands), ("test_commands.py", tests)], selected, &cases);
}

#[test]
fn go_directives_are_code() {
    let files = [
        ("go.mod", "module ferry\n"),
        (
            "rate.go",
            "//go:build !sale\n// +build !cheap\n\npackage ferry\n// Rate is usual.\nfunc Rate() int { return 5 }\n",
        ),
        ("rate_test.go", "package ferry\nfunc TestRate(t *testing.T) { Rate() }\n"),
        ("help/help.go", "package help\n\n//go:embed all:pages\nvar Pages embed.FS\n"),
        ("help/pages/usage.md", "Sail.\n"),
        ("help/help_test.go", "package help\nfunc TestPages(t *testing.T) { _ = Pages }\n"),
    ];
    let cases = [
        (("rate.go", "!sale", "full"), "TestRate"),
        (("rate.go", "!cheap", "dear"), "TestRate"),
        (("rate.go", "usual", "plain"), ""),
        (("help/pages/usage.md", "Sail", "Row"), "TestPages"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn an_example_is_selected_for_what_it_names() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'pier'\n"),
        ("src/lib.rs", "pub mod dock;\npub mod guide;\n"),
        ("src/dock.rs", "pub fn open() { 1; }\npub fn shut() { 2; }\n"),
        ("src/guide.rs", "/// ```\n/// pier::dock::open();\n/// ```\npub struct Tour;\n"),
    ];
    check(&files, selected, &[(("src/dock.rs", "1", "0"), "guide::Tour"), (("src/dock.rs", "2", "0"), "")]);
}
