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

struct Lattice { u32 n, side; };
struct Clusters { u32 n, dimensions, centres; };

__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ float4 operator*(float4 a, float k) { return {a.x * k, a.y * k, a.z * k, a.w * k}; }
__device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

KERNEL attention(Scaled p, IN(float4) queries, IN(float4) keys, IN(float4) values, OUT(float4) outputs) {
    __shared__ float4 key_tile[256], value_tile[256];
    u32 head = blockIdx.y * p.n;
    float4 query[8], sum[8] = {};
    for (u32 d = 0; d < 8; d++) query[d] = queries[(head + X) * 8 + d] * p.a;
    float top = -3e38f, total = 0;
    for (u32 start = 0; start < p.n; start += 32) {
        for (u32 i = threadIdx.x; i < 256; i += 64) {
            key_tile[i] = keys[(head + start) * 8 + i];
            value_tile[i] = values[(head + start) * 8 + i];
        }
        __syncthreads();
        for (u32 j = 0; j < 32; j++) {
            float score = 0;
            for (u32 d = 0; d < 8; d++) score += dot(query[d], key_tile[j * 8 + d]);
            float next = fmaxf(top, score), keep = expf(top - next), weight = expf(score - next);
            for (u32 d = 0; d < 8; d++) sum[d] = sum[d] * keep + value_tile[j * 8 + d] * weight;
            total = total * keep + weight;
            top = next;
        }
        __syncthreads();
    }
    for (u32 d = 0; d < 8; d++) outputs[(head + X) * 8 + d] = sum[d] * (1.0f / total);
}

KERNEL fft(Count p, IN(float2) signals, IN(float2) twiddles, OUT(float2) spectra) {
    __shared__ float2 points[512];
    if (blockIdx.x >= p.n) return;
    u32 local = threadIdx.x, at = blockIdx.x * 512 + local;
    float2 low = signals[at], high = signals[at + 256];
    for (u32 span = 1; span < 512; span <<= 1) {
        u32 k = local & (span - 1);
        float2 w = twiddles[k * (256 / span)], turned = {high.x * w.x - high.y * w.y, high.x * w.y + high.y * w.x};
        points[2 * local - k] = {low.x + turned.x, low.y + turned.y};
        points[2 * local - k + span] = {low.x - turned.x, low.y - turned.y};
        __syncthreads();
        low = points[local], high = points[local + 256];
        __syncthreads();
    }
    spectra[at] = low, spectra[at + 256] = high;
}

KERNEL splat(Lattice p, IN(float4) particles, OUT(u32) masses) {
    if (X >= p.n) return;
    float4 particle = particles[X];
    float position[] = {particle.x, particle.y, particle.z}, weights[3][3];
    u32 corner[3];
    for (int axis = 0; axis < 3; axis++) {
        float f = position[axis] - floorf(position[axis]);
        corner[axis] = floorf(position[axis]);
        weights[0][axis] = 0.5f * (1.0f - f) * (1.0f - f);
        weights[1][axis] = 0.75f - (f - 0.5f) * (f - 0.5f);
        weights[2][axis] = 0.5f * f * f;
    }
    for (u32 z = 0; z < 3; z++)
        for (u32 y = 0; y < 3; y++)
            for (u32 x = 0; x < 3; x++) {
                u32 cell = ((corner[2] + z) % p.side * p.side + (corner[1] + y) % p.side) * p.side + (corner[0] + x) % p.side;
                atomicAdd(&masses[cell], u32(weights[x][0] * weights[y][1] * weights[z][2] * particle.w * 65536.0f));
            }
}

KERNEL median(Count p, IN(float) image, OUT(float) filtered) {
    int x = X, y = Y, size = p.n;
    float window[25];
    for (int i = 0; i < 25; i++)
        window[i] = image[min(max(y + i / 5 - 2, 0), size - 1) * size + min(max(x + i % 5 - 2, 0), size - 1)];
#pragma unroll
    for (int i = 0; i < 13; i++)
#pragma unroll
        for (int j = i + 1; j < 25; j++) {
            float low = fminf(window[i], window[j]);
            window[j] = fmaxf(window[i], window[j]);
            window[i] = low;
        }
    filtered[y * size + x] = window[12];
}

