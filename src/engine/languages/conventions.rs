//! The naming and path conventions that identify the role of a file or symbol in each language's ecosystem.

use std::sync::LazyLock;

use super::LANGUAGES;
use crate::engine::syntax::lists::grouped_word_lists;

/// The union of all languages' conventions. It applies to every file, because a manifest or a fixture belongs to no
/// single language.
pub static CONVENTIONS: LazyLock<AllConventions> = LazyLock::new(|| {
    let mut parts = vec![&COMMON];
    parts.extend(LANGUAGES.iter().map(|language| language.conventions()));
    AllConventions::union(&parts)
});

grouped_word_lists! {
    /// One language's conventions. A group is `None` where the language has nothing of the kind.
    Conventions, joined in AllConventions {
        /// How test files and their folders are named.
        test_paths: TestPaths {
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
        },
        /// Variables that the runner collects as tests.
        test_variables: TestVariables {
            /// Prefixes of variables that the runner collects as test functions.
            test_function_prefixes,
            /// Prefixes of variables that the runner collects as test classes.
            test_class_prefixes,
            /// Members that yield a test class, as in `TestOrders = Machine.TestCase`.
            test_class_members,
        },
        /// Words in tests and in their reports.
        test_code: TestCode {
            /// Words in an annotation that names the method which supplies the cases of a test.
            data_provider_marks,
            /// Word stems that suggest an assertion, in a language that has no dialect.
            assertion_words,
            /// Regular expressions, ignoring case, for a comparison with a stored snapshot.
            snapshot_patterns,
            /// Extensions of the files whose path a JUnit report gives as a dotted class name.
            dotted_class_extensions,
        },
        /// How tests are tagged.
        tags: Tags {
            /// Prefixes of a test's tag in code.
            tag_prefixes,
            /// Comment directives that are followed by a space and a test file's tag.
            tag_directives,
        },
        /// Documentation.
        documents: Documents {
            /// Extensions of documentation.
            document_extensions,
            /// The first words of the names of documents about the project, such as `readme`, in lower case.
            project_documents,
        },
        /// Manifests and the settings of tools.
        project_files: ProjectFiles {
            /// Names of manifests and lock files, in lower case.
            dependency_files,
            /// Extensions of manifests and lock files.
            dependency_extensions,
            /// Prefixes of the settings files of test runners, compilers and CI, in lower case.
            tool_settings,
            /// Top-level folders that hold such settings.
            tool_folders,
            /// Files that may hold commands which run tests by name.
            script_files,
        },
        /// Plain lists of dependencies, such as `requirements.txt`.
        dependency_lists: DependencyLists {
            /// Extensions of plain lists of dependencies. The path must also match `dependency_list_words` or
            /// `dependency_list_prefixes`.
            dependency_list_extensions,
            /// Words that identify a list of dependencies, in its file name or as its folder's name.
            dependency_list_words,
            /// Prefixes of the file names of lists of dependencies.
            dependency_list_prefixes,
        },
        /// Files other than sources that the language's layout reads.
        layout_inputs: LayoutInputs {
            /// Extensions of the files that the layout may read. A change to one invalidates the cached links.
            layout_extensions,
            /// Substrings of the names of other files that the layout may read.
            layout_name_infixes,
        },
        /// Code that is copied, generated or embedded.
        foreign_code: ForeignCode {
            /// Folders that hold copies of other projects' code.
            vendor_folders,
            /// Extensions of the files from which source files are generated.
            generator_input_extensions,
            /// Extensions of formats that embed or import this language's code, and that Sprag does not parse.
            embedding_extensions,
        },
        /// What a source file's path says of its module.
        modules: Modules {
            /// Extensions of the source files whose module is their folder, not the file itself.
            folder_module_extensions,
            /// Files that are a package's root, so that their name says nothing of their content.
            package_root_files,
            /// Extensions of the source files that hold an application's settings when they lie in a `settings` folder.
            settings_code_extensions,
        },
        /// Libraries and calls with a known purpose.
        libraries: KnownLibraries {
            /// Prefixes of the names of database libraries.
            database_modules,
            /// Decorators and functions that hand code to a library, which calls it while it serves requests.
            listener_registrars,
            /// Functions that start an HTTP server.
            server_starters,
            /// Prefixes of the packages whose calls look like route registrations (a path and a callback) but serve
            /// nothing, such as HTTP clients and mocks.
            route_lookalikes,
            /// Libraries and build plug-ins that make a server's routes from an OpenAPI description.
            description_servers,
            /// Libraries and annotations for authentication or authorisation, in lower case.
            auth_names,
            /// Libraries for cryptography, in lower case.
            crypto_names,
            /// Regular expressions for the whole qualified name of a function that takes a file path.
            file_call_patterns,
            /// Methods that read, write or send a file, on whatever object.
            file_methods,
        },
        /// Methods that are called implicitly, and method names that are too common to identify the receiver's type.
        methods: Methods {
            /// Methods that run when an object is created or used in the usual way.
            constructors,
            /// Methods of the built-in types and of common libraries.
            common_methods,
            /// Prefixes of the methods that a framework calls on a middleware, guard or authenticator.
            middleware_methods,
            /// Suffixes of the types whose documented callbacks a library calls whenever they are used.
            callback_owners,
            /// Prefixes of those callbacks.
            callbacks,
            /// Prefixes of the callbacks, of such types or of views, that run only for a request that writes.
            writing_callbacks,
            /// Words in the decorators that make a method a callback of its class.
            callback_marks,
        },
        /// How code keeps a result for later calls.
        caching: Caching {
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
            /// Regular expressions for what follows a variable's name in a test of whether it is unset.
            unset_patterns,
        },
        /// The language's keywords and special names.
        vocabulary: Vocabulary {
            /// Prefixes of names that have a special meaning in the language.
            reserved_name_prefixes,
            /// Prefixes of conversion and accessor methods, which many libraries define too.
            conversion_prefixes,
            /// Variables that list the names which a wildcard import binds.
            export_lists,
            /// Built-in value names that need no definition, in languages that run a file from top to bottom.
            literal_names,
            /// Keywords that turn a function into a generator.
            generator_keywords,
            /// Keywords that declare a variable.
            declaration_keywords,
            /// Prefixes that mark a line as a comment. A prefix that ends in a space also matches a line that consists
            /// of just the prefix without the space.
            comment_starts,
            /// Names for a method's own object.
            self_names,
            /// Functions that set or apply a bound, as a comparison does.
            bound_functions,
            /// Regular expressions for a test of whether a value is null.
            null_check_patterns,
        },
    }
}

