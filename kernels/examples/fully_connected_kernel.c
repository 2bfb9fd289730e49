/* Makes a kernel for micro-rt of a function that has a signature of its own. */
#include "fully_connected_int8.c"
#include "micro_rt_kernel.h"

int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    const micro_rt_tensor *x = layer->inputs[0], *weights = layer->inputs[1];
    fully_connected_int8_params params;
    if (x->type != MICRO_RT_INT8 || weights->type != MICRO_RT_INT8 || weights->scale_count != 1) {
        return MICRO_RT_DECLINED;
    }
    params.units = weights->shape[0];
    params.depth = weights->shape[1];
    params.rows = x->size / params.depth;
    params.weights = inputs[1];
    params.bias = inputs[2];
    params.input_offset = layer->input_offsets[0];
    params.output_offset = layer->output_offset;
    params.mantissa = layer->output_multipliers[0];
    params.exponent = layer->output_shifts[0];
    params.low = layer->low;
    params.high = layer->high;
    fully_connected_int8(&params, inputs[0], outputs[0]);
    return MICRO_RT_OK;
}
