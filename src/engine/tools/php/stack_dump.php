<?php

// Loaded before PHPUnit. Prints the stack on SIGQUIT, so that a test that hangs can be shown with its line.

declare(strict_types=1);

if (function_exists('pcntl_signal')) {
    pcntl_async_signals(true);
    pcntl_signal(SIGQUIT, static function (): void {
        foreach (debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            if (isset($frame['file'], $frame['line'])) {
                fwrite(STDERR, "{$frame['file']}:{$frame['line']} {$frame['function']}\n");
            }
        }
        // The interrupted test must not go on and report a result.
        sleep(60);
    });
}
