//! The names and paths by which each language's ecosystem marks the role of a file or a symbol.

use std::sync::LazyLock;

use super::LANGUAGES;
use crate::engine::syntax::lists::word_lists;

/// The conventions of all languages together. They apply to every file, because a manifest or a fixture is in no
/// language of its own.
pub static CONVENTIONS: LazyLock<Conventions> = LazyLock::new(|| {
    let mut parts = vec![&COMMON];
    parts.extend(LANGUAGES.iter().map(|language| language.conventions()));
    Conventions::union(&parts)
});

word_lists! {
    /// One language's conventions. A list is empty where the language has nothing of the kind.
    Conventions {
        /// Folders that hold tests and their data, in lower case.
        test_folders,
        /// Paths below which a folder called `test` is only a package's name.
        production_roots,
        /// Whole names of test files, without the extension.
        test_stems,
        /// How a test file's name begins.
        test_stem_prefixes,
        /// How a test file's name ends, before the extension.
        test_stem_suffixes,
        /// What a test file's name has in its middle.
        test_stem_infixes,
        /// How the names of test files end that Sprag cannot parse.
        unparsed_test_suffixes,
        /// Folders that hold the step definitions of Gherkin scenarios.
        step_folders,
        /// How the name of a variable begins that the runner takes for a test function.
        test_function_prefixes,
        /// How the name of a variable begins that the runner takes for a test class.
        test_class_prefixes,
        /// Members that yield a test class, as in `TestOrders = Machine.TestCase`.
        test_class_members,
        /// Words in an annotation that names the method which supplies the cases of a test.
        data_provider_marks,
        /// What stands before a test's tag in code.
        tag_prefixes,
        /// What stands before a test file's tag in a comment, followed by a space.
        tag_directives,
        /// Word stems that suggest an assertion, in a language that has no dialect.
        assertion_words,
        /// Extensions of the files whose path a JUnit report gives as a dotted class name.
        dotted_class_extensions,
        /// Extensions of documentation.
        document_extensions,
        /// How the names of documents about the project begin, in lower case.
        project_documents,
        /// Names of manifests and lock files, in lower case.
        dependency_files,
        /// Extensions of manifests and lock files.
        dependency_extensions,
        /// Extensions of plain lists of dependencies, which also need one of the next two in their path.
        dependency_list_extensions,
        /// What such a list has in its name, or as its folder's name.
        dependency_list_words,
        /// How such a list's name begins.
        dependency_list_prefixes,
        /// How the names of the settings files of test runners, compilers and CI begin, in lower case.
        tool_settings,
        /// Top-level folders that hold such settings.
        tool_folders,
        /// Extensions of the files that the layout may read. A change to one invalidates the cached links.
        layout_extensions,
        /// What the names of other files have in them that the layout may read.
        layout_name_infixes,
        /// Files that may hold commands which run tests by name.
        script_files,
        /// Folders that hold copies of other projects' code.
        vendor_folders,
        /// Extensions of the files from which source files are generated.
        generator_input_extensions,
        /// Extensions of the formats that hold or import such code, and that Sprag does not parse.
        embedding_extensions,
        /// Extensions of the source files whose module is their folder, not the file itself.
        folder_module_extensions,
        /// Files that are a package's root, so that their name says nothing of their content.
        package_root_files,
        /// Extensions of the source files that hold an application's settings when they lie in a `settings` folder.
        settings_code_extensions,
        /// How the names of the modules begin through which programs talk to databases.
        database_modules,
        /// How the names begin that the language itself gives a meaning to.
        reserved_name_prefixes,
        /// How the names of conversions and accessors begin, which many libraries define too.
        conversion_prefixes,
        /// Keywords that turn a function into a generator.
        generator_keywords,
        /// Regular expressions, ignoring case, for the name of a decorator or wrapper that caches results.
        cache_name_patterns,
        /// Regular expressions, ignoring case, for the code with which a decorator keeps a result.
        cache_code_patterns,
        /// Code that stores a value only if none is stored yet.
        store_if_absent,
        /// Methods that store a value in a container.
        store_methods,
        /// Methods that look for a value in a container.
        lookup_methods,
        /// Keywords that declare a variable.
        declaration_keywords,
        /// Regular expressions for what follows a variable's name in a test of whether it is unset.
        unset_patterns,
    }
}

/// What holds whatever the language.
#[rustfmt::skip]
static COMMON: Conventions = Conventions {
    test_folders: &["test", "tests", "spec", "e2e", "integration_tests"],
    production_roots: &[],
    test_stems: &["test", "tests"],
    test_stem_prefixes: &[],
    test_stem_suffixes: &[],
    test_stem_infixes: &[],
    unparsed_test_suffixes: &[".bats", ".hurl"],
    step_folders: &[],
    test_function_prefixes: &[],
    test_class_prefixes: &[],
    test_class_members: &[],
    data_provider_marks: &[],
    tag_prefixes: &[],
    tag_directives: &[],
    assertion_words: &[],
    dotted_class_extensions: &[],
    document_extensions: &["md", "markdown", "mdx", "rst", "adoc"],
    project_documents: &[
        "readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "contributors",
        "history", "news",
    ],
    dependency_files: &[".tool-versions"],
    dependency_extensions: &["lock"],
    dependency_list_extensions: &[],
    dependency_list_words: &[],
    dependency_list_prefixes: &[],
    tool_settings: &[".gitlab-ci", ".travis.yml", "jenkinsfile"],
    tool_folders: &[".github", ".circleci", ".ci"],
    layout_extensions: &[],
    layout_name_infixes: &[],
    script_files: &["Makefile", "justfile", "Taskfile.yml"],
    vendor_folders: &["vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty"],
    generator_input_extensions: &["proto", "in", "graphql", "thrift"],
    embedding_extensions: &[],
    folder_module_extensions: &[],
    package_root_files: &[],
    settings_code_extensions: &[],
    database_modules: &[],
    reserved_name_prefixes: &[],
    conversion_prefixes: &["to", "from", "is"],
    generator_keywords: &[],
    cache_name_patterns: &["cach", "memo[^r]", "once", "lazy", "singleton"],
    cache_code_patterns: &[r"(?:cache|memoize)\w*\(", r"\w\[[^\n=]*\]\s*=[^=]"],
    store_if_absent: &[],
    store_methods: &[],
    lookup_methods: &[],
    declaration_keywords: &[],
    unset_patterns: &[],
};
