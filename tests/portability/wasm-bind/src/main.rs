//! Writes Node bindings for the `wasm` crate. Sharing its lock file keeps the two at the same
//! version of wasm-bindgen, as they must be.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = "target/wasm32-unknown-unknown/debug/wasm.wasm";
    Ok(wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .nodejs(true)?
        .generate("target/node")?)
}
