//! The naming conventions of Java projects.

use crate::engine::languages::conventions::{
    Caching, Conventions, KnownLibraries, Methods, ProjectFiles, TestCode, TestPaths, Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &["integrationtest", "testfixtures"],
        production_roots: &["src/main/"],
        test_stems: &[],
        test_stem_prefixes: &[],
        test_stem_suffixes: &[],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[],
        step_folders: &[],
    }),
    test_variables: None,
    test_code: Some(TestCode {
        data_provider_marks: &["MethodSource", "dataProvider", "DataProvider"],
        assertion_words: &[],
        snapshot_patterns: &[],
        dotted_class_extensions: &["java"],
    }),
    tags: None,
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &[
            "pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts",
            "gradle.properties", "libs.versions.toml",
        ],
        dependency_extensions: &[],
        tool_settings: &[],
        tool_folders: &[],
        script_files: &["pom.xml"],
    }),
    dependency_lists: None,
    layout_inputs: None,
    foreign_code: None,
    modules: None,
    libraries: Some(KnownLibraries {
        database_modules: &[
            "java.sql", "jakarta.persistence", "javax.persistence", "org.springframework.data",
            "org.springframework.jdbc",
        ],
        listener_registrars: &["Bean", "EventListener", "JsonComponent"],
        server_starters: &[],
        route_lookalikes: &["retrofit2", "feign"],
        description_servers: &["openapi-generator", "org.openapi.generator", "swagger-codegen"],
        auth_names: &["secured", "rolesallowed", "hasrole"],
        crypto_names: &[],
        file_call_patterns: &[r"new\s+File\w*", r"(?:java\.[\w.]+\.)?(?:Files\.\w+|Paths\.get|Path\.of)"],
        file_methods: &[],
    }),
    methods: Some(Methods {
        constructors: &[],
        common_methods: &[
            "put", "size", "isEmpty", "contains", "stream", "equals", "build", "of", "getId", "getName", "getValue",
            "getMessage",
        ],
        middleware_methods: &[],
        callback_owners: &[],
        callbacks: &[],
        writing_callbacks: &[],
        callback_marks: &[],
    }),
    caching: Some(Caching {
        cache_name_patterns: &[],
        cache_code_patterns: &[],
        store_if_absent: &[".computeIfAbsent(", ".getOrCompute("],
        store_methods: &["put", "add"],
        lookup_methods: &["get"],
        unset_patterns: &[r"==\s*null"],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &[],
        export_lists: &[],
        literal_names: &[],
        generator_keywords: &[],
        declaration_keywords: &[],
        comment_starts: &[],
        self_names: &["this"],
        bound_functions: &[],
        null_check_patterns: &["[=!]= *null"],
    }),
};
