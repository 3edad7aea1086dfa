//! One WGSL kernel source for CUDA, Metal and the CPU, with the same bits on each.
