// CUB's sums, and the copy that bounds a map. The arguments are the logarithms of the lengths, rising.
#include <cub/device/device_reduce.cuh>

#include "common.cuh"

__global__ void centre(float* x, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) x[i] = 2 * x[i] - 1;
}

int main(int argc, char** argv) {
    size_t most = size_t(1) << atoi(argv[argc - 1]), scratch_bytes = 0;
    float *x = random_array<float>(most, 1), *y = random_array<float>(most, 2), *pinned;
    centre<<<(most + 255) / 256, 256>>>(x, most);
    report("copy", seconds([&] { CHECK(cudaMemcpyAsync(y, x, 4 * most, cudaMemcpyDeviceToDevice)); }));

    void* scratch;
    CHECK(cub::DeviceReduce::Sum(nullptr, scratch_bytes, x, y, int(most)));
    CHECK(cudaMalloc(&scratch, scratch_bytes));
    CHECK(cudaMallocHost(&pinned, 4));
    for (int arg = 1; arg < argc; arg++) {
        auto sum = [&] { CHECK(cub::DeviceReduce::Sum(scratch, scratch_bytes, x, y, 1 << atoi(argv[arg]))); };
        auto to_host = [&] {
            sum();
            CHECK(cudaMemcpy(pinned, y, 4, cudaMemcpyDeviceToHost));
        };
        report(std::string("sum on device ") + argv[arg], seconds(sum));
        report(std::string("sum ") + argv[arg], seconds(to_host));
    }
    report("value", *pinned);
}
