/* The program around a user's kernel. It answers one request after another, each a layer with its vectors.
 *
 * c_protocol.py writes the requests and reads the replies. Every buffer has pages of its own, and may touch the guard
 * at one end, where the CPU stops any access. The rest of its pages hold a known byte, which must stay as it is.
 */
#include <stdlib.h>

#include "harness.h"

enum { SLACK_BYTES = 4096, SCRATCH_ALIGNMENT = 16, NO_BUFFER = -1 };
enum { AT_THE_START, IN_THE_MIDDLE, AT_THE_END }; /* as Position in c_protocol.py */

#ifndef MICRO_RT_ALIGNMENT
#define MICRO_RT_ALIGNMENT 1
#endif
#ifndef MICRO_RT_READ_AHEAD
#define MICRO_RT_READ_AHEAD 0
#endif
#if MICRO_RT_ALIGNMENT < 1 || MICRO_RT_ALIGNMENT > 1024 || MICRO_RT_READ_AHEAD < 0 || MICRO_RT_READ_AHEAD > 1024
#error "MICRO_RT_ALIGNMENT must be from 1 to 1024, and MICRO_RT_READ_AHEAD from 0 to 1024"
#endif

typedef struct buffer {
    struct buffer *next;
    unsigned char *pages, *data;
    unsigned char *copy; /* of what the kernel must not change, or null */
    size_t page_bytes, bytes;
    int32_t number; /* in the order of allocation */
} buffer;

static struct {
    int32_t fill, position, description_bytes, vectors;
} request;

static size_t page;
static buffer *buffers, **last_buffer;
static buffer **next_scratch;
static int32_t buffer_count;
static unsigned char *unread, *unused; /* in the layer's description, and in the room after it */

static void reply(micro_rt_event event, int32_t buffer_number, int64_t value, uint64_t measured)
{
    const int32_t head[] = {(int32_t)event, buffer_number};
    unsigned char record[24];
    memcpy(record, head, 8);
    memcpy(record + 8, &value, 8);
    memcpy(record + 16, &measured, 8);
    micro_rt_send(record, sizeof record);
}

void micro_rt_report_fault(micro_rt_event event, uintptr_t address)
{
    const buffer *each;
    for (each = buffers; each; each = each->next) {
        if (address - ((uintptr_t)each->pages - page) < each->page_bytes + 2 * page) {
            reply(event, each->number, (intptr_t)(address - (uintptr_t)each->data), each->bytes);
            return;
        }
    }
    reply(event, NO_BUFFER, (int64_t)address, 0);
}

static void stop(micro_rt_event event, const void *address)
{
    micro_rt_report_fault(event, (uintptr_t)address);
    _Exit(EXIT_FAILURE);
}

static void receive(void *data, size_t bytes)
{
    if (!micro_rt_receive(data, bytes)) {
        _Exit(EXIT_FAILURE);
    }
}

/* Memory */

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static unsigned char *take_pages(size_t bytes)
{
    unsigned char *pages = micro_rt_take_pages(bytes);
    if (!pages) {
        stop(MICRO_RT_OUT_OF_MEMORY, NULL);
    }
    return pages;
}

static size_t margin(void) { return request.position == IN_THE_MIDDLE ? SLACK_BYTES : 0; }

static size_t room_for(size_t bytes) { return round_up(margin() + bytes + SLACK_BYTES, page); }

static void place(buffer *each, size_t bytes, size_t alignment)
{
    const size_t reach = round_up(bytes + round_up(MICRO_RT_READ_AHEAD, 16), alignment);
    each->bytes = bytes;
    each->data = each->pages + (request.position == AT_THE_END ? each->page_bytes - reach : margin());
    memset(each->pages, request.fill, each->page_bytes);
}

/* Its record and its copy lie in other pages, out of a stray write's reach. */
static size_t record_bytes(size_t copy_bytes) { return round_up(sizeof(buffer) + copy_bytes, page); }

static buffer *add_buffer(size_t bytes, size_t alignment, int is_input)
{
    buffer *each = (buffer *)(void *)take_pages(record_bytes(is_input ? bytes : 0));
    each->next = NULL;
    each->number = buffer_count++;
    each->copy = is_input ? (unsigned char *)(each + 1) : NULL;
    each->page_bytes = room_for(bytes);
    each->pages = take_pages(each->page_bytes);
    place(each, bytes, alignment);
    if (bytes) {
        micro_rt_raise_guard(request.position == AT_THE_END ? each->pages + each->page_bytes : each->pages - page);
    }
    *last_buffer = each;
    last_buffer = &each->next;
    return each;
}

