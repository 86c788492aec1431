// The libraries' parameter lists. Each is written once, as P(type, name), and expands to a declaration, to an
// initialiser of struct sunzi_arguments, or to a call from that struct. Enums pass as int and all pointers alike, and a
// cuDoubleComplex passes as a double _Complex does, on both x86-64 and aarch64.
#ifndef SUNZI_SHIM_COMMON_SIGNATURES_H
#define SUNZI_SHIM_COMMON_SIGNATURES_H

#include <stdint.h>

// The arguments of any entry point; those that it lacks are zero. GEMV's x and y are `b` and `c`, and their increments
// are `ldb` and `ldc`. In the legacy API the enums are letters, and the scalars come by value.
struct sunzi_arguments {
    void *handle;
    int64_t side, uplo, op_a, op_b, diagonal, m, n, k, batch;
    const void *alpha, *beta, *a, *b, *c;
    int64_t lda, ldb, ldc, stride_a, stride_b, stride_c;
    int64_t type_a, type_b, type_c, compute, algorithm;
    double _Complex alpha_value, beta_value;
    // Every call clears this struct, so what no entry point has together shares its room.
    union {
        struct {
            union {
                struct {
                    void *d, *matmul, *layout_a, *layout_b, *layout_c, *layout_d, *lt_algorithm, *stream;
                };
                struct { // LAPACK's. `type_b` is that of B or of tau.
                    void *pivots, *tau;
                    int64_t right_sides;
                    // `job` is jobz or jobu, and `pencil` is itype. An SVD's U and V are `b` and `c`.
                    int64_t job, job_v, economy, range, pencil;
                };
            };
            void *workspace, *host_workspace, *info;
            void *parameters; // an X form's, or a Jacobi routine's syevjInfo_t or gesvdjInfo_t
            uint64_t workspace_size, host_workspace_size;
            int64_t workspace_elements;
            // A grouped batch has host arrays of `groups` values, in `alpha` and `beta` too.
            int64_t groups;
            union {
                struct {
                    const void *ops_a, *ops_b, *ms, *ns, *ks, *ldas, *ldbs, *ldcs, *batches;
                };
                struct { // of the spectral routines
                    void *values;
                    int64_t type_values, first_index, last_index; // W's or S's type, il and iu
                    double above, up_to;                          // vl and vu
                    const double *above_at, *up_to_at;            // the same on the host, in an X form
                    union {
                        void *found;          // meig, or the answer of a Jacobi query, on the host
                        void *real_workspace; // GESVD's rwork
                        double *value_error;  // GESVDP's h_err_sigma, on the host
                    };
                };
            };
        };
        struct { // of a routine that is only watched, which are passed on unread
            uint64_t lead1, lead2, lead3, lead4;
            uint64_t word1, word2, word3, word4, word5, word6, word7, word8, word9, word10, word11, word12, word13,
                word14, word15, word16;
        };
    };
};

#define SUNZI_AS_PARAMETER(type, name) type name
#define SUNZI_AS_FIELD(type, name) .name = (name)
#define SUNZI_AS_ARGUMENT(type, name) ((type)arguments->name)

// clang-format off
#define SUNZI_GEMM_HEAD(P, T) \
    P(void *, handle), P(int, op_a), P(int, op_b), P(T, m), P(T, n), P(T, k), P(const void *, alpha)
#define SUNZI_GEMV_HEAD(P, T) P(void *, handle), P(int, op_a), P(T, m), P(T, n), P(const void *, alpha)
#define SUNZI_PLAIN(P, T, x) P(const void *, x), P(T, ld##x)
#define SUNZI_TYPED(P, T, x) P(const void *, x), P(int, type_##x), P(T, ld##x)
#define SUNZI_OPERANDS(P, T, MATRIX) MATRIX(P, T, a), MATRIX(P, T, b), P(const void *, beta), MATRIX(P, T, c)
#define SUNZI_STRIDED_OPERANDS(P, T, MATRIX) \
    MATRIX(P, T, a), P(long long, stride_a), MATRIX(P, T, b), P(long long, stride_b), P(const void *, beta), \
    MATRIX(P, T, c), P(long long, stride_c), P(T, batch)
