// tensormeta._core.opinfo: the generator, for the package tensormeta.opinfo to wrap.
#include "tensormeta/opinfo/opinfo.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "convert.h"
#include "module.h"
#include "opinfo/internal/functions.h"
#include "opinfo/internal/stress.h"
#include "tensormeta/opinfo/generator.h"
#include "tensormeta/opinfo/variants.h"

namespace tensormeta::python {
namespace {

using opinfo::Argument;
using opinfo::Form;
using opinfo::Sample;

template <class Items, class Convert>
py::list ListOf(const Items& items, Convert convert) {
  py::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

py::tuple TupleOf(const Dims& integers) {
  return ListOf(integers, [](int64_t integer) { return integer; });
}

// Builds a sample's Python arguments around the objects that stand for its tensors.
struct ArgumentBuilder {
  py::object One(const Argument& argument) const {
    const auto items = [&] {
      return ListOf(argument.items, [this](const Argument& item) { return One(item); });
    };
    switch (argument.kind) {
      case Argument::kTensor:
        return tensors[argument.tensor];
      case Argument::kTuple:
        return py::tuple(items());
      case Argument::kList:
        return items();
      case Argument::kSlice:
        return py::handle(reinterpret_cast<PyObject*>(&PySlice_Type))(*items());
      case Argument::kNested:
        return nest(items(), argument.constant.string());
      case Argument::kEllipsis:
        return py::ellipsis();
      case Argument::kConstant:
        break;
    }
    if (symbolic && argument.is_size)
      return ToPython(opinfo::SymbolFor(argument.constant.integer()));
    if (const auto* function = argument.constant.object<opinfo::SampleFunction>()) {
      return ToPython(function->op());
    }
    return ToPython(argument.constant, dialect);
  }

  py::list tensors;
  // Makes a nested tensor from its components and the name of a layout.
  py::function nest;
  Dialect dialect;
  bool symbolic;
};

py::tuple ArgumentsOf(const Sample& sample, const py::list& tensors, const py::function& nest,
                      bool for_torch, bool symbolic) {
  const ArgumentBuilder builder{tensors, nest, for_torch ? Dialect::kTorch : Dialect::kOurs,
                                symbolic};
  py::list args;
  py::dict kwargs;
  for (const Argument& argument : sample.arguments) {
    if (argument.keyword.empty()) {
      args.append(builder.One(argument));
    } else {
      kwargs[argument.keyword.c_str()] = builder.One(argument);
    }
  }
  return py::make_tuple(py::tuple(args), kwargs);
}

py::list ProxiesOf(const Sample& sample, bool symbolic) {
  return ListOf(MakeProxies(sample, symbolic ? opinfo::SymbolFor : opinfo::ConstantFor),
                [](const Tensor& proxy) { return ToPython(proxy); });
}

// The fields of _samples.TensorSpec.
py::list SpecsOf(const Sample& sample) {
  return ListOf(sample.tensors, [](const opinfo::TensorSpec& spec) {
    return py::make_tuple(TupleOf(spec.shape), TupleOf(spec.strides()), spec.layout.offset,
                          Name(spec.dtype), Text(spec.device), spec.base,
                          spec.requires_grad && IsInexact(spec.dtype),
                          spec.conj && IsComplex(spec.dtype));
  });
}

template <class Number>
py::bytearray BytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

// As int64 for a tensor of that dtype, and otherwise as doubles.
py::bytearray SampleStorage(const Sample& sample, size_t position) {
  if (position >= sample.tensors.size()) throw py::index_error();
  return sample.tensors[position].dtype == kInt64 ? BytesOf(StorageIntegers(sample, position))
                                                  : BytesOf(StorageValues(sample, position));
}

py::list ErrorsOf(const std::vector<opinfo::ErrorInput>& inputs) {
  return ListOf(inputs, [](const opinfo::ErrorInput& input) {
    return py::make_tuple(input.sample, ErrorClass(input.kind), input.fragment);
  });
}

// The overload, and if it fails: the message, the innermost op, and the file and line of the check.
py::tuple VerdictOf(const Form& form, const Sample& sample, bool directly) {
  const opinfo::Verdict verdict = directly ? JudgeDirectly(form, sample) : Judge(form, sample);
  const auto op = [](const OpBase* op) { return op == nullptr ? py::none() : ToPython(*op); };
  if (!verdict.error) return py::make_tuple(op(verdict.overload), py::none());
  const Error& error = *verdict.error;
  return py::make_tuple(
      op(verdict.overload),
      py::make_tuple(error.what(), op(error.origin()), error.check().file, error.check().line));
}

py::list BaseOps(absl::Span<const OpBase* const> ops) {
  py::list list;
  for (const OpBase* op : ops) {
    if (!opinfo::IsDerived(*op) && op->layer() != Layer::kCustom) list.append(ToPython(*op));
  }
  return list;
}

const opinfo::OpInfo& InfoNamed(const std::string& name) {
  const opinfo::OpInfo* info = opinfo::FindOpInfo(name);
  if (info == nullptr) throw py::key_error(name);
  return *info;
}

void BindSample(py::module_& module) {
  py::class_<Sample>(module, "Sample")
      .def("__str__", [](const Sample& sample) { return Text(sample); })
      .def_readwrite("variant", &Sample::variant)
      .def_readwrite("seed", &Sample::seed)
      .def("dtype", [](const Sample& sample) { return sample.dtype; })
      .def("arguments", ArgumentsOf)
      .def("proxies", ProxiesOf)
      .def("specs", SpecsOf)
      .def("storage", SampleStorage)
      .def("storage_size",
           [](const Sample& sample, size_t position) {
             if (position >= sample.tensors.size()) throw py::index_error();
             return StorageSize(sample, position);
           })
      .def("sizes", opinfo::SizesOf)
      .def("resized", opinfo::Resized)
      .def("variants", opinfo::Variants)
      .def("random_call", opinfo::RandomCall)
      .def("near_misses", opinfo::NearMisses)
      .def("simplifications", opinfo::Simplifications);
}

void BindForm(py::module_& module) {
  // The fields of _info.Facts.
  const auto facts = [](const Form& form) {
    const opinfo::OpInfo& info = *form.info;
    const bool is_property =
        form.overloads->path.starts_with("Tensor.") &&
        std::ranges::any_of(form.overloads->overloads, [](auto* op) { return op->Has(kProperty); });
    return py::make_tuple(info.name, info.family, form.overloads->path, Name(form.layer()),
                          static_cast<int>(form.kind), is_property, info.like, info.tolerance,
                          info.elementwise, info.exact);
  };
  py::class_<Form>(module, "Form")
      .def(py::init([](const std::string& name) { return MainForm(InfoNamed(name)); }))
      .def("facts", facts)
      .def("op", [](const Form& form) { return ToPython(*form.overloads); })
      .def("overloads", [](const Form& form) { return BaseOps(form.overloads->overloads); })
      .def("others", [](const Form& form) { return OtherForms(*form.info); })
      .def("comparison",
           [](const Form& form, size_t result) {
             return static_cast<int>(form.info->ComparisonOf(result));
           })
      .def("dtypes", [](const Form& form) { return SupportedDTypes(*form.info); })
      .def("written", [](const Form& form, DType dtype,
                         uint64_t seed) { return WrittenSamples(*form.info, dtype, seed); })
      .def("valid_samples", opinfo::ValidSamples)
      .def("stress_samples", opinfo::StressSamples)
      .def("giant_samples", opinfo::GiantSamples)
      .def("out_samples", opinfo::OutSamples)
      .def("on_device", opinfo::OnDevice)
      .def("errors", [](const Form& form) { return ErrorsOf(ErrorInputs(*form.info)); })
      .def("near_misses",
           [](const Form& form, DType dtype, uint64_t seed) {
             return ErrorsOf(RejectedNearMisses(form, dtype, seed));
           })
      .def("is_valid", opinfo::IsValid)
      .def("is_waived", opinfo::IsWaived)
      .def("waivers",
           [](const Form& form) {
             return ListOf(form.info->waivers, [](const opinfo::Waiver& waiver) {
               return py::make_tuple(waiver.tags, waiver.reason, waiver.call);
             });
           })
      .def("tags", opinfo::TagsOf)
      .def("verdict", VerdictOf)
      .def("parse", [](const Form& form, const std::string& text, DType dtype) {
        std::vector<Sample> samples = opinfo::ParseSamples(text, dtype);
        for (Sample& sample : samples) MarkSizes(form, sample);
        return samples;
      });
}

}  // namespace

TM_BINDINGS(module) {
  py::module_ generator = module.def_submodule("opinfo");
  BindSample(generator);
  BindForm(generator);
  generator.def("names", [] {
    return ListOf(opinfo::AllOpInfos(), [](const opinfo::OpInfo& info) {
      return py::make_tuple(info.name, info.family);
    });
  });
  generator.def("dtype", [](DType dtype) { return dtype; });
  generator.def("dtypes", [] { return kAllDTypes.ToVector(); });
  generator.def("common_dtypes", [] { return kCommonDTypes.ToVector(); });
  generator.def("ops", [] {
    return ListOf(BaseOps(Registry::Global().AllOps()),
                  [](py::handle op) { return py::make_tuple(op, ToOp(op).family().name); });
  });
  generator.def("refusals", [] {
    py::dict refusals;
    for (const OverloadSet* name : Registry::Global().AllNames()) {
      if (name->overloads.empty()) refusals[name->path.c_str()] = name->refusal;
    }
    return refusals;
  });
}

}  // namespace tensormeta::python
