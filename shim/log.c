#include "shim/log.h"

#include "shim/common/dynamic.h"
#include "shim/common/journal.h"

static _Thread_local double logged_flops __attribute__((tls_model("initial-exec")));

static struct sunzi_label label_of(enum sunzi_entry_id id) {
    return (struct sunzi_label){(int)id, sunzi_entries[id].name};
}

static struct sunzi_record record_of(const struct sunzi_call *call, enum sunzi_path path, double inner_flops) {
    struct sunzi_record record = {.label = label_of(call->id),
                                  .shape = sunzi_shape_of(call),
                                  .groups = call->arguments->groups,
                                  .a = call->arguments->a,
                                  .reason = call->reason,
                                  .path = path};
    bool computes = call->reason != SUNZI_REASON_INVALID && call->reason != SUNZI_REASON_EMPTY;
    if (computes && sunzi_flops(&record.shape) > inner_flops) record.flops = sunzi_flops(&record.shape) - inner_flops;
    logged_flops += record.flops;
    return record;
}

void sunzi_log(const struct sunzi_call *call, enum sunzi_path path, double inner_flops) {
    struct sunzi_record record = record_of(call, path, inner_flops);
    sunzi_journal_add(&record);
}

void sunzi_log_later(const struct sunzi_call *call, struct sunzi_ticket *ticket, const struct sunzi_tuning *tuning) {
    struct sunzi_record record = record_of(call, SUNZI_PATH_UNFINISHED, 0);
    record.norm_bound = tuning->norm_bound;
    record.repaired = call->findings.verdict == SUNZI_REPAIRED;
    if (tuning->verify) record.checked_error = call->findings.residual;
    sunzi_journal_add_later(&record, ticket);
}

void sunzi_log_opaque(enum sunzi_entry_id id) { sunzi_journal_add_opaque(label_of(id)); }

double sunzi_logged_flops(void) { return logged_flops; }

__attribute__((visibility("default"))) sunzi_journal *sunzi_journal_for_guest(size_t record_bytes, int reasons) {
    return record_bytes == sizeof(struct sunzi_record) && reasons == SUNZI_REASONS ? sunzi_journal_add : NULL;
}

static bool defines_dgemm(const struct sunzi_object *object, void *unused) {
    (void)unused;
    static const char *const spellings[] = {"dgemm_", "dgemm_64_", "cblas_dgemm"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (sunzi_definition(object, spellings[i], NULL)) return object->index != SUNZI_PROGRAM;
    return false;
}

// By the start of its file's name, or else by its symbols: an object is known by the first name under which it was
// asked for, and conda-forge's OpenBLAS is liblapack.so.3 too.
static bool has_cpu_blas(void) {
    static const char *const names[] = {"libblas",  "libopenblas",  "libscipy_openblas", "libmkl_",      "libblis",
                                        "libRblas", "libflexiblas", "libarmpl",          "libnvpl_blas", "liblapack"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (sunzi_has_object(names[i])) return true;
    return sunzi_find_object(defines_dgemm, NULL).index != SUNZI_NO_OBJECT;
}

const char *sunzi_note_on_silence(void) {
    struct sunzi_object cublas;
    if (sunzi_nth_object(SUNZI_LIBRARY_cublas, 0, &cublas))
        return sunzi_unless_a_parent("cuBLAS was loaded, but Sunzi saw no call in double precision.");
    if (!has_cpu_blas()) return NULL;
    if (sunzi_has_object("libsunzi-cpu"))
        return sunzi_unless_a_parent("a CPU BLAS was loaded, but Sunzi saw no level-3 call in double precision.");
    return "this program loaded a CPU BLAS and never cuBLAS; `sunzi run --cpu` can speed up its large products.";
}