#define SUNZI_EX_TAIL(P) P(int, compute), P(int, algorithm)
#define SUNZI_GROUP_PLAIN(P, x) P(const void *, x), P(const void *, ld##x##s)
#define SUNZI_GROUP_TYPED(P, x) P(const void *, x), P(int, type_##x), P(const void *, ld##x##s)
#define SUNZI_GROUPS(P, T, MATRIX) \
    P(void *, handle), P(const void *, ops_a), P(const void *, ops_b), P(const void *, ms), P(const void *, ns), \
    P(const void *, ks), P(const void *, alpha), MATRIX(P, a), MATRIX(P, b), P(const void *, beta), MATRIX(P, c), \
    P(T, groups), P(const void *, batches)
#define SUNZI_RANK_HEAD(P, T) P(void *, handle), P(int, uplo), P(int, op_a), P(T, n), P(T, k), P(const void *, alpha)

#define SUNZI_LIST_GEMM(P, T)            SUNZI_GEMM_HEAD(P, T), SUNZI_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_GEMM_EX(P, T)         SUNZI_GEMM_HEAD(P, T), SUNZI_OPERANDS(P, T, SUNZI_TYPED), SUNZI_EX_TAIL(P)
#define SUNZI_LIST_GEMM_ARRAY(P, T)      SUNZI_LIST_GEMM(P, T), P(T, batch)
#define SUNZI_LIST_GEMM_ARRAY_EX(P, T) \
    SUNZI_GEMM_HEAD(P, T), SUNZI_OPERANDS(P, T, SUNZI_TYPED), P(T, batch), SUNZI_EX_TAIL(P)
#define SUNZI_LIST_GEMM_STRIDED(P, T)    SUNZI_GEMM_HEAD(P, T), SUNZI_STRIDED_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_GEMM_STRIDED_EX(P, T) \
    SUNZI_GEMM_HEAD(P, T), SUNZI_STRIDED_OPERANDS(P, T, SUNZI_TYPED), SUNZI_EX_TAIL(P)
#define SUNZI_LIST_GEMM_GROUPED(P, T)    SUNZI_GROUPS(P, T, SUNZI_GROUP_PLAIN)
#define SUNZI_LIST_GEMM_GROUPED_EX(P, T) SUNZI_GROUPS(P, T, SUNZI_GROUP_TYPED), P(int, compute)
#define SUNZI_LIST_GEMV(P, T)            SUNZI_GEMV_HEAD(P, T), SUNZI_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_GEMV_ARRAY(P, T)      SUNZI_LIST_GEMV(P, T), P(T, batch)
#define SUNZI_LIST_GEMV_STRIDED(P, T)    SUNZI_GEMV_HEAD(P, T), SUNZI_STRIDED_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_RANK_K(P, T) \
    SUNZI_RANK_HEAD(P, T), SUNZI_PLAIN(P, T, a), P(const void *, beta), SUNZI_PLAIN(P, T, c)
#define SUNZI_LIST_RANK_2K(P, T)         SUNZI_RANK_HEAD(P, T), SUNZI_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_SYMM(P, T) \
    P(void *, handle), P(int, side), P(int, uplo), P(T, m), P(T, n), P(const void *, alpha), \
    SUNZI_OPERANDS(P, T, SUNZI_PLAIN)
#define SUNZI_LIST_TRSM(P, T) \
    P(void *, handle), P(int, side), P(int, uplo), P(int, op_a), P(int, diagonal), P(T, m), P(T, n), \
    P(const void *, alpha), SUNZI_PLAIN(P, T, a), SUNZI_PLAIN(P, T, b)
#define SUNZI_LIST_TRSM_ARRAY(P, T)      SUNZI_LIST_TRSM(P, T), P(T, batch)
#define SUNZI_LIST_TRMM(P, T)            SUNZI_LIST_TRSM(P, T), SUNZI_PLAIN(P, T, c)
#define SUNZI_LIST_MATMUL(P, T) \
    P(void *, handle), P(void *, matmul), P(const void *, alpha), P(const void *, a), P(void *, layout_a), \
    P(const void *, b), P(void *, layout_b), P(const void *, beta), P(const void *, c), P(void *, layout_c), \
    P(void *, d), P(void *, layout_d), P(void *, lt_algorithm), P(void *, workspace), P(uint64_t, workspace_size), \
    P(void *, stream)

