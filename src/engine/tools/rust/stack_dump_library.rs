//! A library that is preloaded into a test program. It prints every thread's stack on SIGQUIT, and the stack of a thread
//! that aborts. It is not a module of Sprag: the repository's own `rustc` compiles it.
//!
//! The handlers allocate, which is not safe in general. The process is about to end, so at worst there is no stack.

use std::backtrace::Backtrace;
use std::ffi::c_int;
use std::{fs, thread};

const SIGQUIT: c_int = 3;
const SIGABRT: c_int = 6;
/// A real-time signal, with which one thread asks the others for their stacks.
const SIGNAL_TO_THREADS: c_int = 50;

extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn getpid() -> c_int;
    fn gettid() -> c_int;
    fn tgkill(process: c_int, thread: c_int, number: c_int) -> c_int;
}

#[used]
#[link_section = ".init_array"]
static ON_LOAD: extern "C" fn() = install_handlers;

extern "C" fn install_handlers() {
    // SAFETY: The numbers are valid signals, and the handlers have the signature that `signal` expects.
    unsafe {
        signal(SIGQUIT, dump_all_threads);
        signal(SIGNAL_TO_THREADS, print_stack_and_wait);
        // `abort` ends the process once this handler returns.
        signal(SIGABRT, print_stack);
    }
}

extern "C" fn dump_all_threads(number: c_int) {
    for entry in fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        let Ok(thread) = entry.file_name().to_string_lossy().parse() else { continue };
        // SAFETY: These calls take and return only numbers.
        unsafe {
            if thread != gettid() {
                tgkill(getpid(), thread, SIGNAL_TO_THREADS);
            }
        }
    }
    print_stack_and_wait(number);
}

/// The thread must not go on, or the interrupted test could report a result.
extern "C" fn print_stack_and_wait(number: c_int) {
    print_stack(number);
    loop {
        thread::sleep(std::time::Duration::from_secs(60));
    }
}

extern "C" fn print_stack(_: c_int) {
    // The alternate form has whole paths.
    let stack = format!("{:#}", Backtrace::force_capture());
    eprintln!("{stack}");
}
