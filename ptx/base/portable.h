// What lets one header be both device code and plain C: qualifiers, and the few intrinsics with their definitions.
#ifndef SUNZI_PTX_BASE_PORTABLE_H
#define SUNZI_PTX_BASE_PORTABLE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED_FN static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define SMALL_TABLE static __constant__ const
#define LARGE_TABLE static __device__ const
#else
#define SHARED_FN static inline
#define UNROLL
#define SMALL_TABLE static const
#define LARGE_TABLE static const
#endif

SHARED_FN int min_int(int a, int b) { return a < b ? a : b; }
SHARED_FN int max_int(int a, int b) { return a > b ? a : b; }
SHARED_FN float min_float(float a, float b) { return a < b ? a : b; }
SHARED_FN float max_float(float a, float b) { return a > b ? a : b; }
SHARED_FN int ceil_div(int a, int b) { return (a + b - 1) / b; }

SHARED_FN uint64_t double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

SHARED_FN double bits_double(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

SHARED_FN uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

SHARED_FN float bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#ifdef __CUDACC__

SHARED_FN int leading_zeros(uint32_t x) { return __clz(x); }
SHARED_FN int trailing_zeros(uint32_t x) { return __clz(__brev(x)); }
SHARED_FN int set_bits(uint32_t x) { return __popc(x); }
SHARED_FN uint32_t shift_in(uint32_t high, uint32_t low, int by) { return __funnelshift_l(low, high, by); }
SHARED_FN uint32_t join_halves(uint32_t low, uint32_t high) { return __byte_perm(low, high, 0x5410); }

SHARED_FN int spare_sign_bits(int32_t x) {
    int zeros;
    asm("bfind.shiftamt.s32 %0, %1;" : "=r"(zeros) : "r"(x));
    return zeros - 1;
}

SHARED_FN uint32_t shift_out(uint32_t x, int by) { return __funnelshift_rc(x, 0, by); }

SHARED_FN uint64_t wide_right(uint64_t x, uint32_t by) {
    asm("shr.u64 %0, %0, %1;" : "+l"(x) : "r"(by));
    return x;
}

SHARED_FN uint64_t wide_left(uint64_t x, uint32_t by) {
    asm("shl.b64 %0, %0, %1;" : "+l"(x) : "r"(by));
    return x;
}

SHARED_FN int32_t dot4(uint32_t a, uint32_t b, int32_t sum) { return __dp4a((int)a, (int)b, sum); }

SHARED_FN int32_t mixed_dot4(uint32_t a, uint32_t b, int32_t sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

// Read as a float, an integer under 2^23 is that many times the least subnormal number. So FP32 instructions, which run
// at twice the rate of integer products, compute with it exactly and need no conversion.
SHARED_FN uint32_t small_remainder(uint32_t x, float divisor, float reciprocal) {
    float quotient, rest;
    asm("mul.rz.f32 %0, %1, %2;" : "=f"(quotient) : "f"(bits_float(x)), "f"(reciprocal));
    asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(rest) : "f"(quotient), "f"(-divisor), "f"(bits_float(x)));
    return float_bits(rest);
}

#else

SHARED_FN int leading_zeros(uint32_t x) { return x ? __builtin_clz(x) : 32; }
SHARED_FN int trailing_zeros(uint32_t x) { return x ? __builtin_ctz(x) : 32; }
SHARED_FN int set_bits(uint32_t x) { return __builtin_popcount(x); }

// The upper word of high:low shifted left by `by` modulo 32.
SHARED_FN uint32_t shift_in(uint32_t high, uint32_t low, int by) {
    return (uint32_t)(((uint64_t)high << 32 | low) << (by & 31) >> 32);
}

SHARED_FN uint32_t join_halves(uint32_t low, uint32_t high) { return (low & 0xffff) | high << 16; }
SHARED_FN int spare_sign_bits(int32_t x) { return __builtin_clrsb(x); } // x is neither 0 nor -1
SHARED_FN uint32_t shift_out(uint32_t x, int by) { return by < 32 ? x >> by : 0; }

// A shift by 64 or more gives zero, as on the GPU.
SHARED_FN uint64_t wide_right(uint64_t x, uint32_t by) { return by < 64 ? x >> by : 0; }
SHARED_FN uint64_t wide_left(uint64_t x, uint32_t by) { return by < 64 ? x << by : 0; }

// Four signed bytes times four signed bytes.
SHARED_FN int32_t dot4(uint32_t a, uint32_t b, int32_t sum) {
    for (int at = 0; at < 32; at += 8) sum += (int8_t)(a >> at) * (int8_t)(b >> at);
    return sum;
}

// Four unsigned bytes times four signed bytes.
SHARED_FN int32_t mixed_dot4(uint32_t a, uint32_t b, int32_t sum) {
    for (int at = 0; at < 32; at += 8) sum += (uint8_t)(a >> at) * (int8_t)(b >> at);
    return sum;
}

// x - floor(x reciprocal) divisor, for x under 2^23.
SHARED_FN uint32_t small_remainder(uint32_t x, float divisor, float reciprocal) {
    return x - (uint32_t)((double)x * reciprocal) * (uint32_t)divisor;
}

#endif

// A fixed scramble of `key`, for sampling that must repeat from run to run.
SHARED_FN uint32_t pick(uint32_t key, uint32_t below) {
    uint32_t x = (key + 1) * 0x9e3779b1U;
    x = (x ^ x >> 15) * 0x85ebca77U;
    x = (x ^ x >> 13) * 0xc2b2ae3dU;
    return (uint32_t)((uint64_t)(x ^ x >> 16) * below >> 32);
}

#endif
