// Ops whose bodies are Python functions.
#include <pybind11/stl.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "convert.h"
#include "roots.h"
#include "trace_node.h"

namespace tensormeta::python {
namespace {

ParamType::Base BaseNamed(const std::string& name) {
  static const std::map<std::string, ParamType::Base> kBases = {
      {"Tensor", ParamType::kTensor},   {"Tensor[]", ParamType::kTensors},
      {"Operand", ParamType::kOperand}, {"int", ParamType::kSymInt},
      {"int[]", ParamType::kSymInts},   {"float", ParamType::kScalar},
      {"float[]", ParamType::kScalars}, {"bool", ParamType::kBool},
      {"str", ParamType::kString},      {"dtype", ParamType::kDType},
      {"device", ParamType::kDevice}};
  const auto found = kBases.find(name);
  return found == kBases.end() ? ParamType::kAny : found->second;
}

// Each of `params` is (name, type, optional, keyword only), and then its default if it has one.
Schema MakeSchema(std::string scope, std::string name, const std::vector<py::tuple>& params) {
  Schema schema{std::move(scope), std::move(name)};
  for (const py::tuple& fields : params) {
    Param param{fields[0].cast<std::string>(),
                {BaseNamed(fields[1].cast<std::string>()), fields[2].cast<bool>()},
                std::nullopt,
                fields[3].cast<bool>()};
    if (fields.size() > 4) {
      param.default_value = ToValue(fields[4]);
      TM_CHECK_TYPE(HasType(*param.default_value, param.type), "the default of ", param.name, ", ",
                    *param.default_value, ", is not of its type, ", param.type);
    }
    schema.positional_count += param.keyword_only ? 0 : 1;
    schema.params.push_back(std::move(param));
  }
  return schema;
}

// A meta function only describes its results. They are new tensors, even if it returns an operand.
Value RunMeta(const py::handle& meta, Values args, bool mutates) {
  const Value described = ToValue(meta(*ValuesToPython(args)));
  if (mutates) {
    ++args.front().tensor().storage().version;
    return args.front();
  }
  return MapTensors(described, [](const Tensor& like) {
    return Tensor::Strided(like.shape(), PreservedStrides(like), like.dtype(), like.device());
  });
}

bool HaveSameParams(const Schema& a, const Schema& b) {
  return std::ranges::equal(a.params, b.params, [](const Param& x, const Param& y) {
    return x.type.base == y.type.base && x.type.optional == y.type.optional;
  });
}

// Ops and their names are never freed, since traces point to them.
struct Definitions {
  void Mark(Marker& marker) const {
    for (const std::unique_ptr<OpBase>& op : ops) {
      for (const Param& param : op->schema().params) marker.Keep(param.default_value);
    }
  }

  OpFamily family{"python", Layer::kCustom};
  std::map<std::string, OverloadSet> by_path;
  std::vector<std::unique_ptr<OpBase>> ops;
  Root root{this};
};

py::tuple DefineOp(std::string scope, std::string name, const std::vector<py::tuple>& params,
                   py::function function, bool leaf, bool mutates, bool random) {
  static auto* const definitions = new Definitions;
  Schema schema = MakeSchema(std::move(scope), std::move(name), params);
  TM_CHECK_TYPE(!mutates || (leaf && !schema.params.empty() &&
                             schema.params[0].type.base == ParamType::kTensor &&
                             !schema.params[0].type.optional),
                "mutates=True is for a leaf whose first parameter is annotated as a tensor");
  const Trait traits =
      (leaf ? kLeaf : kPlain) | (mutates ? kMutates : kPlain) | (random ? kRandom : kPlain);
  const py::handle body = function.release();
  const OpBase& op = *definitions->ops.emplace_back(
      std::make_unique<BoxedOp>(definitions->family, std::move(schema), traits, [=](Values args) {
        const Scoped inside(inside_python_op, true);
        return leaf ? RunMeta(body, args, mutates) : ToValue(body(*ValuesToPython(args)));
      }));

  // Defining an overload again replaces it, as running a notebook's cell again should.
  OverloadSet& set =
      definitions->by_path.try_emplace(op.path(), OverloadSet{op.path()}).first->second;
  const auto earlier = std::ranges::find_if(set.overloads, [&](const OpBase* other) {
    return HaveSameParams(other->schema(), op.schema());
  });
  (earlier == set.overloads.end() ? set.overloads.emplace_back() : *earlier) = &op;
  return py::make_tuple(ToPython(op), ToPython(set));
}

}  // namespace

TM_BINDINGS(module) { module.def("define_op", DefineOp); }

}  // namespace tensormeta::python
