//! `hlslc fxc|dxc SECONDS` compiles each HLSL file that a line of its input names, with the flags
//! that wgpu passes. It answers with a line: the CPU's seconds, and then the complaint, if any.
//! Neither compiler can be interrupted, so the program ends when a file has taken `SECONDS`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::Duration;

/// A COM object, which starts with the address of its table of methods.
type Object = *mut *const *const c_void;

#[repr(C)]
struct Guid(u32, u16, u16, [u8; 8]);

const DXC_COMPILER: Guid = Guid(0x73e22d93, 0xe6ce, 0x47f3, 0xb5bf_f066_4f39_c1b0u64.to_be_bytes());
const I_COMPILER: Guid = Guid(0x228b4687, 0x5a6a, 0x4730, 0x900c_9702_b220_3f54u64.to_be_bytes());
const I_RESULT: Guid = Guid(0x58346cda, 0xdde7, 0x4497, 0x9461_6f87_af5e_0659u64.to_be_bytes());
const ENABLE_STRICTNESS: u32 = 1 << 11;
const UTF_8: u32 = 65001;

#[repr(C)]
struct DxcBuffer {
    text: *const u8,
    len: usize,
    encoding: u32,
}

unsafe extern "system" {
    safe fn GetCurrentProcess() -> isize;
    safe fn GetProcessTimes(
        process: isize,
        creation: &mut u64,
        exit: &mut u64,
        kernel: &mut u64,
        user: &mut u64,
    ) -> i32;
}

#[cfg_attr(windows, link(name = "d3dcompiler_47", kind = "raw-dylib"))]
unsafe extern "system" {
    fn D3DCompile(
        text: *const u8,
        len: usize,
        name: *const c_char,
        defines: *const c_void,
        includes: *const c_void,
        entry: *const c_char,
        target: *const c_char,
        flags: u32,
        effect_flags: u32,
        code: &mut Object,
        errors: &mut Object,
    ) -> i32;
}

#[cfg_attr(windows, link(name = "dxcompiler", kind = "raw-dylib"))]
unsafe extern "system" {
    safe fn DxcCreateInstance(class: &Guid, interface: &Guid, object: &mut Object) -> i32;
}

/// Calls the method in a slot of an object's table.
macro_rules! call {
    ($object:ident[$slot:literal]($($argument:expr => $type:ty),*) -> $output:ty) => {{
        let method: unsafe extern "system" fn(Object, $($type),*) -> $output =
            std::mem::transmute(*(*$object).add($slot));
        method($object, $($argument),*)
    }};
}

fn cpu_seconds() -> f64 {
    let [mut creation, mut exit, mut kernel, mut user] = [0; 4];
    assert!(
        GetProcessTimes(GetCurrentProcess(), &mut creation, &mut exit, &mut kernel, &mut user) != 0
    );
    (kernel + user) as f64 * 1e-7
}

/// # Safety
/// `blob` is a blob of either compiler's, which holds text and a closing zero.
unsafe fn text_of(blob: Object) -> String {
    // SAFETY: slot 3 of both kinds of blob is `GetBufferPointer`.
    unsafe { CStr::from_ptr(call!(blob[3]() -> *const c_char)).to_string_lossy().into_owned() }
}

fn fxc(hlsl: &[u8]) -> Result<(), String> {
    let (mut code, mut errors) = (null_mut(), null_mut());
    let [name, entry, target] = [c"kernel", c"main", c"cs_5_1"].map(CStr::as_ptr);
    let (text, len, flags) = (hlsl.as_ptr(), hlsl.len(), ENABLE_STRICTNESS);
    // SAFETY: the text and the names outlive the call, and `errors` is null or a blob of text.
    unsafe {
        match D3DCompile(
            text,
            len,
            name,
            null(),
            null(),
            entry,
            target,
            flags,
            0,
            &mut code,
            &mut errors,
        ) {
            0 => Ok(()),
            status if errors.is_null() => Err(format!("error {status:#x}")),
            _ => Err(text_of(errors)),
        }
    }
}

fn dxc(hlsl: &[u8]) -> Result<(), String> {
    let flags = ["-E", "main", "-T", "cs_6_0", "-HV", "2018", "-no-warnings", "-Ges"];
    let flags = flags.map(|flag| flag.encode_utf16().chain([0]).collect::<Vec<_>>());
    let flags = flags.each_ref().map(|flag| flag.as_ptr());
    let source = DxcBuffer { text: hlsl.as_ptr(), len: hlsl.len(), encoding: UTF_8 };
    let [mut compiler, mut result, mut errors] = [null_mut(); 3];
    let mut status = 0;
    assert_eq!(DxcCreateInstance(&DXC_COMPILER, &I_COMPILER, &mut compiler), 0);
    // SAFETY: the slots and signatures are those of dxcapi.h: `IDxcCompiler3::Compile`, and then
    // `GetStatus` and `GetErrorBuffer` of `IDxcResult`. Each object is used after a call has set it.
    unsafe {
        let called = call!(compiler[3](
            &source => &DxcBuffer,
            flags.as_ptr() => *const *const u16,
            flags.len() as u32 => u32,
            null_mut() => Object,
            &I_RESULT => &Guid,
            &mut result => &mut Object
        ) -> i32);
        assert_eq!(called, 0);
        assert_eq!(call!(result[3](&mut status => &mut i32) -> i32), 0);
        if status == 0 {
            return Ok(());
        }
        assert_eq!(call!(result[5](&mut errors => &mut Object) -> i32), 0);
        Err(text_of(errors))
    }
}

fn main() {
    /// When the current file was begun.
    static START: Mutex<Option<f64>> = Mutex::new(None);

    let arguments: Vec<_> = std::env::args().collect();
    let compile = if arguments[1] == "fxc" { fxc } else { dxc };
    let limit: f64 = arguments[2].parse().unwrap();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(250));
            let start = START.lock().unwrap();
            if start.is_some_and(|start| cpu_seconds() - start > limit) {
                println!("{limit} stopped");
                std::process::exit(0);
            }
        }
    });
    for path in std::io::stdin().lines() {
        let hlsl = std::fs::read(path.unwrap()).unwrap();
        *START.lock().unwrap() = Some(cpu_seconds());
        let complaint = compile(&hlsl).err().map_or(String::new(), |text| format!("{text:?}"));
        let start = START.lock().unwrap().take().unwrap();
        println!("{:.2} {complaint}", cpu_seconds() - start);
    }
}
