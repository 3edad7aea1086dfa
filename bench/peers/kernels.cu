// The kernels of ../kernels/, line for line, without bounds checks. Built as a cubin with --fmad=false.
// Each takes its WGSL uniform by value, then its buffers in binding order.
#define KERNEL extern "C" __global__ void
#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
using u32 = unsigned;

struct Count { u32 n; };
struct Scaled { u32 n; float a; };
struct Plane { u32 width, height; float rate; };
struct Fractal { u32 size, limit; float step; };
struct Market { u32 n; float rate, volatility; };

KERNEL saxpy(Scaled p, IN(float) x, OUT(float) y) {
    u32 i = blockIdx.y * gridDim.x * 256 + X;
    if (i < p.n) y[i] = p.a * x[i] + y[i];
}

KERNEL stencil(Plane p, IN(float) heat, OUT(float) next) {
    u32 x = X, y = Y, w = p.width;
    if (x >= w || y >= p.height) return;
    u32 i = y * w + x;
    float value = heat[i];
    if (x > 0 && y > 0 && x < w - 1 && y < p.height - 1)
        value += p.rate * (heat[i - 1] + heat[i + 1] + heat[i - w] + heat[i + w] - 4.0f * value);
    next[i] = value;
}

KERNEL matmul(Count p, IN(float) a, IN(float) b, OUT(float) c) {
    __shared__ float tile_a[16][16], tile_b[16][16];
    u32 lx = threadIdx.x, ly = threadIdx.y;
    float sum = 0;
    for (u32 start = 0; start < p.n; start += 16) {
        tile_a[ly][lx] = a[Y * p.n + start + lx];
        tile_b[ly][lx] = b[(start + ly) * p.n + X];
        __syncthreads();
        for (u32 k = 0; k < 16; k++) sum += tile_a[ly][k] * tile_b[k][lx];
        __syncthreads();
    }
    c[Y * p.n + X] = sum;
}

KERNEL nbody(Scaled p, IN(float4) bodies, OUT(float4) accelerations) {
    __shared__ float4 tile[128];
    float4 self = bodies[X], sum = {0, 0, 0, 0};
    for (u32 start = 0; start < p.n; start += 128) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (u32 j = 0; j < 128; j++) {
            float4 other = tile[j];
            float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            float r2 = dx * dx + dy * dy + dz * dz + p.a;
            float pull = other.w / (r2 * sqrtf(r2));
            sum.x += dx * pull, sum.y += dy * pull, sum.z += dz * pull;
        }
        __syncthreads();
    }
    accelerations[X] = sum;
}

