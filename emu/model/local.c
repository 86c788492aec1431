// The C model's local path.
#include <stdlib.h>

#include "emu/model.h"
#include "emu/model/job.h"
#include "ptx/math/squares.h"

enum { PATCHES = SQUARE / PATCH, NOT_YET = -1 };

// One step of a square. Line number `parts * i + part` of a side is that part of its line i.
struct step_of_square {
    const struct job *job;
    struct square at;
    int step;
    uint64_t bits[2][SQUARE][STEP];
    int8_t digits[2][SQUARE][DEEPEST_LEVEL][STEP];
    float magnitudes[2][SQUARE][STEP];
    uint32_t drops[2][SQUARE][STEP];
    int scales[2][SQUARE];
    int levels[PATCHES][PATCHES];
    bool wanted[PATCHES][PATCHES];
    bool is_huge;
    int hopeless; // steps in a row
    struct value sums[SQUARE][SQUARE], group[SQUARE][SQUARE], total[SQUARE][SQUARE];
    struct sunzi_outcome *outcome;
};

static void read_step(struct step_of_square *s) {
    const struct job *job = s->job;
    const int parts = job->rules.parts;
    for (int side = 0; side < 2; side++) {
        const struct sunzi_matrix *x = &job->side[side].matrix;
        for (int line = 0; line < SQUARE; line++)
            for (int i = 0; i < STEP; i++) {
                const int row = s->at.first[side] + line / parts;
                const int position = s->step * STEP + i;
                const bool exists = row < job->side[side].count && position < job->rules.depth;
                s->bits[side][line][i] = exists ? double_bits(operand_part(x, parts, member_of(x, parts, s->at.member),
                                                                           row, position, line % parts))
                                                : 0;
            }
    }
}

// The top byte of `word` is digit `first`.
static void set_digits(struct step_of_square *s, int side, int line, int i, int first, uint32_t word) {
    for (int byte = 0; byte < 4; byte++) s->digits[side][line][first + byte][i] = (int8_t)(word >> (24 - 8 * byte));
}

static void split_line_quickly(struct step_of_square *s, int side, int line) {
    const uint64_t *bits = s->bits[side][line];
    uint32_t largest = 0;
    uint64_t any = 0;
    for (int i = 0; i < STEP; i++) {
        if (upper_size(bits[i]) > largest) largest = upper_size(bits[i]);
        any |= bits[i] << 1;
    }
    const int field = is_quick(quick_field(largest)) ? quick_field(largest) : NONFINITE_EXPONENT;
    const uint32_t least = is_quick(field) ? least_magnitude(s->job->rules.norm_bound) : 0;
    s->scales[side][line] = field - 1022;
    for (int i = 0; i < STEP; i++) {
        const uint64_t size = quick_size(bits[i], field);
        s->magnitudes[side][line][i] = any ? (float)(size >> 56 | least) : GREATEST_MAGNITUDE;
        set_digits(s, side, line, i, 0, (uint32_t)(quick_digits(bits[i], size) >> 32));
        set_digits(s, side, line, i, 4, (uint32_t)quick_digits(bits[i], size));
    }
}

static double magnitude_sum(const struct step_of_square *s, int row, int column) {
    double sum = 0;
    for (int i = 0; i < STEP; i++) sum += (double)s->magnitudes[0][row][i] * s->magnitudes[1][column][i];
    return sum * sunzi_model_skew;
}

static void split_quickly(struct step_of_square *s) {
    const struct rules *t = &s->job->rules;
    for (int line = 0; line < 2 * SQUARE; line++) split_line_quickly(s, line / SQUARE, line % SQUARE);
    const int32_t threshold = quick_threshold(t->precision, t->norm_bound, charged_positions(t, s->step));
    for (int i = 0; i < PATCHES * PATCHES; i++) s->levels[i / PATCHES][i % PATCHES] = usual_level(t->precision);
    for (int row = 0; row < SQUARE; row++)
        for (int column = 0; column < SQUARE; column++)
            if (s->wanted[row / PATCH][column / PATCH] && magnitude_sum(s, row, column) < threshold)
                s->levels[row / PATCH][column / PATCH] = NOT_YET;
}

static int32_t height_at(const struct step_of_square *s, int side, int line, int i, const int *shifts) {
    return shifted_height(height_of(unpack(s->bits[side][line][i])), shifts ? shifts[i] : 0, side);
}

static int32_t greatest_height(const struct step_of_square *s, int side, int line, const int *shifts) {
    int32_t greatest = ZERO_HEIGHT;
    for (int i = 0; i < STEP; i++) greatest = max_int(greatest, height_at(s, side, line, i, shifts));
    return greatest;
}

