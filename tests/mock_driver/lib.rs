//! A Vulkan driver that forwards to lavapipe, and calls itself a hardware GPU. It stands in for one that
//! is much slower than the CPU. `MOCK_GPU` says which kind: `integrated`, `discrete` with 2 GiB of memory,
//! or `large`, a discrete GPU with 16 GiB.
#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the Vulkan loader looks these names up")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;

type Handle = *mut c_void;
type Lookup = unsafe extern "C" fn(Handle, *const c_char) -> Handle;
type Describe<T> = unsafe extern "C" fn(Handle, *mut T);

const INTEGRATED_GPU: u32 = 1;
const DISCRETE_GPU: u32 = 2;

/// The start of `VkPhysicalDeviceProperties`, which has 64-bit fields further on.
#[repr(C, align(8))]
struct Properties {
    versions_and_ids: [u32; 4],
    device_type: u32,
}

/// The start of `VkPhysicalDeviceProperties2`.
#[repr(C)]
struct ChainedProperties {
    structure_type: u32,
    next: Handle,
    properties: Properties,
}

/// `VkPhysicalDeviceMemoryProperties`, up to the size of its first heap.
#[repr(C)]
struct Memory {
    type_count: u32,
    types: [[u32; 2]; 32],
    heap_count: u32,
    first_heap_bytes: u64,
}

static DESCRIBE_MEMORY: OnceLock<Describe<Memory>> = OnceLock::new();
static DESCRIBE: OnceLock<Describe<Properties>> = OnceLock::new();
static DESCRIBE_CHAINED: OnceLock<Describe<ChainedProperties>> = OnceLock::new();

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

fn of_lavapipe(name: &CStr) -> Handle {
    const RESOLVE_NOW: c_int = 2;
    // SAFETY: both names end in a zero, and a missing library ends the process before it is used.
    unsafe {
        let library = dlopen(c"libvulkan_lvp.so".as_ptr(), RESOLVE_NOW);
        assert!(!library.is_null(), "lavapipe is not installed");
        dlsym(library, name.as_ptr())
    }
}

fn poses_as(kind: &str) -> bool {
    std::env::var("MOCK_GPU").is_ok_and(|it| it == kind)
}

fn device_type() -> u32 {
    if poses_as("integrated") { INTEGRATED_GPU } else { DISCRETE_GPU }
}

unsafe extern "C" fn describe(device: Handle, out: *mut Properties) {
    // SAFETY: the loader passes a device of lavapipe's, and room for the whole structure.
    unsafe {
        DESCRIBE.wait()(device, out);
        (*out).device_type = device_type();
    }
}

unsafe extern "C" fn describe_chained(device: Handle, out: *mut ChainedProperties) {
    // SAFETY: as in `describe`.
    unsafe {
        DESCRIBE_CHAINED.wait()(device, out);
        (*out).properties.device_type = device_type();
    }
}

unsafe extern "C" fn describe_memory(device: Handle, out: *mut Memory) {
    // SAFETY: as in `describe`.
    unsafe {
        DESCRIBE_MEMORY.wait()(device, out);
        (*out).first_heap_bytes = if poses_as("large") { 16 << 30 } else { 2 << 30 };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdGetInstanceProcAddr(instance: Handle, name: *const c_char) -> Handle {
    // SAFETY: the loader passes a name that ends in a zero, and Vulkan fixes each function's signature.
    unsafe {
        let found =
            transmute::<Handle, Lookup>(of_lavapipe(c"vk_icdGetInstanceProcAddr"))(instance, name);
        match CStr::from_ptr(name).to_bytes() {
            _ if found.is_null() => found,
            b"vkGetPhysicalDeviceProperties" => {
                DESCRIBE.get_or_init(|| transmute::<Handle, Describe<_>>(found));
                describe as Handle
            }
            b"vkGetPhysicalDeviceProperties2" | b"vkGetPhysicalDeviceProperties2KHR" => {
                DESCRIBE_CHAINED.get_or_init(|| transmute::<Handle, Describe<_>>(found));
                describe_chained as Handle
            }
            b"vkGetPhysicalDeviceMemoryProperties" => {
                DESCRIBE_MEMORY.get_or_init(|| transmute::<Handle, Describe<_>>(found));
                describe_memory as Handle
            }
            _ => found,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdGetPhysicalDeviceProcAddr(
    instance: Handle,
    name: *const c_char,
) -> Handle {
    // SAFETY: lavapipe's function of this name has this signature.
    unsafe {
        transmute::<Handle, Lookup>(of_lavapipe(c"vk_icdGetPhysicalDeviceProcAddr"))(instance, name)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> i32 {
    type Negotiate = unsafe extern "C" fn(*mut u32) -> i32;
    // SAFETY: lavapipe's function of this name has this signature.
    unsafe {
        transmute::<Handle, Negotiate>(of_lavapipe(c"vk_icdNegotiateLoaderICDInterfaceVersion"))(
            version,
        )
    }
}
