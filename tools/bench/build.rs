//! Binds and links the C libraries, which `run` locates and names in two search paths.

use std::env;
use std::error::Error;
use std::path::PathBuf;

/// Each library, its header, and the names to take from it.
const LIBRARIES: [(&str, &str, &str); 4] = [
    ("neap", "neap.h", "(neap|NEAP)_.*"),
    ("rocksdb", "rocksdb/c.h", "rocksdb_.*"),
    ("lmdb", "lmdb.h", "(mdb|MDB)_.*"),
    ("sqlite3", "sqlite3.h", "(sqlite3|SQLITE)_.*"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let include_dirs = search_path("BENCH_INCLUDE_PATH");
    for dir in search_path("BENCH_LIBRARY_PATH") {
        println!("cargo::rustc-link-search={dir}");
        println!("cargo::rustc-link-arg=-Wl,-rpath,{dir}");
    }

    println!("cargo::rustc-check-cfg=cfg(recent_rocksdb)");
    for (library, header, names) in LIBRARIES {
        let bindings = bindgen::builder()
            .header_contents("wrapper.h", &format!("#include <{header}>"))
            .clang_args(include_dirs.iter().map(|dir| format!("-I{dir}")))
            .allowlist_item(names)
            .prepend_enum_name(false)
            .generate_comments(false)
            .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
            .generate()?;
        bindings.write_to_file(out_dir.join(format!("{library}.rs")))?;
        println!("cargo::rustc-link-lib=dylib={library}");
        // Every build with this call also has the self-sizing hyper-clock cache.
        if bindings.to_string().contains("fn rocksdb_get_into_buffer") {
            println!("cargo::rustc-cfg=recent_rocksdb");
        }
    }
    Ok(())
}

fn search_path(variable: &str) -> Vec<String> {
    println!("cargo::rerun-if-env-changed={variable}");
    let path = env::var(variable).unwrap_or_default();
    path.split_terminator(':').map(String::from).collect()
}
