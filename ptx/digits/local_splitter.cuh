// A thread's part in splitting one side of a step into the local kernel's planes.
#pragma once

#include "ptx/digits/local_memory.cuh"

// The shifts that rebalance a step. Each lane finds those of two positions, which lie side by side in the profiles.
struct Shifts {
    uint32_t own; // the two, in its halves
    int fall;     // of the steeper profile

    __device__ Shifts(const LocalMemory &memory) {
        static_assert(STEP == 2 * WARP_SIZE, "a warp covers the step");
        const int2 a = ((const int2 *)memory.profile[0])[fresh_thread() % WARP_SIZE];
        const int2 b = ((const int2 *)memory.profile[1])[fresh_thread() % WARP_SIZE];
        const int fall_of_a = warp_sum(local_fall(a.x, b.x) + local_fall(a.y, b.y));
        const int fall_of_b = warp_sum(local_fall(b.x, a.x) + local_fall(b.y, a.y));
        own = join_halves(local_shift(a.x, b.x, fall_of_b >= fall_of_a), local_shift(a.y, b.y, fall_of_b >= fall_of_a));
        fall = max(fall_of_a, fall_of_b);
    }

    // To a thread's heights on one side, by the whole warp.
    template <int PARTS> __device__ void apply(int32_t (&heights)[GROUP], int side) const {
        constexpr int PAIRS = GROUP / PARTS / 2; // of positions
        UNROLL for (int pair = 0; pair < PAIRS; pair++) {
            const uint32_t two = __shfl_sync(ALL_LANES, own, Reader<PARTS, true>::lane() * PAIRS + pair);
            UNROLL for (int i = 0; i < 2 * PARTS; i++) {
                int32_t &height = heights[2 * PARTS * pair + i];
                height = shifted_height(height, i < PARTS ? (int16_t)two : (int32_t)two >> 16, side);
            }
        }
    }
};

