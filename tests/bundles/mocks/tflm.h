// A stand-in for TFLM that runs one model, `running_total`, and has the habits that glue must survive:
// it spoils its input, and runs CALL_ONCE once per interpreter. Tensors: 0 input, 1 handle, 2 old total, 3 output.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstring>

enum TfLiteStatus { kTfLiteOk, kTfLiteError };
#define TF_LITE_ENSURE_STATUS(call) do { const TfLiteStatus s = (call); if (s != kTfLiteOk) return s; } while (0)

struct TfLiteTensor { struct { void *data; } data; size_t bytes; };
struct TfLiteIntArray { int size, data[1]; };
struct TfLiteNode { TfLiteIntArray *outputs; };
struct TfLiteContext;
struct TFLMRegistration { TfLiteStatus (*invoke)(TfLiteContext *, TfLiteNode *); };

struct TfLiteContext {
    const TFLMRegistration *kernels;
    TfLiteTensor tensors[4];
    int32_t values[4], total;
    bool initialized;

    static TfLiteTensor *GetEvalTensor(TfLiteContext *context, int index) { return &context->tensors[index]; }

    void run(int code, int output = -1)
    {
        TfLiteIntArray outputs = {output >= 0, {output}};
        TfLiteNode node = {&outputs};
        kernels[code].invoke(this, &node);
    }
};

namespace tflite {

enum BuiltinOperator {
    BuiltinOperator_ADD, BuiltinOperator_ASSIGN_VARIABLE, BuiltinOperator_CALL_ONCE, BuiltinOperator_READ_VARIABLE,
    BuiltinOperator_VAR_HANDLE, kOperators
};

template <BuiltinOperator Code> TfLiteStatus compute(TfLiteContext *c, TfLiteNode *)
{
    if (Code == BuiltinOperator_ADD) c->values[3] = c->values[0] + c->values[2];
    if (Code == BuiltinOperator_ASSIGN_VARIABLE) c->total = c->values[3];
    if (Code == BuiltinOperator_READ_VARIABLE) c->values[2] = c->total;
    if (Code == BuiltinOperator_CALL_ONCE && !c->initialized) {
        c->run(BuiltinOperator_VAR_HANDLE, 2); // a subgraph numbers its tensors anew
        c->total = 100;
        c->initialized = true;
    }
    return kTfLiteOk;
}

template <unsigned Count> struct MicroMutableOpResolver {
    static_assert(Count == kOperators, "room for just the model's operators");
    TFLMRegistration kernels[kOperators] = {};

    template <BuiltinOperator Code> TfLiteStatus add()
    {
        const bool is_new = kernels[Code].invoke == nullptr;
        kernels[Code].invoke = compute<Code>;
        return is_new ? kTfLiteOk : kTfLiteError;
    }
    TfLiteStatus AddAdd() { return add<BuiltinOperator_ADD>(); }
    TfLiteStatus AddAssignVariable() { return add<BuiltinOperator_ASSIGN_VARIABLE>(); }
    TfLiteStatus AddCallOnce() { return add<BuiltinOperator_CALL_ONCE>(); }
    TfLiteStatus AddReadVariable() { return add<BuiltinOperator_READ_VARIABLE>(); }
    TfLiteStatus AddVarHandle() { return add<BuiltinOperator_VAR_HANDLE>(); }
    const TFLMRegistration *FindOp(BuiltinOperator code) const { return &kernels[code]; }
};

struct Model { char root[4], identifier[4]; };
inline const Model *GetModel(const void *data) { return static_cast<const Model *>(data); }
inline bool is_aligned(const void *data) { return reinterpret_cast<uintptr_t>(data) % 16 == 0; }

struct MicroAllocator {
    static MicroAllocator *Create(uint8_t *arena, size_t bytes)
    {
        static MicroAllocator allocator;
        allocator.suffices = is_aligned(arena) && bytes >= 2048;
        return &allocator;
    }
    bool suffices;
};

struct MicroResourceVariables {
    static MicroResourceVariables *Create(MicroAllocator *, int count)
    {
        static MicroResourceVariables variables;
        return count >= 1 ? &variables : nullptr;
    }
};

class MicroInterpreter {
  public:
    MicroInterpreter(const Model *model, const MicroMutableOpResolver<kOperators> &resolver, MicroAllocator *allocator,
                     MicroResourceVariables *variables)
        : context(), is_sound(is_aligned(model) && !std::memcmp(model->identifier, "TFL3", 4) && allocator->suffices && variables)
    {
        context.kernels = resolver.kernels;
    }

    TfLiteStatus AllocateTensors()
    {
        for (int index = 0; index < 4; ++index) context.tensors[index] = {{&context.values[index]}, 4};
        return is_sound ? kTfLiteOk : kTfLiteError;
    }

    TfLiteStatus Invoke()
    {
        context.run(BuiltinOperator_VAR_HANDLE, 1);
        context.run(BuiltinOperator_CALL_ONCE);
        context.run(BuiltinOperator_READ_VARIABLE, 2);
        context.run(BuiltinOperator_ADD, 3);
        context.run(BuiltinOperator_ASSIGN_VARIABLE);
        context.values[0] = context.values[2] = 12345;
        return kTfLiteOk;
    }

    TfLiteTensor *input(size_t position) { return position == 0 ? &context.tensors[0] : nullptr; }
    TfLiteTensor *output(size_t position) { return position == 0 ? &context.tensors[3] : nullptr; }

  private:
    TfLiteContext context;
    bool is_sound;
};

} // namespace tflite
