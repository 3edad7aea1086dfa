"""Closest hits with OptiX, through Mitsuba. Arguments: the number of rays, then the meshes' names.

A mesh is the files NAME.positions and NAME.triangles. The rays are those of `src/suites/rays/`.
"""

import math
import sys
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np
from common import report, seconds

mi.set_variant("cuda_ad_rgb")
COUNT = int(sys.argv[1])


def signed(seed: int) -> Any:
    """Numbers in [-1, 1), from `data::random`."""
    x = dr.arange(mi.UInt64, COUNT) + mi.UInt64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    x = (x ^ (x >> 30)) * mi.UInt64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * mi.UInt64(0x94D049BB133111EB)
    return mi.Float(mi.UInt32(x >> 40)) / 2**23 - 1


def make_rays(kind: str) -> Any:
    if kind == "random":
        z, angle = signed(3), signed(4) * math.pi
        radius = dr.sqrt(1 - z * z)
        origin = mi.Point3f(signed(0), signed(1), signed(2)) * 0.4
        return mi.Ray3f(
            origin, mi.Vector3f(radius * dr.cos(angle), radius * dr.sin(angle), z)
        )
    side, index = math.isqrt(COUNT), dr.arange(mi.UInt32, COUNT)
    x, y = ((mi.Float(i) + 0.5) * (2 / side) - 1 for i in (index % side, index // side))
    if kind == "shuffled":
        x, y = signed(0), signed(1)
    return mi.Ray3f(mi.Point3f(0, 0, 3), mi.Vector3f(x * 0.4, y * 0.4, -1))


def load(name: str) -> Any:
    positions = np.fromfile(f"{name}.positions", np.float32)
    triangles = np.fromfile(f"{name}.triangles", np.uint32)
    mesh = mi.Mesh(name, len(positions) // 3, len(triangles) // 3)
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = mi.Float(positions)
    parameters["faces"] = mi.UInt32(triangles)
    parameters.update()
    return mi.load_dict({"type": "scene", "mesh": mesh})


def measure(scene: Any, key: str, rays: Any, coherent: bool) -> None:
    def trace() -> Any:
        hits = scene.ray_intersect_preliminary(rays, coherent=coherent)
        dr.eval(hits.t, hits.prim_index, hits.prim_uv)
        return hits.t

    dr.eval(rays)
    t = trace()
    report(f"{key} distance", dr.sum(mi.Float64(dr.select(dr.isfinite(t), t, 0)))[0])
    report(key, seconds(trace, dr.sync_thread))


for name in sys.argv[2:]:
    scene = load(name)
    for kind in ("camera", "shuffled", "random"):
        measure(scene, f"{name} {kind}", make_rays(kind), kind == "camera")