#define SUNZI_LEGACY_OPERANDS(P, T) \
    P(T, alpha_value), SUNZI_PLAIN(P, int, a), SUNZI_PLAIN(P, int, b), P(T, beta_value), SUNZI_PLAIN(P, int, c)
#define SUNZI_LIST_LEGACY_GEMM(P, T) \
    P(unsigned char, op_a), P(unsigned char, op_b), P(int, m), P(int, n), P(int, k), SUNZI_LEGACY_OPERANDS(P, T)
#define SUNZI_LIST_LEGACY_GEMV(P, T)     P(unsigned char, op_a), P(int, m), P(int, n), SUNZI_LEGACY_OPERANDS(P, T)
#define SUNZI_LIST_LEGACY_RANK_K(P, T) \
    P(unsigned char, uplo), P(unsigned char, op_a), P(int, n), P(int, k), P(T, alpha_value), SUNZI_PLAIN(P, int, a), \
    P(T, beta_value), SUNZI_PLAIN(P, int, c)
#define SUNZI_LIST_LEGACY_RANK_2K(P, T) \
    P(unsigned char, uplo), P(unsigned char, op_a), P(int, n), P(int, k), SUNZI_LEGACY_OPERANDS(P, T)
#define SUNZI_LIST_LEGACY_HER2K(P, T) \
    P(unsigned char, uplo), P(unsigned char, op_a), P(int, n), P(int, k), P(T, alpha_value), SUNZI_PLAIN(P, int, a), \
    SUNZI_PLAIN(P, int, b), P(double, beta_value), SUNZI_PLAIN(P, int, c)
#define SUNZI_LIST_LEGACY_SYMM(P, T) \
    P(unsigned char, side), P(unsigned char, uplo), P(int, m), P(int, n), SUNZI_LEGACY_OPERANDS(P, T)
#define SUNZI_LIST_LEGACY_TRSM(P, T) \
    P(unsigned char, side), P(unsigned char, uplo), P(unsigned char, op_a), P(unsigned char, diagonal), P(int, m), \
    P(int, n), P(T, alpha_value), SUNZI_PLAIN(P, int, a), SUNZI_PLAIN(P, int, b)
#define SUNZI_LIST_STREAM(P, T)          P(void *, stream)
#define SUNZI_LIST_NOTHING(P, T)

#define SUNZI_ELEMENTS(P, T) P(void *, workspace), P(T, workspace_elements), P(void *, info)
#define SUNZI_BYTES(P) \
    P(void *, workspace), P(uint64_t, workspace_size), P(void *, host_workspace), P(uint64_t, host_workspace_size), \
    P(void *, info)
#define SUNZI_X_HEAD(P) P(void *, handle), P(void *, parameters)
#define SUNZI_X_MATRIX(P, T, x) P(int, type_##x), SUNZI_PLAIN(P, T, x)
#define SUNZI_SOLVE_HEAD(P, T, kind) P(int, kind), P(T, n), P(T, right_sides)

// A routine's list mostly starts with that of its query, in queries.def.
#define SUNZI_LIST_POTRF_QUERY(P, T)   P(void *, handle), P(int, uplo), P(T, n), SUNZI_PLAIN(P, T, a)
#define SUNZI_LIST_POTRF(P, T)         SUNZI_LIST_POTRF_QUERY(P, T), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_POTRF_ARRAY(P, T)   SUNZI_LIST_POTRF_QUERY(P, T), P(void *, info), P(T, batch)
#define SUNZI_LIST_POTRF_X_QUERY(P, T) SUNZI_X_HEAD(P), P(int, uplo), P(T, n), SUNZI_X_MATRIX(P, T, a), P(int, compute)
#define SUNZI_LIST_POTRF_X(P, T)       SUNZI_LIST_POTRF_X_QUERY(P, T), SUNZI_BYTES(P)
#define SUNZI_LIST_POTRS(P, T) \
    P(void *, handle), SUNZI_SOLVE_HEAD(P, T, uplo), SUNZI_PLAIN(P, T, a), SUNZI_PLAIN(P, T, b), P(void *, info)
