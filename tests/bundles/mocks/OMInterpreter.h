// A stand-in for onert-micro that insists on its life cycle. Its model subtracts an int32 scalar from a pair, and also
// multiplies the pair into a scalar. It has no size queries, because glue cannot trust those.
#pragma once
#include <cstdint>
#include <cstring>

namespace onert_micro {

enum OMStatus { Ok, UnsupportedOp = 4, UnknownError };
struct OMConfig {};

class OMInterpreter {
  public:
    OMStatus importModel(const char *model, const OMConfig &)
    {
        const bool is_model = reinterpret_cast<uintptr_t>(model) % 16 == 0 && !std::memcmp(model + 4, "TFL3", 4);
        return is_model ? advance(kNew, kImported) : UnsupportedOp;
    }
    OMStatus allocateInputs() { return advance(kImported, kAllocated); }
    void *getInputDataAt(uint32_t position) { return stage == kAllocated ? inputs[position] : nullptr; }
    OMStatus run(const OMConfig &)
    {
        outputs[0][0] = inputs[0][0] - inputs[1][0];
        outputs[0][1] = inputs[0][1] - inputs[1][0];
        outputs[1][0] = inputs[0][0] * inputs[0][1];
        return advance(kAllocated, kRun);
    }
    void *getOutputDataAt(uint32_t position) { return stage == kRun ? outputs[position] : nullptr; }
    OMStatus reset() { return advance(stage, kImported); }

  private:
    enum Stage { kNew, kImported, kAllocated, kRun } stage = kNew;
    int32_t inputs[2][2] = {}, outputs[2][2] = {};

    OMStatus advance(Stage from, Stage to)
    {
        const OMStatus status = stage == from ? Ok : UnknownError;
        stage = to;
        return status;
    }
};

} // namespace onert_micro