/// The conventions that apply in every language.
#[rustfmt::skip]
static COMMON: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &["test", "tests", "spec", "e2e", "integration_tests"],
        production_roots: &[],
        test_stems: &["test", "tests"],
        test_stem_prefixes: &[],
        test_stem_suffixes: &[],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[".bats", ".hurl"],
        step_folders: &[],
    }),
    test_variables: None,
    test_code: Some(TestCode {
        data_provider_marks: &[],
        assertion_words: &[],
        snapshot_patterns: &[r"\w*(?:match|assert|have|compare|verify)\w*(?:snapshot|screenshot)\w*"],
        dotted_class_extensions: &[],
    }),
    tags: None,
    documents: Some(Documents {
        document_extensions: &["md", "markdown", "mdx", "rst", "adoc"],
        project_documents: &[
            "readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "contributors",
            "history", "news",
        ],
    }),
    project_files: Some(ProjectFiles {
        dependency_files: &[".tool-versions"],
        dependency_extensions: &["lock"],
        tool_settings: &[".gitlab-ci", ".travis.yml", "jenkinsfile"],
        tool_folders: &[".github", ".circleci", ".ci"],
        script_files: &["Makefile", "justfile", "Taskfile.yml"],
    }),
    dependency_lists: None,
    layout_inputs: None,
    foreign_code: Some(ForeignCode {
        vendor_folders: &["vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty"],
        generator_input_extensions: &["proto", "in", "graphql", "thrift"],
        embedding_extensions: &[],
    }),
    modules: None,
    libraries: Some(KnownLibraries {
        database_modules: &[],
        listener_registrars: &[],
        server_starters: &[],
        route_lookalikes: &[],
        description_servers: &[],
        auth_names: &[],
        crypto_names: &["nacl", "openssl"],
        file_call_patterns: &[],
        file_methods: &[],
    }),
    methods: Some(Methods {
        constructors: &[],
        common_methods: &[
            "get", "set", "add", "remove", "update", "delete", "insert", "clear", "keys", "values", "filter", "find",
            "count", "join", "replace", "sort", "close", "read", "write", "open", "error", "name", "type", "value",
            "data",
        ],
        middleware_methods: &[],
        callback_owners: &[],
        callbacks: &[],
        writing_callbacks: &[],
        callback_marks: &[],
    }),
    caching: Some(Caching {
        cache_name_patterns: &["cach", "memo[^r]", "once", "lazy", "singleton"],
        cache_code_patterns: &[r"(?:cache|memoize)\w*\(", r"\w\[[^\n=]*\]\s*=[^=]"],
        store_if_absent: &[],
        store_methods: &[],
        lookup_methods: &[],
        unset_patterns: &[],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &["to", "from", "is"],
        export_lists: &[],
        literal_names: &[],
        generator_keywords: &[],
        declaration_keywords: &[],
        comment_starts: &["# ", "//", "/*", "* ", "*/"],
        self_names: &[],
        bound_functions: &["min", "max"],
        null_check_patterns: &[],
    }),
};