// Writes a side's planes of digits in shared memory, and has the parts of the careful split.
template <int PARTS> struct Splitter : DigitWriter<PARTS, LOCAL_PLANE_BYTES> {
    using Writer = DigitWriter<PARTS, LOCAL_PLANE_BYTES>;
    using R = typename Writer::R;
    using Writer::COUNT, Writer::WORDS, Writer::line, Writer::store, Writer::store_bytes;
    LocalMemory &memory;
    int side;

    __device__ Splitter(LocalMemory &memory, int side)
        : Writer{memory.planes[0][side], memory.scales[side]}, memory(memory), side(side) {}

    __device__ R reader(const job &job) const {
        const LocalTask &task = memory.task;
        return R(job, side, task.at.member, task.at.first[side] + R::line_in(0), task.members[side]);
    }

    // Starts to copy a step that was split ahead.
    __device__ void copy_split_step(int step) const {
        static_assert(SQUARE * STEP == PIECE_BYTES * THREADS, "a thread copies one piece of each plane");
        const split_step &from = memory.task.ahead[side][step];
        const int offset = PIECE_BYTES * fresh_thread();
        Copies<QUICK_LEVEL + 1, Spaced<LOCAL_PLANE_BYTES>> planes;
        UNROLL for (int i = 0; i <= QUICK_LEVEL; i++) {
            planes.start(i, shared_address(memory.planes[0][side]) + offset, from.planes[i] + offset, true);
        }
        Copies<1, Spaced<0>>().start(0, shared_address(memory.scales[side]) + offset,
                                     (const uint8_t *)from.scales + offset, offset < sizeof from.scales);
    }

    static __device__ void normalise(uint64_t (&bits)[GROUP]) {
        if (R::are_normal(bits)) return;
        UNROLL for (int i = 0; i < GROUP; i++) bits[i] = with_normal_fraction(bits[i]);
    }

    __device__ void read_heights(int32_t (&heights)[GROUP], const job &job, int step) const {
        uint64_t bits[GROUP] = {};
        reader(job).load(bits, step);
        measure(heights, bits);
    }

    static __device__ void measure(int32_t (&heights)[GROUP], const uint64_t (&bits)[GROUP]) {
        if (R::are_normal(bits)) {
            UNROLL for (int i = 0; i < GROUP; i++) heights[i] = normal_height(bits[i]);
        } else {
            UNROLL for (int i = 0; i < GROUP; i++) heights[i] = height_of(unpack(bits[i]));
        }
    }

    static __device__ int32_t greatest(const int32_t (&heights)[GROUP], int part) {
        int32_t own = ZERO_HEIGHT;
        UNROLL for (int i = part; i < GROUP; i += PARTS) own = max(own, heights[i]);
        return max_of_lanes<R::LANES>(own);
    }

    // The profile keeps a lane's positions side by side. The warp's lines are merged by halves: at each turn a thread
    // hands on half of its positions, and takes the other half from its partner.
    __device__ void add_to_profile(const int32_t (&heights)[GROUP]) const {
        int32_t weights[COUNT];
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int32_t top = greatest(heights, part);
            UNROLL for (int i = 0; i < COUNT; i++) {
                const int weight = local_weight(heights[i * PARTS + part], top);
                weights[i] = part ? max(weights[i], weight) : weight;
            }
        }
        int first = R::lane() * COUNT;
        UNROLL for (int turn = 0; turn < 4 - PARTS; turn++) {
            const int mask = R::LANES << turn;
            const int half = COUNT / 2 >> turn;
            const bool upper = fresh_thread() & mask;
            UNROLL for (int i = 0; i < COUNT / 2; i++) {
                if (i >= half) continue;
                const int32_t taken = __shfl_xor_sync(ALL_LANES, upper ? weights[i] : weights[i + half], mask);
                weights[i] = max(upper ? weights[i + half] : weights[i], taken);
            }
            first += upper ? half : 0;
        }
        UNROLL for (int i = 0; i < 2; i++) atomicMax(&memory.profile[side][first + i], weights[i]);
    }

    // Also keeps each entry's drop, part by part.
    __device__ void write_magnitudes(uint32_t (&drops)[GROUP / 4], const int32_t (&heights)[GROUP]) const {
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int scale = scale_of(greatest(heights, part));
            if (R::lane() == 0) memory.scales[side][line(part)] = scale;
            UNROLL for (int half = 0; half < 2; half++) {
                uint32_t words[WORDS];
                UNROLL for (int i = 0; i < WORDS; i++) {
                    const int32_t *two = heights + half * GROUP / 2 + 2 * i * PARTS + part;
                    words[i] = join_halves(local_magnitude(two[0], scale), local_magnitude(two[PARTS], scale));
                }
                store(half, part, words);
            }
            UNROLL for (int i = 0; i < WORDS; i++) {
                const int32_t *four = heights + 4 * i * PARTS + part;
                drops[part * WORDS + i] =
                    pack_bytes<0>(drop_of(four[0], scale), drop_of(four[PARTS], scale), drop_of(four[2 * PARTS], scale),
                                  drop_of(four[3 * PARTS], scale));
            }
        }
    }

    // `digits_of(words, i)` gives those of the thread's number i. The last four are wanted only if the step `is_deep`.
    template <class Digits> __device__ void store_digits(int part, bool is_deep, Digits digits_of) const {
        uint32_t words[3][COUNT];
        UNROLL for (int i = 0; i < COUNT; i++) {
            uint32_t own[3];
            digits_of(own, i);
            UNROLL for (int word = 0; word < 3; word++) words[word][i] = own[word];
        }
        store_bytes(0, part, words[2]);
        store_bytes(4, part, words[1]);
        if (is_deep) store_bytes(8, part, words[0]);
    }

    __device__ void write_digits(const job &job, int step, const uint32_t (&drops)[GROUP / 4], bool is_deep) const {
        uint64_t bits[GROUP] = {};
        reader(job).load(bits, step);
        normalise(bits);
        UNROLL for (int part = 0; part < PARTS; part++) {
            store_digits(part, is_deep, [&](uint32_t(&words)[3], int i) {
                careful_digits(words, unpack_normal(bits[i * PARTS + part]),
                               drops[part * WORDS + i / 4] >> i % 4 * 8 & 0xff);
            });
        }
    }

    // On the scales and shifts that the careful split has left.
    __device__ void write_layer(const job &job, int step, int layer) const {
        uint64_t bits[GROUP] = {};
        int32_t heights[GROUP];
        reader(job).load(bits, step);
        measure(heights, bits);
        Shifts(memory).apply<PARTS>(heights, side);
        normalise(bits);
        UNROLL for (int part = 0; part < PARTS; part++) {
            const int scale = memory.scales[side][line(part)];
            store_digits(part, true, [&](uint32_t(&words)[3], int i) {
                layer_digits(words, unpack_normal(bits[i * PARTS + part]), drop_of(heights[i * PARTS + part], scale),
                             layer);
            });
        }
    }
};
