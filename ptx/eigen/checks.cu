// Scaling an eigenproblem, checking its solution and repairing it.
#include "ptx/eigen/checks.h"
#include "ptx/eigen/errands.cuh"

ACTION_KERNEL(measure, measure, THREADS, 2) {
    run_errands<measure_errand>(preamble, action, strands_of(&action.matrix));
}

ACTION_KERNEL(rescale, rescale, THREADS, 2) { run_errands<rescale_errand>(preamble, action, strands_of(&action.to)); }

ACTION_KERNEL(column_moments, column_moments, THREADS, 2) {
    run_errands<column_moments_errand>(preamble, action, action.matrix.columns);
}

ACTION_KERNEL(centring, centring, THREADS, 2) { run_errands<centring_errand>(preamble, action, 1); }

ACTION_KERNEL(summary, summary, THREADS, 2) { run_errands<summary_errand>(preamble, action, 1); }

ACTION_KERNEL(probing, probing, THREADS, 2) {
    run_errands<probing_errand>(preamble, action, strands_of(&action.probes));
}

ACTION_KERNEL(judging, judging, THREADS, 2) { run_errands<judging_errand>(preamble, action, action.dots.columns); }

ACTION_KERNEL(turning, turning, THREADS, 2) {
    run_errands<turning_errand>(preamble, action, strands_of(&action.square));
}
