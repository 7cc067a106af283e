// Which ops take nested tensors, and by which rule.
#include <algorithm>
#include <array>
#include <string>

#include "nested/rules.h"
#include "tensormeta/meta/error.h"

namespace tensormeta::torch {
namespace {

struct Category {
  Value (*rule)(NestedCall& call);
  // Names of ops, which include their in-place forms, or of whole families. Between spaces.
  std::string_view ops;
  std::string_view families;
};

// An op's own name comes before its family's. One with no rule is an exception to its family.
constexpr std::array kCategories = std::to_array<Category>({
    {nullptr, " prelu _prelu_kernel sum_to_size trace tensor "},
    {nested::Elementwise, " copy bernoulli ",
     " activations arithmetic binary bitwise comparisons complex fills special unary "},
    {nested::Unchanged,
     " alias alpha_dropout dropout embedding empty_like full_like native_dropout normal ones_like "
     "rand_like randint_like randn_like uniform zeros_like ",
     " conversions "},
    {nested::NewTensor, " new_empty new_full new_ones new_zeros "},
    {nested::Reduction, " linalg_vector_norm std std_mean var var_mean ", " reductions "},
    {nested::Softmax, " softmax log_softmax _softmax _log_softmax "},
    {nested::AlongDim,
     " argsort cummax cummin cumprod cumsum flip glu logcumsumexp normalize softmin sort topk "},
    {nested::OverLastDims, " layer_norm linear native_layer_norm rms_norm "},
    {nested::Matmul, " bmm matmul "},
    {nested::Attention, " scaled_dot_product_attention "},
    {nested::Convolution, " conv1d conv2d conv3d "},
    {nested::Reorder, " mT movedim permute swapaxes transpose "},
    {nested::SelectOne, " select "},
    {nested::SelectRange, " narrow slice "},
    {nested::Split, " chunk split split_with_sizes tensor_split "},
    {nested::Unbind, " unbind "},
    {nested::Squeeze, " squeeze "},
    {nested::Unsqueeze, " unsqueeze "},
    {nested::Flatten, " flatten "},
    {nested::Unflatten, " unflatten "},
    {nested::Expand, " broadcast_to expand expand_as "},
    {nested::GetItem, " __getitem__ "},
    {nested::SetItem, " __setitem__ "},
    {nested::Cat, " cat "},
    {nested::Stack, " stack "},
});

const Category* Find(std::string_view Category::* list, std::string_view name) {
  const std::string word = Text(" ", name, " ");
  const auto* found = std::ranges::find_if(kCategories, [&](const Category& category) {
    return (category.*list).find(word) != std::string_view::npos;
  });
  return found != kCategories.end() ? found : nullptr;
}

const Category* CategoryOf(const OpBase& op) {
  if (op.layer() != Layer::kTorch) return nullptr;
  std::string name = op.name();
  if (name.ends_with('_') && !name.ends_with("__")) name.pop_back();
  const Category* named = Find(&Category::ops, name);
  return named != nullptr ? named : Find(&Category::families, op.family().name);
}

}  // namespace

Value NestedTensor::Call(const OverloadSet& callee, Values positional,
                         absl::Span<const Keyword> keywords) const {
  // These take sizes that no dense signature admits.
  const std::string name = callee.overloads[0]->name();
  const bool is_self = !positional.empty() && AsNested(positional[0]) == this;
  if (is_self && (name == "view" || name == "reshape")) {
    Arguments sizes(positional.begin() + 1, positional.end());
    for (const Keyword& keyword : keywords) sizes.push_back(keyword.value);
    return nested::Reshape(name, *this, sizes);
  }
  if (is_self && (name == "view_as" || name == "reshape_as") && positional.size() == 2) {
    TM_CHECK(AsNested(positional[1]) != nullptr, "other must be nested too");
    return nested::Reshape(name.substr(0, name.size() - 3), *this,
                           {NestedSize(*AsNested(positional[1]))});
  }

  const auto has_rule = [](const OpBase* op) {
    const Category* category = CategoryOf(*op);
    return category != nullptr && category->rule != nullptr;
  };
  TM_CHECK_AS(kUnsupported, std::ranges::any_of(callee.overloads, has_rule),
              "this op does not take nested tensors: apply it to each component of unbind(), to "
              "values(), or to to_padded_tensor()");
  NestedCall call(callee, positional, keywords);
  TM_CHECK_AS(kUnsupported, has_rule(&call.op()), "this overload does not take nested tensors");
  return CategoryOf(call.op())->rule(call);
}

}  // namespace tensormeta::torch
