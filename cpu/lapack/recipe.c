#include "cpu/lapack/routines.h"
#include "cpu/passes.h"

static void *make_room(struct cpu_recipe *recipe, size_t bytes) {
    void *room = (void *)recipe->vacant;
    recipe->vacant += cpu_aligned(bytes);
    return room;
}

size_t cpu_cargo_bytes(const struct cpu_cargo *cargoes, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += cpu_aligned(cpu_packed_bytes(&cargoes[i].block));
    return bytes;
}

static struct sunzi_view make_view(struct cpu_recipe *recipe, int64_t rows, int64_t columns, bool is_complex) {
    const void *data = make_room(recipe, (size_t)rows * (size_t)columns * (sizeof(double) << is_complex));
    return (struct sunzi_view){{.data = data, .row_stride = 1, .column_stride = rows}, rows, columns, 1, is_complex};
}

struct sunzi_view cpu_make_matrix(struct cpu_recipe *recipe, int64_t rows, int64_t columns) {
    return make_view(recipe, rows, columns, recipe->call->shape.is_complex);
}

struct sunzi_view cpu_make_values(struct cpu_recipe *recipe, int64_t rows) {
    return make_view(recipe, rows, 1, false);
}

static size_t pivot_bytes(const struct cpu_recipe *recipe) { return (size_t)recipe->call->bits / CHAR_BIT; }

struct sunzi_pivots cpu_make_pivots(struct cpu_recipe *recipe, int64_t count) {
    return (struct sunzi_pivots){make_room(recipe, (size_t)count * pivot_bytes(recipe)), count,
                                 recipe->call->bits == 64};
}

static struct cpu_cargo cargo_of(struct sunzi_view view, struct cpu_matrix matrix, enum cpu_content content) {
    const struct cpu_block block = {matrix, view.rows, view.columns, sizeof(double) << view.is_complex, view.at.stored};
    return (struct cpu_cargo){block, (uintptr_t)view.at.data, .content = content,
                              .has_real_diagonal = view.is_complex && view.at.structure == SUNZI_HERMITIAN};
}

static struct cpu_cargo cargo_of_pivots(const struct cpu_recipe *recipe, struct sunzi_pivots pivots) {
    const struct cpu_matrix column = {recipe->call->pivots, pivots.count};
    return (struct cpu_cargo){
        {column, pivots.count, 1, pivot_bytes(recipe), SUNZI_FULL}, (uintptr_t)pivots.rows, .content = CPU_INTEGERS};
}

static struct cpu_cargo *add(struct cpu_cargo *cargoes, int *count, struct cpu_cargo cargo) {
    assert(*count < CPU_MOST_CARGOES);
    cargoes[*count] = cargo;
    return &cargoes[(*count)++];
}

struct sunzi_view cpu_send_to(struct cpu_recipe *recipe, struct cpu_matrix from, struct sunzi_view to) {
    add(recipe->inputs, &recipe->input_count, cargo_of(to, from, CPU_MATRIX));
    return to;
}

struct sunzi_view cpu_send_triangle(struct cpu_recipe *recipe, struct cpu_matrix from, enum sunzi_structure structure) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view square = cpu_make_matrix(recipe, call->n, call->n);
    return cpu_send_to(recipe, from, with_structure(square, structure, call->uplo == 'L' ? SUNZI_LOWER : SUNZI_UPPER));
}

struct sunzi_view cpu_send_numbers(struct cpu_recipe *recipe, const void *from, int64_t count) {
    const struct sunzi_view to = cpu_make_matrix(recipe, count, 1);
    add(recipe->inputs, &recipe->input_count, cargo_of(to, (struct cpu_matrix){(char *)from, count}, CPU_NUMBERS));
    return to;
}

struct sunzi_pivots cpu_send_pivots(struct cpu_recipe *recipe, int64_t count) {
    const struct sunzi_pivots to = cpu_make_pivots(recipe, count);
    add(recipe->inputs, &recipe->input_count, cargo_of_pivots(recipe, to));
    return to;
}

