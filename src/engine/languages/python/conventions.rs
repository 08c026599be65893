//! The naming conventions of Python projects.

use crate::engine::languages::conventions::{
    Caching, Conventions, DependencyLists, ForeignCode, KnownLibraries, LayoutInputs, Methods, Modules, ProjectFiles,
    Tags, TestCode, TestPaths, TestVariables, Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &[],
        production_roots: &[],
        test_stems: &["conftest"],
        test_stem_prefixes: &["test_"],
        test_stem_suffixes: &["_test", "_tests"],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[".robot"],
        step_folders: &[],
    }),
    test_variables: Some(TestVariables {
        test_function_prefixes: &["test_"],
        test_class_prefixes: &["Test"],
        test_class_members: &["TestCase"],
    }),
    test_code: Some(TestCode {
        data_provider_marks: &[],
        assertion_words: &[],
        snapshot_patterns: &[r"==\s*snapshot\b", r"snapshot\.(?:assert_)?match"],
        dotted_class_extensions: &["py"],
    }),
    tags: Some(Tags {
        tag_prefixes: &["mark."],
        tag_directives: &[],
    }),
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &["pyproject.toml", "setup.py", "setup.cfg", "pipfile", ".python-version", "environment.yml"],
        dependency_extensions: &[],
        tool_settings: &[
            "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini", "noxfile.py", ".coveragerc",
        ],
        tool_folders: &[],
        script_files: &["pyproject.toml"],
    }),
    dependency_lists: Some(DependencyLists {
        dependency_list_extensions: &["txt", "in"],
        dependency_list_words: &["requirements"],
        dependency_list_prefixes: &["constraints"],
    }),
    layout_inputs: Some(LayoutInputs {
        layout_extensions: &["toml", "ini", "cfg"],
        layout_name_infixes: &[],
    }),
    foreign_code: Some(ForeignCode {
        vendor_folders: &[],
        generator_input_extensions: &["pyx"],
        embedding_extensions: &[],
    }),
    modules: Some(Modules {
        folder_module_extensions: &[],
        package_root_files: &[],
        settings_code_extensions: &["py"],
    }),
    libraries: Some(KnownLibraries {
        database_modules: &[
            "sqlalchemy", "sqlmodel", "flask_sqlalchemy", "django.db", "sqlite3", "psycopg", "asyncpg", "pymysql",
            "peewee", "tortoise", "pymongo", "motor",
        ],
        listener_registrars: &["receiver", "listens_for", "listen", "connect", "connect_via"],
        server_starters: &[],
        route_lookalikes: &["respx", "responses", "uplink"],
        description_servers: &["connexion", "openapi-generator"],
        auth_names: &[],
        crypto_names: &["hashlib", "fernet"],
        file_call_patterns: &[
            "open", "send_file", "send_from_directory", "FileResponse", "safe_join", r"shutil\.\w+",
            r"os\.(?:path\.join|open|remove|unlink|rename|makedirs|rmdir)",
        ],
        file_methods: &["read_text", "read_bytes", "write_text", "write_bytes", "extractall"],
    }),
    methods: Some(Methods {
        constructors: &[
            "__init__", "__new__", "__post_init__", "__call__", "__enter__", "__exit__", "__aenter__", "__aexit__",
            "model_post_init",
        ],
        common_methods: &[
            "append", "extend", "pop", "items", "setdefault", "copy", "split", "strip", "format", "encode", "decode",
            "all", "first", "exists", "order_by", "exclude", "execute", "commit", "scalar", "json", "info", "debug",
            "warning", "exception",
        ],
        middleware_methods: &[
            "dispatch", "process_", "authenticate", "has_permission", "has_object_permission", "allow_request",
        ],
        callback_owners: &[
            "Form", "Serializer", "Schema", "FilterSet", "Filter", "Table", "Pagination", "Permission",
            "Authentication", "Field",
        ],
        callbacks: &["get_", "to_representation", "filter_", "render_", "paginate_", "has_", "authenticate"],
        writing_callbacks: &[
            "validate", "clean", "create", "update", "save", "to_internal_value", "to_python", "perform_", "form_valid",
            "form_invalid", "get_success_url",
        ],
        callback_marks: &[
            "validator", "validates", "_serializer", "computed_field", "pre_load", "post_load", "pre_dump", "post_dump",
        ],
    }),
    caching: Some(Caching {
        cache_name_patterns: &["reify"],
        cache_code_patterns: &[r"@[\w.]*cache", r"\.setdefault\(", r"setattr\(", r"\bnonlocal\b"],
        store_if_absent: &[],
        store_methods: &["add", "setdefault"],
        lookup_methods: &["get"],
        unset_patterns: &["is None"],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &["__"],
        conversion_prefixes: &[],
        export_lists: &["__all__"],
        literal_names: &["None", "True", "False"],
        generator_keywords: &["yield"],
        declaration_keywords: &[],
        comment_starts: &["\"\"\""],
        self_names: &["self"],
        bound_functions: &["range"],
        null_check_patterns: &["is (?:not )?None"],
    }),
};
