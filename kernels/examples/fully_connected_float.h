#ifndef FULLY_CONNECTED_FLOAT_H
#define FULLY_CONNECTED_FLOAT_H

typedef struct {
    int rows, depth, units;
    const float *weights; /* [units][depth] */
    const float *bias;    /* [units], or null */
    float low, high;      /* the clamp: -FLT_MAX and FLT_MAX without an activation */
} fully_connected_float_params;

/* From input[rows][depth] to output[rows][units]. */
void fully_connected_float(const fully_connected_float_params *params, const float *input, float *output);

#endif