#define SUNZI_LIST_POTRS_ARRAY(P, T)   SUNZI_LIST_POTRS(P, T), P(T, batch)
#define SUNZI_LIST_POTRS_X(P, T) \
    SUNZI_X_HEAD(P), SUNZI_SOLVE_HEAD(P, T, uplo), SUNZI_X_MATRIX(P, T, a), SUNZI_X_MATRIX(P, T, b), P(void *, info)
#define SUNZI_LIST_TRTRI_X_QUERY(P, T) \
    P(void *, handle), P(int, uplo), P(int, diagonal), P(T, n), SUNZI_X_MATRIX(P, T, a)
#define SUNZI_LIST_TRTRI_X(P, T)       SUNZI_LIST_TRTRI_X_QUERY(P, T), SUNZI_BYTES(P)

#define SUNZI_LIST_GETRF_QUERY(P, T)   P(void *, handle), P(T, m), P(T, n), SUNZI_PLAIN(P, T, a)
#define SUNZI_LIST_GETRF(P, T) \
    SUNZI_LIST_GETRF_QUERY(P, T), P(void *, workspace), P(void *, pivots), P(void *, info)
#define SUNZI_LIST_GETRF_ARRAY(P, T) \
    P(void *, handle), P(T, n), SUNZI_PLAIN(P, T, a), P(void *, pivots), P(void *, info), P(T, batch)
#define SUNZI_LIST_GETRF_X_QUERY(P, T) SUNZI_X_HEAD(P), P(T, m), P(T, n), SUNZI_X_MATRIX(P, T, a), P(int, compute)
#define SUNZI_LIST_GETRF_X(P, T) \
    SUNZI_X_HEAD(P), P(T, m), P(T, n), SUNZI_X_MATRIX(P, T, a), P(void *, pivots), P(int, compute), SUNZI_BYTES(P)
#define SUNZI_LIST_GETRS(P, T) \
    P(void *, handle), SUNZI_SOLVE_HEAD(P, T, op_a), SUNZI_PLAIN(P, T, a), P(void *, pivots), SUNZI_PLAIN(P, T, b), \
    P(void *, info)
#define SUNZI_LIST_GETRS_ARRAY(P, T)   SUNZI_LIST_GETRS(P, T), P(T, batch)
#define SUNZI_LIST_GETRS_X(P, T) \
    SUNZI_X_HEAD(P), SUNZI_SOLVE_HEAD(P, T, op_a), SUNZI_X_MATRIX(P, T, a), P(void *, pivots), \
    SUNZI_X_MATRIX(P, T, b), P(void *, info)
#define SUNZI_LIST_GETRI_ARRAY(P, T) \
    P(void *, handle), P(T, n), SUNZI_PLAIN(P, T, a), P(void *, pivots), SUNZI_PLAIN(P, T, c), P(void *, info), \
    P(T, batch)

#define SUNZI_LIST_GEQRF(P, T)         SUNZI_LIST_GETRF_QUERY(P, T), P(void *, tau), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_GEQRF_X_QUERY(P, T) \
    SUNZI_X_HEAD(P), P(T, m), P(T, n), SUNZI_X_MATRIX(P, T, a), P(int, type_b), P(void *, tau), P(int, compute)
#define SUNZI_LIST_GEQRF_X(P, T)       SUNZI_LIST_GEQRF_X_QUERY(P, T), SUNZI_BYTES(P)
#define SUNZI_REFLECTORS(P, T) P(T, m), P(T, n), P(T, k), SUNZI_PLAIN(P, T, a), P(void *, tau)
#define SUNZI_LIST_ORGQR_QUERY(P, T)   P(void *, handle), SUNZI_REFLECTORS(P, T)
#define SUNZI_LIST_ORGQR(P, T)         SUNZI_LIST_ORGQR_QUERY(P, T), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_ORMQR_QUERY(P, T) \
    P(void *, handle), P(int, side), P(int, op_a), SUNZI_REFLECTORS(P, T), SUNZI_PLAIN(P, T, c)
#define SUNZI_LIST_ORMQR(P, T)         SUNZI_LIST_ORMQR_QUERY(P, T), SUNZI_ELEMENTS(P, T)

