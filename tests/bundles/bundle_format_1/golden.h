/* Golden vectors, written by micro-rt 0.1.0 with seed 0. Do not edit.
 *
 * Target: tflm (verified against recordings)
 * Build:  tflite-micro 0.dev20261023182759, reference kernels, no assertions
 */
#ifndef GOLDEN_H_INCLUDED
#define GOLDEN_H_INCLUDED

#include <stdint.h>

#define GOLDEN_TARGET "tflm"
#define GOLDEN_MODEL_SHA256 "c93054864fe7d9096e0c8bb6c0bde9d3662f200deeefa73b3f2130ed7d719be0"
#define GOLDEN_VECTORS 4
#define GOLDEN_INPUTS 1
#define GOLDEN_OUTPUTS 1

#ifndef GOLDEN_ALIGNED
#if defined(__GNUC__) || defined(__clang__) || defined(__CC_ARM)
#define GOLDEN_ALIGNED __attribute__((aligned(16)))
#elif defined(_MSC_VER)
#define GOLDEN_ALIGNED __declspec(align(16))
#elif defined(__ICCARM__)
#define GOLDEN_ALIGNED _Pragma("data_alignment=16")
#elif defined(__cplusplus)
#define GOLDEN_ALIGNED alignas(16)
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define GOLDEN_ALIGNED _Alignas(16)
#else
#error "Define GOLDEN_ALIGNED as this compiler's way to align an array to 16 bytes."
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Runs all vectors. Returns 0 if every output matches, 1 at the first that does not,
 * and 2 if a function of the firmware fails. */
int golden_selftest(void);

/* The firmware supplies this: copy the inputs into the model, run it once, copy its
 * outputs out, and return 0 on success. Both lists are in the model's order. */
int golden_invoke(const void *const inputs[], void *const outputs[]);

/* The firmware supplies this only if it compiles golden_selftest.c with GOLDEN_REPORT
 * defined. It is told the first element that differs, and given the whole of that output. */
void golden_report(int vector, int output, long index, const void *actual);

/* One row per vector, padded to 16 bytes. Floats are given as their bits. */

/* "x": int8[6,1], scale 1.0, zero point 0 */
#define GOLDEN_INPUT_0_BYTES 6
extern const int8_t golden_input_0[GOLDEN_VECTORS][16];

/* "y": int8[6,1], scale 4.0, zero point 0 */
#define GOLDEN_OUTPUT_0_BYTES 6
extern const int8_t golden_output_0[GOLDEN_VECTORS][16];

#ifdef __cplusplus
}
#endif

#endif /* GOLDEN_H_INCLUDED */

/* golden_selftest.c defines this macro, so that the vectors are in flash only once. */
#ifdef GOLDEN_DEFINE_VECTORS
#undef GOLDEN_DEFINE_VECTORS

GOLDEN_ALIGNED const int8_t golden_input_0[GOLDEN_VECTORS][16] = {
    { /* 0: user */
        1, 2, 5, -1, -2, -6,
    },
    { /* 1: uniform */
        -49, -26, -1, -82, 26, 115,
    },
    { /* 2: smooth */
        -91, -54, -17, 20, 57, 94,
    },
    { /* 3: extremes */
        127, -128, 127, -128, -128, 127,
    },
};

GOLDEN_ALIGNED const int8_t golden_output_0[GOLDEN_VECTORS][16] = {
    { /* 0: user */
        1, 1, 2, 0, -1, -2,
    },
    { /* 1: uniform */
        -12, -7, 0, -21, 7, 29,
    },
    { /* 2: smooth */
        -23, -14, -4, 5, 15, 24,
    },
    { /* 3: extremes */
        32, -32, 32, -32, -32, 32,
    },
};

#endif /* GOLDEN_DEFINE_VECTORS */
