//! Writes every portable variant into the folder that `SIMJOIN_TEST_SHADERS` names, for compilers
//! other than naga. The first line of each file is a comment that names the variant.

use std::convert::identity;
use std::path::PathBuf;

use naga::back::{hlsl, pipeline_constants};

use super::portability::{portable_shaders, validated};
use crate::gpu::compose::Variant;

fn export(compiler: &str, form: fn(Variant) -> Variant, translate: fn(&str, &str) -> String) {
    let unwanted = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("SIMJOIN_TEST_SHADERS");
    let folder = folder.map_or(unwanted.path().to_owned(), PathBuf::from).join(compiler);
    std::fs::create_dir(&folder).unwrap();
    for (number, (name, wgsl)) in portable_shaders(form).iter().enumerate() {
        let text = format!("// {name}\n{}", translate(name, wgsl));
        std::fs::write(folder.join(format!("{number:04}")), text).unwrap();
    }
}

/// The steps and options are those of wgpu's DX12 back end, for a kernel of `gpu/pipeline.rs`.
fn to_hlsl(name: &str, wgsl: &str) -> String {
    let (module, info) = validated(name, wgsl);
    let entry = Some((naga::ShaderStage::Compute, "main"));
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, entry, &Default::default())
            .expect(name);
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V5_1,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default())
        .write(&module, &info, None)
        .expect(name);
    text
}

#[test]
#[ignore = "scripts/test-tint runs it"]
fn as_wgsl() {
    export("tint", identity, |_, wgsl| wgsl.to_owned());
}

#[test]
#[ignore = "scripts/test-dx12 runs it"]
fn as_hlsl_for_fxc() {
    export("fxc", Variant::for_fxc, to_hlsl);
}

#[test]
#[ignore = "scripts/test-dx12 runs it"]
fn as_hlsl_for_dxc() {
    export("dxc", identity, to_hlsl);
}