static void release_buffers(void)
{
    while (buffers) {
        buffer *each = buffers;
        buffers = each->next;
        micro_rt_release_pages(each->pages, each->page_bytes);
        micro_rt_release_pages((unsigned char *)each, record_bytes(each->copy ? each->bytes : 0));
    }
}

static void receive_into(buffer *each)
{
    receive(each->copy, each->bytes);
    memcpy(each->data, each->copy, each->bytes);
}

static void receive_constant(buffer *each)
{
    receive_into(each);
    micro_rt_make_read_only(each->pages, each->page_bytes);
}

static const void *constant_array(size_t bytes)
{
    buffer *each = add_buffer(bytes, MICRO_RT_ALIGNMENT, 1);
    receive_constant(each);
    return bytes ? each->data : NULL;
}

static void check_equal(const unsigned char *found, const unsigned char *wanted, size_t bytes)
{
    if (memcmp(found, wanted, bytes) != 0) {
        for (; *found == *wanted; ++wanted) {
            ++found;
        }
        stop(MICRO_RT_WROTE, found);
    }
}

/* Past its first bytes, the range is compared with itself. */
static void check_filled(const unsigned char *start, size_t bytes)
{
    const size_t head = bytes < 16 ? bytes : 16 - (uintptr_t)start % 8;
    size_t i;
    for (i = 0; i < head; ++i) {
        if (start[i] != request.fill) {
            stop(MICRO_RT_WROTE, start + i);
        }
    }
    if (bytes > head) {
        check_equal(start + head, start + head - 8, bytes - head);
    }
}

static void check(const buffer *each)
{
    const size_t before = (size_t)(each->data - each->pages);
    check_filled(each->data + each->bytes, each->page_bytes - before - each->bytes);
    check_filled(each->pages, before);
    if (each->copy) {
        check_equal(each->data, each->copy, each->bytes);
    }
}

/* The nth call for a vector gets the pages of the nth call for the vector before, if they are large enough. */
static void *scratch(size_t bytes)
{
    buffer *each;
    micro_rt_pause_counting();
    if (bytes > INT32_MAX) {
        stop(MICRO_RT_OUT_OF_MEMORY, NULL);
    }
    while (*next_scratch && (*next_scratch)->page_bytes < room_for(bytes)) {
        next_scratch = &(*next_scratch)->next;
    }
    each = *next_scratch ? *next_scratch : add_buffer(bytes, SCRATCH_ALIGNMENT, 0);
    next_scratch = &each->next;
    place(each, bytes, SCRATCH_ALIGNMENT);
    micro_rt_resume_counting();
    return each->data;
}

/* The layer's description */

static void *allocate(size_t bytes)
{
    void *memory = unused;
    unused += round_up(bytes, 8);
    return memory;
}

static void take(void *destination, size_t bytes)
{
    memcpy(destination, unread, bytes);
    unread += bytes;
}

static int32_t integer(void)
{
    int32_t value;
    take(&value, sizeof value);
    return value;
}

static double real(void)
{
    double value;
    take(&value, sizeof value);
    return value;
}

static const void *block(void)
{
    const size_t bytes = (size_t)integer();
    const void *data = bytes ? unread : NULL;
    unread += round_up(bytes, 4);
    return data;
}

static const micro_rt_tensor *const *read_tensors(int32_t count, void **pointers, int is_input)
{
    const micro_rt_tensor **tensors = allocate((size_t)count * sizeof *tensors);
    int32_t i;
    for (i = 0; i < count; ++i) {
        micro_rt_tensor *tensor = allocate(sizeof *tensor);
        buffer *each = add_buffer((size_t)integer(), MICRO_RT_ALIGNMENT, is_input);
        tensor->type = integer();
        tensor->is_constant = integer();
        tensor->size = integer();
        tensor->rank = integer();
        tensor->zero_point = integer();
        tensor->scale_count = integer();
        tensor->axis = integer();
        tensor->scale = (float)real();
        tensor->shape = block();
        tensor->scales = block();
        tensor->zero_points = block();
        tensors[i] = tensor;
        pointers[i] = tensor->type == MICRO_RT_ABSENT ? NULL : each->data;
        if (is_input && tensor->is_constant) {
            receive_constant(each);
        }
    }
    return tensors;
}

