php --syntax-check src/engine/tools/php/stack_dump.php >/dev/null
