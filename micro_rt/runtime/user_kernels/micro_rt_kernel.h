/* The interface between micro-rt and a kernel written in C. Later versions only add fields, at the end of a struct. */
#ifndef MICRO_RT_KERNEL_H
#define MICRO_RT_KERNEL_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The schema's numbers. int4 is packed two to a byte, from the low bits. */
enum {
    MICRO_RT_ABSENT = -1,
    MICRO_RT_FLOAT32 = 0,
    MICRO_RT_FLOAT16 = 1,
    MICRO_RT_INT32 = 2,
    MICRO_RT_UINT8 = 3,
    MICRO_RT_INT64 = 4,
    MICRO_RT_BOOL = 6,
    MICRO_RT_INT16 = 7,
    MICRO_RT_INT8 = 9,
    MICRO_RT_INT4 = 17
};

/* What a kernel returns. Any other value is a failure. */
enum { MICRO_RT_OK = 0, MICRO_RT_DECLINED = -1000 };

/* real = scale * (code - zero_point) */
typedef struct {
    int32_t type, is_constant;
    int32_t size, rank; /* size counts elements */
    const int32_t *shape; /* rank extents, so null for a scalar */
    float scale; /* the first scale, or 0 */
    int32_t zero_point;
    int32_t scale_count, axis; /* no scale, one, or one per index along the axis */
    const float *scales;
    const int32_t *zero_points;
} micro_rt_tensor;

/* An option has a text, such as "RELU", or else "" and a number. */
typedef struct {
    const char *name, *text;
    double number;
} micro_rt_option;

/* One operator as its target configured it. What the target does not have for this layer is 0, null or "".
 * A multiplier and its shift stand for multiplier * 2^(shift - 31). Pairs are {height, width}. */
typedef struct {
    const char *operator_name;
    int32_t index;
    int32_t input_count, output_count, option_count;
    const micro_rt_tensor *const *inputs, *const *outputs;
    const micro_rt_option *const *options;
    int32_t window[2], stride[2], dilation[2], padding[2]; /* the padding above and to the left */
    const int32_t *input_offsets;                          /* added to each input's codes */
    const int32_t *input_multipliers, *input_shifts;       /* per input of ADD, SUB and SOFTMAX */
    int32_t left_shift, diff_min;
    const int32_t *output_multipliers, *output_shifts; /* per output channel if the layer has weights, or else one */
    int32_t output_offset;
    const char *rounding;        /* "double", "single", "wide" or "float64" */
    int32_t low, high;           /* the clamp of an integer output; without one, its type's range within int32 */
    float float_low, float_high; /* the clamp of a float output; without one, the infinities */
    const int16_t *exp_lut, *one_over_one_plus_x_lut; /* the int16 SOFTMAX's tables, of 513 entries each */
    void *(*scratch)(size_t bytes); /* memory for this call only: aligned to 16 bytes, and not cleared */
} micro_rt_layer;

/* Computes one vector. inputs[i] holds the elements of layer->inputs[i] in C order, or is null if that is absent.
 * It must compute every layer that it does not decline. Those include batches, a CONV_2D in groups (whose weights are
 * less deep than its input), and an ADD, SUB or MUL whose inputs broadcast as in NumPy: either may have a lower rank.
 * A tensor is aligned only for its elements, unless the kernel is built with -DMICRO_RT_ALIGNMENT=16 or the like.
 * One process runs all layers, so statics last. No pointer that the kernel is given outlasts the call. */
typedef int micro_rt_kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[]);

/* The number of the option with this name, such as "beta", or 0 if there is none. */
static inline double micro_rt_number(const micro_rt_layer *layer, const char *name)
{
    int32_t i;
    for (i = 0; i < layer->option_count; ++i) {
        if (strcmp(layer->options[i]->name, name) == 0) {
            return layer->options[i]->number;
        }
    }
    return 0;
}

#ifdef __cplusplus
}
#endif

#endif