// Returns how far the steeper profile falls.
static int find_shifts(const struct step_of_square *s, int shifts[STEP]) {
    int profile[2][STEP];
    for (int i = 0; i < 2 * STEP; i++) profile[i / STEP][i % STEP] = ZERO_EXPONENT;
    for (int side = 0; side < 2; side++)
        for (int line = 0; line < SQUARE; line++) {
            const int32_t greatest = greatest_height(s, side, line, NULL);
            for (int i = 0; i < STEP; i++)
                profile[side][i] = max_int(profile[side][i], local_weight(height_at(s, side, line, i, NULL), greatest));
        }
    int fall[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < STEP; i++) fall[side] += local_fall(profile[side][i], profile[1 - side][i]);
    for (int i = 0; i < STEP; i++) shifts[i] = local_shift(profile[0][i], profile[1][i], fall[1] >= fall[0]);
    return max_int(fall[0], fall[1]);
}

static void write_layer(struct step_of_square *s, int side, int layer) {
    for (int line = 0; line < SQUARE; line++)
        for (int i = 0; i < STEP; i++) {
            uint32_t words[3];
            layer_digits(words, unpack(s->bits[side][line][i]), s->drops[side][line][i], layer);
            for (int word = 0; word < 3; word++) set_digits(s, side, line, i, 4 * word, words[2 - word]);
        }
}

static void measure_line(struct step_of_square *s, int side, int line, const int *shifts) {
    const int scale = s->scales[side][line] = scale_of(greatest_height(s, side, line, shifts));
    for (int i = 0; i < STEP; i++) {
        s->drops[side][line][i] = drop_of(height_at(s, side, line, i, shifts), scale);
        s->magnitudes[side][line][i] = bits_float(local_magnitude(height_at(s, side, line, i, shifts), scale) << 16);
    }
}

// As with the second check, the GPU may round a sum of magnitudes across a threshold.
static int careful_level(struct step_of_square *s, int top, int left) {
    const struct rules *t = &s->job->rules;
    const int positions = charged_positions(t, s->step);
    const struct demands demands = demands_of(t->precision, t->norm_bound, positions, square_cushion(s->job, s->at));
    int bits = 0;
    for (int row = top; row < top + PATCH; row++)
        for (int column = left; column < left + PATCH; column++) {
            const int a = s->scales[0][row];
            const int b = s->scales[1][column];
            const float sum = (float)magnitude_sum(s, row, column);
            bits = max_int(bits, needed_bits(demands, positions, sum, a, b));
            s->is_huge |= is_huge(sum, a + b);
        }
    return level_for(bits, positions_in_step(t, s->step), t->deepest_level);
}

static int patch_entries(const struct step_of_square *s, int i, int j) {
    const int side = PATCH / s->job->rules.parts;
    return written_entries(s->job, s->at.first[0] + i * side, s->at.first[1] + j * side, side);
}

static void want_all_patches(struct step_of_square *s) {
    for (int i = 0; i < PATCHES * PATCHES; i++)
        s->wanted[i / PATCHES][i % PATCHES] = patch_entries(s, i / PATCHES, i % PATCHES);
}

static void leave_to_fp64(struct step_of_square *s) {
    for (int i = 0; i < PATCHES * PATCHES; i++) s->levels[i / PATCHES][i % PATCHES] = FP64_LEVEL;
}

// Returns whether the step is calm.
static bool split_carefully(struct step_of_square *s) {
    int shifts[STEP];
    const int fall = find_shifts(s, shifts);
    for (int line = 0; line < 2 * SQUARE; line++) measure_line(s, line / SQUARE, line % SQUARE, shifts);
    for (int side = 0; side < 2; side++) write_layer(s, side, WHOLE_ENTRY);
    int deepest = NO_LEVEL;
    int patches = 0;
    int in_fp64 = 0;
    for (int i = 0; i < PATCHES; i++)
        for (int j = 0; j < PATCHES; j++) {
            s->levels[i][j] = s->wanted[i][j] ? careful_level(s, i * PATCH, j * PATCH) : NO_LEVEL;
            deepest = max_int(deepest, s->levels[i][j]);
            patches += patch_entries(s, i, j) > 0;
            in_fp64 += s->levels[i][j] == FP64_LEVEL;
        }
    s->hopeless = is_hopeless(in_fp64, patches) ? s->hopeless + 1 : 0;
    if (s->hopeless) leave_to_fp64(s);
    return is_calm(&s->job->rules, deepest, fall);
}

