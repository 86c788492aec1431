// The little of CUDA that the kernels use, declared for clang-tidy. Clang cannot parse the headers of a toolkit that
// is newer than itself. No compiler sees this file.
#pragma once
#pragma clang system_header

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define __CUDACC__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

struct int2 {
    int x, y;
};

struct double2 {
    double x, y;
};

struct uint2 {
    unsigned x, y;
};

struct uint4 {
    unsigned x, y, z, w;
};

extern const __device__ uint4 threadIdx, blockIdx, gridDim;

__device__ void *memcpy(void *, const void *, size_t);
__device__ long long llabs(long long);
__device__ float sqrtf(float), fmaf(float, float, float);
__device__ double sqrt(double), fabs(double), fmax(double, double), fma(double, double, double);
__device__ bool isnan(double), isfinite(double);
template <class T, class U> __device__ auto min(T a, U b) { return a < b ? +a : +b; }
template <class T, class U> __device__ auto max(T a, U b) { return a > b ? +a : +b; }

__device__ int __clz(unsigned), __popc(unsigned), __popcll(unsigned long long), __dp4a(int, int, int);
__device__ unsigned __brev(unsigned), __umulhi(unsigned, unsigned);
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned), __dp2a_lo(unsigned, unsigned, unsigned);
__device__ unsigned __funnelshift_l(unsigned, unsigned, unsigned), __funnelshift_rc(unsigned, unsigned, unsigned);

__device__ size_t __cvta_generic_to_shared(const void *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
template <class T> __device__ T __ldcv(const T *);
template <class T, class U> __device__ T atomicAdd(T *, U);
template <class T, class U> __device__ T atomicSub(T *, U);
template <class T, class U, class V> __device__ T atomicCAS(T *, U, V);
template <class T, class U> __device__ T atomicInc(T *, U);
template <class T, class U> __device__ T atomicMax(T *, U);
template <class T, class U> __device__ T atomicMin(T *, U);
template <class T, class U> __device__ T atomicOr(T *, U);

__device__ void __syncwarp(), __threadfence(), __threadfence_system(), __nanosleep(unsigned);
__device__ int __syncthreads_or(int), __syncthreads_count(int), __all_sync(unsigned, int), __any_sync(unsigned, int);
__device__ unsigned __activemask(), __ballot_sync(unsigned, int), __match_any_sync(unsigned, int);
template <class T> __device__ T __shfl_sync(unsigned, T, int, int = 32);
template <class T> __device__ T __shfl_xor_sync(unsigned, T, int);
template <class T> __device__ T __reduce_add_sync(unsigned, T);
template <class T> __device__ T __reduce_max_sync(unsigned, T);
template <class T> __device__ T __reduce_min_sync(unsigned, T);
template <class T> __device__ T __reduce_or_sync(unsigned, T);
