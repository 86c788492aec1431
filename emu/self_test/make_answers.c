// Usage: make_answers OBJECT...
// Prints the C model's answer to each case, and a digest of the objects, as C. Running the model during the build keeps
// its time out of the user's program, and its need of libm out of the libraries.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "emu/model.h"
#include "emu/plan/traits.h"
#include "emu/self_test/cases.h"

static void require(bool holds, const char *name, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "make_answers: %s: %s\n", name, complaint);
    exit(EXIT_FAILURE);
}

static uint64_t answer_on(int sm, const struct test_case *c) {
    static _Alignas(max_align_t) char memory[CASE_BYTES];
    const struct sunzi_tuning tuning = sunzi_case_tuning(c, sm);
    struct posed_case posed;
    struct sunzi_outcome outcome;
    sunzi_pose_case(&posed, c, memory);
    require(posed.bytes <= CASE_BYTES, c->name, "its matrices are too large");
    sunzi_fill_case(&posed, c);
    require(sunzi_model(&posed.request, &tuning, &outcome) == SUNZI_OK, c->name, "the C model refuses it");
    return sunzi_answer_of(&posed, memory);
}

static uint64_t stir_file(uint64_t digest, const char *path) {
    FILE *file = fopen(path, "rb");
    require(file, path, "it cannot be opened");
    for (uint64_t word = 0; fread(&word, 1, sizeof word, file); word = 0) digest = sunzi_stir(digest, word);
    require(!ferror(file) && !fclose(file), path, "it cannot be read");
    return digest;
}

int main(int argc, char **argv) {
    puts("#include \"emu/self_test/cases.h\"\n\nconst uint64_t sunzi_answers[][2] = {");
    uint64_t build = 1;
    for (int number = 0; number < sunzi_case_count(); number++) {
        const struct test_case c = sunzi_case(number);
        printf("    {%#" PRIx64 "U, %#" PRIx64 "U}, // %s\n", answer_on(SUNZI_OLDEST_SM, &c), answer_on(AMPERE_SM, &c),
               c.name);
    }
    for (int i = 1; i < argc; i++) build = stir_file(build, argv[i]);
    printf("};\n\nconst uint64_t sunzi_build_digest = %#" PRIx64 "U;\n", build);
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