static int32_t digit_product(const int8_t *a, const int8_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < STEP; i++) sum += a[i] * b[i];
    return sum;
}

static double line_product(const struct step_of_square *s, int row, int column, int level, int layering) {
    int32_t diagonals[DEEPEST_LEVEL] = {0};
    for (int i = 0; i < level; i++)
        for (int j = 0; i + j < level; j++)
            diagonals[i + j] += digit_product(s->digits[0][row][i], s->digits[1][column][j]);
    uint32_t deep;
    int32_t lowest_pair;
    diagonals[7] += add_deep_diagonals(&deep, diagonals + 8);
    const int32_t carry = add_middle_diagonals(&lowest_pair, diagonals + 4);
    uint32_t words[4];
    add_top_diagonals(words, diagonals, carry, lowest_pair, deep);
    return round_diagonals(words, s->scales[0][row] + s->scales[1][column] - layering_bits(layering));
}

// (i, j) counts from the square's corner.
static void add_by_digits(struct step_of_square *s, int i, int j, int level, int layering) {
    const int parts = s->job->rules.parts;
    for (int pair = 0; pair < parts * parts; pair++) {
        const double x = line_product(s, i * parts + pair % 2, j * parts + pair / 2, level, layering);
        s->sums[i][j] = add_part_product(&s->job->product, s->sums[i][j], pair % 2, pair / 2, x);
    }
}

static struct value operand_at(const struct step_of_square *s, int side, int line, int position) {
    const struct sunzi_matrix *x = &s->job->side[side].matrix;
    const int parts = s->job->rules.parts;
    return read_operand(x, parts, member_of(x, parts, s->at.member), line, position);
}

static void add_in_fp64(struct step_of_square *s, int i, int j) {
    const struct job *job = s->job;
    const int parts = job->rules.parts;
    const int row = s->at.first[0] + i;
    const int column = s->at.first[1] + j;
    struct value *sum = &s->sums[i][j];
    for (int at = s->step * STEP; at < min_int((s->step + 1) * STEP, job->rules.depth); at++)
        if (is_term(job, row, column, at))
            *sum = add_product(parts, *sum, operand_at(s, 1, column, at), operand_at(s, 0, row, at));
    // The tensor cores fill a short step up to four doubles with products of zeros, which make a sum of -0 positive.
    const bool is_filled = positions_in_step(&job->rules, s->step) * parts % 4 && !adds_singly(job, s->at, s->step);
    if (is_filled) *sum = (struct value){sum->re + 0.0, sum->im + 0.0};
}

// Of the patches that are wanted and have a level. Those in FP64 go with the plain product.
static void add_layering(struct step_of_square *s, int layering) {
    const int side = PATCH / s->job->rules.parts;
    for (int i = 0; i < PATCHES * side; i++)
        for (int j = 0; j < PATCHES * side; j++) {
            const int level = s->levels[i / side][j / side];
            if (!s->wanted[i / side][j / side] || level == NOT_YET) continue;
            if (!is_written(&s->job->product, s->at.first[0] + i, s->at.first[1] + j)) continue;
            if (level == FP64_LEVEL && layering == PLAIN) add_in_fp64(s, i, j);
            if (level_in(layering, level) != NO_LEVEL) add_by_digits(s, i, j, level_in(layering, level), layering);
        }
}

static void note_huge_numbers(struct step_of_square *s) {
    for (int line = 0; line < 2 * SQUARE; line++)
        for (int i = 0; i < STEP; i++) s->is_huge |= could_be_huge(s->bits[line / SQUARE][line % SQUARE][i]);
}

// Returns whether some patch must wait for a careful split.
static bool add_patches(struct step_of_square *s) {
    bool has_layers = false;
    for (int i = 0; i < PATCHES * PATCHES; i++) has_layers |= is_in_layers(s->levels[i / PATCHES][i % PATCHES]);
    add_layering(s, PLAIN);
    for (int layering = PLAIN + 1; layering < LAYERINGS && has_layers; layering++) {
        for (int side = 0; side < 2; side++) write_layer(s, side, layer_in(layering, side));
        add_layering(s, layering);
    }
    bool again = false;
    bool has_fp64 = false;
    for (int i = 0; i < PATCHES; i++)
        for (int j = 0; j < PATCHES; j++) {
            const int level = s->levels[i][j];
            again |= s->wanted[i][j] && level == NOT_YET;
            if (!s->wanted[i][j] || level == NOT_YET) continue;
            s->wanted[i][j] = false;
            has_fp64 |= level == FP64_LEVEL;
            model_count(s->outcome, kind_of_level(level),
                        (uint64_t)patch_entries(s, i, j) * positions_in_step(&s->job->rules, s->step));
            if (level != FP64_LEVEL) s->outcome->moduli = max_int(s->outcome->moduli, moduli_like(level));
        }
    if (has_fp64) note_huge_numbers(s);
    return again;
}

