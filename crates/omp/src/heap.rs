//! When glibc's allocator takes memory from the system, and when it gives it back.

/// By default it shrinks the heap after each edit's buffers are freed, and pays for the pages again at the next.
pub fn tune() {
    // SAFETY: these only set thresholds, and no other thread runs yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}

/// Gives back what is free inside the heap, which would otherwise stay at its peak for as long as omp runs.
pub fn release() {
    // SAFETY: it touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