static const micro_rt_option *const *read_options(int32_t count)
{
    const micro_rt_option **options = allocate((size_t)count * sizeof *options);
    int32_t i;
    for (i = 0; i < count; ++i) {
        micro_rt_option *option = allocate(sizeof *option);
        option->name = block();
        option->text = block();
        option->number = real();
        options[i] = option;
    }
    return options;
}

/* Returns the pointers to the inputs, followed by those to the outputs. */
static void **read_layer(micro_rt_layer *layer)
{
    void **pointers;
    layer->operator_name = block();
    layer->rounding = block();
    layer->index = integer();
    layer->input_count = integer();
    layer->output_count = integer();
    layer->option_count = integer();
    take(layer->window, sizeof layer->window);
    take(layer->stride, sizeof layer->stride);
    take(layer->dilation, sizeof layer->dilation);
    take(layer->padding, sizeof layer->padding);
    layer->left_shift = integer();
    layer->diff_min = integer();
    layer->output_offset = integer();
    layer->low = integer();
    layer->high = integer();
    layer->float_low = (float)real();
    layer->float_high = (float)real();
    layer->input_offsets = block();
    layer->input_multipliers = block();
    layer->input_shifts = block();
    layer->options = read_options(layer->option_count);
    pointers = allocate((size_t)(layer->input_count + layer->output_count) * sizeof *pointers);
    layer->inputs = read_tensors(layer->input_count, pointers, 1);
    layer->outputs = read_tensors(layer->output_count, pointers + layer->input_count, 0);
    layer->output_multipliers = constant_array((size_t)integer());
    layer->output_shifts = constant_array((size_t)integer());
    layer->exp_lut = constant_array((size_t)integer());
    layer->one_over_one_plus_x_lut = constant_array((size_t)integer());
    layer->scratch = scratch;
    return pointers;
}

/* Running */

/* Returns the buffer of the first output. */
static buffer *receive_vector(const micro_rt_layer *layer)
{
    buffer *each = buffers;
    int32_t i;
    for (i = 0; i < layer->input_count; ++i, each = each->next) {
        if (!layer->inputs[i]->is_constant) {
            receive_into(each);
        }
    }
    return each;
}

static int run_vector(const micro_rt_layer *layer, void *const *pointers, const buffer *outputs)
{
    const buffer *each;
    uint64_t instructions;
    int32_t i;
    int status;
    for (i = 0, each = outputs; i < layer->output_count; ++i, each = each->next) {
        memset(each->data, request.fill, each->bytes);
    }
    status = micro_rt_call(layer, pointers, &instructions);
    for (each = buffers; each && status == MICRO_RT_OK; each = each->next) {
        check(each);
    }
    reply(MICRO_RT_RETURNED, NO_BUFFER, status, instructions);
    for (i = 0, each = outputs; i < layer->output_count && status == MICRO_RT_OK; ++i, each = each->next) {
        micro_rt_send(each->data, each->bytes);
    }
    return status;
}

/* No struct takes twice the bytes that describe it. After a status other than OK, the vectors are only read. */
static void answer(void)
{
    const size_t described = round_up((size_t)request.description_bytes, 8);
    const size_t bytes = round_up(3 * described + sizeof(micro_rt_layer), page);
    unsigned char *const description = take_pages(bytes);
    micro_rt_layer *layer;
    buffer **first_scratch;
    void **pointers;
    int32_t vector;
    int status = MICRO_RT_OK;
    receive(description, (size_t)request.description_bytes);
    unread = description;
    unused = description + described;
    last_buffer = &buffers;
    buffer_count = 0;
    layer = allocate(sizeof *layer);
    pointers = read_layer(layer);
    first_scratch = last_buffer;
    for (vector = 0; vector < request.vectors; ++vector) {
        const buffer *outputs = receive_vector(layer);
        next_scratch = first_scratch;
        status = status == MICRO_RT_OK ? run_vector(layer, pointers, outputs) : status;
    }
    release_buffers();
    micro_rt_release_pages(description, bytes);
}

int main(void)
{
    page = micro_rt_open();
    reply(MICRO_RT_FINISHED, NO_BUFFER, 0, 0);
    while (micro_rt_receive(&request, sizeof request)) {
        micro_rt_begin_layer(request.fill);
        answer();
        reply(MICRO_RT_FINISHED, NO_BUFFER, 0, micro_rt_end_layer());
    }
    return 0;
}