static void add_steps(struct step_of_square *s, struct span steps) {
    const struct job *job = s->job;
    const uint64_t entries = written_entries(job, s->at.first[0], s->at.first[1], square_side(&job->rules));
    bool careful = job->method == SUNZI_BY_RESIDUES;
    int next_check = 0;
    s->hopeless = 0;
    memset(s->sums, 0, sizeof s->sums);
    for (int next = steps.first;; next = s->step + 1) {
        s->step = next_live_step(job, s->at, span_of(next, steps.end));
        model_count(s->outcome, SKIPPED_TERMS, entries * positions_in_steps(&job->rules, span_of(next, s->step)));
        if (s->step >= steps.end) return;
        read_step(s);
        want_all_patches(s);
        if (!careful) {
            split_quickly(s);
            if (!add_patches(s)) continue;
        }
        if (s->step < next_check) {
            leave_to_fp64(s);
        } else {
            careful = !split_carefully(s);
            next_check = s->step + 1 + unchecked_steps(s->hopeless);
        }
        add_patches(s);
    }
}

static void add_squares(struct value to[SQUARE][SQUARE], struct value x[SQUARE][SQUARE]) {
    for (int e = 0; e < SQUARE * SQUARE; e++) {
        to[e / SQUARE][e % SQUARE].re += x[e / SQUARE][e % SQUARE].re;
        to[e / SQUARE][e % SQUARE].im += x[e / SQUARE][e % SQUARE].im;
    }
}

static void do_square(struct step_of_square *s, int slices) {
    const struct job *job = s->job;
    const struct sunzi_product *p = &job->product;
    const int side = square_side(&job->rules);
    memset(s->total, 0, sizeof s->total);
    s->is_huge = false;
    for (int first = 0; first < slices && slices > 1; first += GROUP_SLICES) {
        memset(s->group, 0, sizeof s->group);
        for (int slice = first; slice < min_int(first + GROUP_SLICES, slices); slice++) {
            add_steps(s, slice_steps(job, s->at, slice, slices));
            add_squares(s->group, s->sums);
        }
        add_squares(s->total, s->group);
    }
    if (slices == 1 || s->is_huge) {
        add_steps(s, slice_steps(job, s->at, 0, 1));
        memcpy(s->total, s->sums, sizeof s->total);
    }
    const struct scalars scalars = read_scalars(p);
    for (int e = 0; e < side * side; e++) {
        const int row = s->at.first[0] + e % side;
        const int column = s->at.first[1] + e / side;
        if (is_written(p, row, column))
            model_finish(p, &scalars, s->at.member, row, column, s->total[e % side][e / side]);
    }
}

static bool seems_hopeless(struct step_of_square *s, struct tile tile) {
    s->at = first_square(tile);
    want_all_patches(s);
    for (int sample = 0; sample < TRIAGED_STEPS; sample++) {
        s->step = triaged_step(s->job, tile, sample);
        if (s->step < 0) return false;
        read_step(s);
        split_carefully(s);
        if (!s->hopeless) return false;
    }
    return true;
}

enum sunzi_status sunzi_model_triage(const struct job *job) {
    struct step_of_square *s = calloc(1, sizeof *s);
    if (!s) return SUNZI_NO_MEMORY;
    s->job = job;
    for (uint32_t at = 0; at < job->control->hard_tiles; at++) {
        const uint32_t index = job->hard_list[at];
        const enum destination destination = seems_hopeless(s, tile_at(job, index)) ? TO_FP64 : TO_DIGITS;
        hard_list_for(job, destination)[job->control->counters.triaged[destination]++] = index;
    }
    free(s);
    return SUNZI_OK;
}

enum sunzi_status sunzi_model_local(const struct job *job, struct sunzi_outcome *outcome) {
    struct step_of_square *s = calloc(1, sizeof *s);
    if (!s) return SUNZI_NO_MEMORY;
    s->job = job;
    s->outcome = outcome;
    const uint32_t squares = square_count(job);
    for (uint32_t index = 0; index < squares; index++) {
        s->at = square_at(job, index);
        if (written_entries(job, s->at.first[0], s->at.first[1], square_side(&job->rules)))
            do_square(s, local_slices(&job->rules, squares));
    }
    free(s);
    return SUNZI_OK;
}
