#include <utility>

#include "network/operators/aten/pure.h"
#include "network/pt2/trace.h"

namespace consilium::network::pt2 {
namespace {

using Tensor = AtenCall::Tensor;

/// Their results may share the first argument's memory.
constexpr std::string_view views =
    "alias broadcast_to chunk detach diagonal expand expand_as flatten mT moveaxis movedim narrow numpy_T "
    "permute ravel reshape reshape_as select slice split split_with_sizes squeeze swapaxes swapdims t "
    "tensor_split to transpose type_as unbind unflatten unfold unsqueeze view view_as _unsafe_view";

/// An export names a tensor by the step that made it, also after a later one has written into it.
class WriteRemover {
 public:
  explicit WriteRemover(Trace& trace) : trace_(trace), tensors_(trace.values.size()) {
    for (int x = 0; x < std::ssize(tensors_); ++x) tensors_[x] = {.same_as = x, .memory = x, .content = x};
  }

  void run() {
    const std::vector<Step> steps = std::exchange(trace_.steps, {});
    for (const Step& step : steps) add(step);
    trace_.output = content(trace_.output);
  }

 private:
  struct Known {
    int same_as, memory;              ///< The first names of the tensor, and of its memory.
    int content;                      ///< The value that it holds now, unless `spoilt_by`.
    const Step* view = nullptr;       ///< The step that made it from another.
    const Step* spoilt_by = nullptr;  ///< A step that wrote into its memory through another view.
    std::vector<int> views;           ///< Of this memory.
  };

  Known& known(int x) { return tensors_.at(tensors_.at(x).same_as); }

  int content(int x) {
    if (const Step* writer = known(x).spoilt_by)
      throw writer->refusal(
          "writes into a tensor that is read through another view; export a module that does not");
    return known(x).content;
  }

  void add(const Step& original) {
    Step step = original;
    step.call.renumber([&](int x) { return content(x); });
    const std::string base(step.call.base());
    const bool is_augmented = is_among(base, "__iand__ __ior__ __ixor__");
    const bool writes = is_augmented || (base.ends_with('_') && !base.ends_with("__"));
    if (writes) step.call.name.erase(step.call.name.find(base) + (is_augmented ? 2 : base.size() - 1), 1);
    if (writes && base == "pow_") step.call.name = "aten::pow.Tensor_" + step.call.name.substr(10);
    trace_.steps.push_back(step);
    const bool is_view = is_among(step.call.base(), views) &&
                         trace_.values.at(step.self()).holds == trace_.values[step.results[0]].holds;
    if (is_view && !writes) {
      for (const int result : step.results) {
        tensors_[result].view = &original;
        tensors_[result].memory = known(original.self()).memory;
        tensors_[tensors_[result].memory].views.push_back(result);
      }
    } else if (writes) {
      tensors_[step.results[0]].same_as = tensors_.at(original.self()).same_as;
      // These change how a tensor is seen, and none of its values.
      if (is_view)
        known(original.self()).content = step.results[0];
      else
        write(original, step.results[0]);
    }
  }

  void write(const Step& step, int value) {
    const int memory = known(step.self()).memory;
    const std::string& stored = trace_.values[memory].stored;
    if (!stored.empty()) throw step.refusal("changes '" + stored + "', and only batch norm may keep a state");
    std::vector<std::pair<int, int>> written{{step.self(), value}};
    while (const Step* view = known(written.back().first).view) {
      const int whole = written_back(*view, written.back().second);
      if (whole < 0) break;
      written.emplace_back(view->self(), whole);
    }
    tensors_[memory].spoilt_by = &step;
    for (const int view : tensors_[memory].views) tensors_[view].spoilt_by = &step;
    for (const auto& [tensor, now] : written) {
      known(tensor).spoilt_by = nullptr;
      known(tensor).content = now;
    }
  }

  /// What `view`'s argument holds once its result holds `part`. -1 if that is not known.
  int written_back(const Step& view, int part) {
    if (view.call.base() == "alias") return part;
    if (!is_among(view.call.base(), "slice select") || known(view.self()).spoilt_by) return -1;
    const int whole = known(view.self()).content;
    AtenCall call = view.call;
    call.set("self", Tensor{whole});
    call.set("src", Tensor{part});
    return trace_.emit(view, "aten::" + std::string(call.base()) + "_scatter", call.named,
                       trace_.values[whole]);
  }

  Trace& trace_;
  std::vector<Known> tensors_;
};

}  // namespace

void remove_writes(Trace& trace) { WriteRemover(trace).run(); }

}  // namespace consilium::network::pt2
