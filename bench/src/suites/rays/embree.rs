//! Embree 3, loaded at run time. Names and layouts are those of its `rtcore.h`.

use std::ffi::c_char;
use std::ptr::null;

use anyhow::{Result, ensure};
use libloading::Library;
use rayon::prelude::*;

use super::inputs::{Mesh, Ray};

type Handle = usize;

#[repr(C, align(16))]
struct RayHit {
    ray: Ray,
    far: f32,
    mask_id_flags: [u32; 3],
    normal_uv: [f32; 5],
    primitive_geometry_instance: [u32; 3],
}

#[repr(C)]
struct Context {
    flags: u32,
    filter: usize,
    instance: u32,
}

/// Calls a function of the library with the types that are written beside its arguments.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {
        // SAFETY: each use gives the signature in Embree's header, and live handles.
        unsafe { $library.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name))?($($argument),*) }
    };
}

pub struct Embree {
    /// Never unloaded, since its threads outlive its device.
    library: &'static Library,
    device: Handle,
    scene: Handle,
}

impl Embree {
    pub fn open() -> Result<Self> {
        // SAFETY: loading Embree runs only its own initialisers.
        let library = Box::leak(Box::new(unsafe { Library::new("libembree3.so.3") }?));
        let device = call!(library, rtcNewDevice(null() => *const c_char) -> Handle);
        ensure!(device != 0, "Embree gave no device");
        Ok(Self { library, device, scene: 0 })
    }

    /// Builds the scene, at the default quality, in place of any other.
    pub fn build(&mut self, mesh: &Mesh) -> Result<()> {
        const UINT3: u32 = 0x5003;
        const FLOAT3: u32 = 0x9003;
        let library = &self.library;
        if self.scene != 0 {
            call!(library, rtcReleaseScene(self.scene => Handle));
        }
        self.scene = call!(library, rtcNewScene(self.device => Handle) -> Handle);
        let geometry = call!(library, rtcNewGeometry(self.device => Handle, 0 => u32) -> Handle);
        let buffers: [(u32, u32, &[[u32; 3]]); 2] =
            [(0, UINT3, &mesh.triangles), (1, FLOAT3, bytemuck::cast_slice(&mesh.positions))];
        for (kind, format, items) in buffers {
            let buffer = call!(library, rtcSetNewGeometryBuffer(
                geometry => Handle, kind => u32, 0 => u32, format => u32, 12 => usize, items.len() => usize
            ) -> *mut [u32; 3]);
            ensure!(!buffer.is_null(), "Embree gave no buffer");
            // SAFETY: Embree has just allocated this many items.
            unsafe { buffer.copy_from(items.as_ptr(), items.len()) };
        }
        call!(library, rtcCommitGeometry(geometry => Handle));
        call!(library, rtcAttachGeometry(self.scene => Handle, geometry => Handle) -> u32);
        call!(library, rtcReleaseGeometry(geometry => Handle));
        call!(library, rtcCommitScene(self.scene => Handle));
        Ok(())
    }

    /// Writes each ray's distance, or zero, from `rtcIntersect1`.
    pub fn trace(&self, rays: &[Ray], distances: &mut [f32]) -> Result<()> {
        ensure!(self.scene != 0, "no scene has been built");
        // SAFETY: this is the signature in Embree's header.
        let intersect = *unsafe {
            self.library
                .get::<unsafe extern "C" fn(Handle, &mut Context, &mut RayHit)>("rtcIntersect1")
        }?;
        distances.par_iter_mut().zip(rays).with_max_len(1024).for_each(|(distance, &ray)| {
            let mut query = RayHit {
                ray,
                far: f32::MAX,
                mask_id_flags: [!0, 0, 0],
                normal_uv: [0.0; 5],
                primitive_geometry_instance: [!0; 3],
            };
            // SAFETY: the scene is committed, and both structs are laid out as Embree's.
            unsafe {
                intersect(
                    self.scene,
                    &mut Context { flags: 0, filter: 0, instance: !0 },
                    &mut query,
                )
            };
            *distance = if query.far < f32::MAX { query.far } else { 0.0 };
        });
        Ok(())
    }
}

impl Drop for Embree {
    fn drop(&mut self) {
        let release = || -> Result<()> {
            if self.scene != 0 {
                call!(self.library, rtcReleaseScene(self.scene => Handle));
            }
            call!(self.library, rtcReleaseDevice(self.device => Handle));
            Ok(())
        };
        _ = release();
    }
}
