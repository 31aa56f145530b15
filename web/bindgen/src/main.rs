//! Usage: simjoin-bindgen MODULE.wasm FOLDER
//!
//! wasm-bindgen's own command has to be of the module's very version, and takes minutes to build.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (module, folder) =
        arguments.next().zip(arguments.next()).ok_or("give a module and a folder")?;
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("simjoin").web(true)?.typescript(true);
    bindgen.remove_name_section(true).remove_producers_section(true);
    Ok(bindgen.omit_default_module_path(true).generate(folder)?)
}
