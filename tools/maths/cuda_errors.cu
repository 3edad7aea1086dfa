// Measures the greatest error of CUDA's own f32 functions over all 2^32 inputs, against its f64
// functions, for docs/numerics.md:
//
//     nvcc -O2 -arch=native --extended-lambda cuda_errors.cu && ./a.out

#include <cstdio>

__device__ float ulps(float result, double exact) {
    if (isnan(result) || isnan(exact)) return isnan(result) && isnan(exact) ? 0 : INFINITY;
    if (isinf(result) && result == float(exact)) return 0;
    return ldexp(fabs(result - exact), 23 - max(ilogb(exact), -126));
}

// Non-negative floats order as their bits do.
__device__ int worst_bits;

template <class Error> __global__ void sweep(Error error) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    float worst = 0;
    for (unsigned step = 0; step < 1 << 12; step++) worst = fmaxf(worst, error(step << 20 | thread));
    atomicMax(&worst_bits, __float_as_int(worst));
}

template <class Error> void measure(const char *name, Error error) {
    float worst = 0;
    cudaMemcpyToSymbol(worst_bits, &worst, sizeof worst);
    sweep<<<1 << 12, 1 << 8>>>(error);
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess) status = cudaMemcpyFromSymbol(&worst, worst_bits, sizeof worst);
    if (status == cudaSuccess) printf("%-6s %.4f\n", name, worst);
    else printf("%-6s %s\n", name, cudaGetErrorString(status));
}

#define MEASURE(name) measure(#name, [] __device__(unsigned bits) { \
    float x = __uint_as_float(bits); \
    return ulps(name##f(x), name(double(x))); \
})

int main() {
    MEASURE(exp); MEASURE(exp2); MEASURE(log); MEASURE(log2); MEASURE(rsqrt);
    MEASURE(sin); MEASURE(cos); MEASURE(tan); MEASURE(asin); MEASURE(acos); MEASURE(atan);
    MEASURE(sinh); MEASURE(cosh); MEASURE(tanh); MEASURE(asinh); MEASURE(acosh); MEASURE(atanh);
}
