// Einstein summation, contracted in eager's order and grouping, which decide the result's strides.
#include "tensormeta/torch_ops/einsum.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "autocast_tables.h"
#include "family.h"
#include "matrices.h"
#include "tensormeta/prims/views.h"
#include "tensormeta/torch_ops/matmul.h"
#include "tensormeta/torch_ops/reductions.h"

namespace tensormeta::torch {
namespace {

// A label is a letter, or a negative number for a dimension under an ellipsis, -1 being its last.
using Labels = Dims;

std::string LabelName(int64_t label) {
  return label < 0 ? Text("dimension ", label, " of the ellipsis")
                   : Text("subscript ", static_cast<char>(label));
}

// The subscripts of one operand, or of the output.
struct Term {
  Labels letters;
  // How many letters come before the ellipsis, if there is one.
  std::optional<int64_t> ellipsis;

  Labels Expanded(int64_t ellipsis_rank) const {
    Labels labels = letters;
    const Labels covered = DimRange(-ellipsis_rank, 0);
    if (ellipsis) labels.insert(labels.begin() + *ellipsis, covered.begin(), covered.end());
    return labels;
  }
};

Term ParseTerm(std::string_view text) {
  Term term;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == ' ') continue;
    if (letter == '.') {
      TM_CHECK(text.substr(i, 3) == "..." && !term.ellipsis, "the dots in ", Quoted(text),
               " must be one ellipsis, '...'");
      term.ellipsis = std::ssize(term.letters);
      i += 2;
    } else {
      TM_CHECK((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
               "subscripts must be letters from a to z or A to Z, and ", Quoted(text),
               " has another character");
      term.letters.push_back(letter);
    }
  }
  return term;
}

struct Equation {
  std::vector<Labels> inputs;
  // The output's labels, and then those that are summed.
  Labels all;
  int64_t output_rank = 0;
};

Equation ParseEquation(std::string_view text, Tensors operands) {
  const size_t arrow = text.find("->");
  std::string_view left = text.substr(0, arrow);
  const auto terms = static_cast<size_t>(absl::c_count(left, ',')) + 1;
  TM_CHECK(terms == operands.size(), "the equation has subscripts for ", terms,
           " operands, and the call has ", operands.size());

  Equation equation;
  Labels letters;
  int64_t ellipsis_rank = 0;
  for (const Tensor& operand : operands) {
    const std::string_view own = left.substr(0, left.find(','));
    left.remove_prefix(std::min(own.size() + 1, left.size()));
    const Term term = ParseTerm(own);
    const int64_t spare = operand.rank() - std::ssize(term.letters);
    TM_CHECK(term.ellipsis ? spare >= 0 : spare == 0, "operand ", equation.inputs.size(), " has ",
             operand.rank(), " dimensions, which does not suit its subscripts, ", Quoted(own));
    ellipsis_rank = std::max(ellipsis_rank, spare);
    equation.inputs.push_back(term.Expanded(spare));
    letters.insert(letters.end(), term.letters.begin(), term.letters.end());
  }
  absl::c_sort(letters);

  Term output = {.ellipsis = 0};
  if (arrow != std::string_view::npos) {
    output = ParseTerm(text.substr(arrow + 2));
  } else {
    absl::c_copy_if(letters, std::back_inserter(output.letters),
                    [&](int64_t letter) { return absl::c_count(letters, letter) == 1; });
  }
  for (const int64_t letter : output.letters) {
    TM_CHECK(Contains(letters, letter), "the output's ", LabelName(letter), " is in no operand");
    TM_CHECK(absl::c_count(output.letters, letter) == 1, "the output repeats ", LabelName(letter));
  }
  equation.all = output.Expanded(ellipsis_rank);
  equation.output_rank = std::ssize(equation.all);
  for (const int64_t label : Term{letters, 0}.Expanded(ellipsis_rank)) {
    if (!Contains(equation.all, label)) equation.all.push_back(label);
  }
  return equation;
}

int64_t IndexOf(Ints labels, int64_t label) { return absl::c_find(labels, label) - labels.begin(); }

// `a` with a dimension for each of `all`, in that order. Repeated labels take the diagonal.
Tensor Aligned(Tensor a, Ints labels, Ints all) {
  Labels distinct;
  for (const int64_t label : labels) {
    const int64_t dim = std::ssize(distinct);
    const int64_t first = IndexOf(distinct, label);
    if (first == dim) {
      distinct.push_back(label);
      continue;
    }
    TM_CHECK(a.size(first) == a.size(dim), LabelName(label), " is repeated in one operand, with ",
             "the different sizes ", a.size(first), " and ", a.size(dim));
    a = clang::movedim(clang::diagonal(a, 0, first, dim), {-1}, {first});
  }
  Dims order;
  for (const int64_t label : all) {
    if (!Contains(distinct, label)) distinct.push_back(label);
    order.push_back(IndexOf(distinct, label));
  }
  return clang::permute(clang::unsqueeze(a, DimRange(a.rank(), std::ssize(all))), order);
}

bool Spans(const Tensor& a, int64_t dim) { return !Provable(a.size(dim) == 1); }

void CheckSizesAgree(Tensors aligned, Ints labels) {
  for (int64_t dim = 0; dim < std::ssize(labels); ++dim) {
    SymInt common = 1;
    for (const Tensor& a : aligned) {
      const SymInt size = a.size(dim);
      TM_CHECK(!(common != size & common != 1 & size != 1).is_true(), LabelName(labels[dim]),
               " has the sizes ", common, " and ", size, ", which do not broadcast");
      common = BroadcastShapes({common}, {size})[0];
    }
  }
}

Dims Concatenated(std::initializer_list<Ints> parts) {
  Dims all;
  for (const Ints part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// The product of aligned tensors, summed over dimensions that both span, which keep size 1.
Tensor Contract(Tensor a, Tensor b, Ints summed) {
  if (matrices::SkipsProduct(Product(SizesAt(a.shape(), summed)), a)) return a * b;
  Dims batch;
  Dims rows;
  Dims columns;
  for (const int64_t dim : OtherDims(a.rank(), summed)) {
    (!Spans(a, dim) ? columns : Spans(b, dim) ? batch : rows).push_back(dim);
  }
  if (!rows.empty() && !columns.empty() && columns.back() < rows.front()) {
    std::swap(a, b);
    std::swap(rows, columns);
  }
  const auto matrices = [&](const Tensor& x, Ints first, Ints second, Ints rest) {
    const auto count = [&](Ints dims) { return Product(SizesAt(x.shape(), dims)); };
    return clang::reshape(clang::permute(x, Concatenated({batch, first, second, rest})),
                          {count(batch), count(first), count(second)});
  };
  const Tensor left = matrices(a, rows, summed, columns);
  const Tensor product = bmm(left, matrices(b, summed, columns, rows));
  const Shape shape = Joined(SizesAt(a.shape(), Concatenated({batch, rows})),
                             Joined(Shape(summed.size(), 1), SizesAt(b.shape(), columns)));
  return clang::movedim(clang::reshape(product, shape), AllDims(a),
                        Concatenated({batch, rows, summed, columns}));
}

// Multiplies two operands, and sums each dimension from `first` on that none of the rest spans.
Tensor ContractPair(const Tensor& a, const Tensor& b, Tensors rest, int64_t first) {
  Dims both;
  Dims only_a;
  Dims only_b;
  for (int64_t dim = first; dim < a.rank(); ++dim) {
    if (absl::c_any_of(rest, [&](const Tensor& other) { return Spans(other, dim); })) continue;
    if (Spans(a, dim)) {
      (Spans(b, dim) ? both : only_a).push_back(dim);
    } else if (Spans(b, dim)) {
      only_b.push_back(dim);
    }
  }
  const Tensor left = only_a.empty() ? a : sum(a, only_a, true);
  return Contract(left, only_b.empty() ? b : sum(b, only_b, true), both);
}

Tensor Einsum(std::string_view text, Tensors tensors, MaybeInts path) {
  TM_CHECK_VALUE(!tensors.empty(), "there must be at least one operand");
  TM_CHECK(!path || (tensors.size() > 1 && path->size() == 2 * (tensors.size() - 1)),
           "path must have a pair of positions for each of the ", tensors.size() - 1,
           " contractions");
  const Equation equation = ParseEquation(text, tensors);
  TensorList operands;
  for (const Tensor& a : tensors) {
    operands.push_back(Aligned(a, equation.inputs[operands.size()], equation.all));
  }
  CheckSizesAgree(operands, equation.all);
  const Dims summed = DimRange(equation.output_rank, std::ssize(equation.all));
  if (tensors.size() == 1) return summed.empty() ? operands[0] : sum(operands[0], summed);

  for (size_t step = 0; operands.size() > 1; ++step) {
    const int64_t i = path ? std::min((*path)[2 * step], (*path)[2 * step + 1]) : 0;
    const int64_t j = path ? std::max((*path)[2 * step], (*path)[2 * step + 1]) : 1;
    TM_CHECK(i >= 0 && i < j && j < std::ssize(operands), "step ", step, " of path must name two ",
             "of the ", operands.size(), " operands that are left, not ", i, " and ", j);
    const Tensor a = operands[i];
    const Tensor b = operands[j];
    operands.erase(operands.begin() + j);
    operands.erase(operands.begin() + i);
    Tensor result = ContractPair(a, b, operands, equation.output_rank);
    operands.insert(path ? operands.end() : operands.begin(), std::move(result));
  }
  // Eager's last step is a view, which gives dimensions of size 1 new strides.
  const Tensor& product = operands[0];
  const SymInts shape = product.shape().first(equation.output_rank);
  const bool has_unit = absl::c_any_of(shape, [](SymInt size) { return size.Is(1); });
  if (summed.empty() || !has_unit || !ViewStrides(product, shape)) {
    return clang::squeeze(product, summed);
  }
  return prims::reshape(product, shape);
}

}  // namespace

TM_TORCH_FAMILY(einsum);

TM_OP(einsum, Einsum, "einsum(equation, *tensors, path=None)", kView);

TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, einsum);

}  // namespace tensormeta::torch
