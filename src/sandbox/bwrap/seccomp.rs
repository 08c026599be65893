//! A seccomp filter against system calls that tests have no use for, and that kernel exploits often need.

use std::io;

/// The filter, as the array of `struct sock_filter` that bubblewrap reads.
#[cfg(target_os = "linux")]
pub fn filter() -> io::Result<Vec<u8>> {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    /// On x86-64, this bit selects a second table of the same calls.
    const X32_CALLS: i64 = 0x4000_0000;
    const REFUSED: [libc::c_long; 13] = [
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_keyctl,
        libc::SYS_bpf,
        libc::SYS_init_module,
        libc::SYS_finit_module,
        libc::SYS_delete_module,
        libc::SYS_io_uring_setup,
        libc::SYS_io_uring_enter,
        libc::SYS_io_uring_register,
        libc::SYS_kexec_load,
        libc::SYS_open_by_handle_at,
        libc::SYS_userfaultfd,
    ];
    let rules = REFUSED.into_iter().flat_map(|call| [call, call | X32_CALLS]).map(|call| (call, Vec::new())).collect();
    // Return `ENOSYS`, which programs interpret as an old kernel and fall back from.
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = std::env::consts::ARCH.try_into().map_err(io::Error::other)?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture).map_err(io::Error::other)?;
    let mut bytes = Vec::new();
    for instruction in BpfProgram::try_from(filter).map_err(io::Error::other)? {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

#[cfg(not(target_os = "linux"))]
pub fn filter() -> io::Result<Vec<u8>> {
    Err(io::Error::other("seccomp needs Linux"))
}
