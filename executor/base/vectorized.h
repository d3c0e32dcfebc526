#ifndef MATFIT_BASE_VECTORIZED_H
#define MATFIT_BASE_VECTORIZED_H

/* Compiles a function for each instruction set, to be chosen at run time. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ < 12 /* which cannot choose by level */
#define VECTORIZED __attribute__((target_clones("avx512f", "fma", "default")))
#elif defined(__x86_64__) && !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

/* For what such a function calls, which then gets its instruction set and its constants. */
#define INLINE static inline __attribute__((always_inline))

#endif