struct cpu_cargo *cpu_fetch(struct cpu_recipe *recipe, struct sunzi_view from, struct cpu_matrix to) {
    return add(recipe->results, &recipe->result_count, cargo_of(from, to, CPU_MATRIX));
}

struct cpu_cargo *cpu_fetch_numbers(struct cpu_recipe *recipe, struct sunzi_view from, char *to) {
    return add(recipe->results, &recipe->result_count, cargo_of(from, (struct cpu_matrix){to, from.rows}, CPU_NUMBERS));
}

void cpu_fetch_pivots(struct cpu_recipe *recipe, struct sunzi_pivots from) {
    add(recipe->results, &recipe->result_count, cargo_of_pivots(recipe, from));
}

static void add_request(struct cpu_recipe *recipe, struct sunzi_request request) {
    assert(recipe->request_count < CPU_MOST_REQUESTS);
    recipe->requests[recipe->request_count++] = request;
}

void cpu_ask(struct cpu_recipe *recipe, enum sunzi_operation operation, struct sunzi_system system) {
    add_request(recipe, (struct sunzi_request){operation, .system = system});
}

void cpu_ask_to_solve(struct cpu_recipe *recipe, struct sunzi_view t, struct sunzi_view b) {
    assert(!recipe->solve.batch);
    recipe->solve = (struct sunzi_product){
        b.rows, b.columns, b.rows, 1, t.at, b.at, b.at, b.at, .alpha.value = {1}, .is_complex = b.is_complex};
    add_request(recipe, (struct sunzi_request){SUNZI_SOLVE, &recipe->solve, .count = 1});
}

// A row-major matrix crosses the link as its transpose. Returns the copy between that and the matrix.
static struct sunzi_request turn(struct cpu_recipe *recipe, struct cpu_cargo *cargo, bool is_input) {
    static const enum sunzi_triangle other[] = {[SUNZI_LOWER] = SUNZI_UPPER, [SUNZI_UPPER] = SUNZI_LOWER};
    struct cpu_block *block = &cargo->block;
    const struct sunzi_view rows = cpu_make_matrix(recipe, block->width, block->height);
    struct sunzi_view columns = transposed(rows);
    columns.at = (struct sunzi_matrix){.data = (void *)cargo->on_card, .row_stride = 1, .column_stride = block->height};
    *block = (struct cpu_block){block->matrix, rows.rows, rows.columns, block->element_bytes, other[block->triangle]};
    cargo->on_card = (uintptr_t)rows.at.data;
    return (struct sunzi_request){
        SUNZI_COPY, .system = {.a = is_input ? transposed(rows) : columns, .b = is_input ? columns : transposed(rows)}};
}

static void turn_matrices(struct cpu_recipe *recipe) {
    struct sunzi_request *requests = recipe->requests;
    for (int i = 0; i < recipe->input_count; i++) {
        if (recipe->inputs[i].content != CPU_MATRIX) continue;
        assert(recipe->request_count < CPU_MOST_REQUESTS);
        memmove(requests + 1, requests, (size_t)recipe->request_count++ * sizeof *requests);
        requests[0] = turn(recipe, &recipe->inputs[i], true);
    }
    for (int i = 0; i < recipe->result_count; i++)
        if (recipe->results[i].content == CPU_MATRIX) add_request(recipe, turn(recipe, &recipe->results[i], false));
}

void cpu_write_recipe(struct cpu_recipe *recipe, const struct cpu_lapack *call, uintptr_t start) {
    *recipe = (struct cpu_recipe){.call = call, .start = start, .vacant = start};
    recipe->info = make_room(recipe, sizeof *recipe->info);
    cpu_routine_of(call)->write_recipe(recipe);
    if (call->is_row_major) turn_matrices(recipe);
}

void cpu_draft_recipe(struct cpu_recipe *recipe, const struct cpu_lapack *call) {
    cpu_write_recipe(recipe, call, CPU_ALIGNMENT);
}
