//! The naming conventions of PHP projects.

use crate::engine::languages::conventions::{Caching, Conventions, KnownLibraries, ProjectFiles, TestCode, Vocabulary};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: None,
    test_variables: None,
    test_code: Some(TestCode {
        data_provider_marks: &["dataProvider", "DataProvider"],
        assertion_words: &["incomplete"],
        snapshot_patterns: &[],
        dotted_class_extensions: &["php"],
    }),
    tags: None,
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &["composer.json"],
        dependency_extensions: &[],
        tool_settings: &["phpunit.xml"],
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
        file_call_patterns: &["fopen", "file_(?:get|put)_contents"],
        file_methods: &[],
    }),
    methods: None,
    caching: Some(Caching {
        cache_name_patterns: &[],
        cache_code_patterns: &[],
        store_if_absent: &["??="],
        store_methods: &[],
        lookup_methods: &[],
        unset_patterns: &[],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &[],
        export_lists: &[],
        literal_names: &[],
        generator_keywords: &["yield"],
        declaration_keywords: &[],
        comment_starts: &[],
        self_names: &["this"],
        bound_functions: &[],
        null_check_patterns: &["[=!]= *null"],
    }),
};
