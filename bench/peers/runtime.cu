// What launches, transfers and allocation cost in plain CUDA.
#include "common.cuh"
#include <cuda.h>
#include <vector>

__global__ void axpy(unsigned n, unsigned a, const unsigned* x, unsigned* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void exponential(const float* x, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = expf(x[i]);
}

int main() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    unsigned n = 256, a = 3, *x = random_array<unsigned>(n, 1), *y = random_array<unsigned>(n, 2);
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (void*)axpy));
    void* parameters[] = {&n, &a, &x, &y};
    report("launch", seconds([&] { cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, parameters, nullptr); }));

    std::vector<float> input(1024, 0.5f), output(1024);
    float *from = random_array<float>(1024, 1), *to = random_array<float>(1024, 2);
    report("trip", seconds([&] {
        CHECK(cudaMemcpyAsync(from, input.data(), 4096, cudaMemcpyHostToDevice, stream));
        exponential<<<4, 256, 0, stream>>>(from, to);
        CHECK(cudaMemcpyAsync(output.data(), to, 4096, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
    }));

    cudaMemPool_t pool;
    uint64_t keep = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
    report("allocate", seconds([&] {
        void* block;
        CHECK(cudaMallocAsync(&block, 1 << 20, stream));
        CHECK(cudaFreeAsync(block, stream));
    }));

    std::vector<char> host(1 << 30, 1);
    char* device = (char*)random_array<unsigned>(1 << 28, 1);
    for (int power : {20, 24, 30}) {
        size_t bytes = size_t(1) << power;
        std::string size = std::to_string(power);
        report("download" + size, seconds([&] { CHECK(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost)); }));
        report("upload" + size, seconds([&] { CHECK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice)); }));
    }
}
