// What every CUDA C++ peer needs: checked calls, random data, a timer, and the reporting of figures.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <cuda_runtime.h>

// For any NVIDIA call whose status is zero on success.
#define CHECK(call) \
    do { \
        if (int status = (int)(call)) fprintf(stderr, "%s failed with status %d\n", #call, status), exit(1); \
    } while (0)

inline void report(const std::string& key, double figure) { printf("%s %.9g\n", key.c_str(), figure); }

// The same numbers as `data::random` in Rust.
__host__ __device__ inline uint32_t random_word(uint32_t seed, uint64_t index) {
    uint64_t x = index + (seed + 1ull) * 0x9e3779b97f4a7c15ull;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
    return (x ^ (x >> 27)) * 0x94d049bb133111ebull >> 32;
}

template <class T> __global__ void fill_random(T* data, size_t n, uint32_t seed) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    uint32_t word = random_word(seed, i);
    if (i < n) data[i] = T(0.5) == T(0) ? T(word) : T((word >> 8) * 0x1p-24f);
}

// Device memory that holds random integers, or floats in [0, 1).
template <class T> T* random_array(size_t n, uint32_t seed) {
    T* data;
    CHECK(cudaMalloc(&data, n * sizeof(T)));
    fill_random<<<(n + 255) / 256, 256>>>(data, n, seed);
    return data;
}

// Seconds for one call of `work`, by the method of `timing::seconds` in Rust.
template <class Work> double seconds(Work work) {
    auto batch = [&](long calls) {
        auto start = std::chrono::steady_clock::now();
        for (long i = 0; i < calls; i++) work();
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaGetLastError());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    batch(1);
    long calls = 1;
    double spent;
    while ((spent = batch(calls)) < 0.004) calls *= 4;
    double best = spent;
    for (int batches = 1; batches < 3 || spent < 0.06; batches++) {
        double time = batch(calls);
        best = std::min(best, time), spent += time;
    }
    return best / calls;
}
