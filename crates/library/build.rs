//! Names the library.

fn main() {
    // Fork handlers and helper threads outlive a dlclose, so the library must too.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-soname,librushmem.so.0,-z,nodelete");
    println!("cargo:rerun-if-changed=build.rs");
}