KERNEL mandelbrot(Fractal p, OUT(float) counts) {
    if (X >= p.size || Y >= p.size) return;
    float cx = X * p.step - 2.0f, cy = Y * p.step - 1.25f, x = 0, y = 0;
    u32 count = 0;
    for (; count < p.limit && x * x + y * y <= 4.0f; count++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    counts[Y * p.size + X] = count;
}

KERNEL gather(Count p, IN(float) table, IN(u32) indices, OUT(float) values) {
    if (X < p.n) values[X] = table[indices[X]];
}

KERNEL reduce(Count p, IN(float) values, OUT(float) sums) {
    __shared__ float partial[256];
    u32 local = threadIdx.x;
    float sum = 0;
    for (u32 k = 0; k < 8; k++) {
        u32 i = blockIdx.x * 2048 + k * 256 + local;
        if (i < p.n) sum += values[i];
    }
    partial[local] = sum;
    __syncthreads();
    for (u32 stride = 128; stride > 0; stride >>= 1) {
        if (local < stride) partial[local] += partial[local + stride];
        __syncthreads();
    }
    if (local == 0) sums[blockIdx.x] = partial[0];
}

KERNEL histogram(Count p, IN(u32) words, OUT(u32) counts) {
    __shared__ u32 bins[256];
    u32 local = threadIdx.x, end = min(p.n, (blockIdx.x + 1) * 8192);
    bins[local] = 0;
    __syncthreads();
    for (u32 i = blockIdx.x * 8192 + local; i < end; i += 256) {
        u32 word = words[i];
        for (u32 shift = 0; shift < 32; shift += 8) atomicAdd(&bins[(word >> shift) & 255], 1);
    }
    __syncthreads();
    atomicAdd(&counts[local], bins[local]);
}

KERNEL transpose(Count p, IN(float) matrix, OUT(float) transposed) {
    __shared__ float tile[32][33];
    u32 lx = threadIdx.x, ly = threadIdx.y, cx = blockIdx.x * 32, cy = blockIdx.y * 32;
    for (u32 row = 0; row < 32; row += 8) tile[ly + row][lx] = matrix[(cy + ly + row) * p.n + cx + lx];
    __syncthreads();
    for (u32 row = 0; row < 32; row += 8) transposed[(cx + ly + row) * p.n + cy + lx] = tile[lx][ly + row];
}

KERNEL scan(Count p, IN(u32) values, OUT(u32) sums) {
    __shared__ u32 partial[256];
    u32 local = threadIdx.x, sum = X < p.n ? values[X] : 0;
    for (u32 offset = 1; offset < 256; offset <<= 1) {
        partial[local] = sum;
        __syncthreads();
        if (local >= offset) sum += partial[local - offset];
        __syncthreads();
    }
    if (X < p.n) sums[X] = sum;
}

__device__ u32 rotate(u32 x, u32 by) { return (x << by) | (x >> (32 - by)); }

__device__ void quarter(u32* s, u32 a, u32 b, u32 c, u32 d) {
    s[a] += s[b], s[d] = rotate(s[d] ^ s[a], 16);
    s[c] += s[d], s[b] = rotate(s[b] ^ s[c], 12);
    s[a] += s[b], s[d] = rotate(s[d] ^ s[a], 8);
    s[c] += s[d], s[b] = rotate(s[b] ^ s[c], 7);
}

KERNEL chacha(Count p, IN(u32) key, OUT(u32) hashes) {
    if (X >= p.n) return;
    u32 s[16], hash = 0;
    for (u32 i = 0; i < 16; i++) s[i] = key[i];
    s[12] = X;
    for (u32 pair = 0; pair < 10; pair++) {
        quarter(s, 0, 4, 8, 12), quarter(s, 1, 5, 9, 13), quarter(s, 2, 6, 10, 14), quarter(s, 3, 7, 11, 15);
        quarter(s, 0, 5, 10, 15), quarter(s, 1, 6, 11, 12), quarter(s, 2, 7, 8, 13), quarter(s, 3, 4, 9, 14);
    }
    for (u32 i = 0; i < 16; i++) hash ^= s[i];
    hashes[X] = hash;
}

__device__ float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

KERNEL black_scholes(Market p, IN(float) spots, IN(float) strikes, IN(float) years, OUT(float2) prices) {
    if (X >= p.n) return;
    float spot = spots[X], strike = strikes[X], t = years[X], spread = p.volatility * sqrtf(t);
    float d = (logf(spot / strike) + (p.rate + 0.5f * p.volatility * p.volatility) * t) / spread;
    float discounted = strike * expf(-p.rate * t);
    float call = spot * normal(d) - discounted * normal(d - spread);
    prices[X] = {call, call + discounted - spot};
}

KERNEL spmv(Count p, IN(u32) starts, IN(u32) columns, IN(float) values, IN(float) x, OUT(float) y) {
    if (X >= p.n) return;
    float sum = 0;
    for (u32 i = starts[X]; i < starts[X + 1]; i++) sum += values[i] * x[columns[i]];
    y[X] = sum;
}

KERNEL convolve(Count p, IN(float) image, IN(float) weights, OUT(float) filtered) {
    int x = X, y = Y, size = p.n;
    if (x >= size || y >= size) return;
    float sum = 0;
    for (int dy = -3; dy <= 3; dy++)
        for (int dx = -3; dx <= 3; dx++) {
            int tx = min(max(x + dx, 0), size - 1), ty = min(max(y + dy, 0), size - 1);
            sum += weights[(dy + 3) * 7 + dx + 3] * image[ty * size + tx];
        }
    filtered[y * size + x] = sum;
}

__device__ float combine(float* partial, float value, bool add) {
    u32 local = threadIdx.x;
    partial[local] = value;
    __syncthreads();
    for (u32 stride = 64; stride > 0; stride >>= 1) {
        if (local < stride) {
            float other = partial[local + stride];
            partial[local] = add ? partial[local] + other : fmaxf(partial[local], other);
        }
        __syncthreads();
    }
    float result = partial[0];
    __syncthreads();
    return result;
}

KERNEL softmax(Count p, IN(float) logits, OUT(float) odds) {
    __shared__ float partial[128];
    u32 row = blockIdx.x * p.n;
    float top = -3e38f, sum = 0;
    for (u32 i = threadIdx.x; i < p.n; i += 128) top = fmaxf(top, logits[row + i]);
    top = combine(partial, top, false);
    for (u32 i = threadIdx.x; i < p.n; i += 128) sum += expf(logits[row + i] - top);
    float scale = 1.0f / combine(partial, sum, true);
    for (u32 i = threadIdx.x; i < p.n; i += 128) odds[row + i] = expf(logits[row + i] - top) * scale;
}
