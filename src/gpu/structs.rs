//! Structs that the host and the shaders share.

/// Declares the Rust twin of the named WGSL struct. A test compares their layouts, member by
/// member; a field whose name starts with `padding` has no twin.
macro_rules! shader_struct {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident as $twin:literal { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        #[cfg(test)]
        impl $name {
            pub const LAYOUT: $crate::gpu::structs::StructLayout = $crate::gpu::structs::StructLayout {
                name: $twin,
                size: size_of::<Self>(),
                fields: &[$((stringify!($field), std::mem::offset_of!(Self, $field), size_of::<$type>()),)*],
            };
        }
    };
}

pub(crate) use shader_struct;

#[cfg(test)]
pub struct StructLayout {
    pub name: &'static str,
    pub size: usize,
    /// Name, offset and size.
    pub fields: &'static [(&'static str, usize, usize)],
}
