use std::process::ExitCode;

use sprag::PARSER_STACK_BYTES;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    share_allocator_with_parser();
    // Without this pool, parsing is only slower.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(PARSER_STACK_BYTES + (32 << 20)).build_global();
    sprag::main()
}

/// Parsing allocates for every node, and would otherwise use the C library's slower allocator.
#[expect(unsafe_code, reason = "tree-sitter takes its allocator as raw functions")]
fn share_allocator_with_parser() {
    use libmimalloc_sys::{mi_free, mi_malloc, mi_realloc, mi_zalloc};
    unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut std::ffi::c_void {
        // SAFETY: any size may be asked for; one that overflows gets a null pointer, as from C's `calloc`.
        unsafe { mi_zalloc(count.saturating_mul(size)) }
    }
    let allocator = tree_sitter::Allocator { malloc: mi_malloc, calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: no other thread exists yet, and tree-sitter has allocated nothing that the old allocator would have to free.
    unsafe { tree_sitter::set_allocator(Some(allocator)) }
}
