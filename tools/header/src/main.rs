//! Prints `neap.h`. Run it at the root of the repository, as `make header` does.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let config = cbindgen::Config::from_file("cbindgen.toml")?;
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/ffi/mod.rs");
    builder.generate()?.write(&mut header);
    print!("{}", String::from_utf8(header)?.replace("@VERSION@", env!("CARGO_PKG_VERSION")));
    Ok(())
}