#define SUNZI_EIGEN_HEAD(P, T) P(int, job), P(int, uplo), P(T, n)
#define SUNZI_RANGE_HEAD(P, T) P(int, job), P(int, range), P(int, uplo), P(T, n)
#define SUNZI_INDICES(P, T) P(T, first_index), P(T, last_index), P(void *, found)
#define SUNZI_RANGE(P, T) P(double, above), P(double, up_to), SUNZI_INDICES(P, T)
#define SUNZI_X_VALUES(P) P(int, type_values), P(void *, values)
#define SUNZI_PENCIL(P, T) SUNZI_PLAIN(P, T, a), SUNZI_PLAIN(P, T, b)
#define SUNZI_LIST_SYEVD_QUERY(P, T)   P(void *, handle), SUNZI_EIGEN_HEAD(P, T), SUNZI_PLAIN(P, T, a), P(void *, values)
#define SUNZI_LIST_SYEVD(P, T)         SUNZI_LIST_SYEVD_QUERY(P, T), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_SYEVJ(P, T)         SUNZI_LIST_SYEVD(P, T), P(void *, parameters)
#define SUNZI_LIST_SYEVJ_STRIDED(P, T) SUNZI_LIST_SYEVJ(P, T), P(T, batch)
#define SUNZI_LIST_SYEVD_X_QUERY(P, T) \
    SUNZI_X_HEAD(P), SUNZI_EIGEN_HEAD(P, T), SUNZI_X_MATRIX(P, T, a), SUNZI_X_VALUES(P), P(int, compute)
#define SUNZI_LIST_SYEVD_X(P, T)       SUNZI_LIST_SYEVD_X_QUERY(P, T), SUNZI_BYTES(P)
#define SUNZI_LIST_SYEVD_X_STRIDED(P, T) SUNZI_LIST_SYEVD_X(P, T), P(T, batch)
#define SUNZI_LIST_SYEVDX_QUERY(P, T) \
    P(void *, handle), SUNZI_RANGE_HEAD(P, T), SUNZI_PLAIN(P, T, a), SUNZI_RANGE(P, T), P(void *, values)
#define SUNZI_LIST_SYEVDX(P, T)        SUNZI_LIST_SYEVDX_QUERY(P, T), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_SYEVDX_X_QUERY(P, T) \
    SUNZI_X_HEAD(P), SUNZI_RANGE_HEAD(P, T), SUNZI_X_MATRIX(P, T, a), P(void *, above_at), P(void *, up_to_at), \
    SUNZI_INDICES(P, T), SUNZI_X_VALUES(P), P(int, compute)
#define SUNZI_LIST_SYEVDX_X(P, T)      SUNZI_LIST_SYEVDX_X_QUERY(P, T), SUNZI_BYTES(P)
#define SUNZI_LIST_SYGVD_QUERY(P, T) \
    P(void *, handle), P(int, pencil), SUNZI_EIGEN_HEAD(P, T), SUNZI_PENCIL(P, T), P(void *, values)
#define SUNZI_LIST_SYGVD(P, T)         SUNZI_LIST_SYGVD_QUERY(P, T), SUNZI_ELEMENTS(P, T)
#define SUNZI_LIST_SYGVJ(P, T)         SUNZI_LIST_SYGVD(P, T), P(void *, parameters)
#define SUNZI_LIST_SYGVDX_QUERY(P, T) \
    P(void *, handle), P(int, pencil), SUNZI_RANGE_HEAD(P, T), SUNZI_PENCIL(P, T), SUNZI_RANGE(P, T), P(void *, values)
#define SUNZI_LIST_SYGVDX(P, T)        SUNZI_LIST_SYGVDX_QUERY(P, T), SUNZI_ELEMENTS(P, T)

#define SUNZI_SVD_JOBS(P) P(signed char, job), P(signed char, job_v)
#define SUNZI_SVD_MODE(P) P(int, job), P(int, economy)
#define SUNZI_SVD_ARRAYS(P, T) \
    P(T, m), P(T, n), SUNZI_PLAIN(P, T, a), P(void *, values), SUNZI_PLAIN(P, T, b), SUNZI_PLAIN(P, T, c)