KERNEL sha256(Count p, IN(u32) table, IN(u32) blocks, OUT(u32) digests) {
    auto right = [](u32 x, u32 by) { return rotate(x, 32 - by); };
    if (X >= p.n) return;
    u32 w[64], s[8];
    for (u32 i = 0; i < 16; i++) w[i] = blocks[size_t(X) * 16 + i];
#pragma unroll
    for (u32 i = 16; i < 64; i++) {
        u32 a = w[i - 15], b = w[i - 2];
        w[i] = w[i - 16] + w[i - 7] + (right(a, 7) ^ right(a, 18) ^ (a >> 3)) + (right(b, 17) ^ right(b, 19) ^ (b >> 10));
    }
    for (u32 i = 0; i < 8; i++) s[i] = table[64 + i];
#pragma unroll
    for (u32 i = 0; i < 64; i++) {
        u32 choice = (s[4] & s[5]) ^ (~s[4] & s[6]), majority = (s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2]);
        u32 t = s[7] + (right(s[4], 6) ^ right(s[4], 11) ^ right(s[4], 25)) + choice + table[i] + w[i];
        u32 u = (right(s[0], 2) ^ right(s[0], 13) ^ right(s[0], 22)) + majority;
        for (int j = 7; j > 0; j--) s[j] = s[j - 1];
        s[0] = t + u, s[4] += t;
    }
    for (u32 i = 0; i < 8; i++) digests[size_t(X) * 8 + i] = s[i] + table[64 + i];
}

KERNEL kmeans(Clusters p, IN(float) points, IN(float) centres, OUT(u32) labels) {
    if (X >= p.n) return;
    float nearest = 3e38f;
    u32 label = 0;
    for (u32 centre = 0; centre < p.centres; centre++) {
        float distance = 0;
        for (u32 d = 0; d < p.dimensions; d++) {
            float gap = points[d * p.n + X] - centres[centre * p.dimensions + d];
            distance += gap * gap;
        }
        if (distance < nearest) nearest = distance, label = centre;
    }
    labels[X] = label;
}

KERNEL boltzmann(Scaled p, IN(float) before, OUT(float) after) {
    const int2 ways[] = {{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
    const float ninths[] = {4, 1, 1, 1, 1, 0.25, 0.25, 0.25, 0.25};
    int x = X, y = Y, size = p.n;
    float f[9], density = 0, ux = 0, uy = 0;
#pragma unroll
    for (int way = 0; way < 9; way++) {
        f[way] = before[(way * size + (y - ways[way].y + size) % size) * size + (x - ways[way].x + size) % size];
        density += f[way], ux += f[way] * ways[way].x, uy += f[way] * ways[way].y;
    }
    ux *= 1.0f / density, uy *= 1.0f / density;
#pragma unroll
    for (int way = 0; way < 9; way++) {
        float along = 3.0f * (ux * ways[way].x + uy * ways[way].y);
        float balance = ninths[way] * 0.11111111f * density * (1.0f + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
        after[(way * size + y) * size + x] = f[way] + p.a * (balance - f[way]);
    }
}

KERNEL quantised(Count p, IN(u32) weights, IN(float) scales, IN(float4) x, OUT(float) y) {
    __shared__ float partial[64];
    auto unpack = [](u32 w) { return float4{(w & 15) - 8.0f, (w >> 8 & 15) - 8.0f, (w >> 16 & 15) - 8.0f, (w >> 24 & 15) - 8.0f}; };
    u32 local = threadIdx.x;
    float sum = 0;
    for (u32 i = local; i < p.n; i += 64) {
        u32 at = blockIdx.x * p.n + i;
        sum += scales[at / 4] * (dot(unpack(weights[at]), x[2 * i]) + dot(unpack(weights[at] >> 4), x[2 * i + 1]));
    }
    partial[local] = sum;
    for (u32 stride = 32; stride > 0; stride >>= 1) {
        __syncthreads();
        if (local < stride) partial[local] += partial[local + stride];
    }
    if (local == 0) y[blockIdx.x] = partial[0];
}

KERNEL search(Count p, IN(u32) sorted, IN(u32) keys, OUT(u32) ranks) {
    if (X >= p.n) return;
    u32 low = 0, high = p.n;
    while (low < high) {
        u32 middle = low + (high - low) / 2;
        if (sorted[middle] < keys[X]) low = middle + 1; else high = middle;
    }
    ranks[X] = low;
}

__device__ float length(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }

__device__ float field(float x, float y, float z) {
    float ball = length(x - floorf(x) - 0.5f, y - 0.25f, z - floorf(z) - 0.5f) - 0.3f;
    float blend = fmaxf(0.2f - fabsf(ball - y), 0.0f);
    return fminf(ball, y) - blend * blend * 1.25f;
}

KERNEL march(Scaled p, OUT(float) image) {
    float vx = X * p.a - 0.5f, vy = 0.1f - Y * p.a, dz = 1.0f / length(vx, vy, 1.0f), dx = vx * dz, dy = vy * dz;
    float t = 0, shade = 1;
    for (int i = 0; i < 96 && t < 30.0f; i++) {
        float x = 0.2f + dx * t, y = 2.0f + dy * t, z = 0.0f + dz * t, gap = field(x, y, z);
        if (gap < 0.001f) {
            shade = (field(x + 0.05f, y + 0.08f, z - 0.03f) - gap) * 10.0f;
            break;
        }
        t += gap;
    }
    image[Y * p.n + X] = shade;
}
