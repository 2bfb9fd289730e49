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

struct MicroGraph {
    TfLiteContext *context;
    MicroGraph &graph() { return *this; }
    TfLiteStatus InvokeSubgraph(int index)
    {
        context->run(BuiltinOperator_VAR_HANDLE, 2); // a subgraph numbers its tensors anew
        context->total = 100;
        return index == 1 ? kTfLiteOk : kTfLiteError;
    }
};

inline MicroGraph *GetMicroContext(const TfLiteContext *context)
{
    static MicroGraph graph;
    graph.context = const_cast<TfLiteContext *>(context);
    return &graph;
}

template <BuiltinOperator Code> TfLiteStatus compute(TfLiteContext *c, TfLiteNode *)
{
    if (Code == BuiltinOperator_ADD) c->values[3] = c->values[0] + c->values[2];
    if (Code == BuiltinOperator_ASSIGN_VARIABLE) c->total = c->values[3];
    if (Code == BuiltinOperator_READ_VARIABLE) c->values[2] = c->total;
    if (Code == BuiltinOperator_CALL_ONCE && !c->initialized) {
        GetMicroContext(c)->graph().InvokeSubgraph(1);
        c->initialized = true;
    }
    return kTfLiteOk;
}

class MicroOpResolver {
  public:
    TFLMRegistration kernels[kOperators] = {};
    const TFLMRegistration *FindOp(BuiltinOperator code) const { return &kernels[code]; }
};

template <unsigned Count> struct MicroMutableOpResolver : MicroOpResolver {
    static_assert(Count == kOperators, "room for just the model's operators");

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
};

struct Model { char root[4], identifier[4]; };
inline const Model *GetModel(const void *data) { return static_cast<const Model *>(data); }
inline bool is_aligned(const void *data) { return reinterpret_cast<uintptr_t>(data) % 16 == 0; }

struct MicroAllocator {
    static MicroAllocator *Create(uint8_t *arena, size_t bytes)
    {
        static MicroAllocator allocator;
        allocator.suffices = is_aligned(arena) && bytes > 512;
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
        : state(), is_sound(is_aligned(model) && !std::memcmp(model->identifier, "TFL3", 4) && allocator->suffices && variables)
    {
        state.kernels = resolver.kernels;
    }

    TfLiteStatus AllocateTensors()
    {
        for (int index = 0; index < 4; ++index) state.tensors[index] = {{&state.values[index]}, 4};
        return is_sound ? kTfLiteOk : kTfLiteError;
    }

    TfLiteStatus Invoke()
    {
        state.run(BuiltinOperator_VAR_HANDLE, 1);
        state.run(BuiltinOperator_CALL_ONCE);
        state.run(BuiltinOperator_READ_VARIABLE, 2);
        state.run(BuiltinOperator_ADD, 3);
        state.run(BuiltinOperator_ASSIGN_VARIABLE);
        state.values[0] = state.values[2] = 12345;
        return kTfLiteOk;
    }

    TfLiteTensor *input(size_t position) { return position == 0 ? &state.tensors[0] : nullptr; }
    TfLiteTensor *output(size_t position) { return position == 0 ? &state.tensors[3] : nullptr; }

    size_t arena_used_bytes() const { return 528; }
    TfLiteStatus Reset()
    {
        state.total = 0;
        return kTfLiteOk;
    }

  protected:
    const TfLiteContext &context() const { return state; }

  private:
    TfLiteContext state;
    bool is_sound;
};

} // namespace tflite
