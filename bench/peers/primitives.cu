// CUB's scan, select, sort and histogram, and a weighted histogram with float atomics.
// The argument is the logarithm of the length.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "common.cuh"

__global__ void prepare(const uint32_t* words, uint8_t* mask, float* floats) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    mask[i] = words[i] & 1, floats[i] = 2 * floats[i] - 1;
}

__global__ void choose_bins(uint8_t* bins, uint32_t rarity) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    uint32_t word = random_word(2, i);
    bins[i] = word % rarity == 0 ? word >> 24 : 0;
}

// Each warp has its own bins, so that only its lanes contend.
__global__ void sum_weights(const uchar4* bins, const float4* weights, float* sums, int packets) {
    __shared__ float partial[8][256];
    for (auto& warp : partial) warp[threadIdx.x] = 0;
    __syncthreads();
    float* own = partial[threadIdx.x / 32];
    for (int i = blockIdx.x * 256 + threadIdx.x; i < packets; i += gridDim.x * 256) {
        uchar4 bin = bins[i];
        float4 weight = weights[i];
        atomicAdd(own + bin.x, weight.x), atomicAdd(own + bin.y, weight.y);
        atomicAdd(own + bin.z, weight.z), atomicAdd(own + bin.w, weight.w);
    }
    __syncthreads();
    float total = 0;
    for (auto& warp : partial) total += warp[threadIdx.x];
    atomicAdd(sums + threadIdx.x, total);
}

// Times one of CUB's calls, which first says how much scratch memory it wants.
template <class Call> void measure(const char* key, Call call) {
    void* scratch;
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    CHECK(cudaMalloc(&scratch, bytes));
    report(key, seconds([&] { CHECK(call(scratch, bytes)); }));
    CHECK(cudaFree(scratch));
}
#define MEASURE(key, function, ...) \
    measure(key, [&](void* scratch, size_t& bytes) { return cub::function(scratch, bytes, __VA_ARGS__); })

int main(int, char** argv) {
    int n = 1 << atoi(argv[1]), units, *pinned;
    uint32_t *words = random_array<uint32_t>(n, 1), *out = random_array<uint32_t>(n, 2);
    float *floats = random_array<float>(n, 1), *float_out = random_array<float>(n, 2);
    uint8_t* small = random_array<uint8_t>(n, 1);
    int* counts = random_array<int>(256, 1);
    prepare<<<n / 256, 256>>>(words, small, floats);
    CHECK(cudaMallocHost(&pinned, 4));
    CHECK(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));

    MEASURE("scan", DeviceScan::InclusiveSum, words, out, n);
    MEASURE("scan floats", DeviceScan::InclusiveSum, floats, float_out, n);
    measure("select", [&](void* scratch, size_t& bytes) {
        CHECK(cub::DeviceSelect::Flagged(scratch, bytes, words, small, out, counts, n));
        return cudaMemcpy(pinned, counts, 4, cudaMemcpyDeviceToHost);
    });
    MEASURE("sort", DeviceRadixSort::SortKeys, words, out, n);
    MEASURE("sort floats", DeviceRadixSort::SortKeys, floats, float_out, n);
    MEASURE("sort pairs", DeviceRadixSort::SortPairs, words, out, floats, float_out, n);
    MEASURE("counts", DeviceHistogram::HistogramEven, (uint8_t*)words, counts, 257, 0, 256, 4 * n);
    for (uint32_t rarity : {1, 10}) {
        choose_bins<<<n / 256, 256>>>(small, rarity);
        report(rarity == 1 ? "weights even" : "weights skewed", seconds([&] {
            CHECK(cudaMemsetAsync(float_out, 0, 256 * 4));
            sum_weights<<<8 * units, 256>>>((uchar4*)small, (float4*)floats, float_out, n / 4);
        }));
    }
}
