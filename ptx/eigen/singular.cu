// The SVD's own kernels. Its heavy work is in products and in the eigensolver.
#include "ptx/eigen/errands.cuh"
#include "ptx/eigen/singular.h"

ACTION_KERNEL(column_norms, column_norms, THREADS, 2) {
    run_errands<column_norms_errand>(preamble, action, action.matrix.columns);
}

ACTION_KERNEL(sizing, sizing, THREADS, 2) { run_errands<sizing_errand>(preamble, action, COUNTED_OCTAVES + 1); }

ACTION_KERNEL(blending, blending, THREADS, 2) {
    run_errands<blending_errand>(preamble, action, strands_of(&action.to));
}

ACTION_KERNEL(twisting, twisting, THREADS, 2) {
    run_errands<twisting_errand>(preamble, action, strands_of(&action.middle));
}

ACTION_KERNEL(arranging, arranging, THREADS, 2) {
    run_errands<arranging_errand>(preamble, action, action.from.columns);
}
