//! The naming conventions of Ruby projects.

use crate::engine::languages::conventions::{
    Caching, Conventions, KnownLibraries, ProjectFiles, TestCode, TestPaths, Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &[],
        production_roots: &[],
        test_stems: &[],
        test_stem_prefixes: &["test_"],
        test_stem_suffixes: &["_test", "_spec"],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[],
        step_folders: &["step_definitions/"],
    }),
    test_variables: None,
    test_code: Some(TestCode {
        data_provider_marks: &[],
        assertion_words: &["raise", "refute", "flunk", "pending"],
        snapshot_patterns: &[],
        dotted_class_extensions: &["rb"],
    }),
    tags: None,
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &["gemfile", ".ruby-version"],
        dependency_extensions: &["gemspec"],
        tool_settings: &[".rspec"],
        tool_folders: &[],
        script_files: &[],
    }),
    dependency_lists: None,
    layout_inputs: None,
    foreign_code: None,
    modules: None,
    libraries: Some(KnownLibraries {
        database_modules: &[],
        listener_registrars: &[],
        server_starters: &[],
        route_lookalikes: &[],
        description_servers: &[],
        auth_names: &[],
        crypto_names: &[],
        file_call_patterns: &[r"File\.(?:open|read|write|join)"],
        file_methods: &[],
    }),
    methods: None,
    caching: Some(Caching {
        cache_name_patterns: &[],
        cache_code_patterns: &[],
        store_if_absent: &["||="],
        store_methods: &[],
        lookup_methods: &[],
        unset_patterns: &[],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &[],
        export_lists: &[],
        literal_names: &["nil", "true", "false"],
        generator_keywords: &[],
        declaration_keywords: &[],
        comment_starts: &[],
        self_names: &["self"],
        bound_functions: &[],
        null_check_patterns: &["[=!]= *nil"],
    }),
};
