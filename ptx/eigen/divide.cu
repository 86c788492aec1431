// The passes of divide and conquer.
#include "ptx/eigen/divide.h"
#include "ptx/eigen/errands.cuh"

ACTION_KERNEL(tear, merging, THREADS, 2) { run_errands<tear_errand>(preamble, action, merging_errands(&action)); }

ACTION_KERNEL(sort_strings, merging, THREADS, 2) {
    run_errands<sort_errand>(preamble, action, merging_errands(&action));
}

ACTION_KERNEL(deflate, merging, THREADS, 2) { run_errands<deflate_errand>(preamble, action, merging_errands(&action)); }

ACTION_KERNEL(find_roots, merging, THREADS, 2) { run_errands<root_errand>(preamble, action, merging_errands(&action)); }

ACTION_KERNEL(correct_weights, merging, THREADS, 2) {
    run_errands<weight_errand>(preamble, action, merging_errands(&action));
}

ACTION_KERNEL(normalise, merging, THREADS, 2) {
    run_errands<normalise_errand>(preamble, action, merging_errands(&action));
}

ACTION_KERNEL(mixing, mixing, THREADS, 2) {
    run_errands<mixing_errand>(preamble, action, strands_of(&action.amplitudes));
}

ACTION_KERNEL(small_product, small_product, THREADS, 2) {
    run_errands<small_product_errand>(preamble, action, small_product_errands(&action));
}

ACTION_KERNEL(ordering, ordering, THREADS, 2) { run_errands<ordering_errand>(preamble, action, action.count); }
