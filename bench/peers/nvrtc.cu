// Cold compilation with NVRTC: from the source of a small kernel to a function that can be launched.
// It reports the median and the total of 32, after one that warms it up.
#include "common.cuh"
#include <cuda.h>
#include <numeric>
#include <nvrtc.h>
#include <vector>

int main() {
    CHECK(cudaFree(nullptr));
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    std::string arch = "--gpu-architecture=sm_" + std::to_string(device.major * 10 + device.minor);
    std::vector<double> times;
    for (int round = 0; round <= 32; round++) {
        // A new constant defeats every cache.
        auto start = std::chrono::steady_clock::now();
        std::string source = "extern \"C\" __global__ void scale(unsigned n, const unsigned* x, unsigned* y) {"
                             "  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;"
                             "  if (i < n) y[i] = x[i] * " + std::to_string(uint32_t(start.time_since_epoch().count())) + "u + y[i]; }";
        nvrtcProgram program;
        CHECK(nvrtcCreateProgram(&program, source.c_str(), "scale.cu", 0, nullptr, nullptr));
        const char* options[] = {arch.c_str()};
        CHECK(nvrtcCompileProgram(program, 1, options));
        size_t size;
        CHECK(nvrtcGetCUBINSize(program, &size));
        std::vector<char> cubin(size);
        CHECK(nvrtcGetCUBIN(program, cubin.data()));
        CUmodule module;
        CUfunction function;
        CHECK(cuModuleLoadData(&module, cubin.data()));
        CHECK(cuModuleGetFunction(&function, module, "scale"));
        if (round) times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        CHECK(nvrtcDestroyProgram(&program));
    }
    report("all", std::accumulate(times.begin(), times.end(), 0.0));
    std::sort(times.begin(), times.end());
    report("small", times[times.size() / 2]);
}
