//! The names and paths by which each language's ecosystem marks the role of a file or a symbol.

use std::sync::LazyLock;

use super::LANGUAGES;
use crate::engine::syntax::lists::word_lists;

/// The union of all languages' conventions. It applies to every file, because a manifest or a fixture belongs to no
/// single language.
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
        /// Prefixes of test files' names.
        test_stem_prefixes,
        /// Suffixes of test files' names, before the extension.
        test_stem_suffixes,
        /// Substrings of test files' names.
        test_stem_infixes,
        /// Suffixes of the names of test files that Sprag cannot parse.
        unparsed_test_suffixes,
        /// Folders that hold the step definitions of Gherkin scenarios.
        step_folders,
        /// Prefixes of variables that the runner collects as test functions.
        test_function_prefixes,
        /// Prefixes of variables that the runner collects as test classes.
        test_class_prefixes,
        /// Members that yield a test class, as in `TestOrders = Machine.TestCase`.
        test_class_members,
        /// Words in an annotation that names the method which supplies the cases of a test.
        data_provider_marks,
        /// Prefixes of a test's tag in code.
        tag_prefixes,
        /// Comment directives that are followed by a space and a test file's tag.
        tag_directives,
        /// Word stems that suggest an assertion, in a language that has no dialect.
        assertion_words,
        /// Extensions of the files whose path a JUnit report gives as a dotted class name.
        dotted_class_extensions,
        /// Extensions of documentation.
        document_extensions,
        /// The first words of the names of documents about the project, such as `readme`, in lower case.
        project_documents,
        /// Names of manifests and lock files, in lower case.
        dependency_files,
        /// Extensions of manifests and lock files.
        dependency_extensions,
        /// Extensions of plain lists of dependencies. The path must also match `dependency_list_words` or
        /// `dependency_list_prefixes`.
        dependency_list_extensions,
        /// Words that identify a list of dependencies, in its file name or as its folder's name.
        dependency_list_words,
        /// Prefixes of the file names of lists of dependencies.
        dependency_list_prefixes,
        /// Prefixes of the settings files of test runners, compilers and CI, in lower case.
        tool_settings,
        /// Top-level folders that hold such settings.
        tool_folders,
        /// Extensions of the files that the layout may read. A change to one invalidates the cached links.
        layout_extensions,
        /// Substrings of the names of other files that the layout may read.
        layout_name_infixes,
        /// Files that may hold commands which run tests by name.
        script_files,
        /// Folders that hold copies of other projects' code.
        vendor_folders,
        /// Extensions of the files from which source files are generated.
        generator_input_extensions,
        /// Extensions of formats that embed or import this language's code, and that Sprag does not parse.
        embedding_extensions,
        /// Extensions of the source files whose module is their folder, not the file itself.
        folder_module_extensions,
        /// Files that are a package's root, so that their name says nothing of their content.
        package_root_files,
        /// Extensions of the source files that hold an application's settings when they lie in a `settings` folder.
        settings_code_extensions,
        /// Prefixes of the names of database libraries.
        database_modules,
        /// Decorators and functions that hand code to a library, which calls it while it serves requests.
        listener_registrars,
        /// Prefixes of names that have a special meaning in the language.
        reserved_name_prefixes,
        /// Prefixes of conversion and accessor methods, which many libraries define too.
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
        /// The starts of lines that are comments. One that ends in a space also counts as a whole line without it.
        comment_starts,
        /// Names for a method's own object.
        self_names,
        /// Functions that set or apply a bound, as a comparison does.
        bound_functions,
        /// Regular expressions for a test of whether a value is null.
        null_check_patterns,
        /// Regular expressions, ignoring case, for a comparison with a stored snapshot.
        snapshot_patterns,
        /// Libraries and annotations for authentication or authorisation, in lower case.
        auth_names,
        /// Libraries for cryptography, in lower case.
        crypto_names,
        /// Regular expressions for the whole qualified name of a function that takes a file path.
        file_call_patterns,
        /// Methods that read, write or send a file, on whatever object.
        file_methods,
        /// Keywords that declare a variable.
        declaration_keywords,
        /// Regular expressions for what follows a variable's name in a test of whether it is unset.
        unset_patterns,
    }
}

/// The conventions that apply in every language.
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
    listener_registrars: &[],
    reserved_name_prefixes: &[],
    conversion_prefixes: &["to", "from", "is"],
    generator_keywords: &[],
    cache_name_patterns: &["cach", "memo[^r]", "once", "lazy", "singleton"],
    cache_code_patterns: &[r"(?:cache|memoize)\w*\(", r"\w\[[^\n=]*\]\s*=[^=]"],
    store_if_absent: &[],
    store_methods: &[],
    lookup_methods: &[],
    comment_starts: &["# ", "//", "/*", "* ", "*/"],
    self_names: &[],
    bound_functions: &["min", "max"],
    null_check_patterns: &[],
    snapshot_patterns: &[r"\w*(?:match|assert|have|compare|verify)\w*(?:snapshot|screenshot)\w*"],
    auth_names: &[],
    crypto_names: &["nacl", "openssl"],
    file_call_patterns: &[],
    file_methods: &[],
    declaration_keywords: &[],
    unset_patterns: &[],
};
