// Too large a workgroup is refused, with its size.
@compute @workgroup_size(128, 128) fn main() { workgroupBarrier(); } //! error 16384
