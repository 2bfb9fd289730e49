/* Golden vectors, written by micro-rt 0.2.0 with seed 0. Do not edit.
 *
 * Target: esp-nn@rv32imc (verified against recordings)
 * Build:  esp-tflite-micro 1.4.0 with ESP-NN 1.2.3, assertions on
 */
#ifndef GOLDEN_H_INCLUDED
#define GOLDEN_H_INCLUDED

#include <stdint.h>

#define GOLDEN_TARGET "esp-nn@rv32imc"
#define GOLDEN_MODEL_SHA256 "f5561be96cd4aa1db0447eca86e5957e5933bc285ed2585790f3f3b50bbb2dbc"
#define GOLDEN_MODEL_CRC32 0x0657ACD3
#define GOLDEN_MODEL_BYTES 5224
#define GOLDEN_VECTORS 8
#define GOLDEN_STORED_VECTORS 1 /* the self-test generates the inputs of the others */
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

/* Runs the vectors. Returns 0 if all match, 1 if an output or a layer differs, and 2 if a function
 * of the firmware fails. It stops at the first wrong output, unless it prints. */
int golden_selftest(void);

/* The firmware supplies this: copy the inputs into the model, run it once, copy its
 * outputs out, and return 0 on success. Both lists are in the model's order. */
int golden_invoke(const void *const inputs[], void *const outputs[]);

/* The firmware supplies this only if it compiles golden_selftest.c with GOLDEN_REPORT
 * defined. It is told the first element that differs, and given the whole of that output. */
void golden_report(int vector, int output, long index, const void *actual);

/* The firmware supplies this only if it compiles golden_selftest.c with GOLDEN_PRINT defined: write the
 * text, which has no line end and under 80 characters, as one line. Then: micro-rt check BUNDLE --dump LOG */
void golden_print(const char *line);

/* What a test can learn beyond the outputs. The glue sees to this; your own golden_invoke may. */
typedef struct {
    const void *model; /* the model that runs, or null if it is unknown */
    long model_bytes;
    long arena_used;   /* in bytes, or 0 if it is unknown */
    /* Unless it is null, call this with each input, and each layer's output before it is overwritten. */
    void (*on_tensor)(int index, const void *data);
    int has_differed;  /* a layer, since the self-test began */
} golden_probe_t;

extern golden_probe_t golden_probe;
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define GOLDEN_PROBE_IS_WEAK /* so that the other files link without golden_selftest.c */
__attribute__((weak)) golden_probe_t golden_probe;
#endif

/* One row per vector, padded to 16 bytes. Floats are given as their bits. */

/* "serving_default_image:0": int8[1,8,8,1], scale 0.003921569, zero point -128 */
#define GOLDEN_INPUT_0_BYTES 64
extern const int8_t golden_input_0[GOLDEN_STORED_VECTORS][64];

/* "StatefulPartitionedCall_1:0": int8[1,10], scale 0.00390625, zero point -128 */
#define GOLDEN_OUTPUT_0_BYTES 10
extern const int8_t golden_output_0[GOLDEN_VECTORS][16];

/* zlib's CRC-32, carried on from `crc`, which is 0 at first. */
static inline uint32_t golden_crc32_from(uint32_t crc, const void *data, long bytes)
{
    const unsigned char *next = (const unsigned char *)data;
    int bit;
    for (crc = ~crc; bytes > 0; --bytes) {
        crc ^= *next++;
        for (bit = 0; bit < 8; ++bit) {
            crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    }
    return ~crc;
}

static inline uint32_t golden_crc32(const void *data, long bytes) { return golden_crc32_from(0, data, bytes); }

/* A tensor's CRC-32, in which every float32 NaN counts as 0x7FC00000: its other bits depend on the processor. */
static inline uint32_t golden_checksum(const void *data, long bytes, int is_float32)
{
    const unsigned char *next = (const unsigned char *)data;
    uint32_t crc = 0;
    for (; is_float32 && bytes >= 4; bytes -= 4, next += 4) {
        const uint32_t magnitude = (uint32_t)(next[3] & 0x7F) << 24 | (uint32_t)next[2] << 16 | (next[1] || next[0]);
        crc = golden_crc32_from(crc, magnitude > 0x7F800000 ? (const void *)"\0\0\300\177" : (const void *)next, 4);
    }
    return golden_crc32_from(crc, next, bytes);
}

/* These two append to a line, and return its new end. */
static inline char *golden_put_text(char *end, const char *text)
{
    while ((*end = *text++) != '\0') {
        ++end;
    }
    return end;
}

static inline char *golden_put_number(char *end, uint32_t number, uint32_t base, int least_digits)
{
    int digits = 1, at;
    uint32_t rest;
    for (rest = number / base; rest != 0 || digits < least_digits; rest /= base) {
        ++digits;
    }
    for (at = digits - 1; at >= 0; --at, number /= base) {
        end[at] = "0123456789ABCDEF"[number % base];
    }
    return end + digits;
}

#ifdef __cplusplus
}

namespace tflite {
class MicroInterpreter;
class MicroOpResolver;
}

/* With GOLDEN_ATTACH defined, golden_glue.cc has no interpreter, arena or model. Give it the firmware's,
 * after AllocateTensors(). `model` is the array that the interpreter was made from. */
void golden_attach(tflite::MicroInterpreter &interpreter, const tflite::MicroOpResolver &resolver, const unsigned char *model);
#endif

#endif /* GOLDEN_H_INCLUDED */

/* golden_selftest.c defines this macro, so that the vectors are in flash only once. */
#ifdef GOLDEN_DEFINE_VECTORS
#undef GOLDEN_DEFINE_VECTORS

#ifndef GOLDEN_PROBE_IS_WEAK
golden_probe_t golden_probe;
#endif

GOLDEN_ALIGNED const int8_t golden_input_0[GOLDEN_STORED_VECTORS][64] = {
    { /* 0: user */
        -128, -128, -32, 127, 47, -128, -128, -128, -128, -128, 15, 127, 127, -48, -128, -128,
        -128, -128, -1, 127, 127, -64, -128, -128, -128, -128, 31, 127, 79, -128, -128, -128,
        -128, -128, 79, 127, 63, -128, -128, -128, -128, -128, 31, 127, 15, -128, -128, -128,
        -128, -128, 15, 127, 31, -128, -128, -128, -128, -128, -64, 111, 127, -80, -128, -128,
    },
};

GOLDEN_ALIGNED const int8_t golden_output_0[GOLDEN_VECTORS][16] = {
    { /* 0: user */
        -128, 127, -128, -128, -128, -128, -128, -128, -127, -128,
    },
    { /* 1: generated */
        -128, -128, -121, -125, -128, -110, -128, -78, 45, -123,
    },
    { /* 2: generated */
        -128, -128, -128, -128, -128, -128, -128, -127, 119, -120,
    },
    { /* 3: generated */
        -128, -115, -128, -123, 68, -123, -118, -107, -126, -123,
    },
    { /* 4: generated */
        -128, -128, -127, -128, -128, -128, -128, -122, 118, -125,
    },
    { /* 5: generated */
        -128, -99, -117, -128, -128, -128, -128, -126, 84, -126,
    },
    { /* 6: generated */
        -128, -128, -128, -124, 103, -128, -128, -109, -127, -128,
    },
    { /* 7: generated */
        -128, -127, -91, -106, -111, -128, -128, -120, 36, -122,
    },
};

#endif /* GOLDEN_DEFINE_VECTORS */