#define SUNZI_SVD_X_ARRAYS(P, T) \
    P(T, m), P(T, n), SUNZI_X_MATRIX(P, T, a), SUNZI_X_VALUES(P), SUNZI_X_MATRIX(P, T, b), SUNZI_X_MATRIX(P, T, c), \
    P(int, compute)
#define SUNZI_LIST_GESVD_QUERY(P, T)   P(void *, handle), P(T, m), P(T, n)
#define SUNZI_LIST_GESVD(P, T) \
    P(void *, handle), SUNZI_SVD_JOBS(P), SUNZI_SVD_ARRAYS(P, T), P(void *, workspace), P(T, workspace_elements), \
    P(void *, real_workspace), P(void *, info)
#define SUNZI_LIST_GESVD_X_QUERY(P, T) SUNZI_X_HEAD(P), SUNZI_SVD_JOBS(P), SUNZI_SVD_X_ARRAYS(P, T)
#define SUNZI_LIST_GESVD_X(P, T)       SUNZI_LIST_GESVD_X_QUERY(P, T), SUNZI_BYTES(P)
#define SUNZI_LIST_GESVDJ_QUERY(P, T)  P(void *, handle), SUNZI_SVD_MODE(P), SUNZI_SVD_ARRAYS(P, T)
#define SUNZI_LIST_GESVDJ(P, T)        SUNZI_LIST_GESVDJ_QUERY(P, T), SUNZI_ELEMENTS(P, T), P(void *, parameters)
#define SUNZI_LIST_GESVDJ_STRIDED(P, T) \
    P(void *, handle), P(int, job), SUNZI_SVD_ARRAYS(P, T), SUNZI_ELEMENTS(P, T), P(void *, parameters), P(T, batch)
#define SUNZI_LIST_GESVDP_X_QUERY(P, T) SUNZI_X_HEAD(P), SUNZI_SVD_MODE(P), SUNZI_SVD_X_ARRAYS(P, T)
#define SUNZI_LIST_GESVDP_X(P, T)      SUNZI_LIST_GESVDP_X_QUERY(P, T), SUNZI_BYTES(P), P(double *, value_error)
#define SUNZI_LIST_JACOBI_GET(P, T)    SUNZI_X_HEAD(P), P(void *, found)
#define SUNZI_LIST_JACOBI_END(P, T)    P(void *, parameters)

// On both architectures an integer or a pointer takes one register or stack slot of 64 bits. So a routine that is only
// watched needs no more than a count of them.
#define SUNZI_WORDS_6(P) \
    P(uint64_t, word1), P(uint64_t, word2), P(uint64_t, word3), P(uint64_t, word4), P(uint64_t, word5), \
    P(uint64_t, word6)
#define SUNZI_WORDS_7(P) SUNZI_WORDS_6(P), P(uint64_t, word7)
#define SUNZI_WORDS_8(P) SUNZI_WORDS_7(P), P(uint64_t, word8)
#define SUNZI_WORDS_9(P) SUNZI_WORDS_8(P), P(uint64_t, word9)
#define SUNZI_WORDS_10(P) SUNZI_WORDS_9(P), P(uint64_t, word10)
#define SUNZI_WORDS_11(P) SUNZI_WORDS_10(P), P(uint64_t, word11)
#define SUNZI_WORDS_12(P) SUNZI_WORDS_11(P), P(uint64_t, word12)
#define SUNZI_WORDS_13(P) SUNZI_WORDS_12(P), P(uint64_t, word13)
#define SUNZI_WORDS_14(P) SUNZI_WORDS_13(P), P(uint64_t, word14)
#define SUNZI_WORDS_15(P) SUNZI_WORDS_14(P), P(uint64_t, word15)
#define SUNZI_WORDS_16(P) SUNZI_WORDS_15(P), P(uint64_t, word16)
#define SUNZI_LEAD_5(P) \
    P(void *, handle), P(uint64_t, lead1), P(uint64_t, lead2), P(uint64_t, lead3), P(uint64_t, lead4)
#define SUNZI_LIST_WORDS(P, T)           SUNZI_WORDS_##T(P)
#define SUNZI_LIST_TYPE_AFTER_5(P, T)    SUNZI_LEAD_5(P), P(int, type_a), SUNZI_WORDS_##T(P)
// clang-format on

#endif
