// `sunzi explain --cpu`.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cpu/lapack/call.h"
#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/names.h"

void require_cpu_routine(const struct sunzi_shape *shape) {
    if (shape->batch != 1) usage_error("a CPU BLAS has no batches");
    for (int id = 0; id < CPU_ENTRIES; id++)
        if (cpu_entries[id].routine == shape->routine) return;
    usage_error("--cpu takes gemm, symm, hemm, trmm, trsm, syrk, herk, syr2k, her2k and LAPACK's own names, but not %s",
                sunzi_routines[shape->routine].word);
}

void require_gpu_routine(const struct sunzi_shape *shape) {
    if (sunzi_is_cpu_only(shape->routine))
        usage_error("only CPU programs call %s; see `sunzi explain --cpu`", sunzi_routines[shape->routine].word);
    if (shape->routine == SUNZI_ROUTINE_GESVD && shape->m && shape->m < shape->n) // as cuSOLVER's does
        usage_error("%cgesvd needs M >= N", type_letter(shape));
}

struct cpu_verdict verdict_on_shape(const struct sunzi_card *card, const struct cpu_rates *rates,
                                    const struct sunzi_shape *shape) {
    struct cpu_lapack lapack;
    const bool is_lapack = sunzi_is_lapack(shape->routine);
    if (is_lapack) lapack = cpu_plain_lapack(shape);
    const struct cpu_call call = is_lapack ? cpu_call_of_lapack(&lapack) : cpu_plain_call(shape);
    return cpu_decide(card, rates, &call);
}

const struct cpu_host *this_host(void) {
    static struct cpu_host host;
    if (!host.cores) cpu_read_host(&host);
    return &host;
}

struct cpu_rates rates_here(const struct sunzi_card *card) {
    const struct cpu_host *host = this_host();
    const int usual = host->thread_limit ? host->thread_limit : MAX(host->cores, host->own_threads);
    return cpu_rates_of(card->user, host, threads_of_blas() < 0 ? usual : threads_of_blas());
}

struct cpu_verdict verdict_on(const struct sunzi_card *card, const struct cpu_call *call) {
    const struct cpu_rates rates = rates_here(card);
    return cpu_decide(card, &rates, call);
}

const char *path_of_verdict(const struct cpu_verdict *verdict) {
    if (!verdict->offload) return "forwarded";
    return verdict->order.tuning.method == SUNZI_IN_FP64 ? "fp64" : "emulated";
}

const char *cpu_advice(enum sunzi_reason reason) {
    static const char *const own[SUNZI_REASONS] = {
        [SUNZI_REASON_FASTER] = "The card was predicted to be faster, with the copies. There is nothing to change.",
        [SUNZI_REASON_SLOWER] =
            "The CPU was predicted to be faster. Use larger blocks, or let `sunzi calibrate --save` measure this host.",
        [SUNZI_REASON_INVALID] =
            "The arguments are not valid, so the BLAS judged the call. Look for its xerbla's message.",
        [SUNZI_REASON_LAYOUT] =
            "The result is the same array as an operand, or a range by value has row-major vectors. Change that.",
        [SUNZI_REASON_UNSUPPORTED] = "Sunzi could not identify this BLAS, or the width of its integers. Try OpenBLAS.",
        [SUNZI_REASON_NO_MEMORY] =
            "The call did not fit on the card. Raise SUNZI_WORKSPACE, or leave more of the card free.",
        [SUNZI_REASON_NO_DRIVER] =
            "There was no usable card. Check `sunzi info`, and spawn workers in place of forking them.",
    };
    return own[reason] ? own[reason] : sunzi_reason_advice(reason);
}

static const char *origin(double given) { return given > 0 ? "policy" : "guess"; }

int explain_cpu(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const struct cpu_rates rates = rates_here(card);
    printf("Host: cpu_gflops=%.4g (%s) link_gbs=%.3g (%s) threads=%d cores=%d\n", rates.cpu / 1e9,
           origin(card->user ? card->user->cpu_gflops : 0), rates.link / 1e9,
           origin(card->user ? card->user->link_gbs : 0), rates.threads, rates.cores);
    const bool empty = !shape->m || !shape->n || !shape->k;
    const struct cpu_verdict verdict =
        empty ? (struct cpu_verdict){.reason = SUNZI_REASON_EMPTY} : verdict_on_shape(card, &rates, shape);
    printf("call=%c%s m=%" PRId64 " n=%" PRId64 " k=%" PRId64, type_letter(shape), sunzi_routines[shape->routine].word,
           shape->m, shape->n, shape->k);
    if (sunzi_is_spectral(shape->routine)) printf(" vectors=%" PRId64, shape->vectors);
    printf(" path=%s reason=%s\n", path_of_verdict(&verdict), sunzi_reason_word(verdict.reason));
    const struct cpu_forecast *forecast = &verdict.forecast;
    if (!empty && forecast->status == SUNZI_OK)
        printf("Predicted: cpu_ms=%.3f sunzi_ms=%.3f speedup=%.2f link_ms=%.3f card_ms=%.3f\n",
               verdict.cpu_seconds * 1e3, forecast->total * 1e3, verdict.cpu_seconds / forecast->total,
               forecast->link * 1e3, forecast->card * 1e3);
    puts(cpu_advice(verdict.reason));
    return EXIT_SUCCESS;
}
